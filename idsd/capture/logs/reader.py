"""Reads the rows of a log in the order of the file, and follows its headers."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.capture.logs import types
from idsd.capture.logs.cells import Cells, Rows
from idsd.capture.logs.splitting import BAD_JSON, JSON_ROW, MAX_LINE_BYTES, TSV_ROW, Splitter
from idsd.capture.logs.types import COLUMNS, LOG_TYPES, OTHER_LOG, UNKNOWN
from idsd.capture.stream import Stream, UnusableError

MAX_HEADER_LINES = 100  # among which a log must show its type
ROWS_PER_BATCH = 8200  # not a power of two, or a row's cells would all share one cache set
HEADER_KEYS = re.compile("#(separator|unset_field|path|fields)")
LABEL_SEPARATOR = "   "  # some published logs append their label columns with three spaces


def is_log(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"#", b"{")) or b'\n{"' in head


def read_log(stream: Stream) -> Iterator[Rows]:
    """Checks the log's start at once, and reads the rows as the result is iterated."""
    reader = LogReader(stream)

    def batches() -> Iterator[Rows]:
        while (parts := reader.read()) is not None:
            yield from parts
        if reader.has_only_other_rows:
            raise UnusableError(OTHER_LOG, stream.name)

    return batches()


def first_lines(stream: Stream) -> Iterator[bytes]:
    """The lines at the start, with their line feeds, which stay unconsumed."""
    at, text = 0, b""
    for _ in range(MAX_HEADER_LINES):
        while not (end := text.find(b"\n", at) + 1):
            if len(text) > MAX_LINE_BYTES or not stream.has(len(text) + 1):
                yield text[at:]
                return
            text = bytes(stream.pending[: 2 * len(text) + 4096])
        yield text[at:end]
        at = end


def lacks_header(stream: Stream) -> bool:
    """Whether it starts with rows of TSV, as a log does that was truncated while it was written."""
    first = next(first_lines(stream))
    return b"\t" in first and b"\0" not in first and not is_log(first)


def header_of(stream: Stream) -> bytes:
    """The header at the start of a TSV log, or else nothing."""
    header = _Header()
    return b"".join(header.lines.values()) if any(map(header.read, first_lines(stream))) else b""


class _Header:
    """What the header lines have said so far. Logs that were joined have several headers."""

    def __init__(self) -> None:
        self.lines: dict[str, bytes] = {}  # the latest with each key that matters
        self.separator, self.unset, self.path = "\t", "-", ""
        self.fields: list[str] = []
        self.spaced_labels = False

    def read(self, raw: bytes) -> bool:
        """Returns whether the line names the fields."""
        line = raw.removeprefix(codecs.BOM_UTF8).decode(errors="replace").strip()
        if match := HEADER_KEYS.match(line):
            self.lines[match[0]] = raw
        if line.startswith("#separator "):
            with suppress(ValueError, IndexError):
                text = line.removeprefix("#separator ").strip()
                self.separator = chr(int(text[2:4], 16) % 128) if text[:2] == "\\x" else text[0]
            return False
        key, *words = line.replace(LABEL_SEPARATOR, self.separator).split(self.separator)
        words = [word.strip() for word in words if word.strip()]
        if key == "#path" and words:
            self.path = words[0]
        elif key == "#unset_field" and words:
            self.unset = words[0]
        elif key == "#fields":
            self.fields = [_dotted(word) for word in words]
            self.spaced_labels = LABEL_SEPARATOR in line
        return key == "#fields"


class LogReader:
    """Each `read` gives arrays of LOG_ROW or LOG_MESSAGE. The stream counts the bad lines.

    `header` is that of an earlier file of the same log, for TSV rows that come before any header.
    """

    def __init__(self, stream: Stream, skip_lines: int = 0, header: bytes = b"") -> None:
        if not (header and lacks_header(stream)):
            _check_start(stream)
            header = b""
        self.lines_read = 0
        self._stream = stream
        self._skip_lines = skip_lines
        self._header = _Header()
        self._header_problem = "it is not a JSON object, and no #fields line comes before it"
        self._header_type = UNKNOWN
        self._absent_columns: set[str] = set()
        self._in_long_line = self._has_rows = self._has_other_rows = False
        self._splitter = Splitter(COLUMNS, ROWS_PER_BATCH)
        for line in header.splitlines(keepends=True):
            if self._header.read(line):
                self._take_fields()

    @property
    def header(self) -> bytes:
        return b"".join(self._header.lines.values())

    @property
    def has_only_other_rows(self) -> bool:
        """Whether all rows so far name a type that is not read."""
        return self._has_other_rows and not self._has_rows

    def read(self, *, growing: bool = False) -> list[Rows] | None:
        """None at the end. In a `growing` file, a line without its line feed is left for later."""
        stream = self._stream
        while True:
            if stream.pending and not self._in_long_line:
                parts, used = self._take(stream.pending)
                stream.consume(used)
                if parts is not None:
                    return parts
                if used:
                    continue
            if self._in_long_line or len(stream.pending) > MAX_LINE_BYTES:
                self._drop_long_line()
                if not self._in_long_line:
                    continue
            if not stream.more():
                if growing or not (rest := bytes(stream.pending)):
                    return None
                stream.consume(len(rest))
                return self._take(memoryview(rest + b"\n"))[0]

    def _take(self, data: memoryview) -> tuple[list[Rows] | None, int]:
        """Reads rows, or else a header line. Also returns the bytes that were used."""
        skipped = self._skip_lines - self.lines_read
        room = min(skipped, ROWS_PER_BATCH) if skipped > 0 else ROWS_PER_BATCH
        lines, forms = np.empty((2, room), np.intc)
        count, lines_used, used = self._splitter.split(data, lines, forms)
        lines = lines[:count] + self.lines_read
        self.lines_read += lines_used
        if not used and (used := bytes(data[:MAX_LINE_BYTES]).find(b"\n") + 1):
            self.lines_read += 1
            if self._header.read(bytes(data[:used])):
                self._take_fields()
        first = int(np.searchsorted(lines, self._skip_lines, "right"))
        if first == count:
            return None, used
        filled = np.flatnonzero(self._splitter.filled).tolist()
        spans = {COLUMNS[column]: self._splitter.spans[column, first:count] for column in filled}
        cells = Cells(data, spans, count - first, self._absent_columns)
        return self._convert(cells, lines[first:], forms[first:count]), used

    def _convert(
        self, cells: Cells, lines: NDArray[np.intc], forms: NDArray[np.intc]
    ) -> list[Rows]:
        row_types = np.where(forms == TSV_ROW, self._header_type, UNKNOWN)
        if (is_json := forms == JSON_ROW).any():
            row_types = np.where(is_json, types.types_of_json(cells), row_types)
        if len(unknown := np.flatnonzero(row_types == UNKNOWN)):
            problems = (f"line {lines[row]}: {self._problem_of(forms[row])}" for row in unknown)
            self._stream.skip_lines(len(unknown), problems)
        self._has_other_rows |= bool((row_types == types.UNWANTED).any())
        positions = np.flatnonzero(np.bincount(row_types[row_types >= 0])).tolist()
        self._has_rows |= bool(positions)
        parts = [
            self._rows_of(position, cells, row_types == position, lines) for position in positions
        ]
        return [rows for rows in parts if len(rows)]

    def _rows_of(
        self, position: int, cells: Cells, wanted: NDArray[np.bool_], lines: NDArray[np.intc]
    ) -> Rows:
        log_type = LOG_TYPES[position]
        columns = types.columns_of(log_type)
        part = cells.where(wanted, columns)
        rows = log_type.convert(part)
        if not len(bad := np.flatnonzero(part.bad)):
            return rows
        origins = np.flatnonzero(wanted)
        problems = (f"line {lines[origins[row]]}: {part.problem(row)}" for row in bad.tolist())
        self._stream.skip_lines(len(bad), problems)
        wanted[origins[bad]] = False
        return log_type.convert(cells.where(wanted, columns))

    def _problem_of(self, form: int) -> str:
        if form == JSON_ROW:
            return "its keys are not those of any log that is read"
        if form == BAD_JSON:
            return "it is not one whole JSON object"
        fields = len(self._header.fields)
        return self._header_problem or f"it has {form} columns, and #fields names {fields}"

    def _take_fields(self) -> None:
        header, columns = self._header, []
        try:
            self._header_type = types.type_of_header(header.path, header.fields)
        except UnusableError as error:
            self._header_problem = f"its part of the file {error.reason}"
        else:
            self._header_problem = ""
            log_type = LOG_TYPES[self._header_type]
            wanted = {
                name: COLUMNS.index(name) for name in (*log_type.required, *log_type.optional)
            }
            columns = [wanted.pop(name, -1) for name in header.fields]
            self._absent_columns = set(wanted)
        self._splitter.set_fields(
            columns, header.separator.encode(), header.unset.encode(), header.spaced_labels
        )

    def _drop_long_line(self) -> None:
        if not self._in_long_line:
            self.lines_read += 1
            problem = f"it is longer than the limit of {MAX_LINE_BYTES:,} bytes"
            self._stream.skip_lines(1, [f"line {self.lines_read}: {problem}"])
        end = bytes(self._stream.pending).find(b"\n") + 1
        self._stream.consume(end or len(self._stream.pending))
        self._in_long_line = not end


def _check_start(stream: Stream) -> None:
    """Raises if the log cannot hold wanted rows. Any row may follow one that names its type."""
    header, reason = _Header(), "has no #fields line and no JSON row, so it is not a log"
    for line in first_lines(stream):
        if header.read(line):
            try:
                types.type_of_header(header.path, header.fields)
            except UnusableError as error:
                raise UnusableError(error.reason, stream.name) from None
            return
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            row = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=dict)
            if types.ZEEK_LABEL in row or types.SURICATA_LABEL in row or types.by_markers(row) >= 0:
                return
            reason = OTHER_LOG
    raise UnusableError(reason, stream.name)


def _dotted(name: str) -> str:
    """Undoes Log::default_scope_sep, which many sites set to an underscore."""
    return "id." + name.removeprefix("id_") if name.startswith("id_") else name
