"""A file or pipe, plain or compressed, as a window of bytes that slides forward."""

import fcntl
import io
import logging
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from idsd.capture.buffers import BUFFER_BYTES, borrow
from idsd.capture.compression import MAGIC_BYTES, compression_of
from idsd.common.errors import IdsdError

log = logging.getLogger(__name__)

SMALLEST_READ_BYTES = 64 << 10
UNPACK_STEP_BYTES = 64 << 10
NAMED_BAD_LINES = 20


class CutOffError(IdsdError):
    """An input could not be read to its end. All that lay before the fault was delivered."""


class UnusableError(IdsdError):
    """An input is empty, or of no format that can be read."""

    def __init__(self, reason: str, name: str = "") -> None:
        super().__init__(f"{name} {reason}")
        self.reason, self.name = reason, name


class BadLines:
    """Counts the lines of logs that were skipped, and names the first few."""

    def __init__(self) -> None:
        self.count = self._warned_count = 0

    def add(self, count: int, problems: Iterable[str]) -> None:
        for problem in islice(problems, max(NAMED_BAD_LINES - self.count + self._warned_count, 0)):
            log.warning("skipped %s", problem)
        self.count += count

    def warn_of_total(self) -> None:
        """Tells how many were skipped since the last call. The next few are then named again."""
        if (count := self.count - self._warned_count) > 1:
            log.warning("skipped %s bad lines in all", f"{count:,}")
        self._warned_count = self.count


class _CountedFile(io.RawIOBase):
    """Counts the bytes that are read, and shows the first few ahead, which a pipe cannot."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self.count = 0
        self.head = b""
        while len(self.head) < MAGIC_BYTES and (byte := file.read(1)):
            self.head += byte

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if ahead := self.head[self.count : self.count + len(buffer)]:
            buffer[: len(ahead)] = ahead
        size = len(ahead) or self._file.readinto(buffer)
        self.count += size
        return size


class Stream:
    """Readers parse `pending`, `consume` what they used, and ask for `more`.

    Bytes are never overwritten while a view of them lives, so blocks need no copy.
    """

    def __init__(
        self,
        file: io.FileIO,
        name: str,
        buffer_bytes: int = BUFFER_BYTES,
        bad_lines: BadLines | None = None,
    ) -> None:
        self.name = name
        self.position = 0  # of `pending`, in the uncompressed bytes
        self._file = _CountedFile(file)
        self._buffer_bytes = buffer_bytes
        self._bad_lines = bad_lines or BadLines()
        self._unpacked: io.BufferedIOBase | None = None
        self._damage: type[Exception] = OSError
        if compression := compression_of(self._file.head):
            self._compression = compression.name
            self._unpacked, self._damage = compression.open(io.BufferedReader(self._file))
        self._buffer = memoryview(b"")
        self._start = self._end = 0
        self._fault = ""
        with suppress(OSError, AttributeError):  # a wider pipe gives fewer, larger blocks
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, BUFFER_BYTES)

    @property
    def bytes_read(self) -> int:
        return self._file.count

    @property
    def is_damaged(self) -> bool:
        return bool(self._fault)

    @property
    def pending(self) -> memoryview:
        return self._buffer[self._start : self._end]

    def consume(self, size: int) -> None:
        self._start += size
        self.position += size

    def more(self) -> bool:
        """Adds to `pending` what has arrived, waiting only for the first byte. False at the end."""
        if len(self._buffer) - self._end < SMALLEST_READ_BYTES:
            kept = self.pending
            self._buffer = borrow(max(self._buffer_bytes, 2 * len(kept)))
            self._buffer[: len(kept)] = kept
            self._start, self._end = 0, len(kept)
        before = self._end
        if not self._fault:
            self._read()
        if self._fault and self._end == before:
            raise self.fault(self._fault)
        return self._end > before

    def has(self, size: int) -> bool:
        """Reads until `size` bytes are pending. False if the input ends first."""
        while self._end - self._start < size:
            if not self.more():
                return False
        return True

    def skip_zeros(self) -> None:
        """A log starts with zeros if it was truncated, and its writer went on at its old offset."""
        while self.has(1) and not self.pending[0]:
            self.consume(len(self.pending) - len(bytes(self.pending).lstrip(b"\0")))

    def need(self, size: int) -> memoryview:
        """The next `size` bytes, without which the input is cut off."""
        if not self.has(size):
            raise self.fault(f"is cut off inside the record at byte {self.position:,}")
        return self.pending[:size]

    def fault(self, what: str) -> CutOffError:
        return CutOffError(
            f"{self.name} {what}; only what comes before was read, so fetch an intact copy"
        )

    def skip_lines(self, count: int, problems: Iterable[str]) -> None:
        self._bad_lines.add(count, (f"{self.name}, {problem}" for problem in problems))

    def _read(self) -> None:
        try:
            if self._unpacked is None:
                self._end += self._file.readinto(self._buffer[self._end :])
                return
            # In small steps, because a step that fails gives nothing.
            while size := self._unpacked.readinto1(self._buffer[self._end :][:UNPACK_STEP_BYTES]):
                self._end += size
        except EOFError:
            self._fault = f"is cut off: its {self._compression} data ends early"
        except (OSError, self._damage) as error:
            if reason := getattr(error, "strerror", None):
                self._fault = f"could not be read to its end ({reason})"
            else:
                self._fault = f"has damaged {self._compression} data ({error})"
