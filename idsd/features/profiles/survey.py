"""Describes the saved channels for `hunt`, as the learner describes those that are in use."""

import cython
from cython.cimports.idsd.features.profiles.calls import find_rhythm
from cython.cimports.idsd.features.profiles.learner import Learner
from cython.cimports.idsd.features.profiles.measures import describe, find_age, hunting_gates_of
from cython.cimports.idsd.features.profiles.rows import (
    Changes,
    ChannelRef,
    DescribedRows,
    Entry,
    PeerRef,
    ServiceRef,
)
from cython.cimports.idsd.features.profiles.visit import (
    Visit,
    VisitRef,
    set_peer_key,
    set_service_key,
)
from cython.cimports.idsd.flows.packet import UDP
from cython.cimports.libc.string import memset


def survey(learner: Learner, start: cython.int, changes: Changes, described: DescribedRows) -> int:
    """Describes the channels that `hunt` weighs, among as many as there is room for."""
    visit = cython.declare(Visit)
    count: cython.Py_ssize_t = 0
    at: cython.int
    for at in range(start, min(start + changes.shape[0], learner.channels.table.used)):
        channel = cython.cast(ChannelRef, learner.channels.table.item(at))
        if recall(learner, channel, cython.address(visit)):
            gates = hunting_gates_of(cython.address(visit))
            if gates:
                describe(cython.address(visit), gates, cython.address(changes[count]))
                described[count].row, described[count].channel = learner.peers.slot, at
                described[count].is_due = True
                count += 1
    return count


def recall(learner: Learner, channel: ChannelRef, visit: VisitRef) -> cython.int:
    """Makes a visit without an observation, as the channel's latest one left the rows."""
    key = cython.declare(Entry)
    found = cython.declare(cython.p_void)
    memset(visit, 0, cython.sizeof(Visit))
    visit.key, visit.channel, visit.is_named = channel.entry, channel, channel.is_named
    if not learner.identities.find_by_number(channel.entry.host):
        return False
    visit.host, visit.now = learner.identities.host, learner.identities.host.entry.last
    set_service_key(cython.address(key), visit)
    if not learner.services.find(cython.address(key), cython.address(found)):
        return False
    visit.service = cython.cast(ServiceRef, found)
    visit.port_hosts = learner.port_hosts[(key.protocol == UDP) << 16 | key.port]
    set_peer_key(cython.address(key), visit)
    if not learner.peers.find(cython.address(key), cython.address(found)):
        return False
    visit.peer = cython.cast(PeerRef, found)
    visit.is_first_workday = learner.people.is_first_workday(channel.entry.first)
    find_age(visit)
    find_rhythm(learner.rhythms, visit)
    return True
