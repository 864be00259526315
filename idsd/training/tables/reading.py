"""Finds the attributes and the label among a file's columns, and checks every value."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.common.memory import memory_limit_bytes
from idsd.features.attributes import ATTRIBUTES, COLUMN, KDD_ATTRIBUTES, PROTOCOLS
from idsd.training.tables.cells import MISSING, bare, parse_label, parser_for
from idsd.training.tables.formats import Sheet, read_sheet
from idsd.training.tables.labels import class_of
from idsd.training.tables.table import Table

GZIP_MAGIC = b"\x1f\x8b"
MEMORY_PER_TEXT_BYTE = 5  # at the peak of parsing; the Cup's files take nearly 4
CHUNK_BYTES = 1 << 20
# Where a table has several of these, the earliest in this list is used.
LABEL_NAMES = (
    *("label", "labels", "attack_type", "class", "kdd_class", "attack", "attack_class"),
    *("category", "outcome", "target"),
)


def read_tables(paths: Sequence[str | Path], *, labelled: bool) -> Table:
    """Joins the files' rows in order; `-` is standard input.

    A context attribute is kept if every file has it. Labels are read only if `labelled`.
    """
    tables = [_read_table(str(path), labelled) for path in paths]
    width = min(table.attributes.shape[1] for table in tables)
    attributes = np.concatenate([table.attributes[:, :width] for table in tables])
    if not labelled:
        return Table(attributes)
    return Table(
        attributes,
        np.concatenate([table.truth for table in tables]),
        np.concatenate([table.types for table in tables]),
    )


def _read_table(path: str, labelled: bool) -> Table:
    name = "standard input" if path == "-" else path
    try:
        stream = _open(path, memory_limit_bytes() // MEMORY_PER_TEXT_BYTE)
        with io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as text:
            return _parse(read_sheet(text), labelled)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise IdsdError(f"{name}: the gzip file is damaged or cut off: copy it again") from error
    except OSError as error:
        raise IdsdError(f"cannot read {name}: {error.strerror}") from error
    except IdsdError as error:
        raise IdsdError(f"{name}: {error}") from error


def _open(path: str, max_bytes: int) -> Any:
    """The table as a seekable stream, unless it has more than `max_bytes` uncompressed."""
    too_large = IdsdError(
        f"has over {max_bytes // 10**6:,} MB of text, the most that fits in memory here: "
        "split it, or use a sample of its rows"
    )
    if path != "-" and Path(path).stat().st_size > max_bytes:
        raise too_large
    content = io.BytesIO()
    with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            content.write(chunk)
            if content.tell() > max_bytes:
                raise too_large
    content.seek(0)
    if content.getbuffer()[: len(GZIP_MAGIC)] != GZIP_MAGIC:
        return content
    stream = gzip.GzipFile(fileobj=content, mode="rb")
    while stream.read(CHUNK_BYTES):
        if stream.tell() > max_bytes:
            raise too_large
    stream.seek(0)
    return stream


def _parse(sheet: Sheet, labelled: bool) -> Table:
    if sheet.cells.empty:
        raise IdsdError("holds a header but no rows")
    names = sheet.names or _names_by_position(sheet.cells)
    last = max(COLUMN.get(name, 0) for name in names)
    wanted = ATTRIBUTES[: max(last + 1, len(KDD_ATTRIBUTES))]
    if absent := [each.name for each in wanted if each.name not in names]:
        raise IdsdError(f"the header lacks {', '.join(absent)}")
    if twice := [name for name in (*COLUMN, *LABEL_NAMES) if names.count(name) > 1]:
        raise IdsdError(f"the header has more than one column named {twice[0]}")

    decimal_mark = _decimal_mark(sheet.cells, names)
    attributes = np.empty((len(sheet.cells), len(wanted)), np.float32)
    for column, attribute in enumerate(wanted):
        parse = parser_for(attribute, decimal_mark)
        values, codes = _parse_column(sheet.cells, names, attribute.name, parse)
        attributes[:, column] = np.array(values, np.float32)[codes]
    if not labelled:
        return Table(attributes)

    label_name = next((name for name in LABEL_NAMES if name in names), None)
    if label_name is None:
        raise IdsdError("has no labels: add a last column, named label if there is a header")
    labels, codes = _parse_column(sheet.cells, names, label_name, parse_label)
    classes = np.array([class_of(label) for label in labels], np.uint8)
    return Table(attributes, classes[codes], np.array(labels)[codes])


def _names_by_position(cells: pd.DataFrame) -> list[str]:
    """Without a header the 41 stand in the Cup's order, perhaps after addresses or a row number."""
    first = [bare(cell) for cell in cells.iloc[0]]
    protocol = next((at for at, cell in enumerate(first) if at and cell in PROTOCOLS), 1)
    before = protocol - COLUMN["protocol_type"]
    names = [""] * before + [attribute.name for attribute in KDD_ATTRIBUTES]
    if len(first) < len(names):
        raise IdsdError(
            f"row {cells.index[0]} has {len(first)} columns, but {len(names)} are needed"
        )
    # The label is the next word. NSL-KDD's difficulty is a number, and comes after it.
    after = first[len(names) :]
    if any(after):
        names += [""] * next((at for at, cell in enumerate(after) if cell[:1].isalpha()), 0)
        names.append("label")
    return names


def _decimal_mark(cells: pd.DataFrame, names: list[str]) -> str:
    """A share has no thousands, so the shares show whether 1,032 is a thousand or about one."""
    shares = [names.index(each.name) for each in KDD_ATTRIBUTES if each.unit == "share"]
    written = "".join("".join(cells.iloc[:, at].cat.categories) for at in shares)
    return "," if written.count(",") > written.count(".") else "."


def _parse_column(
    cells: pd.DataFrame, names: list[str], name: str, parse: Callable[[str], Any]
) -> tuple[list[Any], NDArray[np.intp]]:
    """The column's distinct values, and each row's position among them."""
    at = names.index(name)
    codes, texts = pd.factorize(cells.iloc[:, at])
    values = []
    for code, text in enumerate(texts.tolist()):
        try:
            if (cell := bare(text)) in MISSING:
                raise ValueError("leaves the value out: fill it in, or drop the row")
            values.append(parse(cell))
        except ValueError as error:
            row = cells.index[np.argmax(codes == code)]
            raise IdsdError(f"row {row}, column {at + 1} ({name}): {text[:40]!r} {error}") from None
    return values, codes
