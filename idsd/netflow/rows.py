"""Writes a connection's new traffic as a row like those of a connection log."""

import cython
from cython.cimports.idsd.common.address import store_address
from cython.cimports.idsd.flows.flow import SENT_ACK, SENT_ANY_SYN, SENT_DATA, SENT_SYN, End, EndRef
from cython.cimports.idsd.flows.logged import (
    CONTINUES,
    EQUAL_SIZES,
    HIDES_REPLIES,
    HISTORY_BITS,
    SAMPLED,
    LogRow,
    exchanges,
)
from cython.cimports.idsd.flows.packet import TCP, is_icmp
from cython.cimports.idsd.flows.roles import FIRST_UNPRIVILEGED_PORT, is_server_port
from cython.cimports.idsd.flows.state import tcp_state
from cython.cimports.idsd.netflow.connection import ConnectionRef
from cython.cimports.idsd.netflow.inference import payload, tcp_history
from cython.cimports.idsd.netflow.record import FROM_SAMPLES, NO_PACKET_COUNT, TWO_WAY
from cython.cimports.idsd.netflow.rows import RowRef
from cython.cimports.libc.string import memset

# A count of fewer samples is too uncertain to multiply: one packet would pass for a thousand.
LEAST_SCALED_SAMPLES = cython.declare(cython.int, 10)
HTTP_PORT = cython.declare(cython.int, 80)
MOST_REQUEST_PACKETS = cython.declare(cython.int, 8)  # the handshake and the close included
ONE_MESSAGE_PACKETS = cython.declare(cython.int, 5)  # likewise
MOST_REQUEST_BYTES = cython.declare(cython.int, 1000)
LEAST_HTTP_BYTES = cython.declare(cython.int, 32)  # a start line and one header
FULL_RESPONSE_BYTES = cython.declare(cython.int, 100)  # a status line and the usual headers


def write_row(connection: ConnectionRef, hides_replies: cython.bint, row: RowRef) -> cython.bint:
    """Returns whether the row says anything. `hides_replies`: the exporter often omits them."""
    memset(row, 0, cython.sizeof(LogRow))
    row.start = connection.unreported_start
    row.duration = max(connection.end - row.start, 0)
    store_address(row.src, connection.sides[0].address)
    store_address(row.dst, connection.sides[1].address)
    row.src_port, row.dst_port = connection.sides[0].port, connection.sides[1].port
    row.protocol = connection.protocol
    write_counts(connection, row)
    write_history(connection, row)
    if is_web_request(row):
        row.recognised_port = HTTP_PORT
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
    return not (row.traits & SAMPLED and hides_replies) or complete_samples(row)


def complete_samples(row: RowRef) -> cython.bint:
    """One-sided samples must not count as failures, or every busy server would seem flooded.

    An acknowledgement implies the other direction. Returns False where nothing can be said.
    """
    both: cython.int = SENT_ACK | SENT_ACK << HISTORY_BITS
    if row.protocol == TCP and row.history & both:
        row.history |= both
        return True
    is_paired: cython.bint = row.src_packets > 0 and row.dst_packets > 0
    return is_paired or row.src_packets + row.dst_packets >= LEAST_SCALED_SAMPLES


def is_web_request(row: RowRef) -> cython.bint:
    """Short requests, answered or left open, on a port that is not known for anything else."""
    is_web: cython.bint = row.dst_port in (HTTP_PORT, 81, 8000, 8080, 8888)
    is_free: cython.bint = row.dst_port >= FIRST_UNPRIVILEGED_PORT and not is_server_port(
        TCP, row.dst_port
    )
    if row.protocol != TCP or not (is_web or is_free):
        return False
    if exchanges(row):
        return True
    if not row.history & SENT_SYN:
        return False
    if row.dst_packets and not row.dst_bytes:  # sent in pieces, unlike a one-way message or upload
        return 0 < row.src_bytes <= MOST_REQUEST_BYTES and row.src_packets > ONE_MESSAGE_PACKETS
    is_answered: cython.bint = row.dst_bytes >= LEAST_HTTP_BYTES or not row.dst_packets
    is_short: cython.bint = row.src_packets <= MOST_REQUEST_PACKETS
    # Without TCP timestamps a request is larger than its estimate, so a full response vouches.
    has_request: cython.bint = row.src_bytes >= LEAST_HTTP_BYTES or (
        row.src_bytes > 0 and row.dst_bytes >= FULL_RESPONSE_BYTES
    )
    return is_short and has_request and is_answered


def write_counts(connection: ConnectionRef, row: RowRef) -> cython.void:
    one, other = cython.address(connection.sides[0]), cython.address(connection.sides[1])
    row.src_packets = one.total.packets - one.reported_packets
    row.dst_packets = other.total.packets - other.reported_packets
    row.src_bytes = payload(connection, one, row.src_packets, one.total.bytes - one.reported_bytes)
    row.dst_bytes = payload(
        connection, other, row.dst_packets, other.total.bytes - other.reported_bytes
    )
    packets: cython.ulonglong = row.src_packets or row.dst_packets
    size: cython.ulonglong = row.src_bytes if row.src_packets else row.dst_bytes
    # Uneven sizes tell a stream from a flood, and ICMP carries no streams.
    if connection.protocol != TCP and (is_icmp(connection.protocol) or size % max(packets, 1) == 0):
        row.traits |= EQUAL_SIZES
    is_paired: cython.bint = one.total.packets and other.total.packets
    is_sure: cython.bint = row.src_packets + row.dst_packets >= LEAST_SCALED_SAMPLES
    if connection.is_flooding or (is_sure and (is_paired or connection.protocol == TCP)):
        row.src_packets *= connection.sampling_rate
        row.dst_packets *= connection.sampling_rate
        row.src_bytes *= connection.sampling_rate
        row.dst_bytes *= connection.sampling_rate


def write_history(connection: ConnectionRef, row: RowRef) -> cython.void:
    """The history is that of the whole connection, so a piece in one direction is answered too."""
    orig = cython.declare(End)
    resp = cython.declare(End)
    write_end(connection, 0, row.src_bytes, cython.address(orig))
    write_end(connection, 1, row.dst_bytes, cython.address(resp))
    row.state = tcp_state(cython.address(orig), cython.address(resp))
    row.history = orig.history | resp.history << HISTORY_BITS
    if connection.reported and orig.history & resp.history & SENT_DATA:
        row.history &= ~(SENT_ANY_SYN | SENT_ANY_SYN << HISTORY_BITS)  # or an idle piece is a stall


def write_end(
    connection: ConnectionRef, index: cython.int, size: cython.ulonglong, end: EndRef
) -> cython.void:
    memset(end, 0, cython.sizeof(End))
    end.packets, end.bytes = connection.sides[index].total.packets, size
    if connection.protocol == TCP:
        end.history = tcp_history(connection, index)
    elif end.packets:
        end.history = SENT_DATA
