import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier

from idsd.detect.parts import floats
from idsd.training.estimators import FalseAlarmFilter
from idsd.training.estimators.false_alarms import CANDIDATES, decision_value, flatten

X, y = make_moons(400, noise=0.15, random_state=0)


def test_the_decision_value_is_half_accuracy_and_half_precision():
    value = decision_value(np.array([1, 1, 0, 0, 0]), np.array([1, 1, 1, 0, 0]))
    assert value == pytest.approx((4 / 5 + 2 / 3) / 2)


def test_the_candidate_with_the_best_decision_value_serves():
    fitted = FalseAlarmFilter(2, min_similarity=0.7, candidates=CANDIDATES[::-1][1:]).fit(X, y)
    values = fitted.decision_values_
    assert values["kmeans"] < 0.9 < values[fitted.candidate_] == max(values.values())
    assert fitted.score(*make_moons(400, noise=0.15, random_state=1)) > 0.93


def test_flattened_trees_answer_as_the_librarys_do():
    forest = RandomForestClassifier(5, min_samples_leaf=3, random_state=0).fit(X, y)
    flat = flatten([tree.tree_ for tree in forest.estimators_], forest.classes_)
    rows = floats(np.random.default_rng(0).normal(size=(500, 2)))
    np.testing.assert_allclose(flat(rows), forest.predict_proba(rows)[:, 1], atol=1e-6)


def test_known_false_alarms_are_thinned_to_the_limit():
    fitted = FalseAlarmFilter(max_known=40).fit(X, y)
    assert len(fitted.sieve_.known_false) == 40
    assert fitted.score(X, y) > 0.97
