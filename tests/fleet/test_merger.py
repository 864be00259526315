"""Live sensors, each with one connection a second, as the bus's clock sees them."""

import itertools

import numpy as np
import pytest

from idsd.fleet import merger
from idsd.fleet.merger import Merger, Message
from idsd.fleet.publisher import Batcher, Progress
from idsd.fleet.shards import Shard
from idsd.flows.observation import OBSERVATION
from tests.packets import START

WAIT = 10


class Fleet:
    def __init__(self):
        self.merger = Merger(Shard(), WAIT, 1000, lambda sequence: self._stream[sequence])
        self.merger.end_backlog(START)
        self._batchers = {name: Batcher(name, is_live=True) for name in "ab"}
        self._stream, self._ports = [], itertools.count(1)
        self.judged = {"a": [], "b": []}  # each row's start, its clock, and when it was released

    def send(self, sensor, second, at=None, clock_error=0, is_lost=False):
        at = START + (second if at is None else at)
        rows = np.zeros(1, OBSERVATION)
        for name in ("clock", "start_clock", "start", "last"):
            rows[name] = START + second + clock_error
        rows["first"], rows["src_port"] = 1, next(self._ports)
        ((content, _),) = self._batchers[sensor].pack(rows, Progress(0))
        if not is_lost:
            self._stream.append(content)
            self.merger.add(Message(len(self._stream) - 1, at, content, at + clock_error))
            self.wait_until(at - START)

    def wait_until(self, second):
        for rows in self.merger.release(START + second):
            for row in rows:
                times = row["start"] - START, row["clock"] - START, second
                self.judged["ab"[row["sensor"] - 1]].append(times)

    def run(self, seconds, sensors="ab", clock_error=0):
        for second in seconds:
            for sensor in sensors:
                self.send(sensor, second, clock_error=clock_error * (sensor == "b"))

    def longest_wait(self, sensor):
        return max(released - start for start, _, released in self.judged[sensor])


def test_punctual_sensors_are_judged_within_seconds():
    fleet = Fleet()
    fleet.run(range(30))
    assert len(fleet.judged["a"]) == 28 and fleet.longest_wait("a") == 2


def test_a_silent_sensor_is_waited_for_no_longer_than_the_bound(caplog):
    fleet = Fleet()
    fleet.run(range(5))
    fleet.run(range(5, 40), "a")
    assert WAIT <= fleet.longest_wait("a") <= WAIT + 2
    assert fleet.judged["a"][-1] == (37, 37, 39)
    assert "sensor b is silent" in caplog.text


@pytest.mark.parametrize("error", [-3600, 3600])
def test_a_wrong_clock_is_corrected_and_delays_nobody(error, caplog):
    fleet = Fleet()
    fleet.run(range(30), clock_error=error)
    assert fleet.judged["b"][1:] == fleet.judged["a"][1:] and fleet.longest_wait("a") == 2
    assert f"clock of sensor b differs from the bus's by {error:+.1f} s" in caplog.text


@pytest.mark.parametrize("held_bytes", [0, merger.MAX_HELD_BYTES])
def test_a_late_spool_keeps_its_pace_and_delays_no_newer_row(held_bytes, monkeypatch, caplog):
    monkeypatch.setattr(merger, "MAX_HELD_BYTES", held_bytes)
    fleet = Fleet()
    fleet.run(range(5))
    fleet.run(range(5, 60), "a")
    for second in range(5, 60):
        fleet.send("b", second, at=59.5)
    fleet.run(range(60, 130))
    late = [clock for start, clock, _ in fleet.judged["b"] if 5 <= start < 55]
    assert np.diff(late).tolist() == [1] * 49
    assert all(released == start + 2 for start, _, released in fleet.judged["b"] if start > 61)
    assert "sensor b is 54 s late" in caplog.text


def test_after_an_outage_of_the_bus_the_spools_are_merged():
    fleet = Fleet()
    fleet.run(range(5))
    for sensor, at in (("a", 100), ("b", 103)):
        for second in range(5, 100):
            fleet.send(sensor, second, at=at)
    assert fleet.judged["a"][1:] == fleet.judged["b"][1:] and len(fleet.judged["a"]) == 98
    assert not fleet.merger.senders["b"].late_rows


def test_rows_that_never_came_are_counted():
    fleet = Fleet()
    for second in range(9):
        fleet.send("a", second, is_lost=second in (3, 4))
    assert fleet.merger.senders["a"].lost_rows == 2
