"""One detector of a model: an encoding, a scorer, and a gate that selects the rows to score."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from idsd.detect.centres import NearestScorer, NoveltyScorer
from idsd.detect.concepts import ConceptScorer
from idsd.detect.encoding import Encoding, require_columns, require_symbols
from idsd.detect.kernels import KernelScorer
from idsd.detect.parts import Floats, Part, Rows, require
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
        for name in self.scorer.classes:
            require(name in CLASSES[1:], f"{name!r} is not an attack class")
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
        scores = np.full((len(attributes), len(self.classes)), UNJUDGED, np.float32, order="F")
        rows = np.flatnonzero(self.admits(attributes))
        scores[rows] = self.score_rows(attributes, rows)
        return scores

    def admits(self, attributes: Floats) -> NDArray[np.bool_]:
        require_columns(attributes, self.attributes)
        if self.gate:
            is_admitted = np.not_equal(attributes[:, COLUMN[self.gate[0]]], 0)
            for name in self.gate[1:]:
                is_admitted |= attributes[:, COLUMN[name]] != 0
            return is_admitted
        if attributes.shape[1] > COLUMN["is_message"]:  # it was trained on connections
            return np.equal(attributes[:, COLUMN["is_message"]], 0)
        return np.ones(len(attributes), np.bool_)

    def score_rows(self, attributes: Floats, rows: Rows, *, alarms_only: bool = False) -> Floats:
        points, runs = self.encoding.encode_runs(attributes, rows)
        if alarms_only and (is_normal := self.scorer.plainly_normal(points)) is not None:
            scores = np.full((len(points), len(self.classes)), UNJUDGED, np.float32, order="F")
            rest = (~is_normal).nonzero()[0]
            points_left = points.T.take(rest, axis=1).T  # stays stored column by column
            scores[rest] = in_blocks(self.scorer.scores, points_left, len(self.classes))
        else:
            scores = in_blocks(self.scorer.scores, points, len(self.classes))
        return scores if len(points) == len(rows) else scores.T.take(runs, axis=1).T
