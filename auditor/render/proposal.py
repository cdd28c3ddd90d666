"""Renders a proposal twice: its base, and the base with the proposal merged."""

import builtins
from collections.abc import Set
from dataclasses import dataclass

import pygit2
from msgspec.structs import replace

from auditor.model.checkout import Checkout, Proposal, Tip
from auditor.model.discovery import Discovery
from auditor.model.objects import SECRET, Key, Kind, Live, Unread
from auditor.render.checkout import CheckoutReader, Previewer
from auditor.render.live import LiveCluster
from auditor.sources.merge import find_base, merged
from auditor.sources.repository import Unavailable


class ProposalReader(CheckoutReader):
    """Gives the checkout of `settings.base`, with the audited ref as its `proposal`."""

    def _read_at(
        self, repository: pygit2.Repository, tip: Tip, live: LiveCluster | None, preview: Previewer | None
    ) -> Checkout | None:
        assert self._settings.base
        if live is None:
            return None
        try:
            base, self._base = find_base(repository, self._settings.base)
            with merged(repository, base, tip) as merge:
                before = super()._read_at(repository, base, live, preview)
                assert before
                after = self._read_merge(repository, merge, live, before)
        except Unavailable as error:
            return Checkout(error.tip, proposal=Proposal(tip, Checkout(error.tip)))
        return replace(before, proposal=Proposal(tip, after))

    def _read_merge(self, repository: pygit2.Repository, merge: Tip, live: LiveCluster, before: Checkout) -> Checkout:
        """What git lacks is taken from the cluster, which still has all that the merge would remove."""
        children = {it.key for it in before.apps if it.key and it.parent and it.declared}
        after = super()._read_at(repository, merge, _Pruned(live, children, set()), None)
        assert after
        if not after.problems and (gone := _removed(before, after, live.namespace)):
            after = super()._read_at(repository, merge, _Pruned(live, children, gone), None) or after
        return after


def _removed(before: Checkout, after: Checkout, namespace: str) -> set[Key]:
    """Not a Secret that gives way to an object of its name, such as a SealedSecret, which will make it again."""
    old, new = (
        {it.key._replace(namespace=it.key.namespace or namespace) for it in side.manifests} for side in (before, after)
    )
    made_again = {SECRET.key(key.namespace, key.name) for key in new - old}
    roots = {it.key for it in after.apps if not it.declared}  # and nothing prunes what was applied by hand
    return old - new - made_again - roots


@dataclass
class _Pruned:
    """Fits `LiveCluster`: the cluster as it will be once the merge is applied."""

    live: LiveCluster
    children: Set[Key]  # apps that exist only while another declares them, and so are no roots
    gone: Set[Key]

    @property
    def namespace(self) -> str:
        return self.live.namespace

    @property
    def server(self) -> str:
        return self.live.server

    def get(self, key: Key) -> Live | Unread | None:
        return None if key in self.gone else self.live.get(key)

    def list(self, kind: Kind, namespace: str = "") -> builtins.list[Live] | Unread:
        found = self.live.list(kind, namespace)
        if isinstance(found, Unread):
            return found
        return [it for it in found if it.key not in self.gone and it.key not in self.children]

    def discovery(self) -> Discovery:
        return self.live.discovery()

    def version(self) -> str | Unread:
        return self.live.version()
