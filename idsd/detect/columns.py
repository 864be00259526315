"""From the cells of any table to the numbers that a scorer sees."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from idsd.detect.parts import Floats, Integers, Part, Rows, require, require_array

NO_WORD = -1
EMPTY_BIN = 0


class Cells(Struct, frozen=True):
    """One column of a table. Each cell is a number, a word, or empty."""

    numbers: Floats  # NaN where the cell is a word or empty
    codes: Integers | None = None  # positions in `words`, or NO_WORD
    words: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: NDArray[Any] | slice) -> Self:
        codes = None if self.codes is None else self.codes[rows]
        return type(self)(self.numbers[rows], codes, self.words)


class Bins(Part, frozen=True):
    """Sorts a column's cells into bins: the empty ones, ranges of numbers, then each known word."""

    name: str
    edges: Floats  # each is the highest number of its range
    words: tuple[str, ...]  # in lower case. Any other word counts as an empty cell
    is_numeric: bool  # training saw numbers and no word, so a word here is a fault
    normal: float | str | None  # the typical cell of normal rows, for explanations

    def __post_init__(self) -> None:
        require_array("edges", self.edges, None)
        require((np.diff(self.edges) > 0).all(), "a column's edges are out of order")

    @property
    def count(self) -> int:
        return self.first_word + len(self.words)

    @property
    def first_word(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def _word_bins(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words, self.first_word)}

    def of(self, cells: Cells) -> Rows:
        bins = np.searchsorted(self.edges, cells.numbers) + 1
        bins[np.isnan(cells.numbers)] = EMPTY_BIN
        if cells.codes is not None and self.words:
            known = [self._word_bins.get(word.lower(), EMPTY_BIN) for word in cells.words]
            bins += np.array([*known, 0]).take(cells.codes)
        return bins

    @cached_property
    def normal_bin(self) -> int:
        if isinstance(self.normal, str):
            return self._word_bins.get(self.normal, EMPTY_BIN)
        return int(self.of(Cells(np.array([self.normal], np.float32)))[0])


class BinEncoding(Part, frozen=True):
    """Each bin has a vector, and a row's point is the sum of the vectors of its cells."""

    columns: tuple[Bins, ...]
    vectors: Floats  # [the bins of all columns in turn, width]

    def __post_init__(self) -> None:
        require(self.columns, "an encoding has no columns")
        require_array("vectors", self.vectors, sum(each.count for each in self.columns), None)

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def starts(self) -> Rows:
        """Of each column, in `vectors`."""
        return np.cumsum([0, *(each.count for each in self.columns[:-1])])

    def bins(self, table: Mapping[str, Cells]) -> Rows:
        """Gives [columns, rows]."""
        return np.array([each.of(table[each.name]) for each in self.columns])

    def points(self, bins: Rows) -> Floats:
        points = np.zeros((bins.shape[1], self.width), np.float32)
        for start, column in zip(self.starts.tolist(), bins, strict=True):
            points += self.vectors[start:].take(column, axis=0)
        return points
