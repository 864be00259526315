"""Finds the attributes and the label among a table's columns."""

from collections.abc import Sequence

from idsd.common.errors import IdsdError
from idsd.features.attributes import ATTRIBUTES, COLUMN, KDD_ATTRIBUTES, PROTOCOLS, Attribute
from idsd.training.tables.cells import bare

# Where a table has several of these, the earliest in this list is used.
LABEL_NAMES = (
    *("label", "labels", "attack_type", "class", "kdd_class", "attack", "attack_class"),
    *("category", "outcome", "target"),
)


def wanted_attributes(names: list[str]) -> Sequence[Attribute]:
    last = max(COLUMN.get(name, 0) for name in names)
    wanted = ATTRIBUTES[: max(last + 1, len(KDD_ATTRIBUTES))]
    if absent := [each.name for each in wanted if each.name not in names]:
        raise IdsdError(f"the header lacks {', '.join(absent)}")
    if twice := [name for name in (*COLUMN, *LABEL_NAMES) if names.count(name) > 1]:
        raise IdsdError(f"the header has more than one column named {twice[0]}")
    return wanted


def label_column(names: list[str]) -> str:
    label_name = next((name for name in LABEL_NAMES if name in names), None)
    if label_name is None:
        raise IdsdError("has no labels: add a last column, named label if there is a header")
    return label_name


def names_by_position(cells: list[str], row: int) -> list[str]:
    """Without a header the 41 stand in the Cup's order, perhaps after addresses or a row number."""
    first = [bare(cell) for cell in cells]
    protocol = next((at for at, cell in enumerate(first) if at and cell in PROTOCOLS), 1)
    before = protocol - COLUMN["protocol_type"]
    names = [""] * before + [attribute.name for attribute in KDD_ATTRIBUTES]
    if len(first) < len(names):
        raise IdsdError(f"row {row} has {len(first)} columns, but {len(names)} are needed")
    # The label is the next word. NSL-KDD's difficulty is a number, and comes after it.
    after = first[len(names) :]
    if any(after):
        names += [""] * next((at for at, cell in enumerate(after) if cell[:1].isalpha()), 0)
        names.append("label")
    return names
