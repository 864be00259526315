"""Reads any table piece by piece, whatever its columns: delimited text, ARFF or JSON lines."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.detect.columns import Cells
from idsd.detect.parts import Rows
from idsd.training.general.values import cells_of, decimal_mark, value_of
from idsd.training.tables.cells import column_name, opens_comment
from idsd.training.tables.formats import ARFF_ATTRIBUTE, DELIMITERS, Piece, cut_pieces

MAX_COLUMNS = 2000
SAMPLED_LINES = 200  # from which the delimiter, the decimal mark and the keys of JSON are found
_ARFF_DATA = re.compile(r"^[ \t]*@data.*\n", re.IGNORECASE | re.MULTILINE)
_ARFF_START = re.compile(r"^[ \t]*@(relation|attribute)\s", re.IGNORECASE | re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)


class Rowset(NamedTuple):
    """Some rows of a table."""

    columns: dict[str, Cells]
    lines: Rows  # where each row stands in its file


@dataclass(slots=True)
class _Form:
    names: list[str]
    delimiter: str = ""  # JSON lines have none
    header: str = ""  # the line, which joined files repeat
    quote: str = '"'
    decimal_mark: str = ""
    lines_above: int = 0


def read_rowsets(
    text: TextIO, choose: Callable[[list[str]], list[str]] = lambda names: names
) -> Iterator[Rowset]:
    """`choose` is given the names of the table's columns, and returns those to read."""
    pieces = cut_pieces(text, "", 1, may_span_lines=True)
    first = next(pieces, Piece("", 1, 0))
    form = _find_form(first.text)
    if len(form.names) > MAX_COLUMNS:
        raise IdsdError(f"has {len(form.names):,} columns, and the limit is {MAX_COLUMNS:,}")
    wanted, above = choose(form.names), form.lines_above
    rest = Piece(first.text.split("\n", above)[-1], above + 1, first.lines - above)
    has_rows = False
    for piece in chain([rest], pieces):
        rows = _delimited(piece, form) if form.delimiter else _json_rows(piece, form)
        if len(rows):
            has_rows, mark = True, form.decimal_mark or "."
            yield Rowset(
                {name: cells_of(rows[name], mark) for name in wanted}, np.array(rows.index)
            )
    if not has_rows:
        raise IdsdError("holds a header but no rows")


def _find_form(text: str) -> _Form:
    if "\0" in text:
        raise IdsdError("is not UTF-8 text: save it as CSV (UTF-8), or run `idsd features`")
    lines = text.split("\n", SAMPLED_LINES)[:-1]
    if _ARFF_START.search("\n".join(lines)) and (data := _ARFF_DATA.search(text)):
        return _arff_form(text[: data.end()], text[data.end() :])
    if text.lstrip().startswith("{"):
        keys = (key for at, line in enumerate(lines, 1) for key in _json_object(line, at))
        return _Form(list(dict.fromkeys(keys)), decimal_mark=".")
    return _delimited_form(lines)


def _arff_form(head: str, rows: str) -> _Form:
    if re.search(r"^\s*\{", rows, re.MULTILINE):
        raise IdsdError("sparse ARFF is not supported: save it dense")
    names = [found[1] for line in head.split("\n") if (found := ARFF_ATTRIBUTE.match(line))]
    delimiter, quote = max(",\t", key=rows.count), max("'\"", key=rows.count)
    return _Form(_distinct_names(names), delimiter, "", quote, ".", head.count("\n"))


def _delimited_form(lines: list[str]) -> _Form:
    filled = {at: it for at, it in enumerate(lines) if it.strip() and not opens_comment(it[:8])}

    def split(delimiter: str) -> dict[int, list[str]]:
        return {at: _cells(line, delimiter) for at, line in filled.items()}

    def fit(delimiter: str) -> tuple[int, int]:
        """How many lines have the commonest number of cells, and that number."""
        widths = Counter(len(cells) for cells in split(delimiter).values() if len(cells) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    delimiter = max(DELIMITERS, key=fit)
    if 2 * fit(delimiter)[0] < len(filled):
        delimiter = max(delimiter, " ", key=fit)
    rows, width = split(delimiter), fit(delimiter)[1]
    # A title or a note fills few cells, even where a spreadsheet has padded it.
    full = (at for at, it in rows.items() if sum(map(bool, it)) > max(width // 2, 1))
    if not width or (start := next(full, None)) is None:
        raise IdsdError("holds no table: it needs rows of two columns or more")
    first = rows[start]
    mark = decimal_mark(cell for at, cells in rows.items() if at > start for cell in cells)
    numbers = [value for cell in first if isinstance(value := value_of(cell, mark or "."), float)]
    numbers = [each for each in numbers if not np.isnan(each)]
    # pandas writes 0, 1, 2 ... above columns that have no names.
    if numbers and (len(numbers) < 3 or numbers != list(range(len(numbers)))):
        return _Form(_distinct_names([""] * len(first)), delimiter, "", '"', mark, start)
    return _Form(_distinct_names(first), delimiter, lines[start], '"', mark, start + 1)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise IdsdError(f"is not a well-formed table: {error}") from error


def _distinct_names(cells: list[str]) -> list[str]:
    """A column without a name is called by its number, and a second `x` is `x_2`."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells[: MAX_COLUMNS + 1], 1):
        name = base = printable(column_name(cell)) or f"column_{number}"
        copy = 1
        while name in names:
            name = f"{base}_{(copy := copy + 1)}"
        names[name] = None
    return [*names, *cells[MAX_COLUMNS + 1 :]]


def _delimited(piece: Piece, form: _Form) -> pd.DataFrame:
    text = piece.text
    if form.header:
        text = text.replace("\ufeff", "").replace(f"{form.header}\n", "\n")
    if "#" in text or "%" in text:
        text = _COMMENT.sub(
            lambda it: "" if opens_comment(it[0].split(form.delimiter)[0]) else it[0], text
        )
    # pandas would fill up a row that is cut short, so every row's cells are counted first.
    gaps = len(form.names) - 1
    lines = text.split("\n")[:-1]
    numbers = np.arange(len(lines)) + piece.first_row
    if form.quote in text or any(line.count(form.delimiter) != gaps for line in lines):
        text, numbers = _whole_rows(lines, piece.first_row, form)
    if not len(numbers):
        return pd.DataFrame()
    rows = _parse(text, form)
    if not form.decimal_mark:
        texts = (
            rows[name].dropna()[:SAMPLED_LINES] for name in rows if rows[name].dtype.kind == "O"
        )
        if decimal_mark(str(cell) for cells in texts for cell in cells) == ",":
            form.decimal_mark = ","
            rows = _parse(text, form)
    if len(rows) != len(numbers):
        raise IdsdError(f"the quotes from row {piece.first_row} on do not match: correct them")
    rows.index = pd.Index(numbers)
    return rows.dropna(how="all")


def _whole_rows(lines: list[str], first_row: int, form: _Form) -> tuple[str, Rows]:
    """The rows that are not blank, and where each begins."""
    reader = csv.reader(
        (f"{line.strip(' ')}\n" for line in lines),
        delimiter=form.delimiter,
        quotechar=form.quote,
        skipinitialspace=True,
    )
    kept, numbers, start = [], [], 0
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                if len(cells) != len(form.names):
                    raise IdsdError(
                        f"row {first_row + start} has {len(cells)} columns, "
                        f"but the table has {len(form.names)}"
                    )
                kept.append("\n".join(lines[start : reader.line_num]).strip(" "))
                numbers.append(first_row + start)
            start = reader.line_num
    except csv.Error as error:
        raise IdsdError(f"row {first_row + start}: a quote is never closed") from error
    return "\n".join(kept), np.array(numbers, np.intp)


def _parse(text: str, form: _Form) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.StringIO(text),
            sep=form.delimiter,
            quotechar=form.quote,
            names=form.names,
            index_col=False,
            dtype=object if form.decimal_mark == "," else None,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise IdsdError(f"is not a well-formed table: {str(error).strip()}") from error


def _json_rows(piece: Piece, form: _Form) -> pd.DataFrame:
    rows = {
        number: [None if (it := found.get(name)) is None else str(it) for name in form.names]
        for number, line in enumerate(piece.text.split("\n"), piece.first_row)
        if (found := _json_object(line, number))
    }
    return pd.DataFrame([*rows.values()], [*rows], form.names, object)


def _json_object(line: str, number: int) -> dict[str, Any]:
    try:
        members = json.loads(line).items() if line.strip() else ()
    except (ValueError, AttributeError, RecursionError):
        raise IdsdError(f"row {number} is not one JSON object") from None
    return {printable(column_name(key)): value for key, value in members}
