"""Says when the feed itself is at fault."""

from typing import NamedTuple


class Fault(NamedTuple):
    least_share: float
    least_cases: int
    sentence: str


FAULTS = {
    "one_sided": Fault(
        0.5,
        3,
        "{:.0%} of recent TCP connections show one direction only; mirror both directions",
    ),
    "mid_stream": Fault(
        0.5,
        10,
        "{:.0%} of recent TCP connections were joined mid-stream, so their logins are unseen; "
        "this passes after a start, and otherwise means that the feed loses packets",
    ),
    "short_snap_length": Fault(
        0.2,
        3,
        "{:.0%} of recent packets with data were cut short, which hides logins and commands; "
        "capture whole packets",
    ),
    "duplicated": Fault(
        0.3,
        10,
        "{:.0%} of recent packets were copies and were skipped; the mirror may show traffic twice",
    ),
}


def feed_warnings(**shares: dict[str, int]) -> dict[str, str]:
    """Takes each fault's recent `hits` and `total`."""
    warnings = {}
    for kind, seen in shares.items():
        fault, share = FAULTS[kind], seen["hits"] / max(seen["total"], 1)
        if seen["hits"] >= fault.least_cases and share >= fault.least_share:
            warnings[kind] = fault.sentence.format(share)
    return warnings
