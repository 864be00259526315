"""The traffic that the model `hosts` learns from and is measured on."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_network
from pathlib import Path

from idsd.capture.blocks import Block
from idsd.capture.files import FileSource
from lab.simulator.build import build_site
from lab.simulator.holdout.build import build_office
from lab.simulator.score import Compromise
from lab.simulator.site import Site
from lab.simulator.writers import log_blocks
from lab.simulator.zeek import read_site

# Seeds, with their sites' sizes. In a small site fewer peers are common.
SITES = {100: 60, 101: 30, 102: 30, 103: 16, 104: 30, 105: 60} | dict.fromkeys(range(106, 110), 100)
NAMELESS_SITES = dict.fromkeys(range(110, 117), 100)  # that feed is harder, and quicker to make
OFFICES = range(101, 113)
HELD_SITES, HELD_OFFICES = dict.fromkeys(range(710, 713), 100), range(201, 209)
NORMAL_TABLES = ("traffic", "long", "real", "windows")
COLLECTORS = ("ntop",)  # it collects other people's recordings, so each app is a group

Traffic = tuple[Iterable[Block], list[Compromise]]


@dataclass(frozen=True)
class Recording:
    name: str
    source: str  # its generator or publisher
    group: str  # recordings that are too alike to be on both sides of a split
    read: Callable[[], Traffic]
    sort: str = "real"  # or "lab", or a simulator and its feed, as in "office named"
    may_train: bool = True

    @property
    def is_simulated(self) -> bool:
        return self.sort not in ("real", "lab")


def simulated(sites: Mapping[int, int], offices: Iterable[int]) -> Iterator[Recording]:
    """Each site twice: with names, and as a feed without them."""
    for seed, hosts in sites.items():
        yield from _both_feeds("site", seed, partial(build_site, seed, hosts, 14, hosts * 6 // 10))
    for seed in offices:
        yield from _both_feeds("office", seed, partial(build_office, seed))


def _both_feeds(source: str, seed: int, build: Callable[[], Site]) -> Iterator[Recording]:
    def read(feed: str) -> Traffic:
        site = build()
        blocks = read_site(site) if feed == "named" else log_blocks(site.connections())
        return blocks, site.compromises

    for feed in "named", "nameless":
        name, group = f"{source}-{seed}-{feed}", f"{source} {seed}"
        yield Recording(name, source, group, partial(read, feed), f"{source} {feed}")


def lab_callers(folder: Path) -> Iterator[Recording]:
    """What `python -m lab record --split callers` wrote."""

    def addresses(networks: list[str]) -> list[str]:
        return [str(ip_network(each)[0]) for each in networks]

    for labels in sorted(folder.glob("*.json")):
        truth = [
            _infection(addresses(each["attackers"]), addresses(each["victims"]))
            for each in json.loads(labels.read_text())["attacks"]
        ]
        read = partial(_read_files, [labels.with_suffix(".pcap.gz")], truth)
        yield Recording(f"lab-{labels.stem}", "lab", labels.stem, read, "lab")


def public(data: Path) -> Iterator[Recording]:
    """The normal recordings and the compromised hosts of the public data's tables."""
    for table in (*NORMAL_TABLES, "infected", "spliced"):
        with (data / f"{table}.tsv").open() as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        for row in rows:
            if row["expect"] == "normal" or table not in NORMAL_TABLES:
                yield _public_recording(data, table, row)


def _public_recording(data: Path, table: str, row: Mapping[str, str]) -> Recording:
    paths, truth = [data / each for each in row["file"].split()], []
    if row["expect"] != "normal":
        peers = row.get("controller", row["victim"]).split("|")
        truth = [_infection([row["attacker"]], [each for each in peers if each[-1].isdigit()])]
    name, source = paths[-1].name, row["publisher"]
    group = source + re.split("[_.-]", name)[1].lower() if source in COLLECTORS else source
    read = partial(_read_files, paths, truth)
    return Recording(f"{table}-{name}", source, group, read, may_train=row["may_train"] == "yes")


def _infection(hosts: list[str], peers: list[str]) -> Compromise:
    return Compromise(name="infection", kind="suspect_peer", hosts=hosts, peers=peers, start=0)


def _read_files(paths: list[Path], truth: list[Compromise]) -> Traffic:
    return FileSource([str(path) for path in paths]), truth
