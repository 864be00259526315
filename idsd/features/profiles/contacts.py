"""Counts each host's distinct peers and clients, and what it serves. No judge reads these."""

import cython
from cython.cimports.idsd.features.profiles.rows import (
    ContactRef,
    Entry,
    EntryRef,
    HostRef,
    ServiceRef,
)
from cython.cimports.idsd.features.profiles.tables import RowTable
from cython.cimports.idsd.features.profiles.visit import VisitRef
from cython.cimports.libc.string import memcpy, memset


def set_contact_key(key: EntryRef, host: cython.uint, peer: cython.p_const_uchar) -> cython.void:
    memset(key, 0, cython.sizeof(Entry))
    key.host = host
    memcpy(key.address, peer, 16)


def count_peer(contacts: RowTable, visit: VisitRef, is_client: cython.bint) -> cython.int:
    """The peer of `visit.host` is the connection's source if it `is_client`."""
    key = cython.declare(Entry)
    found = cython.declare(cython.p_void)
    peer: cython.p_const_uchar = visit.key.address
    set_contact_key(cython.address(key), visit.host.entry.host, visit.source if is_client else peer)
    contacts.claim(cython.address(key), visit.now, cython.address(found))
    contact = cython.cast(ContactRef, found)
    visit.host.contacts += contacts.is_new
    if is_client and not contact.is_client:
        contact.is_client = True
        visit.host.clients += 1
    return 0


def count_served(host: HostRef, service: ServiceRef, visit: VisitRef) -> cython.void:
    """What the client sent, the server received."""
    host.served += visit.row.first
    host.served_sent += cython.cast(cython.ulonglong, visit.new_received)
    host.served_received += cython.cast(cython.ulonglong, visit.new_sent)
    service.sent += visit.new_received
    service.received += visit.new_sent
