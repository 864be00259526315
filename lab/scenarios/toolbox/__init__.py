"""Holdout scenarios, made with programs that no training scenario uses."""

from lab.scenarios.toolbox import (
    exhaustion,
    floods,
    guessing,
    logins,
    operations,
    scans,
    services,
    transfers,
)

__all__ = [
    "exhaustion",
    "floods",
    "guessing",
    "logins",
    "operations",
    "scans",
    "services",
    "transfers",
]
