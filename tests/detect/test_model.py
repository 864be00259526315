import subprocess
import sys

import numpy as np
import pytest

from idsd.common.errors import IdsdError
from idsd.detect.model import Model, load_model
from idsd.detect.verdicts import ANOMALY, DOS, NORMAL, PROBE, R2L
from idsd.features.attributes import COLUMN
from tests.detect.small_models import above, rows_of


def test_the_first_member_that_says_attack_names_the_class():
    model = Model("two", (above(10, "count", "dos"), above(5, "ports_tried", "probe")))
    rows = rows_of({}, {"count": 11}, {"ports_tried": 6}, {"count": 11, "ports_tried": 600})
    assert model.judge(rows).classes.tolist() == [NORMAL, DOS, PROBE, DOS]


def test_a_gate_keeps_other_rows_from_its_member():
    model = Model("gated", (above(2, "hot", "r2l", gate=("num_failed_logins", "root_shell")),))
    rows = rows_of({"hot": 9}, {"hot": 9, "root_shell": 1}, {"hot": 1, "num_failed_logins": 1})
    assert model.judge(rows).classes.tolist() == [NORMAL, R2L, NORMAL]


def test_confidence_grows_with_the_distance_from_the_boundary():
    model = Model("one", (above(10, "count", "anomaly"),))
    verdicts = model.judge(rows_of({"count": 0}, {"count": 9.99}, {"count": 15}, {"count": 900}))
    assert verdicts.classes.tolist() == [NORMAL, NORMAL, ANOMALY, ANOMALY]
    np.testing.assert_allclose(verdicts.confidence, [0.88, 0.5, 0.73, 1], atol=0.005)


@pytest.mark.parametrize("size", [1, 7, 255, 1000])
@pytest.mark.parametrize("shipped", [False, True])
def test_verdicts_do_not_depend_on_batches(trained, mixed_rows, size, shipped):
    """A live run cuts its batches by the clock, and must still agree with a replay."""
    model = load_model("kdd99") if shipped else trained
    whole = model.judge(mixed_rows)
    for start in range(3, len(mixed_rows), max(size, 200)):
        rows = slice(start, start + size)
        part = model.judge(mixed_rows[rows])
        np.testing.assert_array_equal(part.classes, whole.classes[rows])
        np.testing.assert_allclose(part.confidence, whole.confidence[rows], atol=1e-4)


def test_an_empty_batch(trained):
    assert len(trained.judge(rows_of()).classes) == 0


def test_extreme_values_are_alarms_and_spoil_no_other_row(trained, mixed_rows):
    rows = mixed_rows[:300].copy()
    rows[0, COLUMN["src_bytes"]] = np.inf
    rows[1, 4:] = 3e38
    verdicts = trained.judge(rows)
    assert np.isfinite(verdicts.confidence).all()
    assert verdicts.classes[:2].all()
    np.testing.assert_array_equal(verdicts.classes[2:], trained.judge(rows[2:]).classes)


def test_rows_without_a_needed_attribute_are_refused():
    model = Model("context", (above(5, "ports_tried", "probe"),))
    with pytest.raises(IdsdError, match=r"needs the attribute ports_tried.*--model kdd99"):
        model.judge(rows_of({})[:, :41])


def test_scoring_imports_no_training_library():
    program = (
        "import sys, numpy; from idsd.detect.model import load_model;"
        "load_model('kdd99').judge(numpy.ones((1, 41)));"
        "sys.exit(any(name in sys.modules for name in ('sklearn', 'scipy', 'pandas')))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_asking_for_alarms_only_gives_the_same_alarms():
    model, random = load_model("default"), np.random.default_rng(0)
    rows = np.zeros((6000, len(COLUMN)), np.float32)
    columns = [COLUMN[name] for name in model.members[-1].attributes]
    is_set = random.random((len(rows), len(columns))) < random.random((len(rows), 1)) ** 4
    rows[:, columns] = is_set * random.exponential(3000, is_set.shape)
    rows[:, [COLUMN[name] for member in model.members for name in member.gate]] = 0
    whole, fast = model.judge(rows), model.judge(rows, alarms_only=True)
    is_alarm = whole.classes > 0
    assert 100 < is_alarm.sum() < len(rows) - 100
    assert (fast.classes > 0).tolist() == is_alarm.tolist()
    np.testing.assert_allclose(fast.confidence[is_alarm], whole.confidence[is_alarm], atol=1e-4)
