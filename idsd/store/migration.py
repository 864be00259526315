"""Brings a store of version 1 to the current version, inside the caller's transaction."""

import logging
import sqlite3

import msgspec

from idsd.store import rows
from idsd.store.schema import SCHEMA
from idsd.triage.completion import completed
from idsd.triage.marks import Time, Verdict, make_mark

log = logging.getLogger(__name__)

OLD_TABLES = ("evidence", "marks", "totals", "incidents")
OLD_HELPERS = (
    *("INDEX incidents_by_age", "INDEX incidents_by_start", "INDEX open_incidents"),
    *("TRIGGER evidence_added", "TRIGGER evidence_removed"),
)
OLD_INCIDENTS = """
    SELECT CAST(id AS TEXT), written, state, start, last, class, severity, incident, attributes,
        verdict, marked
    FROM old_incidents LEFT JOIN old_marks USING (id) ORDER BY old_incidents.rowid"""


def migrate(db: sqlite3.Connection) -> None:
    for helper in OLD_HELPERS:
        db.execute(f"DROP {helper}")
    for table in OLD_TABLES:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in SCHEMA:
        db.execute(statement)
    for row in db.execute(OLD_INCIDENTS):
        name, written, state, start, last, kdd_class, severity, stored, attributes, *marking = row
        try:
            incident = completed(rows.decode_incident(stored))
            rows.put_incident(db, incident, attributes, state, written)
            if verdict_and_time := msgspec.convert(
                marking[0] and marking, tuple[Verdict, Time] | None
            ):
                verdict, marked = verdict_and_time
                rows.put_mark(db, make_mark(incident, verdict, marked=marked))
        except (ValueError, TypeError, KeyError) as error:
            log.warning("incident %s is damaged (%s); it is kept, but without a mark", name, error)
            hosts = "", None, 1, "", None, 1
            summary = rows.Summary(
                *(name, state, start, last, kdd_class, "", "Damaged record", severity, ""),
                *("external", *hosts, "this incident's record is damaged", None),
            )
            rows.put_summary(db, summary, stored, attributes, written)
    db.execute(
        "INSERT INTO evidence SELECT number, pcap FROM old_evidence JOIN incidents USING (id) "
        "ORDER BY old_evidence.rowid"
    )
    for table in OLD_TABLES:
        db.execute(f"DROP TABLE old_{table}")
