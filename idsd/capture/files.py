"""Capture files and Zeek logs, one after another, as one series of blocks."""

import io
import stat
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from idsd.capture.blocks import Block, LogBlock
from idsd.capture.pcap import PCAP_MAGICS, PCAPNG_MAGIC, read_pcap, read_pcapng
from idsd.capture.sorting import in_start_order
from idsd.capture.stream import CutOffError, Stream
from idsd.capture.zeek import is_log, read_log
from idsd.common.errors import IdsdError

__all__ = ["CutOffError", "FileSource"]

STANDARD_INPUT = "-"
HEAD_BYTES = 16  # less than any capture's header, so that a quiet pipe is not waited for
# What people bring by mistake, by its first bytes, and the cure.
NEAR_MISSES = {
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; pipe it through zstdcat",
    b"\xfd7zXZ": "is compressed with xz; pipe it through xzcat",
    b"BZh": "is compressed with bzip2; pipe it through bzcat",
    b"\x04\x22\x4d\x18": "is compressed with lz4; pipe it through lz4cat",
    b"\x1f\x8b": "is compressed twice; pipe it through zcat",
    b"PK\x03\x04": "is a zip archive; unpack it first",
    b"\xff\xfe": "is UTF-16 text; save the log as UTF-8",
    b"\xfe\xff": "is UTF-16 text; save the log as UTF-8",
}
FOREIGN = (
    "is not a pcap, a pcapng or a Zeek conn.log with its header;"
    " convert other captures with `editcap -F pcapng`"
)


class _Input(NamedTuple):
    is_log: bool
    parts: Iterator[Any]  # frame blocks, or log rows in the order of the file


class FileSource:
    """Iterating yields the blocks of every file. Logs that follow each other are sorted as one.

    The constructor refuses a file that is unusable from its start. A fault further on ends only
    that file: the others are read, and `CutOffError` is raised after the last.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths = [str(path) for path in paths]
        if self._paths.count(STANDARD_INPUT) > 1:
            raise IdsdError("standard input can be read only once; give - once")
        sizes = [_check(path) for path in self._paths]
        self.total_bytes = None if None in sizes else sum(filter(None, sizes))
        self._earlier_bytes = 0
        self._stream: Stream | None = None

    @property
    def bytes_read(self) -> int:
        """Counted as stored, like `total_bytes`: before gzip is undone."""
        stream = self._stream
        return self._earlier_bytes + (stream.bytes_read if stream else 0)

    def __iter__(self) -> Iterator[Block]:
        faults: list[IdsdError] = []
        self._earlier_bytes, self._stream = 0, None
        with closing(self._inputs(faults)) as inputs:
            for are_logs, group in groupby(inputs, key=lambda opened: opened.is_log):
                parts = (part for opened in group for part in _until_fault(opened.parts, faults))
                yield from map(LogBlock, in_start_order(parts)) if are_logs else parts
        if len(faults) > 1:
            raise CutOffError(f"{faults[0]} (and {len(faults) - 1} more of the files had faults)")
        if faults:
            raise CutOffError(str(faults[0]))

    def _inputs(self, faults: list[IdsdError]) -> Generator[_Input, None, None]:
        for path in self._paths:
            try:
                with _open(path) as stream:
                    self._earlier_bytes, self._stream = self.bytes_read, stream
                    yield _recognise(stream)
            except IdsdError as error:  # a pipe, or a file that changed since it was checked
                if len(self._paths) == 1:
                    raise
                faults.append(error)


def _until_fault(parts: Iterator[Any], faults: list[IdsdError]) -> Iterator[Any]:
    try:
        yield from parts
    except CutOffError as error:
        faults.append(error)


def _check(path: str) -> int | None:
    """Refuses what cannot be read, without taking anything from a pipe. Returns a file's size."""
    if path == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise IdsdError("nothing is piped to standard input; pipe a capture in, or name a file")
        return None
    try:
        status = Path(path).stat()
    except OSError as error:
        raise _unreadable(path, error) from error
    if stat.S_ISDIR(status.st_mode):
        raise IdsdError(f"{_name(path)} is a directory; name the files in it")
    if not stat.S_ISREG(status.st_mode):
        return None
    with _open(path) as stream, suppress(CutOffError):
        _recognise(stream)
    return status.st_size


@contextmanager
def _open(path: str) -> Iterator[Stream]:
    with ExitStack() as stack:
        try:
            if path == STANDARD_INPUT:
                file = io.FileIO(sys.stdin.fileno(), closefd=False)
            else:
                file = io.FileIO(path)
            stream = Stream(stack.enter_context(file), _name(path))
        except OSError as error:
            raise _unreadable(path, error) from error
        yield stream


def _recognise(stream: Stream) -> _Input:
    stream.has(HEAD_BYTES)
    head = bytes(stream.pending[:4096])
    if not head:
        raise IdsdError(f"{stream.name} is empty; check that the program that wrote it succeeded")
    if head[:4] in PCAP_MAGICS:
        return _Input(False, read_pcap(stream))
    if head[:4] == PCAPNG_MAGIC:
        return _Input(False, read_pcapng(stream))
    if is_log(head):
        return _Input(True, read_log(stream))
    what = next((what for magic, what in NEAR_MISSES.items() if head.startswith(magic)), FOREIGN)
    raise IdsdError(f"{stream.name} {what}")


def _name(path: str) -> str:
    if path == STANDARD_INPUT:
        return "standard input"
    return path if path.isprintable() else repr(path)


def _unreadable(path: str, error: OSError) -> IdsdError:
    cure = "check its permissions" if isinstance(error, PermissionError) else "check the path"
    return IdsdError(f"cannot read {_name(path)}: {error.strerror}; {cure}")
