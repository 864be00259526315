"""What FTP, SMTP, POP3 and IMAP share: lines of commands and replies, and a way into TLS."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import ftp, imap, pop3, smtp
from cython.cimports.idsd.flows.content.conversation import SideRef, Talk
from cython.cimports.idsd.flows.content.findings import FTP, IMAP, POP3, SMTP, plus
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    contains,
    has_at,
    next_word,
    number,
    starts,
    take,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import reach_root

TLS_HANDSHAKE = cython.declare(cython.int, 22)
MAX_UNKNOWN_LINES = cython.declare(
    cython.int, 200
)  # replies in a row that fit no protocol: mail, or something else


def read(
    talk: Talk,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    line = cython.address(side.line)
    end: cython.Py_ssize_t = start + captured
    next_byte: cython.longlong = side.next
    # Where the server is visible only its word counts, or a client could hide behind a feint.
    may_be_tls: cython.bint = not side.is_client or (
        talk.dialogue.asked_tls and not talk.server.seen
    )
    while start < end and not talk.done and side.next == next_byte:
        if may_be_tls and not line.length and data[start] == TLS_HANDSHAKE:
            talk.done = True
            return 0
        start = take(line, data, start, end) + 1
        if start <= end:
            end_line(talk, side)
    if captured < length:
        end_line(talk, side)
    return 0


def end_line(talk: Talk, side: SideRef) -> cython.void:
    line = cython.address(side.line)
    if line.length and side.is_client:
        read_command(talk, line)
    elif line.length:
        read_reply(talk, line)
    line.length = 0


def read_command(talk: Talk, line: LineRef) -> cython.void:
    findings = talk.findings
    if talk.protocol == FTP and word_is(line, 0, b"ehlo|helo|lhlo") and not findings.logged_in:
        talk.protocol = findings.application = SMTP
    elif talk.protocol == SMTP and word_is(line, 0, b"user") and not findings.logged_in:
        talk.protocol = findings.application = FTP
    verb: cython.Py_ssize_t = next_word(line, 0) if talk.protocol == IMAP else 0
    talk.dialogue.asked_tls = has_at(line, verb, b"starttls|stls|auth tls|auth ssl")
    if contains(line, b"/bin/sh|\x90\x90\x90\x90"):  # the marks of an overflow's payload
        findings.hot = plus(findings.hot, 1)
        findings.num_compromised = plus(findings.num_compromised, 1)

    if talk.protocol == FTP:
        ftp.read_command(talk, line)
    elif talk.protocol == SMTP:
        smtp.read_command(talk, line)
    elif talk.protocol == POP3:
        pop3.read_command(talk, line)
    else:
        imap.read_command(talk, line)


def read_reply(talk: Talk, line: LineRef) -> cython.void:
    dialogue = cython.address(talk.dialogue)
    if (
        number(line, 0, 10) >= 0
        or starts(line, b"+|-|*")
        or has_at(line, next_word(line, 0), b"ok|no")
    ):
        dialogue.unknown_lines = 0
    else:
        dialogue.unknown_lines += 1
        talk.done = dialogue.unknown_lines > MAX_UNKNOWN_LINES
        if starts(line, b"uid=0(") and talk.findings.num_compromised:
            reach_root(talk)
    is_mail: cython.bint = starts(line, b"535|235 2.7|354 ") or (
        starts(line, b"220") and contains(line, b"smtp")
    )
    if talk.protocol == FTP and is_mail and not talk.findings.logged_in:
        talk.protocol = talk.findings.application = SMTP

    if talk.protocol == FTP:
        ftp.read_reply(talk, line)
    elif talk.protocol == SMTP:
        smtp.read_reply(talk, line)
    elif talk.protocol == POP3:
        pop3.read_reply(talk, line)
    else:
        imap.read_reply(talk, line)
