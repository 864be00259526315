"""Reads the forms of a list: plain lines, hosts files, tables with a header, and STIX 2 bundles."""

import csv
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple, TextIO

import msgspec

from idsd.indicators.entries import entries_of, is_domain, refang
from idsd.indicators.plain import is_plain_entry

Item = tuple[str, str]  # an entry, and its comment
Reject = Callable[[str, str], None]  # takes the reason, and the line or object that it applies to

NOT_UNDERSTOOD = "not understood"
OTHER_TYPE = "of another type than address, network, domain or URL"
WITHDRAWN = "revoked or expired"

_COMMENT_STARTS = ("#", ";", "!", "//")
_USUAL_LINE = re.compile(r"([^\s,;#]+)(?:\s+[#;]\s*(.*))?")
_TRAILING_COMMENT = re.compile(r"\s(?:#+|;|//)")
_SEPARATOR = re.compile(r"[,;\t]| \| ")
_BULLET = re.compile(r"^(?:[-*\u2022]|[0-9]+[.)])\s+")
_SPACED_RANGE = re.compile(r"(?<=[0-9]) - (?=[0-9]+\.[0-9]+\.)")
# A hosts file sends the listed names to one of these, and begins with the machine's own names.
_SINKHOLE = re.compile(
    r"0\.0\.0\.0|0|127\.[0-9.]+|255\.255\.255\.255|::[01]?|f[ef][0-9a-f]{2}::\S*"
)
_OWN_NAME = re.compile(r"local(?:host.*)?|broadcasthost|ip6-.*|0\.0\.0\.0")

# Columns, by their names without case and punctuation: abuse.ch's, Zeek's, MISP's and plain ones.
_PEER_COLUMNS = {
    *("iocvalue", "ioc", "indicator", "indicatorvalue", "value", "url", "domain", "domainname"),
    *("host", "hostname", "fqdn", "ip", "dstip", "ipaddress", "address", "network", "cidr"),
}
_TYPE_COLUMNS = {"ioctype", "indicatortype", "type"}
_COMMENT_COLUMNS = (
    *("malwareprintable", "malware", "threat", "threattype", "metadesc", "description"),
    *("comment", "note", "notes", "tags", "metasource"),
)
_OTHER_TYPES = re.compile(r"hash|md5|sha|mail|file|software|user|mutex|ja3", re.IGNORECASE)
_EMPTY_CELLS = ("", "-", "None")


def read_items(file: TextIO, reject: Reject) -> Iterator[Item]:
    """Raises ValueError if the file as a whole is not a list."""
    start = file.read(4096)
    file.seek(0)
    if "\0" in start:
        raise ValueError("it is not UTF-8 text; unpack it, or save it as UTF-8")
    if re.match(r"\s*(?:\[\s*)?\{", start):
        return _read_stix(file.read(), reject)
    return _read_lines(file, reject)


class _Table(NamedTuple):
    """Which cells of a row matter, as its header says."""

    delimiter: str
    width: int
    peers: list[int]
    types: list[int]
    comments: list[int]


def _read_lines(file: TextIO, reject: Reject) -> Iterator[Item]:
    table = None
    for number, whole_line in enumerate(file, 1):
        line = whole_line.strip()
        peer, _, comment = line.partition(" # ")
        if is_plain_entry(peer):
            yield peer, comment
        elif line.startswith(_COMMENT_STARTS):
            table = _header(line) or table
        elif table and (cells := _cells(whole_line, table)):
            if any(_OTHER_TYPES.search(cells[at]) for at in table.types):
                reject(OTHER_TYPE, f"line {number}: {line}")
            # Another cell, such as a link to the report, must not be taken for the peer.
            elif items := _row(cells, table) or (_starts_with_peer(line) and _plain_line(line)):
                yield from items
            elif header := _header(line):
                table = header
            elif any(cells):
                reject(NOT_UNDERSTOOD, f"line {number}: {line}")
        elif (found := _plain_line(line)) is not None:
            yield from found
        elif header := _header(line):
            table = header
        else:
            reject(NOT_UNDERSTOOD, f"line {number}: {line}")


def _header(line: str) -> _Table | None:
    line = line.removeprefix("#fields").lstrip("#; \t")
    delimiter = max(",;\t|", key=line.count)
    names = [re.sub(r"[^a-z0-9]", "", cell.lower()) for cell in line.split(delimiter)]
    if not (peers := [at for at, name in enumerate(names) if name in _PEER_COLUMNS]):
        return None
    types = [at for at, name in enumerate(names) if name in _TYPE_COLUMNS]
    comments = [names.index(name) for name in _COMMENT_COLUMNS if name in names]
    return _Table(delimiter, len(names), peers, types, comments)


def _cells(line: str, table: _Table) -> list[str]:
    """Nothing if the line is not a row of the table."""
    try:
        cells = next(csv.reader([line], delimiter=table.delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    is_row = len(cells) > max(1, table.peers[-1])
    return cells + [""] * (table.width - len(cells)) if is_row else []


def _row(cells: list[str], table: _Table) -> list[Item]:
    notes = [cells[at].strip() for at in table.comments]
    comment = ", ".join(dict.fromkeys(note for note in notes if note not in _EMPTY_CELLS))
    return [(entry, comment) for at in table.peers for entry in entries_of(cells[at])]


def _starts_with_peer(line: str) -> bool:
    return any(map(entries_of, line.split()[:1]))


def _plain_line(line: str) -> list[Item] | None:
    """None if it is not understood."""
    if (usual := _USUAL_LINE.fullmatch(line)) and (entries := entries_of(usual[1])):
        return [(entry, usual[2] or "") for entry in entries]
    if not line.strip(',;\t "'):
        return []
    line, *remark = _TRAILING_COMMENT.split(line, 1)
    line = _SPACED_RANGE.sub("-", _BULLET.sub("", refang(line)))
    words, comment = line.split(), "".join(remark).strip()
    if not words:
        return None
    if len(words) > 1 and _SINKHOLE.fullmatch(words[0]):
        names = [entries_of(word) for word in words[1:] if not _OWN_NAME.fullmatch(word)]
        return [(entry, comment) for entry in chain(*names)] if all(names) else None
    if _SEPARATOR.search(line):
        cells = [cell.strip(' "') for cell in _SEPARATOR.split(line)]
        if found := _among_cells([cell for cell in cells if cell], comment):
            return found
    parts = [entries_of(word) for word in words]
    if all(parts):
        return [(entry, comment) for entry in chain(*parts)]
    word, _, glued = words[0].partition("#")
    comment = " ".join(filter(None, [glued, *words[1:], comment])).lstrip("-:# ")
    return [(entry, comment) for entry in parts[0] or entries_of(word.rstrip(",;:"))] or None


def _among_cells(cells: list[str], comment: str) -> list[Item]:
    """A row without a header is several peers of one sort, or one peer and remarks on it."""
    parts = [entries_of(cell) for cell in cells]
    entries = [*chain(*parts)]
    if all(parts) and len({is_domain(entry) for entry in entries}) == 1:
        return [(entry, comment) for entry in entries]
    for at, part in enumerate(parts):
        if part:
            remarks = ", ".join(filter(None, [*cells[at + 1 :], comment]))
            return [(entry, remarks) for entry in part]
    return []


class _StixObject(msgspec.Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str | None = None
    description: str | None = None
    pattern: str | None = None
    value: object = None
    revoked: bool | None = None
    valid_until: datetime | None = None


class _Bundle(msgspec.Struct):
    objects: list[_StixObject]


_STIX_TYPES = ("ipv4-addr", "ipv6-addr", "domain-name", "url")
_STIX_COMPARISON = re.compile(
    rf"(?:(?:{'|'.join(_STIX_TYPES)}):|network-traffic:dst_ref\.)value"
    r"\s*(?:=|ISSUBSET|IN)\s*('[^']*'|\([^()]*\))"
)


def _read_stix(text: str, reject: Reject) -> Iterator[Item]:
    try:
        objects = msgspec.json.decode(text, type=_Bundle).objects
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it is JSON, but not a STIX 2 bundle: {error}") from None
    # Beside indicators, a bare address or domain may be a victim's.
    used = [each for each in objects if each.type == "indicator"] or [
        each for each in objects if each.type in _STIX_TYPES
    ]
    now = datetime.now(UTC).timestamp()
    for each in used:
        compared = " ".join(_STIX_COMPARISON.findall(each.pattern or ""))
        values = re.findall(r"'([^']*)'", compared) if each.pattern else [str(each.value)]
        entries = [entry for value in values for entry in entries_of(value)]
        if each.revoked or (each.valid_until and each.valid_until.timestamp() < now):
            reject(WITHDRAWN, f"{each.id}: {each.pattern}")
        elif not entries:
            reject(NOT_UNDERSTOOD if values else OTHER_TYPE, f"{each.id}: {each.pattern}")
        else:
            notes = (note for note in (each.name, each.description) if note and note not in values)
            comment = ": ".join(dict.fromkeys(notes))
            yield from ((entry, comment) for entry in entries)
