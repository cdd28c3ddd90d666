"""The daemon's memory: SQLite in the state folder.

The ledger and the watches' resource versions are written in one transaction, so that after a crash the
watches replay exactly what the ledger has not seen.
"""

import contextlib
import fcntl
import hashlib
import itertools
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from auditor.model.errors import AuditorError
from auditor.model.ledger import ConfigHistory, Hold, Ledger, Marks, Occurrence, Reference, Tracked, Wait
from auditor.model.listings import Scope
from auditor.model.objects import Key
from auditor.model.report import BlindSpell, Event, EventType, Severity
from auditor.model.tables import Table
from auditor.model.world import World
from auditor.store import migration, snapshot

VERSION = 2
_SCHEMA = f"""
BEGIN;
CREATE TABLE baselines (id INTEGER PRIMARY KEY, replaced REAL, snapshot BLOB NOT NULL);
CREATE TABLE rows (
    baseline INTEGER NOT NULL, section TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (baseline, section, key)
);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_SECTIONS: dict[str, tuple[Any, Any]] = {
    "workloads": (Key, Tracked),
    "references": (Key, Reference),
    "reconcilers": (Key, Reference),
    "waits": (Key, tuple[Wait, ...]),
    "events": (int, Occurrence),
    "holds": (str, Hold),
    "configs": (Key, ConfigHistory),
    "blind_spells": (float, BlindSpell),
}
_HEAD = (0, "head", b"0")  # outlives baselines

Counters = dict[tuple[EventType, Severity], int]


class _Head(Struct):
    baseline: int = 0  # the current one; 0 while a new one is due
    alive_at: float = 0
    last_event_id: int = 0
    counters: list[tuple[EventType, Severity, int]] = []
    marks: Marks = Marks()
    versions: list[tuple[Scope, str]] = msgspec.field(default_factory=list, name="positions")


class Stored(NamedTuple):
    baseline: World
    ledger: Ledger
    versions: dict[Scope, str]
    alive_at: float
    digest: bytes  # see `Journal.digest`


class Journal:
    """Every method raises AuditorError."""

    def __init__(self, folder: Path, *, writable: bool = False) -> None:
        """A writable journal is locked until it is closed."""
        self.path = folder / "journal.sqlite"
        self.counters: Counters = {}
        self._witness = folder / "journal.begun"  # tells a journal that was lost from one that never was
        self._head = _Head()
        self._resources = contextlib.ExitStack()
        try:
            if writable:
                self._lock(folder)
            with self._guarded():
                self._open(writable=writable)
        except BaseException:
            self._resources.close()
            raise

    def _open(self, *, writable: bool) -> None:
        empty = not self.path.exists() or not self.path.stat().st_size
        if empty and self._witness.exists():
            raise self._damaged("the file is gone or empty")
        if empty and not writable:
            raise AuditorError(f"no journal in {self.path.parent}; `auditor run --state` keeps one")
        uri = f"{self.path.absolute().as_uri()}?mode={'rwc' if writable else 'ro'}"
        self._database = sqlite3.connect(uri, uri=True, isolation_level=None, timeout=10)
        self._resources.callback(self._database.close)
        version = self._database.execute("PRAGMA user_version").fetchone()[0]
        if version > VERSION:
            raise AuditorError(f"{self.path}: journal format {version} is from a newer auditor; upgrade to read it")
        if version < 1 and (self._witness.exists() or self._database.execute("PRAGMA schema_version").fetchone()[0]):
            raise self._damaged("it has no format version")
        if writable:
            self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            self._database.executescript("" if version else _SCHEMA)
        if self._database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
            raise self._damaged("it fails SQLite's integrity check")
        if writable and version == 1:
            self._migrate()

    def _migrate(self) -> None:
        """In one transaction. A reader leaves the file as it is, and upgrades each row that it reads."""
        with self._transaction():
            self._read_head()
            baselines = [id for (id,) in self._database.execute("SELECT id FROM baselines").fetchall()]
            for baseline, section in itertools.product(baselines, migration.UPGRADES):
                for key, row in list(self._rows(section, "baseline = ?", baseline)):
                    self._put((baseline, section, msgspec.json.encode(key)), row)
            self._database.execute(f"PRAGMA user_version = {VERSION}")

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def load(self) -> Stored | None:
        """None if a baseline has yet to be taken."""
        with self._transaction():
            head = self._read_head()
            if not head.baseline:
                return None
            ledger = Ledger(grading=head.marks.grading)
            ledger.marks, ledger.last_event_id = head.marks, head.last_event_id
            for section in _SECTIONS:
                table = getattr(ledger, section)
                table.replace(dict(self._rows(section, "baseline = ?", head.baseline)))
                table.changes.clear()
            blob = self._database.execute("SELECT snapshot FROM baselines WHERE id = ?", [head.baseline]).fetchone()
            digest = self._digest()
        if blob is None:
            raise self._damaged("its baseline is gone")
        return Stored(snapshot.decode(blob[0], self.path), ledger, dict(head.versions), head.alive_at, digest)

    def digest(self) -> bytes:
        """Stays the same for as long as the baseline and its ledger do."""
        with self._transaction():
            return self._digest()

    def new_ledger(self, *, grading: bool) -> Ledger:
        """Its events are numbered on from the earlier baselines'."""
        ledger = Ledger(grading=grading)
        ledger.last_event_id = self._head.last_event_id
        return ledger

    def events(self) -> list[Event]:
        """Of every baseline that is kept, oldest first."""
        with self._transaction():
            self._read_head()
            return [occurrence.event for _, occurrence in sorted(self._rows("events", "baseline > ?", 0))]

    def lasting_rows(self, section: str, key_type: Any, value_type: Any) -> Iterator[tuple[Any, Any]]:
        """Of a section that outlives baselines."""
        with self._guarded():
            yield from self._rows(section, "baseline = ?", 0, (key_type, value_type))

    def save(
        self,
        ledger: Ledger,
        versions: dict[Scope, str],
        now: float,
        baseline: World | None = None,
        *,
        lasting: dict[Any, Any] | None = None,
    ) -> None:
        """With `baseline`, begins a new one. What a failed call could not write, the next call writes.

        `lasting` has the changes to `lasting_rows` by section and key, and is emptied.
        """
        lasting = lasting or {}
        self._count(ledger)
        tables: dict[str, Table[Any, Any]] = {section: getattr(ledger, section) for section in _SECTIONS}
        with self._transaction():
            current = self._head.baseline
            if baseline is not None:
                insert = "INSERT INTO baselines (snapshot) VALUES (?)"
                current = self._database.execute(insert, [snapshot.encode(baseline)]).lastrowid or 0
            for section, table in tables.items():
                for key in table.changes:
                    self._put((current, section, msgspec.json.encode(key)), table.get(key))
            for (section, key), row in lasting.items():
                self._put((0, section, msgspec.json.encode(key)), row)
            counters = [(*name, count) for name, count in self.counters.items()]
            head = _Head(current, now, ledger.last_event_id, counters, ledger.marks, list(versions.items()))
            self._put(_HEAD, head)
        self._head = head
        lasting.clear()
        for table in tables.values():
            table.changes.clear()
        if not self._witness.exists():
            with self._guarded():
                self._witness.touch()

    def has_news(self, ledger: Ledger) -> bool:
        return ledger.marks != self._head.marks or any(getattr(ledger, section).changes for section in _SECTIONS)

    def end_baseline(self, now: float) -> None:
        """The next daemon to start takes a new one. This one's snapshot and events stay."""
        with self._transaction():
            head = self._read_head()
            self._database.execute("UPDATE baselines SET replaced = ? WHERE id = ?", [now, head.baseline])
            self._database.execute("DELETE FROM rows WHERE baseline > 0 AND section != 'events'")
            head = _Head(0, now, head.last_event_id, head.counters)
            self._put(_HEAD, head)
        self._head = head

    def forget_baselines_before(self, time: float) -> None:
        with self._transaction():
            self._database.execute(
                "DELETE FROM rows WHERE baseline IN (SELECT id FROM baselines WHERE replaced < ?)", [time]
            )
            self._database.execute("DELETE FROM baselines WHERE replaced < ?", [time])

    def _count(self, ledger: Ledger) -> None:
        for id in range(self._head.last_event_id + 1, ledger.last_event_id + 1):
            event = occurrence.event if (occurrence := ledger.events.get(id)) else None
            if event and event.severity and event.excused != "allowed":
                self.counters[event.type, event.severity] = self.counters.get((event.type, event.severity), 0) + 1
        self._head.last_event_id = ledger.last_event_id

    def _digest(self) -> bytes:
        head, query = self._read_head(), "SELECT section, key, value FROM rows WHERE baseline = ? ORDER BY section, key"
        rows = self._database.execute(query, [head.baseline]).fetchall()
        return hashlib.sha256(msgspec.msgpack.encode([head.baseline, head.last_event_id, head.marks, rows])).digest()

    def _read_head(self) -> _Head:
        found = [head for _, head in self._rows("head", "baseline = ?", 0)]
        if not found and (self._witness.exists() or self._database.execute("SELECT 1 FROM baselines").fetchone()):
            raise self._damaged("its head row is gone")
        self._head = found[0] if found else _Head()
        self.counters = {(type, severity): count for type, severity, count in self._head.counters}
        return self._head

    def _rows(self, section: str, condition: str, baseline: int, types: Any = None) -> Iterator[tuple[Any, Any]]:
        types = types or _SECTIONS.get(section, (int, _Head))
        key_of, value_of = (msgspec.json.Decoder(type).decode for type in types)
        query = f"SELECT key, value, checksum FROM rows WHERE {condition} AND section = ?"
        is_old = self._database.execute("PRAGMA user_version").fetchone()[0] == 1
        for key, value, checksum in self._database.execute(query, [baseline, section]):
            if not (isinstance(key, bytes) and isinstance(value, bytes)) or zlib.crc32(key + value) != checksum:
                raise self._damaged(f"a row of its {section} fails its checksum")
            yield (
                key_of(key),
                value_of(migration.upgraded(section, value, grading=self._head.marks.grading) if is_old else value),
            )

    def _put(self, where: tuple[int, str, bytes], row: object) -> None:
        if row is None:
            self._database.execute("DELETE FROM rows WHERE baseline = ? AND section = ? AND key = ?", where)
        else:
            value = msgspec.json.encode(row)
            self._database.execute(
                "REPLACE INTO rows VALUES (?, ?, ?, ?, ?)", [*where, value, zlib.crc32(where[2] + value)]
            )

    def _lock(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = self._resources.enter_context((folder / "daemon.lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AuditorError(f"another daemon is running on the state folder {folder}") from None
        except OSError as error:
            raise AuditorError(f"cannot use the state folder {folder}: {error.strerror}") from None

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._guarded(), self._database:
            self._database.execute("BEGIN")
            yield

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise AuditorError(f"cannot use the journal {self.path}: {error}") from None
        except (sqlite3.Error, msgspec.DecodeError, UnicodeError) as error:
            raise self._damaged(str(error)) from None

    def _damaged(self, how: str) -> AuditorError:
        return AuditorError(
            f"the journal {self.path} is damaged: {how}; restore it, or move its folder away to start anew"
        )
