"""Finds the incidents that belong with a given one, such as a scan, a break-in and an upload."""

from collections.abc import Iterator
from ipaddress import ip_network
from typing import NamedTuple

from idsd.attacks.severity import CRITICAL, LOW, MEDIUM
from idsd.store.reader import Query
from idsd.store.rows import Summary
from idsd.store.stores import Stores
from idsd.triage.grouping.break_ins import REMEMBERED_SECONDS, is_break_in

MAX_RELATED, MAX_BREAK_INS, MAX_OF_HOST = 12, 4, 200


class Related(NamedTuple):
    incident: Summary
    why: str  # a phrase, such as "the same attacker"


def related_incidents(stores: Stores, summary: Summary) -> list[Related]:
    """Oldest first. The incidents related to a related break-in are included too."""
    found: dict[str, Related] = {}
    links = [summary]
    for link in links:  # break-ins are appended on the way
        for other, why in _neighbours(stores, link):
            if other.id != summary.id and other.id not in found and other.verdict != "false":
                found[other.id] = Related(other, why if link is summary else f"linked by {link.id}")
                if is_break_in(other.kdd_class, other.severity) and len(links) <= MAX_BREAK_INS:
                    links.append(other)
    # The worst are kept, and among equals those that were found first.
    kept = sorted(found.values(), key=lambda each: each.incident.severity)[:MAX_RELATED]
    return sorted(kept, key=lambda each: each.incident.start)


def _neighbours(stores: Stores, own: Summary) -> Iterator[tuple[Summary, str]]:
    is_from_home = own.direction in ("outbound", "internal")
    # Among many sources of a flood or a scan, the one that is named says little.
    if own.sources <= 1 or own.kdd_class == "anomaly":
        for other in _of_host(stores, own, own.attacker):
            if other.attacker == own.attacker:
                yield other, "the same host" if is_from_home else "the same attacker"
            elif other.target == own.attacker and not is_from_home:
                yield other, "the attacker is its peer"
            elif (
                other.target == own.attacker
                and other.severity <= MEDIUM
                and other.start <= own.last
            ):
                is_entry = is_break_in(other.kdd_class, other.severity)
                yield other, "a break-in at this host" if is_entry else "an attack on this host"
    for other in _of_host(stores, own, own.target):
        if own.direction == "outbound":
            if own.target in (other.attacker, other.target):
                yield other, "the same outside peer"
        elif other.attacker == own.target and other.last >= own.start and own.severity <= MEDIUM:
            yield other, "what the target did afterwards"


def _of_host(stores: Stores, own: Summary, address: str) -> list[Summary]:
    """The nearest in time first. The minor ones of a busy host must not crowd out the others."""
    since, until = own.start - REMEMBERED_SECONDS, own.last + REMEMBERED_SECONDS
    found = {
        each.id: each
        for severity in (CRITICAL, MEDIUM, LOW)
        for each in stores.find(
            Query(
                network=ip_network(address),
                since=since,
                until=until,
                severity=severity,
                limit=MAX_OF_HOST,
            )
        )
    }
    return sorted(found.values(), key=lambda each: abs(each.start - own.start))
