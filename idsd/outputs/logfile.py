"""An append-only file of whole lines that survives log rotation and a full disk."""

import contextlib
import os
import stat
from pathlib import Path

MODE = 0o640  # a log shipper reads it through the group


def _open_log(path: Path) -> int:
    # O_APPEND makes writes follow a copy-and-truncate; O_NONBLOCK refuses a pipe with no reader.
    flags = os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, MODE)
        os.fchmod(descriptor, MODE)  # whatever the umask
    except FileExistsError:
        descriptor = os.open(path, flags)
    os.set_blocking(descriptor, True)
    return descriptor


class LogFile:
    """Opens the path for each write, so that rotation by renaming needs no signal."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = _open_log(path)

    def append(self, lines: bytes) -> None:
        """Writes all of the lines or none."""
        descriptor = _open_log(self._path)
        os.close(self._descriptor)  # held until now so that a pipe's reader sees no EOF
        self._descriptor = descriptor
        written = 0
        try:
            while written < len(lines):
                written += os.write(descriptor, lines[written:])
        except OSError:
            status = os.fstat(descriptor)
            if written and stat.S_ISREG(status.st_mode):
                with contextlib.suppress(OSError):
                    os.ftruncate(descriptor, status.st_size - written)
            raise

    def close(self) -> None:
        os.close(self._descriptor)
