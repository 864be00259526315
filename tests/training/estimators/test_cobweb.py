import math

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline

from idsd.detect.concepts import category_utility, moments_of, sharpness
from idsd.detect.model import load_model
from idsd.training.estimators import AttributeEncoder, CobwebClassifier, SweptCobweb
from idsd.training.members import to_model
from tests.labelled import labelled_table

X, Y = make_blobs(400, 6, centers=5, cluster_std=0.05, center_box=(0, 1), random_state=0)


def test_category_utility_follows_classits_formula():
    groups, acuity = [X[Y == 0], X[Y == 1], X[Y == 2][:1]], 0.05
    parent = np.vstack(groups)

    def inverse_deviation(rows):
        return 1 / np.maximum(rows.std(axis=0, ddof=1) if len(rows) > 1 else 0, acuity)

    expected = sum(
        len(rows) / len(parent) * (inverse_deviation(rows) - inverse_deviation(parent)).sum()
        for rows in groups
    ) / (3 * 2 * math.sqrt(math.pi))
    *children, whole = (sharpness(moments_of(rows).sum(0), acuity) for rows in [*groups, parent])
    assert category_utility(sum(children) - whole, len(parent), 3) == pytest.approx(expected)


def test_all_four_operators_keep_each_node_the_sum_of_its_children():
    model = CobwebClassifier(acuity=0.03, cutoff=0.1).fit(X, Y)
    assert model.operators_.keys() == {"new", "insert", "merge", "split"}
    tree = model.tree_
    np.testing.assert_allclose(tree.moments[0], moments_of(X).sum(axis=0))
    for node, moments in enumerate(tree.moments):
        if len(children := tree.moments[tree.children(node)]):
            np.testing.assert_allclose(children.sum(axis=0), moments)
    assert model.score(X, Y) > 0.99


def test_a_higher_cutoff_or_acuity_gives_fewer_clusters():
    def clusters(acuity, cutoff):
        return CobwebClassifier(acuity=acuity, cutoff=cutoff).fit(X, Y).n_clusters_

    assert clusters(0.03, 0.1) > clusters(0.03, 1.5) > clusters(1, 0.1) == 1


def test_the_sweeps_pass_over_settings_that_leave_one_cluster():
    swept = SweptCobweb(acuities=(1, 0.05), cutoffs=(100, 0.3)).fit(X, Y)
    assert (swept.acuity_, swept.cutoff_) == (0.05, 0.3)


def test_a_stored_tree_with_a_loop_is_refused():
    tree = CobwebClassifier().fit(X, Y).tree_
    with pytest.raises(ValueError, match="do not form a tree"):
        replace(tree, ends=np.zeros_like(tree.ends))


def test_the_daemon_agrees_with_the_estimator(tmp_path):
    table = labelled_table()
    pipeline = make_pipeline(AttributeEncoder(), CobwebClassifier())
    pipeline.fit(table.attributes, table.classes)
    to_model(pipeline, table.attributes[table.classes == 0]).save(tmp_path / "model")
    rows = np.random.default_rng(0).permuted(labelled_table(200, seed=1).attributes, axis=0)
    verdicts = load_model(tmp_path / "model").judge(rows).classes
    assert len(set(verdicts)) == 5
    np.testing.assert_array_equal(verdicts, pipeline.predict(rows))
