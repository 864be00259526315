"""What became of a connection, in terms that hold for every protocol and on one-sided feeds."""

import cython
from cython.cimports.idsd.flows.content.findings import FTP, IMAP, POP3, SMTP, SSH, TELNET, TLS
from cython.cimports.idsd.flows.flow import (
    SENT_ACK,
    SENT_ANY_SYN,
    SENT_DATA,
    SENT_FIN,
    SENT_RST,
    SENT_SYN_ACK,
    EndRef,
    FlowRef,
)
from cython.cimports.idsd.flows.observation import (
    ANSWERED,
    REFUSED,
    SHOWS_HANDSHAKE,
    SHOWS_ORIGINATOR,
    SHOWS_PACKETS,
    SHOWS_RESPONDER,
    UNANSWERED,
    UNKNOWABLE,
    ObservationRef,
)
from cython.cimports.idsd.flows.packet import ICMP, ICMPV6, TCP, is_icmp
from cython.cimports.idsd.flows.roles import FIRST_EPHEMERAL_PORT, FIRST_UNPRIVILEGED_PORT
from cython.cimports.idsd.flows.state import has_conversed, is_closed, originator_is_server

STALLED_LOG_SECONDS = cython.declare(
    cython.double, 10
)  # a shorter logged connection has not stalled
NTP_PORT = cython.declare(cython.int, 123)
NTP_SERVER_MODE = cython.declare(cython.int, 4)  # in the low bits of the first byte


def write_outcome(flow: FlowRef, final: cython.bint, row: ObservationRef) -> cython.void:
    conversed: cython.bint = has_conversed(flow)
    row.reversed = is_reversed(flow, conversed)
    source: EndRef = cython.address(flow.resp) if row.reversed else cython.address(flow.orig)
    target: EndRef = cython.address(flow.orig) if row.reversed else cython.address(flow.resp)
    row.shows = what_shows(flow)
    row.reply = row.refusal = row.empty = row.stalled = row.slow = False
    if not conversed:
        row.outcome = REFUSED if target.history & SENT_RST or flow.unreachable else UNANSWERED
        if row.outcome == UNANSWERED and flow.hides_replies:
            row.outcome = UNKNOWABLE
        row.reply = is_reply(flow, source, target)
        row.refusal = row.reply and source.refused_syn and not target.packets
        return
    row.outcome = ANSWERED
    row.empty = is_icmp(flow.protocol) or not may_have_carried_data(flow, source, target)
    if flow.sampled:
        return
    if flow.logged or not final:  # once it has ended, it holds nothing open
        row.stalled = flow.protocol == TCP and is_stalled(flow, target, row.empty)
        row.slow = is_slow(flow, source, target)


def what_shows(flow: FlowRef) -> cython.int:
    shows: cython.int = 0 if flow.logged else SHOWS_PACKETS
    if flow.orig.packets:
        shows |= SHOWS_ORIGINATOR
    if flow.resp.packets:
        shows |= SHOWS_RESPONDER
    if shows_handshake(flow):
        shows |= SHOWS_HANDSHAKE
    return shows


def may_have_carried_data(flow: FlowRef, source: EndRef, target: EndRef) -> cython.bint:
    """A server's greeting does not count: it comes whether or not the client wants anything."""
    # Both ends know a connection whose start was not seen: it is idle, or closing at last.
    is_old: cython.bint = source.packets and target.packets and not shows_handshake(flow)
    if flow.sampled or (flow.protocol == TCP and is_old):
        return True
    asked: cython.bint = source.bytes or target.acks_advanced
    told: cython.bint = target.bytes or source.acks_advanced
    greets: cython.bint = flow.findings.application in (FTP, IMAP, POP3, SMTP, SSH, TELNET)
    greets = greets or is_greeting_port(target.port)
    return asked or (told and not (greets and shows_handshake(flow)))


def shows_handshake(flow: FlowRef) -> cython.bint:
    opened: cython.bint = (flow.orig.history | flow.resp.history) & SENT_ANY_SYN != 0
    return opened


def is_greeting_port(port: cython.int) -> cython.bint:
    return port in (21, 22, 23, 25, 110, 143, 587, 3306)


def is_reversed(flow: FlowRef, conversed: cython.bint) -> cython.bint:
    """Whether the responder is the end that acts, and the originator at most answers it."""
    if flow.findings.roles_reversed:
        return True
    if conversed and is_icmp(flow.protocol):
        return is_reply(flow, cython.address(flow.orig), cython.address(flow.resp))
    if conversed:
        return originator_is_server(flow)
    # Reflected packets come from server ports, which makes their victim look like the originator.
    only_resets: cython.bint = flow.orig.history == SENT_RST and flow.resp.history & ~SENT_RST != 0
    return only_resets or not flow.orig.packets


def is_reply(flow: FlowRef, source: EndRef, target: EndRef) -> cython.bint:
    """Whether these packets answer or continue something that the sensor never saw."""
    if flow.protocol == TCP:
        history: cython.int = source.history
        lone_data: cython.bint = history & ~SENT_FIN == SENT_ACK | SENT_DATA
        # The tail of a connection whose start the sensor missed goes to a client's port.
        lone_ack: cython.bint = (
            history & ~(SENT_FIN | SENT_RST) == SENT_ACK and target.port >= FIRST_EPHEMERAL_PORT
        )
        return lone_data or lone_ack or (history != 0 and not history & ~(SENT_SYN_ACK | SENT_RST))
    if flow.protocol == ICMP:
        return source.port in (0, 3, 4, 5, 11, 12, 14)  # echo and timestamp replies, and errors
    if flow.protocol == ICMPV6:
        return source.port < 128 or source.port in (129, 134, 136, 137)
    if (source.port == 67 and target.port == 68) or (source.port == 547 and target.port == 546):
        return True  # DHCP is asked at a broadcast address and answers from its own
    if source.port == target.port == NTP_PORT:
        mode: cython.int = flow.previous >> 56 & 7
        return mode == NTP_SERVER_MODE
    from_server_port: cython.bint = source == cython.address(flow.resp)
    # Scanners send from port 53 to pass firewalls. An answer has content, and goes to a client.
    has_content: cython.bint = source.payload > 0 and target.port >= FIRST_UNPRIVILEGED_PORT
    return from_server_port and has_content


def is_stalled(flow: FlowRef, target: EndRef, empty: cython.bint) -> cython.bint:
    """Whether the client holds the connection open while it keeps the server waiting."""
    if flow.logged:
        if flow.last_seen - flow.first_seen < STALLED_LOG_SECONDS:
            return False
    elif is_closed(flow):
        return False
    waits: cython.bint = is_greeting_port(target.port) and not target.bytes
    # Without the handshake in view, a quiet connection is just an old one sending keep-alives.
    never_spoke: cython.bint = empty and shows_handshake(flow) and not waits
    stalled: cython.bint = never_spoke or flow.findings.request_open
    return stalled


def is_slow(flow: FlowRef, source: EndRef, target: EndRef) -> cython.bint:
    """TLS hides an unfinished request but not its pace, and a slow reader shuts its window.

    Many harmless devices and video players do the same, so this counts only for its source.
    """
    is_https: cython.bint = flow.findings.application == TLS and target.port in (443, 8443)
    holds_back: cython.bint = (is_https and flow.paused_sends >= 2) or source.window_shut
    return holds_back and not is_closed(flow)
