"""Finds the first of many patterns that each alarm matches. Rules and marks become patterns."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from ipaddress import ip_network

import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import Words, pack_address
from idsd.flows.observation import ObservationArray
from idsd.triage.alarms import Alarms
from idsd.triage.filtering.domains import SORTED_BYTES, sorted_names
from idsd.triage.filtering.ranges import first_common, locate

Range = tuple[int, int]  # the first and the last value
# The ranges that each field may lie in. A field that is left out may have any value.
Pattern = Mapping[str, Sequence[Range]]

LAST_VALUE = 2**128 - 1
LAST_DOMAIN = 256**SORTED_BYTES - 1  # "domain" is the one field that is not among FIELDS
NO_MATCH = -1


def _number(values: NDArray[np.generic]) -> tuple[Words, Words]:
    return np.zeros(len(values), np.uint64), values.astype(np.uint64)


def _address(alarms: Alarms, end: str) -> tuple[Words, Words]:
    high, low = (alarms[f"{end}_{half}"].view(">u8").astype(np.uint64) for half in ("high", "low"))
    return high, low


FIELDS: dict[str, Callable[[Alarms], tuple[Words, Words]]] = {
    "family": lambda alarms: _number(alarms["family"]),
    "port": lambda alarms: _number(alarms["port"]),
    "source": lambda alarms: _address(alarms, "source"),
    "target": lambda alarms: _address(alarms, "target"),
    "time": lambda alarms: _number(np.maximum(alarms["last"], 0) * 1000),
}


def exactly(values: Iterable[int]) -> list[Range]:
    return [(value, value) for value in values]


def within_networks(networks: Iterable[str]) -> list[Range]:
    parsed = [ip_network(each) for each in networks]
    firsts = [int.from_bytes(pack_address(str(each.network_address))) for each in parsed]
    return [(at, at + each.num_addresses - 1) for at, each in zip(firsts, parsed, strict=True)]


def between_times(start: float, end: float) -> list[Range]:
    return [(math.floor(max(start, 0) * 1000), math.floor(max(end, 0) * 1000))]


def holds(ranges: Sequence[Range], parts: Iterable[Range]) -> bool:
    """Whether each of `parts` lies in one of `ranges`."""
    return all(any(first <= a and b <= last for first, last in ranges) for a, b in parts)


def includes(pattern: Pattern, other: Pattern) -> bool:
    """Whether all that matches `other` matches `pattern`."""
    return all(name in other and holds(ranges, other[name]) for name, ranges in pattern.items())


def overlap(one: Pattern, other: Pattern) -> bool:
    """Whether an alarm can match both."""
    return all(
        any(a <= last and first <= b for first, last in one[name] for a, b in other[name])
        for name in one.keys() & other.keys()
    )


class PatternIndex:
    """Costs an alarm about as much with a thousand patterns as with one.

    The values of each field are cut into ranges in which the same patterns accept them. Each range
    has those patterns as a set of bits, and an alarm matches what all its ranges have in common.
    """

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._fields: list[tuple[str, NDArray[np.uint64], NDArray[np.intc]]] = []
        numbers: dict[int, int] = {}  # of the distinct sets
        for name in FIELDS:
            if any(name in pattern for pattern in patterns):
                accepting = _accepting(patterns, name, LAST_VALUE)
                starts = np.array([divmod(start, 2**64) for start in accepting], np.uint64)
                sets = [numbers.setdefault(bits, len(numbers)) for bits in accepting.values()]
                self._fields.append((name, starts, np.array(sets, np.intc)))
        self._domains: tuple[NDArray[np.bytes_], NDArray[np.intc]] | None = None
        if any("domain" in pattern for pattern in patterns):
            accepting = _accepting(patterns, "domain", LAST_DOMAIN)
            sets = [numbers.setdefault(bits, len(numbers)) for bits in accepting.values()]
            firsts = np.array([start.to_bytes(SORTED_BYTES) for start in accepting])
            self._domains = firsts, np.array(sets, np.intc)
        words = len(patterns) // 64 + 1
        packed = b"".join(bits.to_bytes(8 * words, "little") for bits in numbers)
        self._sets = np.frombuffer(packed, "<u8").astype(np.uint64).reshape(-1, words)

    def __bool__(self) -> bool:
        return bool(self._fields or self._domains)

    def first_match(self, alarms: Alarms, observations: ObservationArray) -> NDArray[np.intc]:
        """For each alarm, the position of the first pattern that it matches, or NO_MATCH."""
        found = np.full(len(alarms), NO_MATCH, np.intc)
        chosen = np.empty((len(self._fields) + bool(self._domains), len(alarms)), np.intc)
        for (name, starts, sets), rows in zip(self._fields, chosen, strict=False):
            locate(starts, *FIELDS[name](alarms), rows)
            rows[:] = sets.take(rows)
        if self._domains:
            firsts, sets = self._domains
            chosen[-1] = sets[firsts.searchsorted(sorted_names(observations), side="right") - 1]
        if self:
            first_common(self._sets, chosen, found)
        return found


def _accepting(patterns: Sequence[Pattern], name: str, last_value: int) -> dict[int, int]:
    """Each value at which the set of accepting patterns changes, in order, with that set."""
    toggles: defaultdict[int, int] = defaultdict(int, {0: 0})
    for position, pattern in enumerate(patterns):
        free_from = 0
        for first, last in sorted(pattern.get(name, [(0, last_value)])):
            if last >= free_from:  # a pattern's own ranges may overlap
                toggles[max(first, free_from)] ^= 1 << position
                free_from = last + 1
                toggles[free_from] ^= 1 << position
    accepting, bits = {}, 0
    for start in sorted(toggles.keys() - {last_value + 1}):
        accepting[start] = bits = bits ^ toggles[start]
    return accepting
