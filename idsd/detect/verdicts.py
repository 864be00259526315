"""What a model says about a batch of records."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

CLASSES = ("normal", "probe", "dos", "r2l", "u2r", "anomaly")
NORMAL, PROBE, DOS, R2L, U2R, ANOMALY = range(len(CLASSES))


@dataclass(frozen=True, slots=True)
class Verdicts:
    classes: NDArray[np.uint8]  # positions in CLASSES; any but NORMAL is an alarm
    confidence: NDArray[np.float32]  # 0 to 1


@dataclass(frozen=True, slots=True)
class Reason:
    """An attribute that weighed in a verdict."""

    attribute: str
    value: float | str
    normal: float | str  # its typical value in the normal traffic that the model learned
    weight: float  # how far the attack's score falls when the attribute is reset to `normal`
