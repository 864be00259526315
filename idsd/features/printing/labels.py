"""Labels for the rows of `idsd features`: from a labelled Zeek log, or a file of hosts."""

import csv
import io
import ipaddress
import json
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from socket import IPPROTO_TCP, IPPROTO_UDP
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.capture.stream import CutOffError, Stream
from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.flows.observation import ObservationArray

COLUMNS = ("label", "detailed_label")
MAX_RULES = 10_000
HEAD_BYTES = 8192
BUFFER_BYTES = 1 << 20
MAX_PENDING_BYTES = 16 << 20  # a file with a longer line is not a log
Label = tuple[str, str]  # a cell for each of COLUMNS

_DETAIL_FIELDS = ("detailed-label", "detailed_label", "detailedlabel", "det_label")
_ENDS = ("id.orig_h", "id.resp_h", "id.orig_p", "id.resp_p")
_RULE_COLUMNS = ("host", "label", "peer", "port", "start", "end")
# IoT-23 puts spaces before its labels, where the other fields have tabs.
_SEPARATOR = re.compile(r"\t| {3}")
_TIME_FACTOR = 0x9E3779B97F4A7C15
# Any other number is more likely a spreadsheet's day number, 20260131, or milliseconds.
_UNIX_SECONDS = 1e8, 1e11


@dataclass(slots=True)
class _Rule:
    row: int
    label: int  # a position in `Labels.values`
    host: str
    peer: str
    port: int | None
    start: float
    end: float
    matched: int = 0


class Labels:
    """Labels each connection by the first matching row of `hosts_file`, or else by its log.

    All other connections are normal if there is such a file, and unlabelled if not.
    """

    def __init__(self, paths: Sequence[str], hosts_file: Path | None) -> None:
        self._positions: dict[Label, int] = {("normal" if hosts_file else "", ""): 0}
        self._hosts_file = hosts_file
        self._rules = self._read_rules(hosts_file) if hosts_file else []
        keys, labels = array("Q"), array("I")
        for path in _files(paths):
            for key, label in _logged_labels(path):
                keys.append(key)
                labels.append(self._position(label))
        order = np.argsort(keys)
        self._keys, self._labels = np.asarray(keys)[order], np.asarray(labels)[order]

    @property
    def values(self) -> list[Label]:
        return [*self._positions]

    @property
    def columns(self) -> tuple[str, ...]:
        if any(detail for _, detail in self._positions):
            return COLUMNS
        return COLUMNS[: bool(self._hosts_file or len(self._keys))]

    def of(self, rows: ObservationArray) -> NDArray[np.intp]:
        """Positions in `values`."""
        labels = np.zeros(len(rows), np.intp)
        src, dst = (np.ascontiguousarray(rows[end]).view(">u8") for end in ("src", "dst"))
        if len(self._keys):
            has_ports = np.isin(rows["protocol"], (IPPROTO_TCP, IPPROTO_UDP))
            ports = (rows["src_port"].astype(np.uint64) + rows["dst_port"]) * has_ports
            times = np.rint(rows["start"] * 1e6).astype(np.uint64)
            keys = times * np.uint64(_TIME_FACTOR) + src[:, 1] + dst[:, 1] + (ports << 40)
            at = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
            labels = np.where(self._keys[at] == keys, self._labels[at], labels)
        for rule in reversed(self._rules):
            holds = (_within(src, rule.host) & _within(dst, rule.peer)) | (
                _within(dst, rule.host) & _within(src, rule.peer)
            )
            holds &= (rule.start <= rows["start"]) & (rows["start"] <= rule.end)
            if rule.port is not None:
                holds &= rows["dst_port"] == rule.port
            labels[holds] = rule.label
            rule.matched += int(holds.sum())
        return labels

    def warnings(self) -> list[str]:
        return [
            f"{self._hosts_file}, row {rule.row} matches no connection; check its host and times"
            for rule in self._rules
            if not rule.matched
        ]

    def _position(self, label: Label) -> int:
        return self._positions.setdefault(label, len(self._positions))

    def _read_rules(self, path: Path) -> list[_Rule]:
        try:
            text = path.read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise IdsdError(f"cannot read {path}: {error.strerror}") from error
        header = next((line for line in text.splitlines() if "label" in line.lower()), "")
        reader = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=header.count))
        names: list[str] = []
        rules: list[_Rule] = []
        try:
            for written in reader:
                cells = [cell.strip() for cell in written]
                if not any(cells) or cells[0].startswith("#"):
                    continue
                if names:
                    if any(cells[len(names) :]):
                        raise ValueError("has more cells than the header")
                    rules.append(self._rule(reader.line_num, dict(zip(names, cells, strict=False))))
                    continue
                names = [cell.lower() for cell in cells]
                _check_header(names)
        except (ValueError, csv.Error) as error:
            raise IdsdError(f"{path}, row {reader.line_num}: {error}") from error
        if not 0 < len(rules) <= MAX_RULES:
            raise IdsdError(f"{path} must have from 1 to {MAX_RULES:,} rows under its header")
        return rules

    def _rule(self, row: int, cells: dict[str, str]) -> _Rule:
        host, label, peer, port, start, end = (cells.get(name, "") for name in _RULE_COLUMNS)
        if not (host and label):
            raise ValueError("needs a host and a label")
        for network in filter(None, (host, peer)):
            _network(network)
        port = port.removesuffix(".0")  # as pandas writes a column that has empty cells
        if port and not (port.isdecimal() and int(port) < 1 << 16):
            raise ValueError(f"{port!r} is not a port")
        times = _rule_time(start) if start else -np.inf, _rule_end(end) if end else np.inf
        if times[1] < times[0]:
            raise ValueError("ends before it starts")
        position = self._position((_word(label), ""))
        return _Rule(row, position, host, peer, int(port) if port else None, *times)


def _within(addresses: NDArray[Any], network: str) -> NDArray[np.bool_]:
    if not network:
        return np.ones(len(addresses), np.bool_)
    first, last = _network(network)
    return np.ravel(((addresses >= first) & (addresses <= last)).all(axis=1))


@lru_cache(2 * MAX_RULES)
def _network(text: str) -> list[NDArray[Any]]:
    """Its first and last address, each in two halves."""
    network = ipaddress.ip_network(text, strict=False)
    return [np.frombuffer(pack_address(str(network[at])), ">u8") for at in (0, -1)]


def _check_header(names: list[str]) -> None:
    if not {"host", "label"} <= {*names}:
        raise ValueError("the first row must be a header, with the columns host and label")
    known = (*_RULE_COLUMNS, "comment")
    for name in filter(None, names):
        if name not in known:  # it may be a misspelt condition
            raise ValueError(f"unknown column {name!r}; use {', '.join(known)}")
        if names.count(name) > 1:
            raise ValueError(f"the column {name} is there twice")


def _is_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _seconds(text: str) -> float:
    return float(text) if _is_number(text) else datetime.fromisoformat(text).timestamp()


def _rule_time(text: str) -> float:
    with suppress(ValueError):
        if not _is_number(text) or _UNIX_SECONDS[0] <= float(text) <= _UNIX_SECONDS[1]:
            return _seconds(text)
    raise ValueError(f"{text!r} is not a time such as 2026-01-31T08:00Z or 1769846400")


def _rule_end(text: str) -> float:
    """A date without a time includes that whole day."""
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", text)
    return _rule_time(f"{text}T23:59:59.999999" if is_date else text)


@lru_cache(4096)
def _word(label: str) -> str:
    """The label as one word, which needs no quotes and cannot be a spreadsheet's formula."""
    return re.sub(r"[^\w:./&+-]+", "_", label[:200]).lstrip("+-_").rstrip("_")


def _files(paths: Sequence[str]) -> Iterator[Path]:
    """Without pipes, which can be read only once."""
    for path in map(Path, paths):
        yield from filter(Path.is_file, sorted(path.rglob("*")) if path.is_dir() else [path])


def _logged_labels(path: Path) -> Iterator[tuple[int, Label]]:
    """Faults are passed over, since the reader of the connections reports the same ones."""
    with suppress(OSError, CutOffError), io.FileIO(path) as file:
        stream = Stream(file, str(path), BUFFER_BYTES)
        stream.has(HEAD_BYTES)
        head = bytes(stream.pending[:HEAD_BYTES])
        if b"label" not in head or b"conn_state" not in head:
            return
        for row in _log_rows(_lines(stream)):
            with suppress(KeyError, ValueError, TypeError, OverflowError):
                detail = next((row[name] for name in _DETAIL_FIELDS if name in row), "")
                yield _key(row), (_word(str(row["label"])), _word(str(detail or "")))


def _lines(stream: Stream) -> Iterator[str]:
    is_whole = False
    while not is_whole and len(stream.pending) < MAX_PENDING_BYTES:
        is_whole = not stream.more()
        text = bytes(stream.pending)
        end = len(text) if is_whole else text.rfind(b"\n") + 1
        stream.consume(end)
        yield from text[:end].decode("utf-8-sig", "replace").splitlines()


def _log_rows(lines: Iterator[str]) -> Iterator[dict[str, Any]]:
    fields: list[str] = []
    for line in lines:
        if line.startswith("#fields"):
            fields = line.split()[1:]
        elif line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)
        elif not line.startswith("#"):
            yield dict(zip(fields, _SEPARATOR.split(line), strict=False))


def _key(row: dict[str, Any]) -> int:
    """The same whichever end is taken for the client. `Labels.of` makes it of an observation."""
    src, dst, src_port, dst_port = (row[name] for name in _ENDS)
    ports = int(src_port) + int(dst_port) if row["proto"] in ("tcp", "udp") else 0
    microseconds = round(_seconds(str(row["ts"])) * 1e6)
    return (microseconds * _TIME_FACTOR + _low_half(src) + _low_half(dst) + (ports << 40)) % 2**64


@lru_cache(65_536)
def _low_half(address: str) -> int:
    return int.from_bytes(pack_address(address)[8:])
