"""RDP with Network Level Authentication: CredSSP ([MS-CSSP]) inside TLS.

The client sends a short NTLM negotiation, gets a challenge, and sends its long answer. The server
then proves its own key, or else sends a short error or an alert, or hangs up. Without NLA the
login happens on the remote screen, and only the sizes of the whole connection hint at its result.
"""

import cython
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef, skip_rest
from cython.cimports.idsd.flows.content.credentials import of_message
from cython.cimports.idsd.flows.content.logins import accept, refuse_inferred
from cython.cimports.idsd.flows.content.message import (
    MessageRef,
    be16,
    find_byte,
    has_text,
    le16,
    le32,
    u8,
)
from cython.cimports.idsd.flows.content.service import (
    ACCEPTED,
    INCOMPLETE,
    INVALID,
    NO_LOGIN,
    REFUSED,
    ServiceRef,
)
from cython.cimports.idsd.flows.content.services.rdp import State, StateRef

TPKT_START = cython.declare(cython.int, 0x0300)
TPKT_HEADER = cython.declare(cython.int, 4)
CONNECTION_REQUEST = cython.declare(cython.int, 0xE0)
CONNECTION_CONFIRM = cython.declare(cython.int, 0xD0)
NEGOTIATION_AT = cython.declare(cython.int, 11)
NEGOTIATION_RESPONSE = cython.declare(cython.int, 2)
NLA_PROTOCOLS = cython.declare(cython.int, 0x02 | 0x08)  # HYBRID and HYBRID_EX

# Under TLS, in bytes.
MIN_ANSWER = cython.declare(cython.int, 250)  # to the challenge
MAX_ERROR = cython.declare(cython.int, 32)  # the proof of the server's key is longer
MAX_LOGIN_TURNS = cython.declare(cython.int, 6)

# A whole connection that ended at the login, in bytes. A scan of the certificate sends less.
MIN_CLIENT_BYTES = cython.declare(cython.int, 950)
MAX_CLIENT_BYTES = cython.declare(cython.int, 4000)
MIN_SERVER_BYTES = cython.declare(cython.int, 1000)
MAX_SERVER_BYTES = cython.declare(cython.int, 5000)
MIN_SESSION_BYTES = cython.declare(cython.int, 20000)  # from a server that has drawn a screen
# Without NLA: a client that leaves after one screen, with no input from a keyboard or mouse.
MAX_IDLE_CLIENT_BYTES = cython.declare(cython.int, 5000)
MAX_SCREEN_BYTES = cython.declare(cython.int, 200_000)
MIN_INPUT_BYTES = cython.declare(cython.int, 50_000)  # more than anyone spends on a login screen


def declare(service: ServiceRef) -> cython.void:
    service.name = b"rdp"
    service.state_size = cython.sizeof(State)
    service.has_port = has_port
    service.recognises = recognises
    service.message_size = message_size
    service.read_message = read_message
    service.end_turn = end_turn
    service.finish = finish
    service.judge_sizes = judge_sizes


def has_port(port: cython.int) -> cython.bint:
    return port == 3389


def recognises(opening: MessageRef, from_client: cython.bint, port: cython.int) -> cython.bint:
    """Other protocols use X.224 too, but follow it with neither a cookie nor a negotiation."""
    return (
        be16(opening, 0) == TPKT_START
        and u8(opening, 5) == (CONNECTION_REQUEST if from_client else CONNECTION_CONFIRM)
        and (has_text(opening, NEGOTIATION_AT, b"Cookie") or le16(opening, NEGOTIATION_AT + 2) == 8)
    )


def message_size(conversation: ConversationRef, side: SideRef, head: MessageRef) -> cython.longlong:
    if head.captured < TPKT_HEADER:
        return INCOMPLETE
    return be16(head, 2) if be16(head, 0) == TPKT_START and be16(head, 2) > TPKT_HEADER else INVALID


def read_message(conversation: ConversationRef, side: SideRef, message: MessageRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    if side.is_client:
        if has_text(message, NEGOTIATION_AT, b"Cookie: mstshash="):
            name = find_byte(message, NEGOTIATION_AT, ord("=")) + 1
            end = find_byte(message, name, ord("\r"))
            state.name_digest = of_message(message, name, end, True)
    elif message.captured < message.length:
        conversation.sizes_only = True
    elif not (
        u8(message, NEGOTIATION_AT) == NEGOTIATION_RESPONSE
        and le32(message, NEGOTIATION_AT + 4) & NLA_PROTOCOLS
    ):
        state.is_on_screen = True
        skip_rest(cython.address(conversation.client))
        skip_rest(side)


def end_turn(conversation: ConversationRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    tls = cython.address(conversation.tls)
    if tls.turn == 1:
        state.began_with_ntlm = tls.request_bytes < MIN_ANSWER
        if not conversation.client.seen and tls.is_last and tls.alerted:
            refuse_inferred(conversation)
        return
    has_answered: cython.bint = tls.request_bytes >= MIN_ANSWER or not conversation.client.seen
    if not has_answered:
        conversation.done = tls.turn > MAX_LOGIN_TURNS
        return
    conversation.done = True
    if conversation.server.seen:
        is_accepted: cython.bint = tls.reply_bytes > MAX_ERROR
    elif state.began_with_ntlm and tls.turn == 2:
        is_accepted = not tls.is_last
    else:
        return
    if is_accepted:
        accept(conversation)
    else:
        refuse_inferred(conversation)


def finish(conversation: ConversationRef) -> cython.void:
    """Judges a connection that never reached CredSSP."""
    state = cython.cast(StateRef, conversation.state)
    sent: cython.longlong = conversation.client.seen
    received: cython.longlong = conversation.server.seen
    if not state.is_on_screen:
        if state.name_digest and not received and not conversation.client.in_tls:
            # Only a name was sent, so a monitor that keeps sending it counts as one guess.
            conversation.name_digest = conversation.password_digest = state.name_digest
            refuse_inferred(conversation)
    elif sent >= MIN_INPUT_BYTES:
        accept(conversation)
    elif 0 < sent <= MAX_IDLE_CLIENT_BYTES and MIN_SESSION_BYTES <= received <= MAX_SCREEN_BYTES:
        refuse_inferred(conversation)


def judge_sizes(client_bytes: cython.longlong, server_bytes: cython.longlong) -> cython.int:
    if client_bytes < MIN_CLIENT_BYTES:
        return NO_LOGIN
    if client_bytes <= MAX_CLIENT_BYTES and MIN_SERVER_BYTES <= server_bytes <= MAX_SERVER_BYTES:
        return REFUSED
    return ACCEPTED if server_bytes >= MIN_SESSION_BYTES else NO_LOGIN
