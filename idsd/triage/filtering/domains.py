"""Domains in rules and marks. A domain covers the names under it too."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from idsd.capture.blocks import ORIGINATOR
from idsd.flows.observation import OBSERVATION, NameSupport, ObservationArray, Topic, raw_names

# A name is spelled backwards and ends in a dot, so that those under one domain sort together.
SORTED_BYTES = OBSERVATION["name"].itemsize + 2
_DOMAIN = re.compile(rb"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_IS_LOOKUP = np.isin(np.arange(256), [Topic.lookup, Topic.subdomain, Topic.missing_domain])


def parse_domain(text: str) -> bytes:
    """As on the wire. "*.Example.com" and "example.com." both give example.com."""
    try:
        domain = text.strip().removeprefix("*").strip(".").encode("idna").lower()
    except UnicodeError:
        domain = b""
    if not _DOMAIN.fullmatch(domain) or len(domain) >= SORTED_BYTES - 2:
        raise ValueError(f"{text!r} is not a domain, such as example.com")
    return domain


def is_domain(text: str) -> bool:
    return bool(_DOMAIN.fullmatch(text.encode())) and len(text) < SORTED_BYTES - 2


def within_domains(domains: Iterable[str]) -> list[tuple[int, int]]:
    """Ranges of `sorted_names`, read as numbers."""
    starts = [parse_domain(each)[::-1] + b"." for each in domains]
    return [
        (
            int.from_bytes(start.ljust(SORTED_BYTES, b"\0")),
            int.from_bytes(start.ljust(SORTED_BYTES, b"\xff")),
        )
        for start in starts
    ]


def has_trusted_name(rows: ObservationArray | np.void) -> NDArray[np.bool_]:
    """Whether a rule or mark may go by each row's name, which a client can choose freely.

    A home host must have called or looked up the name, and DNS must not contradict it. Between two
    home hosts DNS must support it, or a Host header would excuse an attack.
    """
    is_called = (
        (rows["peer_key"] != 0) & (rows["reversed"] == 0) & (rows["local"] & ORIGINATOR != 0)
    )
    is_called &= (rows["local"] == ORIGINATOR) | (
        rows["name_support"] == NameSupport.supported.value
    )
    trusted: NDArray[np.bool_] = is_called | _IS_LOOKUP[rows["topic"]]
    return trusted


def sorted_names(rows: ObservationArray) -> NDArray[np.bytes_]:
    """Empty for a row without a trusted name."""
    names = np.zeros(len(rows), f"S{SORTED_BYTES}")
    named = np.flatnonzero(has_trusted_name(rows))
    names[named] = [name[::-1] + b"." for name in raw_names(rows[named]).tolist()]
    return names
