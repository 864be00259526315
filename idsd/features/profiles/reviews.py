"""When a channel is judged, and the verdict that it keeps until its next review."""

import cython
from cython.cimports.idsd.features.profiles.reviews import Positions, Scores
from cython.cimports.idsd.features.profiles.rows import (
    SMALL_UPLOAD,
    Changes,
    ChannelRef,
    DescribedRows,
)
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.idsd.features.profiles.visit import VisitRef

# A channel is reviewed again after a fifth of its age, within these bounds, or when its upload
# has grown by as much.
REVIEW_SHARE = cython.declare(cython.float, 0.2)
SHORTEST_REVIEW = cython.declare(cython.uint, 10)
LONGEST_REVIEW = cython.declare(cython.uint, 1800)


def take_review(visit: VisitRef, gates: cython.int) -> cython.bint:
    """Whether the channel is due to be judged. If so, this sets its next review."""
    channel = visit.channel
    is_due: cython.bint = (
        visit.now >= channel.next_review
        or gates != channel.reviewed_gates
        or channel.signs != channel.reviewed_signs
        or channel.upload > (1 + REVIEW_SHARE) * channel.reviewed_upload + SMALL_UPLOAD
        or (visit.row.final and visit.row.duration > LONGEST_REVIEW)
    )
    if is_due:
        wait: cython.double = cython.cast(cython.double, visit.now) - channel.entry.first
        wait = min(max(wait * REVIEW_SHARE, SHORTEST_REVIEW), LONGEST_REVIEW)
        channel.next_review = visit.now + cython.cast(cython.uint, wait)
        channel.reviewed_upload, channel.reviewed_signs = channel.upload, channel.signs
        channel.reviewed_gates = gates
    return is_due


def keep_verdicts(
    channels: RowTable,
    changes: Changes,
    described: DescribedRows,
    detectors: Positions,
    scores: Scores,
) -> None:
    """Stores the verdicts on the rows that were due, and gives the others their channel's.

    An alarm's `unflagged_connections` are set here, since only now is it known to be one.
    """
    at: cython.Py_ssize_t
    for at in range(described.shape[0]):
        channel = cython.cast(ChannelRef, channels.table.item(described[at].channel))
        if described[at].is_due:
            channel.detector, channel.score = detectors[at] + 1, scores[at]
        detectors[at], scores[at] = channel.detector - 1, channel.score
        if channel.detector:
            total = cython.cast(cython.uint, changes[at].channel_connections)
            earlier: cython.uint = min(channel.alarmed_connections + 1, total)
            changes[at].unflagged_connections = total - earlier
            channel.alarmed_connections = total
