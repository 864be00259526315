"""SIP's Digest authentication (RFC 3261). Only a request with credentials can be refused.

Either end may send requests, and over UDP both repeat their messages. So a response is paired
with its request by Call-ID and CSeq, and counts once.
"""

import cython
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef, side_of
from cython.cimports.idsd.flows.content.credentials import digest_user, of_line
from cython.cimports.idsd.flows.content.line import (
    MAX_LINE,
    LineRef,
    contains,
    find,
    has_at,
    next_word,
    number,
    skip_spaces,
    starts,
    word_hash,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import accept, refuse
from cython.cimports.idsd.flows.content.message import MessageRef, has_text, u8
from cython.cimports.idsd.flows.content.service import ServiceRef
from cython.cimports.idsd.flows.content.services.sip import (
    FROM_PROXY,
    FROM_SERVER,
    MAX_REQUESTS,
    Head,
    HeadRef,
    State,
    StateRef,
)
from cython.cimports.libc.string import memset

MAX_METHOD = cython.declare(cython.int, 9)  # letters, in SUBSCRIBE


def declare(service: ServiceRef) -> cython.void:
    service.name = b"sip"
    service.datagram_starts = b"ABCIMNOPRSU"  # of the methods, and of "SIP/2.0"
    service.state_size = cython.sizeof(State)
    service.has_port = has_port
    service.recognises = recognises
    service.read_line = read_line
    service.finish = count_doubtful


def has_port(port: cython.int) -> cython.bint:
    return port == 5060


def recognises(opening: MessageRef, from_client: cython.bint, port: cython.int) -> cython.bint:
    at: cython.int = 0
    while at < MAX_METHOD and ord("A") <= u8(opening, at) <= ord("Z"):
        at += 1
    return at > 0 and (has_text(opening, at, b" sip:") or has_text(opening, 0, b"SIP/2.0 "))


def read_line(conversation: ConversationRef, side: SideRef, line: LineRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    head: HeadRef = cython.address(state.heads[side.is_client != 0])
    if head.is_open and line.length:
        read_header(head, line)
    elif head.is_open:
        head.is_open = False
        side.body_left = head.body_size
        if head.status >= 200:
            read_response(conversation, side, head)
        elif not head.status and head.challenge_answered:
            remember(state, head)
    elif starts(line, b"sip/2.0 ") or has_at(line, next_word(line, 0), b"sip:|sips:|tel:"):
        conversation.findings.application = conversation.protocol
        memset(head, 0, cython.sizeof(Head))
        head.is_open = True
        if starts(line, b"sip/2.0 "):
            head.status = max(min(number(line, next_word(line, 0), 10), 999), 1)
    elif line.length > 1 and not conversation.findings.application and not conversation.is_udp:
        conversation.done = True


def read_header(head: HeadRef, line: LineRef) -> cython.void:
    value: cython.Py_ssize_t = skip_spaces(line, find(line, 0, ord(":")) + 1)
    if starts(line, b"call-id:|i:"):
        head.call = word_hash(line, value)
    elif starts(line, b"cseq:"):
        head.sequence = word_hash(line, value)
        head.is_register = word_is(line, next_word(line, value), b"register")
    elif starts(line, b"content-length:|l:"):
        head.body_size = max(number(line, value, 10), 0)
    elif starts(line, b"via:|v:"):
        head.attempt += of_line(line, value, line.length, False)
    elif starts(line, b"authorization:|proxy-authorization:"):
        head.attempt += of_line(line, value, min(line.length, MAX_LINE - 1), False)
        # IMS clients name themselves in their first request, with an empty response.
        if not contains(line, b'response=""'):
            head.challenge_answered |= FROM_PROXY if starts(line, b"p") else FROM_SERVER
            head.name_digest = digest_user(line)
    elif starts(line, b"www-authenticate:|proxy-authenticate:"):
        head.is_stale = contains(line, b'stale=true|stale="true')


def remember(state: StateRef, request: HeadRef) -> cython.void:
    for index in range(MAX_REQUESTS):
        known = cython.address(state.requests[index])
        if known.transaction == transaction(request) and known.attempt == request.attempt:
            return
    entry = cython.address(state.requests[state.next_request])
    state.next_request = (state.next_request + 1) % MAX_REQUESTS
    entry.transaction = transaction(request)
    entry.attempt = request.attempt
    entry.name_digest = request.name_digest
    entry.challenge_answered = request.challenge_answered


def transaction(head: HeadRef) -> cython.uint:
    return head.call * 31 + head.sequence


def take_request(conversation: ConversationRef, response: HeadRef) -> cython.int:
    """Closes the request that a response answers. Returns which challenges it had answered."""
    state = cython.cast(StateRef, conversation.state)
    for index in range(MAX_REQUESTS):
        entry = cython.address(state.requests[index])
        answered: cython.int = entry.challenge_answered
        if answered and entry.transaction == transaction(response):
            entry.challenge_answered = 0
            conversation.name_digest = entry.name_digest
            return answered
    return 0


def read_response(conversation: ConversationRef, side: SideRef, head: HeadRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    challenge: cython.int = (
        FROM_SERVER if head.status == 401 else FROM_PROXY if head.status == 407 else 0
    )
    was_challenged: cython.bint = state.challenged_call == head.call
    if challenge or was_challenged:
        state.challenged_call = head.call if challenge else 0
    answered: cython.int = take_request(conversation, head)
    other = side_of(conversation, not side.is_client)
    # With only the responses visible, the end of a challenged registration still shows.
    if not (answered or (not other.seen and was_challenged and head.is_register)):
        return
    if not is_the_server(conversation, side):
        return
    if head.status < 300:
        state.is_doubtful = False
        accept(conversation)
    elif head.is_register and head.status in (403, 404):
        count_doubtful(conversation)
        refuse(conversation)
    elif answered & challenge and not head.is_stale:
        count_doubtful(conversation)
        # A phone that reuses an old nonce is challenged again, and not always told that the
        # nonce is stale. That is a refusal only if no success follows.
        state.is_doubtful = not was_challenged
        if was_challenged:
            refuse(conversation)


def is_the_server(conversation: ConversationRef, side: SideRef) -> cython.bint:
    """Over UDP, the end that answers the first login is the server, whoever sent first."""
    findings = conversation.findings
    if conversation.is_udp and not findings.refused_logins and not findings.accepted_login:
        findings.roles_reversed = side.is_client
    return side.is_client == findings.roles_reversed


def count_doubtful(conversation: ConversationRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    if state.is_doubtful:
        refuse(conversation)
    state.is_doubtful = False
