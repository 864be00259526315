"""Compiles a capture filter with libpcap, through scapy, and attaches it to a packet socket."""

import ctypes
import re
import socket
import struct

from idsd.common.errors import IdsdError

SO_ATTACH_FILTER = 26
DLT_ETHERNET, DLT_RAW = 1, 12
# The instructions that read the packet: ld, ldh and ldb, absolute and indexed, and ldxb.
PACKET_LOADS = (0x20, 0x28, 0x30, 0x40, 0x48, 0x50, 0xB1)
SKF_NET_OFF = -0x100000  # added to an offset, it makes Linux count from the network header


def attach_filter(sock: socket.socket, expression: str, *, ethernet: bool) -> None:
    """Unless all frames are `ethernet`, the filter sees each from its IP header on."""
    if re.search(r"(?<![\w.-])vlan(?![\w.-])", expression):
        raise IdsdError(
            f"the capture filter {expression!r} would miss traffic, because Linux removes the VLAN"
            " tag before it filters; leave out 'vlan', and tagged frames match as well"
        )
    # Importing scapy takes longer than the rest of the start.
    from scapy.arch.common import compile_filter
    from scapy.error import Scapy_Exception

    try:
        program = compile_filter(expression, linktype=DLT_ETHERNET if ethernet else DLT_RAW)
    except ImportError as error:
        raise IdsdError(
            "a capture filter needs libpcap; install it (Debian: libpcap0.8)"
        ) from error
    except Scapy_Exception as error:
        raise IdsdError(f"bad capture filter: {error}; `man pcap-filter` has the syntax") from error
    if not ethernet:
        for instruction in program.bf_insns[: program.bf_len]:
            if instruction.code in PACKET_LOADS:
                instruction.k += SKF_NET_OFF
    address = ctypes.addressof(program.bf_insns.contents)
    sock.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", program.bf_len, address))
