"""Kerberos (RFC 4120): requests for a first ticket, and the KDC's answers to them."""

import cython
from cython.cimports.idsd.flows.content.ber import SEQUENCE, contents, end_of, field, small_integer
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.credentials import of_message
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.logins import accept, refuse
from cython.cimports.idsd.flows.content.message import MessageRef, be16, be32, u8
from cython.cimports.idsd.flows.content.service import INCOMPLETE, INVALID, ServiceRef
from cython.cimports.idsd.flows.content.services.kerberos import State, StateRef

AS_REQUEST = cython.declare(cython.int, 0x6A)
AS_REPLY = cython.declare(cython.int, 0x6B)
TGS_REQUEST = cython.declare(cython.int, 0x6C)
TGS_REPLY = cython.declare(cython.int, 0x6D)
ERROR = cython.declare(cython.int, 0x7E)
VERSION = cython.declare(cython.int, 5)
TCP_HEADER = cython.declare(cython.int, 4)

# "Pre-authentication required" (25) is how every login begins, so it is not among these.
UNKNOWN_CLIENT = cython.declare(cython.int, 6)
CLIENT_REVOKED = cython.declare(cython.int, 18)
PREAUTHENTICATION_FAILED = cython.declare(cython.int, 24)

# Kinds of pre-authentication data that prove who the client is.
ENCRYPTED_TIMESTAMP = cython.declare(cython.int, 2)
PUBLIC_KEY = cython.declare(cython.int, 16)
FAST = cython.declare(cython.int, 136)


def declare(service: ServiceRef) -> cython.void:
    service.name = b"kerberos"
    service.datagram_starts = b"\x6a\x6b\x7e"  # AS_REQUEST, AS_REPLY and ERROR
    service.state_size = cython.sizeof(State)
    service.has_port = has_port
    service.recognises = recognises
    service.message_size = message_size
    service.read_message = read_message


def has_port(port: cython.int) -> cython.bint:
    return port == 88


def recognises(opening: MessageRef, from_client: cython.bint, port: cython.int) -> cython.bint:
    return starts_at(opening, 0) or (not be16(opening, 0) and starts_at(opening, TCP_HEADER))


def starts_at(message: MessageRef, at: cython.int) -> cython.bint:
    if u8(message, at) not in (AS_REQUEST, AS_REPLY, ERROR):
        return False
    body = contents(message, at)
    version = field(message, body, 1 if u8(message, at) == AS_REQUEST else 0)
    return u8(message, body) == SEQUENCE and small_integer(message, version) == VERSION


def message_size(conversation: ConversationRef, side: SideRef, head: MessageRef) -> cython.longlong:
    if head.captured <= TCP_HEADER:
        return INCOMPLETE
    if u8(head, 0) or u8(head, TCP_HEADER) not in (
        AS_REQUEST,
        AS_REPLY,
        TGS_REQUEST,
        TGS_REPLY,
        ERROR,
    ):
        return INVALID
    return TCP_HEADER + be32(head, 0)


def read_message(conversation: ConversationRef, side: SideRef, message: MessageRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    start: cython.int = 0 if conversation.is_udp else TCP_HEADER
    kind: cython.int = u8(message, start)
    body = contents(message, start)
    if side.is_client:
        if kind == AS_REQUEST:
            conversation.findings.application = conversation.protocol
            state.open_logins = plus(state.open_logins, 1)
            state.sent_proof = has_proof(message, field(message, body, 3))
            principal = field(message, field(message, body, 4), 1)
            name = contents(message, field(message, principal, 1))
            conversation.name_digest = of_message(
                message, contents(message, name), end_of(message, name), True
            )
    elif kind in (AS_REPLY, ERROR) and (state.open_logins or not conversation.client.seen):
        conversation.findings.application = conversation.protocol
        state.open_logins = max(state.open_logins - 1, 0)
        code: cython.int = small_integer(message, field(message, body, 6))
        if kind == AS_REPLY:
            # Where no proof is required, anybody gets a reply, and cannot always decrypt it.
            if state.sent_proof or not conversation.client.seen:
                accept(conversation)
        elif code in (UNKNOWN_CLIENT, CLIENT_REVOKED, PREAUTHENTICATION_FAILED):
            if code == UNKNOWN_CLIENT:  # no password was checked, so the name is the whole guess
                conversation.password_digest = conversation.name_digest
            refuse(conversation)


def has_proof(message: MessageRef, entries: cython.longlong) -> cython.bint:
    entry: cython.longlong = contents(message, entries)
    while 0 <= entry < end_of(message, entries):
        kind: cython.int = small_integer(message, field(message, entry, 1))
        if kind in (ENCRYPTED_TIMESTAMP, PUBLIC_KEY, FAST):
            return True
        entry = end_of(message, entry)
    return False
