"""Factor analysis as paper A uses it: extraction, the number of factors, rotation, scores."""

from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from idsd.training.estimators.common import (
    Array,
    merge_duplicates,
    require_choice,
    require_positive,
    rows_to_judge,
)

NEGLIGIBLE = 1e-8  # as an eigenvalue or a variance
TOLERANCE = 1e-6
MAX_ITERATIONS = 500
PROMAX_POWER = 4


class FactorScores(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Replaces columns by their scores on common factors, found by Thurstone's regression.

    Parameters
    ----------
    n_factors : None keeps those with an eigenvalue above 1, and as many more as it takes
        to explain over `min_variance` of the variance.
    extraction : "principal_components" or "principal_axis".
    rotation : "varimax" (orthogonal), "promax" (oblique) or None.

    Attributes
    ----------
    eigenvalues_ : [columns], of the correlation matrix, largest first.
    n_factors_, explained_variance_ : how many were kept, and their eigenvalues' share.
    loadings_ : [columns, factors], the rotated pattern.
    factor_correlation_ : [factors, factors], the identity unless the rotation is oblique.
    matrix_, offset_ : the scores are X @ matrix_ + offset_.
    """

    def __init__(
        self,
        n_factors: int | None = None,
        *,
        extraction: str = "principal_components",
        rotation: str | None = "varimax",
        min_variance: float = 0.75,
    ) -> None:
        self.n_factors = n_factors
        self.extraction = extraction
        self.rotation = rotation
        self.min_variance = min_variance

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        require_choice("extraction", self.extraction, "principal_components", "principal_axis")
        require_choice("rotation", self.rotation, "varimax", "promax", None)
        require_positive(n_factors=self.n_factors)
        points, weights = merge_duplicates(validate_data(self, X, dtype=np.float64), sample_weight)
        mean, covariance = moments(points, weights)
        varies = np.ptp(points, axis=0) > 0
        scale = np.divide(1, np.sqrt(np.diag(covariance)), out=np.zeros_like(mean), where=varies)
        correlation = covariance * np.outer(scale, scale)

        self.eigenvalues_ = np.maximum(np.linalg.eigvalsh(correlation)[::-1], 0)
        explained = self.eigenvalues_.cumsum() / max(varies.sum(), 1)
        by_rules = max((self.eigenvalues_ > 1).sum(), (explained <= self.min_variance).sum() + 1)
        rank = max((self.eigenvalues_ > NEGLIGIBLE).sum(), 1)
        self.n_factors_ = self._n_features_out = int(min(self.n_factors or by_rules, rank))
        self.explained_variance_ = float(explained[self.n_factors_ - 1])

        extract = principal_axis if self.extraction == "principal_axis" else principal_components
        loadings = extract(correlation, self.n_factors_)
        self.loadings_, self.factor_correlation_ = rotate(loadings, self.rotation)
        structure = self.loadings_ @ self.factor_correlation_
        inverse = np.linalg.pinv(correlation, NEGLIGIBLE, hermitian=True)
        self.matrix_ = scale[:, None] * (inverse @ structure)
        self.offset_ = -mean @ self.matrix_
        return self

    def transform(self, X: ArrayLike) -> Array:
        scores: Array = rows_to_judge(self, X) @ self.matrix_ + self.offset_
        return scores


def moments(points: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and covariance."""
    covariance = np.cov(points.T, aweights=weights, ddof=0)
    return np.average(points, axis=0, weights=weights), np.atleast_2d(covariance)


def principal_components(correlation: Array, count: int) -> Array:
    values, vectors = np.linalg.eigh(correlation)
    loadings: Array = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :count]
    return loadings


def principal_axis(correlation: Array, count: int) -> Array:
    """Factors only the common variance: communalities replace the diagonal until they settle."""
    reduced = correlation.copy()
    unique = 1 / np.diag(np.linalg.inv(correlation + NEGLIGIBLE * np.eye(len(correlation))))
    communalities = np.maximum(np.diag(correlation) - unique, 0)  # squared multiple correlations
    for _ in range(MAX_ITERATIONS):
        np.fill_diagonal(reduced, communalities)
        loadings = principal_components(reduced, count)
        previous, communalities = communalities, np.minimum(np.square(loadings).sum(axis=1), 1)
        if np.abs(communalities - previous).max() < TOLERANCE:
            break
    return loadings


def rotate(loadings: Array, rotation: str | None) -> tuple[Array, Array]:
    """The pattern and the factors' correlation, strongest factor first, each pointing upwards."""
    correlation = np.eye(loadings.shape[1])
    if rotation is not None:
        loadings = varimax(loadings)
    if rotation == "promax":
        loadings, correlation = promax(loadings)
    order = np.argsort(-np.square(loadings).sum(axis=0), kind="stable")
    signs = np.where(loadings.sum(axis=0) < 0, -1, 1)
    arrangement = np.diag(signs)[:, order]
    return loadings @ arrangement, arrangement.T @ correlation @ arrangement


def varimax(loadings: Array) -> Array:
    """The rotation that spreads the squared loadings most, with Kaiser's row normalisation.

    It turns two factors at a time. The shorter iteration by SVD, which scikit-learn uses, swings
    to and fro when factors are equally strong.
    """
    lengths = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), NEGLIGIBLE)
    rows: Array = loadings / lengths
    for _ in range(MAX_ITERATIONS):
        largest = 0.0
        for first, second in combinations(range(rows.shape[1]), 2):
            plane = rows[:, first] + 1j * rows[:, second]
            spread = (plane**4).sum() - (plane**2).sum() ** 2 / len(rows)
            angle = np.angle(spread) / 4 if abs(spread) > NEGLIGIBLE else 0.0
            plane *= np.exp(-1j * angle)
            rows[:, first], rows[:, second] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < TOLERANCE:
            break
    rows *= lengths
    return rows


def promax(loadings: Array) -> tuple[Array, Array]:
    """Lets varimax factors correlate, to come near a target whose small loadings are shrunk."""
    target = loadings * np.abs(loadings) ** (PROMAX_POWER - 1)
    turn = np.linalg.lstsq(loadings, target)[0]
    turn *= np.sqrt(np.diag(np.linalg.pinv(turn.T @ turn)))
    return loadings @ turn, np.linalg.pinv(turn.T @ turn)
