"""The operator's side of the store: finding incidents, and saving marks."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import Any

import msgspec

from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.store.database import FILE_NAME, connect, refusal, transaction, unpack_attributes
from idsd.triage.alerts import Alert, Incident
from idsd.triage.marks import Mark, Verdict

SELECT = "SELECT state, verdict, incident, attributes FROM incidents LEFT JOIN marks USING (id)"


@dataclass(frozen=True, slots=True)
class Entry:
    alert: Alert  # the incident's latest
    state: str
    verdict: Verdict | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Query:
    since: float | None = None
    until: float | None = None
    classes: Sequence[str] = ()
    network: IPv4Network | IPv6Network | None = None
    severity: int = 4  # or worse
    suppressed: bool = False
    marked: bool = False
    limit: int | None = None  # the latest so many


class StoreReader:
    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder

    def find(self, query: Query) -> Iterator[Entry]:
        """Oldest first."""
        conditions: list[tuple[str, Sequence[Any]]] = [("severity <= ?", [query.severity])]
        if query.suppressed or not query.marked:
            conditions.append(("suppressed = ?", [query.suppressed]))
        if query.marked:
            conditions.append(("verdict IS NOT NULL", []))
        if query.since is not None:
            conditions.append(("last >= ?", [query.since]))
        if query.until is not None:
            conditions.append(("start <= ?", [query.until]))
        if query.classes:
            conditions.append((f"class IN ({', '.join('?' * len(query.classes))})", query.classes))
        if query.network:
            ends = [pack_address(str(query.network[at])) for at in (0, -1)]
            conditions.append(("(attacker BETWEEN ? AND ? OR target BETWEEN ? AND ?)", ends * 2))
        where = " AND ".join(condition for condition, _ in conditions)
        values = [value for _, given in conditions for value in given]
        # Row by row, since a read left open by a pager would keep the daemon's journal growing.
        ids = self._db.execute(
            f"SELECT id FROM incidents LEFT JOIN marks USING (id) WHERE {where} "
            "ORDER BY start DESC, id LIMIT ?",
            [*values, query.limit or -1],
        ).fetchall()
        return filter(None, (self._entry(incident_id) for (incident_id,) in reversed(ids)))

    def get(self, incident_id: str) -> Entry:
        if incident_id.isalnum() and (entry := self._entry(incident_id.lower())):
            return entry
        raise IdsdError(
            f"there is no incident {incident_id!r} in {self._folder}; "
            "`idsd alerts list` shows those that are kept"
        )

    def evidence(self, incident_id: str) -> bytes | None:
        rows = self._db.execute("SELECT pcap FROM evidence WHERE id = ?", [incident_id]).fetchall()
        return rows[0][0] if rows else None

    def save_marks(self, marks: Sequence[Mark], cleared: Sequence[str] = ()) -> None:
        with transaction(self._db):
            self._db.executemany("DELETE FROM marks WHERE id = ?", [[each] for each in cleared])
            for mark in marks:
                scope = msgspec.json.encode(mark.scope).decode()
                self._db.execute(
                    "INSERT OR REPLACE INTO marks VALUES (?, ?, ?, ?, ?)",
                    (mark.incident_id, mark.verdict, time.time(), scope, mark.likeness.to_bytes()),
                )
            self._db.execute("UPDATE totals SET marks_revision = marks_revision + 1")

    def _entry(self, incident_id: str) -> Entry | None:
        rows = self._db.execute(f"{SELECT} WHERE id = ?", [incident_id]).fetchall()
        if not rows:
            return None
        state, verdict, stored, attributes = rows[0]
        incident = msgspec.json.decode(stored, type=Incident)
        alert = Alert(
            "ended" if state == "ended" else "ongoing", incident, unpack_attributes(attributes)
        )
        return Entry(alert, state, verdict)


@contextlib.contextmanager
def open_store(folder: Path) -> Iterator[StoreReader]:
    try:
        (folder / FILE_NAME).stat()
    except FileNotFoundError:
        raise IdsdError(
            f"there is no store in {folder}; give the folder that `run` or `replay` used "
            "with --state"
        ) from None
    except OSError as error:
        raise refusal(folder, error) from error
    try:
        with contextlib.closing(connect(folder, create=False)) as db:
            yield StoreReader(db, folder)
    except sqlite3.Error as error:
        raise refusal(folder, error) from error
