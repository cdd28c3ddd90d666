"""Where a session's world comes from."""

from collections.abc import Callable

from auditor.model.report import BlindSpell
from auditor.model.settings import Settings
from auditor.model.world import World


class Feed:
    """A world that is all there and never changes, such as a snapshot's. Subclasses read theirs, and follow it."""

    def __init__(self, settings: Settings, world: World) -> None:
        self.settings, self.world = settings, world
        self.git_lag = 0.0  # how far git may trail the cluster
        self.blind_spells: list[BlindSpell] = []  # the session empties it

    def await_commit(self) -> None:
        """Until it is read, its manifests are declared as they come, and the units that have been started run."""

    def fetch(self) -> None:
        """Starts to read what the judges have asked for."""

    def take_answers(self, seconds: float | None) -> bool:
        """Waits for more of that to be in the world. False if none came in time."""
        return False

    def judged(self) -> None:
        """The judges are up to date, so what they do not read can go."""

    def follow(self) -> None:
        """From now on, changes are there to be taken."""
        for cluster in self.world.clusters:
            cluster.end_first_look()

    def take_change(self, seconds: float) -> None:
        """Puts the next change into the world. After `seconds` without one, only its time moves."""

    @property
    def has_changes(self) -> bool:
        return False

    def catch_up(self) -> Callable[[], bool]:
        """Returns a test of whether all that has happened until now has been taken."""
        return lambda: True

    def close(self) -> None:
        """Leaves no thread, socket or file behind."""
