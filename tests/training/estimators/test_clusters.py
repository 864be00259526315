import numpy as np
import pytest
from sklearn.datasets import load_digits

from idsd.training.estimators import FarthestFirstClassifier, KMeansClassifier, NormalClusters
from idsd.training.estimators.clusters import farthest_first

X, y = load_digits(return_X_y=True)


@pytest.mark.parametrize("kind", [KMeansClassifier, FarthestFirstClassifier])
def test_only_direction_counts_and_a_kd_tree_changes_no_answer(kind):
    fitted = kind(50).fit(X[:1000], y[:1000])
    answers = fitted.predict(X[1000:])
    assert (answers == y[1000:]).mean() > 0.7
    np.testing.assert_array_equal(fitted.predict(X[1000:] * 64), answers)
    with_tree = kind(50, kd_tree=True).fit(X[:1000], y[:1000])
    np.testing.assert_array_equal(with_tree.predict(X[1000:]), answers)


def test_farthest_first_takes_each_outlier_and_no_point_twice():
    points = np.array([[0.0]] * 50 + [[1], [10], [100]])
    random = np.random.RandomState(0)
    assert points[farthest_first(points, 9, random), 0].tolist() == [0, 100, 10, 1]


def test_the_radius_leaves_the_asked_share_outside():
    points = np.random.default_rng(0).normal(size=(1000, 3))
    assert (NormalClusters(8, contamination=0.05).fit_predict(points) == -1).sum() == 50
    assert (NormalClusters(8, contamination=0).fit_predict(points) == 1).all()
