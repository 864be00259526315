"""The saved state of a sensor: named arrays, in two files in the state folder.

A file is a series of saves. Its first holds everything, and each later one only the blocks that
have changed. When the changes outweigh the first save, the other file starts over, and this one
remains as the fallback. The files are opened at the start and written in place, because the
daemon's user may have no right to create or rename a file in the folder.

A save is a header, a list of its arrays, and their compressed blocks. The header is written last,
so that a save that was cut off has none and can be told from one that is damaged.
"""

import ast
import contextlib
import logging
import math
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np
from isal import isal_zlib
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

from idsd.common.errors import IdsdError
from idsd.common.saved import Arrays
from idsd.store.blocks import BLOCK_BYTES, changed_blocks

log = logging.getLogger(__name__)

FILE_NAMES = ("checkpoint-a.bin", "checkpoint-b.bin")
MAGIC, FORMAT = b"idsd", 1
# The magic, the format, the save's number, the sizes of its list and blocks, and the list's CRC.
FIELDS = struct.Struct("<4sIQQQI")
HEADER_BYTES = FIELDS.size + 4  # with a CRC of its own
LEAST_FILE_BYTES = 4 << 20  # a smaller file is not worth starting over

Octets = NDArray[np.uint8]


class DamagedStateError(IdsdError):
    pass


class _Change(msgspec.Struct, array_like=True):
    name: str
    row_type: str
    shape: tuple[int, ...]
    blocks: int  # how many changed. The content is their numbers, and then the blocks
    size: int = 0  # of that content, compressed
    crc: int = 0


class _Contents(msgspec.Struct, array_like=True):
    changes: list[_Change]
    removed: list[str]


class _Save(NamedTuple):
    number: int
    contents: _Contents
    start: int  # of its blocks in the file


class Loaded(NamedTuple):
    arrays: Arrays
    number: int = 0  # of the save; 0 if there is none
    file: int = 1  # a position in FILE_NAMES


class Prepared(NamedTuple):
    """A save that no longer depends on the tables from which it was made."""

    contents: _Contents
    pieces: list[NDArray[Any]]
    is_whole: bool


def read_checkpoint(folder: Path, wanted: Callable[[str], bool] = lambda name: True) -> Loaded:
    """The latest save that is intact. Damage is logged, or raised if it leaves no save at all."""
    faults: list[str] = []
    with contextlib.ExitStack() as stack:
        found = []
        for position, name in enumerate(FILE_NAMES):
            try:
                file = stack.enter_context((folder / name).open("rb"))
                found.append((position, file, list(_saves(file, faults))))
            except FileNotFoundError:
                continue
            except OSError as error:
                raise IdsdError(
                    f"cannot read {folder / name}: {error.strerror}; only its owner can"
                ) from error
        while found := [each for each in found if each[2]]:
            position, file, saves = max(found, key=lambda each: each[2][-1].number)
            tables: dict[str, tuple[_Change, Octets]] = {}
            intact = next(
                (at for at, save in enumerate(saves) if not _apply(file, save, wanted, tables)),
                len(saves),
            )
            if intact < len(saves):
                faults.append(f"{file.name} is damaged")
                del saves[intact:]
                continue
            if faults:
                log.warning(
                    "%s; using the latest good save in %s, so what came after it is forgotten",
                    "; ".join(dict.fromkeys(faults)),
                    file.name,
                )
            arrays = {name: _typed(*table) for name, table in tables.items()}
            return Loaded(arrays, saves[-1].number, position)
    if faults:
        raise DamagedStateError("; ".join(dict.fromkeys(faults)))
    return Loaded({})


def _saves(file: BinaryIO, faults: list[str]) -> Iterator[_Save]:
    while any(header := file.read(HEADER_BYTES)):
        fields = header[: FIELDS.size]
        if len(header) < HEADER_BYTES or header[FIELDS.size :] != _crc_bytes(fields):
            faults.append(f"{file.name} is damaged")
            return
        _, version, number, list_bytes, block_bytes, crc = FIELDS.unpack(fields)
        if version > FORMAT:
            raise IdsdError(
                f"{file.name} has format {version}, from a newer idsd; upgrade idsd, or move "
                "both checkpoint files away to learn the hosts anew"
            )
        if zlib.crc32(listed := file.read(list_bytes)) != crc:
            faults.append(f"{file.name} is damaged")
            return
        yield _Save(number, msgspec.msgpack.decode(listed, type=_Contents), file.tell())
        file.seek(block_bytes, os.SEEK_CUR)


def _apply(
    file: BinaryIO,
    save: _Save,
    wanted: Callable[[str], bool],
    tables: dict[str, tuple[_Change, Octets]],
) -> bool:
    """Returns whether the save is intact."""
    for name in save.contents.removed:
        tables.pop(name, None)
    end = save.start
    for change in save.contents.changes:
        start, end = end, end + change.size
        if not wanted(change.name):
            continue
        file.seek(start)
        if zlib.crc32(content := file.read(end - start)) != change.crc:
            return False
        content, count = isal_zlib.decompress(content), _used_blocks(change)
        blocks = tables[change.name][1] if change.name in tables else np.zeros((0, 0), np.uint8)
        if len(blocks) < count:
            earlier, blocks = blocks, np.zeros((count + len(blocks), BLOCK_BYTES), np.uint8)
            blocks[: len(earlier), : earlier.shape[1]] = earlier
        elif change.name in tables:
            blocks[count : _used_blocks(tables[change.name][0])] = 0
        if change.blocks:
            numbers = np.frombuffer(content, "<u4", change.blocks)
            new = np.frombuffer(content, np.uint8, offset=numbers.nbytes)
            blocks[numbers] = new.reshape(-1, BLOCK_BYTES)
        tables[change.name] = change, blocks
    return True


def _used_blocks(change: _Change) -> int:
    return _block_count(math.prod(change.shape) * _row_type(change.row_type).itemsize)


def _typed(change: _Change, blocks: Octets) -> NDArray[Any]:
    return np.ndarray(change.shape, _row_type(change.row_type), blocks.reshape(-1))


class _Known(NamedTuple):
    """An array as it was last saved."""

    row_type: np.dtype[Any]
    shape: tuple[int, ...]
    hashes: NDArray[np.ulonglong]
    constant: NDArray[Any] | None  # the array itself, if it cannot change


class CheckpointWriter:
    """`prepare` copies what has changed, and `write`, on any thread, then puts it on the disk.

    The caller holds the folder's lock, and writes each save before it prepares the next.
    """

    def __init__(self, folder: Path, loaded: Loaded) -> None:
        self._number, self._good_file = loaded.number, loaded.file
        self._known: dict[str, _Known] = {}
        self._whole_bytes = self._end = 0  # of the file in use
        self._folder, self.fault = folder, ""
        self.latest_bytes = 0  # of the latest save
        try:
            self._files = [open_private(folder / name) for name in FILE_NAMES]
        except OSError as error:
            raise IdsdError(f"cannot write {error.filename}: {error.strerror}") from error

    def prepare(self, arrays: Arrays) -> Prepared:
        is_whole = not 0 < self._end <= max(2 * self._whole_bytes, LEAST_FILE_BYTES)
        before, self._known = {} if is_whole else self._known, {}
        prepared = Prepared(_Contents([], sorted(before.keys() - arrays.keys())), [], is_whole)
        for name, array in arrays.items():
            known = before.get(name)
            if known and known.constant is array:
                self._known[name] = known
                continue
            data = np.frombuffer(np.ascontiguousarray(array).reshape(-1).view(np.uint8), np.uint8)
            hashes = np.zeros(_block_count(len(data)), np.ulonglong)
            if known:
                hashes[: len(known.hashes)] = known.hashes[: len(hashes)]
            numbers = changed_blocks(data, hashes).astype("<u4", copy=False)
            constant = None if array.flags.writeable else array
            self._known[name] = _Known(array.dtype, array.shape, hashes, constant)
            if len(numbers) or not known or known[:2] != (array.dtype, array.shape):
                change = _Change(name, _describe(array.dtype), array.shape, len(numbers))
                prepared.contents.changes.append(change)
                prepared.pieces.extend((numbers, _copy_blocks(data, numbers)))
        return prepared

    def write(self, prepared: Prepared) -> bool:
        """Never raises. After a failure, `fault` says why, and the next save is a whole one."""
        contents, raw, is_whole = prepared
        pieces = [*map(_compressed, raw[::2], raw[1::2])]
        for change, piece in zip(contents.changes, pieces, strict=True):
            change.size, change.crc = len(piece), zlib.crc32(piece)
        listed = msgspec.msgpack.encode(contents)
        sizes = len(listed), sum(map(len, pieces))
        self.latest_bytes = HEADER_BYTES + sum(sizes)
        fields = FIELDS.pack(MAGIC, FORMAT, self._number + 1, *sizes, zlib.crc32(listed))
        position, start = (1 - self._good_file, 0) if is_whole else (self._good_file, self._end)
        descriptor = self._files[position]
        try:
            if not os.fstat(descriptor).st_nlink:
                raise FileNotFoundError(0, "its file was deleted; restart idsd")
            with open(descriptor, "wb", closefd=False) as file:
                file.truncate(start)
                file.seek(start + HEADER_BYTES)
                file.writelines([listed, *pieces])
            os.fsync(descriptor)
            os.pwrite(descriptor, fields + _crc_bytes(fields), start)
            os.fsync(descriptor)
        except OSError as error:
            with contextlib.suppress(OSError):  # leaves a full disk's last room to the store
                os.ftruncate(descriptor, start)
            if not self.fault:
                log.warning("cannot save the state in %s: %s", self._folder, error.strerror)
            self.fault, self._end = f"the state cannot be saved: {error.strerror}", 0
            return False
        self._number, self._good_file, self.fault = self._number + 1, position, ""
        self._end = start + self.latest_bytes
        if is_whole:
            self._whole_bytes = self._end
        return True

    def close(self) -> None:
        while self._files:
            os.close(self._files.pop())


def open_private(path: Path) -> int:
    """For writing, and readable only by the folder's owner."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if os.geteuid() == 0:  # or root's replay would lock out the user whose folder it is
        owner = path.parent.stat()
        with contextlib.suppress(PermissionError):
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
    return descriptor


def _compressed(numbers: NDArray[np.uintc], blocks: Octets) -> bytes:
    compressor = isal_zlib.compressobj(1)
    return compressor.compress(numbers.data) + compressor.compress(blocks.data) + compressor.flush()


def _copy_blocks(data: Octets, numbers: NDArray[np.uintc]) -> Octets:
    """The last block of `data` may be short, and is then filled up with zeros."""
    whole, rest = divmod(len(data), BLOCK_BYTES)
    copied = np.zeros((len(numbers), BLOCK_BYTES), np.uint8)
    count = int(numbers.searchsorted(whole))
    blocks = data[: whole * BLOCK_BYTES].reshape(-1, BLOCK_BYTES)
    blocks.take(numbers[:count], axis=0, out=copied[:count], mode="clip")
    copied[count:, :rest] = data[whole * BLOCK_BYTES :]
    return copied.reshape(-1)


def _block_count(size: int) -> int:
    return -(-size // BLOCK_BYTES)


def _crc_bytes(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


@cache
def _describe(row_type: np.dtype[Any]) -> str:
    return repr(dtype_to_descr(row_type))


@cache
def _row_type(description: str) -> np.dtype[Any]:
    row_type = descr_to_dtype(ast.literal_eval(description))
    if row_type.hasobject:
        raise DamagedStateError("a saved array holds pointers")
    return row_type
