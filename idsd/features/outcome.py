"""What became of a connection, in terms that hold for every protocol and on one-sided feeds."""

import cython
from cython.cimports.idsd.features.outcome import OutcomeRef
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
from cython.cimports.idsd.flows.packet import ICMP, ICMPV6, TCP, UDP, is_icmp
from cython.cimports.idsd.flows.state import has_conversed, is_closed, originator_is_server

IDLE_SECONDS = cython.declare(cython.double, 10)  # of a logged connection
EPHEMERAL_PORTS = cython.declare(cython.int, 32_768)


def assess(flow: FlowRef, outcome: OutcomeRef) -> cython.void:
    outcome.conversed = has_conversed(flow)
    backwards = is_backwards(flow, outcome.conversed)
    outcome.source = cython.address(flow.resp) if backwards else cython.address(flow.orig)
    outcome.target = cython.address(flow.orig) if backwards else cython.address(flow.resp)
    outcome.failed = not outcome.conversed
    outcome.reply = outcome.failed and is_reply(flow, outcome.source, outcome.target)
    outcome.empty = outcome.conversed and (is_icmp(flow.protocol) or not has_carried(flow, outcome))
    outcome.stalled = outcome.conversed and flow.protocol == TCP and is_stalled(flow, outcome)
    # TLS hides an unfinished request but not its pace, and a slow reader shuts its window. So do
    # crowds of honest devices and video players, which is why these count only for their source.
    is_https: cython.bint = flow.findings.application == TLS and outcome.target.port in (443, 8443)
    is_slow: cython.bint = (is_https and flow.dribbles >= 2) or outcome.source.window_shut
    outcome.dribbling = is_slow and outcome.conversed and not is_closed(flow)


def has_carried(flow: FlowRef, outcome: OutcomeRef) -> cython.bint:
    """A server's greeting is no data: it comes whether or not the client wants anything."""
    asked: cython.bint = outcome.source.bytes or outcome.target.acks_advanced
    told: cython.bint = outcome.target.bytes or outcome.source.acks_advanced
    greets: cython.bint = flow.findings.application in (FTP, IMAP, POP3, SMTP, SSH, TELNET)
    greets = greets or is_greeting_port(outcome.target.port)
    return asked or (told and not (greets and shows_handshake(flow)))


def shows_handshake(flow: FlowRef) -> cython.bint:
    opened: cython.bint = (flow.orig.history | flow.resp.history) & SENT_ANY_SYN != 0
    return opened


def is_greeting_port(port: cython.int) -> cython.bint:
    return port in (21, 22, 23, 25, 110, 143, 587, 3306)


def is_backwards(flow: FlowRef, conversed: cython.bint) -> cython.bint:
    """Whether the responder is the end that acts, and the originator at most answers it."""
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
        stray_data: cython.bint = history & ~SENT_FIN == SENT_ACK | SENT_DATA
        # The tail of a connection whose start the sensor missed goes to a client's port.
        stray_ack: cython.bint = history & ~SENT_FIN == SENT_ACK and target.port >= EPHEMERAL_PORTS
        return (
            stray_data or stray_ack or (history != 0 and not history & ~(SENT_SYN_ACK | SENT_RST))
        )
    if flow.protocol == ICMP:
        return source.port in (0, 3, 4, 5, 11, 12, 14)  # echo and timestamp replies, and errors
    if flow.protocol == ICMPV6:
        return source.port < 128 or source.port in (129, 134, 136, 137)
    if (source.port == 67 and target.port == 68) or (source.port == 547 and target.port == 546):
        return True  # DHCP is asked at a broadcast address and answers from its own
    from_server_port: cython.bint = source == cython.address(flow.resp)
    # Scanners send from port 53 to pass firewalls. An answer has content, and goes to a client.
    has_content: cython.bint = source.payload > 0 and target.port >= 1024
    return from_server_port and has_content


def is_for_admins(flow: FlowRef, outcome: OutcomeRef) -> cython.bint:
    """A ping, remote login, file share, database or device's management.

    Programs try many strangers for the web, names, time or peers, but never for these.
    """
    if outcome.reply:
        return False
    if is_icmp(flow.protocol):
        is_ping: cython.bint = outcome.source.port == (8 if flow.protocol == ICMP else 128)
        return is_ping
    port: cython.int = outcome.target.port
    # fmt: off
    if flow.protocol == TCP:
        return port in (
            21, 22, 23, 111, 135, 139, 445, 502, 512, 513, 514, 873, 1433, 1521, 2049, 2222, 2323,
            2375, 3306, 3389, 5432, 5555, 5900, 5985, 5986, 6379, 7547, 8291, 9200, 11211, 27017,
        )
    # fmt: on
    return flow.protocol == UDP and port in (69, 111, 161, 623, 1434, 1900, 11211)


def is_stalled(flow: FlowRef, outcome: OutcomeRef) -> cython.bint:
    """Whether the client holds the connection open while it keeps the server waiting."""
    if flow.logged:
        if flow.last_seen - flow.first_seen < IDLE_SECONDS:
            return False
    elif is_closed(flow):
        return False
    waits: cython.bint = is_greeting_port(outcome.target.port) and not outcome.target.bytes
    # Without the handshake in view, a quiet connection is just an old one sending keep-alives.
    never_spoke: cython.bint = outcome.empty and shows_handshake(flow) and not waits
    stalled: cython.bint = never_spoke or flow.findings.request_open
    return stalled
