"""Gives a flood's repeats the attributes of their stand-ins."""

import numpy as np
from numpy.typing import NDArray

from idsd.common.rows import put_rows
from idsd.features.records import Records
from idsd.features.repeats.stage import Repeats, Selection
from idsd.flows.observation import ObservationArray


class StandIns:
    """Keeps the attributes of each flood's latest stand-in from one batch to the next."""

    def __init__(self, repeats: Repeats, width: int) -> None:
        self.floods = len(repeats.stand_ins)
        self._repeats = repeats
        self._earlier = np.zeros((width, self.floods), np.float32)

    def complete(
        self,
        observations: ObservationArray,
        selection: Selection,
        measured: Records,
        columns: NDArray[np.float32],
    ) -> Records:
        """A record for each observation, given the records of those that were selected.

        `columns` holds their attributes, after a free place for each of the `floods`.
        """
        columns[:, : self.floods] = self._earlier
        self._earlier = columns.take(self._repeats.stand_ins, axis=1)
        if len(measured) == len(observations):
            return measured
        put_rows(observations, selection.rows, measured.observations)  # stages write into rows
        return Records(observations, columns.T, selection.origins, measured)
