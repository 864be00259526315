"""The sensor's side of the store. It writes incidents, keeps to its limits, and notices marks."""

import contextlib
import errno
import logging
import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from idsd.common.errors import IdsdError
from idsd.store import rows
from idsd.store.database import FILE_NAME, connect, is_damage, refusal, transaction
from idsd.store.evidence import Packet
from idsd.store.guard import FileWatch, is_still_at, lock_folder
from idsd.store.health import HealthLog
from idsd.store.outbox import Outbox
from idsd.store.retention import AgeClock, needs_pruning, prune
from idsd.store.settings import StoreSettings
from idsd.triage.alerts import Alert, Phase
from idsd.triage.filtering.marks import Mark

log = logging.getLogger(__name__)

BUSY_MILLISECONDS = 100
TICK_SECONDS = 0.5
RETRY_SECONDS = 2.0
HEARTBEAT_SECONDS = 20.0  # the longest time between writes
MAX_WAITING_INCIDENTS = 1000
MAX_WAITING_EVENTS = 50  # of one incident
OUTBOX_ALERTS_PER_MEGABYTE = 50  # of the store's limit; each takes about 1.5 kB
PRUNED_AT_ONCE = 200  # keeps a pause short after a limit was lowered
STATES: dict[Phase, rows.State] = {"ended": "ended", "interrupted": "interrupted"}
FAULTS = (OSError, sqlite3.Error, IdsdError)


@dataclass(slots=True)
class _Update:
    """What is still to be written of one incident."""

    alert: Alert  # its latest
    events: list[rows.Event] = field(default_factory=list)
    packets: Sequence[Packet] = ()


class StoreWriter:
    """Once open it never raises, since detection must go on whatever the disk does.

    What cannot be written waits in memory, and `tick` tries again. If the file is deleted or
    replaced, writing goes on in whatever now has its name, or in a new file. A damaged file is left
    alone until it is moved aside. Either way incidents may be missing, so the store counts as
    failing until the sensor is restarted.
    """

    def __init__(
        self,
        folder: Path,
        settings: StoreSettings | None = None,
        packets: Callable[[Iterable[int]], Sequence[Packet]] = lambda flow_ids: (),
        *,
        is_live: bool = False,
    ) -> None:
        self.health = HealthLog(is_live=is_live)
        self.fault: str | None = None  # what happened to the file, such as its deletion
        self._folder = folder
        self._settings = settings or StoreSettings()
        capacity = math.ceil(self._settings.max_megabytes * OUTBOX_ALERTS_PER_MEGABYTE)
        self.outbox = Outbox(capacity, is_live=is_live)
        self._packets = packets
        self._lock: int | None = None
        self._db: sqlite3.Connection | None = None
        self._watch: FileWatch | None = None
        self._waiting: dict[str, _Update] = {}  # by incident
        self._memory: dict[str, bytes] = {}  # what `remember` has yet to write
        self._remembered: dict[str, bytes] = {}
        self._counts = dict.fromkeys(("written", "errors", "lost", "pruned"), 0)
        self._age_clock = AgeClock()
        self._revision = -1
        self._next_tick = self._next_heartbeat = self._retry_at = -math.inf
        self._is_failing = self._is_damaged = False
        try:
            self._connection()
        except FAULTS as error:
            if not _is_temporary(error):
                self.close()
                raise error if isinstance(error, IdsdError) else refusal(folder, error) from None
            self._fail(error)
        with contextlib.suppress(msgspec.DecodeError):  # a new store has none
            self._age_clock = msgspec.json.decode(self.recall("age_clock") or b"", type=AgeClock)

    def write(self, alerts: Sequence[Alert]) -> list[Alert]:
        """Returns those that are announced, as the outputs get them, with their numbers."""
        announced = self.outbox.add(each.announcement() for each in alerts if each.is_announced)
        for alert in alerts:
            incident = alert.incident
            update = self._waiting.pop(incident.id, None) or _Update(alert)
            self._waiting[incident.id], update.alert = update, alert
            if alert.phase != "updated" and not alert.is_quiet:
                event = incident.last, alert.phase, incident.severity, incident.sentence
                update.events[MAX_WAITING_EVENTS:] = [rows.Event(*event)]  # type: ignore[arg-type]
            if self._settings.evidence != "off" and not update.packets:
                update.packets = self._packets([it.id for it in (incident.flow, *incident.samples)])
            if len(self._waiting) >= MAX_WAITING_INCIDENTS:
                self._flush()
            if len(self._waiting) > MAX_WAITING_INCIDENTS:
                del self._waiting[next(iter(self._waiting))]
                self._counts["lost"] += 1
        if self._waiting:
            self._flush()
        return announced

    def announced_after(self, number: int, most: int) -> list[Alert] | None:
        """From the outbox, or None while it cannot be read."""
        try:
            return self.outbox.after(self._db, number, most) if self._db else None
        except sqlite3.Error as error:
            self._fail(error)
            return None

    def remember(self, name: str, content: bytes) -> None:
        """Keeps `content` for the next run. It is stored with the next write."""
        if self._remembered.get(name) != content:
            self._remembered[name] = self._memory[name] = content

    def recall(self, name: str) -> bytes | None:
        query = "SELECT CAST(content AS BLOB) FROM memory WHERE name = ?"
        try:
            found = self._db.execute(query, [name]).fetchall() if self._db else []
        except sqlite3.Error as error:
            self._fail(error)
            return None
        return found[0][0] if found else None

    def tick(self) -> list[Mark] | None:
        """Retries and prunes. Returns the marks if they have changed since they were last read."""
        if (now := time.monotonic()) < max(self._next_tick, self._retry_at):
            return None
        self._next_tick = now + TICK_SECONDS
        try:
            is_too_full = needs_pruning(self._connection(), self._settings, self._age_time())
        except FAULTS as error:
            self._fail(error)
            return None
        has_news = self._waiting or self._memory
        if is_too_full or has_news or self._is_failing or now >= self._next_heartbeat:
            self._flush()
        return self._changed_marks()

    def marks(self) -> list[Mark]:
        self._revision = -1
        return self._changed_marks() or []

    def counters(self) -> dict[str, int]:
        is_failing = self._is_failing or self.fault is not None
        return self._counts | {"waiting": len(self._waiting), "failing": int(is_failing)}

    def close(self) -> None:
        self._retry_at = -math.inf
        if self._waiting or self._memory or self.health.waiting:
            self._flush(patience=10)
        self._counts["lost"] += len(self._waiting)
        self._waiting.clear()
        self._disconnect()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def _age_time(self) -> float:
        now = self._age_clock.now()
        self.remember("age_clock", msgspec.json.encode(self._age_clock))
        return now

    def _connection(self) -> sqlite3.Connection:
        """Connects again if the store's file has been deleted or replaced."""
        if self._watch and self._watch.is_gone():
            self._note_fault("deleted or replaced")
            self._counts["errors"] += 1
            self._watch.remove_journal()
            self._disconnect()
        if self._watch and (self._is_damaged or self._watch.is_damaged()):
            self._is_damaged = True
            self._note_fault("damaged")
            raise IdsdError(f"it is damaged, so move {FILE_NAME} aside to start a new store")
        if self._db is None:
            if self._lock is not None and not is_still_at(self._lock, self._folder):
                os.close(self._lock)
                self._lock = None
            if self._lock is None:
                self._lock = lock_folder(self._folder)
            self._db = connect(self._folder, "create")
            try:
                self._start(self._db)
            except BaseException:
                self._disconnect()
                raise
        return self._db

    def _start(self, db: sqlite3.Connection) -> None:
        with transaction(db):
            db.execute("UPDATE incidents SET state = 'interrupted' WHERE state = 'open'")
            db.execute("UPDATE status SET last_write = ?, fault = ?", (time.time(), self.fault))
        self.outbox.open(db)
        self._watch, self._revision, self._is_damaged = FileWatch(self._folder, db), -1, False
        self._memory |= self._remembered

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        if self._watch:
            self._watch.close()
        self._db = self._watch = None

    def _flush(self, patience: int = 1) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            db = self._connection()
            db.execute(f"PRAGMA busy_timeout = {patience * BUSY_MILLISECONDS}")
            with transaction(db):
                now = self._age_time()
                self._put_waiting(db, time.time())
                pruned = prune(db, self._settings, now, PRUNED_AT_ONCE + 2 * len(self._waiting))
            assert self._watch
            self._watch.note_own_write()
        except FAULTS as error:
            self._fail(error)
            return
        if self._is_failing:
            log.warning("the store in %s can be written again", self._folder)
        self._is_failing = False
        self._next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
        self._counts["written"] += len(self._waiting)
        self._counts["pruned"] += pruned
        for waiting in (self._waiting, self._memory, self.health.waiting, self.outbox.waiting):
            waiting.clear()

    def _put_waiting(self, db: sqlite3.Connection, now: float) -> None:
        written = max(now, self._age_clock.believed or now)
        for update in self._waiting.values():
            if rows.has_later_record(db, update.alert.incident):
                continue
            state = STATES.get(update.alert.phase, "open")
            attributes = rows.pack_attributes(update.alert.attributes) if state != "open" else b""
            number = rows.put_incident(db, update.alert.incident, attributes, state, written)
            rows.put_events(db, number, update.events)
            if update.packets:
                rows.put_evidence(db, number, update.packets)
        self.outbox.put(db)
        for period in self.health.waiting:
            row = period.sensor, period.start, written, msgspec.json.encode(period).decode()
            db.execute("INSERT OR REPLACE INTO health VALUES (?, ?, ?, ?)", row)
        db.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", self._memory.items())
        db.execute("UPDATE status SET last_write = ?", [now])

    def _changed_marks(self) -> list[Mark] | None:
        if self._db is None:
            return None
        try:
            (revision,) = self._db.execute("SELECT total(marks_revision) FROM status").fetchone()
            marks = rows.read_marks(self._db) if revision != self._revision else None
        except sqlite3.Error as error:
            self._fail(error)
            return None
        self._revision = revision
        return marks

    def _note_fault(self, what: str) -> None:
        if self.fault != (fault := f"the store was {what} while the sensor was running"):
            self.fault = fault
            log.error("%s, so incidents and marks in %s may be lost", fault, self._folder)

    def _fail(self, error: Exception) -> None:
        if is_damage(error):
            self._is_damaged = True
            self._note_fault("damaged")
        self._counts["errors"] += 1
        self._retry_at = time.monotonic() + RETRY_SECONDS
        if not self._is_failing:
            log.error("cannot write the store in %s: %s; detection goes on", self._folder, error)
        self._is_failing = True


def _is_temporary(error: Exception) -> bool:
    """A full disk or a busy file must not keep the sensor from starting."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY"))
