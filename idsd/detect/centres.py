"""Cluster models: the class of the nearest centre, and the distance from normal traffic."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from idsd.detect.parts import Floats, floats, require, require_array
from idsd.detect.scorer import Distances, Scorer, root

TINY = np.float32(1e-12)


class NearestScorer(Scorer, frozen=True, tag="nearest"):
    """A class scores by how much nearer its nearest centre is than the nearest normal one."""

    centres: Floats
    labels: tuple[str, ...]  # each centre's class
    cosine: bool = True  # rows are scaled to length 1, as the centres are

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array("centres", self.centres, len(self.labels), None)
        require({*self.labels} <= {"normal", *self.classes}, "a centre has an unknown class")

    @property
    def width(self) -> int:
        return int(self.centres.shape[1])

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.centres)

    @cached_property
    def _centres_by_class(self) -> list[NDArray[np.intp]]:
        labels = np.array(self.labels)
        return [np.flatnonzero(labels == name) for name in ("normal", *self.classes)]

    def scores(self, points: Floats) -> Floats:
        if self.cosine:
            points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), TINY)
        squares = self._distances(points)
        nearest = [squares[own].min(axis=0, initial=1e30) for own in self._centres_by_class]
        distances = root(np.array(nearest))
        normal, attacks = distances[0], distances[1:]
        return floats((normal - attacks) / (normal + attacks + TINY)).T


class NoveltyScorer(Scorer, frozen=True, tag="novelty"):
    """Raises its one class for a row that lies beyond the radius of every normal centre."""

    centres: Floats
    radii: Floats

    def __post_init__(self) -> None:
        super().__post_init__()
        require(len(self.classes) == 1, "a novelty scorer has more than one class")
        require_array("centres", self.centres, None, None)
        require_array("radii", self.radii, len(self.centres))
        require(len(self.radii) and self.radii.min() > 0, "a radius is not positive")

    @property
    def width(self) -> int:
        return int(self.centres.shape[1])

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.centres)

    def scores(self, points: Floats) -> Floats:
        squares = self._distances(points)
        squares *= self.radii[:, None] ** np.float32(-2)
        return floats(root(squares.min(axis=0)) - 1)[:, None]
