import numpy as np
import pytest

from idsd.capture.blocks import FRAME, FrameBlock
from idsd.capture.taps import Reading
from idsd.capture.timeline import SLACK_SECONDS, Timeline
from tests.capture.captures import frames_in


def reading(*, drained=True, **times):
    """One-letter frames, at these times."""
    frames = [(time, at, 1, 1, 1, 0) for at, time in enumerate(times.values())]
    return Reading(FrameBlock("".join(times).encode(), np.array(frames, FRAME)), drained)


def released(timeline):
    return [(data.decode(), time) for data, time, _ in frames_in([timeline.release()])]


def test_frames_wait_for_a_tap_that_may_hold_earlier_ones():
    timeline = Timeline(2, now=100)
    timeline.add(0, reading(a=101, c=103, e=105), 106, 106)
    timeline.add(1, reading(drained=False), 106, 106)
    assert released(timeline) == []
    assert not timeline.wants(0) and timeline.wants(1)

    timeline.add(1, reading(b=102, d=104, drained=False), 107, 107)
    assert released(timeline) == [("a", 101), ("b", 102), ("c", 103)]
    timeline.add(1, reading(), 108, 108)
    assert released(timeline) == [("d", 104), ("e", 105)]


def test_timers_do_not_pass_frames_that_still_wait():
    timeline = Timeline(1, now=100)
    timeline.add(0, reading(a=101, drained=False), 107, 107)
    assert timeline.release().complete_until == 101 - SLACK_SECONDS
    timeline.add(0, reading(), 108, 108)
    assert timeline.release().complete_until == 108 - SLACK_SECONDS


@pytest.mark.parametrize("step", [3600, -3600])
def test_frames_stamped_before_a_clock_step_move_with_it(step):
    timeline = Timeline(2, now=9000)
    timeline.add(0, reading(a=9001), 9002, 9002)
    timeline.step(step, after=9002 + step)
    for tap, late in enumerate((reading(), reading(b=9003, c=9004 + step))):
        timeline.add(tap, late, 9005 + step, 9005 + step)
    assert released(timeline) == [("a", 9001 + step), ("b", 9003 + step), ("c", 9004 + step)]


def test_a_frame_from_the_future_does_not_move_the_clock():
    timeline = Timeline(1, now=100)
    timeline.add(0, reading(a=10**9), 101, 101)
    assert released(timeline) == [("a", 101)] and timeline.complete_until < 101
