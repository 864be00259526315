"""The operator's side of the store: finding incidents, and saving marks."""

import contextlib
import logging
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.store import rows
from idsd.store.database import FILE_NAME, connect, is_intact, refusal, transaction
from idsd.store.guard import is_locked
from idsd.store.health import Period
from idsd.store.rows import Event, Summary
from idsd.triage.alerts import Incident
from idsd.triage.filtering.marks import Mark

log = logging.getLogger(__name__)
T = TypeVar("T")

SUMMARIES = f"SELECT {rows.COLUMNS}, verdict FROM incidents LEFT JOIN marks USING (id)"
# The host that an incident is filed under: the one home host that acted, or else the one target.
# It is empty where there are several, since the busiest of a flood's sources may be forged.
HOST = """CASE WHEN direction IN ('internal', 'outbound') AND sources <= 1 THEN attacker
    WHEN direction != 'outbound' AND targets <= 1 THEN target ELSE '' END"""
SEARCHED = ("id", "signature", "sentence", "attacker_name", "target_name", "sensor")
OVERDUE_SECONDS = 90.0  # several of the writer's heartbeats
LISTED_MATCHES = 5
MAX_IDS = 100  # in one query


class DamagedRowError(IdsdError):
    """One row cannot be read. The others can."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    since: float | None = None
    until: float | None = None
    classes: Sequence[str] = ()
    kinds: Sequence[str] = ()
    network: IPv4Network | IPv6Network | None = None
    second_network: IPv4Network | IPv6Network | None = None  # it must take part too
    host: str | None = None  # that it is filed under
    text: str = ""  # each of its words must be in the ID, signature, sentence, names or sensor
    severity: int = 4  # or worse
    suppressed: bool | None = False  # None for both
    marked: bool = False
    unreviewed: bool = False  # it has no mark
    limit: int | None = None  # only the latest


class StoreReader:
    """Each method reads all that it needs at once, since an open read keeps the journal growing.

    Those that return many rows log a damaged one by name and leave it out.
    """

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self.folder = db, folder

    def find(self, query: Query) -> list[Summary]:
        """Oldest first."""
        where, values = _conditions(query)
        found = self._rows(
            f"{SUMMARIES} WHERE {where} ORDER BY start DESC, id LIMIT ?", *values, query.limit or -1
        )
        return self._convert(found[::-1], Summary)

    def outline(self, query: Query) -> list[tuple[str, str, int, float]]:
        """Each incident's ID, host, severity and last time. It is much faster than `find`."""
        where, values = _conditions(query)
        marks = "LEFT JOIN marks USING (id)" if query.marked or query.unreviewed else ""
        columns = f"id, {HOST}, CAST(severity AS INTEGER), CAST(last AS REAL)"
        return self._rows(f"SELECT {columns} FROM incidents {marks} WHERE {where}", *values)

    def summaries(self, ids: Sequence[str]) -> list[Summary]:
        """Of up to MAX_IDS incidents, in no order."""
        found = self._rows(f"{SUMMARIES} WHERE id IN ({', '.join('?' * len(ids))})", *ids)
        return self._convert(found, Summary)

    def revision(self) -> str:
        """Changes whenever an incident is written, or a mark is."""
        query = "SELECT (SELECT max(written) FROM incidents), total(marks_revision) FROM status"
        return str(self._rows(query)[0])

    def starting_with(self, prefix: str) -> list[Summary]:
        """The first few incidents whose ID has this prefix."""
        if not (prefix.isascii() and prefix.isalnum()):
            return []
        query = f"{SUMMARIES} WHERE id GLOB ? ORDER BY id LIMIT {LISTED_MATCHES}"
        return self._convert(self._rows(query, f"{prefix.lower()}*"), Summary)

    def incident(self, incident_id: str) -> Incident:
        return self.decode(incident_id, self.encoded([incident_id]).get(incident_id, b""))

    def encoded(self, ids: Sequence[str]) -> dict[str, bytes]:
        """Up to MAX_IDS incidents as they are stored, by ID."""
        query = "SELECT id, CAST(incident AS BLOB) FROM incidents JOIN details USING (number)"
        return dict(self._rows(f"{query} WHERE id IN ({', '.join('?' * len(ids))})", *ids))

    def decode(self, incident_id: str, encoded: bytes) -> Incident:
        try:
            return rows.decode_incident(encoded)
        except ValueError as error:
            raise self._damaged(incident_id, error) from error

    def attributes(self, incident_id: str) -> NDArray[np.float32]:
        """Of a sample of its alarms. They are kept when it ends."""
        query = "SELECT CAST(attributes AS BLOB) FROM incidents JOIN details USING (number)"
        stored = self._rows(f"{query} WHERE id = ?", incident_id)
        try:
            return rows.unpack_attributes(stored[0][0] if stored else b"")
        except (ValueError, zlib.error) as error:
            raise self._damaged(incident_id, error) from error

    def history(self, incident_id: str) -> list[Event]:
        found = self._rows(
            "SELECT time, phase, severity, sentence FROM history "
            "WHERE number = (SELECT number FROM incidents WHERE id = ?) ORDER BY rowid",
            incident_id,
        )
        return self._convert(found, Event, f"an alert of incident {incident_id} at")

    def evidence(self, incident_id: str) -> bytes:
        found = self._rows("SELECT number FROM incidents WHERE id = ?", incident_id)
        with _refusing(self.folder):
            return rows.read_evidence(self._db, found[0][0]) if found else b""

    def periods(self, latest: int = -1) -> list[Period]:
        """All periods, or only the `latest`. Oldest first."""
        periods = []
        query = "SELECT start, CAST(period AS BLOB) FROM health ORDER BY start DESC LIMIT ?"
        for start, stored in reversed(self._rows(query, latest)):
            try:
                periods.append(msgspec.json.decode(stored, type=Period))
            except ValueError as error:
                log.warning(
                    "the health record at %s in %s is damaged (%s)", start, self.folder, error
                )
        return periods

    def marks(self) -> list[Mark]:
        with _refusing(self.folder):
            return rows.read_marks(self._db)

    def save_marks(self, marks: Mapping[str, Mark | None]) -> None:
        """By incident. None clears a mark. A running sensor notices the change."""
        with _refusing(self.folder), transaction(self._db):
            for incident_id, mark in marks.items():
                self._db.execute("DELETE FROM marks WHERE id = ?", [incident_id])
                if mark:
                    rows.put_mark(self._db, mark)
            self._db.execute("UPDATE status SET marks_revision = marks_revision + 1")

    def _damaged(self, incident_id: str, error: Exception) -> DamagedRowError:
        return DamagedRowError(f"incident {incident_id} in {self.folder} is damaged ({error})")

    def _rows(self, query: str, *values: object) -> list[Any]:
        with _refusing(self.folder):
            return self._db.execute(query, values).fetchall()

    def _convert(self, found: Iterable[Any], row_type: type[T], what: str = "incident") -> list[T]:
        converted = []
        for row in found:
            try:
                converted.append(msgspec.convert(row, row_type))
            except msgspec.ValidationError as error:
                log.warning("%s %s in %s is damaged (%s)", what, row[0], self.folder, error)
        return converted


@contextlib.contextmanager
def open_store(folder: Path, access: Literal["read", "write"] = "read") -> Iterator[StoreReader]:
    with contextlib.closing(_connect(folder, access)) as db:
        yield StoreReader(db, folder)


def check_store(folder: Path) -> str:
    """Says in what state the store is, or raises IdsdError if incidents may be getting lost."""
    with _refusing(folder):
        has_sensor = is_locked(folder)
        if not (folder / FILE_NAME).exists():
            if has_sensor:
                raise IdsdError(f"the store in {folder} was deleted under its sensor; restart that")
            return f"a store will be created in {folder}"
        with contextlib.closing(_connect(folder, "read")) as db:
            if not is_intact(db):
                raise IdsdError(
                    f"the store in {folder} is damaged; move {FILE_NAME} aside to start a new one"
                )
            status = db.execute("SELECT total(last_write), max(fault) FROM status")
            last_write, fault = status.fetchone()
    if not has_sensor:
        return str(folder)
    if fault:
        raise IdsdError(
            f"{fault}, so incidents and marks in {folder} may be lost; "
            "restore a copy if you have one, and restart the sensor"
        )
    if time.time() - last_write > OVERDUE_SECONDS:
        raise IdsdError(f"the sensor on {folder} has stopped writing to it; see its log")
    return f"{folder}, in use by a running sensor"


def _connect(folder: Path, access: Literal["read", "write"]) -> sqlite3.Connection:
    with _refusing(folder):
        try:
            (folder / FILE_NAME).stat()
        except FileNotFoundError:
            raise IdsdError(
                f"there is no store in {folder}; give the folder that `run` or `replay` used "
                "with --state"
            ) from None
        return connect(folder, access)


@contextlib.contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise refusal(folder, error) from error


def _conditions(query: Query) -> tuple[str, list[Any]]:
    conditions: list[tuple[str, Sequence[Any]]] = [("1", [])]
    if query.severity < Query().severity:
        conditions.append(("severity <= ?", [query.severity]))
    if query.suppressed is not None:
        conditions.append(("(suppressed_by IS NOT NULL) = ?", [query.suppressed]))
    if query.marked:
        conditions.append(("verdict IS NOT NULL", []))
    if query.unreviewed:
        conditions.append(("verdict IS NULL", []))
    if query.host is not None:
        conditions.append((f"{HOST} = ?", [query.host]))
    for word in query.text.split():
        pattern = "%" + re.sub(r"[%_!]", r"!\g<0>", word) + "%"
        tests = " OR ".join(f"{column} LIKE ? ESCAPE '!'" for column in SEARCHED)
        conditions.append((f"({tests})", [pattern] * len(SEARCHED)))
    if query.since is not None:
        conditions.append(("last >= ?", [query.since]))
    if query.until is not None:
        conditions.append(("start <= ?", [query.until]))
    for column, names in (("class", query.classes), ("kind", query.kinds)):
        if names:
            conditions.append((f"{column} IN ({', '.join('?' * len(names))})", names))
    for network in filter(None, (query.network, query.second_network)):
        ends = [pack_address(str(network[at])) for at in (0, -1)]
        hosts = "SELECT number FROM participants WHERE address BETWEEN ? AND ?"
        conditions.append((f"number IN ({hosts})", ends))
    where = " AND ".join(condition for condition, _ in conditions)
    return where, [value for _, given in conditions for value in given]
