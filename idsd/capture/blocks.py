"""What every source yields: blocks of frames, or blocks of logged connections and messages."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

import numpy as np
from numpy.typing import NDArray


class LinkType(IntEnum):
    """The link layers that the decoder reads, by their pcap numbers."""

    NULL = 0
    ETHERNET = 1
    RAW = 101
    IEEE802_11 = 105
    LOOP = 108
    LINUX_SLL = 113
    RADIOTAP = 127
    PPI = 192
    IPV4 = 228
    IPV6 = 229
    NFLOG = 239
    LINUX_SLL2 = 276


FRAME = np.dtype(
    [
        ("time", "f8"),  # seconds since the epoch; NaN where the file gives none, or an invalid one
        ("offset", "u4"),  # where the frame starts in the block's data
        ("captured", "u4"),  # bytes present
        ("length", "u4"),  # bytes on the wire
        ("link_type", "u2"),
        ("interface", "u2"),  # live: the position in the list of interfaces; files: 0
    ],
    align=True,
)

# Zeek's conn_state values. Compiled code uses the positions.
STATES = (
    "OTH",
    "REJ",
    "RSTO",
    "RSTOS0",
    "RSTR",
    "S0",
    "S1",
    "S2",
    "S3",
    "SF",
    "SH",
    "SHR",
    "RSTRH",
)

# Zeek's history letters that the sensor uses. Letter i is bit i of a row's history.
HISTORY_LETTERS = "SHADFRshadfr"

LOG_ROW = np.dtype(
    [
        ("start", "f8"),
        ("duration", "f8"),
        ("src", "u1", 16),  # IPv4 is mapped to ::ffff:a.b.c.d
        ("dst", "u1", 16),
        ("src_bytes", "u8"),  # payload
        ("dst_bytes", "u8"),
        ("src_packets", "u8"),
        ("dst_packets", "u8"),
        ("src_port", "u2"),  # ICMP: the type
        ("dst_port", "u2"),  # ICMP: the code, or the type of the reply
        ("history", "u2"),
        ("protocol", "u1"),  # the IP protocol number
        ("state", "u1"),  # a position in STATES
        ("recognised_port", "u2"),  # the usual port of the service that was recognised, or 0
        ("local", "u1"),  # the ends that the feed calls local, as ORIGINATOR | RESPONDER
        ("dropped", "u1"),  # as `local`: the ends whose packets Zeek dropped for bad checksums
        ("traits", "u1"),  # of a row made from flow records: see flows/logged.pxd
        ("src_mac", "u8"),  # 0 if the feed has none
        ("delay", "f8"),  # live: the row is judged at start + delay; files: 0
        ("connection", "u8"),  # a digest of the log's ID for it, such as Zeek's uid; or 0
    ],
    align=True,
)
ORIGINATOR, RESPONDER = 1, 2
# Traits of a row.
ONLY_FLAGS = 16  # it has no state, and its `src` is whoever was seen first
SHOWS_SERVICE = 32  # its payload was examined, so a `recognised_port` of 0 is an unknown protocol
UNREACHABLE = 64  # an ICMP error refused it

NO_RESPONSE = 0xFFFF


class Subject(IntEnum):
    """What a LOG_MESSAGE says. flows/logged_messages.pxd has the same list."""

    LOOKUP = 0  # `src` asks `dst` for `name`. `address` is the first in the answer
    RESPONSE = 1  # the same, where the query is logged apart. `code` is the ID that both have
    FURTHER_ADDRESS = 2  # another `address` in the answer before it
    # The next three describe the LOG_ROW with the same `connection`: its server's name and signs.
    TLS_HELLO = 3
    HTTP_REQUEST = 4
    PROXY_REQUEST = 5  # `code` is the port that the proxy is asked for
    LEASE = 6  # DHCP: the host at `mac` has the address `src`, and calls itself `name`
    SIGNATURE = 7  # Suricata's signature `code`, with the text `name`, matched the connection
    # In the rest, `name` is divided as capture/zeek/windows.py says.
    WINDOWS_REQUEST = 8  # of the sort `code`, in common/windows.py
    FILE_WRITE = 9
    FILE_RENAME = 10
    FILE_DELETE = 11


class Sign(IntFlag):
    """The signs that a log can show, with their values in flows/observation.pxd."""

    SELF_SIGNED = 4
    NO_SERVER_NAME = 8
    BARE_ADDRESS = 16
    NO_AGENT = 32
    BROWSER_AGENT = 64
    POST_WITHOUT_REFERRER = 256


# A connection is judged at its start, and its name is logged with a later time. So in a file,
# the messages that describe a connection are taken this much ahead of their time.
LEAD_SECONDS = 30.0

# Anything in a log that is not a connection.
LOG_MESSAGE = np.dtype(
    [
        ("start", "f8"),
        ("delay", "f8"),  # as in LOG_ROW, but see LEAD_SECONDS
        ("connection", "u8"),  # as in LOG_ROW
        ("mac", "u8"),
        ("src", "u1", 16),  # the client
        ("dst", "u1", 16),
        ("address", "u1", 16),  # or zeros
        ("code", "u4"),
        ("signs", "u2"),
        ("visible_signs", "u2"),  # those that the log would have shown
        ("src_port", "u2"),
        ("dst_port", "u2"),
        ("query_type", "u2"),
        ("response_code", "u2"),  # or NO_RESPONSE
        ("answers", "u2"),  # how many
        ("subject", "u1"),
        ("severity", "u1"),  # a signature's, where 1 is the highest
        ("from_server", "u1"),  # a signature matched what `dst` sent
        ("protocol", "u1"),
        ("name_length", "u1"),
        ("name", "u1", 255),  # padded with zeros; a domain is in lower case, with no final dot
    ],
    align=True,
)


def judged_at(rows: NDArray[np.void]) -> NDArray[np.float64]:
    """When each LOG_ROW or LOG_MESSAGE is judged."""
    times: NDArray[np.float64] = rows["start"] + rows["delay"]
    return times


@dataclass(frozen=True, slots=True)
class FrameBlock:
    """Frames in capture order. An empty block from a live source only moves the clock."""

    data: bytes | bytearray | memoryview = b""
    frames: NDArray[np.void] = field(default_factory=lambda: np.empty(0, FRAME))
    # Live: every frame stamped before this time has been delivered, so timers may run up to it.
    complete_until: float = math.nan
    # Live: the seconds by which the system clock was stepped just before this block.
    clock_step: float = 0.0


@dataclass(frozen=True, slots=True)
class LogBlock:
    """Connections and messages, each in `judged_at` order within and across blocks."""

    rows: NDArray[np.void] = field(default_factory=lambda: np.empty(0, LOG_ROW))
    messages: NDArray[np.void] = field(default_factory=lambda: np.empty(0, LOG_MESSAGE))
    # Nothing in a later block is judged before this time, so timers may run up to it.
    complete_until: float = math.nan
    # Live: gives what the source needs in order to go on after this block, when it is restarted.
    checkpoint: Callable[[], bytes] | None = None


Block = FrameBlock | LogBlock
