"""Keeps the store within its limits of age and size. A marked incident is never deleted."""

import math
import sqlite3
import time

from msgspec import Struct

from idsd.store.settings import StoreSettings

MEGABYTE = 1_000_000
DAY = 86_400

UNMARKED = "id NOT IN (SELECT id FROM marks)"
DELETE_OLDEST = f"""
    DELETE FROM incidents WHERE number IN (
        SELECT number FROM incidents WHERE written < ? AND {UNMARKED} ORDER BY written LIMIT ?)"""
DELETE_OLDEST_EVIDENCE = """
    DELETE FROM evidence WHERE rowid = (SELECT min(rowid) FROM evidence)
    AND (SELECT evidence_bytes FROM status) > ?"""
BYTES_IN_USE = """
    SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""


class AgeClock(Struct):
    """The time by which incidents age. It believes a jump of the system clock only a day later.

    Otherwise a clock that is a year ahead for a minute would delete every incident.
    """

    believed: int | None = None
    jumped_to: int | None = None

    def now(self) -> float:
        """The earlier of the two times, while they disagree."""
        system = time.time()
        hour = int(system // 3600 * 3600)  # whole hours, so that it seldom needs saving
        has_lasted = self.jumped_to is not None and hour >= self.jumped_to + DAY
        if self.believed is None or abs(hour - self.believed) <= DAY or has_lasted:
            self.believed, self.jumped_to = hour, None
            return system
        if self.jumped_to is None or hour < self.jumped_to:
            self.jumped_to = hour
        return min(system, self.believed)


def prune(db: sqlite3.Connection, settings: StoreSettings, now: float, most: int) -> int:
    """Deletes up to `most` incidents, oldest first, and says how many."""
    quota = settings.evidence_megabytes * MEGABYTE
    for _ in range(most):
        if not db.execute(DELETE_OLDEST_EVIDENCE, [quota]).rowcount:
            break
    db.execute("DELETE FROM health WHERE written < ?", [_cutoff(settings, now)])
    pruned = db.execute(DELETE_OLDEST, (_cutoff(settings, now), most)).rowcount
    while pruned < most and _is_too_large(db, settings):
        if not db.execute(DELETE_OLDEST, (math.inf, 1)).rowcount:
            break
        pruned += 1
    return pruned


def needs_pruning(db: sqlite3.Connection, settings: StoreSettings, now: float) -> bool:
    """Asks without taking the lock that a write needs."""
    oldest, evidence_bytes = db.execute(
        f"SELECT (SELECT written FROM incidents WHERE {UNMARKED} ORDER BY written LIMIT 1), "
        "total(evidence_bytes) FROM status"
    ).fetchone()
    if evidence_bytes > settings.evidence_megabytes * MEGABYTE:
        return True
    return isinstance(oldest, float) and (
        oldest < _cutoff(settings, now) or _is_too_large(db, settings)
    )


def _cutoff(settings: StoreSettings, now: float) -> float:
    return now - settings.max_age_days * DAY


def _is_too_large(db: sqlite3.Connection, settings: StoreSettings) -> bool:
    return bool(db.execute(BYTES_IN_USE).fetchone()[0] > settings.max_megabytes * MEGABYTE)
