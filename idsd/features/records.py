"""What the compiled core hands on: batches of records, one for each look at a connection.

A connection gets a record 2 s after its first packet, more while it stays active, and one at
its end. Only `attributes` reach a model; `flows` says which connection a row describes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

FLOW = np.dtype(
    [
        ("id", "u8"),  # counts from 1, in start order
        ("clock", "f8"),  # when the record was made, on the sensor's clock, which never steps back
        ("start", "f8"),  # the first packet, in seconds since the epoch
        ("last", "f8"),  # the latest packet, likewise
        ("src", "u1", 16),  # the originator; IPv4 is mapped to ::ffff:a.b.c.d
        ("dst", "u1", 16),
        ("src_bytes", "u8"),  # payload, exact where float32 attributes round
        ("dst_bytes", "u8"),
        ("src_packets", "u8"),
        ("dst_packets", "u8"),
        ("new_packets", "u8"),  # in both directions, since this connection's previous record
        ("src_mac", "u1", 6),  # zeros where the link has none
        ("dst_mac", "u1", 6),
        ("src_port", "u2"),  # ICMP: the type
        ("dst_port", "u2"),  # ICMP: the code, or the type of the reply
        ("new_failed_logins", "u2"),  # since this connection's previous record
        ("interface", "u2"),
        ("protocol", "u1"),  # the IP protocol number
        ("reversed", "u1"),  # the responder is the end that acts, and so the one to blame
        ("first", "u1"),  # this is the connection's first record
        ("final", "u1"),  # this is its last
    ],
    align=True,
)


@dataclass(frozen=True, slots=True)
class Records:
    """Rows in `clock` order. `attributes` has a column for each of ATTRIBUTES."""

    flows: NDArray[np.void]
    attributes: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.flows)

    def __getitem__(self, rows: slice | NDArray[Any]) -> Self:
        return type(self)(self.flows[rows], self.attributes[rows])


def joined(batches: Sequence[Records]) -> Records:
    flows = np.concatenate([batch.flows for batch in batches])
    return Records(flows, np.concatenate([batch.attributes for batch in batches]))
