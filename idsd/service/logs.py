"""The program's own messages, one line each on standard error."""

import contextlib
import logging
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterator

from idsd.common.text import printable

QUEUED_LINES = 1000
FINAL_WRITE_SECONDS = 1.0


class _OneLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        message = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):  # a bug, so say where it is
            place = traceback.extract_tb(error.__traceback__)[-1]
            message += f" ({error!r} at {place.filename}:{place.lineno}; please report this fault)"
        return level + printable(message)


class _NonBlockingHandler(logging.Handler):
    """Queues lines for `drain` to write, and drops and counts those that do not fit."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        if self.lines.qsize() >= QUEUED_LINES:
            self._dropped += 1
            return
        if self._dropped:
            self.lines.put(f"warning: {self._dropped:,} lines were dropped from the unread log")
            self._dropped = 0
        self.lines.put(self.format(record))

    def drain(self) -> None:
        # Bypasses Python's buffer, whose lock would hang the exit while a write blocks.
        for line in iter(self.lines.get, None):
            data = f"{line}\n".encode(sys.stderr.encoding, "backslashreplace")
            with contextlib.suppress(OSError):
                while data:
                    data = data[os.write(sys.stderr.fileno(), data) :]


def log_to_stderr() -> None:
    _install(logging.StreamHandler())


@contextlib.contextmanager
def logging_without_blocking() -> Iterator[threading.Thread]:
    """For the daemon, which an unread pipe must not stop. Yields the writer, to be started.

    It is not started here because capabilities belong to threads, and root is given up later.
    """
    handler = _NonBlockingHandler()
    _install(handler)
    writer = threading.Thread(target=handler.drain, name="log", daemon=True)
    try:
        yield writer
    finally:
        handler.lines.put(None)
        if writer.ident is None:
            writer.start()
        writer.join(FINAL_WRITE_SECONDS)


def _install(handler: logging.Handler) -> None:
    handler.setFormatter(_OneLine())
    logger = logging.getLogger("idsd")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
