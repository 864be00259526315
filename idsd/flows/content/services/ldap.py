"""LDAP's binds (RFC 4511). One connection may carry the binds of many users.

flows/windows reads its searches, also where SASL signs them.
"""

import cython
from cython.cimports.idsd.flows.content.ber import (
    INTEGER,
    MISSING,
    SEQUENCE,
    contents,
    end_of,
    small_integer,
)
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef, skip_rest
from cython.cimports.idsd.flows.content.credentials import of_message, read_ntlm
from cython.cimports.idsd.flows.content.logins import accept, refuse, refuse_inferred
from cython.cimports.idsd.flows.content.message import (
    MessageRef,
    be16,
    be32,
    find_text,
    has_text,
    u8,
)
from cython.cimports.idsd.flows.content.service import INCOMPLETE, INVALID, ServiceRef
from cython.cimports.idsd.flows.content.services.ldap import State, StateRef
from cython.cimports.idsd.flows.content.tls import last_reply_is, may_start_handshake
from cython.cimports.idsd.flows.windows.accounts import read_account
from cython.cimports.idsd.flows.windows.searches import read_search

BIND_REQUEST = cython.declare(cython.int, 0x60)
BIND_RESPONSE = cython.declare(cython.int, 0x61)
SEARCH_REQUEST = cython.declare(cython.int, 0x63)
EXTENDED_REQUEST = cython.declare(cython.int, 0x77)
SIMPLE = cython.declare(cython.int, 0x80)
SASL = cython.declare(cython.int, 0xA3)
SICILY_RESPONSE = cython.declare(cython.int, 0x8B)  # the last leg of Microsoft's own NTLM bind
SUCCESS = cython.declare(cython.int, 0)
INVALID_CREDENTIALS = cython.declare(cython.int, 49)
MAX_HEADER = cython.declare(cython.int, 6)
SASL_HEADER = cython.declare(cython.int, 4)  # the length of a signed or sealed message
MAX_SIGNATURE = cython.declare(cython.int, 64)  # bytes between that and a signed message

# Under TLS, in bytes. Active Directory explains a refusal in a text of nearly fixed length.
# OpenLDAP's refusal and its success have the same size, so they cannot be told apart.
MIN_NAMED_BIND = cython.declare(cython.int, 20)
MAX_NAMED_BIND = cython.declare(cython.int, 300)
MIN_REFUSAL = cython.declare(cython.int, 108)
MAX_REFUSAL = cython.declare(cython.int, 112)
PLAIN_RESPONSE = cython.declare(cython.int, 14)
DIRECTORY_SUCCESS = cython.declare(cython.int, 22)


def declare(service: ServiceRef) -> cython.void:
    service.name = b"ldap"
    service.state_size = cython.sizeof(State)
    service.has_port = has_port
    service.recognises = recognises
    service.message_size = message_size
    service.read_message = read_message
    service.end_turn = end_turn


def has_port(port: cython.int) -> cython.bint:
    return port in (389, 3268)


def recognises(opening: MessageRef, from_client: cython.bint, port: cython.int) -> cython.bint:
    if port in (636, 3269) and may_start_handshake(opening):
        return True
    if u8(opening, 0) != SEQUENCE or u8(opening, contents(opening, 0)) != INTEGER:
        return False
    kind: cython.int = u8(opening, end_of(opening, contents(opening, 0)))
    return kind in (BIND_REQUEST, BIND_RESPONSE, SEARCH_REQUEST, EXTENDED_REQUEST)


def message_size(conversation: ConversationRef, side: SideRef, head: MessageRef) -> cython.longlong:
    if side.is_client and cython.cast(StateRef, conversation.state).uses_sasl and not be16(head, 0):
        return INCOMPLETE if head.captured < SASL_HEADER else SASL_HEADER + be32(head, 0)
    if u8(head, 0) != SEQUENCE:
        if not side.is_client and cython.cast(StateRef, conversation.state).uses_sasl:
            skip_rest(side)  # no bind follows, and the results are of no interest
        return INVALID
    size: cython.longlong = end_of(head, 0)
    if size == MISSING:
        return INCOMPLETE if head.captured < MAX_HEADER else INVALID
    return size


def read_message(conversation: ConversationRef, side: SideRef, message: MessageRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    operation = end_of(message, contents(message, 0))
    first = contents(message, operation)
    session = cython.address(conversation.windows)
    if not u8(message, 0):
        read_search(session, message, signed_search(message))
    elif side.is_client and u8(message, operation) == SEARCH_REQUEST:
        read_search(session, message, operation)
    elif side.is_client and u8(message, operation) == BIND_REQUEST:
        name = end_of(message, first)
        state.has_credentials = read_bind(conversation, message, name)
        state.uses_sasl = u8(message, end_of(message, name)) != SIMPLE
        if state.uses_sasl:
            read_account(session, message, name)
    elif not side.is_client and u8(message, operation) == BIND_RESPONSE:
        code: cython.int = small_integer(message, first)
        if code == INVALID_CREDENTIALS and not had_right_password(message):
            refuse(conversation)
        elif code == SUCCESS and state.has_credentials:
            accept(conversation)


def signed_search(message: MessageRef) -> cython.longlong:
    """Finds a search after the signature of Kerberos or NTLM. A sealed one gives MISSING."""
    for at in range(SASL_HEADER, SASL_HEADER + MAX_SIGNATURE):
        if u8(message, at) == SEQUENCE and u8(message, contents(message, at)) == INTEGER:
            operation = end_of(message, contents(message, at))
            if u8(message, operation) == SEARCH_REQUEST:
                return operation
    return MISSING


def had_right_password(refusal: MessageRef) -> cython.bint:
    """Active Directory gives these reasons only to a client that knows the password."""
    at: cython.longlong = find_text(refusal, b" data ")
    return at >= 0 and (
        has_text(refusal, at, b" data 530,")  # not at this hour
        or has_text(refusal, at, b" data 531,")  # not from this computer
        or has_text(refusal, at, b" data 532,")  # the password has expired
        or has_text(refusal, at, b" data 701,")  # the account has expired
        or has_text(refusal, at, b" data 773,")  # the password must be changed
    )


def read_bind(
    conversation: ConversationRef, message: MessageRef, name: cython.longlong
) -> cython.bint:
    """Returns whether success would mean a login. A bind without a password is anonymous."""
    proof = end_of(message, name)
    conversation.name_digest = conversation.password_digest = 0
    if u8(message, proof) != SIMPLE:
        return read_ntlm(conversation, message) != 0 and u8(message, proof) in (
            SASL,
            SICILY_RESPONSE,
        )
    start, end = contents(message, proof), end_of(message, proof)
    conversation.name_digest = of_message(message, contents(message, name), proof, True)
    conversation.password_digest = of_message(message, start, end, False)
    return end > start


def end_turn(conversation: ConversationRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    tls = cython.address(conversation.tls)
    may_be_bind: cython.bint = (
        MIN_NAMED_BIND <= tls.request_bytes <= MAX_NAMED_BIND or not conversation.client.seen
    )
    if may_be_bind and last_reply_is(conversation, PLAIN_RESPONSE, DIRECTORY_SUCCESS):
        state.has_credentials = True
        if tls.last_reply_size == DIRECTORY_SUCCESS:
            accept(conversation)
            conversation.done = True
    elif state.has_credentials:
        if tls.reply_records:  # the client went on to use the directory
            accept(conversation)
        conversation.done = True
    elif may_be_bind and last_reply_is(conversation, MIN_REFUSAL, MAX_REFUSAL):
        refuse_inferred(conversation)
    else:
        conversation.done = True  # among searches, a reply may have any size
