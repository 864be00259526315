"""Sums incidents up by kind, host or cause, and puts the most urgent first."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from idsd.store.rows import Summary

Key = TypeVar("Key", bound=Hashable)

ATTACKS_FROM_HOME = ("internal", "outbound")
ATTACKS_ON_HOME = ("internal", "inbound")


class End(NamedTuple):
    """The attacker or the target of an incident."""

    address: str  # empty for many hosts: the busiest of a flood's sources may be forged
    is_home: bool


@dataclass(frozen=True, slots=True)
class Tally(Generic[Key]):
    key: Key
    count: int
    severity: int  # the worst
    members: list[Summary]  # oldest first

    @property
    def by_severity(self) -> Counter[int]:
        return Counter[int](each.severity for each in self.members)

    @property
    def signatures(self) -> list[str]:
        """The most frequent first."""
        return [name for name, _ in Counter(each.signature for each in self.members).most_common()]


def attacker_of(summary: Summary) -> End:
    address = summary.attacker if summary.sources <= 1 else ""
    return End(address, summary.direction in ATTACKS_FROM_HOME)


def target_of(summary: Summary) -> End:
    address = summary.target if summary.targets <= 1 else ""
    return End(address, summary.direction in ATTACKS_ON_HOME)


def tally(
    summaries: Iterable[Summary], key: Callable[[Summary], Key], most: int | None = None
) -> list[Tally[Key]]:
    """The most severe first, and among equals the most frequent."""
    groups: defaultdict[Key, list[Summary]] = defaultdict(list)
    worst: dict[Key, int] = {}
    for summary in summaries:
        groups[value := key(summary)].append(summary)
        if summary.severity <= worst.get(value, summary.severity):
            worst[value] = summary.severity
    ranked = sorted(groups, key=lambda value: (worst[value], -len(groups[value])))
    return [
        Tally(value, len(groups[value]), worst[value], groups[value]) for value in ranked[:most]
    ]


def by_urgency(summaries: Sequence[Summary]) -> list[Summary]:
    """The most severe first, and then the latest. An attacker's repeats wait for the others."""
    seen: dict[tuple[int, str, str], int] = {}
    ranks = []
    for age, summary in enumerate(reversed(summaries)):
        key = summary.severity, summary.kind, summary.attacker
        seen[key] = repeats = seen.get(key, -1) + 1
        ranks.append((summary.severity, repeats, age))
    return [summaries[-1 - age] for _, _, age in sorted(ranks)]
