"""Finds out a file's format, and cuts its text into pieces of whole rows."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TextIO

from idsd.common.errors import IdsdError
from idsd.features.attributes import COLUMN, PROTOCOLS
from idsd.training.tables.cells import column_name, opens_comment
from idsd.training.tables.columns import names_by_position

PIECE_CHARACTERS = 4 << 20
DELIMITERS = ",;\t|"
MAX_LINES_ABOVE_TABLE = 1000
MAX_LINE_LENGTH = 100_000
MIN_CELLS = 10  # fewer make a title or a note; more make a row, though perhaps a faulty one

ARFF_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.IGNORECASE)


@dataclass(slots=True)
class Layout:
    """What the rows so far have shown of a file."""

    delimiter: str = ""  # JSON lines have none
    first: list[str] = field(default_factory=list)  # the cells of the header, or of the first row
    first_row: int = 1
    has_header: bool = False
    names: list[str] = field(default_factory=list)  # of delimited columns
    keys: list[str] = field(default_factory=list)  # of JSON objects
    decimal_mark: str = ""


class Piece(NamedTuple):
    text: str  # whole lines, each with its line end
    first_row: int
    lines: int


def read_pieces(text: TextIO) -> tuple[Layout, Iterator[Piece]]:
    declared: list[str] = []
    title_row = 0  # the first that is not blank
    lines = iter(lambda: text.readline(MAX_LINE_LENGTH), "")
    for above, line in enumerate(islice(lines, MAX_LINES_ABOVE_TABLE)):
        if "\0" in line:
            raise IdsdError("is not UTF-8 text: save it as CSV (UTF-8), or run `idsd features`")
        if attribute := ARFF_ATTRIBUTE.match(line):
            declared.append(column_name(attribute[1]))
        elif line.lstrip().startswith("{"):
            if declared:
                raise IdsdError(f"row {above + 1}: sparse ARFF is not supported: save it dense")
            if title_row:  # it may be a row that has lost its start
                raise IdsdError(f"row {title_row} is not one JSON object")
            return Layout(), cut_pieces(text, line, above + 1, may_span_lines=False)
        elif line.strip() and (delimiter := _delimiter_of(line)):
            if re.search(rf'(^|{re.escape(delimiter)})"[^"]*$', line) and line.count('"') % 2:
                line = _closed(line, text)  # its last cell has a line break
            layout = _layout(line, above + 1, delimiter, declared)
            if layout.has_header:
                return layout, cut_pieces(text, "", above + 2, may_span_lines=True)
            return layout, cut_pieces(text, line, above + 1, may_span_lines=True)
        if line.strip():
            title_row = title_row or above + 1
    raise IdsdError("holds no rows with the 41 KDD attributes: `idsd features` makes them")


def _delimiter_of(line: str) -> str | None:
    """The delimiter, if this line is the header or a row."""
    delimiter = max(DELIMITERS, key=line.count)
    if delimiter not in line:
        delimiter = " "
    written = next(csv.reader([line.lstrip(" ")], delimiter=delimiter))
    cells = [column_name(cell) for cell in written]
    if sum(cell in COLUMN for cell in cells) >= MIN_CELLS:
        return delimiter
    numbers = sum(cell[:1].isdigit() for cell in cells)
    # A row that is cut short must be reported, not passed over as a title.
    is_row = numbers >= MIN_CELLS or (cells[0].isdigit() and set(cells[1:2]) & set(PROTOCOLS))
    return delimiter if is_row and not opens_comment(written[0]) else None


def _layout(line: str, row: int, delimiter: str, declared: list[str]) -> Layout:
    try:
        rows = csv.reader(io.StringIO(line), delimiter=delimiter, skipinitialspace=True)
        written = next(rows)
    except csv.Error as error:
        raise IdsdError(f"is not a well-formed table: {error}") from error
    if line.count('"') % 2 and "\n" in written[-1]:
        raise IdsdError(f"row {row}: a quote is never closed")
    first = [column_name(cell) for cell in written]
    has_names = sum(name in COLUMN for name in first) >= MIN_CELLS
    # pandas writes 0, 1, 2 ... above a table that has no names.
    has_header = has_names or _counts_up(first[-MIN_CELLS:])
    if declared and len(first) == len(declared) + 1:
        declared = [*declared, "label"]
    if declared and len(first) != len(declared):
        raise IdsdError(f"row {row} has {len(first)} columns, but {len(declared)} are declared")
    names = first if has_names else declared
    if not names and not has_header:
        with suppress(IdsdError):  # raised again later, unless a longer row shows the true fault
            names = names_by_position(written, row)
    return Layout(delimiter, written, row, has_header, names)


def _counts_up(cells: list[str]) -> bool:
    return cells[0].isdecimal() and cells == [str(int(cells[0]) + at) for at in range(len(cells))]


def cut_pieces(text: TextIO, start: str, row: int, *, may_span_lines: bool) -> Iterator[Piece]:
    while piece := start + text.read(PIECE_CHARACTERS):
        rest = text.readline(PIECE_CHARACTERS)
        if len(rest) == PIECE_CHARACTERS:
            row += piece.count("\n")
            raise IdsdError(f"row {row} has over {PIECE_CHARACTERS:,} characters, the limit")
        piece = _closed(piece + rest, text) if may_span_lines else piece + rest
        piece += "" if piece.endswith("\n") else "\n"
        lines = piece.count("\n")
        yield Piece(piece, row, lines)
        start, row = "", row + lines


def _closed(lines: str, text: TextIO) -> str:
    """Adds the lines over which a quoted cell goes on."""
    if '"' not in lines:  # far quicker than counting
        return lines
    quotes, added, room = lines.count('"'), [], MAX_LINE_LENGTH
    while quotes % 2 and room > 0 and (line := text.readline(PIECE_CHARACTERS)):
        added.append(line)
        quotes, room = quotes + line.count('"'), room - len(line)
    return lines + "".join(added)
