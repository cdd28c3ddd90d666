"""Renders apps, and the apps that they declare, until nothing is left to render.

An app may take its source or variables from what any other app declares, so there is no right order. Each round
renders the apps that are new, or that were told something which later rounds have made untrue.
"""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from auditor.model.apps import app_id
from auditor.model.manifests import Manifest
from auditor.model.objects import Key
from auditor.render.apps.context import Declared, Shared
from auditor.render.apps.outcome import Outcome, render_app
from auditor.render.configured import MAX_OBJECTS
from auditor.render.recipes import Recipe
from auditor.render.sandbox import PROGRAMS_AT_ONCE

MAX_APPS = 10_000
MAX_DEPTH = 20
_MAX_RENDERS = 10  # of one app in one read


class Root(NamedTuple):
    recipe: Recipe
    source: str | None = None  # the id of the configured source that declares it


@dataclass
class Node:
    recipe: Recipe
    parent: "Node | None"
    source: str | None = None
    outcome: Outcome | None = None

    @property
    def parent_id(self) -> str | None:
        return app_id(self.parent.recipe.key) if self.parent else self.source

    def ancestors(self) -> list["Node"]:
        return [self.parent, *self.parent.ancestors()] if self.parent else []


class AppTree:
    """For one read."""

    def __init__(self, shared: Shared, pinned: Collection[Key] = ()) -> None:
        """The `pinned` roots stay roots even if another app declares them."""
        self._shared, self._pinned = shared, pinned
        self._outcomes: dict[Key, Outcome] = {}
        self._renders: dict[Key, int] = {}
        self._own_recipes: dict[Key, Recipe] = {}  # of the roots that they, or apps below them, declare
        self._not_roots: set[Key] = set()

    def grow(self, roots: Sequence[Root], seeds: Declared) -> dict[Key, Node]:
        """Parents come first. `seeds` is what git is known to declare before any app is rendered."""
        with ThreadPoolExecutor(PROGRAMS_AT_ONCE, "auditor-render") as pool:
            while True:
                nodes = self._walk(roots)
                declared = {**seeds, **self._shared.index(_manifests(nodes.values()))}
                stale = [it for it in nodes.values() if self._is_stale(it, declared)]
                if not stale:
                    return nodes
                for outcome in [self._start(it, declared, pool) for it in stale]:
                    self._take(outcome.result() if isinstance(outcome, Future) else outcome)

    def _is_stale(self, node: Node, declared: Declared) -> bool:
        if (outcome := node.outcome) is None:
            return True
        if self._renders.get(node.recipe.key, 0) > _MAX_RENDERS:
            return False
        return not outcome.recipe.is_same_as(node.recipe) or not outcome.reads.agree_with(declared)

    def _start(self, node: Node, declared: Declared, pool: ThreadPoolExecutor) -> "Outcome | Future[Outcome]":
        shared, above = self._shared, [it.outcome.plan for it in node.ancestors() if it.outcome]

        def render() -> Outcome:
            outcome = render_app(node.recipe, shared, declared, above)
            shared.outcomes.keep(outcome, above)
            if shared.preview:
                shared.preview(outcome.manifests, 1)
            return outcome

        return shared.outcomes.reuse(node.recipe, declared, above) or pool.submit(render)

    def _take(self, outcome: Outcome) -> None:
        key = outcome.recipe.key
        self._renders[key] = self._renders.get(key, 0) + 1
        if self._renders[key] > _MAX_RENDERS:
            outcome = outcome.refused("a cycle: what it renders changes its own recipe or variables, again and again")
        self._outcomes[key] = outcome

    def _walk(self, roots: Sequence[Root]) -> dict[Key, Node]:
        """The tree as far as it is rendered."""
        nodes: dict[Key, Node] = {}
        for recipe, source in roots:
            if recipe.key not in self._not_roots:
                nodes.setdefault(recipe.key, Node(recipe, None, source))
        queue, objects = list(nodes.values()), 0
        for node in queue:  # grows as children are found
            if (outcome := self._outcomes.get(node.recipe.key)) is None:
                continue
            objects += len(outcome.manifests)
            if refusal := _refusal(node, outcome, len(nodes), objects):
                objects -= len(outcome.manifests)
                outcome = outcome.refused(refusal)
            node.outcome = outcome
            for child in outcome.children:
                known = nodes.get(child.key)
                if known is None:
                    queue.append(nodes.setdefault(child.key, Node(child, node)))
                elif known.parent is None and known is not (node.ancestors() or [node])[-1]:
                    if child.key not in self._pinned:
                        self._not_roots.add(child.key)
                        return self._walk(roots)
                elif known.parent is None and child.manifest:
                    self._own_recipes[child.key] = child
        for key, recipe in self._own_recipes.items():
            if key in nodes and nodes[key].parent is None:
                nodes[key].recipe = recipe
        return nodes


def _refusal(node: Node, outcome: Outcome, apps: int, objects: int) -> str | None:
    ancestors = node.ancestors()
    # A root may be declared from below, as by bootstrap: nothing above it says otherwise.
    between = {it.recipe.key for it in ancestors[:-1]}
    if repeated := next((it.key for it in outcome.children if it.key in between), None):
        return f"a cycle: it declares {app_id(repeated)}, which it comes from"
    if outcome.children and (len(ancestors) >= MAX_DEPTH or apps + len(outcome.children) > MAX_APPS):
        return f"its apps go past the limit of {MAX_APPS:,}, or {MAX_DEPTH} deep"
    return f"its objects go past the limit of {MAX_OBJECTS:,} in all" if objects > MAX_OBJECTS else None


def _manifests(nodes: Iterable[Node]) -> list[Manifest]:
    return [manifest for node in nodes if node.outcome for manifest in node.outcome.manifests]
