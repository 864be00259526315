import pytest

from idsd.report.timeline import MAX_BARS, MAX_LABELS, lay_out
from idsd.store.rows import summarise
from tests.store.samples import ended

START = 1_700_000_123.4


@pytest.mark.parametrize("seconds", [0.5, 90, 5000, 86_400, 7e5, 8e6, 4e7, 1.7e9])
def test_any_period_has_few_bars_and_labels_and_loses_no_incident(seconds):
    times = [START - 50, *(START + seconds * n / 499 for n in range(500))]
    summaries = [summarise(ended(0, time).incident, "ended") for time in times]
    timeline = lay_out(summaries, START, START + seconds)
    assert sum(bar.count for bar in timeline.bars[3]) == len(times)
    assert len(timeline.bars[3]) <= MAX_BARS + 2
    assert len(timeline.labels) <= MAX_LABELS + 1
    assert all(START <= bar.start < bar.end <= START + seconds for bar in timeline.bars[3])
