"""Capture files, logs and folders of them, as one series of blocks in time order."""

import io
import logging
import math
import stat
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from idsd.capture.blocks import LOG_MESSAGE, LOG_ROW, Block
from idsd.capture.buffers import BUFFER_BYTES, LARGE_BUFFER_BYTES, UNPOOLED_BYTES
from idsd.capture.copies import find_copies, head_of
from idsd.capture.formats import format_of
from idsd.capture.merging import Capture, merge, timed_frames
from idsd.capture.sorting import RowSorter
from idsd.capture.stream import BadLines, CutOffError, Stream, UnusableError
from idsd.common.errors import IdsdError
from idsd.common.ordering import Timed
from idsd.common.saved import Resumable

__all__ = ["CutOffError", "FileSource"]

log = logging.getLogger(__name__)

STANDARD_INPUT = "-"
NOTHING_TO_READ = "found no capture and no log to read; check the paths"
FILES_WITH_LARGE_BUFFERS = 16  # of those that are open at once
NAMED_FILES = 10  # of those that are passed over for one reason


class _File(NamedTuple):
    path: str
    size: int | None = None  # None for a pipe, of which nothing is known until it is read
    is_log: bool = False
    start: float = -math.inf  # of a capture
    head: bytes = b""


class FileSource:
    """Iterating yields the frames and rows of all files, merged by time.

    The constructor looks at the start of each file. It passes over those that are unusable, with
    a warning, and raises if none is left. A fault further on ends only that file: the others are
    read, and `CutOffError` is raised after the last.
    """

    def __init__(self, paths: Sequence[str | Path]) -> None:
        names = [str(path) for path in paths]
        if names.count(STANDARD_INPUT) > 1:
            raise IdsdError("standard input can be read only once; give - once")
        self.bad_lines = BadLines()
        self._faults: list[IdsdError] = []
        self._finished_bytes = 0
        self._streams: list[Stream] = []
        unusable: list[UnusableError] = []
        found = dict(sorted(each for name in names for each in _find(name, unusable)))
        self._files = []
        # Frames and rows of equal time follow this order, so it must not be the arguments'.
        for path, size in sorted(found.values(), key=lambda it: Path(it[0]).resolve()):
            try:
                self._files.append(_inspect(path, size, among_others=len(found) > 1))
            except UnusableError as error:
                unusable.append(error)
        if not self._files and len(unusable) == 1:
            raise unusable[0]
        _warn_of(unusable)
        if not self._files:
            raise IdsdError(NOTHING_TO_READ)
        self.passed_over = len(unusable)
        self._files = _without_copies(self._files)
        sizes = [file.size for file in self._files]
        self.total_bytes = None if None in sizes else sum(filter(None, sizes))

    @property
    def bytes_read(self) -> int:
        """Counted as stored, like `total_bytes`: before decompression."""
        return self._finished_bytes + sum(stream.bytes_read for stream in self._streams)

    def parts(self) -> dict[str, Resumable]:
        """What a later replay into the same state folder needs to read its files."""
        return {}

    def add_stats(self, stats: dict[str, Any]) -> None:
        stats |= {"bad_lines": self.bad_lines.count, "files_passed_over": self.passed_over}

    def __iter__(self) -> Iterator[Block]:
        self._faults, self._finished_bytes, self.bad_lines = [], 0, BadLines()
        passed_over = self.passed_over
        with ExitStack() as stack:
            sorters = {
                row: stack.enter_context(closing(RowSorter(row))) for row in (LOG_ROW, LOG_MESSAGE)
            }
            captures = []
            for file in self._files:
                if file.size is not None and not file.is_log and len(self._files) > 1:
                    captures.append(Capture(file.start, partial(self._open_capture, file)))
                    continue
                parts = self._read(file, BUFFER_BYTES if file.size is None else LARGE_BUFFER_BYTES)
                if next(parts, True):  # a log, whose earliest row may be its last
                    for rows in parts:
                        sorters[rows.dtype].add(rows)
                elif len(self._files) == 1:
                    yield from parts
                else:
                    captures.append(Capture(-math.inf, partial(_already_open, parts)))
            self.bad_lines.warn_of_total()
            if self.passed_over - passed_over == len(self._files):
                raise IdsdError(NOTHING_TO_READ)
            if self.bad_lines.count and not captures and not any(map(len, sorters.values())):
                raise IdsdError("no line of the log could be read; give it as it was written")
            if len(sorters[LOG_MESSAGE]) and not len(sorters[LOG_ROW]) and not captures:
                from idsd.capture.logs.types import NO_CONNECTIONS  # a capture needs none of it

                log.warning("the logs hold %s", NO_CONNECTIONS)
            yield from merge(captures, sorters.values())
        if faults := self._faults:
            more = f" (and {len(faults) - 1} more of the files had faults)"
            raise CutOffError(f"{faults[0]}{more if faults[1:] else ''}")

    def _open_capture(self, file: _File, open_files: int) -> Iterator[Timed]:
        size = BUFFER_BYTES if open_files < FILES_WITH_LARGE_BUFFERS else UNPOOLED_BYTES
        parts = self._read(file, size)
        if not next(parts, True):
            yield from timed_frames(parts)

    def _read(self, file: _File, buffer_bytes: int) -> Iterator[Any]:
        """Yields whether the file is a log, and then its parts up to its first fault."""
        try:
            with _open(file.path, buffer_bytes, self.bad_lines) as stream:
                self._streams = [*self._streams, stream]  # another thread reads the list
                try:
                    file_format = format_of(stream)
                    yield from chain([file_format.is_log], file_format.read(stream))
                finally:
                    self._streams = [other for other in self._streams if other is not stream]
                    self._finished_bytes += stream.bytes_read
        except UnusableError as error:  # a pipe, or a file whose start did not show it
            if len(self._files) == 1:
                raise
            self.passed_over += 1
            _warn_of([error])
        except IdsdError as error:
            self._faults.append(error)


def _already_open(parts: Iterator[Any], _open_files: int) -> Iterator[Timed]:
    return timed_frames(parts)


_Found = tuple[tuple[int, int], tuple[str, int | None]]  # device and inode; path and size


def _find(name: str, unusable: list[UnusableError]) -> Iterator[_Found]:
    """The file or pipe of this name, or the files in and below this folder."""
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise IdsdError("nothing is piped to standard input; pipe a capture in, or name a file")
        yield (-1, -1), (name, None)
        return
    waiting, folders = [name], set()
    while waiting:
        path = waiting.pop()
        try:
            status = Path(path).stat()
            identity = status.st_dev, status.st_ino
            if stat.S_ISDIR(status.st_mode):
                if identity not in folders:  # links can form a loop
                    folders.add(identity)
                    waiting += sorted(map(str, Path(path).iterdir()))
            elif stat.S_ISREG(status.st_mode):
                yield identity, (path, status.st_size)
            elif path == name:
                yield identity, (path, None)
            else:
                unusable.append(UnusableError("is not a regular file", _name(path)))
        except OSError as error:
            if path == name:
                raise _unreadable(path, error) from error
            unusable.append(UnusableError(f"cannot be read ({error.strerror})", _name(path)))


def _inspect(path: str, size: int | None, *, among_others: bool) -> _File:
    if size is None:
        return _File(path)
    with _open(path, UNPOOLED_BYTES) as stream, suppress(CutOffError):
        file_format = format_of(stream)
        head = head_of(stream) if among_others else b""
        parts = file_format.read(stream)
        first = next(timed_frames(parts), None) if among_others and not file_format.is_log else None
        start = first.times[0] if first else -math.inf
        return _File(path, size, file_format.is_log, start, head)
    return _File(path, size, is_log=True)  # cut off near its start, so it is read first


def _without_copies(files: list[_File]) -> list[_File]:
    heads = {file.path: file.head for file in files if file.head}
    copies = find_copies(heads, lambda path: _open(path, UNPOOLED_BYTES))
    _warn_of([UnusableError("only repeats another of the files", _name(path)) for path in copies])
    return [file for file in files if file.path not in copies]


@contextmanager
def _open(path: str, buffer_bytes: int, bad_lines: BadLines | None = None) -> Iterator[Stream]:
    with ExitStack() as stack:
        try:
            if path == STANDARD_INPUT:
                file = io.FileIO(sys.stdin.fileno(), closefd=False)
            else:
                file = io.FileIO(path)
            stream = Stream(stack.enter_context(file), _name(path), buffer_bytes, bad_lines)
        except OSError as error:
            raise _unreadable(path, error) from error
        yield stream


def _warn_of(unusable: list[UnusableError]) -> None:
    names = defaultdict(list)
    for error in unusable:
        names[error.reason].append(error.name)
    for reason, files in names.items():
        more = f" and {len(files) - NAMED_FILES:,} more" if files[NAMED_FILES:] else ""
        subject = "each" if files[1:] else "it"
        log.warning(
            "passed over %s%s: %s %s", ", ".join(files[:NAMED_FILES]), more, subject, reason
        )


def _name(path: str) -> str:
    if path == STANDARD_INPUT:
        return "standard input"
    return path if path.isprintable() else repr(path)


def _unreadable(path: str, error: OSError) -> IdsdError:
    advice = "check its permissions" if isinstance(error, PermissionError) else "check the path"
    return IdsdError(f"cannot read {_name(path)}: {error.strerror}; {advice}")
