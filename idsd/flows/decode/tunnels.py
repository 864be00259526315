"""IP in IP, GRE, ERSPAN, VXLAN, Geneve, GTP-U and TZSP."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.decode.link import layer_of
from cython.cimports.idsd.flows.decode.steps import WIFI
from cython.cimports.idsd.flows.decode.tunnels import GENEVE_PORT, GTP_USER_PORT, TZSP_PORT
from cython.cimports.idsd.flows.packet import (
    ETHERNET,
    GRE,
    IP,
    MALFORMED,
    TRUNCATED,
    UDP,
    PacketRef,
)

MAX_GTP_EXTENSIONS = cython.declare(cython.int, 8)
MAX_TZSP_TAGS = cython.declare(cython.int, 64)
TZSP_PADDING = cython.declare(cython.int, 0)
TZSP_END = cython.declare(cython.int, 1)
TZSP_ETHERNET = cython.declare(cython.int, 1)
TZSP_WIFI = cython.declare(cython.int, 18)


def enter_tunnel(data: Bytes, packet: PacketRef) -> cython.int:
    at: cython.Py_ssize_t = packet.at
    if at + 16 > packet.end:
        return TRUNCATED
    if packet.protocol == GRE:
        return read_gre(data, packet)
    if packet.protocol != UDP:
        return IP
    if packet.dst_port == GTP_USER_PORT:
        return read_gtp(data, packet)
    if packet.dst_port == TZSP_PORT:
        return read_tzsp(data, packet)
    if packet.dst_port == GENEVE_PORT:
        packet.at += 8 + (data[at] & 0x3F) * 4
        return layer_of(be16(data, at + 2)) if data[at] >> 6 == 0 else MALFORMED
    packet.at += 8
    return ETHERNET if data[at] & 0x08 else MALFORMED  # VXLAN's "valid network ID"


def read_gtp(data: Bytes, packet: PacketRef) -> cython.int:
    flags: cython.int = data[packet.at]
    if flags >> 4 != 3 or data[packet.at + 1] != 0xFF:  # not version 1, or not a user's packet
        return MALFORMED
    packet.at += 12 if flags & 0x07 else 8
    if not flags & 0x04:
        return IP
    for _ in range(MAX_GTP_EXTENSIONS):  # the last byte of each header announces another
        if packet.at >= packet.end:
            return TRUNCATED
        if not data[packet.at - 1]:
            return IP
        packet.at += 4 * data[packet.at]
    return MALFORMED


def read_tzsp(data: Bytes, packet: PacketRef) -> cython.int:
    link = be16(data, packet.at + 2)
    # Version 1, and a received or a sent frame.
    if be16(data, packet.at) not in (0x0100, 0x0101) or link not in (TZSP_ETHERNET, TZSP_WIFI):
        return MALFORMED
    packet.at += 4
    for _ in range(MAX_TZSP_TAGS):
        if packet.at + 2 > packet.end:
            return TRUNCATED
        tag: cython.int = data[packet.at]
        packet.at += 1
        if tag == TZSP_END:
            return ETHERNET if link == TZSP_ETHERNET else WIFI
        if tag != TZSP_PADDING:
            packet.at += 1 + data[packet.at]
    return MALFORMED


def read_gre(data: Bytes, packet: PacketRef) -> cython.int:
    flags = be16(data, packet.at)
    ethertype = be16(data, packet.at + 2)
    if flags & 0x4007:  # source routes, or PPTP's version, whose payload is encrypted
        return MALFORMED
    has_checksum: cython.int = flags >> 15 & 1
    has_key: cython.int = flags >> 13 & 1
    has_sequence: cython.int = flags >> 12 & 1
    packet.at += 4 * (1 + has_checksum + has_key + has_sequence)
    if ethertype == 0x88BE:  # ERSPAN II; type I has no sequence number and no header
        packet.at += 8 * has_sequence
        return ETHERNET
    if ethertype == 0x22EB:  # ERSPAN III, with an optional subheader
        if packet.at + 12 > packet.end:
            return TRUNCATED
        packet.at += 20 if data[packet.at + 11] & 1 else 12
        return ETHERNET
    return layer_of(ethertype)
