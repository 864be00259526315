"""Reads the rows of a Zeek log in the order of the file, and follows its headers."""

import codecs
from collections.abc import Collection, Iterator
from contextlib import suppress

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.capture.stream import Stream, UnusableError
from idsd.capture.zeek.cells import SHARED_COLUMNS, Cells, LogType
from idsd.capture.zeek.conn import CONN
from idsd.capture.zeek.dns import DNS
from idsd.capture.zeek.splitting import BAD_JSON, NO_FAULT, Splitter

LOG_TYPES = (CONN, DNS)
MAX_LINE_BYTES = 1 << 20
MAX_HEADER_LINES = 100  # among which a log must show its type
ROWS_PER_BATCH = 8192
LABEL_SEPARATOR = "   "  # some published logs append their label columns with three spaces


def is_log(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"#", b"{")) or b'\n{"' in head


def read_log(stream: Stream) -> Iterator[NDArray[np.void]]:
    """Checks the log's type at once, and reads the rows as the result is iterated."""
    reader = LogReader(stream)

    def batches() -> Iterator[NDArray[np.void]]:
        while (rows := reader.read()) is not None:
            yield rows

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


class _Header:
    """What the header lines have said so far. Logs that were joined have several headers."""

    def __init__(self) -> None:
        self.separator, self.unset, self.path = "\t", "-", ""
        self.fields: list[str] = []
        self.spaced_labels = False

    def read(self, raw: bytes) -> bool:
        """Returns whether the line names the fields."""
        line = raw.removeprefix(codecs.BOM_UTF8).decode(errors="replace").strip()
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
    """Each `read` gives a batch of LOG_ROW or LOOKUP. Bad lines are told to the stream."""

    def __init__(self, stream: Stream, skip_lines: int = 0) -> None:
        self.lines_read = 0
        self._stream = stream
        self._skip_lines = skip_lines
        self._header = _Header()
        self._header_problem = "it is no JSON object, and no #fields line comes before it"
        self._in_long_line = False
        self._use(_recognise(stream))

    def read(self, *, growing: bool = False) -> NDArray[np.void] | None:
        """None at the end. In a `growing` file, a line without its line feed is left for later."""
        stream = self._stream
        while True:
            if stream.pending and not self._in_long_line:
                rows, used = self._take(stream.pending)
                stream.consume(used)
                if rows is not None:
                    return rows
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

    def _use(self, log_type: LogType) -> None:
        self._type = log_type
        self._columns = (*log_type.required, *log_type.optional)
        self._splitter = Splitter(self._columns)

    def _take(self, data: memoryview) -> tuple[NDArray[np.void] | None, int]:
        """Reads rows, or else a header line. Also returns the bytes that were used."""
        skipped = self._skip_lines - self.lines_read
        room = min(skipped if skipped > 0 else len(data) // 32 + 1, ROWS_PER_BATCH)
        spans = np.zeros((room, len(self._columns), 2), np.intc)
        lines, faults = np.zeros((2, room), np.intc)
        count, lines_used, used = self._splitter.split(data, spans, lines, faults)
        lines += self.lines_read
        self.lines_read += lines_used
        if not used and (used := bytes(data[:MAX_LINE_BYTES]).find(b"\n") + 1):
            self.lines_read += 1
            if self._header.read(bytes(data[:used])):
                self._take_fields()
        first = int(np.searchsorted(lines[:count], self._skip_lines, "right"))
        if first == count:
            return None, used
        cells = Cells(data, spans[first:count], self._columns)
        return self._convert(cells, lines[first:count], faults[first:count]), used

    def _convert(
        self, cells: Cells, lines: NDArray[np.intc], faults: NDArray[np.intc]
    ) -> NDArray[np.void]:
        def describe(row: int) -> str:
            if faults[row] == NO_FAULT:
                problem = cells.problem(row)
            elif faults[row] == BAD_JSON:
                problem = "it is not one whole JSON object"
            else:
                problem = self._header_problem or (
                    f"it has {faults[row]} columns, and #fields names {len(self._header.fields)}"
                )
            return f"line {lines[row]}: {problem}"

        rows = self._type.convert(cells)
        bad = cells.bad | (faults != NO_FAULT)
        if not bad.any():
            return rows
        self._stream.skip_lines(int(bad.sum()), map(describe, np.flatnonzero(bad).tolist()))
        return rows.compress(~bad)

    def _take_fields(self) -> None:
        header, columns = self._header, []
        try:
            self._use(_log_type(header.path, header.fields, is_json=False))
        except UnusableError as error:
            self._header_problem = f"its part of the file {error.reason}"
        else:
            self._header_problem = ""
            wanted = {name: position for position, name in enumerate(self._columns)}
            columns = [wanted.pop(name, -1) for name in header.fields]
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


def _recognise(stream: Stream) -> LogType:
    header = _Header()
    try:
        for line in first_lines(stream):
            if header.read(line):
                return _log_type(header.path, header.fields, is_json=False)
            with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
                row = msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=dict)
                return _log_type(str(row.get("_path", "")), [*map(_dotted, row)], is_json=True)
    except UnusableError as error:
        raise UnusableError(error.reason, stream.name) from None
    raise UnusableError("has no #fields line and no JSON row, so it is no Zeek log", stream.name)


def _log_type(path: str, fields: Collection[str], *, is_json: bool) -> LogType:
    wanted = " and ".join(f"{log_type.name}.log" for log_type in LOG_TYPES)
    for log_type in LOG_TYPES:
        is_marked = any(marker in fields for marker in log_type.markers)
        # Filters add suffixes to the path, as in conn-2.
        if path.startswith(log_type.name) if path else is_marked:
            required = SHARED_COLUMNS if is_json else log_type.required
            if missing := [name for name in required if name not in fields]:
                raise UnusableError(
                    f"has no {', '.join(missing)}, so it is not a whole Zeek {log_type.name}.log"
                )
            return log_type
    raise UnusableError(f"is another log; of Zeek's logs, {wanted} are read")


def _dotted(name: str) -> str:
    """Undoes Log::default_scope_sep, which many sites set to an underscore."""
    return "id." + name.removeprefix("id_") if name.startswith("id_") else name
