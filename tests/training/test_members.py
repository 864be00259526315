"""The daemon's scoring agrees with each estimator's, after a trip through a model folder."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from idsd.detect.model import load_model
from idsd.detect.verdicts import ANOMALY, CLASSES, NORMAL
from idsd.training import estimators as e
from idsd.training.members import normal_profiles, to_model
from idsd.training.methods import paper_a_encoder
from tests.detect.small_models import rows_of
from tests.labelled import labelled_table

TABLE = labelled_table()
NORMAL_ROWS = TABLE.attributes[TABLE.classes == NORMAL]
# Shuffling each column apart gives rows between the classes, where disagreement would show.
MIXED = np.random.default_rng(0).permuted(labelled_table(200, seed=1).attributes, axis=0)
CLASSIFIERS = [
    e.PlainSVM(),
    e.PCASVM(5),
    e.FASVM(),
    e.FASVM(4, extraction="principal_axis", rotation="promax", keep_binary=True),
    e.FASVM(gamma=0.5, max_centres=8),
    e.KMeansClassifier(20),
    e.KMeansClassifier(20, kd_tree=True),
    e.FarthestFirstClassifier(20),
    e.FarthestFirstClassifier(20, kd_tree=True),
]


def daemon_verdicts(pipeline, rows, folder):
    to_model(pipeline, NORMAL_ROWS).save(folder)
    return load_model(folder).judge(rows).classes


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("encoder", [e.AttributeEncoder, paper_a_encoder])
@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_classifiers(classifier, encoder, classes, tmp_path):
    table = TABLE[TABLE.classes < classes]
    pipeline = make_pipeline(encoder(), classifier).fit(table.attributes, table.classes)
    rows = np.vstack([table.attributes, MIXED])
    verdicts = daemon_verdicts(pipeline, rows, tmp_path)
    np.testing.assert_array_equal(verdicts[: len(table)], table.classes)
    np.testing.assert_array_equal(verdicts, pipeline.predict(rows))


def test_labels_may_be_the_names_of_the_classes(tmp_path):
    names = np.take(CLASSES, TABLE.classes)
    pipeline = make_pipeline(e.AttributeEncoder(), e.FASVM()).fit(TABLE.attributes, names)
    verdicts = daemon_verdicts(pipeline, MIXED, tmp_path)
    np.testing.assert_array_equal(np.take(CLASSES, verdicts), pipeline.predict(MIXED))


@pytest.mark.parametrize("algorithm", ["kmeans", "farthest_first"])
def test_normal_clusters(algorithm, tmp_path):
    clusters = e.NormalClusters(4, algorithm=algorithm, contamination=0.1)
    pipeline = make_pipeline(e.AttributeEncoder(), clusters).fit(NORMAL_ROWS)
    rows = labelled_table(200, seed=1).attributes
    verdicts = daemon_verdicts(pipeline, rows, tmp_path)
    assert set(verdicts) == {NORMAL, ANOMALY}
    np.testing.assert_array_equal(verdicts == ANOMALY, pipeline.predict(rows) == -1)


def test_a_step_that_the_daemon_cannot_repeat_is_refused():
    pipeline = make_pipeline(e.AttributeEncoder(), StandardScaler(), e.FASVM())
    with pytest.raises(ValueError, match="must be an AttributeEncoder and one"):
        to_model(pipeline.fit(TABLE.attributes, TABLE.classes), NORMAL_ROWS)


def test_each_common_service_has_its_own_normal_values():
    web = [{"service": "http", "src_bytes": size} for size in (100, 300, 9000)]
    rows = rows_of({"service": "ssh", "src_bytes": 5}, *web)
    assert normal_profiles(rows, ["service", "src_bytes"]) == (
        {"service": "http", "src_bytes": 300},
        {"service": "ssh", "src_bytes": 5},
    )
