import numpy as np
import pytest

from idsd.detect.verdicts import ANOMALY, DOS, NORMAL, PROBE, R2L, U2R
from idsd.training.evaluation.measures import Measures


def measures(*pairs):
    return Measures.of(*np.array(pairs, np.uint8).T)


def test_rates_worked_by_hand():
    result = measures(*[(NORMAL, NORMAL)] * 3, (NORMAL, DOS), (DOS, DOS), (DOS, PROBE), (R2L, 0))
    assert result.overall() == {
        "accuracy": 4 / 7,
        "two_class_accuracy": 5 / 7,
        "detection_rate": 2 / 3,
        "false_alarm_rate": 1 / 4,
        "cost": (2 + 1 + 4) / 7,
    }
    assert result.of_class(DOS) == {
        "detection_rate": 1 / 2,
        "false_alarm_rate": 1 / 5,
        "precision": 1 / 2,
    }
    assert result.of_class(U2R)["detection_rate"] is None
    assert result.constant_answer().overall()["accuracy"] == 4 / 7


@pytest.mark.parametrize(
    ("truth", "verdict", "cost"),
    [(U2R, NORMAL, 3), (R2L, NORMAL, 4), (NORMAL, PROBE, 1), (PROBE, DOS, 2), (DOS, ANOMALY, 2)],
)
def test_the_cups_costs(truth, verdict, cost):
    assert measures((truth, verdict)).overall()["cost"] == cost


def test_with_two_class_labels_any_alarm_counts():
    result = measures((ANOMALY, DOS), (ANOMALY, NORMAL), (NORMAL, PROBE), (NORMAL, NORMAL))
    assert result.overall()["cost"] is result.overall()["accuracy"] is None
    assert result.overall()["two_class_accuracy"] == 0.5
    assert set(result.of_class(ANOMALY).values()) == {0.5}
