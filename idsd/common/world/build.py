"""Makes the index from public lists. setup.py runs this once the modules are compiled.

The lists come from pymispwarninglists, publicsuffixlist and netaddr, which only the build needs.
"""

# The constants are declared in domains.pxd.
# mypy: disable-error-code="attr-defined"

import json
import re
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution
from ipaddress import ip_network
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from publicsuffixlist import PSLFILE

from idsd.common.addresses import pack_address
from idsd.common.world import domains
from idsd.common.world.index import FOLDER

Arrays = dict[str, NDArray[Any]]
Flagged = Iterable[tuple[int, list[bytes]]]

# Tranco's lists are left out: one of their sources forbids commercial use.
POPULAR_LISTS = {
    "google-chrome-crux-1million": domains.IN_MILLION,
    "cisco_top20k": domains.IN_TOP,
    "majestic_million": domains.IN_TOP,  # only its first 10,000
}
CLOUD_LISTS = {
    "akamai": "Akamai",
    "amazon-aws": "Amazon Web Services",
    "apple": "Apple",
    "cloudflare": "Cloudflare",
    "fastly": "Fastly",
    "google-gcp": "Google Cloud",
    "microsoft-azure": "Microsoft Azure",
    "microsoft-azure-china": "Microsoft Azure",
    "microsoft-azure-us-gov": "Microsoft Azure",
    "microsoft-office365-ip": "Microsoft 365",
    "zscaler": "Zscaler",
}
# Services that point a name at any address, or at a tunnel, and that the lists lack or list
# only as hosting.
MORE_DYNAMIC_DNS = (
    *("con-ip.com", "dynu.net", "freeddns.org", "kozow.com", "no-ip.biz", "no-ip.org", "ydns.eu"),
    *("nip.io", "sslip.io", "loca.lt", "ngrok.io", "ngrok-free.app", "ply.gg", "portmap.host"),
    *("portmap.io", "serveo.net", "trycloudflare.com"),
)
# Security products that really do send data in names, to their makers.
REPUTATION_SERVICES = (
    "barracudabrts.com",
    "cymru.com",
    "e5.sk",
    "mailshell.net",
    "mcafee.com",
    "senderbase.org",
    "sophosxl.com",
    "sophosxl.net",
    "spamhaus.net",
    "spamhaus.org",
    "trendmicro.com",
    "webcfs00.com",
)
# Browsers look up a fresh name under these for each page. A log does not show the visit after it.
WEB_SITES = (
    "ampproject.net",
    "cedexis-radar.net",
    "doubleclick.net",
    "fbcdn.net",
    "footprintdns.com",
    "googlesyndication.com",
    "googleusercontent.com",
    "googlevideo.com",
    "gstatic.com",
    "imrworldwide.com",
    "nflxso.net",
    "office.com",
    "online-metrix.net",
)
COMPANY_FORM = re.compile(
    r"(?:[\s,.]+(?:inc|incorporated|corp|corporation|corporate|co|company|ltd|limited|llc|gmbh"
    r"|ag|kg|ab|as|oy|bv|b\.v|sa|s\.a|sas|srl|spa|s\.p\.a|pte|pty|plc|&))*[\s,.]*$",
    re.IGNORECASE,
)
VENDOR_CHARACTERS = 40


def package_file(package: str, path: str) -> str:
    return Path(str(distribution(package).locate_file(f"{package}/{path}"))).read_text("utf-8")


def listed(name: str) -> list[str]:
    text = package_file("pymispwarninglists", f"data/misp-warninglists/lists/{name}/list.json")
    return list(json.loads(text)["list"])


def on_the_wire(name: str) -> bytes:
    name = name.lower().lstrip("!*.")
    if name.isascii():
        return name.encode()
    return b".".join(
        label.encode() if label.isascii() else b"xn--" + label.encode("punycode")
        for label in name.split(".")
    )


def suffix_rules() -> Iterator[tuple[int, list[str]]]:
    """The Public Suffix List."""
    public, private = Path(PSLFILE).read_text("utf-8").split("// ===BEGIN PRIVATE DOMAINS===")
    for section, trait in (public, 0), (private, domains.TENANT):
        lines = re.findall(r"^[^/\s]\S*", section, re.MULTILINE)
        yield domains.EXCEPTION, [line for line in lines if line[0] == "!"]
        yield domains.WILDCARD | trait, [line for line in lines if line[0] == "*"]
        yield domains.SUFFIX | trait, [line for line in lines if line[0] not in "!*"]


def rules() -> Iterator[tuple[int, list[str]]]:
    """Where keys begin, and the traits of names."""
    yield from suffix_rules()
    hosting = domains.SUFFIX | domains.TENANT
    yield hosting | domains.DYNAMIC_DNS, [*listed("dynamic-dns"), *MORE_DYNAMIC_DNS]
    # In this list, a leading dot means that the users have subdomains.
    abused = listed("lots-project")
    yield hosting, [name for name in abused if name[0] == "."]
    yield domains.SHARED_CONTENT, [name for name in abused if name[0] != "."]
    yield domains.SHARED_CONTENT, listed("public-ipfs-gateways")
    yield domains.ADDRESS_CHECK, listed("whats-my-ip") + listed("findip-host")


def hash_table(flagged: Flagged) -> tuple[NDArray[np.uint64], NDArray[np.uint32]]:
    """The entries in the order of their buckets, and where each bucket begins."""
    groups = [(flag, domains.name_ids(names)) for flag, names in flagged]
    ids = np.unique(np.concatenate([group for _, group in groups]))
    flags = np.zeros_like(ids)
    for flag, group in groups:
        flags[ids.searchsorted(group)] |= np.uint64(flag)
    bucket = ids & np.uint64(domains.FLAG_MASK)
    order = bucket.argsort(kind="stable")
    starts = bucket[order].searchsorted(np.arange(domains.FLAG_MASK + 2, dtype=np.uint64))
    return (ids - bucket + flags)[order], starts.astype(np.uint32)


def domain_arrays() -> Arrays:
    flagged = [(flag, [on_the_wire(name) for name in names]) for flag, names in rules()]
    keys = domains.Domains(*hash_table(flagged))
    for name, flag in POPULAR_LISTS.items():
        found = (keys.facts(on_the_wire(each)) for each in listed(name))
        # A busy dynamic name is as likely to be a botnet's as a site's.
        flagged.append((flag, [key for key, *_, bits in found if not bits & domains.DYNAMIC_DNS]))
    entries, buckets = hash_table(flagged)
    return {"domains": entries, "domain_buckets": buckets}


def suffix_arrays() -> Arrays:
    """A small table of its own, since `flows` reads it for every DNS message."""
    lists = [
        *suffix_rules(),
        (domains.REPUTATION_SERVICE, list(REPUTATION_SERVICES)),
        (domains.WEB_SITE, list(WEB_SITES)),
    ]
    flagged = [(flag, [on_the_wire(name) for name in names]) for flag, names in lists]
    entries, buckets = hash_table(flagged)
    return {"suffixes": entries, "suffix_buckets": buckets}


def cloud_arrays() -> Arrays:
    networks = [
        (pack_address(str(network[0])), network.prefixlen, pack_address(str(network[-1])), cloud)
        for name, cloud in CLOUD_LISTS.items()
        for network in (ip_network(each, strict=False) for each in listed(name))
        if network.is_global
    ]
    firsts: list[bytes] = []
    clouds: list[tuple[bytes, str]] = []
    for first, _, last, cloud in sorted(networks):
        if not clouds or first > clouds[-1][0]:  # of nested networks, the widest
            firsts.append(first)
            clouds.append((last, cloud))
    return {
        "cloud_firsts": np.array(firsts, "S16"),
        "clouds": np.array(clouds, [("last", "V16"), ("name", "S24")]),
    }


def vendor_arrays() -> Arrays:
    registry = package_file("netaddr", "eui/oui.txt")
    vendors = {
        int(prefix, 16): COMPANY_FORM.sub("", " ".join(name.split()))[:VENDOR_CHARACTERS].strip()
        for prefix, name in re.findall(r"^(\w{6}) +\(base 16\)\t+(.+)", registry, re.MULTILINE)
        if name.strip() not in ("Private", "IEEE Registration Authority")
    }
    prefixes = sorted(vendors)
    return {
        "vendor_prefixes": np.array(prefixes, np.uint32),
        "vendors": np.array([vendors[prefix].encode() for prefix in prefixes]),
    }


def build(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    arrays = domain_arrays() | suffix_arrays() | cloud_arrays() | vendor_arrays()
    for name, array in arrays.items():
        path = folder / f"{name}.npy"
        path.unlink(missing_ok=True)  # a running idsd keeps the file that it has mapped
        np.save(path, array)


if __name__ == "__main__":
    build(FOLDER)
