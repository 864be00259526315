"""Turns a peer, as a list or a bulletin spells it, into entries.

An entry is an address, a network in CIDR form, or a lower-case domain in its ASCII form.
"""

import re
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network, summarize_address_range

from idsd.indicators.plain import is_domain as is_domain
from idsd.indicators.plain import is_plain_entry

MAX_CHARACTERS = 512  # only a URL is longer, and its host comes first
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_TOP_LABEL = r"[a-z][a-z0-9-]{1,62}+"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_IPV4_NETWORK = re.compile(rf"({_IPV4})/(3[0-2]|[12]?[0-9])")
_ADDRESS_OR_NETWORK = re.compile(r"([0-9.]+|[0-9a-f:.]*:[0-9a-f:.]*)(/[0-9.]+)?")
_RANGE = re.compile(r"([0-9.]+|[0-9a-f:]+) ?- ?([0-9.]+|[0-9a-f:]+)")
_LEADING_ZEROS = re.compile(r"\b0+(?=[0-9])")
_WHOLE_TOP_LEVEL = re.compile(rf"\*?\.({_TOP_LABEL})")
_URL = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://(?:[^/?#@]*@)?)?"  # the scheme, and a user
    r"(\[[0-9a-f:.]+\]|[^/?#:@|]+)"
    r"(?:[:|][0-9]{1,5})?(?:[/?#].*)?"
)
_DEFANGED = re.compile(r" ?[\[({] ?(\.|dot|://|:|/) ?[\])}] ?|\\(\.)", re.IGNORECASE)
_WRAPPING = " \t\"'`<>\u201c\u201d\u2018\u2019\u00a0\u200b\ufeff"


def refang(text: str) -> str:
    """evil[.]example becomes evil.example."""
    return _DEFANGED.sub(lambda found: found[1] if found[1] in ("://", ":", "/") else ".", text)


def entries_of(text: str) -> list[str]:
    """Empty if the text names no peer. A URL stands for its host, and a port is ignored."""
    if is_plain_entry(text):
        return [text]
    text = text.strip(_WRAPPING)[:MAX_CHARACTERS].lower()
    if "[" in text or "(" in text or "{" in text or "\\" in text:
        text = refang(text)
    if "://" in text:
        return _host_of_url(text)
    if found := _IPV4_NETWORK.fullmatch(text):
        return [_ipv4_network(found[1], int(found[2]))]
    if found := _ADDRESS_OR_NETWORK.fullmatch(text):
        if entry := _network(*found.groups("")):
            return [entry]
        if found[2]:  # or 203.0.113.0/33 would pass for a URL
            return []
    if found := _RANGE.fullmatch(text):
        return _range(*found.groups())
    if found := _WHOLE_TOP_LEVEL.fullmatch(text):
        return [found[1]]
    if text.startswith("||"):  # an ad blocker's rule
        text = text[2:].partition("^")[0]
    return _host_of_url(text)


def _host_of_url(text: str) -> list[str]:
    found = _URL.fullmatch(text)
    return [entry] if found and (entry := _host(found[1])) else []


def _host(text: str) -> str | None:
    if is_plain_entry(text):
        return text
    if found := _ADDRESS_OR_NETWORK.fullmatch(text.strip("[]").rstrip(".")):
        return _network(found[1], "")
    try:
        name = text.removeprefix("*").strip(".").encode("idna").decode()
    except UnicodeError:
        return None
    return name if is_plain_entry(name) else None


def _ipv4_network(address: str, bits: int) -> str:
    """As `_network`, in a fifth of the time."""
    if bits == 32:
        return address
    a, b, c, d = map(int, address.split("."))
    first = (a << 24 | b << 16 | c << 8 | d) >> 32 - bits << 32 - bits
    return f"{first >> 24}.{first >> 16 & 255}.{first >> 8 & 255}.{first & 255}/{bits}"


def _network(address: str, mask: str) -> str | None:
    try:
        network = ip_network(_LEADING_ZEROS.sub("", address) + mask, strict=False)
    except ValueError:
        return None
    if mapped := getattr(network.network_address, "ipv4_mapped", None):
        network = ip_network((mapped, network.prefixlen - 96))
    return str(network.network_address if network.num_addresses == 1 else network)


def _range(first: str, last: str) -> list[str]:
    try:
        ends = (ip_address(_LEADING_ZEROS.sub("", each)) for each in (first, last))
        networks: list[IPv4Network | IPv6Network] = list(summarize_address_range(*ends))
    except (ValueError, TypeError):
        return []
    return [str(each.network_address if each.num_addresses == 1 else each) for each in networks]
