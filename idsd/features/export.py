"""Records as text, in the layouts of `idsd features`."""

import json
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from idsd.common.addresses import to_address
from idsd.features.attributes import BASIC, COLUMN, KDD_ATTRIBUTES, Attribute
from idsd.features.records import Records

ENDS = ("ts", "src_ip", "src_port", "dest_ip", "dest_port")
Value = str | int | float


def header(layout: str, attributes: Sequence[Attribute]) -> Iterator[str]:
    if layout == "csv":
        yield ",".join([*ENDS, *(attribute.name for attribute in attributes)])
    elif layout == "arff":
        yield "@relation idsd"
        for attribute in attributes:
            kind = "{" + ",".join(attribute.symbols) + "}" if attribute.symbols else "numeric"
            yield f"@attribute {attribute.name} {kind}"
        yield "@data"


def lines(records: Records, layout: str, attributes: Sequence[Attribute]) -> Iterator[str]:
    """No value comes from a packet's text, so none needs quoting."""
    columns = [column(records, attribute) for attribute in attributes]
    if layout in ("csv", "json"):
        columns = [*ends(records), *columns]
    rows = zip(*columns, strict=True)
    if layout == "json":
        names = [*ENDS, *(attribute.name for attribute in attributes)]
        return (json.dumps(dict(zip(names, row, strict=True))) for row in rows)
    spell: Callable[[Value], str] = spell_as_kdd if layout == "kdd" else str
    return (",".join(map(spell, row)) for row in rows)


def spell_as_kdd(value: Value) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def ends(records: Records) -> list[list[Value]]:
    flows = records.observations
    return [
        flows["start"].round(6).tolist(),
        [str(to_address(address)) for address in flows["src"]],
        flows["src_port"].tolist(),
        [str(to_address(address)) for address in flows["dst"]],
        flows["dst_port"].tolist(),
    ]


def column(records: Records, attribute: Attribute) -> list[Value]:
    values = records.attributes[:, COLUMN[attribute.name]].astype(np.float64)
    if attribute.symbols:
        return [attribute.symbols[code] for code in values.astype(int).tolist()]
    if attribute.unit == "bytes" and attribute in BASIC:
        return list(records.observations[attribute.name].tolist())
    is_whole = attribute.unit == "bit" or (
        attribute in KDD_ATTRIBUTES and attribute.unit != "share"
    )
    return list((values.astype(np.int64) if is_whole else values.round(2)).tolist())
