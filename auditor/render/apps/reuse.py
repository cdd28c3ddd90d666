"""Spares the render of an app if all that it read at an earlier commit is still the same."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from auditor.model.objects import Key
from auditor.render.apps.context import Declared, Observe
from auditor.render.apps.outcome import Outcome
from auditor.render.apps.revisions import Revisions
from auditor.render.recipes import Plan, Recipe
from auditor.sources.footprint import Contents, Footprint
from auditor.sources.tree import Unreadable


class _Kept(NamedTuple):
    outcome: Outcome
    above: Sequence[Plan]
    commit: str  # the audited one, when it was rendered
    footprint: Footprint


Kept = dict[Key, list[_Kept]]  # an app may be rendered in several rounds of a read


class Outcomes:
    """For one read. What it keeps or reuses is `kept` for the next."""

    def __init__(self, earlier: Kept, revisions: Revisions, observe: Observe) -> None:
        self.kept: Kept = {}
        self._earlier, self._revisions, self._observe = earlier, revisions, observe
        self._commit, self._contents = revisions.audited.id, Contents(revisions.audited.tree)

    def keep(self, outcome: Outcome, above: Sequence[Plan]) -> None:
        """A failure may pass, and its message may name the commit."""
        reads = outcome.reads
        if outcome.lasting and not outcome.problems and self._commit not in reads.commits.values():
            kept = _Kept(outcome, above, self._commit, self._contents.footprint(reads.paths))
            self.kept.setdefault(outcome.recipe.key, []).append(kept)

    def reuse(self, recipe: Recipe, declared: Declared, above: Sequence[Plan]) -> Outcome | None:
        for kept in self._earlier.get(recipe.key, ()):
            outcome = kept.outcome
            is_asked_the_same = outcome.recipe.is_same_as(recipe) and kept.above == above
            if is_asked_the_same and outcome.reads.agree_with(declared) and self._holds(kept):
                self.kept.setdefault(recipe.key, []).append(kept)
                revisions = tuple(self._commit if it == kept.commit else it for it in outcome.app.revisions)
                return replace(outcome, app=msgspec.structs.replace(outcome.app, revisions=revisions))
        return None

    def _holds(self, kept: _Kept) -> bool:
        reads = kept.outcome.reads
        if (kept.commit != self._commit and kept.commit in reads.pinned) or not self._contents.match(kept.footprint):
            return False
        try:
            for asked, before in reads.commits.items():
                commit = self._revisions.commit(*asked)
                if before != ("" if commit is self._revisions.audited else commit.id):
                    return False
        except Unreadable:
            return False
        return all(self._observe(question) == answer for question, answer in reads.answers.items())
