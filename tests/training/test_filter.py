import numpy as np
import pytest

from idsd.common.errors import IdsdError
from idsd.detect.filter import AlarmFilter
from idsd.detect.verdicts import DOS, PROBE
from idsd.training.filter import train_filter
from tests.detect.small_models import rows_of

SWEEP = {"service": "ssh", "flag": "REJ", "hosts_tried": 200, "rerror_rate": 0.9}


def alarms(*rows, kind=PROBE):
    return rows_of(*rows), np.full(len(rows), kind, np.uint8)


@pytest.mark.parametrize("count", [1, 2, 30])
def test_false_alarms_alone_silence_their_like_and_nothing_else(count):
    known = alarms(*(SWEEP | {"hosts_tried": 200 + at} for at in range(count)))
    alarm_filter = train_filter(*known, np.ones(count, bool))
    later = alarms(
        SWEEP,
        SWEEP | {"hosts_tried": 120, "rerror_rate": 1},
        SWEEP | {"service": "telnet"},
        SWEEP | {"num_failed_logins": 1},
        SWEEP | {"hosts_tried": 1, "rerror_rate": 0},
    )
    assert alarm_filter.is_false(*later).tolist() == [True, True, False, False, False]
    assert not alarm_filter.is_false(*alarms(SWEEP, kind=DOS))
    assert len(alarm_filter.is_false(*alarms())) == 0


def test_something_never_seen_is_kept_at_any_threshold():
    alarm_filter = train_filter(*alarms(SWEEP), [True], min_similarity=0)
    later = alarms(SWEEP | {"hosts_tried": 1}, SWEEP | {"root_shell": 1})
    assert alarm_filter.is_false(*later).tolist() == [True, False]


def test_true_alarms_alone_silence_nothing():
    assert not train_filter(*alarms(SWEEP), [False]).is_false(*alarms(SWEEP))


def test_an_alarm_that_was_both_true_and_false_is_kept():
    assert not train_filter(*alarms(SWEEP, SWEEP), [True, False]).is_false(*alarms(SWEEP))


def test_the_tree_protects_true_alarms_that_lie_close_to_false_ones():
    known = alarms(*(SWEEP | {"hosts_tried": hosts} for hosts in range(100, 300, 10)))
    alarm_filter = train_filter(*known, np.arange(20) < 10)
    later = alarms(SWEEP | {"hosts_tried": 145}, SWEEP | {"hosts_tried": 215})
    assert alarm_filter.is_false(*later).tolist() == [True, False]


def test_only_the_published_filter_lets_the_tree_drop_a_stranger():
    known, stranger = alarms(SWEEP, SWEEP | {"count": 500}), alarms(SWEEP | {"root_shell": 1})
    assert train_filter(*known, [True, False], fail_open=False).is_false(*stranger)
    assert not train_filter(*known, [True, False]).is_false(*stranger)


def test_as_bytes():
    stored = train_filter(*alarms(SWEEP), [True]).to_bytes()
    assert AlarmFilter.from_bytes(stored).is_false(*alarms(SWEEP, {})).tolist() == [True, False]
    with pytest.raises(IdsdError, match="filter is damaged"):
        AlarmFilter.from_bytes(stored[:-1])
