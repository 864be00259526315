"""A batch of split lines, read a column at a time."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.capture.zeek import values

LATEST_TIME = 2.0**32
ISO_MINUTE_BYTES = len("2025-03-01T12:00")
ICMP, TCP, UDP, UNKNOWN_PROTOCOL = 1, 6, 17, 255
PROTOCOLS = {"tcp": TCP, "udp": UDP, "icmp": ICMP, "unknown_transport": UNKNOWN_PROTOCOL}
# The columns that every log of connections or of their messages has.
SHARED_COLUMNS = ("ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto")

Floats = NDArray[np.float64]


class Cells:
    """A cell that cannot be converted gives 0, and marks its row in `bad`."""

    def __init__(self, data: memoryview, spans: NDArray[np.intc], columns: Sequence[str]) -> None:
        self._data = data
        self._spans = {name: spans[:, position] for position, name in enumerate(columns)}
        self._rejections: list[tuple[NDArray[np.bool_], str, str]] = []
        self.bad = np.zeros(len(spans), bool)

    def __len__(self) -> int:
        return len(self.bad)

    def problem(self, row: int) -> str:
        column, expected = next(why for rows, *why in self._rejections if rows[row])
        start, end = self._spans[column][row].tolist()
        if start == end:
            return f"column {column} is unset"
        text = bytes(self._data[start:end]).decode(errors="replace")
        return f"column {column} holds {text!r:.60}, not {expected}"

    def is_set(self, column: str) -> NDArray[np.bool_]:
        is_set: NDArray[np.bool_] = self._spans[column][:, 0] < self._spans[column][:, 1]
        return is_set

    def seconds(self, column: str) -> Floats:
        numbers = self._numbers(self._spans[column])
        return self._checked(numbers, abs(numbers) <= LATEST_TIME, column, "a number of seconds")

    def count(self, column: str, limit: float = 2.0**64) -> Floats:
        numbers = self._numbers(self._spans[column])
        valid = (numbers >= 0) & (numbers <= limit) & (numbers == np.floor(numbers))
        return np.minimum(self._checked(numbers, valid, column, "a count"), 2.0**63)

    def items(self, column: str) -> NDArray[np.intc]:
        counts = np.zeros(len(self), np.intc)
        values.count_items(self._data, self._spans[column], counts)
        return counts

    def name(self, column: str, size: int) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
        """The bytes of each name, and its length."""
        names, lengths = np.zeros((len(self), size), np.uint8), np.zeros(len(self), np.uint8)
        values.read_names(self._data, self._spans[column], names, lengths)
        return names, lengths

    def word(self, column: str, convert: Callable[[str], float], expected: str) -> Floats:
        """For a column with few distinct values. `convert` raises on a bad one."""
        numbers = self._words(self._spans[column], convert)
        return self._checked(numbers, ~np.isnan(numbers), column, expected)

    def fill_shared(self, rows: NDArray[np.void]) -> NDArray[np.bool_]:
        """Fills the fields that come from SHARED_COLUMNS. Returns which rows are IPv6."""
        rows["start"] = self._times("ts")
        for end, prefix in (("src", "id.orig"), ("dst", "id.resp")):
            addresses, versions = np.zeros((len(self), 16), np.uint8), np.zeros(len(self), np.uint8)
            values.read_addresses(self._data, self._spans[f"{prefix}_h"], addresses, versions)
            self._reject(versions == 0, f"{prefix}_h", "an IP address")
            rows[end] = addresses
            ports = self._numbers(self._spans[f"{prefix}_p"])
            valid = (ports >= 0) & (ports <= 0xFFFF) & (ports == np.floor(ports))
            rows[f"{end}_port"] = self._checked(ports, valid, f"{prefix}_p", "a port")
        rows["protocol"] = self.word("proto", PROTOCOLS.__getitem__, " or ".join(PROTOCOLS))
        return np.equal(versions, 6)

    def _times(self, column: str) -> Floats:
        spans = self._spans[column]
        times = self._numbers(spans)
        times[times > 100 * LATEST_TIME] /= 1000  # JSON::TS_MILLIS
        if len(rest := np.flatnonzero(np.isnan(times))):
            times[rest] = self._iso_times(spans[rest])
        valid = (times >= 0) & (times <= LATEST_TIME) & self.is_set(column)
        return self._checked(times, valid, column, "epoch seconds or an ISO 8601 time with a zone")

    def _iso_times(self, spans: NDArray[np.intc]) -> Floats:
        """Zeek's own form, which ends in Z, is parsed only once for each minute."""
        starts, ends = spans.T
        cuts = np.minimum(starts + ISO_MINUTE_BYTES, ends - 1)
        times = self._words(np.column_stack([starts, cuts]), lambda text: _iso_time(text + "Z"))
        seconds = self._numbers(np.column_stack([np.minimum(cuts + 1, ends - 1), ends - 1]))
        times += seconds
        is_utc = np.frombuffer(self._data, np.uint8)[ends - 1] == ord("Z")
        others = ~(is_utc & (times >= 0) & (seconds >= 0) & (seconds < 60))
        times[others] = self._words(spans[others], _iso_time)
        return times

    def _numbers(self, spans: NDArray[np.intc]) -> Floats:
        numbers = np.empty(len(spans))
        values.read_numbers(self._data, spans, numbers)
        return numbers

    def _words(self, spans: NDArray[np.intc], convert: Callable[[str], float]) -> Floats:
        def converted(word: bytes) -> float:
            try:
                return convert(word.decode())
            except (ValueError, KeyError, OverflowError):
                return np.nan

        codes = np.empty(len(spans), np.intc)
        words = values.read_words(self._data, spans, codes)
        return np.array([converted(word) for word in words], float).take(codes)

    def _checked(
        self, numbers: Floats, valid: NDArray[np.bool_], column: str, expected: str
    ) -> Floats:
        if not valid.all():
            self._reject(~valid, column, expected)
            numbers[~valid] = 0
        return numbers

    def _reject(self, rows: NDArray[np.bool_], column: str, expected: str) -> None:
        self._rejections.append((rows, column, expected))
        self.bad |= rows


def _iso_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.timestamp() if moment.tzinfo else np.nan


class LogType(NamedTuple):
    """One of Zeek's logs, and how its cells become rows."""

    name: str
    markers: tuple[str, ...]  # a log with any of these columns is of this type
    required: tuple[str, ...]  # in a TSV header; JSON leaves out what is unset
    optional: tuple[str, ...]
    convert: Callable[[Cells], NDArray[np.void]]
