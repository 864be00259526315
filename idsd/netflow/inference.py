"""What records do not state: who began, how far TCP got, and how much was payload.

TCP flags may be those of all packets, of the first alone, or absent. Unless the exporter is known
to report them all, packet counts and sizes decide, and a SYN alone proves no failure.
"""

import cython
from cython.cimports.idsd.common.address import is_group
from cython.cimports.idsd.flows.flow import (
    SENT_ACK,
    SENT_DATA,
    SENT_FIN,
    SENT_RST,
    SENT_SYN,
    SENT_SYN_ACK,
)
from cython.cimports.idsd.flows.packet import (
    TCP,
    TCP_ACK,
    TCP_FIN,
    TCP_RST,
    TCP_SYN,
    is_icmp,
)
from cython.cimports.idsd.flows.roles import FIRST_UNPRIVILEGED_PORT, is_server_end
from cython.cimports.idsd.netflow.connection import ConnectionRef, SideRef
from cython.cimports.idsd.netflow.record import ALL_FLAGS, TCP_PSH, TWO_WAY, header_bytes

from idsd.common import tcp_options

MOST_OPTION_BYTES = cython.declare(cython.int, tcp_options.MOST_OPTION_BYTES)
TIMESTAMP_BYTES = cython.declare(cython.int, tcp_options.TIMESTAMP_BYTES)
SYN_ONLY_BYTES = cython.declare(cython.int, tcp_options.SYN_ONLY_BYTES)
LEAST_PACKETS = cython.declare(cython.int, 3)  # that one end of a TCP conversation sends


def is_reversed(connection: ConnectionRef) -> cython.bint:
    """Whether the second side is the originator. The first is the source of the first record."""
    one, other = cython.address(connection.sides[0]), cython.address(connection.sides[1])
    if connection.traits & TWO_WAY or is_group(other.address):
        return False
    if is_icmp(connection.protocol):  # a request has the lower type, except in an IPv4 ping
        is_reply: cython.bint = one.port == 0 or (one.port > other.port and other.port != 0)
        return is_reply and other.total.packets > 0
    rank: cython.int = opening_rank(connection, other) - opening_rank(connection, one)
    if rank:
        return rank > 0
    if is_server_end(connection.protocol, one.port, other.port) or not other.total.packets:
        return is_server_end(connection.protocol, one.port, other.port)
    if is_server_end(connection.protocol, other.port, one.port):
        return False
    is_later: cython.bint = one.start > other.start
    is_lower: cython.bint = one.port < other.port
    return is_later if one.start != other.start else is_lower


def opening_rank(connection: ConnectionRef, side: SideRef) -> cython.int:
    """1 for what only an originator sends, and -1 for what only answers."""
    flags: cython.int = side.total.flags
    if connection.protocol != TCP or not side.total.packets:
        return 0
    if flags & (TCP_SYN | TCP_ACK) == TCP_SYN:
        return 1
    if not connection.sides[1].total.packets or not repeats_one_header(connection, side):
        return 0
    if not flags:  # a reset has no options, and comes after what it refuses
        peer = cython.address(connection.sides[1 if side == connection.sides else 0])
        is_second: cython.bint = side.start >= peer.start
        is_second = is_second and not is_server_end(connection.protocol, peer.port, side.port)
        return -1 if is_second and options_and_payload(connection, side) <= 0 else 0
    is_acceptance: cython.bint = flags == TCP_SYN | TCP_ACK and side.total.packets == 1
    return -1 if is_acceptance or flags & ~TCP_ACK == TCP_RST else 0


def is_half_a_conversation(connection: ConnectionRef) -> cython.bint:
    """Whether only one direction shows, though the other must have had packets too."""
    originator, responder = cython.address(connection.sides[0]), cython.address(connection.sides[1])
    if originator.total.packets and responder.total.packets:
        return False
    side = originator if originator.total.packets else responder
    if connection.protocol == TCP:
        return has_progressed(connection, side)
    is_answer: cython.bint = side == responder and originator.port >= FIRST_UNPRIVILEGED_PORT
    return is_answer and options_and_payload(connection, side) > 0


def options_and_payload(connection: ConnectionRef, side: SideRef) -> cython.double:
    """The mean bytes of a packet beyond its fixed headers."""
    mean: cython.double = side.total.bytes / cython.cast(cython.double, max(side.total.packets, 1))
    header: cython.int = header_bytes(side.address, connection.protocol)
    return mean - header


def repeats_one_header(connection: ConnectionRef, side: SideRef) -> cython.bint:
    """Whether its packets could all be the same, and without payload."""
    is_even: cython.bint = side.total.bytes % max(side.total.packets, 1) == 0
    return is_even and options_and_payload(connection, side) <= MOST_OPTION_BYTES


def has_progressed(connection: ConnectionRef, side: SideRef) -> cython.bint:
    """Whether the counts alone show more than attempts to connect."""
    is_long: cython.bint = side.total.packets >= LEAST_PACKETS
    return is_long and not repeats_one_header(connection, side)


def tcp_flags(connection: ConnectionRef, index: cython.int) -> cython.int:
    """The flags of all the packets of the originator (0) or the responder (1)."""
    side, peer = (
        cython.address(connection.sides[index]),
        cython.address(connection.sides[1 - index]),
    )
    flags: cython.int = side.total.flags
    if connection.traits & ALL_FLAGS or not side.total.packets:
        return flags
    has_data: cython.bint = options_and_payload(connection, side) > MOST_OPTION_BYTES
    if has_progressed(connection, side):
        # A record that begins with the handshake is taken to hold the whole connection.
        is_whole: cython.bint = not flags or flags & ~TCP_ACK == TCP_SYN
        flags |= TCP_SYN | TCP_FIN if is_whole and side.total.packets > LEAST_PACKETS else 0
        return flags | TCP_ACK | (TCP_PSH if has_data else 0)
    if flags:
        return flags
    if has_data:
        return TCP_ACK | TCP_PSH
    is_refused: cython.bint = opening_rank(connection, cython.address(connection.sides[1])) < 0
    is_refused = is_refused and opening_rank(connection, cython.address(connection.sides[0])) == 0
    if index == 1:
        is_refused = is_refused and peer.total.packets and not has_progressed(connection, peer)
        return TCP_RST if is_refused else TCP_ACK
    # Options come in words, so an odd size is a keep-alive's byte.
    could_be_syn: cython.bint = side.total.bytes % (4 * side.total.packets) == 0
    return TCP_SYN if could_be_syn and (is_refused or not peer.total.packets) else TCP_ACK


def tcp_history(connection: ConnectionRef, index: cython.int) -> cython.int:
    """What the originator (0) or the responder (1) sent, as flow.pxd's SENT_ bits."""
    side, peer = (
        cython.address(connection.sides[index]),
        cython.address(connection.sides[1 - index]),
    )
    flags: cython.int = tcp_flags(connection, index)
    acknowledged: cython.bint = flags & TCP_ACK != 0
    if flags & (TCP_SYN | TCP_RST) and not flags & (TCP_PSH | TCP_FIN):
        # The ACK flag may be that of a SYN-ACK or a reset, which acknowledge no conversation.
        is_handshake: cython.bint = index == 0 and flags & TCP_SYN and peer.total.packets > 0
        acknowledged &= is_handshake or has_progressed(connection, side)
    history: cython.int = SENT_ACK if acknowledged else 0
    if flags & TCP_SYN:
        is_acceptance: cython.bint = flags & TCP_ACK and (index == 1 or not acknowledged)
        history |= SENT_SYN_ACK if is_acceptance else SENT_SYN
    if acknowledged and payload(connection, side, side.total.packets, side.total.bytes):
        history |= SENT_DATA
    return history | (SENT_FIN if flags & TCP_FIN else 0) | (SENT_RST if flags & TCP_RST else 0)


def payload(
    connection: ConnectionRef, side: SideRef, packets: cython.ulonglong, size: cython.ulonglong
) -> cython.ulonglong:
    """Estimates how many of `size` bytes in these packets were payload."""
    most: cython.longlong = size - packets * header_bytes(side.address, connection.protocol)
    if connection.protocol != TCP or most <= 0:
        return max(most, 0)
    has_pushed: cython.bint = side.total.flags & TCP_PSH != 0
    is_bare: cython.bint = options_and_payload(connection, side) <= MOST_OPTION_BYTES
    is_doubtful: cython.bint = connection.traits & ALL_FLAGS or not has_progressed(connection, side)
    if is_bare and is_doubtful and not has_pushed:
        return 0
    likely: cython.longlong = most - packets * TIMESTAMP_BYTES - SYN_ONLY_BYTES
    return likely if likely > 0 else has_pushed
