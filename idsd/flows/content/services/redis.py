"""Redis's AUTH command, alone or inside HELLO, sent as an array or inline."""

import cython
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.credentials import of_line
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.line import LineRef, equals, find, next_word, starts
from cython.cimports.idsd.flows.content.logins import accept, refuse
from cython.cimports.idsd.flows.content.message import MessageRef, has_text, u8
from cython.cimports.idsd.flows.content.service import ServiceRef
from cython.cimports.idsd.flows.content.services.redis import State, StateRef

# Commands after which a client that is seen alone is no longer followed.
MAX_UNANSWERED_COMMANDS = cython.declare(cython.int, 1000)


def declare(service: ServiceRef) -> cython.void:
    service.name = b"redis"
    service.state_size = cython.sizeof(State)
    service.has_port = has_port
    service.recognises = recognises
    service.read_line = read_line


def has_port(port: cython.int) -> cython.bint:
    return port in (6379, 26379)


def recognises(opening: MessageRef, from_client: cython.bint, port: cython.int) -> cython.bint:
    if from_client:
        return u8(opening, 0) == ord("*") and has_text(opening, 2, b"\r\n$")
    return has_text(opening, 0, b"-WRONGPASS ") or has_text(opening, 0, b"-NOAUTH ")


def read_line(conversation: ConversationRef, side: SideRef, line: LineRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    if not side.is_client:
        read_reply(conversation, line)
    elif state.expects_word:
        state.expects_word = False
        read_word(conversation, line, 0, line.length)
    elif starts(line, b"$"):
        state.expects_word = True
    else:
        state.word_count = state.auth_words = 0
        at: cython.Py_ssize_t = line.length if starts(line, b"*") else 0
        while at < line.length:
            read_word(conversation, line, at, find(line, at, ord(" ")))
            at = next_word(line, at)


def read_word(
    conversation: ConversationRef, line: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    state.word_count = plus(state.word_count, 1)
    if state.word_count == 1:
        state.is_hello = equals(line, start, end, b"hello")
        if (
            not conversation.server.seen
            and not state.is_hello
            and not equals(line, start, end, b"auth")
        ):
            state.other_commands += 1
            conversation.done = state.other_commands > MAX_UNANSWERED_COMMANDS
    if 1 <= state.auth_words <= 2:  # the password alone, or a name and then the password
        conversation.name_digest = state.previous_word if state.auth_words == 2 else 0
        conversation.password_digest = of_line(line, start, end, False)
        state.previous_word = of_line(line, start, end, True)
        state.auth_words += 1
    elif state.word_count == (3 if state.is_hello else 1) and equals(line, start, end, b"auth"):
        conversation.findings.application = conversation.protocol
        state.open_logins = plus(state.open_logins, 1)
        state.auth_words = 1


def read_reply(conversation: ConversationRef, line: LineRef) -> cython.void:
    state = cython.cast(StateRef, conversation.state)
    if not line.length or starts(line, b"-noauth|+reset"):
        return
    if starts(line, b"-"):
        state.open_logins = max(state.open_logins - 1, 0)
        if starts(line, b"-wrongpass|-err invalid password"):
            conversation.findings.application = conversation.protocol
            refuse(conversation)
        return
    # Nothing else is answered without a login, unless the server needs none.
    if state.open_logins and starts(line, b"+ok|*|%"):
        accept(conversation)
    conversation.done = True
