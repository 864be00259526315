"""Loads lists, and says which of them name a peer."""

import os
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from ipaddress import ip_network
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.common.addresses import MAPPED_PREFIX, address_text
from idsd.common.errors import IdsdError
from idsd.common.text import printable
from idsd.indicators.entries import entries_of
from idsd.indicators.formats import NOT_UNDERSTOOD, Item, read_items
from idsd.indicators.matcher import Matcher, name_key, network_key
from idsd.indicators.screening import AT_HOME, IPV4_OFFSET, POPULAR, TOO_WIDE, Screen

MAX_FILE_MEGABYTES = 500
MAX_COMMENT = 160  # characters
MAX_EXAMPLE = 100
EXAMPLES = 10  # that are named, for each reason
SHARED_COMMENTS = 10_000  # distinct ones that are stored once, however often they recur


class Listing(NamedTuple):
    """What one list says of a peer. All three are safe text."""

    entry: str
    list_name: str
    comment: str

    def __str__(self) -> str:
        return f"{self.list_name} lists {self.entry}" + f" ({self.comment})" * bool(self.comment)


class IndicatorList:
    """One file's entries, as sorted keys. `skipped` counts what is not used, by reason."""

    def __init__(self, path: Path, screen: Screen, forced: Collection[str] = ()) -> None:
        self.path, self.name = path, printable(path.name)
        self.skipped: Counter[str] = Counter()
        self.ipv4_lengths: set[int] = set()
        self.ipv6_lengths: set[int] = set()
        self._examples: dict[str, list[str]] = {}
        self._comments = bytearray(b"\n")  # each ends with a line break, and the first is empty
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                if os.fstat(file.fileno()).st_size > MAX_FILE_MEGABYTES * 1_000_000:
                    raise ValueError(f"it is over {MAX_FILE_MEGABYTES} MB; split it")
                keys, offsets = self._read(read_items(file, self._skip), screen, forced)
            if not keys and self.skipped.keys() == {NOT_UNDERSTOOD}:
                example = self._examples[NOT_UNDERSTOOD][0]
                raise ValueError(f"it names no address, network or domain ({example})")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise IdsdError(f"cannot use the indicators in {path}: {cause}") from error
        order = np.argsort(keys, kind="stable")
        in_order = np.take(keys, order)
        is_first = _is_first(in_order)
        self.keys, self._offsets = in_order[is_first], np.take(offsets, order[is_first])

    def comment_on(self, key: int) -> str | None:
        """None if the list does not have that entry."""
        at = self.keys.searchsorted(np.uint64(key))
        if at == len(self.keys) or self.keys[at] != key:
            return None
        start = self._offsets[at]
        return printable(self._comments[start : self._comments.index(b"\n", start)].decode())

    def warnings(self) -> Iterator[str]:
        if not (len(self.keys) or self.skipped):
            yield f"{self.path} has no entries"
        for reason, count in self.skipped.items():
            examples = self._examples[reason]
            more = f"; and {count - len(examples):,} more" * (count > len(examples))
            way_out = ". To use one anyway, add it to the setting forced_indicators"
            yield (
                f"{self.path}: {count:,} left out as {reason}: {'; '.join(examples)}{more}"
                + way_out * (reason in (TOO_WIDE, AT_HOME, POPULAR))
            )

    def _read(
        self, items: Iterable[Item], screen: Screen, forced: Collection[str]
    ) -> tuple["array[int]", "array[int]"]:
        keys, offsets = array("Q"), array("I")
        offset_of, inspect = {"": 0}, screen.inspect
        for entry, comment in items:
            key, length, objection = inspect(entry)
            if objection and entry not in forced:
                self._skip(objection, entry)
                continue
            if length < 128:
                (self.ipv6_lengths if ":" in entry else self.ipv4_lengths).add(length)
            if (offset := offset_of.get(comment)) is None:
                offset = len(self._comments)
                line = comment[:MAX_COMMENT].replace("\n", " ").strip() + "\n"
                self._comments += line.encode(errors="replace")
                if len(offset_of) < SHARED_COMMENTS:
                    offset_of[comment] = offset
            keys.append(key)
            offsets.append(offset)
        return keys, offsets

    def _skip(self, reason: str, what: str) -> None:
        self.skipped[reason] += 1
        if len(examples := self._examples.setdefault(reason, [])) < EXAMPLES:
            examples.append(printable(what[:MAX_EXAMPLE]))


class Indicators:
    """All the lists in use. It never changes, so threads can share it."""

    def __init__(self, lists: Sequence[IndicatorList] = ()) -> None:
        self.lists = tuple(lists)
        keys = np.concatenate([np.empty(0, np.uint64), *(each.keys for each in lists)])
        keys.sort()
        self.keys = keys[_is_first(keys)]
        self.matcher = self.matcher_of(self.keys)

    def __bool__(self) -> bool:
        return len(self.keys) > 0

    def keys_beyond(self, known: NDArray[np.uint64]) -> NDArray[np.uint64]:
        """Those that are not among these sorted keys."""
        if not len(known):
            return self.keys
        nearest = known.take(known.searchsorted(self.keys), mode="clip")
        return self.keys.compress(nearest != self.keys)

    def matcher_of(self, keys: NDArray[np.uint64]) -> Matcher:
        """For some of the entries."""
        ipv4_lengths = {length for each in self.lists for length in each.ipv4_lengths}
        ipv6_lengths = {length for each in self.lists for length in each.ipv6_lengths}
        return Matcher(keys, ipv4_lengths, ipv6_lengths)

    def on_address(self, address: bytes) -> list[Listing]:
        if (length := self.matcher.listed_prefix(address)) < 0:
            return []
        entry = address_text(address)
        if length < 128:
            bits = length - IPV4_OFFSET * address.startswith(MAPPED_PREFIX)
            entry = str(ip_network((entry, bits), strict=False))
        return self._listings(entry, network_key(address, length))

    def on_name(self, name: bytes) -> list[Listing]:
        if (start := self.matcher.listed_suffix(name)) < 0:
            return []
        return self._listings(printable(name[start:].decode("latin-1")), name_key(name[start:]))

    def _listings(self, entry: str, key: int) -> list[Listing]:
        comments = ((each.name, each.comment_on(key)) for each in self.lists)
        return [Listing(entry, name, comment) for name, comment in comments if comment is not None]


def load_list(path: Path, home_networks: Iterable[str], forced: Iterable[str]) -> IndicatorList:
    """Raises IdsdError if the file cannot be read, or is not a list."""
    entries = {entry for text in forced for entry in entries_of(text) or [text.lower()]}
    return IndicatorList(path, Screen(home_networks), entries)


def _is_first(in_order: NDArray[np.uint64]) -> NDArray[np.bool_]:
    is_first = np.ones(len(in_order), np.bool_)
    is_first[1:] = in_order[1:] != in_order[:-1]
    return is_first
