"""The report's incidents, by host. A noisy host cannot take the places of the others."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from idsd.attacks.severity import CRITICAL, LOW
from idsd.report.ranking import ATTACKS_ON_HOME
from idsd.store.rows import Summary
from idsd.store.stores import HostIncidents, Stores
from idsd.triage.alerts import Incident

MAX_LISTED = 5000  # about 2 MB. The rest, which are the mildest repeats, are only counted
MAX_CARDS, MAX_CARDS_OF_HOST = 10, 3

Entry = tuple[Summary, Incident]


@dataclass(slots=True)
class Section:
    host: str  # empty for the incidents of several hosts
    by_severity: Counter[int]
    cards: list[Entry] = field(default_factory=list)  # shown in full
    rows: list[Entry] = field(default_factory=list)

    @property
    def unlisted(self) -> int:
        return self.by_severity.total() - len(self.cards) - len(self.rows)


def arrange(
    stores: Stores, groups: Sequence[HostIncidents], summaries: Mapping[str, Summary]
) -> list[Section]:
    """Of the groups' incidents, those among `summaries`. The worst host comes first."""
    own = {
        group.host: [summaries[row[0]] for row in group.rows if row[0] in summaries]
        for group in groups
    }
    listed = _most_telling(own)
    incidents = {it.id: incident for it, incident in stores.with_details([it[0] for it in listed])}
    sections: dict[str, Section] = {}
    cards = 0
    for summary, host, is_repeat in listed:
        if (section := sections.get(host)) is None:
            section = sections[host] = Section(host, Counter(it.severity for it in own[host]))
        if summary.id not in incidents:  # damaged
            continue
        has_room = cards < MAX_CARDS and len(section.cards) < MAX_CARDS_OF_HOST
        is_card = has_room and not is_repeat and (summary.severity < LOW or not cards)
        (section.cards if is_card else section.rows).append((summary, incidents[summary.id]))
        cards += is_card
    return list(sections.values())


def _most_telling(own: Mapping[str, Sequence[Summary]]) -> list[tuple[Summary, str, bool]]:
    """The worst first, each with its host, and whether it repeats a kind of that host's.

    If not all fit, low incidents give way first, and then repeats, however severe they are.
    """
    ranked: list[tuple[bool, bool, int, int, int, Summary, str]] = []
    for host, summaries in own.items():
        repeats: dict[str, int] = {}
        for it in summaries:
            repeats[it.kind] = repeat = repeats.get(it.kind, -1) + 1
            rank = it.severity == LOW, repeat > 0, it.severity, repeat, len(ranked)
            ranked.append((*rank, it, host))
    chosen = sorted(heapq.nsmallest(MAX_LISTED, ranked), key=itemgetter(2, 3, 4))
    return [(summary, host, is_repeat) for _, is_repeat, *_, summary, host in chosen]


def entered_hosts(sections: Sequence[Section]) -> list[str]:
    """The home hosts on which an attack seems to have worked."""
    entered = (
        summary.target
        for section in sections
        for summary, incident in (*section.cards, *section.rows)
        if summary.direction in ATTACKS_ON_HOME
        and summary.kdd_class in ("r2l", "u2r")
        and (incident.counts.accepted_logins or summary.severity == CRITICAL)
    )
    return list(dict.fromkeys(entered))
