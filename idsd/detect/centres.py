"""Cluster models: the class of the nearest centre, and the distance from normal traffic."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from idsd.detect.parts import Floats, floats, require, require_array
from idsd.detect.scorer import Distances, Scorer, clipped_sqrt

EPSILON = np.float32(1e-12)  # avoids division by zero
WELL_WITHIN = 0.95  # of a squared radius, which leaves room for rounding
SAMPLED_ROWS = 32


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

    def distances(self, points: Floats) -> tuple[Floats, Floats]:
        """To the nearest normal centre, [rows], and to each class's nearest, [classes, rows]."""
        if self.cosine:
            points = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), EPSILON)
        squares = self._distances(points)
        nearest = [squares[own].min(axis=0, initial=1e30) for own in self._centres_by_class]
        distances = clipped_sqrt(np.array(nearest)) + EPSILON
        return distances[0], distances[1:]

    def scores(self, points: Floats) -> Floats:
        normal, attacks = self.distances(points)
        return floats((normal - attacks) / (normal + attacks)).T


class NoveltyScorer(Scorer, frozen=True, tag="novelty"):
    """Raises an alarm for a row that lies beyond the radius of every normal centre."""

    centres: Floats
    radii: Floats
    attacks: NearestScorer | None = None  # the nearest names the class, where there are several

    def __post_init__(self) -> None:
        super().__post_init__()
        require_array("centres", self.centres, None, None)
        require_array("radii", self.radii, len(self.centres))
        require(len(self.radii) and self.radii.min() > 0, "a radius is not positive")
        if self.attacks:
            same = (self.attacks.classes, self.attacks.width) == (self.classes, self.width)
            require(same, "the attacks' centres do not match the normal ones")
        else:
            require(len(self.classes) == 1, "nothing chooses among the classes")

    @property
    def width(self) -> int:
        return int(self.centres.shape[1])

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self.centres, self.radii[:, None] ** -2.0)

    def plainly_normal(self, points: Floats) -> NDArray[np.bool_] | None:
        """Most of a batch lies well within one centre's radius."""
        sample = points[:: len(points) // SAMPLED_ROWS + 1]
        best = np.count_nonzero(self._distances(sample) < WELL_WITHIN, axis=1).argmax()
        centre = self.centres[best]
        squares = np.einsum("ij,ij->i", points, points) - points @ (2 * centre) + centre @ centre
        is_within: NDArray[np.bool_] = squares < WELL_WITHIN * self.radii[best] ** 2
        return is_within

    def scores(self, points: Floats) -> Floats:
        novelty = floats(clipped_sqrt(self._distances(points).min(axis=0)) - 1)
        scores = np.tile(novelty, (len(self.classes), 1))
        novel = novelty > 0
        if self.attacks and novel.any():
            _, distances = self.attacks.distances(points[novel])
            scores[:, novel] *= distances.min(axis=0) / distances
        return scores.T
