"""Compares each message of a client with its previous one. Flood tools send copies, or noise."""

import cython
from cython.cimports.idsd.common.views import Bytes, be32, be64, checked
from cython.cimports.idsd.flows.content.inspector import DONE
from cython.cimports.idsd.flows.content.registry import carries_bulk_data
from cython.cimports.idsd.flows.flow import FlowRef
from cython.cimports.idsd.flows.messages import fold_four
from cython.cimports.idsd.flows.packet import UDP, PacketRef

PAUSE_SECONDS = cython.declare(cython.double, 0.9)
MAX_FOLDED = cython.declare(cython.int, 2048)  # bytes of a segment
FOUR_STEPS = cython.declare(cython.ulonglong, 0x1_0406_0401)  # 257 ** 4
EIGHT_STEPS = cython.declare(cython.ulonglong, 0x81C_3846_381C_0801)  # 257 ** 8, cut to 64 bits
TFTP_DATA = cython.declare(cython.int, 3)
TFTP_ACK = cython.declare(cython.int, 4)
DNS_PORT = cython.declare(cython.int, 53)
DNS_HEADER = cython.declare(cython.int, 12)
# In its first 8 bytes: no response, a standard query, one question and no answer.
DNS_QUERY_MASK = cython.declare(cython.ulonglong, 0x0000_F800_FFFF_FFFF)
DNS_QUERY = cython.declare(cython.ulonglong, 0x0000_0000_0001_0000)
DNS_IS_RESPONSE = cython.declare(cython.int, 0x80)
DNS_RESPONSE_CODE = cython.declare(cython.int, 0x0F)


def follow_request(
    data: Bytes, packet: PacketRef, flow: FlowRef, pause: cython.double
) -> cython.int:
    """Takes new data from a TCP client."""
    if flow.awaits_response:
        flow.paused_sends = min(flow.paused_sends + (pause > PAUSE_SECONDS), 0xFF)
    else:
        size: cython.uint = packet.wire_end - packet.at
        flow.awaits_response = True
        flow.requests += 1
        flow.repeats += size == flow.last_message
        flow.last_message = size
        flow.first_size = flow.first_size or size
        # A request is whole only once the next begins, so copies are counted one late.
        flow.copies += flow.digest != 0 and flow.digest == flow.previous
        flow.previous = flow.digest
        flow.digest = 0
    if flow.content_slot != DONE and not carries_bulk_data(flow.findings.application):
        flow.digest = fold(data, packet, flow.digest)
    return 0


def fold(data: Bytes, packet: PacketRef, digest: cython.ulonglong) -> cython.ulonglong:
    """Adds the payload to a digest that is the same however a request is cut into segments."""
    end: cython.Py_ssize_t = min(packet.end, packet.at + MAX_FOLDED)
    at: cython.Py_ssize_t = packet.at
    while at + 8 <= end:  # as the loop below, without each byte waiting for the one before
        eight = checked(data, at, 8)
        digest = digest * EIGHT_STEPS + fold_four(eight) * FOUR_STEPS + fold_four(eight + 4)
        at += 8
    while at < end:
        digest = digest * 257 + data[at]
        at += 1
    if end < packet.wire_end:
        digest += packet.key + packet.seq  # what was not read may differ, so nothing must match
    return digest


def compare_datagram(data: Bytes, packet: PacketRef, flow: FlowRef) -> cython.int:
    """Takes a datagram from the end that began."""
    length: cython.longlong = packet.wire_end - packet.at
    # Real streams number their datagrams near the start. Flood tools seldom bother.
    digest: cython.ulonglong = length + 1
    at: cython.Py_ssize_t
    for at in range(packet.at, min(packet.at + 16, packet.end)):
        digest = digest * 257 + data[at]
    flow.repeats += cython.cast(cython.uint, digest) == flow.last_message
    flow.last_message = cython.cast(cython.uint, digest)
    flow.same_sizes += length == flow.last_size
    flow.last_size = length
    head: cython.ulonglong
    if length == 4 and packet.at + 4 <= packet.end:
        head = cython.cast(cython.ulonglong, be32(data, packet.at)) << 32
        flow.orig.acks_advanced |= is_next_block(head, flow.previous)
        flow.previous = head
    elif packet.at + 8 <= packet.end:
        head = be64(data, packet.at)
        flow.orig.acks_advanced |= is_next_block(head, flow.previous)
        flow.related_datagrams += flow.previous not in (0, head) and is_related(head, flow.previous)
        flow.previous = head
        is_dns: cython.bint = packet.protocol == UDP and packet.dst_port == DNS_PORT
        flow.dns_query = is_dns and head & DNS_QUERY_MASK == DNS_QUERY
    return 0


def is_next_block(head: cython.ulonglong, before: cython.ulonglong) -> cython.bint:
    """TFTP goes on to the next block only when the other end has sent or acknowledged one."""
    return head >> 48 in (TFTP_DATA, TFTP_ACK) and head >> 32 == (before >> 32) + 1


def is_related(head: cython.ulonglong, before: cython.ulonglong) -> cython.bint:
    """A protocol keeps some of its first 8 bytes. QUIC may keep only the two highest bits."""
    changed: cython.ulonglong = head ^ before
    index: cython.int
    for index in range(8):
        if not changed >> 8 * index & 0xFF:
            return True
    return changed >> 62 == 0


def read_answer(data: Bytes, packet: PacketRef, flow: FlowRef) -> cython.int:
    """Takes a datagram from the end that was asked."""
    is_dns: cython.bint = packet.protocol == UDP and packet.src_port == DNS_PORT
    if is_dns and packet.at + DNS_HEADER <= packet.end and data[packet.at + 2] & DNS_IS_RESPONSE:
        flow.dns_answers += 1
        flow.dns_errors += data[packet.at + 3] & DNS_RESPONSE_CODE != 0
    return 0
