"""POP3 (RFC 1939) up to its login. Replies carry no tag, so they are paired by counting."""

import cython
from cython.cimports.idsd.flows.content import sasl
from cython.cimports.idsd.flows.content.conversation import ConversationRef
from cython.cimports.idsd.flows.content.line import LineRef, contains, next_word, starts, word_is
from cython.cimports.idsd.flows.content.logins import accept, name_account, read_password, refuse

MAX_PIPELINED = cython.declare(cython.int, 100)


def read_command(conversation: ConversationRef, line: LineRef) -> cython.void:
    dialogue = cython.address(conversation.dialogue)
    if dialogue.in_sasl and not word_is(line, 0, b"auth|user|apop|stat|list|uidl|retr|quit"):
        return
    has_argument: cython.bint = next_word(line, 0) < line.length
    dialogue.in_sasl = word_is(line, 0, b"auth") and has_argument
    dialogue.unanswered = min(dialogue.unanswered + 1, MAX_PIPELINED)
    if word_is(line, 0, b"user|apop"):
        name_account(conversation, line, next_word(line, 0))
    if dialogue.in_sasl or word_is(line, 0, b"pass|apop"):
        if dialogue.open_logins and not conversation.server.seen:
            record_login(conversation, False)
        dialogue.open_logins = min(dialogue.open_logins + 1, MAX_PIPELINED)
        dialogue.replies_to_login = dialogue.unanswered
        if dialogue.in_sasl:
            sasl.start(conversation, line, next_word(line, 0))
        elif word_is(line, 0, b"pass"):
            read_password(conversation, line, next_word(line, 0))
    elif not conversation.server.seen and word_is(line, 0, b"stat|list|uidl|retr"):
        record_login(conversation, True)


def read_reply(conversation: ConversationRef, line: LineRef) -> cython.void:
    dialogue = cython.address(conversation.dialogue)
    is_ok = starts(line, b"+ok")
    if not is_ok and not starts(line, b"-err"):
        return
    if not dialogue.greeted:
        dialogue.greeted = True
        if is_ok:
            return
    dialogue.in_sasl = False
    dialogue.unanswered = max(dialogue.unanswered - 1, 0)
    dialogue.replies_to_login = max(dialogue.replies_to_login - 1, 0)
    if is_ok:
        answers_login: cython.bint = dialogue.open_logins and not dialogue.replies_to_login
        if answers_login or contains(line, b"logged in|maildrop|mailbox open| messages"):
            record_login(conversation, True)
    elif contains(line, b"[in-use]|[sys/|[login-delay]|plaintext|unknown command"):
        dialogue.open_logins = 0  # not refused for a wrong password
    elif dialogue.open_logins or contains(line, b"[auth]|authentication fail|login fail|password"):
        record_login(conversation, False)


def record_login(conversation: ConversationRef, accepted: cython.bint) -> cython.void:
    conversation.dialogue.open_logins = max(conversation.dialogue.open_logins - 1, 0)
    if accepted:
        accept(conversation)
        conversation.done = True  # only mail follows
    else:
        refuse(conversation)
