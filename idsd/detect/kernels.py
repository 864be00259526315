"""C-SVMs with any of the four kernels."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from idsd.detect.parts import Floats, floats, require, require_array
from idsd.detect.scorer import Scorer

Kernel = Literal["linear", "poly", "rbf", "sigmoid"]
Doubles = NDArray[np.float64]
HIGHEST_SCORE = 1e6  # a polynomial far from the training rows would overflow float32


def kernel_matrix(
    points: Doubles, vectors: Doubles, kernel: Kernel, gamma: float, degree: int
) -> Doubles:
    """Gives [points, vectors]. As in LIBSVM's defaults, no kernel has a constant term."""
    products = points @ vectors.T
    match kernel:
        case "linear":
            return products
        case "poly":
            return (gamma * products) ** degree
        case "sigmoid":
            return np.tanh(gamma * products)
        case "rbf":
            lengths = np.square(points).sum(axis=1)[:, None] + np.square(vectors).sum(axis=1)
            values: Doubles = np.exp(gamma * (2 * products - lengths))
            return values


class KernelScorer(Scorer, frozen=True, tag="kernel"):
    """A class's score is its SVM's decision value less that of the SVM for normal.

    It works in float64: with C up to 2^15, the large weights cancel all of float32's digits.
    """

    kernel: Kernel
    gamma: float
    degree: int
    vectors: Doubles
    weights: Doubles  # [classes, vectors]
    bias: Doubles

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.gamma > 0 and self.degree > 0, "gamma or the degree is not positive")
        classes = len(self.classes)
        require_array("vectors", self.vectors, None, None, dtype=np.float64)
        require_array("weights", self.weights, classes, len(self.vectors), dtype=np.float64)
        require_array("bias", self.bias, classes, dtype=np.float64)

    @property
    def width(self) -> int:
        return int(self.vectors.shape[1])

    def scores(self, points: Floats) -> Floats:
        values = kernel_matrix(
            points.astype(np.float64), self.vectors, self.kernel, self.gamma, self.degree
        )
        return floats((values @ self.weights.T + self.bias).clip(-HIGHEST_SCORE, HIGHEST_SCORE))
