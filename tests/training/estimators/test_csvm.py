import numpy as np
import pytest
from sklearn.datasets import load_iris, make_circles
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from idsd.detect.model import load_model
from idsd.training.estimators import CSVM, AttributeEncoder, GridCSVM
from idsd.training.estimators.csvm import KERNELS
from idsd.training.members import to_model
from tests.labelled import labelled_table


@pytest.mark.parametrize("kernel", KERNELS)
def test_decides_as_libsvm_does(kernel):
    X, y = load_iris(return_X_y=True)
    X = X / X.max(axis=0)
    reference = OneVsRestClassifier(SVC(kernel=kernel, C=2, gamma=0.3)).fit(X, y)
    values = CSVM(kernel, C=2, gamma=0.3).fit(X, y).decision_function(X)
    np.testing.assert_allclose(values, reference.decision_function(X), atol=0.02)


def test_the_grid_finds_a_boundary_and_breaks_ties_by_cost():
    X, y = make_circles(120, noise=0.03, factor=0.4, random_state=0)
    search = GridCSVM(n_jobs=2).fit(X, y)
    assert len({(point.C, point.gamma) for point in search.grid_}) == 110
    flawless = [point for point in search.grid_ if point.error_rate == 0]
    assert 1 < len(flawless) < 110
    cheapest = min(flawless, key=lambda point: point.support_vectors)
    assert (search.C_, search.gamma_) == (cheapest.C, cheapest.gamma)
    assert search.score(*make_circles(120, noise=0.03, factor=0.4, random_state=1)) > 0.95


def test_the_grid_copes_with_a_class_of_one_row():
    X, y = np.arange(9.0)[:, None], [0, 0, 0, 0, 1, 1, 1, 1, 2]
    assert GridCSVM(Cs=[100], gammas=[1]).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_daemon_agrees_with_the_estimator(kernel, classes, tmp_path):
    table = labelled_table()
    table = table[table.classes < classes]
    pipeline = make_pipeline(AttributeEncoder(), CSVM(kernel, C=2**15, gamma=2**-7))
    pipeline.fit(table.attributes, table.classes)
    to_model(pipeline, table.attributes[table.classes == 0]).save(tmp_path / "model")
    # Shuffling each column apart gives rows between the classes, where disagreement would show.
    rows = np.random.default_rng(0).permuted(labelled_table(200, seed=1).attributes, axis=0)
    verdicts = load_model(tmp_path / "model").judge(rows).classes
    assert len(set(verdicts)) == classes
    np.testing.assert_array_equal(verdicts, pipeline.predict(rows))
