"""Feeds joins sources whose clocks disagree, without squeezing the events of any."""

import numpy as np
import pytest

from idsd.capture import feeds
from idsd.capture.blocks import LOG_ROW, FrameBlock, LogBlock
from idsd.capture.feeds import Feeds
from idsd.flows.limits import Limits
from idsd.flows.stage import Flows

NOW = 1_800_000_000


class Rows:
    """Gives a row for each second, `speed` times as fast as the frames' clock runs."""

    name, has_backlog = "rows", False

    def __init__(self, port, start, speed):
        self.port, self.time, self.speed = port, start, speed

    def poll(self, now):
        rows = np.zeros(self.speed, LOG_ROW)
        rows["start"], rows["dst_port"] = self.time + 1 + np.arange(self.speed), self.port
        self.time += self.speed
        return LogBlock(rows, complete_until=self.time)

    def drain(self):
        return LogBlock()


@pytest.mark.parametrize(
    ("start", "speed"), [(NOW - 1, 1), (NOW - 10**8, 1), (NOW - 3600, 100), (NOW + 3600, 1)]
)
def test_each_source_keeps_its_spacing_and_its_times(monkeypatch, start, speed):
    monkeypatch.setattr(feeds, "POLL_SECONDS", 0)
    ticks = [FrameBlock(complete_until=NOW + second) for second in range(20)]
    flows, batches = Flows(Limits()), []
    for block in Feeds(ticks, [Rows(1, start, speed), Rows(2, NOW - 1, 1)]):
        batches += flows.feed(block)
        if any(block is tick for tick in ticks):
            assert flows.wall_time(flows.clock) == pytest.approx(block.complete_until, abs=1)
    observed = np.concatenate([*batches, flows.take()])
    for port in (1, 2):
        rows = observed[observed["dst_port"] == port]
        assert (np.diff(rows["start"]) == 1).all() and (np.diff(rows["start_clock"]) >= 1).all()
    assert np.ptp(rows["start_clock"]) <= 21 * (speed + 1)
