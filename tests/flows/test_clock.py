import dataclasses
import math

import pytest

from idsd.features.extractor import Extractor
from tests.packets import START, Conversation, block, merged, web_visit
from tests.records import as_rows, connections, pick, without

YEAR = 365 * 86_400
TIMES = ("ts", "start", "last", "clock", "start_clock")


def visits(time=START):
    return merged(*(web_visit(sport=40000 + n, time=time + 3 * n) for n in range(10)))


@pytest.mark.parametrize("error", [YEAR, -YEAR, 3600, math.nan])
@pytest.mark.parametrize("at", [3, 40, -1])
def test_one_wild_timestamp_changes_nothing(error, at):
    packets = visits()
    if at == -1 and error == 3600:
        at = 0  # nothing follows a last frame to gainsay an hour, but a first one has a witness
    wild = list(packets)
    wild[at] = (packets[at][0] + error, packets[at][1])
    assert without(connections(wild), *TIMES) == without(connections(packets), *TIMES)


def test_after_a_lasting_step_back_time_runs_on_and_stamps_stay_true():
    rows = connections(visits() + visits(START - YEAR))
    assert [row["ts"] for row in rows[10:]] == [START - YEAR + 3 * n for n in range(10)]
    assert max(row["count"] for row in rows) <= 2


@pytest.mark.parametrize("step", [3600, -3600])
def test_a_step_of_the_system_clock_splits_no_connection(step):
    packets = Conversation().open().close().packets
    later = block([(time + step, frame) for time, frame in packets[2:]])
    blocks = [block(packets[:2]), dataclasses.replace(later, clock_step=step)]
    rows = as_rows(Extractor(final_only=True).read(blocks))
    assert [pick(row, "flag", "duration") for row in rows] == [("SF", 0)]
