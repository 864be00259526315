"""What a model says about a batch of records."""

from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from idsd.attacks.registry import FAMILY_OF, GENERIC_KINDS, KINDS

CLASSES = ("normal", "probe", "dos", "r2l", "u2r", "anomaly")
NORMAL, PROBE, DOS, R2L, U2R, ANOMALY = range(len(CLASSES))
CLASS_OF_KIND = np.array([CLASSES.index(FAMILY_OF[kind].attack_class) for kind in KINDS], np.uint8)
GENERIC_KIND_OF_CLASS = np.array(
    [0, *(KINDS.index(GENERIC_KINDS[name]) for name in CLASSES[1:])], np.uint8
)


class Verdicts(Struct, frozen=True):
    classes: NDArray[np.uint8]  # positions in CLASSES; any but NORMAL is an alarm
    confidence: NDArray[np.float32]  # 0 to 1
    kinds: NDArray[np.uint8]  # positions in KINDS; they mean nothing where the class is NORMAL

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(self.classes[rows], self.confidence[rows], self.kinds[rows])


class Reason(Struct, frozen=True, gc=False):
    """An attribute that weighed in a verdict."""

    attribute: str
    value: float | str
    normal: float | str  # its typical value in the normal traffic that the model learned
    weight: float  # how far the attack's score falls when the attribute is reset to `normal`
