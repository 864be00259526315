"""The message on the bus: a header, and observations as named, compressed columns.

A column of zeros is left out, and a reader passes over names that it does not know. A detector
reads every earlier version, so detectors are upgraded first. All that is read here is untrusted.
"""

import sys
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from idsd.capture.blocks import STATES
from idsd.common.fields import contiguous, copy_columns
from idsd.fleet.settings import is_sensor_name
from idsd.flows.observation import (
    OBSERVATION,
    DnsAnswer,
    NameSource,
    ObservationArray,
    Outcome,
    Topic,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

VERSION = 2  # changes only when a field's meaning does, or with a new topic
V1_DOMAIN_BYTES = 40
MAX_ROWS = 4200
MAX_MESSAGE_BYTES = 1_000_000  # a NATS server takes 1 MiB by default, with the headers
MAX_UNPACKED_BYTES = 4 << 20
MAX_COLUMNS = 400
MAX_TIME = 2.0**32 - 2.0**20  # the profiles keep seconds in 32 bits
MAX_COUNT = 1 << 48
# The highest values of the fields that index tables.
HIGHEST = {"topic": max(Topic), "outcome": max(Outcome), "state": len(STATES) - 1, "local": 3}
HIGHEST |= {"name_source": max(NameSource), "dns_answer": max(DnsAnswer)}
# These are used as 0 or 1 in arithmetic.
HIGHEST |= dict.fromkeys(("reversed", "reply", "first", "final", "has_news"), 1)

Time = Annotated[float, Meta(ge=0, le=MAX_TIME)]
Count = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
Column = NDArray[Any]


class BadMessageError(ValueError):
    pass


class Batch(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    sensor: str
    run: Count  # random, and new each time that the sensor starts
    is_live: bool
    is_last: bool = False  # of its run
    rows_before: Count  # in this run, so that a detector can count those that never came
    frames: Count = 0  # that the sensor has read in this run
    rows: Annotated[int, Meta(ge=0, le=MAX_ROWS)]
    first: Time  # the first row's clock, or the watermark if there is none
    watermark: Time  # no later row of this run has an earlier clock
    clock_offset: Annotated[float, Meta(ge=-MAX_TIME, le=MAX_TIME)] = 0.0  # clock less system time
    columns: bytes = b""


class _Versioned(msgspec.Struct):
    version: int


class _Column(msgspec.Struct, array_like=True):
    name: str
    type: Annotated[str, Meta(pattern=r"^(u[1248]|f8)\Z")]  # little-endian
    content: memoryview


_BATCH = msgspec.msgpack.Decoder(Batch)
_COLUMNS = msgspec.msgpack.Decoder(Annotated[list[_Column], Meta(max_length=MAX_COLUMNS)])


def fields_of(rows: NDArray[np.void], prefix: str = "") -> Iterator[tuple[str, Column]]:
    for name in rows.dtype.names or ():
        if rows.dtype[name].names:
            yield from fields_of(rows[name], f"{prefix}{name}.")
        else:
            yield prefix + name, rows[name]


def pack_columns(rows: ObservationArray) -> bytes:
    if not len(rows):
        return b""
    used = np.bitwise_or.reduce(rows.view(np.uint8).reshape(len(rows), -1)).view(rows.dtype)
    fields = dict(fields_of(rows))
    sent = {name: fields[name] for name, bits in fields_of(used) if any(bits.tobytes())}
    columns = []
    for name, column in contiguous(sent).items():
        content = column.astype(column.dtype.newbyteorder("<"), copy=False)
        columns.append(_Column(name, content.dtype.str[1:], content.data.cast("B")))
    return zstd.compress(msgspec.msgpack.encode(columns), 1)


def encode(batch: Batch) -> bytes:
    return msgspec.msgpack.encode(batch)


def decode(message: bytes) -> Batch:
    """Reads the header. `unpack_columns` reads the rest."""
    if len(message) > MAX_MESSAGE_BYTES:
        raise BadMessageError(f"it is over {MAX_MESSAGE_BYTES:,} bytes")
    try:
        version = msgspec.msgpack.decode(message, type=_Versioned).version
        if not 1 <= version <= VERSION:
            raise BadMessageError(
                f"it has version {version}, and this detector reads 1 to {VERSION}: upgrade it"
            )
        batch = _BATCH.decode(message)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadMessageError(f"it is not a batch of observations: {error}") from None
    if not is_sensor_name(batch.sensor) or batch.first > batch.watermark:
        raise BadMessageError("its sensor's name or its times are invalid")
    return batch


def unpack_columns(
    batch: Batch, select: Callable[[Column, Column, Column], NDArray[np.intp]] | None = None
) -> ObservationArray:
    """`select` picks rows by their `src`, `dst` and `topic`, before the others are copied."""
    if not batch.rows:
        return np.empty(0, OBSERVATION)
    columns = _read_columns(batch)
    wanted = None
    if select:
        nothing = np.zeros((batch.rows, 16), np.uint8)
        src, dst = (columns.get(name, nothing) for name in ("src", "dst"))
        wanted = select(src, dst, columns.get("topic", nothing[:, 0]))
    count = batch.rows if wanted is None else len(wanted)
    rows = np.zeros(count * OBSERVATION.itemsize, np.uint8).view(OBSERVATION)
    sources, targets = [], []
    for name, column in columns.items():
        outer, _, inner = name.partition(".")
        targets.append(rows[outer][inner] if inner else rows[outer])
        chosen = column if wanted is None else column.take(wanted, axis=0)
        sources.append(chosen.astype(targets[-1].dtype, copy=False))
    copy_columns(sources, targets)
    return rows


# A detector works these out for itself, whatever a sensor says.
_DERIVED = ("peer_key", "key_at", "name_support", "popularity", "name_traits", "device")
_OWN_FIELDS = {
    name: column for name, column in fields_of(np.zeros(1, OBSERVATION)) if name not in _DERIVED
}


def _read_columns(batch: Batch) -> dict[str, Column]:
    try:
        decompressor = zstd.ZstdDecompressor(
            options={zstd.DecompressionParameter.window_log_max: MAX_UNPACKED_BYTES.bit_length()}
        )
        content = decompressor.decompress(batch.columns, MAX_UNPACKED_BYTES)
        if not decompressor.eof:
            raise BadMessageError("its columns are cut off or too large")
        sent = _COLUMNS.decode(content)
    except (zstd.ZstdError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadMessageError(f"its columns are damaged: {error}") from None
    if batch.version == 1:
        sent = [_as_name(each, batch.rows) if each.name == "domain" else each for each in sent]
    columns = {each.name: _checked(each, batch.rows) for each in sent if each.name in _OWN_FIELDS}
    clocks = columns.get("clock")
    if clocks is None or clocks[0] < batch.first or clocks[-1] > batch.watermark:
        raise BadMessageError("its rows lie outside its own times")
    if (clocks[1:] < clocks[:-1]).any():
        raise BadMessageError("its rows are out of order")
    return columns


def _as_name(domain: _Column, rows: int) -> _Column:
    """Version 1 had a narrower column, `domain`, in the place of `name`."""
    if len(domain.content) != rows * V1_DOMAIN_BYTES:
        raise BadMessageError("its column domain has the wrong size")
    names = np.frombuffer(domain.content, f"S{V1_DOMAIN_BYTES}")
    widened = names.astype(f"S{_OWN_FIELDS['name'].size}")
    return _Column("name", domain.type, memoryview(widened.tobytes()))


def _checked(sent: _Column, rows: int) -> Column:
    own, kind = _OWN_FIELDS[sent.name], np.dtype(f"<{sent.type}")
    is_array = own.ndim > 1
    fits = kind == own.dtype if is_array else kind.kind == own.dtype.kind
    if not fits or len(sent.content) != rows * own.size * kind.itemsize:
        raise BadMessageError(f"its column {sent.name} has the wrong type or size")
    column = np.frombuffer(sent.content, kind).reshape(rows, *own.shape[1:])
    if kind.kind == "f":
        is_in_range = 0 <= column.min() <= column.max() <= MAX_TIME  # false for NaN
    else:
        widest = (1 << 8 * own.itemsize) - 1
        highest = HIGHEST.get(sent.name, min(widest, MAX_COUNT))
        is_in_range = (highest == widest and kind == own.dtype) or int(column.max()) <= highest
    if not is_in_range:
        raise BadMessageError(f"its column {sent.name} has a value out of range")
    return column
