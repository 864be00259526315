"""Verdicts as `idsd predict` prints them."""

import json

import numpy as np

from idsd.detect.verdicts import CLASSES, Verdicts

CONFIDENCE_STEPS = 10_000  # four decimals


def verdict_lines(verdicts: Verdicts, *, as_json: bool) -> str:
    """Each distinct line is spelled once."""
    if not as_json:
        return "".join(np.array([f"{name}\n" for name in CLASSES], object)[verdicts.classes])
    steps = np.rint(verdicts.confidence.astype(np.float64) * CONFIDENCE_STEPS).astype(np.intp)
    distinct, codes = np.unique(steps * len(CLASSES) + verdicts.classes, return_inverse=True)
    lines = [
        json.dumps({"class": CLASSES[index], "confidence": step / CONFIDENCE_STEPS}) + "\n"
        for step, index in (divmod(each, len(CLASSES)) for each in distinct.tolist())
    ]
    return "".join(np.array(lines, object)[codes])
