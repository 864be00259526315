"""From fitted estimators to the members of a model."""

from collections.abc import Sequence

import numpy as np
from sklearn.pipeline import Pipeline

from idsd.detect.encoding import Encoding
from idsd.detect.member import AnyScorer, Member, NormalValues
from idsd.detect.model import Model
from idsd.detect.parts import Floats
from idsd.features.attributes import ATTRIBUTES, COLUMN
from idsd.training.estimators import AttributeEncoder

DESCRIBED_SERVICES = 8  # services with normal values of their own


def to_model(pipeline: Pipeline, normal_rows: Floats, name: str = "custom") -> Model:
    """A fitted Pipeline of an AttributeEncoder and an estimator, as a model for the daemon."""
    steps = [step for _, step in pipeline.steps]
    if len(steps) != 2 or not isinstance(steps[0], AttributeEncoder):
        raise ValueError("the pipeline must be an AttributeEncoder and one of idsd's estimators")
    return Model(name, (make_member(name, steps[0].encoding_, steps[1].to_scorer(), normal_rows),))


def make_member(
    name: str, encoding: Encoding, scorer: AnyScorer, normal_rows: Floats, gate: Sequence[str] = ()
) -> Member:
    """`normal_rows` are attributes of normal traffic, which give explanations their values."""
    names = tuple(dict.fromkeys((*encoding.attributes, *gate)))
    return Member(name, encoding, scorer, normal_profiles(normal_rows, names), tuple(gate))


def normal_profiles(rows: Floats, names: Sequence[str]) -> tuple[NormalValues, ...]:
    """Typical values of the commonest services. One set for all would describe no real flow."""
    if not len(rows):
        raise ValueError("explanations need at least one normal row")
    kinds = rows[:, COLUMN["service"]] * 256 + rows[:, COLUMN["protocol_type"]]
    distinct, counts = np.unique(kinds, return_counts=True)
    commonest = distinct[np.argsort(-counts, kind="stable")[:DESCRIBED_SERVICES]]
    profiles = [typical_values(rows[kinds == kind], names) for kind in commonest]
    return tuple(each for at, each in enumerate(profiles) if each not in profiles[:at])


def typical_values(rows: Floats, names: Sequence[str]) -> NormalValues:
    """The commonest symbol, and the median number."""
    profile: NormalValues = {}
    for name in names:
        values, symbols = rows[:, COLUMN[name]], ATTRIBUTES[COLUMN[name]].symbols
        if symbols:
            profile[name] = symbols[np.bincount(values.astype(np.intp)).argmax()]
        else:
            profile[name] = round(float(np.quantile(values, 0.5, method="lower")), 3)
    return profile
