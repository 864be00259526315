import numpy as np
import pytest

from idsd.detect.encoding import Encoding, Number
from idsd.detect.member import Member
from idsd.detect.model import Model, load_model
from idsd.detect.parts import floats
from idsd.detect.rbf import RbfScorer
from idsd.detect.verdicts import DOS, NORMAL, PROBE
from idsd.features.attributes import ATTRIBUTES, COLUMN
from tests.detect.small_models import above, rows_of
from tests.labelled import labelled_table


def reset(row, reasons):
    row = row.copy()
    for reason in reasons:
        column = COLUMN[reason.attribute]
        symbols = ATTRIBUTES[column].symbols
        row[column] = symbols.index(reason.normal) if symbols else reason.normal
    return row


@pytest.mark.parametrize("shipped", [False, True])
def test_resetting_the_reasons_to_normal_lowers_the_score(trained, shipped):
    model = load_model("kdd99") if shipped else trained
    table = labelled_table(5, seed=3)
    attacks = table.attributes[model.judge(table.attributes).classes != NORMAL]
    assert len(attacks) >= 15
    for row, verdict in zip(attacks, model.judge(attacks).classes, strict=True):
        reasons = model.explain(row, verdict)
        weights = [reason.weight for reason in reasons]
        assert len(reasons) == 3
        assert weights == sorted(weights, reverse=True)
        assert all(reason.value != reason.normal for reason in reasons)
        before, after = model.score(np.array([row, reset(row, reasons)]), verdict)
        assert after < before - 0.1


def test_attributes_that_hide_each_other_on_a_flat_score_are_found():
    """All is an attack but for a small hollow at normal, so no single reset moves the score."""
    names = ("count", "srv_count", "dst_host_count", "same_srv_rate")
    scorer = RbfScorer(("dos",), 1.0, floats([[0, 0, 0, 0]]), floats([[-2]]), floats([1]))
    member = Member("svm", Encoding(tuple(map(Number, names))), scorer, (dict.fromkeys(names, 0),))
    model = Model("hollow", (member,))
    (row,) = rows_of({"count": 500, "srv_count": 500, "dst_host_count": 255, "same_srv_rate": 0.1})

    reasons = model.explain(row, DOS)
    assert {reason.attribute for reason in reasons} == {"count", "srv_count", "dst_host_count"}
    assert all(model.score(reset(row, [reason])[None], DOS) == 1 for reason in reasons)
    assert model.score(reset(row, reasons)[None], DOS) < 0


def test_the_member_that_raised_the_alarm_explains_it():
    model = Model("two", (above(10, "count", "probe"), above(5, "ports_tried", "probe")))
    (row,) = rows_of({"count": 3, "ports_tried": 20})
    (reason,) = model.explain(row, PROBE)
    assert (reason.attribute, reason.value, reason.normal) == ("ports_tried", 20, 0)
    assert reason.weight == pytest.approx(4)
    assert model.explain(row, DOS) == model.explain(row, NORMAL) == []
