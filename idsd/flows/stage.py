"""The `flows` stage as Python sees it: blocks go in, batches of observations come out."""

import math
import secrets
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from idsd.capture.blocks import Block, LogBlock
from idsd.common.table import TableUse
from idsd.flows.evidence import Evidence, KeptPacket
from idsd.flows.health import feed_warnings
from idsd.flows.limits import SNAPSHOT_SECONDS, Limits
from idsd.flows.observation import ObservationArray
from idsd.flows.observer import Observer
from idsd.flows.tracker import SKIP_REASONS, Tracker
from idsd.flows.workers import LoneWorker, Task, Workers

# A batch is due when its packets fill this share of the evidence ring. Otherwise they might be
# overwritten before the batch has been judged.
EVIDENCE_SHARE = 0.25


class Flows:
    """A connection is observed 2 s after its first packet, while it is active, and at its end.

    With `every_end`, it is observed at its end even if nothing has happened since. Any number of
    `workers` gives the same rows in the same order but for their IDs, unless a table fills up.
    """

    def __init__(
        self,
        limits: Limits,
        *,
        every_end: bool = False,
        evidence: Evidence = "off",
        workers: int = 1,
    ) -> None:
        secret = secrets.randbits(64)
        share = replace(limits, max_flows=math.ceil(limits.max_flows / workers))
        self._observers = [Observer(every_end, secret) for _ in range(workers)]
        self._trackers = [
            Tracker(share, observer, evidence, secret, worker, workers)
            for worker, observer in enumerate(self._observers)
        ]
        self._first = self._trackers[0]  # speaks for all where they see the same
        self._workers = Workers(self._observers) if workers > 1 else LoneWorker(self._observers[0])
        self._handed_on_at = 0.0  # `_evidence_laps` at the latest batch

    def feed(self, block: Block) -> Iterator[ObservationArray]:
        """Yields the batches that are due. `take` gives the rest."""
        # Or the workers' IDs would drift apart, and later stages index rings by them.
        serial = max(tracker.connections.serial for tracker in self._trackers)
        for tracker in self._trackers:
            tracker.connections.serial = serial
        for batch in self._workers.run([_feed(tracker, block) for tracker in self._trackers]):
            self._handed_on_at = self._evidence_laps()
            yield batch
        if self._evidence_laps() - self._handed_on_at >= EVIDENCE_SHARE:
            yield self.take()

    def take(self) -> ObservationArray:
        self._handed_on_at = self._evidence_laps()
        return self._workers.take()

    def finish(self) -> Iterator[ObservationArray]:
        """Gives young connections their first snapshot, and then ends every connection."""
        yield from self._workers.run([_finish(tracker) for tracker in self._trackers])
        yield self.take()

    @property
    def clock(self) -> float:
        return float(self._first.clock.now)

    @property
    def highest_id(self) -> int:
        """No connection so far has a higher one."""
        return int(max(each.connections.serial for each in self._trackers)) * len(self._trackers)

    def skip_ids(self, highest: int) -> None:
        """Gives later connections higher IDs than this."""
        self._first.connections.serial = math.ceil(highest / len(self._trackers))

    def wall_time(self, clock: float) -> float:
        return clock - float(self._first.clock.offset)

    def packets(self, flow_ids: Iterable[int]) -> list[KeptPacket]:
        """Those connections' packets, oldest first."""
        wanted = set(flow_ids)
        packets = [each for tracker in self._trackers for each in tracker.evidence.packets(wanted)]
        return sorted(packets, key=lambda packet: packet.time)

    def counters(self) -> dict[str, int]:
        return {
            "frames": self._first.frames,
            "connections": sum(each.connections.opened for each in self._trackers),
            "one_sided": sum(each.one_sided_total for each in self._observers),
            "mid_stream": sum(each.mid_stream_total for each in self._observers),
            "judged_early": sum(each.lifecycle.judged_early for each in self._trackers),
        }

    def skipped(self) -> dict[str, int]:
        return dict(zip(SKIP_REASONS, self._first.skipped, strict=True))

    def tables(self) -> dict[str, TableUse]:
        inspectors = [each.lifecycle.inspector for each in self._trackers]
        return {
            "flows": _total_use(each.lifecycle.table.use() for each in self._trackers),
            "fragments": self._first.fragments.table.use(),
            "dns_names": self._first.lookups.names.use(),
            "dns_queries": self._first.lookups.resolutions.waiting.use(),
            "logged_names": self._first.logged.descriptions.use(),
            "hellos": _total_use(
                each.lifecycle.openings.pieces.table.use() for each in self._trackers
            ),
            "pings": self._first.echoes.sessions.use(),
            "content": _total_use(TableUse(it.used, it.capacity, it.evicted) for it in inspectors),
            "windows_handles": _total_use(each.windows.use() for each in inspectors),
        }

    def warnings(self) -> dict[str, str]:
        return feed_warnings(
            one_sided=_total_share([each.one_sided for each in self._observers]),
            mid_stream=_total_share([each.mid_stream for each in self._observers]),
            short_snap_length=self._first.cut_short,
            duplicated=self._first.duplicated,
        )

    def _evidence_laps(self) -> float:
        """How many times the evidence rings have been filled, on average."""
        rings = [each.evidence for each in self._trackers]
        return float(sum(it.written for it in rings) / max(sum(it.slots for it in rings), 1))


def _feed(tracker: Tracker, block: Block) -> Task:
    if isinstance(block, LogBlock):
        rows = np.ascontiguousarray(block.rows).view(np.uint8)
        messages = np.ascontiguousarray(block.messages).view(np.uint8)
        taken, total = (0, 0), (len(block.rows), len(block.messages))
        while (taken := tracker.feed_log(rows, messages, *taken)) != total:
            yield
    else:
        tracker.clock.offset -= block.clock_step
        frames, done = np.ascontiguousarray(block.frames).view(np.uint8), 0
        while (done := tracker.feed_frames(block.data, frames, done)) < len(block.frames):
            yield
    if not math.isnan(block.complete_until):
        yield from _advance(tracker, block.complete_until + tracker.clock.offset)


def _advance(tracker: Tracker, time: float) -> Task:
    while not tracker.advance(time):
        yield


def _finish(tracker: Tracker) -> Task:
    yield from _advance(tracker, tracker.clock.now + SNAPSHOT_SECONDS)
    while not tracker.end_all():
        yield


def _total_use(uses: Iterable[TableUse]) -> TableUse:
    return TableUse(*map(sum, zip(*uses, strict=True)))


def _total_share(shares: list[dict[str, int]]) -> dict[str, int]:
    return {key: sum(share[key] for share in shares) for key in ("hits", "total")}
