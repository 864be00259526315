"""What `run` and `detect` share as daemons: signals, the change of user, reloads and the end."""

import gc
import logging
import signal
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from idsd import __version__
from idsd.common.errors import IdsdError
from idsd.common.users import current_user
from idsd.config import RELOADABLE, Settings, changed_keys
from idsd.outputs.addresses import OFF
from idsd.outputs.metrics import Snapshot
from idsd.outputs.terminal import StdoutSink, formatter
from idsd.service.daemons.loader import SettingsLoader
from idsd.service.daemons.privileges import Account, become, find_account
from idsd.service.daemons.systemd import Notifier, stdout_is_journal
from idsd.service.monitoring import selftest
from idsd.service.node import Node
from idsd.service.sinks import describe_losses

log = logging.getLogger(__name__)

TICK_SECONDS = 0.9
FINAL_DELIVERY_SECONDS = 3.0
# Python imports these on first use, when the daemon's user may be unable to read its folder.
LATE_IMPORTS = (
    *("encodings.idna", "encodings.ascii", "encodings.latin_1", "encodings.utf_16_le"),
    *("encodings.utf_16_be", "array", "html", "traceback", "idsd.config_file", "idsd.models"),
    "idsd.outputs.http_client",
    *("zipfile", "numpy.lib.recfunctions"),  # for the profiles of a timeline that starts later
    # For a followed log that is rotated and compressed.
    *("isal.igzip_lib", "lzma", "bz2"),
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
)


class Daemon(ABC):
    """A subclass opens its inputs and `_node` with root's rights, and then calls `_end_setup`."""

    _node: Node[Any]

    def __init__(self, loader: SettingsLoader) -> None:
        self._stop_asked = self._reload_asked = False
        signal.signal(signal.SIGHUP, self._on_signal)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        self._loader = loader
        self._first_model, self._first_settings = loader.load()
        self._model_name = self._first_model.name
        self._account = find_account(self._first_settings.user)
        self._notifier = Notifier()
        self._reloads = {"applied": 0, "refused": 0}
        self._last_reload_applied = True

    def run(self) -> None:
        """Returns after SIGTERM or SIGINT, and raises when a thread has died."""
        self._node.start()
        self._warn_if_reload_would_fail()
        gc.freeze()  # objects from start-up need not be scanned again
        try:
            self._tick()
            log.info("idsd %s is %s", __version__, self._status())
            self._notifier.ready(self._status())
            self._work()
        finally:
            losses = self._node.close(time.monotonic() + FINAL_DELIVERY_SECONDS)
            if sys.exception():  # its message may block on an unread pipe
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if losses:
            log.warning("%s", describe_losses(losses))

    @abstractmethod
    def _work(self) -> None:
        """Works until it is asked to stop, and finishes the node."""

    @abstractmethod
    def _tick(self) -> None: ...

    @abstractmethod
    def _activity(self) -> str: ...

    def _end_setup(self, output_format: str, interfaces: Sequence[str] = ()) -> None:
        # The journal would otherwise hold each alert twice.
        if not (stdout_is_journal() and self._first_settings.outputs.syslog.startswith("unix:")):
            self._node.sinks.add_output("stdout", StdoutSink(formatter(output_format, interfaces)))
        if self._account:
            self._give_up_root(self._account)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self._reload_asked = True
        else:
            self._stop_asked = True

    def _give_up_root(self, account: Account) -> None:
        for name in LATE_IMPORTS:
            import_module(name)
        selftest.import_lazy_modules(self._first_model)
        self._node.handler.hand_over(account.uid, account.gid)
        become(account)

    def _warn_if_reload_would_fail(self) -> None:
        try:
            self._loader.load()
        except IdsdError as error:
            log.warning("user %s could not reload: %s", current_user(), error)

    def _reload(self) -> None:
        self._reload_asked = False
        self._notifier.reloading()
        try:
            model, settings = self._loader.load()
        except IdsdError as error:
            log.error("reload as user %s refused, so nothing changes: %s", current_user(), error)
            self._last_reload_applied = False
        else:
            self._node.reload(model, settings)
            self._model_name, self._last_reload_applied = model.name, True
            log.info("reloaded the settings, and model %s (%s)", model.name, model.digest)
            if waiting := _needing_restart(self._first_settings, settings):
                log.warning("these changes need a restart: %s", ", ".join(waiting))
        self._reloads["applied" if self._last_reload_applied else "refused"] += 1
        self._notifier.ready(self._status())

    def _reload_snapshot(self) -> Snapshot:
        return {
            "idsd_reloads_total": dict(self._reloads),
            "idsd_last_reload_successful": self._last_reload_applied,
        }

    def _status(self) -> str:
        status = self._activity()
        if (metrics := self._first_settings.outputs.metrics) != OFF:
            status += f"; metrics at http://{metrics}/metrics"
        return status + ("" if self._last_reload_applied else "; the last reload was refused")


def _needing_restart(running: Settings, wanted: Settings) -> list[str]:
    return [key for key in changed_keys(running, wanted) if key not in RELOADABLE]
