"""Changes marks in two steps, so that people can see what a change does before it is saved."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.detect.hunt import Lead
from idsd.store.hosts import read_leads
from idsd.store.stores import Stores, UnknownIncidentError
from idsd.triage.filtering.leads import mark_of_lead
from idsd.triage.filtering.marks import Mark, make_mark

MAX_NOTE_CHARACTERS = 1000
MAX_OPPOSITE_EXAMPLES = 500
MAX_LEADS = 10_000  # how many are searched for an ID
Decision = Literal["false", "true", "clear"]


class Change(NamedTuple):
    """None stands for no mark."""

    id: str
    sentence: str  # what happened in the incident
    before: Mark | None
    after: Mark | None
    is_open: bool = False  # the incident has not ended

    def undone(self) -> "Change":
        return self._replace(before=self.after, after=self.before)


def note_text(text: str) -> str:
    if len(text) > MAX_NOTE_CHARACTERS:
        raise ValueError(f"a note has at most {MAX_NOTE_CHARACTERS} characters")
    return printable(text)


def plan(
    stores: Stores,
    prefixes: Iterable[str],
    decision: Decision,
    expires: float | None = None,
    note: str = "",
) -> list[Change]:
    """Takes the IDs of incidents or leads, and saves nothing. An unknown one is an IdsdError."""
    marks, changes = stores.marks(), {}
    terms: dict[str, Any] = {"marked": time.time(), "expires": expires, "note": note}
    leads = cache(lambda: read_leads(stores.folders, MAX_LEADS))
    for prefix in prefixes:
        try:
            summary = stores.get(prefix)
        except UnknownIncidentError:
            if change := _plan_lead(prefix, leads(), marks, decision, terms):
                changes[change.id] = change
                continue
            raise
        after = None
        if decision != "clear":
            after = make_mark(stores.reader_of(summary).incident(summary.id), decision, **terms)
        changes[summary.id] = Change(
            summary.id, summary.sentence, marks.get(summary.id), after, summary.state == "open"
        )
    return list(changes.values())


def _plan_lead(
    prefix: str,
    leads: Sequence[Lead],
    marks: Mapping[str, Mark],
    decision: Decision,
    terms: dict[str, Any],
) -> Change | None:
    """A mark can be cleared even when its lead or incident is no longer kept."""
    by_id = {lead.id: lead for lead in leads}
    known = {*by_id, *marks} if decision == "clear" else by_id
    ids = [each for each in known if prefix and each.startswith(prefix.lower())]
    if len(ids) > 1:
        raise IdsdError(f"several IDs start with {prefix!r}; give more of the ID")
    if not ids:
        return None
    lead = by_id.get(ids[0])
    sentence = f"{lead.src_ip} to {lead.dest_name or lead.dest_ip}: {lead.summary}" if lead else ""
    after = mark_of_lead(lead, decision, **terms) if lead and decision != "clear" else None
    return Change(ids[0], sentence, marks.get(ids[0]), after)


def with_filter(mark: Mark, others: Iterable[Mark]) -> Mark:
    """Trains the mark's filter against the marks of the opposite verdict."""
    if mark.filter or not mark.examples or mark.has_expired:
        return mark
    from idsd.training.lessons import train_lesson  # scikit-learn takes a second to import

    opposite = [
        example
        for other in others
        if other.verdict != mark.verdict and other.scope.kind == mark.scope.kind
        if other.incident_id != mark.incident_id
        for example in other.examples
    ]
    return replace(mark, filter=train_lesson(mark.examples, opposite[-MAX_OPPOSITE_EXAMPLES:]))


def marks_after(stores: Stores, changes: Sequence[Change]) -> list[Mark]:
    """All the marks that there would be."""
    marks = stores.marks() | {change.id: change.after for change in changes}
    return [mark for mark in marks.values() if mark]


def save(stores: Stores, changes: Sequence[Change]) -> None:
    """In every store, so that each sensor learns of them."""
    marks = marks_after(stores, changes)
    trained = {it.id: it.after and with_filter(it.after, marks) for it in changes}
    for reader in stores.readers:
        reader.save_marks(trained)


def undo(stores: Stores, changes: Sequence[Change]) -> list[Change]:
    """Restores the earlier marks, except where somebody has changed one since."""
    marks = stores.marks()
    undone = [it.undone() for it in changes if _untrained(marks.get(it.id)) == _untrained(it.after)]
    save(stores, undone)
    return undone


def _untrained(mark: Mark | None) -> Mark | None:
    return mark and replace(mark, filter=b"")
