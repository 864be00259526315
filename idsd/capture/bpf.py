"""Compiles a capture filter with libpcap, through scapy, and attaches it to a packet socket."""

import ctypes
import re
import socket
import struct
from typing import NamedTuple

from idsd.common.errors import IdsdError

SO_ATTACH_FILTER = 26
DLT_ETHERNET, DLT_RAW = 1, 12
LOAD_WORD, LOAD_HALF, JUMP, JUMP_IF_EQUAL = 0x20, 0x28, 0x05, 0x15
# The instructions that read the packet: ld, ldh and ldb, absolute and indexed, and ldxb.
PACKET_LOADS = (LOAD_WORD, LOAD_HALF, 0x30, 0x40, 0x48, 0x50, 0xB1)
SKF_NET_OFF = -0x100000  # added to an offset, it makes Linux count from the network header
# Negative offsets from here on read what the kernel knows about a frame, not its bytes.
SKF_AD_PROTOCOL, SKF_AD_PKTTYPE = -0x1000, -0x1000 + 4
PACKET_OUTGOING = 4
ETHERTYPE_OFFSET = 12
VLAN_ETHERTYPES = (0x8100, 0x88A8, 0x9100)
VLAN_TAG_BYTES = 4


class Instruction(NamedTuple):
    code: int
    skip_if_true: int = 0
    skip_if_false: int = 0
    k: int = 0


def attach_filter(sock: socket.socket, expression: str, *, ethernet: bool) -> None:
    """Unless all frames are `ethernet`, the filter sees each from its IP header on."""
    program = _with_inner_tag(_compile(expression, ethernet), ethernet)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBi", *step) for step in program))
    try:
        request = struct.pack("HP", len(program), ctypes.addressof(code))
        sock.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, request)
    except (OSError, struct.error) as error:
        raise IdsdError(
            f"the kernel refused the capture filter of {len(program):,} instructions; shorten it"
        ) from error


def _compile(expression: str, ethernet: bool) -> list[Instruction]:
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
    return [
        Instruction(step.code, step.jt, step.jf, ctypes.c_int32(step.k).value)
        for step in program.bf_insns[: program.bf_len]
    ]


def _with_inner_tag(program: list[Instruction], ethernet: bool) -> list[Instruction]:
    """Linux removes only a frame's outer VLAN tag, so QinQ frames get a copy that skips one."""
    base, first_moved = (0, ETHERTYPE_OFFSET) if ethernet else (SKF_NET_OFF, 0)

    def shifted(by: int) -> list[Instruction]:
        return [
            step._replace(k=step.k + by)
            if step.code in PACKET_LOADS and step.k >= first_moved
            else step
            for step in program
        ]

    choice = [
        Instruction(LOAD_HALF, k=ETHERTYPE_OFFSET if ethernet else SKF_AD_PROTOCOL),
        *(
            Instruction(JUMP_IF_EQUAL, len(VLAN_ETHERTYPES) - position, k=ethertype)
            for position, ethertype in enumerate(VLAN_ETHERTYPES)
        ),
        Instruction(JUMP, k=len(program)),
    ]
    if not ethernet:  # an outgoing frame's network header already lies behind its tags
        outgoing = Instruction(JUMP_IF_EQUAL, len(choice) - 1, k=PACKET_OUTGOING)
        choice = [Instruction(LOAD_WORD, k=SKF_AD_PKTTYPE), outgoing, *choice]
    return [*choice, *shifted(base + VLAN_TAG_BYTES), *shifted(base)]
