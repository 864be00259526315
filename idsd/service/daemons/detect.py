"""The working loop of `idsd detect`."""

import logging
import time

from idsd.fleet.shards import Shard
from idsd.service.assembly import detector_node
from idsd.service.daemons.daemon import TICK_SECONDS, Daemon
from idsd.service.daemons.loader import SettingsLoader

log = logging.getLogger(__name__)


class DetectDaemon(Daemon):
    def __init__(self, loader: SettingsLoader, shard: Shard, output_format: str) -> None:
        super().__init__(loader)
        self._shard = shard
        self._node, self._source = detector_node(
            self._first_model, self._first_settings, shard, is_live=True
        )
        self._end_setup(output_format)

    def _work(self) -> None:
        ticked = time.monotonic()
        while not self._stop_asked:
            self._node.feed(self._source.receive())
            self._node.flush()
            if self._reload_asked:
                self._reload()
            if time.monotonic() >= ticked + TICK_SECONDS:
                ticked = time.monotonic()
                self._tick()
            self._notifier.feed_watchdog()
        self._notifier.stopping()
        self._node.finish()
        stats = self._node.stats()
        totals = (f"{name}={stats[name]}" for name in ("sensors", "connections", "incidents"))
        log.info("stopped: %s", " ".join(totals))

    def _tick(self) -> None:
        self._node.tick(extra=self._reload_snapshot)

    def _activity(self) -> str:
        bus = self._source.bus.name
        return f"judging shard {self._shard} of {bus} with model {self._model_name}"
