"""What `features` hands on: each observation with its attributes. Only those reach a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from idsd.features.attributes import COLUMN
from idsd.flows.observation import ObservationArray, join_rows, take_rows


class _Indexable(Protocol):
    def __getitem__(self, rows: NDArray[Any], /) -> Any: ...


Results = TypeVar("Results", bound=_Indexable)


@dataclass(frozen=True, slots=True)
class Records:
    """Rows in `clock` order, each with a value for each of ATTRIBUTES.

    A flood's repeats share their attributes with other rows. `distinct` then has each set of
    attributes once, and `origins` says which is a record's. Otherwise it has one for each record.
    """

    observations: ObservationArray
    distinct: NDArray[np.float32]
    origins: NDArray[np.intp] | None = None
    _measured: "Records | None" = None

    @property
    def attributes(self) -> NDArray[np.float32]:
        """[records, attributes]. Where records share them, this is a costly, read-only copy."""
        if self.origins is None:
            return self.distinct
        copy = self.distinct.T.take(self.origins, axis=1).T
        copy.flags.writeable = False
        return copy

    @property
    def positions(self) -> NDArray[np.intp]:
        """Where each record's attributes are in `distinct`."""
        return np.arange(len(self)) if self.origins is None else self.origins

    @property
    def measured(self) -> "Records":
        """Of a whole batch from `features`: the records without a flood's repeats."""
        return self if self._measured is None else self._measured

    def attributes_of(self, row: int) -> NDArray[np.float32]:
        return np.array(self.distinct[row if self.origins is None else self.origins[row]])

    def per_row(self, function: Callable[[NDArray[np.float32]], Results]) -> Results:
        """Applies a function of each row's attributes, and only once to those that rows share."""
        results = function(self.distinct)
        return results if self.origins is None else results[self.origins]

    def column(self, name: str) -> NDArray[np.float32]:
        return self.per_row(lambda attributes: attributes[:, COLUMN[name]])

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        if isinstance(rows, slice):
            observations = self.observations[rows]
        else:
            rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
            observations = take_rows(self.observations, rows)
        if self.origins is None:
            return type(self)(observations, self.distinct.T[:, rows].T)
        return type(self)(observations, self.distinct, self.origins[rows])

    def sharing(self, rows: NDArray[np.intp]) -> Self:
        """Some of the records, without a copy of their attributes."""
        return type(self)(take_rows(self.observations, rows), self.distinct, self.positions[rows])


def joined(batches: Sequence[Records]) -> Records:
    observations = join_rows([batch.observations for batch in batches])
    distinct = np.concatenate([batch.distinct for batch in batches])
    if all(batch.origins is None for batch in batches):
        return Records(observations, distinct)
    starts = accumulate((len(batch.distinct) for batch in batches), initial=0)
    origins = [start + batch.positions for start, batch in zip(starts, batches, strict=False)]
    return Records(observations, distinct, np.concatenate(origins))
