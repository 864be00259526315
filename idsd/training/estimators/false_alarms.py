"""Training of the false-alarm filter (Sharma and Pal), and the choice among its candidates."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, precision_score
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from idsd.detect.filter import EncodedFilter
from idsd.detect.forest import LEAF, Forest
from idsd.detect.parts import floats, integers
from idsd.training.estimators.clusters import farthest_first
from idsd.training.estimators.common import (
    Array,
    labelled_rows,
    require_choice,
    require_positive,
    row_keys,
    rows_to_judge,
)

# Each sees the alarm's columns, its cluster's share of false alarms, or both. The paper's is first.
CANDIDATES = ("kmeans+tree", "tree", "kmeans", "kmeans+forest")
FOLDS = 3
FOREST_TREES = 15
MIN_SIMILARITY = 0.8  # at 0.7 the filter dropped 39% of the alarms of unseen attack types


def decision_value(is_false: Array, dropped: Array, weights: Array | None = None) -> float:
    """Half the accuracy, plus half the precision with "false alarm" as the positive class."""
    accuracy = accuracy_score(is_false, dropped, sample_weight=weights)
    precision = precision_score(is_false, dropped, sample_weight=weights, zero_division=0)
    return float(accuracy + precision) / 2


class FalseAlarmFilter(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Tells false alarms (the greater label: 1 or True) from true ones.

    Parameters
    ----------
    n_clusters : for k-means over the alarms.
    n_neighbors, min_similarity : an alarm is suspect if its mean similarity, 1 / (1 + distance),
        to this many nearest known false alarms is under the threshold.
    candidates : the algorithms to compare by cross-validated decision value. With too few
        alarms for that, the first serves.
    fail_open : keep every suspect alarm. False follows the paper, where the tree judges them.
    max_known : farthest-first traversal thins the known false alarms to this many.

    Attributes
    ----------
    candidate_, decision_values_ : the one chosen, and each one's value.
    sieve_ : the EncodedFilter that `predict` and the daemon both apply.
    """

    def __init__(
        self,
        n_clusters: int = 16,
        *,
        n_neighbors: int = 3,
        min_similarity: float = MIN_SIMILARITY,
        candidates: Sequence[str] = CANDIDATES,
        fail_open: bool = True,
        max_known: int = 2048,
        random_state: int | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.min_similarity = min_similarity
        self.candidates = candidates
        self.fail_open = fail_open
        self.max_known = max_known
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        require_positive(n_clusters=self.n_clusters, n_neighbors=self.n_neighbors)
        require_positive(max_known=self.max_known, candidates=len(self.candidates))
        for candidate in self.candidates:
            require_choice("a candidate", candidate, *CANDIDATES)
        points, targets, weights = labelled_rows(self, X, y, sample_weight)
        if len(self.classes_) > 2:
            raise ValueError("Only binary classification is supported: an alarm is false or true")
        is_false = (targets == 1) | (self.classes_.tolist() == [1])
        self.decision_values_ = self._compare(points, is_false, weights)
        self.candidate_ = max(self.candidates, key=lambda name: self.decision_values_.get(name, 0))
        (self.sieve_,) = self._fit_filters(points, is_false, weights, [self.candidate_])
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Fitted on one class, it predicts that class, as scikit-learn requires.

        `sieve_.is_false`, which the daemon uses, then still keeps alarms unlike the known ones.
        """
        points = floats(rows_to_judge(self, X))
        labels: Array = np.where(self.sieve_.is_false(points), self.classes_[-1], self.classes_[0])
        return labels

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _compare(self, points: Array, is_false: Array, weights: Array) -> dict[str, float]:
        if min(is_false.sum(), (~is_false).sum()) < FOLDS or len(self.candidates) == 1:
            return {}
        dropped = np.zeros((len(self.candidates), len(points)), np.bool_)
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=self.random_state)
        for seen, held in folds.split(points, is_false):
            filters = self._fit_filters(
                points[seen], is_false[seen], weights[seen], self.candidates
            )
            dropped[:, held] = [each.is_false(floats(points[held])) for each in filters]
        values = [decision_value(is_false, each, weights) for each in dropped]
        return dict(zip(self.candidates, values, strict=True))

    def _fit_filters(
        self, points: Array, is_false: Array, weights: Array, candidates: Sequence[str]
    ) -> Iterator[EncodedFilter]:
        _, group = np.unique(row_keys(points), return_inverse=True)
        kmeans = KMeans(min(self.n_clusters, group.max() + 1), random_state=self.random_state)
        clusters = kmeans.fit_predict(points, sample_weight=weights)
        used, clusters = np.unique(clusters, return_inverse=True)
        false_share = np.bincount(clusters, weights * is_false) / np.bincount(clusters, weights)

        # An exact match is always dropped, so it must not have been true as often as false.
        mostly_false = np.bincount(group, np.where(is_false, weights, -weights))[group] > 0
        known = points[is_false & mostly_false]
        if len(known) > self.max_known:
            random = check_random_state(self.random_state)
            known = known[farthest_first(known, self.max_known, random)]

        inputs = np.column_stack([points, false_share[clusters]])
        for candidate in candidates:
            yield EncodedFilter(
                centres=floats(kmeans.cluster_centers_[used]),
                false_share=floats(false_share),
                known_false=floats(known),
                neighbours=self.n_neighbors,
                min_similarity=float(self.min_similarity),
                forest=self._grow(candidate, inputs.copy(), is_false, weights),
                fail_open=self.fail_open,
            )

    def _grow(self, candidate: str, inputs: Array, is_false: Array, weights: Array) -> Forest:
        if candidate == "tree":
            inputs[:, -1] = 0
        if candidate == "kmeans":
            inputs[:, :-1] = 0
        settings = {"criterion": "entropy", "random_state": self.random_state}
        if candidate == "kmeans+forest":
            forest = RandomForestClassifier(FOREST_TREES, **settings).fit(inputs, is_false, weights)
            return flatten([tree.tree_ for tree in forest.estimators_], forest.classes_)
        tree = DecisionTreeClassifier(**settings).fit(inputs, is_false, weights)
        return flatten([tree.tree_], tree.classes_)


def flatten(trees: list[Any], classes: Array) -> Forest:
    """scikit-learn's trees as one Forest, whose value is the share of the class True."""
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, column, threshold, shares = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    return Forest(
        roots=integers(roots),
        column=integers(np.where(left < 0, LEAF, column)),
        threshold=floats(threshold),
        children=integers(np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]),
        value=floats(shares[:, 0] @ classes),
    )
