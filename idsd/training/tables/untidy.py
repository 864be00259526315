"""Reads a piece of a table as people and spreadsheets write it, and names any faulty cell."""

import io
import json
import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.features.attributes import COLUMN, KDD_ATTRIBUTES
from idsd.training.tables.cells import (
    bare,
    column_name,
    meaning,
    opens_comment,
    parse_label,
    parser_for,
)
from idsd.training.tables.columns import (
    LABEL_NAMES,
    label_column,
    names_by_position,
    wanted_attributes,
)
from idsd.training.tables.formats import Layout, Piece
from idsd.training.tables.table import Table

KNOWN = {*COLUMN, *LABEL_NAMES}
MAX_FIRST_KEYS = 2 * len(KNOWN)


def read_untidy(piece: Piece, layout: Layout, labelled: bool) -> Table | None:
    """None if the piece holds no row."""
    # Indexed by row number. The columns are categorical, so each distinct text is parsed once.
    cells = _split_delimited(piece, layout) if layout.delimiter else _split_json(piece, layout)
    if cells.empty:
        return None
    if layout.delimiter and not layout.names:
        layout.names = names_by_position(list(cells.iloc[0]), cells.index[0])
    names = layout.names or [column_name(key) for key in layout.keys]
    wanted = wanted_attributes(names)
    layout.decimal_mark = layout.decimal_mark or _decimal_mark(cells, names)
    attributes = np.empty((len(cells), len(wanted)), np.float32)
    for column, attribute in enumerate(wanted):
        parse = parser_for(attribute, layout.decimal_mark or ".")
        values, codes = _parse_column(cells, names, attribute.name, parse)
        attributes[:, column] = np.array(values, np.float32)[codes]
    if not labelled:
        return Table(attributes)
    labels, codes = _parse_column(cells, names, label_column(names), parse_label)
    return Table.labelled(attributes, labels, codes)


def _split_delimited(piece: Piece, layout: Layout) -> pd.DataFrame:
    # An empty row in front gives every piece the width of the file's first row.
    text = io.StringIO(layout.delimiter.join(['""'] * len(layout.first)) + "\n" + piece.text)
    above = piece.first_row - 2
    try:
        cells = pd.read_csv(
            text,
            sep=layout.delimiter,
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
                f"but row {layout.first_row} has {found[1]}"
            ) from error
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            raise IdsdError(f"row {above + 1 + int(found[1])}: a quote is never closed") from error
        raise IdsdError(f"is not a well-formed table: {str(error).strip()}") from error
    cells.index += above + 1
    cells = cells.astype("category")
    skipped = _rows_where(cells[0], opens_comment)
    blank = _rows_where(cells[0], lambda cell: not cell)
    for column in cells.columns[1:]:
        if blank.any():
            blank &= _rows_where(cells[column], lambda cell: not cell)
    if layout.has_header:
        # Files that were joined repeat their header.
        skipped |= (cells.iloc[:, 1:] == layout.first[1:]).all(axis=1)
    return cells[~(skipped | blank)]


def _rows_where(column: pd.Series, test: Callable[[str], bool]) -> pd.Series:
    return column.isin([cell for cell in column.cat.categories if test(bare(cell))])


def _split_json(piece: Piece, layout: Layout) -> pd.DataFrame:
    """Keeps the first row's keys, and any that idsd knows. Others would each add a column."""
    rows: dict[int, dict[str, str]] = {}
    kept = {*layout.keys}
    for number, line in enumerate(piece.text.split("\n"), piece.first_row):
        if line.strip():
            try:
                members = json.loads(line).items()
            except (ValueError, AttributeError, RecursionError):
                raise IdsdError(f"row {number} is not one JSON object") from None
            if not kept:
                kept = {key for key, _ in islice(members, MAX_FIRST_KEYS)}
            kept |= {key for key, _ in members if key not in kept and column_name(key) in KNOWN}
            rows[number] = {key: str(value) for key, value in members if key in kept}
    cells = pd.DataFrame(list(rows.values()), index=list(rows))
    layout.keys = list(dict.fromkeys([*layout.keys, *cells.columns]))
    return cells.reindex(columns=layout.keys, fill_value="").fillna("").astype("category")


def _decimal_mark(cells: pd.DataFrame, names: list[str]) -> str:
    """A share has no thousands, so the shares show whether 1,032 is a thousand or about one."""
    shares = [names.index(each.name) for each in KDD_ATTRIBUTES if each.unit == "share"]
    written = "".join("".join(cells.iloc[:, at].cat.categories) for at in shares)
    return "," if written.count(",") > written.count(".") else "." * ("." in written)


def _parse_column(
    cells: pd.DataFrame, names: list[str], name: str, parse: Callable[[str], Any]
) -> tuple[list[Any], NDArray[np.intp]]:
    """The column's distinct values, and each row's position among them."""
    at = names.index(name)
    codes, texts = pd.factorize(cells.iloc[:, at])
    values = []
    for code, text in enumerate(texts.tolist()):
        try:
            values.append(meaning(text, parse))
        except ValueError as error:
            row = cells.index[np.argmax(codes == code)]
            raise IdsdError(f"row {row}, column {at + 1} ({name}): {text[:40]!r} {error}") from None
    return values, codes
