"""Gives a flood's repeats the attributes of their stand-ins."""

import numpy as np

from idsd.common.rows import put_rows
from idsd.features.records import Records
from idsd.features.repeats.stage import Repeats, Selection
from idsd.flows.observation import ObservationArray


class StandIns:
    """Keeps the attributes of each flood's latest stand-in from one batch to the next."""

    def __init__(self, repeats: Repeats, width: int) -> None:
        self._repeats = repeats
        self._earlier = np.zeros((width, len(repeats.stand_ins)), np.float32)

    def complete(
        self, observations: ObservationArray, selection: Selection, measured: Records
    ) -> Records:
        """A record for each observation, given the records of those that were selected."""
        earlier, columns = self._earlier, measured.attributes.T
        floods, stand_ins = earlier.shape[1], np.asarray(self._repeats.stand_ins)
        if len(replaced := np.flatnonzero(stand_ins >= floods)):
            self._earlier = earlier.copy()
            self._earlier[:, replaced] = columns[:, stand_ins[replaced] - floods]
        if len(measured) == len(observations):
            return measured
        put_rows(observations, selection.rows, measured.observations)  # stages write into rows
        distinct = np.concatenate((earlier, columns), axis=1).T
        return Records(observations, distinct, selection.origins, measured)
