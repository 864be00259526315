"""The sensor's side of the store. It writes incidents, keeps to its limits, and notices marks.

Once open it never raises, and it opens no more paths: detection goes on whatever the disk does,
and the daemon may have given up the right to reach the folder.
"""

import errno
import logging
import math
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.store.database import connect, pack_attributes, read_marks, refusal, transaction
from idsd.store.evidence import Packet, from_pcap, to_pcap
from idsd.triage.alerts import Alert
from idsd.triage.marks import Mark

log = logging.getLogger(__name__)

DEFAULT_STATE = Path("/var/lib/idsd")
BUSY_MILLISECONDS = 100
TICK_SECONDS = 0.5
RETRY_SECONDS = 2.0
MOST_WAITING = 1000
PRUNED_AT_ONCE = 200  # keeps a pause short after a limit was lowered
MEGABYTE = 1_000_000
FAULTS = (OSError, sqlite3.Error, IdsdError)

UPSERT = """
    INSERT INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET
        (written, state, last, severity, attacker, target, incident, attributes) = (
        excluded.written, excluded.state, excluded.last, excluded.severity, excluded.attacker,
        excluded.target, excluded.incident, excluded.attributes)"""
DELETE_OLDEST = """
    DELETE FROM incidents WHERE id IN (
        SELECT id FROM incidents WHERE written < ? AND id NOT IN (SELECT id FROM marks)
        ORDER BY written LIMIT ?)"""
DELETE_OLDEST_EVIDENCE = """
    DELETE FROM evidence WHERE rowid = (SELECT min(rowid) FROM evidence)
    AND (SELECT evidence_bytes FROM totals) > ?"""
BYTES_IN_USE = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""


class StoreSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    max_age_days: Annotated[
        float, Meta(description="Unmarked incidents are deleted after this long.", gt=0, le=36_500)
    ] = 90
    max_megabytes: Annotated[
        float, Meta(description="The store's size, with its evidence.", ge=0.1, le=1e6)
    ] = 500
    evidence: Annotated[
        Literal["off", "headers", "payload"],
        Meta(description="What is kept of an incident's packets. Payload may hold passwords."),
    ] = "headers"
    evidence_megabytes: Annotated[
        float, Meta(description="The size of all evidence together.", ge=0, le=1e6)
    ] = 100


class StoreWriter:
    def __init__(
        self,
        folder: Path,
        settings: StoreSettings | None = None,
        packets: Callable[[Iterable[int]], Sequence[Packet]] = lambda flow_ids: (),
    ) -> None:
        self._folder = folder
        self._settings = settings or StoreSettings()
        self._packets = packets
        self._db: sqlite3.Connection | None = None
        self._waiting: dict[str, tuple[Alert, list[Packet]]] = {}  # each incident's latest
        self._counts = dict.fromkeys(("written", "errors", "lost", "pruned"), 0)
        self._revision = -1
        self._next_tick = self._retry_at = -math.inf
        self._is_failing = False
        try:
            self._connection()
        except (OSError, sqlite3.Error) as error:
            if not _may_pass(error):
                raise refusal(folder, error) from error
            self._fail(error)

    def write(self, alerts: Sequence[Alert]) -> None:
        for alert in alerts:
            incident = alert.incident
            _, packets = self._waiting.pop(incident.id, (None, []))
            if self._settings.evidence != "off" and not packets:
                packets = list(
                    self._packets([each.id for each in (incident.flow, *incident.samples)])
                )
            self._waiting[incident.id] = alert, packets
            if len(self._waiting) >= MOST_WAITING:
                self._flush()
            if len(self._waiting) > MOST_WAITING:
                del self._waiting[next(iter(self._waiting))]
                self._counts["lost"] += 1
        if self._waiting:
            self._flush()

    def tick(self) -> list[Mark] | None:
        """Retries and prunes. Returns the marks if they have changed since they were last read."""
        if time.monotonic() < self._next_tick:
            return None
        self._next_tick = time.monotonic() + TICK_SECONDS
        if self._waiting or self._is_failing or self._has_too_much():
            self._flush()
        return self._changed_marks()

    def marks(self) -> list[Mark]:
        self._revision = -1
        return self._changed_marks() or []

    def counters(self) -> dict[str, int]:
        return self._counts | {"waiting": len(self._waiting)}

    def close(self) -> None:
        self._retry_at = -math.inf
        if self._waiting:
            self._flush(patience=10)
        self._counts["lost"] += len(self._waiting)
        self._waiting.clear()
        if self._db:
            self._db.close()

    def _connection(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = connect(self._folder, create=True)
            self._db.execute("UPDATE incidents SET state = 'interrupted' WHERE state = 'open'")
        return self._db

    def _flush(self, patience: int = 1) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            db = self._connection()
            db.execute(f"PRAGMA busy_timeout = {patience * BUSY_MILLISECONDS}")
            with transaction(db):
                for alert, packets in self._waiting.values():
                    _put(db, alert, packets)
                pruned = self._prune(db, PRUNED_AT_ONCE + 2 * len(self._waiting))
        except FAULTS as error:
            self._fail(error)
            return
        if self._is_failing:
            log.warning("the store in %s can be written again", self._folder)
        self._is_failing = False
        self._counts["written"] += len(self._waiting)
        self._counts["pruned"] += pruned
        self._waiting.clear()

    def _prune(self, db: sqlite3.Connection, most: int) -> int:
        for _ in range(most):
            quota = self._settings.evidence_megabytes * MEGABYTE
            if not db.execute(DELETE_OLDEST_EVIDENCE, (quota,)).rowcount:
                break
        pruned = db.execute(DELETE_OLDEST, (self._cutoff(), most)).rowcount
        while pruned < most and self._is_too_large(db):
            if not db.execute(DELETE_OLDEST, (math.inf, 1)).rowcount:
                break
            pruned += 1
        return pruned

    def _has_too_much(self) -> bool:
        """Asks without taking the lock that a write needs."""
        assert self._db  # else it is failing
        try:
            oldest, evidence_bytes = self._db.execute(
                "SELECT (SELECT written FROM incidents WHERE id NOT IN (SELECT id FROM marks) "
                "ORDER BY written LIMIT 1), evidence_bytes FROM totals"
            ).fetchone()
            return evidence_bytes > self._settings.evidence_megabytes * MEGABYTE or (
                oldest is not None and (oldest < self._cutoff() or self._is_too_large(self._db))
            )
        except sqlite3.Error as error:
            self._fail(error)
            return False

    def _cutoff(self) -> float:
        return time.time() - self._settings.max_age_days * 86_400

    def _is_too_large(self, db: sqlite3.Connection) -> bool:
        return bool(
            db.execute(BYTES_IN_USE).fetchone()[0] > self._settings.max_megabytes * MEGABYTE
        )

    def _changed_marks(self) -> list[Mark] | None:
        if self._db is None:
            return None
        try:
            (revision,) = self._db.execute("SELECT marks_revision FROM totals").fetchone()
            marks = read_marks(self._db) if revision != self._revision else None
        except sqlite3.Error as error:
            self._fail(error)
            return None
        self._revision = revision
        return marks

    def _fail(self, error: Exception) -> None:
        self._counts["errors"] += 1
        self._retry_at = time.monotonic() + RETRY_SECONDS
        if not self._is_failing:
            log.error("cannot write the store in %s: %s; detection goes on", self._folder, error)
        self._is_failing = True


def _put(db: sqlite3.Connection, alert: Alert, packets: list[Packet]) -> None:
    incident = alert.incident
    row = (
        *(incident.id, time.time(), "ended" if alert.phase == "ended" else "open"),
        *(incident.start, incident.last, incident.kdd_class, incident.severity),
        *(pack_address(incident.attacker.address), pack_address(incident.target.address)),
        incident.suppressed_by is not None,
        msgspec.json.encode(incident).decode(),
        pack_attributes(alert.attributes),
    )
    db.execute(UPSERT, row)
    if packets:
        kept = db.execute("SELECT pcap FROM evidence WHERE id = ?", (incident.id,)).fetchone()
        pcap = to_pcap([*from_pcap(kept[0] if kept else b""), *packets])
        db.execute("DELETE FROM evidence WHERE id = ?", (incident.id,))
        db.execute("INSERT INTO evidence VALUES (?, ?)", (incident.id, pcap))


def _may_pass(error: OSError | sqlite3.Error) -> bool:
    """A full disk or a lock must not keep the sensor from starting."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY"))
