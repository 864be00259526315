"""The logs of a running Zeek or Suricata, as a live source."""

import io
import logging
import math
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import LOG_MESSAGE, LOG_ROW, LogBlock, Subject
from idsd.capture.compression import COMPRESSIONS
from idsd.capture.late import DelayLine
from idsd.capture.logs.reader import is_log
from idsd.capture.logs.tail import HEAD_BYTES, Position, Tail
from idsd.capture.logs.types import NO_CONNECTIONS
from idsd.capture.stream import BadLines
from idsd.capture.taps import InterfaceStatus
from idsd.capture.zeek.logs import ZEEK_LOGS
from idsd.common.errors import IdsdError

log = logging.getLogger(__name__)

# Zeek logs a connection 5 s after its end or its unanswered SYN, or when it has been idle for
# 10 s (DNS), a minute (UDP, ICMP) or 5 minutes (TCP). Each delay leaves room for writing it.
DELAYS_SECONDS = (8, 20, 75, 330)
LONGEST_IDLE_SECONDS = 7200.0  # rows that ended earlier still show that Zeek's clock went back
MAX_LEAD_SECONDS = 330.0  # by which the logs' clock may be ahead of the system's
BATCHES_PER_POLL = 4
FINAL_READ_SECONDS = 1.0
FIRST_CONNECTION_SECONDS = 900.0  # after the start; Suricata logs an idle flow after 10 minutes
REPORT_SECONDS = 3600.0
ROW_TYPES = {"connections": LOG_ROW, "lookups": LOG_MESSAGE}  # by their names in a checkpoint
FILE_NAMES = (*(f"{log_type.name}.log" for log_type in ZEEK_LOGS), "eve.json")

Rows = NDArray[np.void]


class _Checkpoint(msgspec.Struct):
    positions: dict[str, Position]
    clock: float
    held: dict[str, dict[str, bytes]]  # by column, so that it outlasts new fields


@dataclass
class _Log:
    name: str  # the path that was given
    tail: Tail
    newest: float = -math.inf  # the latest start among its rows
    rows: int = 0


class LogFollower:
    """Follows files, and those of FILE_NAMES in folders.

    Its clock is the logs' own: it moves to the newest row, and goes on with the system's while
    none comes. So a backlog is judged as quickly as it can be read, at its true spacing. Each
    block carries a checkpoint, from which `resume` goes on with the first row after that block.
    """

    def __init__(self, paths: Sequence[str], *, is_only_feed: bool = True) -> None:
        self.name = ", ".join(dict.fromkeys(paths))
        self.bad_lines = BadLines()
        self.has_backlog = False
        names = {file: path for path in paths for file in _files_at(Path(path).absolute())}
        self._logs = [_Log(name, Tail(file, self.bad_lines)) for file, name in names.items()]
        self._line = DelayLine(DELAYS_SECONDS)
        self._polled_at = math.inf
        self._reported_at = time.monotonic()
        # Beside another feed, a log may well hold nothing but Suricata's alerts.
        patience = FIRST_CONNECTION_SECONDS if is_only_feed else math.inf
        self._connection_due = time.monotonic() + patience
        for compression in COMPRESSIONS:  # imports now, while the library's folder can be read
            compression.open(io.BytesIO())

    def check_access(self) -> None:
        """Raises unless the present user can read the logs, and find their successors."""
        for path in (each.tail.path for each in self._logs):
            try:
                os.scandir(path.parent).close()
                with suppress(FileNotFoundError), path.open("rb") as file:
                    head = file.read(HEAD_BYTES).lstrip(b"\0")
                    is_truncated_tsv = b"\t" in head and b"\0" not in head
                    if head.strip() and not is_log(head) and not is_truncated_tsv:
                        raise IdsdError(f"cannot follow {path}: it is not an uncompressed log")
            except OSError as error:
                raise IdsdError(
                    f"cannot follow {error.filename}: {error.strerror}; the daemon's user must be"
                    " able to read the logs and list their folder"
                ) from error

    def resume(self, checkpoint: bytes) -> None:
        try:
            saved = msgspec.msgpack.decode(checkpoint, type=_Checkpoint)
            held = [_from_columns(it, ROW_TYPES[name]) for name, it in saved.held.items()]
        except (msgspec.DecodeError, ValueError, KeyError):
            log.warning("the saved position in the logs is damaged; reading them from their starts")
            return
        for each in self._logs:
            each.tail.position = saved.positions.get(str(each.tail.path), each.tail.position)
        if any(map(len, held)):
            self._line.advance(saved.clock)
        for rows in held:
            self._line.hold(rows)

    def status(self) -> list[InterfaceStatus]:
        """For each path that was given, with rows in place of frames."""
        statuses = []
        for name in dict.fromkeys(each.name for each in self._logs):
            logs = [each for each in self._logs if each.name == name]
            is_up = not any(each.tail.problem for each in logs)
            statuses.append(InterfaceStatus(name, is_up, sum(each.rows for each in logs), 0))
        return statuses

    def poll(self, now: float) -> LogBlock:
        self._line.advance(self._line.now + max(now - self._polled_at, 0))
        self._polled_at = now
        if time.monotonic() >= self._reported_at + REPORT_SECONDS:
            self._reported_at = time.monotonic()
            self.bad_lines.warn_of_total()
        if time.monotonic() >= self._connection_due:
            self._connection_due = math.inf
            log.warning("%s has so far shown %s", self.name, NO_CONNECTIONS)
        if self._line.now > now + MAX_LEAD_SECONDS:
            return self._with_checkpoint(self._restart_clock())
        return self._with_checkpoint(self._read(now) or self._line.release())

    def drain(self) -> LogBlock:
        deadline = time.monotonic() + FINAL_READ_SECONDS
        self._read(time.time(), may_restart=False)
        while self.has_backlog and time.monotonic() < deadline and not self._line.is_full:
            self._read(time.time(), may_restart=False)
        self.bad_lines.warn_of_total()
        return self._with_checkpoint(self._line.release(everything=True))

    def close(self) -> None:
        for each in self._logs:
            each.tail.close()

    def _read(self, now: float, *, may_restart: bool = True) -> LogBlock | None:
        """Reads the log that is furthest behind. If its clock steps back, returns the held rows."""
        unread, ended = [*self._logs], None
        batches = 0
        while unread and batches < BATCHES_PER_POLL and not ended:
            behind = min(unread, key=lambda each: each.newest)
            if (parts := behind.tail.read()) is None:
                unread.remove(behind)
                continue
            batches += 1
            if may_restart and _last_end(parts) < self._line.now - LONGEST_IDLE_SECONDS:
                ended = self._restart_clock()
            before = behind.newest
            for rows in parts:
                # A row was written no earlier than any row before it began.
                arrivals = np.maximum.accumulate(np.clip(_believed_starts(rows, now), before, now))
                behind.newest = max(behind.newest, float(arrivals[-1]))
                behind.rows += len(rows)
                if rows.dtype == LOG_ROW:
                    self._connection_due = math.inf
                self._line.add(rows, arrivals)
        self.has_backlog = bool(unread)
        newest = [each.newest for each in unread or self._logs]
        self._line.advance(min(newest) if unread else max(newest))
        return ended

    def _restart_clock(self) -> LogBlock:
        block = self._line.release(everything=True)
        self._line = DelayLine(DELAYS_SECONDS)
        for each in self._logs:
            each.newest = -math.inf
        return block

    def _with_checkpoint(self, block: LogBlock) -> LogBlock:
        positions = {str(each.tail.path): each.tail.position for each in self._logs}
        encode = partial(_encode, positions, self._line.now, self._line.held())
        return replace(block, checkpoint=encode)


def _files_at(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            # Zeek makes a log when it has the first row for it.
            if path.is_file() or (not path.exists() and path.suffix and path.parent.is_dir()):
                return [path]
            raise IdsdError(f"cannot follow {path}: there is no such log or folder; check the path")
        folder = path / "current" if (path / "current").is_dir() else path
    except OSError as error:
        raise IdsdError(f"cannot follow {path}: {error.strerror}; check its permissions") from error
    return [folder / name for name in FILE_NAMES]


def _believed_starts(rows: Rows, now: float) -> NDArray[np.float64]:
    """One row from the future must not move the clock to the present in the middle of a backlog."""
    starts = rows["start"]
    return np.where(starts > now + MAX_LEAD_SECONDS, starts.min(), starts)


def _last_end(parts: list[Rows]) -> float:
    """Of connections and lookups. Other messages may be logged hours after their time."""
    ends = [
        rows["start"] + rows["duration"]
        if rows.dtype == LOG_ROW
        else rows["start"][rows["subject"] == Subject.LOOKUP]
        for rows in parts
    ]
    return max((float(each.max()) for each in ends if len(each)), default=math.inf)


def _encode(positions: dict[str, Position], clock: float, held: list[Rows]) -> bytes:
    columns = {
        name: {
            field: b"".join(rows[field].tobytes() for rows in held if rows.dtype == row_type)
            for field in row_type.names or ()
        }
        for name, row_type in ROW_TYPES.items()
    }
    return msgspec.msgpack.encode(_Checkpoint(positions, clock, columns))


def _from_columns(columns: dict[str, bytes], row_type: np.dtype[np.void]) -> Rows:
    rows = np.zeros(len(columns["start"]) // row_type["start"].itemsize, row_type)
    for field in columns.keys() & (row_type.names or ()):
        rows[field] = np.frombuffer(columns[field], row_type[field])
    return rows
