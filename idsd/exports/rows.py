"""Writes what is new of a connection as a row like those of a connection log."""

import cython
from cython.cimports.idsd.common.address import store_address
from cython.cimports.idsd.exports.connection import ConnectionRef
from cython.cimports.idsd.exports.inference import payload, tcp_history
from cython.cimports.idsd.exports.record import FROM_SAMPLES, NO_PACKET_COUNT, TWO_WAY
from cython.cimports.idsd.flows.flow import SENT_ANY_SYN, SENT_DATA, End
from cython.cimports.idsd.flows.logged import (
    CONTINUES,
    EQUAL_SIZES,
    HIDES_REPLIES,
    HISTORY_BITS,
    SAMPLED,
    LogRow,
)
from cython.cimports.idsd.flows.packet import TCP
from cython.cimports.idsd.flows.state import tcp_state
from cython.cimports.libc.string import memset

# A count of fewer samples is too uncertain to multiply: one packet would pass for a thousand.
LEAST_SCALED_SAMPLES = cython.declare(cython.int, 10)


def write_row(
    connection: ConnectionRef, hides_replies: cython.bint, row: cython.pointer[LogRow]
) -> cython.void:
    """`hides_replies` says that the exporter often leaves one direction out."""
    memset(row, 0, cython.sizeof(LogRow))
    row.start = connection.unreported_start
    row.duration = max(connection.end - row.start, 0)
    store_address(row.src, connection.sides[0].address)
    store_address(row.dst, connection.sides[1].address)
    row.src_port, row.dst_port = connection.sides[0].port, connection.sides[1].port
    row.protocol = connection.protocol
    write_counts(connection, row)
    write_history(connection, row)
    # TCP needs no reply in view: a client that got one would have acknowledged it.
    hides_replies = hides_replies and connection.protocol != TCP
    if connection.traits & FROM_SAMPLES:
        row.traits |= SAMPLED
        hides_replies = not connection.is_flooding
    elif connection.traits & (NO_PACKET_COUNT | TWO_WAY) == NO_PACKET_COUNT:
        hides_replies = True  # a firewall's one sum for both directions
    row.traits |= (HIDES_REPLIES if hides_replies else 0) | (
        CONTINUES if connection.reported else 0
    )


def write_counts(connection: ConnectionRef, row: cython.pointer[LogRow]) -> cython.void:
    one, other = cython.address(connection.sides[0]), cython.address(connection.sides[1])
    row.src_packets = one.total.packets - one.reported_packets
    row.dst_packets = other.total.packets - other.reported_packets
    row.src_bytes = payload(connection, one, row.src_packets, one.total.bytes - one.reported_bytes)
    row.dst_bytes = payload(
        connection, other, row.dst_packets, other.total.bytes - other.reported_bytes
    )
    packets: cython.ulonglong = row.src_packets or row.dst_packets
    size: cython.ulonglong = row.src_bytes if row.src_packets else row.dst_bytes
    if connection.protocol != TCP and packets and size % packets == 0:
        row.traits |= EQUAL_SIZES
    is_paired: cython.bint = one.total.packets and other.total.packets
    is_sure: cython.bint = row.src_packets + row.dst_packets >= LEAST_SCALED_SAMPLES
    if connection.is_flooding or (is_sure and (is_paired or connection.protocol == TCP)):
        row.src_packets *= connection.sampling_rate
        row.dst_packets *= connection.sampling_rate
        row.src_bytes *= connection.sampling_rate
        row.dst_bytes *= connection.sampling_rate


def write_history(connection: ConnectionRef, row: cython.pointer[LogRow]) -> cython.void:
    """The history is that of the whole connection, so a piece in one direction is answered too."""
    ends = cython.declare(End[2])
    memset(ends, 0, cython.sizeof(ends))
    index: cython.int
    for index in range(2):
        ends[index].packets = connection.sides[index].total.packets
        if connection.protocol == TCP:
            ends[index].history = tcp_history(connection, index)
        elif ends[index].packets:
            ends[index].history = SENT_DATA
    ends[0].bytes, ends[1].bytes = row.src_bytes, row.dst_bytes
    row.state = tcp_state(cython.address(ends[0]), cython.address(ends[1]))
    row.history = ends[0].history | ends[1].history << HISTORY_BITS
    if connection.reported and ends[0].history & ends[1].history & SENT_DATA:
        row.history &= ~(SENT_ANY_SYN | SENT_ANY_SYN << HISTORY_BITS)  # or an idle piece is a stall
