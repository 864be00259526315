"""Corrects the alarms that are due to packets that the feed does not show.

If the sensor missed the start of a client's connections, the server's packets to the client's many
ports look like a scan or a flood. If it misses the answers to a client's lookups, those look like a
flood.
"""

import numpy as np

from idsd.attacks.floods import PACKET_FLOOD
from idsd.attacks.registry import KINDS
from idsd.detect.verdicts import DOS, NORMAL, PROBE, Verdicts
from idsd.features.records import Records

# Of the count that fades in 5 s. A rate of 100 packets a second reaches it.
FLOOD_PACKETS = 500


def correct(records: Records, verdicts: Verdicts) -> tuple[Records, Verdicts]:
    """Returns corrected copies, with only the rows that are still alarms or logins."""
    column, classes = records.column, verdicts.classes
    is_server_side = (column("from_server") > 0) & ((classes == PROBE) | (classes == DOS))
    is_dropped = (column("unheard_client") > 0) & (classes == DOS)
    if not (is_server_side | is_dropped).any():
        return records, verdicts
    is_dropped |= is_server_side & (classes == PROBE) & (column("target_packets") < FLOOD_PACKETS)
    kept = ~is_dropped | (records.observations["new_accepted_login"] != 0)
    verdicts = Verdicts(np.where(is_dropped, NORMAL, classes), verdicts.confidence, verdicts.kinds)
    is_flood = is_server_side & ~is_dropped
    is_turned = is_flood & (column("answers_target") > 0)
    records, verdicts = records[kept], verdicts[kept]
    verdicts.classes[is_flood[kept]] = DOS
    verdicts.kinds[is_flood[kept]] = KINDS.index(PACKET_FLOOD)
    records.observations["reversed"][is_turned[kept]] ^= 1
    return records, verdicts
