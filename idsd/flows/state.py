"""A connection's state, from the flags that each end sent. Slight reordering cannot change it."""

import cython
from cython.cimports.idsd.flows.flow import (
    OTH,
    REJ,
    RSTO,
    RSTOS0,
    RSTR,
    RSTRH,
    S0,
    S1,
    S2,
    S3,
    SENT_ACK,
    SENT_ANY_SYN,
    SENT_DATA,
    SENT_FIN,
    SENT_RST,
    SENT_SYN,
    SENT_SYN_ACK,
    SF,
    SH,
    SHR,
    EndRef,
    FlowRef,
)
from cython.cimports.idsd.flows.packet import TCP, UDP


def connection_state(flow: FlowRef) -> cython.int:
    """Zeek's conn_state for TCP. KDD calls everything else SF, answered or not."""
    if flow.protocol != TCP:
        return SF
    state: cython.int = flow.logged_state
    return state if flow.logged else tcp_state(cython.address(flow.orig), cython.address(flow.resp))


def tcp_state(orig: EndRef, resp: EndRef) -> cython.int:
    accepted: cython.bint = resp.history & SENT_ANY_SYN != 0
    # Silent: not seen at all, or only mid-stream.
    orig_silent: cython.bint = not orig.history & (SENT_ANY_SYN | SENT_FIN | SENT_RST) and not (
        accepted and orig.history & SENT_ACK
    )
    resp_silent: cython.bint = not resp.history & (SENT_ANY_SYN | SENT_FIN | SENT_RST)
    orig_waits: cython.bint = orig.history & SENT_ANY_SYN != 0 and not accepted

    if resp.history & SENT_RST:
        if orig.history & SENT_RST:
            return RSTR if orig.bytes or resp.bytes else REJ
        if orig_waits and not orig.history & SENT_FIN:
            return REJ
        return RSTRH if orig_silent else RSTR
    if orig.history & SENT_RST:
        if not resp_silent:
            return RSTO
        return RSTOS0 if orig.history & ~SENT_DATA == SENT_SYN | SENT_RST else OTH
    if orig.history & resp.history & SENT_FIN:
        return SF
    if orig.history & SENT_FIN:
        return SH if resp_silent else S2
    if resp.history & SENT_FIN:
        return SHR if orig_silent else S3
    if orig.history & SENT_SYN and not resp.packets:
        return S0
    return S1 if accepted and not orig_silent else OTH


def is_closed(flow: FlowRef) -> cython.bint:
    """Reset, or closed by every end that the feed shows."""
    either: cython.int = flow.orig.history | flow.resp.history
    finished: cython.int = flow.orig.history & flow.resp.history
    if not flow.orig.packets or not flow.resp.packets:
        finished = either
    return either & SENT_RST != 0 or finished & SENT_FIN != 0


def has_conversed(flow: FlowRef) -> cython.bint:
    """Whether two hosts really talked, even if the feed shows one of them or missed the start."""
    if flow.protocol != TCP:
        answered: cython.bint = flow.orig.packets > 0 and flow.resp.packets > 0
        return answered or (flow.protocol == UDP and not flow.logged and flow.orig.acks_advanced)
    if flow.out_of_window * 2 > flow.orig.packets + flow.resp.packets:
        return False
    orig = cython.address(flow.orig)
    resp = cython.address(flow.resp)
    return shows_conversation(orig, resp) or shows_conversation(resp, orig)


def shows_conversation(end: EndRef, peer: EndRef) -> cython.bint:
    if not end.history & SENT_ACK or peer.history == SENT_RST:
        return False
    completed_handshake: cython.bint = end.history & SENT_ANY_SYN != 0
    acknowledged: cython.bint = peer.history & (SENT_ACK | SENT_SYN_ACK) != 0
    # Several segments that follow each other; a flood repeats one, or scatters them.
    streamed: cython.bint = end.packets > 1 and end.payload > 0 and end.bytes * 4 > end.payload * 3
    return (
        completed_handshake or acknowledged or end.acks_advanced or (streamed and not peer.packets)
    )


def originator_is_server(flow: FlowRef) -> cython.bint:
    """The feed missed the SYN, and the server's port is not a well-known one."""
    opening: cython.int = flow.orig.history & SENT_ANY_SYN
    return opening == SENT_SYN_ACK
