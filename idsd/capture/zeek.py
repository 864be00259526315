"""Reads the rows of a Zeek conn.log, TSV or JSON, in the order of the file."""

import codecs
import socket
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain
from operator import call, itemgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import HISTORY_LETTERS, LOG_ROW, STATES
from idsd.capture.stream import CutOffError, Stream
from idsd.common.errors import IdsdError

MAX_LINE_BYTES = 1 << 20
ROWS_PER_BATCH = 4096
LATEST_TIME = 2.0**32
UNSET = "-"
LABEL_SEPARATOR = "   "  # some published logs append their label columns with three spaces

IPV4_PREFIX = bytes(10) + b"\xff\xff"
ICMP, ICMPV6, UNKNOWN_PROTOCOL = 1, 58, 255
PROTOCOLS = {"tcp": 6, "udp": 17, "icmp": ICMP, "unknown_transport": UNKNOWN_PROTOCOL}
# Where Zeek lists several services, the first here wins: "smtp,ssl" is mail, "http,ssl" is HTTPS.
SERVICE_PORTS = {
    **{"ssh": 22, "ftp": 21, "ftp-data": 20, "telnet": 23, "login": 23, "rlogin": 513, "rsh": 514},
    **{"smtp": 25, "pop3": 110, "imap": 143, "dns": 53, "dhcp": 67, "ntp": 123, "snmp": 161},
    **{"smb": 445, "krb": 88, "krb_tcp": 88, "ldap": 389, "ldap_tcp": 389, "ldap_udp": 389},
    **{"rdp": 3389, "rfb": 5900, "mysql": 3306, "postgresql": 5432, "redis": 6379, "irc": 6667},
    **{"sip": 5060, "mqtt": 1883, "modbus": 502, "syslog": 514, "finger": 79, "xmpp": 5222},
    **{"quic": 443, "ssl": 443, "http": 80},
}
PACKED_ROW = struct.Struct("=dd16s16sQQQQHHHBBH14x")  # LOG_ROW

Value = Any  # text from a TSV log, or whatever a JSON log holds


def _time(value: Value) -> float:
    if isinstance(value, str) and "T" in value:
        moment = datetime.fromisoformat(value)
        if moment.tzinfo is None:
            raise ValueError
        value = moment.timestamp()
    seconds = float(value)
    if seconds > 100 * LATEST_TIME:  # JSON::TS_MILLIS
        seconds /= 1000
    if not 0 <= seconds <= LATEST_TIME:
        raise ValueError
    return seconds


def _duration(value: Value) -> float:
    seconds = 0.0 if value == UNSET else float(value)
    if not abs(seconds) <= LATEST_TIME:
        raise ValueError
    return max(seconds, 0.0)  # Zeek logs a negative one after reordered packets


def _whole_number(bits: int) -> Callable[[Value], int]:
    def convert(value: Value) -> int:
        number = 0 if value == UNSET else int(value)
        if number >> bits:
            raise ValueError
        return number

    return convert


@lru_cache(maxsize=65536)
def _address(value: Value) -> bytes:
    if ":" in value:
        return socket.inet_pton(socket.AF_INET6, value)
    return IPV4_PREFIX + socket.inet_pton(socket.AF_INET, value)


@lru_cache(maxsize=4096)
def _history(value: Value) -> int:
    return sum(1 << bit for bit, letter in enumerate(HISTORY_LETTERS) if letter in value)


@lru_cache(maxsize=4096)
def _recognised_port(value: Value) -> int:
    services = str.split(value, ",")
    return next((port for service, port in SERVICE_PORTS.items() if service in services), 0)


# Zeek's column -> its converter and what it must hold. In the order of LOG_ROW, then `ip_proto`.
COLUMNS: dict[str, tuple[Callable[[Value], Any], str]] = {
    "ts": (_time, "epoch seconds or an ISO 8601 time with a zone"),
    "duration": (_duration, "a number of seconds"),
    "id.orig_h": (_address, "an IP address"),
    "id.resp_h": (_address, "an IP address"),
    "orig_bytes": (_whole_number(64), "a count"),
    "resp_bytes": (_whole_number(64), "a count"),
    "orig_pkts": (_whole_number(64), "a count"),
    "resp_pkts": (_whole_number(64), "a count"),
    "id.orig_p": (_whole_number(16), "a port"),
    "id.resp_p": (_whole_number(16), "a port"),
    "history": (_history, "a history"),
    "proto": (PROTOCOLS.__getitem__, "one of " + ", ".join(PROTOCOLS)),
    "conn_state": (STATES.index, "one of Zeek's connection states"),
    "service": (_recognised_port, "a list of services"),
    "ip_proto": (_whole_number(16), "a protocol number"),
}
OPTIONAL = ("service", "history", "ip_proto")
ALWAYS_SET = ("ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto", "conn_state")
CONVERTERS = [convert for convert, _ in COLUMNS.values()]
SOURCE, PROTOCOL = list(COLUMNS).index("id.orig_h"), list(COLUMNS).index("proto")
BAD_VALUE = (ValueError, TypeError, KeyError, OSError, OverflowError)


class _BadLine(Exception):
    """Says what is wrong with a line. The reader adds where it is."""


def is_log(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"#", b"{"))


def read_log(stream: Stream) -> Iterator[NDArray[np.void]]:
    """Checks the header and the first row at once, and reads on as the result is iterated."""
    rows = _rows(stream)
    return _batches(chain([next(rows, b"")], rows))


def _batches(rows: Iterator[bytes]) -> Iterator[NDArray[np.void]]:
    batch = []
    try:
        for row in rows:
            batch.append(row)
            if len(batch) == ROWS_PER_BATCH:
                yield np.frombuffer(b"".join(batch), LOG_ROW)
                batch.clear()
    except CutOffError:
        yield np.frombuffer(b"".join(batch), LOG_ROW)
        raise
    yield np.frombuffer(b"".join(batch), LOG_ROW)


def _rows(stream: Stream) -> Iterator[bytes]:
    parser = _Parser()
    for number, (line, ended) in enumerate(_lines(stream), 1):
        try:
            if values := parser.values(line.lstrip("\ufeff").rstrip("\r")):
                yield _pack(values)
        except _BadLine as error:
            if not ended and parser.recognised:
                raise stream.fault(f"is cut off in line {number}") from None
            kind = CutOffError if parser.recognised else IdsdError
            raise kind(f"{stream.name}, line {number}: {error}") from None
    if not parser.recognised:
        raise IdsdError(f"{stream.name} has no #fields line, so it is not a Zeek conn.log")


def _lines(stream: Stream) -> Iterator[tuple[str, bool]]:
    """Each line, and whether a line feed ends it."""
    while True:
        lines, line_feed, rest = bytes(stream.pending).rpartition(b"\n")
        if line_feed:
            stream.consume(len(lines) + 1)
            for line in lines.decode(errors="replace").split("\n"):
                yield line, True
        if len(rest) > MAX_LINE_BYTES:
            raise stream.fault(f"has a line longer than the limit of {MAX_LINE_BYTES:,} bytes")
        if not stream.more():
            yield rest.decode(errors="replace"), False
            return


def _pack(values: Sequence[Value]) -> bytes:
    try:
        *row, ip_protocol = map(call, CONVERTERS, values)
    except BAD_VALUE:
        for (column, (convert, expected)), value in zip(COLUMNS.items(), values, strict=True):
            try:
                convert(value)
            except BAD_VALUE:
                raise _BadLine(
                    f"column {column} holds {value!r:.60}, not {expected}; mend or delete the line"
                ) from None
        raise
    if row[PROTOCOL] == ICMP and not row[SOURCE].startswith(IPV4_PREFIX):
        row[PROTOCOL] = ICMPV6
    elif row[PROTOCOL] == UNKNOWN_PROTOCOL and 0 < ip_protocol < UNKNOWN_PROTOCOL:
        row[PROTOCOL] = ip_protocol
    return PACKED_ROW.pack(*row)


class _Parser:
    """Follows the headers, which may change within a file, and picks COLUMNS from each row."""

    def __init__(self) -> None:
        self.recognised = False
        self._separator = "\t"
        self._unset = UNSET
        self._width = 0
        self._spaced_labels = False
        self._pick: Callable[[list[str]], Sequence[str]] = tuple

    def values(self, line: str) -> Sequence[Value]:
        """Empty for a line that is no row."""
        if line.startswith("#"):
            self._header(line)
            return ()
        if not line.strip():
            return ()
        return self._json(line) if line.lstrip().startswith("{") else self._tsv(line)

    def _header(self, line: str) -> None:
        if line.startswith("#separator "):
            text = line.removeprefix("#separator ").strip()
            try:
                self._separator = chr(int(text[2:], 16)) if text.startswith("\\x") else text[0]
            except (ValueError, IndexError, OverflowError):
                raise _BadLine("#separator names no character; restore Zeek's header") from None
            return
        key, *words = line.replace(LABEL_SEPARATOR, self._separator).split(self._separator)
        words = [word.strip() for word in words if word.strip()]
        if key == "#path" and words:
            _check_path(words[0])
        elif key == "#unset_field" and words:
            self._unset = words[0]
        elif key == "#fields":
            names = [_dotted(word) for word in words]
            _check_columns([name for name in COLUMNS if name not in (*names, *OPTIONAL)])
            self._pick = itemgetter(*(names.index(c) if c in names else -1 for c in COLUMNS))
            self._width = len(names)
            self._spaced_labels = LABEL_SEPARATOR in line.strip()
            self.recognised = True

    def _tsv(self, line: str) -> Sequence[str]:
        if not self._width:
            raise _BadLine("a row comes before any #fields line; give Zeek's conn.log unchanged")
        if self._spaced_labels:
            line = line.replace(LABEL_SEPARATOR, self._separator)
        cells = line.split(self._separator)
        if len(cells) < self._width or any(map(str.strip, cells[self._width :])):
            raise _BadLine(
                f"{len(cells)} columns, where #fields names {self._width}; mend or delete the line"
            )
        if self._unset != UNSET:
            cells = [UNSET if cell == self._unset else cell for cell in cells]
        cells.append(UNSET)  # for the optional columns that this log lacks
        return self._pick(cells)

    def _json(self, line: str) -> Sequence[Value]:
        try:
            row = msgspec.json.decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise _BadLine(f"{error}; a Zeek log has one JSON object on each line") from None
        if "id_orig_h" in row:
            row = {_dotted(key): value for key, value in row.items()}
        _check_path(str(row.get("_path", "conn")))
        _check_columns([name for name in ALWAYS_SET if name not in row])
        self.recognised = True
        return [UNSET if (value := row.get(name)) is None else value for name in COLUMNS]


def _dotted(name: str) -> str:
    """Undoes Log::default_scope_sep, which many sites set to an underscore."""
    return "id." + name.removeprefix("id_") if name.startswith("id_") else name


def _check_path(path: str) -> None:
    if not path.startswith("conn"):  # filters add suffixes, as in conn_long and conn-2
        raise _BadLine(f"this is Zeek's {path + '.log'!r:.60}; give its conn.log instead")


def _check_columns(missing: list[str]) -> None:
    if missing:
        raise _BadLine(f"no {', '.join(missing)}, so this is not a whole Zeek conn.log; give that")
