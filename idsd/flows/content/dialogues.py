"""What FTP, SMTP, POP3 and IMAP share: lines of commands and replies, and the upgrade to TLS."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import ftp, imap, pop3, sasl, smtp
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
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
from cython.cimports.idsd.flows.content.logins import count_root

TLS_HANDSHAKE = cython.declare(cython.int, 22)
# Replies in a row that fit no protocol: mail, or something else.
MAX_UNKNOWN_LINES = cython.declare(cython.int, 200)


def read(
    conversation: ConversationRef,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    line = cython.address(side.line)
    end: cython.Py_ssize_t = start + captured
    next_byte: cython.longlong = side.next
    # Trust only the server where it is visible, or a client could fake STARTTLS to hide.
    may_be_tls: cython.bint = not side.is_client or (
        conversation.dialogue.asked_tls and not conversation.server.seen
    )
    while start < end and not conversation.done and side.next == next_byte:
        if may_be_tls and not line.length and data[start] == TLS_HANDSHAKE:
            conversation.done = True
            return 0
        start = take(line, data, start, end) + 1
        if start <= end:
            end_line(conversation, side)
    if captured < length:
        end_line(conversation, side)
    return 0


def end_line(conversation: ConversationRef, side: SideRef) -> cython.void:
    line = cython.address(side.line)
    if line.length and side.is_client:
        sasl.read_response(conversation, line, 0)
        read_command(conversation, line)
    elif line.length:
        read_reply(conversation, line)
    line.length = 0


def read_command(conversation: ConversationRef, line: LineRef) -> cython.void:
    findings = conversation.findings
    if (
        conversation.protocol == FTP
        and word_is(line, 0, b"ehlo|helo|lhlo")
        and not findings.logged_in
    ):
        conversation.protocol = findings.application = SMTP
    elif conversation.protocol == SMTP and word_is(line, 0, b"user") and not findings.logged_in:
        conversation.protocol = findings.application = FTP
    verb: cython.Py_ssize_t = next_word(line, 0) if conversation.protocol == IMAP else 0
    conversation.dialogue.asked_tls = has_at(line, verb, b"starttls|stls|auth tls|auth ssl")
    if contains(line, b"/bin/sh|\x90\x90\x90\x90"):  # typical of shellcode
        findings.hot = plus(findings.hot, 1)
        findings.num_compromised = plus(findings.num_compromised, 1)

    if conversation.protocol == FTP:
        ftp.read_command(conversation, line)
    elif conversation.protocol == SMTP:
        smtp.read_command(conversation, line)
    elif conversation.protocol == POP3:
        pop3.read_command(conversation, line)
    else:
        imap.read_command(conversation, line)


def read_reply(conversation: ConversationRef, line: LineRef) -> cython.void:
    dialogue = cython.address(conversation.dialogue)
    if (
        number(line, 0, 10) >= 0
        or starts(line, b"+|-|*")
        or has_at(line, next_word(line, 0), b"ok|no")
    ):
        dialogue.unknown_lines = 0
    else:
        dialogue.unknown_lines += 1
        conversation.done = dialogue.unknown_lines > MAX_UNKNOWN_LINES
        if starts(line, b"uid=0(") and conversation.findings.num_compromised:
            count_root(conversation)
    is_mail: cython.bint = starts(line, b"535|235 2.7|354 ") or (
        starts(line, b"220") and contains(line, b"smtp")
    )
    if conversation.protocol == FTP and is_mail and not conversation.findings.logged_in:
        conversation.protocol = conversation.findings.application = SMTP

    if conversation.protocol == FTP:
        ftp.read_reply(conversation, line)
    elif conversation.protocol == SMTP:
        smtp.read_reply(conversation, line)
    elif conversation.protocol == POP3:
        pop3.read_reply(conversation, line)
    else:
        imap.read_reply(conversation, line)
