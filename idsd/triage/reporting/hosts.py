"""Says who is at each end of an incident: its name, and else what is known of its address."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import numpy as np
from msgspec.structs import replace

from idsd.attacks.summary import Sample
from idsd.capture.blocks import RESPONDER
from idsd.common.addresses import address_text, pack_address
from idsd.common.world import cloud_of, vendor_of
from idsd.flows.observation import NameSource, NameSupport, key_of, name_of
from idsd.triage.alerts import Host, Participants
from idsd.triage.filtering.domains import has_trusted_name, is_domain

CACHED_HOSTS = 4096
_ESCAPE = re.compile(r"\\\d{3}")  # an odd byte in a name from the wire
# By packed address, time and tenant: what a host called itself, or an empty text.
OwnNames = Callable[[bytes, float, int], str]


class HostNamer:
    """Chooses each host's name. `listed` has the operator's names, by address, and they win.

    A name from the wire is not shown for a home host if the operator gave it to another.
    """

    def __init__(self, listed: Mapping[str, str], own_names: OwnNames = lambda *_: "") -> None:
        self._listed = {pack_address(address): name for address, name in listed.items()}
        self._taken = {_plain(name) for name in listed.values()}
        self._own_names = own_names
        self.listed = lru_cache(CACHED_HOSTS)(partial(_with_listed_name, self._listed))

    def home_host(self, address: bytes, samples: Sequence[Sample]) -> Host:
        """`samples` are the incident's alarms, the most telling first."""
        host, sample = self.with_mac(address, samples), _first_with(address, samples)
        if host.name:
            return host
        row = (sample or samples[0]).observation
        name, source = self._own_names(address, float(row["last"]), int(row["tenant"])), "host"
        if not name and _is_responder(address, sample) and _is_answered_by_dns(sample):
            name, source = name_of(row), "dns"
        if not self._may_show(name):
            return host
        return replace(host, name=name, name_source=source)

    def shown_name(self, address: str, own_name: str) -> str:
        """The name to show for a host that calls itself `own_name`. Either may be empty."""
        listed = self._listed.get(pack_address(address)) if self._listed else None
        return listed or (own_name if self._may_show(own_name) else "")

    def current_name(self, address: str) -> str:
        return self.shown_name(address, self._own_names(pack_address(address), math.inf, 0))

    def _may_show(self, own_name: str) -> bool:
        return bool(own_name) and _plain(own_name) not in self._taken

    def outside_host(self, address: bytes, samples: Sequence[Sample]) -> Host:
        host = self.listed(address)
        if host.name:
            return host
        host = replace(host, cloud=cloud_of(address) or None)
        for sample in samples:
            row = sample.observation
            if _is_responder(address, sample) and row["name_source"] and not row["topic"]:
                return replace(
                    host,
                    name=name_of(row),
                    name_source=NameSource(row["name_source"]).name,
                    is_claimed=bool(row["name_support"] == NameSupport.unsupported),
                )
        return host

    def proxied_peer(self, proxy: bytes, sample: Sample) -> Host | None:
        """The peer that a home proxy was asked for, at the proxy's address."""
        row = sample.observation
        if not _is_responder(proxy, sample) or row["name_source"] != NameSource.proxy:
            return None
        return Host(address_text(proxy), name_of(row), name_source="proxy", is_proxy=True)

    def with_mac(self, address: bytes, samples: Sequence[Sample]) -> Host:
        host, sample = self.listed(address), _first_with(address, samples)
        if sample is None:
            return host
        end = "dst_mac" if _is_responder(address, sample) else "src_mac"
        if not any(mac := sample.observation[end].tobytes()):
            return host
        return replace(host, mac=mac.hex(":"), vendor=vendor_of(int.from_bytes(mac)) or None)


def _first_with(address: bytes, samples: Sequence[Sample]) -> Sample | None:
    return next((each for each in samples if address in (each.source, each.target)), None)


def _is_responder(address: bytes, sample: Sample | None) -> bool:
    """A row's name is that of its responder."""
    if sample is None:
        return False
    return address == (sample.source if sample.observation["reversed"] else sample.target)


def _is_answered_by_dns(sample: Sample | None) -> bool:
    """An attacker chooses the Host header that it sends, so that alone names no home host."""
    if sample is None or sample.observation["name_source"] == NameSource.proxy:
        return False
    return bool(sample.observation["name_support"] == NameSupport.supported)


def _plain(name: str) -> str:
    """So that "CEO laptop", "ceo-laptop" and "ceo\\032laptop.lan" count as one name."""
    label = name.partition(".")[0].lower()
    return "".join(filter(str.isalnum, _ESCAPE.sub("", label)))


def with_domains(participants: Participants, samples: Sequence[Sample]) -> Participants:
    """Adds the keys of the outside peers, which a mark then covers in place of their addresses."""
    domains: dict[str, None] = {}
    unnamed: dict[bytes, None] = {}
    for sample in samples:
        if domain := _outside_domain(sample.observation):
            domains[domain] = None
        else:
            unnamed[sample.target] = None
    if not domains:
        return participants
    targets = tuple(map(address_text, unnamed))
    return replace(participants, domains=tuple(domains), unnamed_targets=targets)


def _outside_domain(row: np.void) -> str:
    if not row["peer_key"] or row["topic"] or not has_trusted_name(row):
        return ""
    is_outside = not row["local"] & RESPONDER or row["name_source"] == NameSource.proxy
    return key_of(row) if is_outside and is_domain(key_of(row)) else ""


def _with_listed_name(listed: Mapping[bytes, str], address: bytes) -> Host:
    name = listed.get(address)
    return Host(address_text(address), name, name_source="operator" if name else None)
