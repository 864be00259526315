"""What each observation adds to the counters of context.py, and under which keys."""

import secrets
from collections.abc import Sequence

import cython
import numpy as np
from cython.cimports.idsd.common.address import is_group, subnet_of
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.views import Matrix
from cython.cimports.idsd.features.counters import (
    CounterTable,
    Counts,
    EntryRef,
    Signals,
    counts_of,
)
from cython.cimports.idsd.features.signals import (
    Entries,
    EntriesRef,
    Signal,
    SignalRef,
    signal_array,
)
from cython.cimports.idsd.flows.content.findings import HTTP, SSH, TLS
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    REFUSED,
    SHOWS_PACKETS,
    ObservationRef,
    Observations,
    has_failed,
    source_of,
    source_packets,
    source_payload,
    source_port,
    target_of,
    target_packets,
    target_port,
)
from cython.cimports.idsd.flows.packet import TCP, UDP, is_icmp
from cython.cimports.libc.math import expf
from cython.cimports.libc.string import memset

from idsd.common.table import TableUse
from idsd.features.columns import Values
from idsd.features.counters import Counter

SIGNALS = np.asarray(signal_array()).dtype.names
# Each key, with the name of its table in the metrics.
TABLE_NAMES = {
    "source_target_port": "contacts",
    "source_target": "pairs",
    "source_port": "sweeps",
    "target_port": "services",
    "target": "targets",
    "source": "sources",
}
# Decay times. One probe in 10 s settles at 30 "lately", and 100 a second at 500 "just now".
LATELY, JUST_NOW = 300, 5
LATELY_SECONDS = cython.declare(cython.double, LATELY)
JUST_NOW_SECONDS = cython.declare(cython.double, JUST_NOW)
# Retries and health checks revisit a port, so it counts as new only this often.
NEW_AGAIN_SECONDS = cython.declare(cython.double, 600)
FURTHER_SSH_TRY = cython.declare(cython.double, 0.3)  # the first of a connection counts as 1


class ContextCounts:
    """For each observation it finds the entries of its keys, works out its signals, and adds them.

    It also corrects one thing in the observations themselves: see `blame_unseen_caller`.
    """

    def __init__(self, counters: Sequence[Counter], capacity: int) -> None:
        self.secret = secrets.randbits(64)
        self.names = [counter.name for counter in counters]
        own = {key: [each for each in counters if each.key == key] for key in TABLE_NAMES}
        self.by_key = {key: CounterTable(capacity, own[key], self.names, SIGNALS) for key in own}
        self.by_source_target_port = self.by_key["source_target_port"]
        self.by_source_target = self.by_key["source_target"]
        self.by_source_port = self.by_key["source_port"]
        self.by_target_port = self.by_key["target_port"]
        self.by_target = self.by_key["target"]
        self.by_source = self.by_key["source"]
        position = {each.name: own[each.key].index(each) for each in counters}
        self.ports_tried_at = position["ports_tried"]
        self.hosts_failed_at = position["hosts_unreached"]
        self.hosts_in_a_row_at = position["hosts_in_a_row"]

    def tables(self) -> dict[str, TableUse]:
        return {TABLE_NAMES[key]: each.table.use() for key, each in self.by_key.items()}

    def measure(self, rows: Observations) -> Values:
        stride: cython.Py_ssize_t = len(rows) | 16  # a power of two would collide in the cache
        columns = np.zeros((len(self.names), stride + 1), np.float32)
        out: Matrix = columns
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(rows)):
                if rows[at].has_news:
                    self.count(cython.address(rows[at]), cython.address(out[0, at]), stride + 1)
        return dict(zip(self.names, columns[:, : len(rows)], strict=True))

    def count(self, row: ObservationRef, out: Counts, stride: cython.Py_ssize_t) -> cython.int:
        found = cython.declare(Entries)
        entries: EntriesRef = cython.address(found)
        values = cython.declare(Signal)
        signal: SignalRef = cython.address(values)
        memset(signal, 0, cython.sizeof(Signal))
        if row.refusal:
            self.blame_unseen_caller(row)
        self.find_entries(row, entries)
        if row.first:
            if is_new_again(entries.source_target_port, row.clock):
                self.signal_new_port(row, entries, signal)
            signal_connection(row, entries, signal)
        signal_progress(row, signal)
        self.find_source(row, entries, signal)

        signals = cython.cast(Signals, signal)
        self.by_source_target_port.add(entries.source_target_port, signals, out, stride)
        self.by_source_target.add(entries.source_target, signals, out, stride)
        self.by_source_port.add(entries.source_port, signals, out, stride)
        self.by_target_port.add(entries.target_port, signals, out, stride)
        self.by_target.add(entries.target, signals, out, stride)
        self.by_source.add(entries.source, signals, out, stride)
        return 0

    def blame_unseen_caller(self, row: ObservationRef) -> cython.int:
        """A feed of replies alone shows a scan as one host refusing another again and again.

        The first refusal keeps its sender, since one each from many hosts is a reflection flood.
        """
        refuser = hash_host(self.secret, source_of(row))
        caller = hash_host(self.secret, target_of(row))
        if self.by_source_target.table.recall(hash_pair(refuser + 1, caller)) >= 0:
            row.reversed = not row.reversed
            row.reply = False
            row.outcome = REFUSED
            row.new_source_packets = 0
        return 0

    def find_entries(self, row: ObservationRef, entries: EntriesRef) -> cython.int:
        source = hash_host(self.secret, source_of(row))
        target = hash_host(self.secret, target_of(row))
        port = port_key(row)
        # A host's replies are counted apart from what it begins, or a victim would seem to scan.
        source_target = hash_pair(source + row.reply, target)
        source_target_port = mix(source_target, port)
        source_port = mix(source, 2 * port + row.reply)
        self.by_source_target_port.table.prefetch_entry(source_target_port)
        self.by_source_target.table.prefetch_entry(source_target)
        self.by_source_port.table.prefetch_entry(source_port)
        entries.target_port = self.by_target_port.claim(mix(target, port), row.clock)
        entries.target = self.by_target.claim(target, row.clock)
        entries.source_target_port = self.by_source_target_port.claim(source_target_port, row.clock)
        entries.source_target = self.by_source_target.claim(source_target, row.clock)
        entries.source_port = self.by_source_port.claim(source_port, row.clock)
        return 0

    def find_source(
        self, row: ObservationRef, entries: EntriesRef, signal: SignalRef
    ) -> cython.int:
        """TCP shows when a feed hides a host's answers. Datagrams to it then only seem to fail."""
        source = hash_host(self.secret, source_of(row))
        entries.source = cython.NULL
        if row.protocol == TCP:
            is_unheard: cython.bint = row.outcome == ANSWERED and not target_packets(row)
            if is_unheard and is_new_again(entries.source_target, row.clock):
                signal.unheard_host = 1
                entries.source = self.by_source.claim(source, row.clock)
        elif signal.failed_host or counts_of(entries.source_port)[self.hosts_failed_at]:
            slot = self.by_source.table.recall(source)
            if slot >= 0:
                entries.source = self.by_source.decay(self.by_source.table.item(slot), row.clock)
        return 0

    def signal_new_port(
        self, row: ObservationRef, entries: EntriesRef, signal: SignalRef
    ) -> cython.void:
        if counts_of(entries.source_target)[self.ports_tried_at] < 0.5:
            signal.failed_source = has_failed(row)
        # To fail at a port that has answered before is an outage, and discovers nothing.
        is_probe: cython.bint = has_failed(row) and not entries.source_target_port.has_answered
        is_probe = is_probe and not is_one_way_stream(row)
        signal.new_port, signal.failed_port = 1, is_probe
        if (row.reply and row.protocol != TCP) or is_group(target_of(row)):
            return  # answers and errors go to whoever asked for them, and a group is no host

        sweep: EntryRef = entries.source_port
        signal.new_host, signal.failed_host = 1, is_probe
        if is_probe or row.empty:
            subnet = subnet_of(target_of(row))
            signal.nearby_host = closeness(subnet, sweep.last_seen)
            signal.host_in_a_row = 1
            if subnet != sweep.last_seen:
                signal.host_in_a_row -= counts_of(sweep)[self.hosts_in_a_row_at]
            sweep.last_seen = subnet
        signal.same_size_host = row.first_size == sweep.last_size
        sweep.last_size = row.first_size


def port_key(row: ObservationRef) -> cython.int:
    port: cython.int = source_port(row) if is_icmp(row.protocol) else target_port(row)
    if row.protocol == UDP and 33_434 <= port < 33_690:
        port = 33_434  # traceroute takes the next of these for each probe, which is no scan
    protocol: cython.int = row.protocol
    return protocol << 16 | port


def is_new_again(entry: EntryRef, now: cython.double) -> cython.bint:
    if entry.new_at and now - entry.new_at <= NEW_AGAIN_SECONDS:
        return False
    entry.new_at = now
    return True


def is_one_way_stream(row: ObservationRef) -> cython.bint:
    """A probe is one small datagram, perhaps repeated. Unanswered QUIC or media is not."""
    different: cython.longlong = source_packets(row) - row.repeats
    is_udp: cython.bint = row.protocol == UDP
    return is_udp and (row.first_size >= 1000 or different > 3)


def closeness(subnet: cython.ulonglong, other: cython.ulonglong) -> cython.double:
    """1 within a /24 and a quarter within a /16; for IPv6, within a /64 and a /48."""
    if subnet == other:
        return 1
    return 0.25 if subnet >> 16 == other >> 16 else 0


def signal_connection(row: ObservationRef, entries: EntriesRef, signal: SignalRef) -> cython.void:
    own: EntryRef = entries.source_target_port
    service: EntryRef = entries.target_port
    signal.connection = 1
    signal.answered = row.outcome == ANSWERED
    signal.failed = has_failed(row)
    signal.empty = row.empty
    signal.same_size = row.first_size == service.last_size
    # TLS's first messages are all alike, and so are requests that the feed hides.
    if row.findings.application == HTTP:
        if row.first_size:
            signal.same_size_request = signal.same_size
            signal.own_same_size_request = row.first_size == own.last_size
        if row.request_digest:
            signal.own_copied_request = row.request_digest == own.last_seen
            own.last_seen = row.request_digest
    own.last_size = service.last_size = row.first_size
    own.has_answered |= row.outcome == ANSWERED


def signal_progress(row: ObservationRef, signal: SignalRef) -> cython.void:
    if has_failed(row) or row.empty:
        packets: cython.double = row.new_source_packets
        if not row.shows & SHOWS_PACKETS:  # of a whole connection, only the last seconds count
            packets *= JUST_NOW_SECONDS / max(row.duration, JUST_NOW_SECONDS)
        signal.futile_packets = packets
        signal.futile_bytes = packets * source_payload(row) / max(source_packets(row), 1)
    if row.findings.application in (HTTP, TLS):
        signal.requests, signal.repeated_requests = row.new_requests, row.new_repeats
    if row.findings.application == HTTP:
        signal.copied_requests = row.new_copies
    signal.dns_answers, signal.dns_errors = row.new_dns_answers, row.new_dns_errors
    signal.stalled = stalled_change(row, row.was_stalled, row.stalled)
    signal.stalled_or_slow = stalled_change(
        row, row.was_stalled | row.was_slow, row.stalled | row.slow
    )
    refused: cython.double = row.new_failed_logins
    if refused and row.findings.application == SSH:
        # An agent offers all its keys unasked, and from outside each looks like a password.
        is_first: cython.bint = row.new_failed_logins == row.findings.refused_logins
        refused = FURTHER_SSH_TRY * refused + (1 - FURTHER_SSH_TRY if is_first else 0)
    signal.refused_logins = refused
    signal.accepted_logins = row.new_accepted_login


def stalled_change(row: ObservationRef, was: cython.bint, is_now: cython.bint) -> cython.double:
    """Makes a counter of those stalled at once: each takes back its decayed share at its end."""
    weight: cython.double = 0
    if not row.shows & SHOWS_PACKETS:  # its end is known, so it adds what it would hold on average
        weight = min(row.duration / LATELY_SECONDS, 1)
    elif was != is_now:
        weight = expf((row.start_clock - row.clock) / LATELY_SECONDS)
    return (is_now - was) * weight
