"""Splits a file into cells of text, whatever its format, without yet giving them a meaning."""

import csv
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import pandas as pd

from idsd.common.errors import IdsdError
from idsd.features.attributes import COLUMN, PROTOCOLS
from idsd.training.tables.cells import bare, column_name, opens_comment

DELIMITERS = ",;\t|"
MAX_LINES_ABOVE_TABLE = 1000
MAX_LINE_LENGTH = 100_000
MIN_CELLS = 10  # fewer make a title or a note; more make a row, though perhaps a faulty one

_ARFF_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Sheet:
    # Indexed by line number. The columns are categorical, so each distinct text is parsed once.
    cells: pd.DataFrame
    names: list[str] | None


def read_sheet(text: TextIO) -> Sheet:
    declared: list[str] = []
    lines = iter(lambda: text.readline(MAX_LINE_LENGTH), "")
    for above, line in enumerate(islice(lines, MAX_LINES_ABOVE_TABLE)):
        if "\0" in line:
            raise IdsdError("is not UTF-8 text: save it as CSV (UTF-8), or run `idsd features`")
        if attribute := _ARFF_ATTRIBUTE.match(line):
            declared.append(column_name(attribute[1]))
        elif line.lstrip().startswith("{"):
            if declared:
                raise IdsdError(f"row {above + 1}: sparse ARFF is not supported: save it dense")
            return _read_json_lines(text)
        elif line.strip() and (delimiter := _delimiter_of(line)):
            return _name_columns(_read_delimited(text, above, delimiter), declared)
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


def _read_delimited(text: TextIO, above: int, delimiter: str) -> pd.DataFrame:
    text.seek(0)
    for _ in range(above):
        text.readline(MAX_LINE_LENGTH)
    try:
        cells = pd.read_csv(
            text,
            sep=delimiter,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            raise IdsdError(
                f"row {above + int(found[2])} has {found[3]} columns, "
                f"but row {above + 1} has {found[1]}"
            ) from error
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            raise IdsdError(f"row {above + 1 + int(found[1])}: a quote is never closed") from error
        raise IdsdError(f"is no well-formed table: {str(error).strip()}") from error
    cells.index += above + 1
    return cells.astype("category")


def _name_columns(cells: pd.DataFrame, declared: list[str]) -> Sheet:
    first = [column_name(cell) for cell in cells.iloc[0]]
    has_names = sum(name in COLUMN for name in first) >= MIN_CELLS
    # pandas writes 0, 1, 2 ... above a table that has no names.
    is_numbered = _counts_up(first[-MIN_CELLS:])
    skipped = _rows_where(cells[0], opens_comment)
    blank = _rows_where(cells[0], lambda cell: not cell)
    for column in cells.columns[1:]:
        if blank.any():
            blank &= _rows_where(cells[column], lambda cell: not cell)
    if has_names or is_numbered:
        # Files that were joined repeat their header.
        skipped |= (cells.iloc[:, 1:] == cells.iloc[0, 1:]).all(axis=1)
    if declared and len(first) == len(declared) + 1:
        declared = [*declared, "label"]
    if declared and len(first) != len(declared):
        raise IdsdError(
            f"row {cells.index[0]} has {len(first)} columns, but {len(declared)} are declared"
        )
    return Sheet(cells[~(skipped | blank)], first if has_names else declared or None)


def _counts_up(cells: list[str]) -> bool:
    return cells[0].isdecimal() and cells == [str(int(cells[0]) + at) for at in range(len(cells))]


def _rows_where(column: pd.Series, test: Callable[[str], bool]) -> pd.Series:
    return column.isin([cell for cell in column.cat.categories if test(bare(cell))])


def _read_json_lines(text: TextIO) -> Sheet:
    text.seek(0)
    rows = {}
    for number, line in enumerate(text, 1):
        if line.strip():
            try:
                rows[number] = {name: str(value) for name, value in json.loads(line).items()}
            except (ValueError, AttributeError, RecursionError):
                raise IdsdError(f"row {number} is not one JSON object") from None
    cells = pd.DataFrame(list(rows.values()), index=list(rows)).fillna("").astype("category")
    return Sheet(cells, [column_name(name) for name in cells.columns])
