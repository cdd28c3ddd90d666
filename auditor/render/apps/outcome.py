"""Renders one app. Whatever goes wrong is that app's problem, and no other's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import cast

from msgspec.structs import replace

from auditor.apps import flux, is_app
from auditor.model.apps import App, app_id
from auditor.model.hidden import HIDDEN
from auditor.model.manifests import Manifest
from auditor.model.objects import SECRET, dig
from auditor.model.report import Problem
from auditor.model.settings import any_glob
from auditor.render.apps.context import AppContext, Declared, Reads, Shared
from auditor.render.marks import Secret, leaves
from auditor.render.recipes import Plan, Recipe, Tool
from auditor.sources.tree import Unreadable
from auditor.sources.urls import split_url

# What a field of the wrong type leads to. Git's recipes have not been through the server's validation.
_MALFORMED = (TypeError, LookupError, AttributeError, ValueError, RecursionError)
_MAX_REPEATS = 3  # an app of apps may render its own chart again with other values, but not for ever


@dataclass
class Outcome:
    recipe: Recipe
    reads: Reads
    app: App
    plan: Plan = field(default_factory=Plan)
    manifests: list[Manifest] = field(default_factory=list)
    children: list[Recipe] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)
    lasting: bool = True

    def refused(self, message: str) -> "Outcome":
        outcome = Outcome(self.recipe, self.reads, self.app, self.plan)
        outcome.fail([self.recipe.fault(message).problem])
        return outcome

    def fail(self, problems: Sequence[Problem]) -> None:
        for problem in problems:
            file, line = (problem.file, problem.line) if problem.file else (self.app.file, self.app.line)
            self.problems.append(Problem("git", f"{self.app.id}: {problem.message}", file, line))
            if self.lasting and line and (file, line) != (self.app.file, self.app.line):
                self.faults.append(self.problems[-1])
        self.app = replace(self.app, status="not_audited", reason=str(self.problems[0]))


def plan_of(recipe: Recipe, shared: Shared, declared: Declared) -> Plan:
    """For a look ahead. What is wrong with the recipe is told when it is rendered."""
    try:
        return _tool(recipe).plan(recipe, AppContext(shared, declared))
    except (Unreadable, *_MALFORMED):
        return Plan()


def render_app(recipe: Recipe, shared: Shared, declared: Declared, above: Sequence[Plan]) -> Outcome:
    """`above` has the plans of the app's ancestors."""
    file, line = (recipe.manifest.file, recipe.manifest.line) if recipe.manifest else (None, None)
    app = App(id=app_id(recipe.key), key=recipe.key, declared=bool(recipe.manifest), file=file or None, line=line)
    context = AppContext(shared, declared)
    outcome = Outcome(recipe, context.reads, app)
    is_left_out = any_glob(shared.settings.leave_out.apps).match(app.id)
    try:
        _plan(outcome, context)
        if outcome.app.status == "audited" and not is_left_out:
            _render(outcome, context, shared, above)
    except Unreadable as error:
        outcome.lasting = error.lasting
        outcome.fail([error.problem])
    except _MALFORMED:
        outcome.fail([Problem("git", "a field of its recipe is missing, of the wrong type, or made from a Secret")])
    if is_left_out:
        app = replace(outcome.app, status="ignored", reason="left out by the configuration")
        outcome = Outcome(recipe, outcome.reads, app, outcome.plan)
    inputs = [recipe, *context.inputs]
    needed = [it.key for it in inputs if not it.manifest] + [key for it in inputs for key in flux.needs_of(*it[:2])]
    confidential = _takes_secrets(recipe) or any(it.hidden for it in outcome.manifests)
    outcome.app = replace(outcome.app, live_inputs=tuple(dict.fromkeys(needed)), confidential=confidential)
    return outcome


def _takes_secrets(recipe: Recipe) -> bool:
    """As far as can be told without rendering it."""
    spec = recipe.body.get("spec")
    return bool(dig(spec, "decryption")) or any(isinstance(it, Secret) or it == SECRET.kind for it in leaves(spec))


def _plan(outcome: Outcome, context: AppContext) -> None:
    plan = outcome.plan = _tool(outcome.recipe).plan(outcome.recipe, context)
    urls = [split_url(it.url).url if isinstance(it.url, str) else HIDDEN for it in plan.origins]
    outcome.app = replace(outcome.app, source=next(iter(urls), None), marks=plan.marks)
    if plan.elsewhere:
        outcome.app = replace(outcome.app, status="elsewhere", reason=plan.elsewhere, marks=())


def _places(plan: Plan) -> list[tuple[str, str, str | None]]:
    return [(it.url, it.revision, it.folder) for it in plan.origins]


def _render(outcome: Outcome, context: AppContext, shared: Shared, above: Sequence[Plan]) -> None:
    if outcome.plan.origins and list(map(_places, above)).count(_places(outcome.plan)) >= _MAX_REPEATS:
        raise outcome.recipe.fault("a cycle: its source declares further apps of the same source without end")
    rendered = _tool(outcome.recipe).render(outcome.recipe, context)
    app = outcome.app = replace(outcome.app, revisions=rendered.revisions, marks=rendered.marks or outcome.app.marks)
    trusted = shared.settings.ignore_from_git
    for manifest in rendered.manifests:
        file, line = (manifest.file, manifest.line) if manifest.file else (app.file or "", app.line or 0)
        ignore = manifest.ignore + rendered.ignore if trusted else ()
        outcome.manifests.append(replace(manifest, app=app.id, file=file, line=line, ignore=ignore))
    declared = (shared.recipe(it) for it in outcome.manifests if is_app(it))
    outcome.children = [*declared, *rendered.live_children]
    if rendered.problems:
        outcome.fail(rendered.problems)


def _tool(recipe: Recipe) -> Tool:
    """Imported late: few repositories need both."""
    return cast(Tool, import_module(f"auditor.render.{'flux' if recipe.key.type in flux.KINDS else 'argo'}"))
