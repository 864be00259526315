"""Flow events: one LOG_ROW for each connection.

An event has the TCP flags that each end sent, and the sizes of whole frames. The history and the
payload are estimated from those.
"""

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import HISTORY_LETTERS, LOG_ROW, ONLY_FLAGS, SHOWS_SERVICE, UNREACHABLE
from idsd.capture.logs.cells import Cells, Floats, LogType, Mask, Rows
from idsd.capture.suricata.ends import ENDS, PROTOCOLS, fill_ends
from idsd.capture.zeek.conn import SERVICE_PORTS, TRANSPORT_HEADER_BYTES
from idsd.common.tcp_options import MOST_OPTION_BYTES, SYN_ONLY_BYTES, TIMESTAMP_BYTES

FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
ZEEK_SERVICES = {"tls": "ssl", "krb5": "krb", "http2": "http", "pgsql": "postgresql"}
ETHERNET_BYTES, VLAN_BYTES = 14, 4
PADDING_BYTES = 6  # of a bare TCP header in the shortest Ethernet frame
MOST_PROBES = 2  # a scanner sends a probe again once

Flags = NDArray[np.uint8]


class _Side:
    """What one end of each connection sent."""

    def __init__(self, cells: Cells, direction: str, suffix: str, header_bytes: Floats) -> None:
        self.packets = cells.count(f"flow.pkts_{direction}")
        self.flags = cells.word(f"tcp.tcp_flags_{suffix}", _flags, "TCP flags").astype(np.uint8)
        size = cells.count(f"flow.bytes_{direction}")
        self.beyond_headers = np.maximum(size - self.packets * header_bytes, 0)

    def sent(self, flags: int) -> Mask:
        return (self.flags & flags).astype(np.bool_)

    def tcp_payload(self) -> Floats:
        has_data = self.sent(PSH) | (self.beyond_headers > self.packets * MOST_OPTION_BYTES)
        has_data &= self.flags != SYN  # a flood tool's padding
        likely = self.beyond_headers - self.packets * TIMESTAMP_BYTES - SYN_ONLY_BYTES
        return np.where(has_data, np.maximum(likely, 1), 0)


def connections(cells: Cells) -> Rows:
    rows = np.zeros(len(cells), LOG_ROW)
    is_ipv6 = fill_ends(rows, cells, "flow.start")
    cells.merge("flow.end", "flow.start")
    rows["duration"] = np.maximum(cells.time("flow.end") - rows["start"], 0)
    rows["recognised_port"] = cells.word("app_proto", _recognised_port)
    is_examined = (rows["recognised_port"] > 0) | cells.starts_with("app_proto", b"failed")
    rows["traits"] = ONLY_FLAGS | SHOWS_SERVICE * is_examined
    rows["src_mac"] = cells.mac("ether.src_macs")
    if (is_icmp := cells.is_set("icmp_type")).any():
        cells.merge("response_icmp_type", "icmp_code")
        rows["src_port"][is_icmp] = cells.count("icmp_type", 0xFF)[is_icmp]
        rows["dst_port"][is_icmp] = cells.count("response_icmp_type", 0xFF)[is_icmp]

    tags = cells.word("vlan", lambda ids: ids.count(",") + bool(ids))
    header_bytes = ETHERNET_BYTES + VLAN_BYTES * tags + np.where(is_ipv6, 40, 20)
    header_bytes += TRANSPORT_HEADER_BYTES[rows["protocol"]]
    client = _Side(cells, "toserver", "ts", header_bytes)
    server = _Side(cells, "toclient", "tc", header_bytes)
    is_tcp = rows["protocol"] == PROTOCOLS["TCP"]
    # An ICMP error counts as a packet from the server, but leaves the flow's state "new".
    is_unanswered = np.where(
        is_tcp, client.sent(SYN) & (server.flags == 0), rows["protocol"] == PROTOCOLS["UDP"]
    )
    is_unreachable = is_unanswered & (server.packets > 0) & cells.starts_with("flow.state", b"new")
    rows["traits"][is_unreachable] |= UNREACHABLE
    server.packets[is_unreachable] = server.beyond_headers[is_unreachable] = 0
    for end, side in (("src", client), ("dst", server)):
        rows[f"{end}_packets"] = side.packets
        rows[f"{end}_bytes"] = np.where(is_tcp, side.tcp_payload(), side.beyond_headers)
    datagrams = _history(D=client.packets > 0, d=server.packets > 0)
    rows["history"] = np.where(is_tcp, _tcp_history(client, server, rows), datagrams)
    return rows


def _tcp_history(client: _Side, server: _Side, rows: Rows) -> NDArray[np.uint16]:
    # Suricata keeps no flags for a connection whose handshake it missed.
    is_untracked = (client.flags | server.flags) == 0
    is_bare = (client.beyond_headers + server.beyond_headers) <= PADDING_BYTES * (
        client.packets + server.packets
    )
    is_refused_probe = is_untracked & is_bare & (client.packets <= MOST_PROBES)
    is_refused_probe &= server.packets == client.packets
    # The ACK flag may be that of a SYN-ACK or a reset, which acknowledge no conversation.
    client_acks = client.sent(ACK) & (client.sent(PSH | FIN) | server.sent(SYN) | ~client.sent(RST))
    server_acks = server.sent(PSH | FIN) | (client_acks & (server.packets > 1))
    return _history(
        S=client.sent(SYN),
        A=client_acks | (is_untracked & (client.packets > 0)),
        D=rows["src_bytes"] > 0,
        F=client.sent(FIN),
        R=client.sent(RST),
        h=server.sent(SYN),
        a=server_acks | (is_untracked & (server.packets > 0) & ~is_refused_probe),
        d=rows["dst_bytes"] > 0,
        f=server.sent(FIN),
        r=server.sent(RST) | is_refused_probe,
    )


def _history(**letters: Mask) -> NDArray[np.uint16]:
    bits = [np.uint16(1 << HISTORY_LETTERS.index(letter)) * it for letter, it in letters.items()]
    history: NDArray[np.uint16] = np.bitwise_or.reduce(bits)
    return history


def _flags(text: str) -> int:
    return int(text or "0", 16) & 0xFF


def _recognised_port(protocol: str) -> int:
    return SERVICE_PORTS.get(ZEEK_SERVICES.get(protocol, protocol), 0)


FLOW = LogType(
    "flow",
    connections,
    required=(*ENDS, "flow.start"),
    optional=(
        *("flow.end", "flow.state", "app_proto", "vlan", "ether.src_macs"),
        *("icmp_type", "icmp_code", "response_icmp_type", "tcp.tcp_flags_ts", "tcp.tcp_flags_tc"),
        *("flow.pkts_toserver", "flow.pkts_toclient", "flow.bytes_toserver", "flow.bytes_toclient"),
    ),
)
