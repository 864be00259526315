"""Hands a stream's bytes to the parser of its protocol."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import (
    dialogues,
    http,
    rservices,
    ssh,
    ssh_logins,
    telnet,
    web,
)
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.findings import (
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
from cython.cimports.idsd.flows.content.recognition import UNDECIDED, recognise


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
    end: cython.Py_ssize_t = start + min(captured, MAX_LINE)
    while start < end:
        start = take(line, data, start, end) + 1
        if start <= end:
            append(line, ord("\n"))
        if side.is_client:  # only a server's banner may take several lines to show its kind
            break
    protocol: cython.int = recognise(line, side.is_client, conversation.server_port)
    if protocol != UNDECIDED:
        shorten(line, before)
        conversation.protocol = protocol
        conversation.done = protocol in (UNKNOWN, TLS)
        if protocol != RSH:  # too many protocols start with a zero byte to be sure yet
            conversation.findings.application = protocol
    return 0


def handle_gap(conversation: ConversationRef, side: SideRef, size: cython.longlong) -> cython.void:
    """The next `size` bytes of this direction were not captured."""
    if conversation.protocol == HTTP:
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
    if conversation.protocol == HTTP:
        web.end_response(conversation)
        web.claim_early_response(conversation)
    elif conversation.protocol == SSH:
        ssh_logins.finish(conversation)
    elif conversation.protocol in (TELNET, RLOGIN):
        telnet.finish(conversation)
    elif conversation.protocol in (FTP, SMTP, POP3, IMAP):
        dialogues.end_line(conversation, cython.address(conversation.server))
