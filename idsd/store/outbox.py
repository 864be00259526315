"""Keeps announced alerts, numbered, until every output has them and a checkpoint follows."""

import dataclasses
import logging
import sqlite3
import zlib
from collections import deque
from collections.abc import Iterable

import msgspec
import numpy as np

from idsd.store.rows import decode_incident
from idsd.triage.alerts import Alert, Phase

log = logging.getLogger(__name__)

MAX_WAITING_ALERTS = 10_000  # in memory, while the store cannot be written
NO_ATTRIBUTES = np.empty((0, 0), np.float32)


class Outbox:
    """It holds at most `capacity` alerts, and then gives up the oldest."""

    def __init__(self, capacity: int, *, is_live: bool) -> None:
        self._capacity, self._is_live = capacity, is_live
        self.waiting: deque[Alert] = deque(maxlen=MAX_WAITING_ALERTS)
        self.latest = 0  # the last number that was given
        self.saved = 0  # the last before the latest checkpoint
        self.delivered: int | None = None  # the last that all of a daemon's outputs have taken

    def open(self, db: sqlite3.Connection) -> None:
        (latest,) = db.execute("SELECT ifnull(max(number), 0) FROM outbox").fetchone()
        self.latest = max(self.latest, latest)

    def resume(self, saved: int) -> None:
        self.saved, self.latest = saved, max(self.latest, saved)

    def add(self, alerts: Iterable[Alert]) -> list[Alert]:
        numbered = [
            dataclasses.replace(alert, number=number, attributes=NO_ATTRIBUTES)
            for number, alert in enumerate(alerts, self.latest + 1)
        ]
        self.latest += len(numbered)
        self.waiting += numbered
        return numbered

    def put(self, db: sqlite3.Connection) -> None:
        """The latest alert always stays, so that the numbers go on after a restart."""
        db.executemany(
            "INSERT OR REPLACE INTO outbox VALUES (?, ?, ?, ?)",
            [
                (it.number, self._is_live, it.phase, _packed(msgspec.json.encode(it.incident)))
                for it in self.waiting
            ],
        )
        done = self.saved if self.delivered is None else min(self.saved, self.delivered)
        unwanted = max(min(done, self.latest - 1), self.latest - self._capacity)
        db.execute("DELETE FROM outbox WHERE number <= ?", [unwanted])

    def after(self, db: sqlite3.Connection, number: int, most: int) -> list[Alert]:
        """A replay's alerts come back quiet, as it has sent them. Damaged ones are left out."""
        query = "SELECT * FROM outbox WHERE number > ? ORDER BY number LIMIT ?"
        found = []
        for at, is_live, stored_phase, packed in db.execute(query, (number, most)).fetchall():
            try:
                phase = msgspec.convert(stored_phase, Phase)
                incident = decode_incident(zlib.decompress(packed))
            except (ValueError, TypeError, zlib.error) as error:
                log.warning("alert %d in the store is damaged (%s), and is not sent", at, error)
                continue
            found.append(Alert(phase, incident, NO_ATTRIBUTES, is_quiet=not is_live, number=at))
        found += [each for each in self.waiting if each.number > number]
        return found[:most]


def _packed(content: bytes) -> bytes:
    compressor = zlib.compressobj(1, wbits=12, memLevel=3)  # large tables take longer to clear
    return compressor.compress(content) + compressor.flush()
