"""From attributes to the numbers that a scorer sees.

Attributes and symbols go by name, so a saved model still loads when their order changes.
"""

from functools import cached_property

import numpy as np

from idsd.common.errors import IdsdError
from idsd.detect.conventions import CONVENTION_INPUTS, kdd_column
from idsd.detect.numbers import Step, encode_numbers
from idsd.detect.parts import Floats, Part, Rows, floats, require
from idsd.detect.runs import run_starts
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


class Number(Input, frozen=True, tag="number"):
    """Caps the value, takes its bin among `edges` and log1p if asked, then centres and scales."""

    cap: float = NO_CAP
    edges: tuple[float, ...] = ()
    log: bool = False
    centre: float = 0.0
    scale: float = 1.0

    def step(self, column: int, place: int) -> Step:
        edges = floats(self.edges) if self.edges else None
        return column, place, self.cap, edges, self.log, self.centre, self.scale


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
        out[:] = values == self._positions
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
    def _steps(self) -> list[Step]:
        return [
            each.step(self._columns.item(at), self._starts.item(at))
            for at, each in enumerate(self.inputs)
            if isinstance(each, Number)
        ]

    @cached_property
    def _symbols(self) -> list[tuple[OneHot | Coded, int, slice]]:
        return [
            (each, self._columns.item(at), slice(*self._starts[at : at + 2]))
            for at, each in enumerate(self.inputs)
            if not isinstance(each, Number)
        ]

    @cached_property
    def _starts(self) -> Rows:
        return np.cumsum([0, *(len(each.names) for each in self.inputs)])

    @cached_property
    def _columns(self) -> Rows:
        """Of each input, in what `_encode` reads."""
        if self.kdd_conventions:
            return np.arange(len(self.inputs))
        return np.array([COLUMN[each.attribute] for each in self.inputs])

    @cached_property
    def _compared(self) -> tuple[Rows, Floats]:
        """The columns that it reads, each with the value above which all are the same to it."""
        if self.kdd_conventions:
            columns = np.array([COLUMN[name] for name in (*self.attributes, *CONVENTION_INPUTS)])
            return columns, np.full(len(columns), NO_CAP, np.float32)
        return self._columns, floats([getattr(each, "cap", NO_CAP) for each in self.inputs])

    def encode_runs(self, attributes: Floats, rows: Rows) -> tuple[Floats, Rows]:
        """Encodes one row of each run of equal ones, and gives each of the sorted `rows` its run.

        In a flood or a scan most rows equal the one before, and need not be judged again.
        """
        require_columns(attributes, self.attributes)
        is_start = run_starts(attributes, rows, *self._compared)
        if is_start is None:
            return self._encode(attributes, rows), np.arange(len(rows))
        return self._encode(attributes, rows[is_start]), is_start.cumsum() - 1

    def encode(self, attributes: Floats) -> Floats:
        """Gives [rows, names], stored column by column."""
        require_columns(attributes, self.attributes)
        return self._encode(np.asarray(attributes, np.float32), np.arange(len(attributes)))

    def _encode(self, attributes: Floats, rows: Rows) -> Floats:
        if self.kdd_conventions:
            attributes = floats([kdd_column(attributes, each.attribute) for each in self.inputs]).T
        columns = np.empty((len(self.names), len(rows)), np.float32)
        encode_numbers(attributes, rows, self._steps, columns)
        for each, column, places in self._symbols:
            each.encode(attributes[:, column][rows], columns[places])
        return columns.T


def require_symbols(attribute: str, symbols: tuple[str, ...]) -> None:
    known = ATTRIBUTES[COLUMN[attribute]].symbols
    require(known, f"{attribute} has no symbols")
    for symbol in symbols:
        require(symbol in known, f"this idsd has no {attribute} {symbol!r}")


def require_columns(attributes: Floats, names: tuple[str, ...]) -> None:
    for name in names if attributes.shape[1] < len(ATTRIBUTES) else ():
        if COLUMN[name] >= attributes.shape[1]:
            raise IdsdError(
                f"the model needs the attribute {name}, which these rows lack: "
                "use --model kdd99, or a table from `idsd features --context`"
            )
