"""SMTP (RFC 5321) and its AUTH command (RFC 4954)."""

import cython
from cython.cimports.idsd.flows.content.conversation import Talk, mute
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


def read_command(talk: Talk, line: LineRef) -> cython.void:
    findings = talk.findings
    unanswered: cython.bint = talk.awaiting_verdict and not talk.server.seen
    if word_is(line, 0, b"ehlo|helo|lhlo"):
        findings.logged_in = True  # as in the KDD data, where mail needs no password
    elif word_is(line, 0, b"auth"):
        if unanswered:
            refuse(talk)
        talk.awaiting_verdict = True
    elif word_is(line, 0, b"mail|rcpt"):
        findings.logged_in = True
        if unanswered:
            accept(talk)
        if find(line, 0, ord("|")) < line.length:  # delivery to a program
            findings.hot = plus(findings.hot, 1)
        findings.num_access_files = plus(findings.num_access_files, names_access_file(line))
    elif word_is(line, 0, b"vrfy|expn|debug|wiz"):
        findings.hot = plus(findings.hot, 1)
        findings.num_root = plus(findings.num_root, word_is(line, next_word(line, 0), b"root"))
    elif word_is(line, 0, b"data|bdat"):
        # Whatever logins follow the mail, the server's replies alone show them.
        mute(cython.address(talk.client))


def read_reply(talk: Talk, line: LineRef) -> cython.void:
    if letter(line, 3) == ord("-"):  # more lines follow
        return
    code: cython.longlong = number(line, 0, 10)
    if code == 535:
        refuse(talk)
    elif code == 235:
        accept(talk)
    elif code == 250:
        talk.findings.logged_in = True
    elif code == 220 and talk.dialogue.asked_tls and talk.findings.logged_in:
        talk.done = True
