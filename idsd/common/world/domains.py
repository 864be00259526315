"""Finds a name's key, and what the lists say about it.

The key is the part of a name that one owner controls: `example.co.uk` of `www.example.co.uk`, and
`shop.duckdns.org` of `a.shop.duckdns.org`. Popularity is the key's, so a tenant borrows none from
its provider.
"""

# mypy: warn-return-any=False

from collections.abc import Sequence
from functools import cache

import cython
import numpy as np
from cython.cimports.idsd.common.world.domains import (
    DYNAMIC_DNS,
    EXCEPTION,
    FLAG_MASK,
    IN_MILLION,
    IN_TOP,
    PRIVATE_NAME,
    SUFFIX,
    TENANT,
    TOP_MILLION,
    TRAITS,
    UNLISTED,
    WELL_KNOWN,
    WILDCARD,
    Domain,
    DomainRef,
    Text,
    finish,
    name_id,
    prepend,
)
from numpy.typing import NDArray

from idsd.common.world.index import load


class Domains:
    def __init__(self, entries: NDArray[np.uint64], buckets: NDArray[np.uint32]) -> None:
        self.entries = entries
        self.buckets = buckets

    def flags_of(self, identity: cython.ulonglong) -> cython.int:
        bucket: cython.int = identity & FLAG_MASK
        at: cython.Py_ssize_t
        for at in range(self.buckets[bucket], self.buckets[bucket + 1]):
            if self.entries[at] | FLAG_MASK == identity | FLAG_MASK:
                return self.entries[at] & FLAG_MASK
        return 0

    def describe(self, name: Text, length: cython.int, domain: DomainRef) -> cython.int:
        """`name` is in lower case, with no final dot. A bare suffix is its own key."""
        digest: cython.ulonglong = 0
        flags: cython.int = 0
        key_flags: cython.int = 0
        traits: cython.int = 0
        labels: cython.int = 0
        under_suffix: cython.bint = True
        at: cython.int
        domain.id, domain.start = finish(0), 0
        for at in range(length - 1, -1, -1):
            digest = prepend(digest, name[at])
            if at > 0 and name[at - 1] != ord("."):
                continue
            parent_flags = flags
            flags = self.flags_of(finish(digest))
            labels += 1
            if labels == 1 and not flags & (SUFFIX | WILDCARD):
                traits = PRIVATE_NAME
            is_suffix: cython.bint = not flags & EXCEPTION and (
                labels == 1 or flags & SUFFIX != 0 or parent_flags & WILDCARD != 0
            )
            if is_suffix or under_suffix or flags & EXCEPTION:
                domain.id, domain.start, key_flags = finish(digest), at, flags
            under_suffix = is_suffix
            traits |= flags & TRAITS
        if under_suffix:  # the provider's own name
            traits &= ~(TENANT | DYNAMIC_DNS)
        domain.traits = traits | (PRIVATE_NAME if labels < 2 else 0)
        if key_flags & IN_TOP:
            domain.popularity = WELL_KNOWN
        else:
            domain.popularity = TOP_MILLION if key_flags & IN_MILLION else UNLISTED
        return 0

    def facts(self, name: bytes) -> tuple[bytes, int, int, int]:
        """The key, its id, its popularity and the name's traits."""
        domain = cython.declare(Domain)
        self.describe(name, len(name), cython.address(domain))
        return name[domain.start :], domain.id, domain.popularity, domain.traits


@cache
def known_domains() -> Domains:
    return Domains(load("domains"), load("domain_buckets"))


@cache
def public_suffixes() -> Domains:
    return Domains(load("suffixes"), load("suffix_buckets"))


def name_ids(names: Sequence[bytes]) -> NDArray[np.uint64]:
    ids = np.empty(len(names), np.uint64)
    name: bytes
    for at, name in enumerate(names):
        ids[at] = name_id(name, len(name))
    return ids
