"""Leads as the operator sees them, with marks and rules applied."""

import time
from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import replace

from idsd.attacks.compromises import COMPROMISES
from idsd.attacks.registry import FAMILIES, KIND_BY_NAME
from idsd.common.world import describe
from idsd.detect.hunt import Lead
from idsd.store.hosts import read_leads
from idsd.store.reader import Query
from idsd.store.stores import Stores
from idsd.triage.filtering.conditions import Condition, all_of_mark, of_rule
from idsd.triage.filtering.domains import is_domain, within_domains
from idsd.triage.filtering.marks import BURST_SECONDS, GROWTH, Mark, Original, Scope, Verdict
from idsd.triage.filtering.patterns import between_times, exactly, includes, within_networks
from idsd.triage.settings import Rule

MAX_LEADS = 100_000
SPARE_LEADS = 10  # it reads this many times the limit, since some may be silenced


def review_leads(
    stores: Stores, rules: Sequence[Rule], limit: int, *, with_silenced: bool = False
) -> list[Lead]:
    """The most suspect first, with those that a mark's filter kept from alerting."""
    marks = [*stores.marks().values()]
    dropped, wanted = list(_dropped_by_filter(stores, limit)), limit
    while True:
        found = read_leads(
            stores.folders, wanted := wanted * (SPARE_LEADS if marks or rules else 1)
        )
        leads = reviewed(found + dropped, rules, marks)
        leads = [lead for lead in leads if with_silenced or not lead.silenced_by]
        if len(leads) >= limit or len(found) < wanted or wanted >= MAX_LEADS:
            return sorted(leads, key=attrgetter("score"), reverse=True)[:limit]


def reviewed(leads: Sequence[Lead], rules: Sequence[Rule], marks: Sequence[Mark]) -> list[Lead]:
    """As for alarms, a rule wins over a true mark, and a true mark over a false one."""
    by_id = {mark.incident_id: mark for mark in marks}
    ordered = sorted(marks, key=lambda mark: mark.verdict == "false")
    conditions = [*map(of_rule, rules), *(it for mark in ordered for it in all_of_mark(mark))]
    conditions = [each for each in conditions if each.expires > time.time()]
    return [_reviewed(lead, by_id.get(lead.id), conditions) for lead in leads]


def mark_of_lead(
    lead: Lead, verdict: Verdict, *, marked: float, expires: float | None, note: str
) -> Mark:
    """It covers the host's traffic to this peer and port, as a mark on an incident would."""
    domain, seconds = _domain(lead), lead.last_seen - lead.first_seen
    is_measured = "bytes" in KIND_BY_NAME[lead.kind].mark.amounts
    scope = Scope(
        kind=lead.kind,
        subject="",
        direction="outbound",
        sources=(lead.src_ip,),
        targets=() if domain else (lead.dest_ip,),
        domains=(describe(domain).key,) if domain else (),
        ports=(lead.protocol << 16 | lead.dest_port,),
        other_ports=0,
        limits={"bytes": GROWTH * lead.sent_bytes} if is_measured else {},
        limit_seconds=max(seconds, BURST_SECONDS),
    )
    unlisted = {"accepted_logins": 0, "unlisted_sources": 0, "unlisted_targets": 0}
    return Mark(
        incident_id=lead.id,
        verdict=verdict,
        scope=scope,
        original=Original(start=lead.first_seen, last=lead.last_seen, **unlisted),
        marked=marked,
        expires=expires,
        note=note,
    )


def _reviewed(lead: Lead, mark: Mark | None, conditions: Sequence[Condition]) -> Lead:
    extent = {
        "family": exactly([FAMILIES.index(COMPROMISES)]),
        "source": within_networks([lead.src_ip]),
        "target": within_networks([lead.dest_ip]),
        "port": exactly([lead.protocol << 16 | lead.dest_port]),
        "time": between_times(lead.last_seen, lead.last_seen),
    }
    if domain := _domain(lead):
        extent["domain"] = within_domains([domain])
    first = next(
        (it for it in conditions if _is_for(it, lead) and includes(it.pattern, extent)), None
    )
    is_silenced = first and not (first.mark and first.mark.verdict == "true")
    cause = str(first.cause) if first and is_silenced else None
    return replace(lead, verdict=mark and mark.verdict, silenced_by=cause)


def _is_for(condition: Condition, lead: Lead) -> bool:
    if mark := condition.mark:
        return lead.kind in (mark.scope.kind, *mark.scope.attack.mark.also_covers)
    return not condition.kinds or lead.kind in condition.kinds


def _domain(lead: Lead) -> str:
    return lead.dest_name if lead.dest_name and is_domain(lead.dest_name) else ""


def _dropped_by_filter(stores: Stores, limit: int) -> Iterator[Lead]:
    """The incidents that a mark's filter silenced, as leads with the same IDs."""
    silent = stores.find(Query(suppressed=True, kinds=[kind.name for kind in COMPROMISES.kinds]))
    dropped = [each for each in silent if (each.suppressed_by or "").startswith("filter ")]
    for summary, incident in stores.with_details(dropped[-limit:]):
        marked = str(summary.suppressed_by).removeprefix("filter ")
        yield Lead(
            id=incident.id,
            score=incident.confidence,
            src_ip=incident.attacker.address,
            dest_ip=incident.target.address,
            dest_name=None if incident.target.is_claimed else incident.target.name,
            dest_port=incident.flow.dst_port,
            protocol=incident.flow.protocol,
            kind=incident.kind,
            first_seen=int(incident.first_seen),
            last_seen=int(incident.last),
            sent_bytes=incident.counts.bytes,
            summary=incident.sentence,
            reasons=[f"it raised no alert, because it is like {marked}, which is marked false"],
        )
