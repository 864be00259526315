"""Records as text, in the layouts of `idsd features`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from idsd.common.addresses import MAPPED_PREFIX, to_address
from idsd.common.errors import IdsdError
from idsd.features.attributes import BASIC, COLUMN, KDD_ATTRIBUTES, Attribute
from idsd.features.records import Records, joined

ROWS_AT_ONCE = 16_384  # each call of polars costs as much as a thousand rows
ENDS = ("ts", "src_ip", "src_port", "dest_ip", "dest_port")
# Outside this range Python writes an exponent, which polars may spell otherwise.
PLAIN_FLOATS = (1e-4, 1e16)


def header(layout: str, attributes: Sequence[Attribute]) -> Iterator[str]:
    if layout == "csv":
        yield ",".join([*ENDS, *(attribute.name for attribute in attributes)])
    elif layout == "arff":
        yield "@relation idsd"
        for attribute in attributes:
            kind = "{" + ",".join(attribute.symbols) + "}" if attribute.symbols else "numeric"
            yield f"@attribute {attribute.name} {kind}"
        yield "@data"


def gathered(batches: Iterable[Records]) -> Iterator[Records]:
    """Joins small batches. If they break off, it gives what it has, then raises."""
    waiting: list[Records] = []
    fault = None
    try:
        for records in filter(len, batches):
            waiting.append(records)
            if sum(map(len, waiting)) >= ROWS_AT_ONCE:
                yield joined(waiting)
                waiting = []
    except IdsdError as error:
        fault = error
    if waiting:
        yield joined(waiting)
    if fault:
        raise fault


def text(records: Records, layout: str, attributes: Sequence[Attribute]) -> str:
    """A line for each record. No value comes from a packet's text, so none needs escaping."""
    columns = {attribute.name: _column(records, attribute) for attribute in attributes}
    if layout in ("csv", "json"):
        columns = dict(zip(ENDS, _ends(records), strict=True)) | columns
    if layout == "kdd":
        return pl.DataFrame(columns).write_csv(include_header=False, float_precision=2)
    frame = pl.DataFrame({name: _as_python_spells(cells) for name, cells in columns.items()})
    if layout == "json":
        members = (
            f'"{name}": "{{}}"' if cells.dtype == pl.String else f'"{name}": {{}}'
            for name, cells in columns.items()
        )
        between = ("{" + ", ".join(members) + "}").split("{}")
        parts = [pl.lit(between[0])]
        for name, literal in zip(columns, between[1:], strict=True):
            parts += [pl.col(name), pl.lit(literal)]
        frame = frame.select(pl.concat_str(parts))
    return frame.write_csv(include_header=False, quote_style="never")


def _as_python_spells(cells: pl.Series) -> pl.Series:
    if cells.dtype == pl.Float64:
        sizes = np.abs(cells.to_numpy())
        if ((sizes >= PLAIN_FLOATS[1]) | ((sizes < PLAIN_FLOATS[0]) & (sizes > 0))).any():
            return pl.Series([str(value) for value in cells])
    return cells


def _ends(records: Records) -> list[pl.Series]:
    flows = records.observations
    return [
        pl.Series(flows["start"].round(6)),
        _addresses(flows["src"]),
        pl.Series(flows["src_port"].astype(np.int64)),
        _addresses(flows["dst"]),
        pl.Series(flows["dst_port"].astype(np.int64)),
    ]


def _addresses(packed: NDArray[np.uint8]) -> pl.Series:
    prefixes, octets = np.split(np.ascontiguousarray(packed), [len(MAPPED_PREFIX)], axis=1)
    frame = pl.DataFrame(octets, orient="row")
    texts = frame.select(pl.concat_str(pl.all(), separator=".")).to_series()
    ipv6 = np.flatnonzero((prefixes != np.frombuffer(MAPPED_PREFIX, np.uint8)).any(axis=1))
    if len(ipv6):
        distinct, codes = np.unique(packed[ipv6].view("V16").ravel(), return_inverse=True)
        spelled = pl.Series([str(to_address(address)) for address in distinct.tolist()])
        texts.scatter(ipv6, spelled.gather(codes))
    return texts


def _column(records: Records, attribute: Attribute) -> pl.Series:
    values = records.attributes[:, COLUMN[attribute.name]].astype(np.float64)
    if attribute.symbols:
        return pl.Series(attribute.symbols).gather(values.astype(np.uint32))
    if attribute.unit == "bytes" and attribute in BASIC:
        return pl.Series(np.ascontiguousarray(records.observations[attribute.name]))
    is_whole = attribute.unit == "bit" or (
        attribute in KDD_ATTRIBUTES and attribute.unit != "share"
    )
    return pl.Series(values.astype(np.int64) if is_whole else values.round(2))
