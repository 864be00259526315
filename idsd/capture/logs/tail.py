"""Reads one growing log through its rotations, also those that happened while nobody read it."""

import hashlib
import io
import logging
import os
import re
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from idsd.capture.buffers import UNPOOLED_BYTES
from idsd.capture.logs.cells import Rows
from idsd.capture.logs.reader import LogReader, first_lines, header_of, lacks_header
from idsd.capture.stream import BadLines, CutOffError, Stream, UnusableError

log = logging.getLogger(__name__)

SEARCH_SECONDS = 0.5  # between two searches for a file to open
ROTATION_SECONDS = 60.0  # for which a rotated file may be out of sight, on its way to the archive
REMEMBERED_FILES = 1000
HEAD_BYTES = 4096
HEADER_SEARCH_FILES = 50
FINISHED = -1
NO_HEADER = (
    "has rows but no header, and no rotated file beside it has one; it is read once Zeek has"
    " rotated it or has been restarted"
)
ARCHIVE_FOLDERS = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"  # zeekctl's, beside `current`


class Position(msgspec.Struct, frozen=True):
    """How far a log has been read. A file is known by its first row, which survives rotation."""

    since: float  # rotated files that were last written before this time are not wanted
    lines: dict[str, int] = {}  # for each file the lines that were read, or FINISHED
    header: bytes = b""  # the latest, since a TSV log that is truncated gets no new one


class _OpenFile:
    def __init__(self, path: Path, bad_lines: BadLines) -> None:
        with ExitStack() as stack:
            self._file = stack.enter_context(io.FileIO(path))
            self.stream = Stream(self._file, str(path), bad_lines=bad_lines)
            self.stream.skip_zeros()
            self._head_at = self.stream.position
            rows = (line for line in first_lines(self.stream) if line.strip()[:1] not in b"#")
            first_row = next(rows, b"")
            # Until its first row is whole, a file cannot be told from others.
            self.key = hashlib.sha256(first_row).hexdigest()[:24] if b"\n" in first_row else ""
            self.status = os.fstat(self._file.fileno())
            self._head = os.pread(self._file.fileno(), HEAD_BYTES, self._head_at)
            self.close = stack.pop_all().close

    def is_overwritten(self) -> bool:
        return os.pread(self._file.fileno(), len(self._head), self._head_at) != self._head

    def is_replaced_at(self, path: Path) -> bool:
        """False until the new file has content, since the writer may still have this one open."""
        try:
            status = path.stat()
        except OSError:
            return False
        return status.st_size > 0 and not os.path.samestat(status, self.status)


class Tail:
    """`read` takes the rotated files that have unread rows, oldest first, and then `path`."""

    def __init__(self, path: Path, bad_lines: BadLines) -> None:
        self.path = path
        self.problem = ""  # why `path` cannot be read
        since = time.time()
        with suppress(OSError):
            since = min(since, path.stat().st_mtime)
        self.position = Position(since)
        self._bad_lines = bad_lines
        self._rotated_name = re.compile(rf"{re.escape(path.stem)}(\.log|\.json)?[._-]+\d")
        self._waiting: list[Path] = []
        self._searched_at = self._next_search = 0.0
        self._tried: dict[Path, tuple[int, int, int]] = {}  # files as they were at the last try
        self._open: tuple[_OpenFile, LogReader, bool] | None = None  # and whether it is `path`

    def read(self) -> list[Rows] | None:
        """The next batch of rows, or None if there is none for now."""
        while self._open or self._open_next():
            assert self._open
            file, reader, is_current = self._open
            # Asked before the read, so that no row can be written in between.
            is_growing = is_current and not file.is_replaced_at(self.path)
            try:
                if not file.is_overwritten():
                    if (rows := reader.read(growing=is_growing)) is not None:
                        self._note(file.key, reader.lines_read, reader.header)
                        return rows
                    if is_growing:
                        return None
                    self._note(file.key, FINISHED, reader.header)
            except (CutOffError, OSError) as error:
                log.warning("cannot read all of %s: %s", file.stream.name, error)
            self.close()
            if is_current:
                self._next_search = 0.0
        return None

    def close(self) -> None:
        if self._open:
            self._open[0].close()
            self._open = None

    def _note(self, key: str, lines: int, header: bytes) -> None:
        known = [*self.position.lines.items()][-REMEMBERED_FILES:]
        self.position = Position(self.position.since, dict([*known, (key, lines)]), header)

    def _open_next(self) -> bool:
        if not self._waiting and time.monotonic() >= self._next_search:
            self._next_search = time.monotonic() + SEARCH_SECONDS
            self._searched_at = time.time()
            self._waiting = [*self._rotated_files(self.position.since), self.path]
            self._tried = {path: it for path, it in self._tried.items() if path in self._waiting}
        while self._waiting and not self._open:
            path = self._waiting.pop(0)
            rotated = self._rotated_files(self.position.since) if path == self.path else []
            if any(map(self._is_untried, rotated)):
                self._next_search = 0.0  # it was rotated again meanwhile
                break
            try:
                if self._is_untried(path):
                    self._tried[path] = _version(path)
                    self._try(path)
            except FileNotFoundError:
                pass
            except (OSError, UnusableError, CutOffError) as error:
                problem = str(error)
                if path != self.path or problem != self.problem:
                    log.warning("cannot follow %s: %s", path, problem)
                if path == self.path:
                    self.problem = problem
        return self._open is not None

    def _is_untried(self, path: Path) -> bool:
        try:
            return self._tried.get(path) != _version(path)
        except OSError:
            return path == self.path  # so that the error is reported

    def _try(self, path: Path) -> None:
        with ExitStack() as stack:
            file = _OpenFile(path, self._bad_lines)
            stack.callback(file.close)
            lines = self.position.lines.get(file.key, 0)
            if not file.key or lines == FINISHED:
                return
            header = self.position.header
            if lacks_header(file.stream) and not (header := header or self._rotated_header()):
                raise UnusableError(NO_HEADER, "it")
            self._open = file, LogReader(file.stream, lines, header), path == self.path
            stack.pop_all()
        if path == self.path:
            self.problem = ""
            since = min(self._searched_at, file.status.st_mtime) - ROTATION_SECONDS
            self.position = replace(self.position, since=max(self.position.since, since))

    def _rotated_header(self) -> bytes:
        """The header of the newest rotated file that has one, however old it is."""
        for path in reversed(self._rotated_files(0)[-HEADER_SEARCH_FILES:]):
            with suppress(OSError, CutOffError), io.FileIO(path) as file:
                if header := header_of(Stream(file, str(path), UNPOOLED_BYTES)):
                    return header
        return b""

    def _rotated_files(self, since: float) -> list[Path]:
        """Those that were last written at this time or later, oldest first."""
        folder = self.path.parent
        folders, found = [folder], []
        if folder.name == "current":
            folders += [it for it in folder.parent.glob(ARCHIVE_FOLDERS) if _written(it) >= since]
        for each in folders:
            with suppress(OSError):
                found += [path for path in each.iterdir() if self._rotated_name.match(path.name)]
        times = sorted((_written(path), path) for path in found if path.is_file())
        return [path for written, path in times if written >= since]


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _written(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return -1.0
