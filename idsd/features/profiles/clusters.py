"""A host's cluster model of its connections to each service.

It is sequential k-means with a radius: a point moves the nearest centre, or else starts a
cluster. Distances are between natural logarithms, so 2.3 is ten times the bytes.
"""

import cython
from cython.cimports.idsd.features.profiles.clusters import FARTHEST
from cython.cimports.idsd.features.profiles.history import is_usual
from cython.cimports.idsd.features.profiles.rows import (
    CLUSTERS,
    SHAPE_SIZE,
    HostRef,
    ServiceRef,
    service_of,
)
from cython.cimports.libc.math import logf, sqrtf

RADIUS = cython.declare(cython.float, 1.2)
SLOWEST_MEMBERS = cython.declare(cython.uint, 200)  # a centre is the mean of so many at most
# A longer connection is taken by its bytes in this time, so that its shape stays as it goes on.
LONG_SECONDS = cython.declare(cython.double, 600)
SMALL_BYTES = cython.declare(cython.double, 100)  # differences below this mean little
DURATION_WEIGHT = cython.declare(cython.float, 0.5)  # it depends on the path as well


def set_shape(
    shape: cython.p_float, sent: cython.double, received: cython.double, seconds: cython.double
) -> cython.void:
    share: cython.double = LONG_SECONDS / max(seconds, LONG_SECONDS)
    shape[0] = logf(SMALL_BYTES + sent * share)
    shape[1] = logf(SMALL_BYTES + received * share)
    shape[2] = logf(2 + seconds * share) * DURATION_WEIGHT


def learn_shape(
    host: HostRef, service: ServiceRef, shape: cython.p_float, now: cython.uint
) -> cython.float:
    """Adds a connection, and returns its novelty: the distance to the nearest usual centre."""
    nearest: cython.int = 0
    spare: cython.int = -1  # unused, or else the smallest that is not yet usual
    least: cython.float = 1e9
    novelty: cython.float = FARTHEST * FARTHEST
    at: cython.int
    for at in range(CLUSTERS):
        if not service.born[at]:
            spare = at
            break
        square = squared_distance(service.centres + at * SHAPE_SIZE, shape)
        if square < least:
            nearest, least = at, square
        if is_usual(host, service.born[at], service_of(cython.address(service.entry)), now):
            novelty = min(novelty, square)
        elif spare < 0 or service.members[at] < service.members[spare]:
            spare = at
    if least > RADIUS * RADIUS:
        if spare < 0 and host.learned_at:
            return sqrtf(novelty)  # an outlier must not drag a usual centre towards itself
        if spare >= 0:
            nearest = spare
            service.born[spare], service.members[spare] = now, 0
    service.members[nearest] = min(service.members[nearest] + 1, SLOWEST_MEMBERS)
    centre: cython.p_float = service.centres + nearest * SHAPE_SIZE
    for at in range(SHAPE_SIZE):
        centre[at] += (shape[at] - centre[at]) / service.members[nearest]
    return sqrtf(novelty)


def squared_distance(one: cython.p_float, other: cython.p_float) -> cython.float:
    square: cython.float = 0
    at: cython.int
    for at in range(SHAPE_SIZE):
        square += (one[at] - other[at]) * (one[at] - other[at])
    return square
