"""The files that a running daemon opens again: its settings, its model and its EVE log.

When root starts the daemon, they may lie where its user cannot follow, such as under /root. Then
a keeper process stays behind as root. It holds no socket but the one to the daemon, and reads
one byte from that, which asks for one of those files. The daemon cannot name a path to it.
"""

import contextlib
import os
import signal
import socket
import stat
import threading
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from idsd.common.errors import IdsdError
from idsd.config import Settings, find_settings, load_settings, override
from idsd.detect.model import Model, load_model
from idsd.detect.packing import pack, read_manifest, unpack
from idsd.outputs.addresses import OFF
from idsd.outputs.logfile import open_log
from idsd.service.privileges import Account

LOAD, OPEN_LOG = b"l", b"o"
LENGTH_BYTES = 8
KEEPER_SECONDS = 10.0


class _Reply(msgspec.Struct):
    settings: Settings | None = None
    manifest: bytes = b""
    arrays: bytes = b""
    error: str = ""
    error_number: int = 0


class Files:
    def __init__(self, config: Path | None, **options: Any) -> None:
        self._config = config
        self._options = options
        self._account: Account | None = None
        self._log: Path | None = None
        self._keeper: socket.socket | None = None
        self._keeper_id = 0
        self._lock = threading.Lock()

    def load(self) -> tuple[Model, Settings]:
        """The settings with the command line's options laid over them, and their model."""
        if self._keeper is None:
            self._config = find_settings(self._config)  # once found, it may not go missing
            settings = override(load_settings(self._config), **self._options)
            return load_model(settings.model), settings
        try:
            reply, _ = self._ask(LOAD)
        except OSError as error:
            raise IdsdError(f"{error}; restart idsd") from error
        if reply.settings is None:
            raise IdsdError(reply.error)
        return unpack(read_manifest(reply.manifest, "model"), reply.arrays, Model), reply.settings

    def open_log(self, path: Path) -> int:
        try:
            return self._open_log(path)
        except PermissionError:
            if self._keeper is None:
                raise
        reply, descriptors = self._ask(OPEN_LOG)
        if not descriptors:
            raise OSError(reply.error_number, reply.error)
        return descriptors[0]

    def start_keeper(self, account: Account, settings: Settings) -> None:
        """Call this as root, before any socket is opened or thread started."""
        self._account = account
        self._log = None if settings.outputs.eve_file == OFF else Path(settings.outputs.eve_file)
        ours, theirs = socket.socketpair()
        self._keeper_id = os.fork()
        if not self._keeper_id:
            ours.close()
            self._keep(theirs)
        theirs.close()
        ours.settimeout(KEEPER_SECONDS)
        self._keeper = ours

    def dismiss_needless_keeper(self) -> bool:
        """Call this after giving up root. True if the daemon reaches its files by itself."""
        keeper, self._keeper = self._keeper, None
        with contextlib.suppress(IdsdError):
            self.load()
            log_paths = (self._log, self._log.parent) if self._log else ()
            if keeper and all(os.access(path, os.W_OK) for path in log_paths):
                keeper.close()
                os.waitpid(self._keeper_id, 0)
                return True
        self._keeper = keeper
        return False

    def _open_log(self, path: Path, flags: int = 0) -> int:
        is_new = not os.path.lexists(path)
        descriptor = open_log(path, flags)
        if is_new and self._account and os.geteuid() == 0:
            group = -1 if path.parent.stat().st_mode & stat.S_ISGID else self._account.gid
            with contextlib.suppress(OSError):
                os.fchown(descriptor, self._account.uid, group)
        return descriptor

    def _ask(self, request: bytes) -> tuple[_Reply, list[int]]:
        assert self._keeper is not None
        with self._lock:
            try:
                self._keeper.sendall(request)
                head, descriptors, _, _ = socket.recv_fds(self._keeper, LENGTH_BYTES, 1)
                with self._keeper.makefile("rb") as stream:
                    body = stream.read(int.from_bytes(head))
                return msgspec.msgpack.decode(body, type=_Reply), descriptors
            except (OSError, msgspec.DecodeError) as error:
                self._keeper.close()  # a late answer would be taken for the next one
                raise OSError("the process that opens files as root does not answer") from error

    def _keep(self, daemon: socket.socket) -> NoReturn:
        """Serves until the daemon hangs up or ends."""
        try:
            for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
            while request := daemon.recv(1):
                reply, descriptors = self._answer(request)
                body = msgspec.msgpack.encode(reply)
                socket.send_fds(daemon, [len(body).to_bytes(LENGTH_BYTES)], descriptors)
                daemon.sendall(body)
                for descriptor in descriptors:
                    os.close(descriptor)
        finally:
            os._exit(0)

    def _answer(self, request: bytes) -> tuple[_Reply, list[int]]:
        try:
            if request == OPEN_LOG and self._log:
                return _Reply(), [self._open_log(self._log, os.O_NOFOLLOW)]
            model, settings = self.load()
        except IdsdError as error:
            return _Reply(error=str(error)), []
        except OSError as error:
            return _Reply(error=error.strerror or "", error_number=error.errno or 0), []
        packed = pack(model)
        return _Reply(settings, packed.manifest, packed.arrays), []
