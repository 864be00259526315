"""Rebuilds a connection from a row of a log or of flow records, as far as the row allows."""

# Names from the headers are Any to mypy.
# mypy: warn-return-any=False

import cython
from cython.cimports.idsd.common.address import is_group, load_address
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content.findings import (
    FIRST_SERVICE,
    FTP,
    HTTP,
    SMTP,
    SSH,
    TLS,
    UNKNOWN,
)
from cython.cimports.idsd.flows.content.logins import count_acceptance, count_refusal
from cython.cimports.idsd.flows.content.registry import by_port, infer_from_sizes
from cython.cimports.idsd.flows.flow import (
    OTH,
    REJ,
    RSTOS0,
    S0,
    SENT_ACK,
    SENT_DATA,
    SENT_FIN,
    SENT_RST,
    SENT_SYN,
    SENT_SYN_ACK,
    SH,
    EndRef,
    FlowRef,
)
from cython.cimports.idsd.flows.logged import (
    CONTINUES,
    EQUAL_SIZES,
    HIDES_REPLIES,
    HISTORY_BITS,
    ONLY_FLAGS,
    SAMPLED,
    SHOWS_SERVICE,
    UNREACHABLE,
    LogRow,
    LogRowRef,
    RowCopyRef,
)
from cython.cimports.idsd.flows.names.openings import is_wrong_protocol
from cython.cimports.idsd.flows.observation import MAIL_OR_FTP, UNKNOWN_PROTOCOL, WRONG_PROTOCOL
from cython.cimports.idsd.flows.packet import TCP, UDP
from cython.cimports.idsd.flows.roles import FIRST_UNPRIVILEGED_PORT, is_server_end
from cython.cimports.idsd.flows.state import connection_state, is_closed

from idsd.capture.blocks import ORIGINATOR, RESPONDER

ORIGINATOR_BIT = cython.declare(cython.int, ORIGINATOR)
RESPONDER_BIT = cython.declare(cython.int, RESPONDER)
LARGEST = cython.declare(cython.ulonglong, 1 << 56)  # leaves room to add and scale counts
MOST_REPEATS = cython.declare(cython.longlong, 1 << 31)
# The sizes of an SSH connection that exchanged keys and never got a session.
SSH_LEAST_BYTES = cython.declare(cython.int, 400)
SSH_MOST_BYTES = cython.declare(cython.int, 2600)
SSH_LEAST_PACKETS = cython.declare(cython.int, 19)  # with fewer it only fetched the host key
# To open a channel, run a command and close it takes the server more packets than this. So do
# several refusals, but those take time, as a server waits about 2 s before each.
SSH_MOST_REFUSAL_PACKETS = cython.declare(cython.int, 16)
SSH_REFUSALS_SECONDS = cython.declare(cython.double, 5)
STALL_SECONDS = cython.declare(cython.double, 10)
# A web connection that is kept alive, with one packet for each request and each response.
CONTROL_PACKETS = cython.declare(cython.int, 2)  # the server's, to open and close it
MOST_BARE_ACKS = cython.declare(cython.int, 4)  # a client that pauses sends many more
LEAST_EXCHANGES = cython.declare(cython.int, 5)
LEAST_REQUEST_BYTES = cython.declare(cython.int, 16)
MOST_REQUEST_BYTES = cython.declare(cython.int, 1000)
LEAST_RESPONSE_BYTES = cython.declare(cython.int, 100)  # a status line and the usual headers
STREAM_SECONDS = cython.declare(cython.double, 10)
MOST_VOICE_RATE = cython.declare(cython.double, 55)  # datagrams a second, of which 50 are usual
MOST_VIDEO_RATE = cython.declare(cython.double, 1000)  # about 10 Mbit/s
LEAST_VIDEO_BYTES = cython.declare(cython.int, 800)
MPEG_BYTES = cython.declare(cython.int, 7 * 188)  # a datagram of an MPEG transport stream
RTP_HEADER_BYTES = cython.declare(cython.int, 12)


def read_row(rows: Bytes, at: cython.Py_ssize_t, flow: FlowRef) -> cython.int:
    row = cython.cast(LogRowRef, cython.address(rows[at]))
    turned = cython.declare(LogRow)
    if row.traits & ONLY_FLAGS and began_with_server(row):
        turned = row[0]
        turn_round(cython.address(turned))
        row = cython.address(turned)
    flow.orig.address, flow.resp.address = load_address(row.src), load_address(row.dst)
    flow.orig.port = row.src_port
    flow.orig.mac = row.src_mac
    flow.resp.port = row.dst_port
    flow.protocol = row.protocol
    flow.local = row.local
    history: cython.int = row.history or history_of(row.state)
    fill_end(cython.address(flow.orig), history, row.src_packets, row.src_bytes)
    fill_end(cython.address(flow.resp), history >> HISTORY_BITS, row.dst_packets, row.dst_bytes)
    flow.logged_state = connection_state(flow) if row.traits & ONLY_FLAGS else row.state
    flow.logged = True
    if is_server_end(TCP, row.dst_port, row.src_port):
        flow.orig.refused_syn = False  # only a server refuses, so the client chose to reset
    if row.dropped & ORIGINATOR_BIT:
        restore_dropped(cython.address(flow.orig))
    if row.dropped & RESPONDER_BIT:
        restore_dropped(cython.address(flow.resp))
    has_data: cython.bint = row.src_bytes > 0 or row.dst_bytes > 0 or row.dropped > 0
    has_data = has_data or (flow.orig.history | flow.resp.history) & SENT_DATA
    if flow.orig.packets and flow.resp.packets and not has_data:  # so none was acknowledged
        flow.orig.acks_advanced = flow.resp.acks_advanced = False
    flow.first_size = flow.orig.bytes if flow.orig.packets else flow.resp.bytes
    flow.hides_replies = row.traits & HIDES_REPLIES != 0 or row.dropped != 0
    flow.unreachable = row.traits & UNREACHABLE != 0
    flow.sampled = row.traits & SAMPLED != 0
    flow.snapshot.exists = row.traits & CONTINUES != 0
    if row.traits & EQUAL_SIZES:
        packets: cython.longlong = max(flow.orig.packets or flow.resp.packets, 1)
        flow.first_size = (flow.orig.bytes if flow.orig.packets else flow.resp.bytes) // packets
        flow.same_sizes = flow.repeats = min(packets - 1, MOST_REPEATS)
    if flow.protocol == UDP and is_stream(row):
        flow.related_datagrams = min(row.src_packets or row.dst_packets, MOST_REPEATS)
        flow.repeats = 0
    if flow.protocol == TCP and not row.traits & SAMPLED:
        if not row.traits & CONTINUES:
            infer_findings(flow, row)
        infer_requests(flow, row)
        if row.traits & SHOWS_SERVICE:
            add_signs(flow, row)
    return 0


def began_with_server(row: LogRowRef) -> cython.bint:
    """Whether the start of the connection was missed, and the first packet was the server's."""
    if row.history & SENT_SYN or is_group(load_address(row.dst)):
        return False
    return is_server_end(row.protocol, row.src_port, row.dst_port)


def turn_round(row: RowCopyRef) -> cython.void:
    index: cython.int
    for index in range(16):
        row.src[index], row.dst[index] = row.dst[index], row.src[index]
    row.src_port, row.dst_port = row.dst_port, row.src_port
    row.src_bytes, row.dst_bytes = row.dst_bytes, row.src_bytes
    row.src_packets, row.dst_packets = row.dst_packets, row.src_packets
    first: cython.int = row.history & (1 << HISTORY_BITS) - 1
    row.history, row.src_mac = row.history >> HISTORY_BITS | first << HISTORY_BITS, 0


def is_stream(row: LogRowRef) -> cython.bint:
    """Whether datagrams in one direction last and are paced as voice, video or answers are.

    What goes to a service is never taken for one, nor are a service's answers of one size.
    """
    if row.traits & SAMPLED or (row.src_packets and row.dst_packets):
        return False
    packets: cython.double = row.src_packets or row.dst_packets
    if row.duration < STREAM_SECONDS or packets < row.duration:
        return False
    rate: cython.double = packets / row.duration
    size: cython.double = (row.src_bytes or row.dst_bytes) / packets
    is_uneven: cython.bint = size % 1 != 0  # a log has no EQUAL_SIZES
    if min(row.src_port, row.dst_port) < FIRST_UNPRIVILEGED_PORT:
        return is_uneven and not row.src_packets and rate <= MOST_VOICE_RATE
    is_video: cython.bint = size in (MPEG_BYTES, MPEG_BYTES + RTP_HEADER_BYTES) or (
        is_uneven and size >= LEAST_VIDEO_BYTES
    )
    return rate <= (MOST_VIDEO_RATE if is_video else MOST_VOICE_RATE)


def infer_requests(flow: FlowRef, row: LogRowRef) -> cython.void:
    """Counts the requests of a web connection that is kept alive, and takes their mean size."""
    count: cython.longlong = exchanges(row)
    if count and (row.recognised_port == 80 or row.dst_port == 443):
        flow.findings.application = HTTP if row.recognised_port == 80 else TLS
        flow.requests = count
        flow.first_size = flow.orig.bytes // count


def exchanges(row: LogRowRef) -> cython.longlong:
    """The requests of a connection whose packets alternate like those of HTTP, or else 0."""
    sent: cython.longlong = min(row.src_packets, MOST_REPEATS)
    received: cython.longlong = min(row.dst_packets, MOST_REPEATS)
    count: cython.longlong = received - CONTROL_PACKETS
    if count < LEAST_EXCHANGES or not -CONTROL_PACKETS <= sent - received <= MOST_BARE_ACKS:
        return 0
    is_request: cython.bint = LEAST_REQUEST_BYTES <= row.src_bytes // count <= MOST_REQUEST_BYTES
    if not is_request or row.dst_bytes // count < LEAST_RESPONSE_BYTES:
        count = 0
    return count


def history_of(state: cython.int) -> cython.int:
    """The usual history behind a state, for a log without that column."""
    orig: cython.int = SENT_SYN | SENT_ACK | SENT_FIN
    resp: cython.int = SENT_SYN_ACK | SENT_ACK | SENT_FIN
    if state in (S0, REJ, RSTOS0, SH):
        orig = SENT_SYN
        resp = SENT_RST if state == REJ else 0
    elif state == OTH:
        orig = SENT_ACK
        resp = 0
    history: cython.int = orig | resp << HISTORY_BITS
    return history


def fill_end(
    end: EndRef, history: cython.int, packets: cython.ulonglong, size: cython.ulonglong
) -> cython.void:
    end.history = history & (1 << HISTORY_BITS) - 1
    if end.history & SENT_DATA:
        end.history |= SENT_ACK  # Zeek's "A" is only a bare ACK
    end.packets = min(packets, LARGEST) or end.history != 0
    end.bytes = end.payload = min(size, LARGEST)
    end.refused_syn = end.history == SENT_RST
    end.acks_advanced = end.history & SENT_ACK != 0 and end.packets > 3


def restore_dropped(end: EndRef) -> cython.void:
    """Zeek dropped this end's packets for bad checksums, so it sent more than the row shows."""
    end.history |= SENT_ACK
    end.packets = max(end.packets, 1)


def add_signs(flow: FlowRef, row: LogRowRef) -> cython.void:
    """Sets the protocol signs of a TCP connection, from the service that the log names."""
    application: cython.int = application_of(row.recognised_port)
    flow.visible_signs |= UNKNOWN_PROTOCOL | WRONG_PROTOCOL | MAIL_OR_FTP
    if not row.recognised_port and row.dst_port != 53:
        flow.signs |= UNKNOWN_PROTOCOL
    if is_wrong_protocol(application, row.dst_port) and row.recognised_port != row.dst_port:
        flow.signs |= WRONG_PROTOCOL
    if application in (SMTP, FTP):
        flow.signs |= MAIL_OR_FTP


def application_of(recognised_port: cython.int) -> cython.int:
    """Gives FIRST_SERVICE for any protocol that does not matter to the signs."""
    application: cython.int = FIRST_SERVICE if recognised_port else UNKNOWN
    if recognised_port == 443:
        application = TLS
    elif recognised_port == 80:
        application = HTTP
    elif recognised_port == 25:
        application = SMTP
    elif recognised_port == 22:
        application = SSH
    elif recognised_port == 21:
        application = FTP
    return application


def infer_findings(flow: FlowRef, row: LogRowRef) -> cython.void:
    """A log has no payload, so these rest on the service that Zeek recognised, and on sizes."""
    if row.recognised_port == 80:
        flow.findings.application = HTTP
        flow.findings.logged_in = flow.resp.bytes > 0
        flow.requests = 1
    if row.recognised_port == 80 or row.dst_port == 80:
        is_unanswered: cython.bint = flow.resp.packets > 0 and not flow.resp.bytes
        flow.findings.request_open = is_unanswered and row.duration > STALL_SECONDS
    if row.recognised_port == 22 or (row.dst_port == 22 and not row.recognised_port):
        flow.findings.application = SSH
        if min(flow.orig.bytes, flow.resp.bytes) >= SSH_LEAST_BYTES and is_closed(flow):
            packets: cython.longlong = flow.orig.packets + flow.resp.packets
            only_keys: cython.bint = flow.orig.packets > 1 and packets < SSH_LEAST_PACKETS
            may_be_session: cython.bint = (
                flow.resp.packets > SSH_MOST_REFUSAL_PACKETS and row.duration < SSH_REFUSALS_SECONDS
            )
            if flow.resp.bytes > SSH_MOST_BYTES:
                count_acceptance(cython.address(flow.findings))
            elif not only_keys and not may_be_session:
                count_refusal(cython.address(flow.findings), 0, 0)
    elif is_closed(flow):
        application = by_port(row.recognised_port, False) or by_port(row.dst_port, False)
        infer_from_sizes(
            cython.address(flow.findings), application, flow.orig.bytes, flow.resp.bytes
        )
