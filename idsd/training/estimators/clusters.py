"""Clustering as a classifier (Scherer et al.), and as a measure of distance from normal."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min
from sklearn.neighbors import KDTree
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from idsd.detect.centres import NearestScorer, NoveltyScorer
from idsd.detect.parts import floats
from idsd.training.estimators.common import (
    Array,
    class_names,
    labelled_rows,
    merge_duplicates,
    require_choice,
    require_positive,
    rows_to_judge,
)

MAX_ITERATIONS = 100
SAME_POINT = 1e-10  # a squared distance
MIN_RADIUS = 0.01  # well above float32's rounding


def farthest_first(points: Array, count: int, random: np.random.RandomState) -> Array:
    """Positions of a random point, and then each time of the one farthest from those chosen."""
    chosen = [random.randint(len(points))]
    lengths = np.square(points).sum(axis=1)
    squares = np.full(len(points), np.inf)
    while len(chosen) < count:
        latest = chosen[-1]
        squares = np.minimum(squares, lengths - 2 * (points @ points[latest]) + lengths[latest])
        if squares.max() <= SAME_POINT:
            break
        chosen.append(int(squares.argmax()))
    return np.array(chosen)


class ClusterClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A row takes the commonest class of the cluster that is nearest by the cosine measure.

    Parameters
    ----------
    n_clusters : the most to make.
    kd_tree : find the nearest centre with a KD-tree. Only the time differs.

    Attributes
    ----------
    cluster_centers_ : [clusters, columns], of length 1.
    cluster_classes_ : [clusters].
    """

    def __init__(
        self, n_clusters: int = 100, *, kd_tree: bool = False, random_state: int | None = 0
    ) -> None:
        self.n_clusters = n_clusters
        self.kd_tree = kd_tree
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        require_positive(n_clusters=self.n_clusters)
        points, targets, weights = labelled_rows(self, X, y, sample_weight)
        points = normalize(points)
        centres = self._find_centres(points, weights, check_random_state(self.random_state))
        votes = np.zeros((len(centres), len(self.classes_)))
        np.add.at(votes, (self._nearest(points, centres), targets), weights)
        used = votes.any(axis=1)
        self.cluster_centers_ = centres[used]
        self.cluster_classes_: Array = self.classes_[votes[used].argmax(axis=1)]
        return self

    def predict(self, X: ArrayLike) -> Array:
        points = normalize(rows_to_judge(self, X))
        return self.cluster_classes_[self._nearest(points, self.cluster_centers_)]

    def to_scorer(self) -> NearestScorer:
        check_is_fitted(self)
        return NearestScorer(
            classes=tuple(name for name in class_names(self.classes_) if name != "normal"),
            centres=floats(self.cluster_centers_),
            labels=class_names(self.cluster_classes_),
        )

    def _nearest(self, points: Array, centres: Array) -> Array:
        # Between vectors of length 1, the least distance is the greatest cosine.
        if self.kd_tree:
            return np.ravel(KDTree(centres).query(points, return_distance=False))
        return np.ravel(pairwise_distances_argmin(points, centres))

    def _find_centres(self, points: Array, weights: Array, random: np.random.RandomState) -> Array:
        raise NotImplementedError


class KMeansClassifier(ClusterClassifier):
    """Spherical k-means as a classifier. See ClusterClassifier for its parameters."""

    def _find_centres(self, points: Array, weights: Array, random: np.random.RandomState) -> Array:
        # scikit-learn's KMeans cannot keep its centres at length 1, so only its seeding is used.
        count = min(self.n_clusters, len(points))
        centres: Array
        centres, _ = kmeans_plusplus(points, count, sample_weight=weights, random_state=random)
        for _ in range(MAX_ITERATIONS):
            clusters = np.unique(self._nearest(points, centres), return_inverse=True)[1]
            membership = csr_array((weights, (clusters, np.arange(len(points)))))
            previous, centres = centres, normalize(membership @ points)
            if np.array_equal(previous, centres):
                break
        return centres


class FarthestFirstClassifier(ClusterClassifier):
    """Farthest-first traversal as a classifier. See ClusterClassifier for its parameters."""

    def _find_centres(self, points: Array, weights: Array, random: np.random.RandomState) -> Array:
        return points[farthest_first(points, self.n_clusters, random)]


class NormalClusters(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns normal rows alone, and predicts -1 for a row that is far from every cluster of them.

    Parameters
    ----------
    n_clusters : the most to make.
    algorithm : "kmeans" follows the bulk of the rows; "farthest_first" covers rare ones too.
    contamination : the share of the training rows that is left outside the radius.
    min_radius : the least radius, for traffic so regular that its clusters are points.

    Attributes
    ----------
    cluster_centers_ : [clusters, columns].
    radius_ : the Euclidean distance from the nearest centre beyond which a row is novel.
    """

    def __init__(
        self,
        n_clusters: int = 128,
        *,
        algorithm: str = "kmeans",
        contamination: float = 0.005,
        min_radius: float = MIN_RADIUS,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.algorithm = algorithm
        self.contamination = contamination
        self.min_radius = min_radius
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        require_choice("algorithm", self.algorithm, "kmeans", "farthest_first")
        require_positive(n_clusters=self.n_clusters, min_radius=self.min_radius)
        if not 0 <= self.contamination <= 0.5:
            raise ValueError(f"contamination must be from 0 to 0.5, not {self.contamination!r}")
        points, weights = merge_duplicates(validate_data(self, X, dtype=np.float64), sample_weight)
        random = check_random_state(self.random_state)
        count = min(self.n_clusters, len(points))
        if self.algorithm == "kmeans":
            kmeans = KMeans(count, n_init=1, max_iter=MAX_ITERATIONS, random_state=random)
            self.cluster_centers_ = kmeans.fit(points, sample_weight=weights).cluster_centers_
        else:
            self.cluster_centers_ = points[farthest_first(points, count, random)]
        distances = self._distances(points)
        inside = np.quantile(
            distances, 1 - self.contamination, weights=weights, method="inverted_cdf"
        )
        # Half-way to the next row, so that rounding cannot move a training row across.
        radius = (inside + distances[distances > inside].min(initial=inside * 1.01)) / 2
        self.radius_ = max(float(radius), self.min_radius)
        self.offset_ = -self.radius_
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """Minus the distance from the nearest centre."""
        return -self._distances(rows_to_judge(self, X))

    def decision_function(self, X: ArrayLike) -> Array:
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> Array:
        return np.where(self.decision_function(X) < 0, -1, 1)

    def to_scorer(self, verdict: str = "anomaly") -> NoveltyScorer:
        """`verdict` is the class that a novel row is given."""
        check_is_fitted(self)
        radii = np.full(len(self.cluster_centers_), self.radius_, np.float32)
        return NoveltyScorer((verdict,), floats(self.cluster_centers_), radii)

    def _distances(self, points: Array) -> Array:
        return np.ravel(pairwise_distances_argmin_min(points, self.cluster_centers_)[1])
