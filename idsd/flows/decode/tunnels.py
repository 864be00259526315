"""IP in IP, GRE, ERSPAN, VXLAN and Geneve."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.decode.link import layer_of
from cython.cimports.idsd.flows.packet import (
    ETHERNET,
    GRE,
    IP,
    MALFORMED,
    TRUNCATED,
    UDP,
    PacketRef,
)


def enter_tunnel(data: Bytes, packet: PacketRef) -> cython.int:
    at: cython.Py_ssize_t = packet.at
    if at + 16 > packet.end:
        return TRUNCATED
    if packet.protocol == GRE:
        return read_gre(data, packet)
    if packet.protocol != UDP:
        return IP
    if packet.dst_port == 6081:
        packet.at += 8 + (data[at] & 0x3F) * 4
        return layer_of(be16(data, at + 2)) if data[at] >> 6 == 0 else MALFORMED
    packet.at += 8
    return ETHERNET if data[at] & 0x08 else MALFORMED  # VXLAN's "valid network ID"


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
