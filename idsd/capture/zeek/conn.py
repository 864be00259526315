"""conn.log: one LOG_ROW for each connection."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import (
    HISTORY_LETTERS,
    LOG_ROW,
    ORIGINATOR,
    RESPONDER,
    SHOWS_SERVICE,
    STATES,
)
from idsd.capture.logs.cells import Cells, LogType
from idsd.capture.zeek.ends import ENDS, ICMP, TCP, UDP, UNKNOWN_PROTOCOL, fill_ends, fill_protocol

ICMPV6 = 58
TRANSPORT_HEADER_BYTES = np.zeros(256)
TRANSPORT_HEADER_BYTES[[TCP, UDP, ICMP, ICMPV6]] = 20, 8, 8, 8
BOOLEANS = {"t": 1, "true": 1, "f": 0, "false": 0, "": 0}
# Where Zeek lists several services, the first here wins: "smtp,ssl" is mail, "http,ssl" is HTTPS.
SERVICE_PORTS = {
    **{"ssh": 22, "ftp": 21, "ftp-data": 20, "telnet": 23, "login": 23, "rlogin": 513, "rsh": 514},
    **{"smtp": 25, "pop3": 110, "imap": 143, "dns": 53, "dhcp": 67, "ntp": 123, "snmp": 161},
    **{"smb": 445, "krb": 88, "krb_tcp": 88, "ldap": 389, "ldap_tcp": 389, "ldap_udp": 389},
    **{"rdp": 3389, "rfb": 5900, "mysql": 3306, "postgresql": 5432, "redis": 6379, "irc": 6667},
    **{"sip": 5060, "mqtt": 1883, "modbus": 502, "syslog": 514, "finger": 79, "xmpp": 5222},
    **{"quic": 443, "ssl": 443, "http": 80},
}


def connections(cells: Cells) -> NDArray[np.void]:
    rows = np.zeros(len(cells), LOG_ROW)
    is_ipv6 = fill_ends(rows, cells)
    fill_protocol(rows, cells)
    # Zeek logs a negative duration after reordered packets.
    rows["duration"] = np.maximum(cells.seconds("duration"), 0)
    rows["state"] = cells.word("conn_state", STATES.index, "one of Zeek's connection states")
    rows["recognised_port"] = cells.word("service", _recognised_port, "a list of services")
    rows["traits"] = SHOWS_SERVICE * (rows["recognised_port"] > 0)  # Zeek often misses a service
    letters = cells.word("history", _history, "a history").astype(np.uint16)
    rows["dropped"], rows["history"] = np.divmod(letters, 1 << len(HISTORY_LETTERS))

    protocols, numbers = rows["protocol"], cells.count("ip_proto", 0xFFFF)
    protocols[(protocols == ICMP) & is_ipv6] = ICMPV6
    numbered = (protocols == UNKNOWN_PROTOCOL) & (numbers > 0) & (numbers < UNKNOWN_PROTOCOL)
    protocols[numbered] = numbers[numbered]

    header_bytes = np.where(is_ipv6, 40, 20) + TRANSPORT_HEADER_BYTES[protocols]
    for end, side, bit, data in (("src", "orig", ORIGINATOR, "D"), ("dst", "resp", RESPONDER, "d")):
        rows[f"{end}_packets"] = packets = cells.count(f"{side}_pkts")
        # Zeek leaves the payload's size unset in rows of one packet. Leave out the TCP options.
        has_payload = (protocols != TCP) | (letters & _history(data) > 0)
        estimate = np.maximum(cells.count(f"{side}_ip_bytes") - packets * header_bytes, 0)
        rows[f"{end}_bytes"] = np.where(
            cells.is_set(f"{side}_bytes"), cells.count(f"{side}_bytes"), estimate * has_payload
        )
        is_local = cells.word(f"local_{side}", lambda word: BOOLEANS[word.lower()], "T or F")
        rows["local"] |= is_local.astype(np.uint8) * bit
    rows["src_mac"] = cells.mac("orig_l2_addr")
    return rows


@lru_cache(maxsize=4096)
def _history(history: str) -> int:
    return sum(1 << bit for bit, letter in enumerate(HISTORY_LETTERS + "Cc") if letter in history)


@lru_cache(maxsize=4096)
def _recognised_port(services: str) -> int:
    names = services.split(",")
    return next((port for name, port in SERVICE_PORTS.items() if name in names), 0)


CONN = LogType(
    "conn",
    connections,
    required=(
        *ENDS,
        *("proto", "conn_state", "duration", "orig_bytes", "resp_bytes", "orig_pkts", "resp_pkts"),
    ),
    optional=(
        *("uid", "service", "history", "ip_proto", "local_orig", "local_resp"),
        *("orig_ip_bytes", "resp_ip_bytes", "orig_l2_addr"),
    ),
    markers=(("conn_state",),),
)
