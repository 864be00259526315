"""The security handshake of VNC's RFB protocol (RFC 6143).

Its messages have no headers, and differ between the security types. But each type has the client
send a fixed number of bytes, and the server's next four bytes are then the result.
"""

import cython
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.logins import accept, refuse, refuse_inferred
from cython.cimports.idsd.flows.content.message import (
    MessageRef,
    be16,
    be32,
    find_text,
    has_text,
    u8,
)
from cython.cimports.idsd.flows.content.service import ACCEPTED, NO_LOGIN, REFUSED, ServiceRef
from cython.cimports.idsd.flows.content.services.vnc import State, StateRef

VERSION_BYTES = cython.declare(cython.int, 12)
CHALLENGE_BYTES = cython.declare(cython.int, 16)  # the response has as many
RESULT_BYTES = cython.declare(cython.int, 4)
FAILED = cython.declare(cython.int, 1)
TOO_MANY_TRIES = cython.declare(cython.int, 2)
MAX_HANDSHAKE_BYTES = cython.declare(cython.int, 2048)

NO_SECURITY = cython.declare(cython.int, 1)
VNC_AUTHENTICATION = cython.declare(cython.int, 2)
TIGHT = cython.declare(cython.int, 16)
APPLE = cython.declare(cython.int, 30)
MS_LOGON = cython.declare(cython.int, 113)
MIN_KEY_EXCHANGE_BYTES = cython.declare(cython.int, 256)  # from a client of those two

# Under TLS (VeNCrypt), in bytes.
MIN_CREDENTIALS = cython.declare(cython.int, 10)
MAX_REFUSAL = cython.declare(cython.int, 100)

# A whole connection that ended at the login, in bytes. The client sends 28 or 29, but a flow
# export gives the payload only roughly.
MIN_CLIENT_BYTES = cython.declare(cython.int, 22)
MAX_CLIENT_BYTES = cython.declare(cython.int, 60)
MIN_SERVER_BYTES = cython.declare(cython.int, 30)
MAX_SERVER_BYTES = cython.declare(cython.int, 150)
MIN_SESSION_BYTES = cython.declare(cython.int, 10000)  # from a server that has drawn a screen


def declare(service: ServiceRef) -> cython.void:
    service.name = b"vnc"
    service.state_size = cython.sizeof(State)
    service.has_port = has_port
    service.recognises = recognises
    service.message_size = message_size
    service.read_message = read_message
    service.end_turn = end_turn
    service.finish = finish
    service.judge_sizes = judge_sizes


def has_port(port: cython.int) -> cython.bint:
    return 5900 <= port <= 5909


def recognises(opening: MessageRef, from_client: cython.bint, port: cython.int) -> cython.bint:
    return has_text(opening, 0, b"RFB 00")


def message_size(conversation: ConversationRef, side: SideRef, head: MessageRef) -> cython.longlong:
    state = cython.cast(StateRef, conversation.state)
    if not (state.client_bytes if side.is_client else state.server_bytes):
        return VERSION_BYTES
    if conversation.password_pending and not side.is_client:
        return RESULT_BYTES
    return head.length


def read_message(conversation: ConversationRef, side: SideRef, message: MessageRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    before: cython.longlong = state.client_bytes if side.is_client else state.server_bytes
    if not before:
        conversation.done = not has_text(message, 0, b"RFB ")
        if side.is_client and be16(message, 5) == 0x3033 and u8(message, 10) < ord("7"):
            state.security = VNC_AUTHENTICATION  # before version 3.7 the client does not choose
    elif side.is_client:
        read_client(conversation, message)
    else:
        read_server(conversation, message)
    if side.is_client:
        state.client_bytes += message.length
    else:
        state.server_bytes += message.length
    conversation.done |= before > MAX_HANDSHAKE_BYTES


def read_client(conversation: ConversationRef, message: MessageRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    if conversation.password_pending and not conversation.server.seen:
        accept(conversation)
        conversation.done = True
        return
    state.response_bytes += message.length
    if not state.security:
        state.security = u8(message, 0)
        state.response_bytes -= 1
    sent: cython.longlong = state.response_bytes
    if state.security == VNC_AUTHENTICATION:
        conversation.password_pending = sent == CHALLENGE_BYTES
    elif state.security == TIGHT:  # it first chooses a method, and perhaps a tunnel
        conversation.password_pending = sent in (CHALLENGE_BYTES + 4, CHALLENGE_BYTES + 8)
    elif state.security in (APPLE, MS_LOGON):
        conversation.password_pending = sent >= MIN_KEY_EXCHANGE_BYTES
    conversation.done = state.security == NO_SECURITY


def read_server(conversation: ConversationRef, message: MessageRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    word: cython.longlong = be32(message, 0)
    if conversation.password_pending:
        if message.captured == RESULT_BYTES and not word:
            accept(conversation)
        elif word in (FAILED, TOO_MANY_TRIES):
            refuse(conversation)
        conversation.done = True
    elif state.server_bytes == VERSION_BYTES and word == NO_SECURITY:
        conversation.done = True
    elif find_text(message, b"oo many ") >= 0:
        state.is_blocked = True
    elif not conversation.client.seen:
        conversation.password_pending = message.length == CHALLENGE_BYTES or (
            word == VNC_AUTHENTICATION and message.length == 4 + CHALLENGE_BYTES
        )


def finish(conversation: ConversationRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    # A server that has blocked a client refuses it before the challenge. A port check that is
    # blocked for its many connections sends nothing.
    if state.is_blocked and state.client_bytes:
        refuse(conversation)
    elif conversation.password_pending and not conversation.server.seen:
        refuse_inferred(conversation)


def end_turn(conversation: ConversationRef) -> cython.void:
    tls = cython.address(conversation.tls)
    conversation.done = True
    if tls.request_bytes < MIN_CREDENTIALS or not tls.reply_records:
        return
    if not tls.is_last:
        accept(conversation)
    elif RESULT_BYTES + tls.padding < tls.reply_bytes <= MAX_REFUSAL:  # a reason follows
        refuse_inferred(conversation)


def judge_sizes(client_bytes: cython.longlong, server_bytes: cython.longlong) -> cython.int:
    if client_bytes < MIN_CLIENT_BYTES:
        return NO_LOGIN
    if client_bytes <= MAX_CLIENT_BYTES and MIN_SERVER_BYTES <= server_bytes <= MAX_SERVER_BYTES:
        return REFUSED
    return ACCEPTED if server_bytes >= MIN_SESSION_BYTES else NO_LOGIN
