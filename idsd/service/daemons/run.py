"""The working loop of `idsd run`.

The capture thread fills a queue. This thread judges, writes the store and hands alerts to the
outputs' threads. Signal handlers only set flags, which the loop reads between blocks.
"""

import logging
import math
import time

from msgspec.structs import replace

from idsd.capture.blocks import Block, LogBlock
from idsd.capture.feeds import ClockShift
from idsd.common.errors import IdsdError
from idsd.outputs.metrics import Histogram, Snapshot
from idsd.service.assembly import sensor_node
from idsd.service.daemons.daemon import TICK_SECONDS, Daemon
from idsd.service.daemons.loader import SettingsLoader
from idsd.service.sources.collector import collector_snapshot, warnings_by_kind
from idsd.service.sources.live import LiveInputs
from idsd.service.sources.reader import Reader

log = logging.getLogger(__name__)

FLUSH_SECONDS = 0.15
REPEAT_WARNING_SECONDS = 3600.0


class RunDaemon(Daemon):
    def __init__(self, loader: SettingsLoader, output_format: str) -> None:
        super().__init__(loader)
        model, settings = self._first_model, self._first_settings
        self._inputs = LiveInputs(settings)
        self._reader = Reader(self._inputs.feeds)
        self._node = sensor_node(model, settings, is_live=True, input_parts=self._inputs.parts())
        self._end_setup(output_format, self._inputs.interface_names)
        if self._inputs.logs:
            self._inputs.logs.check_access()
        self._delays = Histogram()
        self._clock_steps = self._dropped_before = 0
        self._down: set[str] = set()
        self._knows_hosts = True  # so that nothing is logged before `_log_learning` first runs
        self._warned: dict[str, float] = {}
        self._collector_warnings: dict[str, str] = {}

    def run(self) -> None:
        super().run()
        stats = self._node.stats() | {"dropped": self._dropped()}
        names = ("frames", "dropped", "connections", "alarms", "incidents")
        log.info(
            "stopped: %s", " ".join(f"{name}={stats[name]}" for name in names if name in stats)
        )
        self._inputs.feeds.close()

    def _work(self) -> None:
        if not self._first_settings.fleet.is_on:
            self._log_learning()
        flushed = ticked = -math.inf
        stopping = False
        for block in self._reader:
            assert block is not None
            self._node.feed(block)
            self._note(block)
            if self._stop_asked and not stopping:
                stopping = True
                self._notifier.stopping()
                self._inputs.feeds.stop()
            if self._reload_asked and not stopping:
                self._reload()
                ticked = -math.inf
            now = time.monotonic()
            if now >= flushed + FLUSH_SECONDS:
                flushed = now
                self._node.flush()
                self._notifier.feed_watchdog()
            if now >= ticked + TICK_SECONDS:
                ticked = now
                self._tick()
        if not stopping:
            raise IdsdError("the capture thread ended unexpectedly; please report this fault")
        self._node.finish()

    def _note(self, block: Block) -> None:
        if isinstance(block, LogBlock):
            self._inputs.note_fed(block)
        elif block.clock_step and not isinstance(block, ClockShift):
            self._clock_steps += 1
            log.warning("the system clock was stepped by %+.1f s", block.clock_step)
        elif len(block.frames):
            self._delays.observe(max(time.time() - float(block.frames["time"][0]), 0))

    def _tick(self) -> None:
        self._node.tick(self._reader.depth(), self._snapshot, self._inputs.status())
        down = {status.name for status in self._inputs.status() if not status.up}
        for name in sorted(down - self._down):
            log.warning("%s is down or gone; capture resumes when it returns", name)
        for name in sorted(self._down - down):
            log.info("%s is up again", name)
        self._down = down
        if collector := self._inputs.collector:  # only what is new, such as a count that grew
            warnings = warnings_by_kind(collector.status)
            self._warn_rarely(dict(sorted(warnings.items() - self._collector_warnings.items())))
            self._collector_warnings = warnings
        if self._inputs.interfaces or self._inputs.logs:  # their advice does not fit flow exports
            self._warn_rarely(self._node.source.stats()["warnings"])
        if not self._knows_hosts and self._node.handler.stats()["hosts_known"]:
            self._log_learning()
        if (dropped := self._dropped()) > self._dropped_before:
            self._dropped_before = dropped
            advice = "raise capture.ring_megabytes, or narrow capture.filter"
            self._warn_rarely({"loss": f"the kernel has dropped {dropped:,} frames; {advice}"})

    def _log_learning(self) -> None:
        hosts = self._node.handler.stats()
        self._knows_hosts = hosts["hosts_known"] > 0
        log.info(
            "home hosts: %d known, %d learning; each is judged for beacons, uploads and new "
            "behaviour after a day of its traffic",
            hosts["hosts_known"],
            hosts["hosts_learning"],
        )

    def _warn_rarely(self, warnings: dict[str, str]) -> None:
        for kind, sentence in warnings.items():
            if time.monotonic() >= self._warned.get(kind, -math.inf) + REPEAT_WARNING_SECONDS:
                self._warned[kind] = time.monotonic()
                log.warning("%s", sentence)

    def _dropped(self) -> int:
        return sum(status.dropped for status in self._inputs.status())

    def _snapshot(self) -> Snapshot:
        statuses = self._inputs.status()
        logs, collector = self._inputs.logs, self._inputs.collector
        return {
            **self._reload_snapshot(),
            **(collector_snapshot(collector.status) if collector else {}),
            "idsd_log_bad_lines_total": logs.bad_lines.count if logs else 0,
            "idsd_frames_dropped_total": sum(status.dropped for status in statuses),
            "idsd_interface_up": {status.name: status.up for status in statuses},
            "idsd_interface_frames_total": {status.name: status.frames for status in statuses},
            "idsd_interface_frames_dropped_total": {it.name: it.dropped for it in statuses},
            "idsd_detection_delay_seconds": replace(self._delays, counts=[*self._delays.counts]),
            "idsd_clock_steps_total": self._clock_steps,
        }

    def _activity(self) -> str:
        names = ", ".join(self._inputs.names)
        if self._first_settings.fleet.is_on:
            return f"watching {names} for the bus"
        return f"watching {names} with model {self._model_name}"
