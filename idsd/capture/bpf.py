"""Compiles a capture filter with libpcap, through scapy, and attaches it to a packet socket."""

import ctypes
import re
import socket
import struct

from idsd.errors import IdsdError

SO_ATTACH_FILTER = 26
DLT_ETHERNET, DLT_RAW = 1, 12


def attach_filter(sock: socket.socket, expression: str, *, cooked: bool) -> None:
    """A cooked socket's filter sees each packet from its IP header on."""
    if re.search(r"(?<![\w.-])vlan(?![\w.-])", expression):
        raise IdsdError(
            f"the capture filter {expression!r} would miss traffic, because Linux removes the VLAN"
            " tag before it filters; leave out 'vlan', and tagged frames match as well"
        )
    # Importing scapy takes longer than the rest of the start.
    from scapy.arch.common import compile_filter
    from scapy.error import Scapy_Exception

    try:
        program = compile_filter(expression, linktype=DLT_RAW if cooked else DLT_ETHERNET)
    except ImportError as error:
        raise IdsdError(
            "a capture filter needs libpcap; install it (Debian: libpcap0.8)"
        ) from error
    except Scapy_Exception as error:
        raise IdsdError(f"bad capture filter: {error}; `man pcap-filter` has the syntax") from error
    address = ctypes.addressof(program.bf_insns.contents)
    sock.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", program.bf_len, address))
