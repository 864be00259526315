"""One detector of a model: an encoding, a scorer, and a gate that selects the rows to score."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from idsd.detect.centres import NearestScorer, NoveltyScorer
from idsd.detect.concepts import ConceptScorer
from idsd.detect.encoding import Encoding, require_columns, require_symbols
from idsd.detect.kernels import KernelScorer
from idsd.detect.parts import Floats, Part, require
from idsd.detect.rbf import RbfScorer
from idsd.detect.scorer import in_blocks
from idsd.detect.verdicts import CLASSES
from idsd.features.attributes import COLUMN

AnyScorer = RbfScorer | NearestScorer | NoveltyScorer | KernelScorer | ConceptScorer
NormalValues = dict[str, float | str]  # typical values of one kind of normal traffic
UNJUDGED = -1.0  # the score of a row that the gate keeps out


class Member(Part, frozen=True):
    name: str
    encoding: Encoding
    scorer: AnyScorer
    normal: tuple[NormalValues, ...]  # what explanations compare an alarm with
    gate: tuple[str, ...] = ()  # if any, it judges only rows where one of these is not 0

    def __post_init__(self) -> None:
        given, taken = len(self.encoding.names), self.scorer.width
        require(given == taken, f"the encoding gives {given} columns and the scorer takes {taken}")
        for name in self.gate:
            require(name in COLUMN, f"this idsd has no attribute {name!r}")
        require(self.normal, "a member has no normal values")
        for profile in self.normal:
            require(profile.keys() == {*self.attributes}, "normal values do not match the inputs")
            for name, value in profile.items():
                if isinstance(value, str):
                    require_symbols(name, (value,))

    @cached_property
    def attributes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.encoding.attributes + self.gate))

    @cached_property
    def classes(self) -> NDArray[np.uint8]:
        """The position in CLASSES of each column of `scores`."""
        return np.array([CLASSES.index(name) for name in self.scorer.classes], np.uint8)

    def scores(self, attributes: Floats) -> Floats:
        """Gives [rows, classes]; above 0 means attack."""
        if not self.gate:
            scores = self._score(attributes)
            if attributes.shape[1] > COLUMN["is_message"]:  # it was trained on connections
                scores[attributes[:, COLUMN["is_message"]] != 0] = UNJUDGED
            return scores
        require_columns(attributes, self.attributes)
        admitted = np.zeros(len(attributes), np.bool_)
        for name in self.gate:
            admitted |= attributes[:, COLUMN[name]] != 0
        scores = np.full((len(attributes), len(self.classes)), UNJUDGED, np.float32, order="F")
        if admitted.any():
            scores[admitted] = self._score(attributes[admitted])
        return scores

    def _score(self, attributes: Floats) -> Floats:
        return in_blocks(self.scorer.scores, self.encoding.encode(attributes), len(self.classes))
