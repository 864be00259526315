"""RBF SVMs on shared centres, behind an optional projection onto factors."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from idsd.detect.parts import Floats, Part, floats, require, require_array
from idsd.detect.scorer import Distances, Scorer

# Below this the kernel adds nothing, and its denormal values would slow the processor.
LOWEST_EXPONENT = np.float32(-40)


class Projection(Part, frozen=True):
    """points @ matrix + offset"""

    matrix: Floats
    offset: Floats

    def __post_init__(self) -> None:
        require_array("matrix", self.matrix, None, None)
        require_array("offset", self.offset, self.matrix.shape[1])

    @cached_property
    def _split(self) -> tuple[Floats, NDArray[np.intp]]:
        """The factors' weights, and the columns that are passed on after them as they are."""
        copies = (np.count_nonzero(self.matrix, axis=0) == 1) & (self.matrix.sum(axis=0) == 1)
        factors = np.flatnonzero(~copies).max(initial=-1) + 1
        return floats(self.matrix.T[:factors]), self.matrix.T[factors:].argmax(axis=1)

    def __call__(self, points: Floats) -> Floats:
        weights, copied = self._split
        projected: Floats = np.concatenate([weights @ points.T, points.T[copied]])
        projected += self.offset[:, None]
        return projected.T


class RbfScorer(Scorer, frozen=True, tag="rbf"):
    """A class's score is its SVM's decision value less that of the SVM for normal."""

    gamma: float
    centres: Floats
    weights: Floats  # [classes, centres]
    bias: Floats  # [classes]; lowering one raises that class's threshold
    projection: Projection | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.gamma > 0, "gamma is not positive")
        factors = len(self.projection.offset) if self.projection else None
        require_array("centres", self.centres, None, factors)
        require_array("weights", self.weights, len(self.classes), len(self.centres))
        require_array("bias", self.bias, len(self.classes))

    @property
    def width(self) -> int:
        return len(self.projection.matrix if self.projection else self.centres.T)

    @cached_property
    def _exponents(self) -> Distances:
        return Distances(self.centres, -self.gamma)

    def scores(self, points: Floats) -> Floats:
        kernel = self._exponents(self.projection(points) if self.projection else points)
        kernel.clip(LOWEST_EXPONENT, np.float32(0), out=kernel)
        np.exp(kernel, out=kernel)
        return (self.weights @ kernel + self.bias[:, None]).T
