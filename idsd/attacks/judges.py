"""The two ways to raise a kind's alarms: a trained member of the model, or a plain rule."""

from collections.abc import Callable, Mapping

import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from idsd.features.attributes import COLUMN

UNSUCCESSFUL = ("failed", "empty")  # a gate for connections that carried nothing


class DetectorSpec(Struct, frozen=True, kw_only=True):
    """How one FA-SVM of the default model is trained.

    An SVM that sees every attribute learns the habits of the tools and networks that it was shown.
    Each sees only the few that define its attack on any network.
    """

    name: str  # of the model's member, by which a stored model finds its kind
    inputs: tuple[str, ...]
    gate: tuple[str, ...]  # the SVM scores only rows in which one of these is not 0
    # An attack's first connections look like any others. A row is labelled as this attack once
    # one of these attributes has reached its value, and as normal while all are under half of it.
    label_thresholds: Mapping[str, float]
    # A row is labelled as this attack only if all of these have reached their values too.
    also_required: Mapping[str, float] = field(default_factory=dict)
    # Beyond its cap a count says nothing more, so an attack ten times as large as any in training
    # is still a point that the model knows. Detectors that share a count agree on its cap.
    caps: Mapping[str, float] = field(default_factory=dict)
    # An attribute that is low where messages vary in size, as harmless ones do.
    sameness: str | None = None
    # The SVM's C. Raise it where harmless look-alikes lie close to the attack.
    cost: float = 30
    turn: int = 100  # members are asked in this order, and the first to say "attack" names the kind


class Columns:
    """A batch of records, whose attributes are read by name."""

    def __init__(self, attributes: NDArray[np.float32]) -> None:
        self._attributes = attributes

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return self._attributes[:, COLUMN[name]]


class Rule(Struct, frozen=True, kw_only=True):
    """A condition on attributes that needs no training. It holds with any model."""

    holds: Callable[[Columns], NDArray[np.bool_]]
    # An alert's reasons: attributes with their normal values. Those that are normal are left out.
    reasons: Mapping[str, float]
    # A rule overrides the model and the rules of later kinds. A fallback raises an alarm only
    # where nothing else did.
    is_fallback: bool = False
