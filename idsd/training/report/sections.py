"""What a report holds, whatever form it is written in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Cell = str | int | float | None
Row = dict[str, Cell]

# Any other float is a share from 0 to 1, and is shown as a percentage.
FORMATS = {
    "cost": "{:.4f}",
    "C": "{:g}",
    "gamma": "{:.3g}",
    "acuity": "{:g}",
    "cutoff": "{:g}",
    "similarity": "{:g}",
    "seconds": "{:.1f}",
    "milliseconds": "{:.1f}",
}


@dataclass(frozen=True, slots=True)
class Figures:
    """A table. `key` names it in JSON."""

    key: str
    title: str
    rows: Sequence[Row]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows for column in row))

    @property
    def headings(self) -> list[str]:
        return [column.replace("_", " ") for column in self.columns]

    @property
    def texts(self) -> list[list[str]]:
        return [[show(column, row.get(column)) for column in self.columns] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        return [not any(isinstance(row.get(at), str) for row in self.rows) for at in self.columns]


@dataclass(frozen=True, slots=True)
class Plot:
    caption: str
    draw: Callable[[Any], None]  # on matplotlib's Axes, and only if a page is asked for
    inches: tuple[float, float] = (5.2, 3.9)


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    summary: str
    tables: Sequence[Figures] = ()
    plots: Sequence[Plot] = ()


def show(column: str, cell: Cell) -> str:
    match cell:
        case None:
            return "-"
        case str():
            return cell
        case int():
            return f"{cell:,}"
        case _:
            return FORMATS.get(column.rpartition("_")[2], "{:.2%}").format(cell)
