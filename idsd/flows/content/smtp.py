"""SMTP (RFC 5321) and its AUTH command (RFC 4954)."""

import cython
from cython.cimports.idsd.flows.content import sasl
from cython.cimports.idsd.flows.content.conversation import ConversationRef, skip_rest
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    find,
    letter,
    next_word,
    number,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import accept, names_access_file, refuse


def read_command(conversation: ConversationRef, line: LineRef) -> cython.void:
    findings = conversation.findings
    unanswered: cython.bint = conversation.password_pending and not conversation.server.seen
    if word_is(line, 0, b"ehlo|helo|lhlo"):
        findings.logged_in = True  # as in the KDD data, where mail needs no password
    elif word_is(line, 0, b"auth"):
        if unanswered:
            refuse(conversation)
        conversation.password_pending = True
        sasl.start(conversation, line, next_word(line, 0))
    elif word_is(line, 0, b"mail|rcpt"):
        findings.logged_in = True
        if unanswered:
            accept(conversation)
        if find(line, 0, ord("|")) < line.length:  # delivery to a program
            findings.hot = plus(findings.hot, 1)
        findings.num_access_files = plus(findings.num_access_files, names_access_file(line))
    elif word_is(line, 0, b"vrfy|expn|debug|wiz"):
        findings.hot = plus(findings.hot, 1)
        findings.num_root = plus(findings.num_root, word_is(line, next_word(line, 0), b"root"))
    elif word_is(line, 0, b"data|bdat"):
        # Whatever logins follow the mail, the server's replies alone show them.
        skip_rest(cython.address(conversation.client))


def read_reply(conversation: ConversationRef, line: LineRef) -> cython.void:
    if letter(line, 3) == ord("-"):  # more lines follow
        return
    code: cython.longlong = number(line, 0, 10)
    if code == 535:
        refuse(conversation)
    elif code == 235:
        accept(conversation)
    elif code == 250:
        conversation.findings.logged_in = True
    elif code == 220 and conversation.dialogue.asked_tls and conversation.findings.logged_in:
        conversation.done = True
