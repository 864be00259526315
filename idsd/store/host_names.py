"""The names that home hosts have given themselves, as a state folder keeps them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from idsd.common.text import name_text
from idsd.features.names.rows import HOST
from idsd.features.profiles.inventory import HostSummary
from idsd.store.profiles import read_stage
from idsd.triage.reporting.hosts import HostNamer

TABLE = "hosts/items"


def with_names(folder: Path, hosts: Sequence[HostSummary]) -> list[HostSummary]:
    """Matches names to hosts by MAC, or by address if the name or the host has no MAC."""
    rows = read_stage(folder, "names", {TABLE}).get(TABLE)
    if rows is None or rows.dtype != HOST:
        return list(hosts)
    rows = rows[np.argsort(rows["last"], kind="stable")]
    rows = rows[rows["name"][:, 0] > 0]
    halves = np.column_stack([rows["address"]["high"], rows["address"]["low"]]).astype(">u8")
    macs = [
        mac.hex(":") if any(mac) else None for mac in map(bytes, np.ascontiguousarray(rows["mac"]))
    ]
    by_mac = {mac: at for at, mac in enumerate(macs) if mac}
    by_address = {bytes(each): at for at, each in enumerate(halves.view(np.uint8))}

    def position(host: HostSummary) -> int | None:
        if host.mac in by_mac:
            return by_mac[host.mac]
        at = None if host.vlan else by_address.get(host.packed)
        if at is None or (host.mac and macs[at]) or rows["displaced_at"][at]:
            return None
        return at if rows["since"][at] <= host.last_seen + 1 else None

    return [
        host
        if (at := position(host)) is None
        else replace(host, name=name_text(rows["name"][at].tobytes()))
        for host in hosts
    ]


def as_shown(hosts: Sequence[HostSummary], given: Mapping[str, str]) -> list[HostSummary]:
    """The operator's names are `given`, by address. They win, and no other host can take one."""
    namer = HostNamer(given)
    names = (namer.shown_name(host.address, host.name or "") or None for host in hosts)
    return [
        host if name == host.name else replace(host, name=name)
        for host, name in zip(hosts, names, strict=True)
    ]


def shown_names(hosts: Sequence[HostSummary], given: Mapping[str, str]) -> dict[str, str]:
    """Names by address. If two hosts have had one address, it gets the later one's name."""
    names = {
        address: host.name
        for host in sorted(as_shown(hosts, given), key=lambda host: host.last_seen)
        for address in (host.address, *host.other_addresses)
    }
    return {address: name for address, name in names.items() if name} | dict(given)
