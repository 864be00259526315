"""Applies rules and marks to the leads of `hunt`, and makes a mark of a lead."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from idsd.attacks.compromises import COMPROMISES
from idsd.attacks.registry import FAMILIES, KIND_BY_NAME
from idsd.common.world import describe
from idsd.detect.hunt import Lead
from idsd.triage.filtering.conditions import Condition, all_of_mark, of_rule
from idsd.triage.filtering.domains import is_domain, within_domains
from idsd.triage.filtering.marks import BURST_SECONDS, GROWTH, Mark, Original, Scope, Verdict
from idsd.triage.filtering.patterns import between_times, exactly, includes, within_networks
from idsd.triage.settings import Rule

SPARE_LEADS = 10  # so many times the wanted leads are reviewed, since some may be silenced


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
