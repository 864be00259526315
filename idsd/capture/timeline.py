"""Merges the frames of several interfaces in time order, and knows up to when none is missing."""

import numpy as np

from idsd.capture.blocks import FrameBlock
from idsd.capture.buffers import join_frames
from idsd.capture.taps import Reading

# The kernel stamps a frame a little before it stores it, and its cores store frames out of order.
SLACK_SECONDS = 0.02


class Timeline:
    """Reads no clock: all times are given to it, in seconds since the epoch."""

    def __init__(self, tap_count: int, now: float) -> None:
        # For each tap, the time before which all of its frames have been added.
        self._horizons = [now] * tap_count
        self._held: list[list[FrameBlock]] = [[] for _ in range(tap_count)]
        self._step = 0.0
        self._stepped_after = -np.inf

    @property
    def complete_until(self) -> float:
        return min(self._horizons)

    @property
    def is_holding(self) -> bool:
        return any(self._held)

    def wants(self, tap: int) -> bool:
        """False for a tap that is ahead of the others. Its frames can wait in the kernel."""
        return not self._held[tap] or self._horizons[tap] <= self.complete_until

    def step(self, seconds: float, after: float) -> None:
        """Moves to the new clock, which was stepped at some time `after` (on the new clock)."""
        self._step, self._stepped_after = seconds, after
        self._horizons = [horizon + seconds for horizon in self._horizons]
        for blocks in self._held:
            for block in blocks:
                block.frames["time"] += seconds

    def add(self, tap: int, reading: Reading, began: float, ended: float) -> None:
        """Takes what a tap gave between the times `began` and `ended`."""
        horizon = began if reading.drained else -np.inf
        if len(reading.block.frames):
            times = reading.block.frames["time"]
            # Frames that were stamped before a step still come out of the kernel after it.
            if self._step > 0:
                times[times < self._stepped_after - SLACK_SECONDS] += self._step
            elif self._step < 0:
                times[times > ended + SLACK_SECONDS] += self._step
            np.minimum(times, ended, out=times)
            horizon = max(horizon, float(times[-1]))
            self._held[tap].append(reading.block)
        self._horizons[tap] = max(self._horizons[tap], horizon - SLACK_SECONDS)

    def release(self, *, everything: bool = False) -> FrameBlock:
        """The frames that no frame of another tap can still precede."""
        until = np.inf if everything or len(self._held) == 1 else self.complete_until
        parts = []
        for blocks in self._held:
            kept = []
            for block in blocks:
                due = block.frames["time"] <= until
                if due.all():
                    parts.append(block)
                    continue
                kept.append(FrameBlock(block.data, block.frames.compress(~due)))
                if due.any():
                    parts.append(FrameBlock(block.data, block.frames.compress(due)))
            blocks[:] = kept
        merged = parts[0] if len(parts) == 1 else _merge(parts)
        return FrameBlock(merged.data, merged.frames, self.complete_until)


def _merge(parts: list[FrameBlock]) -> FrameBlock:
    if not parts:
        return FrameBlock()
    block = join_frames(parts)
    return FrameBlock(block.data, block.frames.take(block.frames["time"].argsort(kind="stable")))
