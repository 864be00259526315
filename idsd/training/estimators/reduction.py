"""Support-vector reduction: nearly the same decisions from a few hundred shared centres."""

import numpy as np
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel

from idsd.training.estimators.common import Array

MAX_EXAMPLES = 8000  # beside the support vectors
RIDGE = 1e-7
STEPS = 60
CHUNK_ROWS = 2048


def expand(points: Array, centres: Array, weights: Array, gamma: float) -> Array:
    """Gives [rows, SVMs]: each SVM's weighted sum of kernels, without its bias."""
    chunks = np.split(points, range(CHUNK_ROWS, len(points), CHUNK_ROWS))
    return np.vstack([rbf_kernel(chunk, centres, gamma=gamma) @ weights.T for chunk in chunks])


def reduce_centres(
    vectors: Array,
    weights: Array,
    bias: Array,
    gamma: float,
    *,
    count: int,
    points: Array,
    random: np.random.RandomState,
) -> tuple[Array, Array]:
    """Gives `count` centres and their weights. The bias stays, and so the verdict far from data.

    k-means over the support vectors places the centres. L-BFGS then moves them to fit the
    decision values on the training points by least squares, most exactly near the boundary.
    """
    examples = np.vstack([vectors, points[random.permutation(len(points))[:MAX_EXAMPLES]]])
    targets = expand(examples, vectors, weights, gamma)
    emphasis = 1 / np.maximum(np.abs(targets + bias).min(axis=1, keepdims=True), 1)
    examples, targets, emphasis = (
        each.astype(np.float32) for each in (examples, targets * emphasis, emphasis)
    )

    def solve(centres: Array) -> tuple[Array, Array]:
        kernel = np.maximum(rbf_kernel(examples, centres.astype(np.float32), gamma=gamma), 1e-15)
        kernel *= emphasis
        exact = kernel.astype(np.float64)
        gram = exact.T @ exact + RIDGE * len(examples) * np.eye(count)
        return kernel, np.linalg.solve(gram, exact.T @ targets).astype(np.float32)

    def error_and_gradient(flat: Array) -> tuple[float, Array]:
        centres = flat.reshape(count, -1)
        kernel, fitted = solve(centres)
        residuals = kernel @ fitted - targets
        pull = (residuals @ fitted.T) * kernel
        gradient = 4 * gamma * (pull.T @ examples - pull.sum(axis=0)[:, None] * centres)
        error = np.square(residuals).sum() + RIDGE * len(examples) * np.square(fitted).sum()
        return float(error), gradient.ravel()

    start = KMeans(count, n_init=1, random_state=random).fit(vectors).cluster_centers_
    best = minimize(
        error_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": STEPS}
    )
    centres = best.x.reshape(count, -1)
    return centres, solve(centres)[1].T.astype(np.float64)
