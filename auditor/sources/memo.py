"""Remembers results and failures by key, for threads that may all want the same one at once."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from auditor.sources.tree import Unreadable

T = TypeVar("T")
# After a failure that may pass, the next try waits this many times as long as the failure took.
_PATIENCE = 5


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    outcome: Any = None
    good_until: float = 0
    asked: bool = True


class Memo:
    def __init__(self) -> None:
        self._slots: dict[Hashable, _Slot] = {}

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Raises the Unreadable that `compute` raised."""
        slot = self._slots.get(key) or self._slots.setdefault(key, _Slot())
        with slot.lock:
            slot.asked = True
            if slot.good_until <= (started := time.monotonic()):
                try:
                    slot.outcome, slot.good_until = compute(), float("inf")
                except Unreadable as error:
                    took = time.monotonic() - started
                    wait = float("inf") if error.lasting else took * _PATIENCE if took > 1 else 0
                    slot.outcome, slot.good_until = error.copy(), started + wait
            if isinstance(slot.outcome, Unreadable):
                raise slot.outcome.copy()
            result: T = slot.outcome
            return result

    def sweep(self) -> None:
        """Forgets what has not been asked for since the last sweep."""
        self._slots = {key: slot for key, slot in list(self._slots.items()) if slot.asked}
        for slot in list(self._slots.values()):
            slot.asked = False

    def clear(self) -> None:
        self._slots = {}
