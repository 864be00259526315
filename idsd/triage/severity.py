"""How urgent an incident is, from 1 (worst) to 4 (the Internet's background noise)."""

from idsd.detect.verdicts import ANOMALY, DOS, R2L, U2R
from idsd.triage.cases import Group

CRITICAL, HIGH, MEDIUM, LOW = 1, 2, 3, 4
# Any public address draws hundreds of sources a day that each make a few dozen attempts.
HEAVY_ATTEMPTS = 200
PERSISTENT_ATTEMPTS = 100
PERSISTENT_SECONDS = 3600
RELENTLESS_ATTEMPTS = 5000
RETURNS = 2  # a guesser who spreads short bursts over the day is as persistent as any


def rate(group: Group, from_inside: bool, earlier_incidents: int) -> int:
    if group.kind == U2R or (group.is_guessing and group.accepted_logins):
        return CRITICAL
    if group.kind == ANOMALY:
        return MEDIUM if from_inside else LOW
    attempts = group.probes.distinct
    if group.kind == R2L:
        attempts = max(group.connections, group.failed_logins)
    if group.kind == DOS or from_inside or attempts >= RELENTLESS_ATTEMPTS:
        return HIGH
    if earlier_incidents >= RETURNS:
        return MEDIUM
    is_persistent = group.last - group.start >= PERSISTENT_SECONDS
    return MEDIUM if attempts >= (PERSISTENT_ATTEMPTS if is_persistent else HEAVY_ATTEMPTS) else LOW
