"""Trains the false-alarm filter on alarms whose truth is known."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.detect.encoding import Encoding, Number, OneHot
from idsd.detect.filter import AlarmFilter, encode_alarms
from idsd.detect.parts import Floats
from idsd.features.attributes import ATTRIBUTES, COLUMN
from idsd.training.estimators import FalseAlarmFilter

# For log1p of each unit. Different symbols are 1.4 apart, and a share spans 1.
SCALES = {"count": 0.25, "bytes": 0.25, "seconds": 0.15, "per second": 0.25}


def train_filter(
    attributes: Floats,
    classes: NDArray[np.uint8],
    is_false: NDArray[np.bool_],
    *,
    encoding: Encoding | None = None,
    sample_weight: NDArray[Any] | None = None,
    **settings: Any,
) -> AlarmFilter:
    """`classes` are the model's verdicts on the alarms. `settings` go to FalseAlarmFilter."""
    if encoding is None:
        encoding = alarm_encoding([each.name for each in ATTRIBUTES[: attributes.shape[1]]])
    points = encode_alarms(encoding, attributes, classes)
    fitted = FalseAlarmFilter(**settings).fit(points, np.asarray(is_false, bool), sample_weight)
    return AlarmFilter(encoding, fitted.sieve_, fitted.candidate_)


def alarm_encoding(names: Sequence[str], *, kdd_conventions: bool = False) -> Encoding:
    """Fixed scales, so that a similarity means the same for three alarms as for a million."""
    inputs: list[Number | OneHot] = []
    for name in names:
        attribute = ATTRIBUTES[COLUMN[name]]
        if attribute.symbols:
            inputs.append(OneHot(name, attribute.symbols))
        else:
            log = attribute.unit in SCALES
            inputs.append(Number(name, log=log, scale=SCALES.get(attribute.unit, 1.0)))
    return Encoding(tuple(inputs), kdd_conventions)
