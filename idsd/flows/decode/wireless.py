"""Unencrypted 802.11 data frames, and the radiotap header in front of them."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.decode.steps import ETHERTYPE, WIFI
from cython.cimports.idsd.flows.decode.wireless import le16
from cython.cimports.idsd.flows.packet import MALFORMED, NOT_IP, TRUNCATED, PacketRef

MAX_PRESENCE_WORDS = cython.declare(cython.int, 16)
BAD_CHECKSUM = cython.declare(cython.int, 0x40)  # among radiotap's flags

# The two bytes of 802.11's frame control field.
VERSION_TYPE_AND_NULL = cython.declare(cython.int, 0x4F)
DATA_WITH_BODY = cython.declare(cython.int, 0x08)
HAS_QOS = cython.declare(cython.int, 0x80)
FOUR_ADDRESSES = cython.declare(cython.int, 0x03)
ENCRYPTED = cython.declare(cython.int, 0x40)
HAS_HT_CONTROL = cython.declare(cython.int, 0x80)

IS_AGGREGATE = cython.declare(cython.int, 0x80)  # in the QoS field: an A-MSDU
SNAP = cython.declare(cython.int, 0xAAAA)


def read_radiotap(data: Bytes, packet: PacketRef) -> cython.int:
    start: cython.Py_ssize_t = packet.at
    if start + 8 > packet.end:
        return TRUNCATED
    packet.at += le16(data, start + 2)
    if packet.at > packet.end:
        return TRUNCATED
    field: cython.Py_ssize_t = 8
    for _ in range(MAX_PRESENCE_WORDS):
        if start + field > packet.at or not data[start + field - 1] & 0x80:
            break
        field += 4
    if data[start + 4] & 1:  # a timestamp, aligned to 8 bytes, comes before the flags
        field = (field + 15) & ~7
    # The addresses in a corrupted frame belong to no host.
    if data[start + 4] & 2 and (start + field >= packet.at or data[start + field] & BAD_CHECKSUM):
        return MALFORMED
    return WIFI


def read_wifi(data: Bytes, packet: PacketRef) -> cython.int:
    start: cython.Py_ssize_t = packet.at
    if start + 2 > packet.end:
        return TRUNCATED
    frame_type: cython.int = data[start]
    flags: cython.int = data[start + 1]
    if frame_type & VERSION_TYPE_AND_NULL != DATA_WITH_BODY or flags & ENCRYPTED:
        return NOT_IP
    at: cython.Py_ssize_t = start + (30 if flags & FOUR_ADDRESSES == FOUR_ADDRESSES else 24)
    if frame_type & HAS_QOS:
        if at >= packet.end:
            return TRUNCATED
        subframe_header: cython.int = 14 if data[at] & IS_AGGREGATE else 0
        at += (6 if flags & HAS_HT_CONTROL else 2) + subframe_header
    if at + 10 > packet.end:
        return TRUNCATED
    if be16(data, at) != SNAP:  # some drivers pad the header to a multiple of 4 bytes
        at += 2
    if be16(data, at) != SNAP:
        return NOT_IP
    packet.at = at + 8
    return ETHERTYPE
