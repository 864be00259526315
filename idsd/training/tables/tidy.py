"""Reads a piece of a table quickly, if every cell is as a program would write it.

Any other piece is left to `untidy`, which knows people's spellings and words the messages.
"""

import json

import numpy as np
import polars as pl

from idsd.common.errors import IdsdError
from idsd.training.tables.cells import LARGEST, column_name, meaning, parse_label, parser_for
from idsd.training.tables.columns import label_column, wanted_attributes
from idsd.training.tables.formats import Layout, Piece
from idsd.training.tables.table import Table


def read_tidy(piece: Piece, layout: Layout, labelled: bool) -> Table | None:
    # A comment may look like a row.
    if layout.decimal_mark == "," or "#" in piece.text or "%" in piece.text:
        return None
    try:
        frame = _split(piece, layout)
        names = layout.names or [column_name(key) for key in frame.columns]
        if frame.height != piece.lines:
            return None
        table = _convert(frame, names, labelled)
    except (pl.exceptions.PolarsError, IdsdError, ValueError, RecursionError):
        return None
    if not layout.delimiter:
        layout.keys = frame.columns
    return table


def _split(piece: Piece, layout: Layout) -> pl.DataFrame:
    if not layout.delimiter:
        return _split_json(piece, layout)
    if not layout.names:
        raise ValueError("no row has shown the columns yet")
    numbers = {each.name for each in wanted_attributes(layout.names) if not each.symbols}
    names = layout.names + [""] * (len(layout.first) - len(layout.names))
    return pl.read_csv(
        piece.text.encode(),
        has_header=False,
        separator=layout.delimiter,
        schema={
            f"column_{at}": pl.Float64 if name in numbers else pl.String
            for at, name in enumerate(names, 1)
        },
    )


def _split_json(piece: Piece, layout: Layout) -> pl.DataFrame:
    """Takes the keys and types from the first row, and checks that every row has just those."""
    first = json.loads(piece.text[: piece.text.index("\n")])
    if not isinstance(first, dict) or layout.keys not in ([], list(first)):
        raise ValueError("other keys than in the rows before")
    schema = {key: pl.String if isinstance(it, str) else pl.Float64 for key, it in first.items()}
    frame = pl.read_ndjson(piece.text.encode(), schema=schema)
    if any(frame.null_count().row(0)) or piece.text.count(",") != piece.lines * (len(first) - 1):
        raise ValueError("other keys than in the first row")
    return frame


def _convert(frame: pl.DataFrame, names: list[str], labelled: bool) -> Table:
    wanted = wanted_attributes(names)
    columns = np.empty((len(wanted), frame.height), np.float32)
    for attribute, values in zip(wanted, columns, strict=True):
        cells = frame.to_series(names.index(attribute.name))
        if attribute.symbols:
            texts, codes = _distinct(cells)
            parse = parser_for(attribute, ".")
            values[:] = np.array([meaning(text, parse) for text in texts])[codes]
            continue
        if not cells.dtype.is_numeric():
            raise ValueError("no numbers")
        numbers = cells.to_numpy()  # NaN where a cell is empty
        largest = 1 if attribute.unit in ("bit", "share") else LARGEST
        if not 0 <= numbers.min() <= numbers.max() <= largest:
            raise ValueError("out of range")
        values[:] = numbers
    if not labelled:
        return Table(columns.T)
    texts, codes = _distinct(frame.to_series(names.index(label_column(names))))
    return Table.labelled(columns.T, [meaning(text, parse_label) for text in texts], codes)


def _distinct(cells: pl.Series) -> tuple[list[str], np.ndarray]:
    """The column's distinct texts, and each row's position among them."""
    if cells.dtype != pl.String or cells.has_nulls():
        raise ValueError("no texts")
    texts = cells.unique()
    return texts.to_list(), cells.cast(pl.Enum(texts)).to_physical().to_numpy()
