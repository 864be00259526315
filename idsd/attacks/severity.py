"""How urgent an incident is, from 1 (worst) to 4 (the Internet's background noise)."""

from idsd.attacks.summary import Summary

CRITICAL, HIGH, MEDIUM, LOW = 1, 2, 3, 4
# Any public address draws hundreds of sources a day that each make a few dozen attempts.
HEAVY_ATTEMPTS = 200
PERSISTENT_ATTEMPTS = 100
PERSISTENT_SECONDS = 3600
RELENTLESS_ATTEMPTS = 5000
RETURNS = 2  # earlier incidents that make a source as persistent as one long attack


def by_attempts(summary: Summary, attempts: int) -> int:
    """For attacks that the Internet tries all day: urgent from inside, or when out of the usual."""
    if summary.from_inside or attempts >= RELENTLESS_ATTEMPTS:
        return HIGH
    if summary.earlier_incidents >= RETURNS:
        return MEDIUM
    is_persistent = summary.totals.last - summary.totals.start >= PERSISTENT_SECONDS
    return MEDIUM if attempts >= (PERSISTENT_ATTEMPTS if is_persistent else HEAVY_ATTEMPTS) else LOW
