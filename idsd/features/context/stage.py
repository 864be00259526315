"""Keeps the counters that counted.py declares."""

from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.idsd.common.address import is_ipv4, subnet_of
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.lookahead import ROWS_AHEAD, Lookahead
from cython.cimports.idsd.common.views import Matrix
from cython.cimports.idsd.features.ahead import prefetch_columns, prefetch_later_row
from cython.cimports.idsd.features.context.answers import Answers
from cython.cimports.idsd.features.context.counters import (
    ANSWERED_CLIENT,
    CounterTable,
    Counts,
    Entry,
    EntryRef,
    Signals,
    counts_of,
)
from cython.cimports.idsd.features.context.floods import signal_load, signal_repeats
from cython.cimports.idsd.features.context.logins import signal_logins
from cython.cimports.idsd.features.context.scans import signal_probes
from cython.cimports.idsd.features.context.signals import (
    JUST_NOW,
    LATELY,
    TODAY,
    Earlier,
    EarlierRef,
    Entries,
    EntriesRef,
    Signal,
    SignalRef,
    is_from_home,
    shows_no_answer,
)
from cython.cimports.idsd.features.context.stage import (
    KEPT_KEYS,
    EntryList,
    KeyRing,
    KeysRef,
    struct_arrays,
)
from cython.cimports.idsd.features.repeats.stage import Weight, Weights
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    REFUSED,
    SHOWS_HANDSHAKE,
    ObservationRef,
    Observations,
    secret_for,
    source_of,
    source_port,
    target_of,
    target_port,
)
from cython.cimports.idsd.flows.packet import TCP, UDP, is_icmp
from cython.cimports.libc.string import memset

from idsd.common.saved import LAYOUT, Arrays, nested, pack
from idsd.common.table import TableUse, restore_tables
from idsd.features.columns import Values
from idsd.features.context.counters import Counter

SIGNALS, EARLIER = (np.asarray(array).dtype.names or () for array in struct_arrays())
DECAY_SECONDS = (JUST_NOW, LATELY, TODAY)
# Each key, with the name of its table in the metrics. An "observation" counter is its signal.
KEYS = {
    "target": "targets",
    "target_port": "services",
    "source_target_port": "contacts",
    "source_target": "pairs",
    "source_port": "sweeps",
    "target_subnet": "subnets",
    "source": "sources",
    "observation": "",
}
# From so many failures just now, a new source is likely to be forged.
FLOOD_FAILURES = cython.declare(cython.int, 2000)


class ContextCounts:
    """For each observation it finds the entries of its keys, works out its signals, and adds them.

    It also corrects an observation where only other connections show what it is: see `Answers`,
    `comes_from_service` and `blame_unseen_caller`. `seed` keys the tables' hash.
    """

    def __init__(self, counters: Sequence[Counter], capacity: int, seed: int) -> None:
        self.lookahead = Lookahead()
        self.secret = mix(seed, 1)
        self.answers = Answers(capacity, self.secret)
        self.names = [counter.name for counter in counters]
        own = {key: [each for each in counters if each.key == key] for key in KEYS}
        self.by_key = {key: CounterTable(capacity, own[key], self.names, SIGNALS) for key in KEYS}
        self.by_target = self.by_key["target"]
        self.by_target_port = self.by_key["target_port"]
        self.by_source_target_port = self.by_key["source_target_port"]
        self.by_source_target = self.by_key["source_target"]
        self.by_source_port = self.by_key["source_port"]
        self.by_target_subnet = self.by_key["target_subnet"]
        self.by_source = self.by_key["source"]
        self.by_observation = self.by_key["observation"]
        self.scratch = np.zeros(cython.sizeof(Entry) + 4 * len(own["observation"]), np.uint8)
        places = {it.name: ([*KEYS].index(it.key), own[it.key].index(it)) for it in counters}
        self.earlier_places = np.array([places[name] for name in EARLIER], np.intc)
        self.failed_sources_at = places["target_failed_sources"][1]
        self.service_failed_at = places["service_failed"][1]
        self.spread_packets_at = places["subnet_spread_packets"][1]

    def tables(self) -> dict[str, TableUse]:
        tables = {KEYS[key]: each.use() for key, each in self.by_key.items() if KEYS[key]}
        return tables | {"udp_requests": self.answers.requests.use()}

    def save(self) -> Arrays:
        """Without the awaited answers, which are forgotten after a minute anyway."""
        tables = nested({key: table.save() for key, table in self.by_key.items()})
        return {LAYOUT: pack(self.names), **tables}

    def restore(self, saved: Arrays) -> None:
        restore_tables(self.by_key, saved)

    def measure(self, rows: Observations, weights: Weights) -> Values:
        """`weights` has for each row the repeats of a flood that it stands for."""
        stride: cython.Py_ssize_t = len(rows) | 17  # a power of two would collide in the cache
        columns = np.zeros((len(self.names), stride), np.float32)
        out: Matrix = columns
        ring = cython.declare(KeyRing)
        later: cython.Py_ssize_t
        with cython.nogil:
            for later in range(len(rows) + ROWS_AHEAD):
                if later < len(rows):
                    self.prepare(cython.address(rows[later]), ring + later % KEPT_KEYS)
                    prefetch_columns(out, later)
                at: cython.Py_ssize_t = later - ROWS_AHEAD
                if at >= 0 and rows[at].has_news:
                    counts: Counts = cython.address(out[0, at])
                    keys: KeysRef = ring + at % KEPT_KEYS
                    self.count(cython.address(rows[at]), keys, weights[at], counts, stride)
        return dict(zip(self.names, columns[:, : len(rows)], strict=True))

    def prepare(self, row: ObservationRef, keys: KeysRef) -> cython.int:
        """Writes the keys of a row that will soon be counted, and starts to load their entries."""
        prefetch_later_row(row)
        if not row.has_news:
            return 0
        self.write_keys(row, keys)
        self.by_target.prefetch(self.lookahead, keys.target)
        self.by_target_port.prefetch(self.lookahead, keys.service)
        self.by_source_target_port.prefetch(self.lookahead, keys.contact)
        self.by_source_target.prefetch(self.lookahead, keys.pair)
        self.by_source_port.prefetch(self.lookahead, keys.sweep)
        return self.by_source.prefetch(self.lookahead, keys.source)

    def count(
        self,
        row: ObservationRef,
        keys: KeysRef,
        weight: Weight,
        out: Counts,
        stride: cython.Py_ssize_t,
    ) -> cython.int:
        if row.refusal:
            self.blame_unseen_caller(row, keys)
        is_late_reply: cython.bint = self.comes_from_service(row)
        row.reply |= is_late_reply
        if row.refusal or is_late_reply:
            self.write_keys(row, keys)
        if row.protocol == UDP and shows_no_answer(row) and self.answers.is_awaited(row):
            row.outcome, row.reply = ANSWERED, True
            return 0
        found = cython.declare(Entries)
        entries: EntriesRef = cython.address(found)
        in_flood: cython.bint = self.find_target(row, keys, entries)
        self.widen_new_source(row, keys, in_flood)
        self.find_pairs(row, keys, entries, in_flood)
        if row.protocol == UDP and shows_no_answer(row) and not row.reply and not in_flood:
            self.answers.note_request(row)

        earlier = cython.declare(Earlier)
        self.read_earlier(entries, cython.address(earlier))
        values = cython.declare(Signal)
        signal: SignalRef = cython.address(values)
        memset(signal, 0, cython.sizeof(Signal))
        signal_load(row, entries, cython.address(earlier), signal)
        signal_logins(row, entries, cython.address(earlier), signal)
        if not is_late_reply:
            signal_probes(row, entries, cython.address(earlier), signal)
        self.find_source(row, keys, entries, signal)

        signals = cython.cast(Signals, signal)
        self.by_source_target_port.add(entries.source_target_port, signals, out, stride)
        self.by_source_target.add(entries.source_target, signals, out, stride)
        self.by_source_port.add(entries.source_port, signals, out, stride)
        if entries.source:
            self.by_source.add(entries.source, signals, out, stride)
        entries.observation = cython.cast(EntryRef, cython.address(self.scratch[0]))
        memset(entries.observation, 0, len(self.scratch))
        self.by_observation.add(entries.observation, signals, out, stride)
        if weight.repeats:  # they came from other sources, so they count for the target alone
            signal_repeats(weight, signal)
        self.by_target.add(entries.target, signals, out, stride)
        self.by_target_port.add(entries.target_port, signals, out, stride)
        if entries.target_subnet:
            self.by_target_subnet.add(entries.target_subnet, signals, out, stride)
        return 0

    def write_keys(self, row: ObservationRef, keys: KeysRef) -> cython.void:
        protocol: cython.int = row.protocol
        keys.port = protocol << 16 | (source_port(row) if is_icmp(protocol) else target_port(row))
        keys.target = hash_host(secret_for(self.secret, row), target_of(row))
        keys.service = mix(keys.target, keys.port)
        set_source(keys, hash_host(secret_for(self.secret, row), source_of(row)), row.reply)

    def blame_unseen_caller(self, row: ObservationRef, keys: KeysRef) -> cython.int:
        """A feed of replies alone shows a scan as one host refusing another again and again.

        The first refusal keeps its sender, since one each from many hosts is a reflection flood.
        So do the resets of a host that has itself called the other, as a scanner's late ones.
        """
        has_refused: cython.bint = (
            self.by_source_target.table.recall(hash_pair(keys.source + 1, keys.target)) >= 0
        )
        if (
            has_refused
            and self.by_source_target.table.find(hash_pair(keys.source, keys.target)) < 0
        ):
            row.reversed = not row.reversed
            row.reply = False
            row.outcome = REFUSED
            row.new_source_packets = 0
        return 0

    def comes_from_service(self, row: ObservationRef) -> cython.int:
        """A late segment from a port that has answered clients ends one of their connections."""
        if row.protocol != TCP or not shows_no_answer(row) or row.shows & SHOWS_HANDSHAKE:
            return False
        port: cython.int = TCP << 16 | source_port(row)
        slot = self.by_target_port.table.find(
            mix(hash_host(secret_for(self.secret, row), source_of(row)), port)
        )
        if slot < 0:
            return False
        return (
            cython.cast(EntryRef, self.by_target_port.table.item(slot)).seen & ANSWERED_CLIENT != 0
        )

    def find_target(self, row: ObservationRef, keys: KeysRef, entries: EntriesRef) -> cython.int:
        """Returns whether the observation is likely to be part of a flood with forged sources."""
        is_home: cython.bint = is_from_home(row)
        is_proven: cython.bint = is_home or not shows_no_answer(row)
        entries.target = self.by_target.claim(keys.target, row.clock, is_proven, False)
        entries.target_subnet = cython.NULL
        in_flood: cython.bint = False
        if shows_no_answer(row):
            subnet = mix(secret_for(self.secret, row), subnet_of(target_of(row)) ^ row.protocol)
            entries.target_subnet = self.by_target_subnet.claim(subnet, row.clock, is_proven, False)
            failures: cython.float = counts_of(entries.target)[self.failed_sources_at]
            failures += counts_of(entries.target_subnet)[self.spread_packets_at]
            in_flood = failures > FLOOD_FAILURES and not is_home
        entries.target_port = self.by_target_port.claim(
            keys.service, row.clock, is_proven, in_flood
        )
        failed: cython.float = counts_of(entries.target_port)[self.service_failed_at]
        return in_flood or (shows_no_answer(row) and failed > FLOOD_FAILURES)

    def widen_new_source(
        self, row: ObservationRef, keys: KeysRef, in_flood: cython.bint
    ) -> cython.int:
        """An IPv6 host can take a new address for each try, so first tries count for their /64.

        Later ones count for the address, since a /64 may as well hold a whole office.
        """
        source = source_of(row)
        is_try: cython.bint = shows_no_answer(row) or row.new_guesses or row.new_accepted_logins
        if not is_try or is_ipv4(source) or is_from_home(row):
            return 0
        if in_flood or self.by_source_target.table.find(keys.pair) < 0:
            self.by_source_target.claim(keys.pair, row.clock, False, in_flood)
            source.low = 0
            set_source(keys, hash_host(secret_for(self.secret, row), source), row.reply)
        return 0

    def find_pairs(
        self, row: ObservationRef, keys: KeysRef, entries: EntriesRef, in_flood: cython.bint
    ) -> cython.int:
        is_proven: cython.bint = is_from_home(row) or not shows_no_answer(row)
        entries.source_target_port = self.by_source_target_port.claim(
            keys.contact, row.clock, is_proven, in_flood
        )
        entries.source_target = self.by_source_target.claim(
            keys.pair, row.clock, is_proven, in_flood
        )
        entries.source_port = self.by_source_port.claim(keys.sweep, row.clock, is_proven, in_flood)
        return 0

    def find_source(
        self, row: ObservationRef, keys: KeysRef, entries: EntriesRef, signal: SignalRef
    ) -> cython.int:
        """Only a source that some host has answered has an entry, and only probes read it."""
        entries.source = cython.NULL
        if signal.reached_host or signal.unheard_host:
            entries.source = self.by_source.claim(keys.source, row.clock, True, False)
        elif (signal.probe or signal.returning) and self.by_source.table.used:
            slot: cython.int = self.by_source.table.recall(keys.source)
            if slot >= 0:
                entries.source = self.by_source.decay(self.by_source.table.item(slot), row.clock)
        return 0

    def read_earlier(self, entries: EntriesRef, earlier: EarlierRef) -> cython.int:
        at: cython.Py_ssize_t
        for at in range(self.earlier_places.shape[0]):
            entry: EntryRef = cython.cast(EntryList, entries)[self.earlier_places[at, 0]]
            cython.cast(Signals, earlier)[at] = counts_of(entry)[self.earlier_places[at, 1]]
        return 0


def set_source(keys: KeysRef, source: cython.ulonglong, is_reply: cython.bint) -> cython.void:
    """A host's replies are counted apart from what it begins, or a victim would seem to scan."""
    keys.source = source
    keys.pair = hash_pair(source + is_reply, keys.target)
    keys.contact = mix(keys.pair, keys.port)
    keys.sweep = mix(source, 2 * keys.port + is_reply)
