"""The signals of floods: what reaches a service in vain, and how alike its messages are."""

import cython
from cython.cimports.idsd.common.address import is_group
from cython.cimports.idsd.features.context.counters import ANSWERED_CLIENT, SERVED, EntryRef
from cython.cimports.idsd.features.context.signals import (
    JUST_NOW,
    LATELY,
    EarlierRef,
    EntriesRef,
    SignalRef,
    is_from_home,
    shows_no_answer,
)
from cython.cimports.idsd.features.repeats.stage import Weight
from cython.cimports.idsd.flows.content.findings import HTTP, TLS
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    REFUSED,
    SHOWS_PACKETS,
    ObservationRef,
    source_of,
    source_packets,
    source_payload,
    source_port,
    target_of,
    target_port,
)
from cython.cimports.idsd.flows.packet import UDP
from cython.cimports.idsd.flows.roles import FIRST_EPHEMERAL_PORT
from cython.cimports.libc.math import expf, fabs

# A client that retries or reports sends no more than this many a second.
CLIENT_ATTEMPTS = cython.declare(cython.double, 10)
CLIENT_PACKETS = cython.declare(cython.double, 50)
# A connection with more packets is not part of a flood that is spread over a subnet.
STREAM_PACKETS = cython.declare(cython.int, 3)
LONGEST_PAUSE = cython.declare(cython.double, 60)  # seconds between the connections of a flood
SIZE_TOLERANCE = cython.declare(cython.double, 0.02)  # for a mean over an estimated count
LOW_HALF = cython.declare(cython.ulonglong, 0xFFFF_FFFF)


def signal_load(
    row: ObservationRef, entries: EntriesRef, earlier: EarlierRef, signal: SignalRef
) -> cython.void:
    is_futile: cython.bint = shows_no_answer(row) or row.empty
    counts: cython.bint = is_futile and not is_excused(row, entries, earlier)
    is_web: cython.bint = row.findings.application in (HTTP, TLS)
    is_summary: cython.bint = is_web and not row.shows & SHOWS_PACKETS
    if row.first:
        signal.connection = 1
        signal.answered = row.outcome == ANSWERED
        entries.target_port.seen |= ANSWERED_CLIENT * (row.outcome == ANSWERED)
        signal.own_failed = is_futile
        signal.failed = counts and not row.empty
        signal.empty = counts and row.empty
        signal.failed_source = signal.failed and earlier.ports_tried < 0.5
        if not is_summary:
            signal_first_message(row, entries, signal)
    if counts:
        packets: cython.double = row.new_source_packets
        if not row.shows & SHOWS_PACKETS:  # a logged row: count only its last seconds' share
            packets *= JUST_NOW / max(row.duration, JUST_NOW)
        signal.futile_packets = packets
        signal.futile_bytes = packets * source_payload(row) / max(source_packets(row), 1)
        signal.spread = not row.empty and is_spread(row, entries)
        signal.spread_packets = signal.spread * min(packets, STREAM_PACKETS)
    if is_summary:
        signal_summed_requests(row, entries, signal)
    elif is_web:
        signal.requests = row.new_requests
        signal.own_repeated_requests += row.new_repeats
        signal.repeated_requests += row.new_repeats
    if row.findings.application == HTTP:
        signal.copied_requests += row.new_copies
    signal.dns_answers, signal.dns_errors = row.new_dns_answers, row.new_dns_errors
    signal.stalled = stalled_change(row, row.was_stalled, row.stalled)
    signal.stalled_or_slow = stalled_change(
        row, row.was_stalled | row.was_slow, row.stalled | row.slow
    )


def signal_repeats(weight: Weight, signal: SignalRef) -> cython.void:
    """Adds to a bare attempt's signals those of the like attempts that it stands for."""
    signal.spread_packets += weight.spread * min(signal.futile_packets, STREAM_PACKETS)
    signal.same_size += weight.repeats
    signal.connection += weight.repeats
    signal.failed += weight.repeats
    signal.failed_source += weight.repeats
    signal.futile_packets *= 1 + weight.repeats


def is_excused(row: ObservationRef, entries: EntriesRef, earlier: EarlierRef) -> cython.bint:
    """Whether a client's own modest traffic is no part of a flood, however many others join it.

    That holds for a service's usual clients in an outage, and for clients that send lines of
    text which nobody answers, such as logs and metrics.
    """
    if earlier.source_failures > CLIENT_ATTEMPTS * JUST_NOW:
        return False
    if row.new_source_packets > CLIENT_PACKETS * max(row.new_seconds, 1):
        return False
    if entries.source_target_port.seen & SERVED:
        return True
    if row.protocol != UDP or row.outcome == REFUSED or row.reply:
        return False
    is_report: cython.bint = is_from_home(row)
    if row.shows & SHOWS_PACKETS:  # a reflected flood may be text too, but comes from a service
        is_report = row.is_text and (is_report or source_port(row) >= FIRST_EPHEMERAL_PORT)
    return is_report and row.first_size != entries.target_port.previous_size


def signal_first_message(
    row: ObservationRef, entries: EntriesRef, signal: SignalRef
) -> cython.void:
    contact: EntryRef = entries.source_target_port
    service: EntryRef = entries.target_port
    signal.same_size = row.first_size == service.previous_size
    # TLS's first messages are all alike, and so are requests that the feed hides.
    if row.findings.application == HTTP:
        if row.first_size:
            signal.repeated_requests = signal.same_size
            signal.own_repeated_requests = row.first_size == contact.previous_size
        if row.request_digest:
            signal.copied_requests = row.request_digest == contact.previous
            contact.previous = row.request_digest
    contact.previous_size = service.previous_size = row.first_size


def signal_summed_requests(
    row: ObservationRef, entries: EntriesRef, signal: SignalRef
) -> cython.void:
    """A summary hides its requests, so its byte counts are compared with the connection before."""
    contact: EntryRef = entries.source_target_port
    service: EntryRef = entries.target_port
    sizes: cython.ulonglong = min(row.src_bytes, LOW_HALF) << 32 | min(row.dst_bytes, LOW_HALF)
    signal.same_size = row.first and row.first_size == service.previous_size
    signal.requests = row.new_requests
    if row.new_requests > 1:  # a logged row: count only its last seconds' share
        signal.requests *= JUST_NOW / max(row.duration, JUST_NOW)
    if row.first_size:
        signal.repeated_requests = signal.requests * has_like_requests(row, service)
        signal.own_repeated_requests = signal.requests * has_like_requests(row, contact)
        if row.findings.application == HTTP and sizes == contact.previous:
            signal.copied_requests = signal.requests
    contact.previous = service.previous = sizes
    contact.previous_size = service.previous_size = row.first_size


def has_like_requests(row: ObservationRef, before: EntryRef) -> cython.bint:
    """Whether a logged row's requests are like those of the row before.

    With many requests only their mean size is known, and two means may agree by chance. So then
    the responses and the times must agree too.
    """
    if row.new_requests <= 1:
        return row.first_size == before.previous_size
    if before.idle > 2 * row.duration + LONGEST_PAUSE:
        return False
    sent: cython.double = before.previous >> 32
    received: cython.double = before.previous & LOW_HALF
    return is_near(row.first_size, before.previous_size) and is_near(
        row.dst_bytes * sent, row.src_bytes * received
    )


def is_near(one: cython.double, other: cython.double) -> cython.bint:
    return fabs(one - other) <= max(SIZE_TOLERANCE * one, 1)


def is_spread(row: ObservationRef, entries: EntriesRef) -> cython.bint:
    """Whether it continues a flood over its subnet: another source at another host, yet alike.

    A scanner among such traffic has other ports than the flood, and has been seen before.
    """
    subnet: EntryRef = entries.target_subnet
    source: cython.uint = source_of(row).low
    target = target_of(row)
    differs: cython.bint = source != subnet.previous_size and target.low != subnet.previous
    is_alike: cython.bint = (
        source_port(row) == subnet.previous_port
        or target_port(row) == subnet.previous_target_port
        or min(entries.source_target.idle, entries.source_port.idle) > LATELY
    )
    subnet.previous_size, subnet.previous = source, target.low
    subnet.previous_port, subnet.previous_target_port = source_port(row), target_port(row)
    return differs and is_alike and not is_group(target)


def stalled_change(row: ObservationRef, was: cython.bint, is_now: cython.bint) -> cython.double:
    """What to add to a fading counter, so that it counts the connections that are stalled now.

    A connection adds its weight when it stalls, and takes away what is left of it when it stops.
    """
    weight: cython.double = 0
    if not row.shows & SHOWS_PACKETS:  # a logged row has ended, so it adds its mean weight
        weight = min(row.duration / LATELY, 1)
    elif was != is_now:
        weight = expf((row.start_clock - row.clock) / LATELY)
    return (is_now - was) * weight
