"""IMAP (RFC 9051) up to its login."""

import cython
from cython.cimports.idsd.flows.content import sasl
from cython.cimports.idsd.flows.content.conversation import ConversationRef
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    contains,
    letter,
    next_word,
    number,
    word_hash,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import accept, name_account, read_password, refuse


def read_command(conversation: ConversationRef, line: LineRef) -> cython.void:
    dialogue = cython.address(conversation.dialogue)
    verb: cython.Py_ssize_t = next_word(line, 0)
    if word_is(line, verb, b"login|authenticate"):
        if dialogue.open_logins and not conversation.server.seen:
            refuse(conversation)
        dialogue.open_logins = plus(dialogue.open_logins, 1)
        dialogue.tag_hash = word_hash(line, 0)
        if word_is(line, verb, b"login"):
            name_account(conversation, line, next_word(line, verb))
            read_password(conversation, line, next_word(line, next_word(line, verb)))
        else:
            sasl.start(conversation, line, next_word(line, verb))
    elif not conversation.server.seen and word_is(
        line, verb, b"select|examine|list|status|fetch|uid"
    ):
        accept(conversation)
        conversation.done = True


def read_reply(conversation: ConversationRef, line: LineRef) -> cython.void:
    dialogue = cython.address(conversation.dialogue)
    status: cython.Py_ssize_t = next_word(line, 0)
    if letter(line, 0) == ord("*"):
        if word_is(line, status, b"preauth|flags|list") or number(line, status, 10) >= 0:
            conversation.findings.logged_in = conversation.done = True  # only mail follows
    elif word_is(line, status, b"ok"):
        answers_login: cython.bint = (
            dialogue.open_logins and word_hash(line, 0) == dialogue.tag_hash
        )
        if answers_login or contains(line, b"logged in|login completed|authenticate completed"):
            accept(conversation)
            conversation.done = True
    elif word_is(line, status, b"no"):
        was_open: cython.bint = dialogue.open_logins > 0
        dialogue.open_logins -= was_open
        if contains(line, b"[unavailable]|[privacyrequired]"):  # not refused for a wrong password
            return
        if was_open or contains(line, b"authenticationfailed|authentication fail|login fail"):
            refuse(conversation)
