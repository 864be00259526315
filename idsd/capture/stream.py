"""A file or pipe, plain or gzip, as a window of bytes that slides forward."""

import fcntl
import gzip
import io
import zlib
from contextlib import suppress

from idsd.capture.buffers import BUFFER_BYTES, borrow
from idsd.common.errors import IdsdError

GZIP_MAGIC = b"\x1f\x8b"
SMALLEST_READ_BYTES = 64 << 10


class CutOffError(IdsdError):
    """An input could not be read to its end. All that lay before the fault was delivered."""


class _CountedFile(io.RawIOBase):
    """Counts the bytes that are read, and shows the first two ahead, which a pipe cannot."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self.count = 0
        self.head = b""
        while len(self.head) < len(GZIP_MAGIC) and (byte := file.read(1)):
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
    """Readers look at `pending`, `consume` what they used, and ask for `more`.

    Bytes are never overwritten while a view of them lives, so blocks need no copy.
    """

    def __init__(self, file: io.FileIO, name: str) -> None:
        self.name = name
        self.position = 0  # of `pending`, in the uncompressed bytes
        self._file = _CountedFile(file)
        self._gzip = None
        if self._file.head == GZIP_MAGIC:
            self._gzip = gzip.GzipFile(fileobj=io.BufferedReader(self._file))
        self._buffer = memoryview(b"")
        self._start = self._end = 0
        self._fault = ""
        with suppress(OSError, AttributeError):  # a wider pipe gives fewer, larger blocks
            fcntl.fcntl(file, fcntl.F_SETPIPE_SZ, BUFFER_BYTES)

    @property
    def bytes_read(self) -> int:
        return self._file.count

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
            self._buffer = borrow(max(BUFFER_BYTES, 2 * len(kept)))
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

    def need(self, size: int) -> memoryview:
        """The next `size` bytes, without which the input is cut off."""
        if not self.has(size):
            raise self.fault(f"is cut off inside the record at byte {self.position:,}")
        return self.pending[:size]

    def fault(self, what: str) -> CutOffError:
        return CutOffError(
            f"{self.name} {what}; only what comes before was read, so fetch an intact copy"
        )

    def _read(self) -> None:
        try:
            if self._gzip is None:
                self._end += self._file.readinto(self._buffer[self._end :])
                return
            # In small steps, because a step that fails gives nothing.
            while part := self._gzip.read1(min(len(self._buffer) - self._end, 1 << 16)):
                self._buffer[self._end : self._end + len(part)] = part
                self._end += len(part)
        except EOFError:
            self._fault = "is cut off: its gzip data ends early"
        except (gzip.BadGzipFile, zlib.error) as error:
            self._fault = f"has damaged gzip data ({error})"
        except OSError as error:
            self._fault = f"could not be read to its end ({error.strerror})"
