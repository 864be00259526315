"""Hands a stream's bytes to the parser of its protocol."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import (
    dialogues,
    framing,
    http,
    registry,
    rservices,
    ssh,
    ssh_logins,
    telnet,
    web,
)
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.findings import (
    FIRST_SERVICE,
    FTP,
    HTTP,
    IMAP,
    POP3,
    RLOGIN,
    RSH,
    SMTP,
    SSH,
    TELNET,
    TLS,
    UNKNOWN,
)
from cython.cimports.idsd.flows.content.line import MAX_LINE, append, shorten, take
from cython.cimports.idsd.flows.content.message import load
from cython.cimports.idsd.flows.content.recognition import OPENING_BYTES, UNDECIDED, recognise


def read(
    conversation: ConversationRef,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    if conversation.protocol == UNKNOWN:
        choose_protocol(conversation, side, data, start, captured)
    if conversation.protocol >= FIRST_SERVICE:
        return framing.read(conversation, side, data, start, captured, length)
    if conversation.protocol == HTTP:
        return http.read(conversation, side, data, start, captured, length)
    if conversation.protocol == SSH:
        return ssh.read(conversation, side, data, start, captured, length)
    if conversation.protocol in (FTP, SMTP, POP3, IMAP):
        return dialogues.read(conversation, side, data, start, captured, length)
    if conversation.protocol in (TELNET, RLOGIN, RSH):
        for at in range(start, start + captured):
            if conversation.done:
                break
            if conversation.protocol == RSH:
                rservices.read_byte(conversation, side, data[at])
            else:
                telnet.read_byte(conversation, side, data[at])
    if captured < length:
        handle_gap(conversation, side, length - captured)
    return 0


def choose_protocol(
    conversation: ConversationRef,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
) -> cython.int:
    """Sets the protocol, or ends the inspection. Too few bytes wait in the line for more."""
    line = cython.address(side.line)
    before: cython.Py_ssize_t = line.length
    opening = conversation.message
    load(opening, line, data, start, start + min(captured, OPENING_BYTES))
    conversation.protocol = registry.by_opening(
        opening, side.is_client, conversation.server_port, False
    )
    if conversation.protocol != UNKNOWN:
        conversation.findings.application = conversation.protocol
        return 0
    end: cython.Py_ssize_t = start + min(captured, MAX_LINE)
    while start < end:
        start = take(line, data, start, end) + 1
        if start <= end:
            append(line, ord("\n"))
        if side.is_client:  # only a server's banner may take several lines to show its kind
            break
    protocol: cython.int = recognise(line, side.is_client, conversation.server_port)
    if protocol in (UNDECIDED, UNKNOWN, RSH, POP3, IMAP):  # none, or known by only a few bytes
        protocol = registry.by_port(conversation.server_port, False) or protocol
    if protocol != UNDECIDED:
        shorten(line, before)
        conversation.protocol = protocol
        conversation.done = protocol in (UNKNOWN, TLS)
        # A zero byte, or a port alone, is too little to be sure. The parser will confirm it.
        if protocol != RSH and protocol < FIRST_SERVICE:
            conversation.findings.application = protocol
    return 0


def handle_gap(conversation: ConversationRef, side: SideRef, size: cython.longlong) -> cython.void:
    """The next `size` bytes of this direction were not captured."""
    if conversation.protocol >= FIRST_SERVICE:
        framing.handle_gap(conversation, side)
    elif conversation.protocol == HTTP:
        http.handle_gap(conversation, side)
    elif conversation.protocol == SSH:
        ssh.handle_gap(conversation, side, size)
    elif conversation.protocol in (FTP, SMTP, POP3, IMAP):
        dialogues.end_line(conversation, side)
        conversation.dialogue.unanswered = 0
    elif conversation.protocol in (TELNET, RLOGIN):
        side.option_state = side.escape_state = 0
        if side.is_client:
            conversation.terminal.root_explained = True  # the missing keys may have been `su`
    elif conversation.protocol == RSH or side.line.length:
        conversation.done = True


def finish(conversation: ConversationRef) -> cython.void:
    if conversation.done:
        return
    if conversation.protocol >= FIRST_SERVICE:
        framing.finish(conversation)
    elif conversation.protocol == HTTP:
        web.end_response(conversation)
        web.claim_early_response(conversation)
    elif conversation.protocol == SSH:
        ssh_logins.finish(conversation)
    elif conversation.protocol in (TELNET, RLOGIN):
        telnet.finish(conversation)
    elif conversation.protocol in (FTP, SMTP, POP3, IMAP):
        dialogues.end_line(conversation, cython.address(conversation.server))
