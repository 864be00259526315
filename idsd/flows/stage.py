"""The `flows` stage as Python sees it: blocks go in, batches of observations come out."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from idsd.capture.blocks import Block, LogBlock
from idsd.common.table import TableUse
from idsd.flows.evidence import Evidence, KeptPacket
from idsd.flows.health import feed_warnings
from idsd.flows.limits import SNAPSHOT_SECONDS, Limits
from idsd.flows.observation import ObservationArray
from idsd.flows.observer import Observer
from idsd.flows.tracker import SKIP_REASONS, Tracker


class Flows:
    """A connection is observed 2 s after its first packet, while it is active, and at its end.

    With `every_end`, it is observed at its end even if nothing has happened since.
    """

    def __init__(
        self, limits: Limits, *, every_end: bool = False, evidence: Evidence = "off"
    ) -> None:
        self._observer = Observer(every_end)
        self._tracker = Tracker(limits, self._observer, evidence)

    def feed(self, block: Block) -> Iterator[ObservationArray]:
        """Yields full batches only. `take` gives the rest."""
        tracker, done = self._tracker, 0
        if isinstance(block, LogBlock):
            rows = np.ascontiguousarray(block.rows).view(np.uint8)
            lookups = np.ascontiguousarray(block.lookups).view(np.uint8)
            taken, total = (0, 0), (len(block.rows), len(block.lookups))
            while (taken := tracker.feed_log(rows, lookups, *taken)) != total:
                yield self.take()
        else:
            tracker.clock.offset -= block.clock_step
            frames = np.ascontiguousarray(block.frames).view(np.uint8)
            while (done := tracker.feed_frames(block.data, frames, done)) < len(block.frames):
                yield self.take()
        if not math.isnan(block.complete_until):
            yield from self._advance(block.complete_until + tracker.clock.offset)

    def take(self) -> ObservationArray:
        return self._observer.take()

    def finish(self) -> Iterator[ObservationArray]:
        """Gives young connections their first snapshot, and then ends every connection."""
        yield from self._advance(self.clock + SNAPSHOT_SECONDS)
        while not self._tracker.end_all():
            yield self.take()
        yield self.take()

    def _advance(self, time: float) -> Iterator[ObservationArray]:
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
            "one_sided": self._observer.one_sided_total,
            "mid_stream": self._observer.mid_stream_total,
            "judged_early": self._tracker.lifecycle.judged_early,
        }

    def skipped(self) -> dict[str, int]:
        return dict(zip(SKIP_REASONS, self._tracker.skipped, strict=True))

    def tables(self) -> dict[str, TableUse]:
        inspector = self._tracker.lifecycle.inspector
        return {
            "flows": self._tracker.lifecycle.table.use(),
            "fragments": self._tracker.fragments.table.use(),
            "dns_names": self._tracker.lookups.names.use(),
            "pings": self._tracker.echoes.sessions.use(),
            "content": TableUse(inspector.used, inspector.capacity, inspector.evicted),
        }

    def warnings(self) -> dict[str, str]:
        return feed_warnings(
            one_sided=self._observer.one_sided,
            mid_stream=self._observer.mid_stream,
            short_snap_length=self._tracker.cut_short,
            duplicated=self._tracker.duplicated,
        )
