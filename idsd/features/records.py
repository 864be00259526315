"""What `features` hands on: each observation with its attributes. Only those reach a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from idsd.flows.observation import ObservationArray, join_rows, take_rows


@dataclass(frozen=True, slots=True)
class Records:
    """Rows in `clock` order. `attributes` has a column for each of ATTRIBUTES."""

    observations: ObservationArray
    attributes: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.observations)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.observations[rows], self.attributes[rows])
        chosen = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return type(self)(take_rows(self.observations, chosen), self.attributes.T[:, chosen].T)


def joined(batches: Sequence[Records]) -> Records:
    observations = join_rows([batch.observations for batch in batches])
    return Records(observations, np.concatenate([batch.attributes for batch in batches]))
