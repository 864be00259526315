import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from idsd.capture import late
from idsd.capture.blocks import LOG_ROW, judged_at
from idsd.capture.late import LONGEST_WAIT_SECONDS, DelayLine


def rows_at(starts):
    rows = np.zeros(len(starts), LOG_ROW)
    rows["start"] = starts
    return rows


def test_a_burst_of_late_rows_is_spread_out_as_it_happened():
    line = DelayLine((10, 75))
    line.advance(100)
    line.add(rows_at([50, 30, 40, 95]))
    released = {}
    for now in range(100, 200):
        line.advance(now)
        released |= dict.fromkeys(line.release().rows["start"].tolist(), now)
    assert released == {95: 105, 30: 105, 40: 115, 50: 125}


@given(st.lists(st.lists(st.floats(-(10**6), 10**6), max_size=5), max_size=8))
def test_every_row_is_released_once_in_order_and_soon(batches):
    line, blocks = DelayLine((10, 75)), []
    for now, starts in enumerate(batches):
        line.advance(40 * now)
        line.add(rows_at(starts))
        blocks.append(line.release().rows)
    line.advance(line.now + LONGEST_WAIT_SECONDS + 11)
    rows = np.concatenate([*blocks, line.release().rows])
    assert sorted(rows["start"]) == sorted(start for starts in batches for start in starts)
    assert (np.diff(judged_at(rows)) > -1e-6).all()


def test_a_full_line_releases_rows_early(monkeypatch):
    monkeypatch.setattr(late, "MAX_HELD_BYTES", 100 * LOG_ROW.itemsize)
    line = DelayLine((10,))
    line.advance(0)
    line.add(rows_at(np.arange(120) / 100))
    assert len(line.release().rows) == 30 and not line.is_full
