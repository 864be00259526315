"""Finds the attempts of a SYN flood that need not be measured and judged one by one.

A repeat comes from a source that is new to the sensor, and is otherwise like an attempt that was
measured a moment ago: its stand-in. It takes that one's attributes and verdict. The flood's next
stand-in has a weight, by which the counters count the repeats in between all at once.

The choice depends on the rows alone, and not on how they are batched.
"""

# The fields of a C struct are Any to mypy.
# mypy: warn-return-any=False

from typing import NamedTuple

import cython
import numpy as np
from cython.cimports.idsd.common.address import (
    Address,
    is_group,
    is_ipv4,
    same_address,
    subnet_of,
)
from cython.cimports.idsd.common.hashing import hash_host, mix
from cython.cimports.idsd.common.lookahead import ROWS_AHEAD
from cython.cimports.idsd.common.table import HashTable, Words
from cython.cimports.idsd.common.views import prefetch
from cython.cimports.idsd.features.ahead import prefetch_later_ends
from cython.cimports.idsd.features.context.signals import JUST_NOW, is_from_home
from cython.cimports.idsd.features.repeats.stage import (
    FLOODS,
    Flood,
    FloodRef,
    Numbers,
    Pace,
    PaceRef,
    Weight,
    Weights,
)
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    SHOWS_HANDSHAKE,
    ObservationRef,
    Observations,
    secret_for,
    source_of,
    target_of,
)
from cython.cimports.idsd.flows.packet import TCP
from cython.cimports.idsd.flows.roles import FIRST_UNPRIVILEGED_PORT
from cython.cimports.libc.math import INFINITY
from numpy.typing import NDArray

from idsd.common.saved import Arrays
from idsd.common.table import TableUse

WEIGHT = np.dtype([("repeats", np.intc), ("spread", np.intc)])
FLOOD_ATTEMPTS = cython.declare(cython.double, 2000)  # just now; 400 a second reach it
OPENING_SECONDS = cython.declare(cython.double, 1)  # by then the flood's incident is open
PAUSE_SECONDS = cython.declare(cython.double, 1)  # ends a flood
# A stand-in is replaced after so many repeats, or so long.
MAX_REPEATS = cython.declare(cython.int, 255)
STAND_IN_SECONDS = cython.declare(cython.double, 0.05)
SERVICES = 1024
# Both are powers of two. A source is remembered until another takes its place.
KNOWN_SOURCES = cython.declare(cython.int, 1 << 18)
FLOOD_SOURCES = cython.declare(cython.int, 1 << 14)


class Selection(NamedTuple):
    rows: NDArray[np.intp]  # those to measure
    weights: NDArray[np.void]  # of each of them
    # For each row of the batch, whose attributes it takes. A number below FLOODS is that flood's
    # stand-in from an earlier batch. The measured rows are numbered from FLOODS up.
    origins: NDArray[np.intp]


class Repeats:
    """`stand_ins` has each flood's latest stand-in, numbered as in the latest `Selection`."""

    def __init__(self, seed: int) -> None:
        self.paces = HashTable(SERVICES, cython.sizeof(Pace))
        self.floods = np.zeros(FLOODS * cython.sizeof(Flood), np.uint8)
        # A flood's sources are kept apart, or they would soon displace the site's real clients.
        self.known_sources = np.zeros(KNOWN_SOURCES, np.uintc)
        self.flood_sources = np.zeros(FLOOD_SOURCES, np.uintc)
        self.previous_target = Address(0, 0)
        self.secret = mix(seed, 2)
        self.stand_ins = np.arange(FLOODS, dtype=np.intp)

    def tables(self) -> dict[str, TableUse]:
        return {}  # to forget something here loses no count

    def save(self) -> Arrays:
        return {"known_sources": np.asarray(self.known_sources)}

    def restore(self, saved: Arrays) -> None:
        np.asarray(self.known_sources)[:] = saved["known_sources"]

    def select(self, rows: Observations) -> Selection:
        selection = Selection(
            np.empty(len(rows), np.intp), np.zeros(len(rows), WEIGHT), np.empty(len(rows), np.intp)
        )
        measured: Numbers = selection.rows
        weights: Weights = selection.weights
        origins: Numbers = selection.origins
        sources: Words = np.empty(len(rows), np.ulonglong)
        self.stand_ins = np.arange(FLOODS, dtype=np.intp)
        count: cython.Py_ssize_t = 0
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(rows)):
                prefetch_later_ends(cython.address(rows[at]))
                sources[at] = self.source_key(cython.address(rows[at]))
            for at in range(len(rows)):
                later: cython.ulonglong = sources[min(at + ROWS_AHEAD, len(rows) - 1)]
                prefetch(cython.address(self.known_sources[later & KNOWN_SOURCES - 1]))
                prefetch(cython.address(self.flood_sources[later & FLOOD_SOURCES - 1]))
                row: ObservationRef = cython.address(rows[at])
                number: cython.int = self.flood_of(row, sources[at]) if row.has_news else -1
                if number >= 0:
                    flood: FloodRef = self.flood(number)
                    if self.is_repeat(flood, row):
                        origins[at] = self.stand_ins[number]
                        continue
                    self.stand_ins[number], weights[count] = FLOODS + count, flood.uncounted
                    flood.measured_at, flood.uncounted = row.clock, Weight(0, 0)
                measured[count], origins[at] = at, FLOODS + count
                count += 1
        return Selection(selection.rows[:count], selection.weights[:count], selection.origins)

    def source_key(self, row: ObservationRef) -> cython.ulonglong:
        """An outsider can use any address of its IPv6 /64, so there the network is the source."""
        source = source_of(row)
        if not is_ipv4(source) and not is_from_home(row):
            source.low = 0
        return hash_host(secret_for(self.secret, row), source)

    def flood_of(self, row: ObservationRef, source: cython.ulonglong) -> cython.int:
        """The number of the open flood to which the row belongs, or -1. Remembers its source.

        A source that has come before belongs to none, since it may be a client or a scanner.
        """
        tag: cython.uint = source >> 32
        known = cython.address(self.known_sources[source & KNOWN_SOURCES - 1])
        if is_bare_attempt(row) and known[0] != tag:
            recent = cython.address(self.flood_sources[source & FLOOD_SOURCES - 1])
            service = mix(hash_host(secret_for(self.secret, row), target_of(row)), row.dst_port)
            if recent[0] != tag and self.is_flooded(service, row.clock):
                recent[0] = tag
                return self.find_flood(likeness(row, service), row.clock)
        known[0] = tag
        return -1

    def is_flooded(self, service: cython.ulonglong, now: cython.double) -> cython.int:
        """Counts one more attempt."""
        pace = cython.cast(PaceRef, self.paces.claim(service))
        pace.attempts = pace.attempts * max(1 - (now - pace.clock) / JUST_NOW, 0.0) + 1
        pace.clock = now
        return pace.attempts > FLOOD_ATTEMPTS

    def find_flood(self, key: cython.ulonglong, now: cython.double) -> cython.int:
        """Starts it if there is room. Gives its number once it is open, and until then -1."""
        floods: FloodRef = self.flood(0)
        number: cython.int = 0
        stalest: cython.int = 0
        while number < FLOODS and floods[number].key != key:
            stalest = number if floods[number].last < floods[stalest].last else stalest
            number += 1
        if number == FLOODS or now - floods[number].last > PAUSE_SECONDS:
            number = stalest if number == FLOODS else number
            if floods[number].key and now - floods[number].last <= PAUSE_SECONDS:
                return -1
            floods[number] = Flood(key, now, now, -INFINITY, Weight(0, 0))
        floods[number].last = now
        return number if now - floods[number].since >= OPENING_SECONDS else -1

    def flood(self, number: cython.int) -> FloodRef:
        return cython.cast(FloodRef, cython.address(self.floods[number * cython.sizeof(Flood)]))

    def is_repeat(self, flood: FloodRef, row: ObservationRef) -> cython.int:
        """If so, it is added to the flood's `uncounted`. Else it is to be the next stand-in."""
        target, previous = target_of(row), self.previous_target
        self.previous_target = target
        is_stale: cython.bint = row.clock - flood.measured_at > STAND_IN_SECONDS
        if is_stale or flood.uncounted.repeats == MAX_REPEATS:
            return False
        flood.uncounted.repeats += 1
        if subnet_of(target) == subnet_of(previous) and not same_address(target, previous):
            flood.uncounted.spread += 1
        return True


def is_bare_attempt(row: ObservationRef) -> cython.bint:
    """A SYN that led to nothing, and has nothing odd about it that a rule could look for."""
    if row.protocol != TCP or row.outcome == ANSWERED or row.empty or not row.first:
        return False
    if not row.shows & SHOWS_HANDSHAKE or row.reply or row.reversed or row.refusal:
        return False
    if row.src_payload or row.dst_payload or row.wrong_fragments or row.urgent:
        return False
    if row.src_port < FIRST_UNPRIVILEGED_PORT or is_group(source_of(row)):
        return False
    return not same_address(source_of(row), target_of(row))


def likeness(row: ObservationRef, service: cython.ulonglong) -> cython.ulonglong:
    """A hash of all in which bare attempts at one service can differ, but for their sources."""
    traits: cython.ulonglong = row.sensor
    traits = traits << 8 | row.state
    traits = traits << 8 | row.outcome
    traits = traits << 8 | row.shows
    traits = traits << 8 | row.local << 1 | row.final
    traits = traits << 16 | cython.cast(cython.ushort, min(row.duration, 0xFFFF))
    return mix(mix(service, traits), row.src_packets << 32 ^ row.dst_packets) | 1
