"""What the saved profiles of one or more state folders say, for people and reports."""

from collections.abc import Callable, Collection, Iterable, Sequence
from operator import attrgetter, itemgetter
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from idsd.common.addresses import pack_address
from idsd.detect.hunt import Lead, find_leads
from idsd.features.profiles.inventory import HostDetails, HostSummary, detail, summarise
from idsd.features.profiles.rows import ROW_TYPES, Rows, Tables
from idsd.features.profiles.stage import Profiles
from idsd.flows.limits import Limits
from idsd.store.host_names import with_names
from idsd.store.profiles import Parts, read_latest

Selection = Callable[[str, Rows], NDArray[np.bool_] | slice]


def read_hosts(folders: Iterable[Path]) -> list[HostSummary]:
    """Sorted by address. If two hosts had one address, the more recent comes first."""
    tables = ("hosts", "services", "names")
    hosts = [host for it in folders for host in with_names(it, summarise(_read(it, tables)))]
    return sorted(hosts, key=lambda host: (host.packed, -host.last_seen))


def read_host(folders: Sequence[Path], address: str) -> HostDetails | None:
    """The host that had this address last."""
    packed, found = np.frombuffer(pack_address(address), np.uint8), []
    for folder in folders:
        hosts, aliases = itemgetter("hosts", "names")(_read(folder, ("hosts", "names")))
        is_joined = (aliases["entry"]["address"] == packed).all(axis=1) & (aliases["is_joined"] > 0)
        for rank, has_it in enumerate(
            [
                (hosts["former_address"] == packed).all(axis=1),
                np.isin(hosts["entry"]["host"], aliases["host"][is_joined]),
                (hosts["address"] == packed).all(axis=1),
            ]
        ):
            own = hosts[has_it]["entry"]
            found += [(rank, int(each["last"]), int(each["host"]), folder) for each in own]
    if not found:
        return None
    _, _, number, folder = max(found)
    details = detail(
        _read(folder, ROW_TYPES.keys() - {"contacts"}, lambda _, rows: _of_host(rows, number))
    )
    return replace(details, summary=with_names(folder, [details.summary])[0])


def read_leads(folders: Iterable[Path], limit: int) -> list[Lead]:
    """The most suspect first."""
    tables = ROW_TYPES.keys() - {"names", "contacts"}
    leads = [
        lead for each in folders for lead in find_leads(read_latest(each, tables, _loaded), limit)
    ]
    return sorted(leads, key=attrgetter("score"), reverse=True)[:limit]


def _loaded(parts: Parts) -> Profiles:
    saved = list(parts)
    hosts, rows = (
        sum(len(part) for name, part in saved if name in each) for each in ({"hosts"}, ROW_TYPES)
    )
    # The smallest table holds a quarter of `max_channels`.
    profiles = Profiles(Limits(max_profiles=hosts + 1, max_channels=4 * rows + 1))
    profiles.load(saved, skip_counted=False)
    return profiles


def _of_host(rows: Rows, number: int) -> NDArray[np.bool_]:
    return np.isin(rows["entry"]["host"], (number, 0))  # peers and aliases have none in their key


def _read(
    folder: Path, tables: Collection[str], select: Selection = lambda name, rows: slice(None)
) -> Tables:
    """A folder without profiles has empty tables."""

    def gather(parts: Parts) -> Tables:
        kept = {name: [np.empty(0, np.uint8)] for name in tables}
        for name, rows in parts:
            # Rows of plain bytes are copied many times as fast as rows with fields.
            plain = rows.view(np.uint8).reshape(len(rows), -1)
            if name == "hosts":
                plain, rows = (each[rows["is_merged"] == 0] for each in (plain, rows))
            kept[name].append(plain[select(name, rows)].ravel())
        return {name: np.concatenate(kept.pop(name)).view(ROW_TYPES[name]) for name in tables}

    return read_latest(folder, tables, gather)
