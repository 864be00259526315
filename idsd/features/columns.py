"""How an attribute is declared: its name, its meaning, and how its column is filled."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from idsd.common.table import TableUse
from idsd.flows.observation import ObservationArray

Column = NDArray[Any]
# By name: what the stages measured, the attributes so far, and the fields of the observations.
Values = Mapping[str, Column]
# symbol: a position in `symbols`. bit: 0 or 1. share: 0 to 1. The rest have no upper bound.
Unit = Literal["symbol", "bit", "share", "count", "bytes", "seconds", "per second"]


class Attribute(Struct, frozen=True):
    name: str
    unit: Unit
    meaning: str
    formula: Callable[[Values], Column] | None = None  # if None, the value of the same name
    symbols: tuple[str, ...] = ()
    sentence: Callable[[float], str] | None = None  # says a value as the reason for an alert


class HasTables(Protocol):
    def tables(self) -> Mapping[str, TableUse]: ...


class Stage(HasTables, Protocol):
    """State across connections. It takes observations in clock order, one by one."""

    def measure(self, observations: ObservationArray) -> Values:
        """Adds a batch, and gives named values as they stood just after each of its rows."""


def share(part: Column, whole: Column) -> Column:
    """The ratio, with two decimals as KDD's rates have. At most 1, and 0 if `whole` is 0."""
    percent = np.rint(100 * part.astype(np.float32) / np.maximum(whole, 1e-3, dtype=np.float32))
    return np.minimum(percent, 100) * (whole > 1e-3) / 100


def of_source(values: Values, field: str) -> Column:
    """An observation's field at the end that acts, such as "port" or "packets"."""
    return of_end(values, values[f"src_{field}"], values[f"dst_{field}"])


def of_target(values: Values, field: str) -> Column:
    return of_end(values, values[f"dst_{field}"], values[f"src_{field}"])


def of_end(values: Values, usual: Column, if_reversed: Column) -> Column:
    is_reversed = values["reversed"]
    return np.where(is_reversed, if_reversed, usual) if np.count_nonzero(is_reversed) else usual
