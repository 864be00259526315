cimport cython

from idsd.common.views cimport Bytes
from idsd.flows.clock cimport Clock
from idsd.flows.connections cimport Connections
from idsd.flows.covert.echoes cimport Echoes
from idsd.flows.covert.lookups cimport Lookups
from idsd.flows.duplicates cimport Duplicates, Signature
from idsd.flows.evidence cimport EvidenceRing
from idsd.flows.fragments cimport Fragments
from idsd.flows.lifecycle cimport Lifecycle
from idsd.flows.logged cimport LogRow
from idsd.flows.logged_messages cimport LoggedMessages, LogMessage
from idsd.flows.names.announcements cimport Announcements
from idsd.flows.names.leases cimport Leases
from idsd.flows.observer cimport Observer
from idsd.flows.packet cimport Packet, PacketRef
from idsd.flows.share cimport Share


cdef struct Frame:  # capture.blocks.FRAME
    double time
    unsigned int offset, captured, length
    unsigned short link_type, interface

ctypedef const Frame* FrameRef


cdef enum:
    GROUP_FRAMES = 32


cdef struct Decoded:
    Packet packet
    Signature sign
    unsigned long long asker_key  # of a DNS packet's client, for prefetching; else 0
    int step

ctypedef Decoded* DecodedRef
ctypedef Decoded[GROUP_FRAMES] DecodedGroup


@cython.final
cdef class Tracker:
    cdef readonly Clock clock
    cdef readonly Connections connections
    cdef readonly Lifecycle lifecycle
    cdef readonly Fragments fragments
    cdef readonly EvidenceRing evidence
    cdef readonly Lookups lookups
    cdef readonly LoggedMessages logged
    cdef readonly Echoes echoes
    cdef readonly long long frames
    cdef readonly long long[::1] skipped
    cdef readonly Share cut_short, duplicated
    cdef Announcements announcements
    cdef Leases leases
    cdef Duplicates duplicates
    cdef readonly Observer observer
    cdef bint reads_messages
    cdef Bytes reassembled

    cdef int run_until(self, double time) except -1 nogil
    cdef int take_group(self, Bytes data, FrameRef frames, Py_ssize_t count) except -1 nogil
    cdef int prefetch_entries(self, DecodedRef group, int size) except -1 nogil
    cdef int prefetch_items(self, DecodedRef group, int size) except -1 nogil
    cdef int decode_frame(self, Bytes data, FrameRef frame, DecodedRef decoded) except -1 nogil
    cdef int take_frame(self, Bytes data, DecodedRef decoded) except -1 nogil
    cdef int take_fragment(self, Bytes data, PacketRef packet) except -1 nogil
    cdef int take_datagram(self, int slot) except -1 nogil
    cdef int take_packet(self, Bytes data, PacketRef packet) except -1 nogil
    cdef int read_messages(self, Bytes data, PacketRef packet) except -1 nogil
    cdef int take_arp(self, Bytes data, PacketRef packet) except -1 nogil
    cdef int take_row(self, Bytes rows, Py_ssize_t at) except -1 nogil


cdef inline tuple input_arrays():
    cdef Frame[1] frames
    cdef LogRow[1] rows
    cdef LogMessage[1] messages
    return (<Frame[:1]>frames).copy(), (<LogRow[:1]>rows).copy(), (<LogMessage[:1]>messages).copy()
