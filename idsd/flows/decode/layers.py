"""Walks a frame's headers down to the innermost transport."""

import cython
from cython.cimports.idsd.common.views import Bytes, be16
from cython.cimports.idsd.flows.decode.link import (
    follow_ethertype,
    read_ethernet,
    read_mpls,
    read_ppp,
)
from cython.cimports.idsd.flows.decode.network import read_ip
from cython.cimports.idsd.flows.decode.steps import ETHERTYPE, WIFI
from cython.cimports.idsd.flows.decode.transport import read_transport
from cython.cimports.idsd.flows.decode.tunnels import (
    GENEVE_PORT,
    GTP_USER_PORT,
    LINUX_VXLAN_PORT,
    TZSP_PORT,
    VXLAN_PORT,
    enter_tunnel,
)
from cython.cimports.idsd.flows.decode.wireless import read_wifi
from cython.cimports.idsd.flows.packet import (
    ARP,
    DECODED,
    ETHERNET,
    FRAGMENT,
    GRE,
    IP,
    IP_IN_IP,
    IPV6_IN_IP,
    MALFORMED,
    MPLS,
    NOT_IP,
    PPPOE,
    TRANSPORT,
    UDP,
    Packet,
    PacketRef,
)

MAX_TUNNELS = cython.declare(cython.int, 4)
MAX_LAYERS = cython.declare(cython.int, 12)  # between two tunnels


def decode(data: Bytes, packet: PacketRef, step: cython.int) -> cython.int:
    """Returns DECODED, FRAGMENT, ARP or a reason to skip the frame."""
    outer = cython.declare(Packet)
    step = read_layers(data, packet, step)
    while step == DECODED and may_be_tunnel(packet) and packet.tunnels < MAX_TUNNELS:
        outer = packet[0]
        packet.tunnels += 1
        step = read_layers(data, packet, enter_tunnel(data, packet))
        if step == NOT_IP and outer.dst_port == TZSP_PORT:
            return step  # a mirrored frame without IP must not count as the router's traffic
        if step not in (DECODED, FRAGMENT, ARP):
            # No IP inside. It may be a probe or a flood of the tunnel's port, so judge the outside.
            packet[0] = outer
            return DECODED
    return step


def read_layers(data: Bytes, packet: PacketRef, step: cython.int) -> cython.int:
    for _ in range(MAX_LAYERS):
        if step == ETHERNET:
            step = read_ethernet(data, packet)
        elif step == IP:
            step = read_ip(data, packet)
        elif step == TRANSPORT:
            return read_transport(data, packet)
        elif step == MPLS:
            step = read_mpls(data, packet)
        elif step == PPPOE:
            packet.at += 6
            step = read_ppp(data, packet)
        elif step == WIFI:
            step = read_wifi(data, packet)
        elif step == ETHERTYPE:
            step = follow_ethertype(data, packet, be16(data, packet.at - 2))
        else:
            return step
    return MALFORMED


def may_be_tunnel(packet: PacketRef) -> cython.bint:
    if packet.protocol == UDP:
        return packet.dst_port in (
            VXLAN_PORT,
            LINUX_VXLAN_PORT,
            GENEVE_PORT,
            GTP_USER_PORT,
            TZSP_PORT,
        )
    return packet.protocol in (GRE, IP_IN_IP, IPV6_IN_IP)


def decode_quoted(data: Bytes, error: PacketRef, quoted: PacketRef) -> cython.int:
    """Reads the UDP datagram that an ICMP error quotes. Returns whether there is one."""
    quoted[0] = error[0]
    if read_ip(data, quoted) != TRANSPORT or quoted.protocol != UDP or quoted.at + 4 > quoted.end:
        return False
    quoted.src_port = be16(data, quoted.at)
    quoted.dst_port = be16(data, quoted.at + 2)
    return True
