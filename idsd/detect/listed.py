"""Raises the alarms of `listed_peer`, and remembers which entries each host has matched."""

from collections.abc import Container

import numpy as np
from msgspec import Struct

from idsd.attacks.listed import LISTED_PEER
from idsd.attacks.registry import KINDS
from idsd.common.addresses import address_text
from idsd.common.saved import Arrays, group, nested, pack, unpack
from idsd.common.table import TableUse
from idsd.detect.verdicts import ANOMALY, Verdicts
from idsd.features.attributes import BASIC, COLUMN
from idsd.features.records import Records
from idsd.flows.observation import Topic, raw_names
from idsd.indicators.lists import Indicators, Listing
from idsd.indicators.matcher import Blame

MAX_HOSTS = 4096
MAX_CONTACTS = 64  # of each host
# An alarm keeps these attributes only, or it would meet the other kinds' rules a second time.
KEPT = np.array([name in ("failed", *(it.name for it in BASIC[:6])) for name in COLUMN], np.float32)
KIND_ID = KINDS.index(LISTED_PEER)


class Contact(Struct, array_like=True):
    """A host's connections to one address, or lookups there, that matched one entry."""

    listing: Listing
    address: str
    first: float
    last: float
    is_from_history: bool


class ListedPeers:
    def __init__(self, seed: int) -> None:
        self.indicators = Indicators()
        self._blame = Blame(seed)
        self._contacts: dict[str, list[Contact]] = {}  # by host; the latest of each comes last
        self._evicted = 0

    def past_alarms(self, matches: Records, clock: float) -> tuple[Records, Verdicts] | None:
        """Of a search of the history. What has raised an alarm before is left out."""
        matches = matches[np.array([*map(self._is_news, matches.observations)], np.bool_)]
        matches.observations["clock"] = matches.observations["start_clock"] = clock
        return self._to_alarms(matches, True) if len(matches) else None

    def alarms(self, records: Records) -> tuple[Records, Verdicts] | None:
        """Copies of the records that match, which may also raise alarms of other kinds."""
        if not self.indicators:
            return None
        rows = self._blame.select(self.indicators.matcher, records.observations)
        return self._to_alarms(records[rows], False) if len(rows) else None

    def contacts(
        self, host: str, start: float, last: float, addresses: Container[str] | None
    ) -> list[Contact]:
        """Those within an incident's time and at its targets, the earliest first."""
        found = (it for it in self._contacts.get(host, ()) if it.first <= last and start <= it.last)
        at_targets = (it for it in found if addresses is None or it.address in addresses)
        return sorted(at_targets, key=lambda each: (each.first, each.listing))

    def tables(self) -> dict[str, TableUse]:
        hosts = TableUse(len(self._contacts), MAX_HOSTS, self._evicted)
        return {"listed_hosts": hosts, "listed_lookups": self._blame.use()}

    def save(self) -> Arrays:
        return {**nested({"blame": self._blame.save()}), "contacts": pack(self._contacts)}

    def restore(self, saved: Arrays) -> None:
        self._blame.restore(group(saved, "blame"))
        self._contacts = unpack(saved["contacts"], dict[str, list[Contact]])

    def _to_alarms(self, matches: Records, from_history: bool) -> tuple[Records, Verdicts]:
        rows, count = matches.observations, len(matches)
        matches = Records(rows, matches.attributes * KEPT)
        rows["reversed"] = rows["new_accepted_login"] = rows["new_failed_logins"] = 0
        rows["first"] |= rows["topic"] == Topic.lookup  # so that each counts
        self._note(matches, from_history)
        classes, kinds = np.full(count, ANOMALY, np.uint8), np.full(count, KIND_ID, np.uint8)
        return matches, Verdicts(classes, np.ones(count, np.float32), kinds)

    def _is_news(self, row: np.void) -> bool:
        host, dst = address_text(row["src"].tobytes()), row["dst"].tobytes()
        known = self.contacts(host, row["start"] - 0.001, row["start"] + 0.001, [address_text(dst)])
        listings = self._listings(
            dst, row["name"].tobytes().rstrip(b"\0"), row["topic"] == Topic.lookup
        )
        return bool({each.entry for each in listings} - {each.listing.entry for each in known})

    def _listings(self, dst: bytes, name: bytes, is_lookup: bool) -> list[Listing]:
        return self.indicators.on_name(name) + (
            [] if is_lookup else self.indicators.on_address(dst)
        )

    def _note(self, matches: Records, from_history: bool) -> None:
        rows = matches.observations
        ends = (
            np.ascontiguousarray(rows[end]).view("V16")[:, 0].tolist() for end in ("src", "dst")
        )
        is_lookup = (rows["topic"] == Topic.lookup).tolist()
        keys = zip(*ends, raw_names(rows).tolist(), is_lookup, strict=True)
        times: dict[tuple[bytes, bytes, bytes, bool], tuple[float, float]] = {}
        for key, start, last in zip(
            keys, rows["start"].tolist(), rows["last"].tolist(), strict=True
        ):
            known = times.get(key, (start, last))
            times[key] = min(start, known[0]), max(last, known[1])
        for (src, dst, name, looks_up), (first, last) in times.items():
            for listing in self._listings(dst, name, looks_up):
                contact = Contact(listing, address_text(dst), first, last, from_history)
                self._add(address_text(src), contact)

    def _add(self, host: str, new: Contact) -> None:
        contacts = self._contacts[host] = self._contacts.pop(host, [])
        for at, old in enumerate(contacts):
            if (old.address, old.listing[:2]) == (new.address, new.listing[:2]):
                new.first, new.last = min(old.first, new.first), max(old.last, new.last)
                new.is_from_history |= old.is_from_history
                del contacts[at]
                break
        contacts.append(new)
        del contacts[:-MAX_CONTACTS]
        if len(self._contacts) > MAX_HOSTS:
            del self._contacts[next(iter(self._contacts))]
            self._evicted += 1
