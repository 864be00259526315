"""The compiled core's face: blocks go in, batches of records come out."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from idsd.capture.blocks import Block, LogBlock
from idsd.common.errors import IdsdError
from idsd.common.table import TableUse
from idsd.features.health import feed_warnings
from idsd.features.recorder import Recorder
from idsd.features.records import Records
from idsd.flows.evidence import Evidence, KeptPacket
from idsd.flows.limits import LOOK_SECONDS, Limits
from idsd.flows.tracker import SKIP_REASONS, Tracker

DEFAULT_LIMITS = Limits()


class Extractor:
    """With `final_only` a connection gives one record, at its end; else one for each look."""

    def __init__(
        self,
        limits: Limits = DEFAULT_LIMITS,
        *,
        final_only: bool = False,
        evidence: Evidence = "off",
    ) -> None:
        self._recorder = Recorder(limits, final_only)
        self._tracker = Tracker(limits, self._recorder, evidence)

    def feed(self, block: Block) -> Iterator[Records]:
        """Yields full batches only. `take` gives the rest."""
        tracker, done = self._tracker, 0
        if isinstance(block, LogBlock):
            rows = np.ascontiguousarray(block.rows).view(np.uint8)
            while (done := tracker.feed_rows(rows, done)) < len(block.rows):
                yield self.take()
            return
        tracker.clock.offset -= block.clock_step
        frames = np.ascontiguousarray(block.frames).view(np.uint8)
        while (done := tracker.feed_frames(block.data, frames, done)) < len(block.frames):
            yield self.take()
        if not math.isnan(block.complete_until):
            yield from self._advance(block.complete_until + tracker.clock.offset)

    def take(self) -> Records:
        return self._recorder.take()

    def finish(self) -> Iterator[Records]:
        """Gives young connections their look, and then ends every connection."""
        yield from self._advance(self.clock + LOOK_SECONDS)
        while not self._tracker.end_all():
            yield self.take()
        yield self.take()

    def read(self, blocks: Iterable[Block]) -> Iterator[Records]:
        """All records of a finite source. One that breaks off gives what it has, then raises."""
        try:
            for block in blocks:
                yield from self.feed(block)
        except IdsdError:
            yield from self.finish()
            raise
        yield from self.finish()

    def _advance(self, time: float) -> Iterator[Records]:
        while not self._tracker.advance(time):
            yield self.take()

    @property
    def clock(self) -> float:
        return float(self._tracker.clock.now)

    def wall_time(self, clock: float) -> float:
        return clock - float(self._tracker.clock.offset)

    def packets(self, flow_ids: Iterable[int]) -> list[KeptPacket]:
        packets: list[KeptPacket] = self._tracker.evidence.packets(flow_ids)
        return packets

    def counters(self) -> dict[str, int]:
        return {
            "frames": self._tracker.frames,
            "connections": self._tracker.connections.opened,
            "one_sided": self._recorder.one_sided_total,
            "mid_stream": self._recorder.mid_stream_total,
            "judged_early": self._tracker.lifecycle.hurried,
        }

    def skipped(self) -> dict[str, int]:
        return dict(zip(SKIP_REASONS, self._tracker.skipped, strict=True))

    def tables(self) -> dict[str, TableUse]:
        context, inspector = self._recorder.context, self._tracker.lifecycle.inspector
        return {
            "flows": self._tracker.lifecycle.table.use(),
            "fragments": self._tracker.fragments.table.use(),
            "content": TableUse(inspector.used, inspector.capacity, inspector.evicted),
            "time_window": self._recorder.windows.burst_use(),
            "host_windows": self._recorder.windows.hosts.use(),
            "contacts": context.contacts.use(),
            "pairs": context.pairs.use(),
            "sweeps": context.sweeps.use(),
            "services": context.services.use(),
            "targets": context.targets.use(),
        }

    def warnings(self) -> dict[str, str]:
        return feed_warnings(
            one_sided=self._recorder.one_sided,
            mid_stream=self._recorder.mid_stream,
            short_snap_length=self._tracker.cut_short,
            duplicated=self._tracker.duplicated,
        )
