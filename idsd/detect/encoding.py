"""From attributes to the numbers that a scorer sees.

Attributes and symbols go by name, so a saved model still loads when their order changes.
"""

from functools import cached_property

import numpy as np

from idsd.common.errors import IdsdError
from idsd.detect.conventions import CONVENTION_INPUTS, kdd_column
from idsd.detect.parts import Floats, Part, Rows, floats, require
from idsd.detect.runs import find_runs
from idsd.features.attributes import ATTRIBUTES, COLUMN

NO_CAP = 1e12  # keeps squared distances finite in float32


class Input(Part, frozen=True, tag_field="kind"):
    """One attribute's columns."""

    attribute: str

    def __post_init__(self) -> None:
        require(self.attribute in COLUMN, f"this idsd has no attribute {self.attribute!r}")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.attribute,)

    def encode(self, values: Floats, out: Floats) -> None:
        """Fills `out`, which has a row for each of `names` and a column for each value."""
        raise NotImplementedError


class Number(Input, frozen=True, tag="number"):
    """Caps the value, takes its bin among `edges` and log1p if asked, then centres and scales."""

    cap: float = NO_CAP
    edges: tuple[float, ...] = ()
    log: bool = False
    centre: float = 0.0
    scale: float = 1.0

    def encode(self, values: Floats, out: Floats) -> None:
        (column,) = out
        column[:] = values
        np.clip(column, 0, self.cap, out=column)
        if self.edges:
            column[:] = np.searchsorted(floats(self.edges), column)
        if self.log:
            column += 1  # log is vectorised, and log1p is not
            np.log(column, out=column)
        if self.centre:
            column -= self.centre
        if self.scale != 1:
            column *= self.scale


class OneHot(Input, frozen=True, tag="one_hot"):
    """A column for each of `symbols`: `scale` where the value is that symbol, and else 0."""

    symbols: tuple[str, ...]
    scale: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_symbols(self.attribute, self.symbols)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{self.attribute}={symbol}" for symbol in self.symbols)

    @cached_property
    def _positions(self) -> Floats:
        known = ATTRIBUTES[COLUMN[self.attribute]].symbols
        return floats([known.index(symbol) for symbol in self.symbols])[:, None]

    def encode(self, values: Floats, out: Floats) -> None:
        out[:] = np.ascontiguousarray(values) == self._positions
        if self.scale != 1:
            out *= self.scale


class Coded(Input, frozen=True, tag="coded"):
    """One column that holds the symbol's number in `codes`, or 0."""

    codes: dict[str, float]

    def __post_init__(self) -> None:
        super().__post_init__()
        require_symbols(self.attribute, tuple(self.codes))

    @cached_property
    def _by_position(self) -> Floats:
        known = ATTRIBUTES[COLUMN[self.attribute]].symbols
        return floats([self.codes.get(symbol, 0) for symbol in known])

    def encode(self, values: Floats, out: Floats) -> None:
        out[0] = self._by_position.take(values.astype(np.intp), mode="clip")


class Encoding(Part, frozen=True):
    inputs: tuple[Number | OneHot | Coded, ...]
    kdd_conventions: bool = False

    def __post_init__(self) -> None:
        require(self.names, "an encoding has no inputs")

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.attribute for each in self.inputs))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """One for each column that `encode` gives."""
        return tuple(name for each in self.inputs for name in each.names)

    @cached_property
    def _ends(self) -> list[int]:
        return list(np.cumsum([len(each.names) for each in self.inputs]))

    @cached_property
    def _caps(self) -> tuple[list[int], Floats]:
        """The columns that it reads, each with the value above which all are the same to it."""
        caps = dict.fromkeys(self.attributes, 0.0)
        for each in self.inputs:
            cap = each.cap if isinstance(each, Number) and not self.kdd_conventions else NO_CAP
            caps[each.attribute] = max(caps[each.attribute], cap)
        caps |= dict.fromkeys(CONVENTION_INPUTS if self.kdd_conventions else (), NO_CAP)
        return [COLUMN[name] for name in caps], floats(list(caps.values()))

    def encode_runs(self, attributes: Floats, rows: Rows) -> tuple[Floats, Rows]:
        """Encodes one row of each run of equal ones, and gives each of `rows` its run.

        In a flood or a scan most rows equal the one before, and need not be judged again.
        """
        require_columns(attributes, self.attributes)
        columns, caps = self._caps
        firsts, runs = find_runs(attributes, rows, np.array(columns, np.intp), caps)
        return self.encode(attributes, rows[firsts]), runs

    def encode(self, attributes: Floats, rows: Rows | slice = slice(None)) -> Floats:
        """Gives [rows, names], stored column by column."""
        require_columns(attributes, self.attributes)
        columns = np.empty((len(self.names), len(attributes[rows, 0])), np.float32)
        start = 0
        for each, end in zip(self.inputs, self._ends, strict=True):
            if self.kdd_conventions:
                values = kdd_column(attributes, each.attribute)[rows]
            else:
                values = attributes[:, COLUMN[each.attribute]][rows]
            each.encode(values, columns[start:end])
            start = end
        return columns.T


def require_symbols(attribute: str, symbols: tuple[str, ...]) -> None:
    known = ATTRIBUTES[COLUMN[attribute]].symbols
    require(known, f"{attribute} has no symbols")
    for symbol in symbols:
        require(symbol in known, f"this idsd has no {attribute} {symbol!r}")


def require_columns(attributes: Floats, names: tuple[str, ...]) -> None:
    for name in names:
        if COLUMN[name] >= attributes.shape[1]:
            raise IdsdError(
                f"the model needs the attribute {name}, which these rows lack: "
                "use --model kdd99, or a table from `idsd features` with all its columns"
            )
