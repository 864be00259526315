import pytest

from idsd.report.coverage import measure
from idsd.store.reader import open_store
from idsd.store.writer import StoreWriter
from tests.store.samples import watch

START, HOUR = 1_700_000_000, 3600


def coverage(folder, start, end):
    with open_store(folder) as reader:
        return measure("unnamed", reader.periods(), start, end)


def test_stops_stalls_dead_interfaces_and_silent_links_are_told_apart(tmp_path):
    at = [START + hours * HOUR for hours in range(9)]
    store = StoreWriter(tmp_path, is_live=True)
    watch(store, at[1], at[2], {"one_sided": "one way"}, dropped=2)
    store.close()
    store = StoreWriter(tmp_path, is_live=True)
    watch(store, at[3], at[4], inputs_up={"a": True, "b": False})
    watch(store, at[4], at[5], inputs_up={"a": False, "b": False}, frames=0)
    watch(store, at[5], at[6], frames=0)
    watch(store, at[7], at[8])  # after a stall
    store.close()
    found = coverage(tmp_path, at[0], at[8] + 30)
    assert [each.status for each in found.stretches] == [
        *("unknown", "watching", "stopped", "watching", "down", "quiet", "stopped", "watching")
    ]
    assert found.blind_seconds == 3 * HOUR
    assert found.watched_share == pytest.approx(0.5, abs=0.01)
    assert (found.sensor, found.dropped, found.frames) == ("edge", 288, 3 * 144_000)
    assert dict(found.warnings) == {"one way": HOUR, "a was down": HOUR, "b was down": 2 * HOUR}


def test_a_sensor_that_died_is_blind_until_the_end(tmp_path):
    store = StoreWriter(tmp_path, is_live=True)
    watch(store, START - HOUR, START + HOUR)
    store.close()
    assert coverage(tmp_path, START, START + 4 * HOUR).blind_seconds == 3 * HOUR
    assert coverage(tmp_path, START + 2 * HOUR, START + 4 * HOUR).watched_share == 0
