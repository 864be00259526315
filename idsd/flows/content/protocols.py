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
from cython.cimports.idsd.flows.content.conversation import SideRef, Talk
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
    talk: Talk,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    if talk.protocol == UNKNOWN:
        choose(talk, side, data, start, captured)
    if talk.protocol == HTTP:
        return http.read(talk, side, data, start, captured, length)
    if talk.protocol == SSH:
        return ssh.read(talk, side, data, start, captured, length)
    if talk.protocol in (FTP, SMTP, POP3, IMAP):
        return dialogues.read(talk, side, data, start, captured, length)
    if talk.protocol in (TELNET, RLOGIN, RSH):
        for at in range(start, start + captured):
            if talk.done:
                break
            if talk.protocol == RSH:
                rservices.read_byte(talk, side, data[at])
            else:
                telnet.read_byte(talk, side, data[at])
    if captured < length:
        miss(talk, side, length - captured)
    return 0


def choose(
    talk: Talk, side: SideRef, data: Bytes, start: cython.Py_ssize_t, captured: cython.Py_ssize_t
) -> cython.int:
    """Sets the protocol, or lets go. Too short an opening stays in the line, to be continued."""
    line = cython.address(side.line)
    before: cython.Py_ssize_t = line.length
    end: cython.Py_ssize_t = start + min(captured, MAX_LINE)
    while start < end:
        start = take(line, data, start, end) + 1
        if start <= end:
            append(line, ord("\n"))
        if side.is_client:  # only a server's banner may take several lines to show its kind
            break
    protocol: cython.int = recognise(line, side.is_client, talk.server_port)
    if protocol != UNDECIDED:
        shorten(line, before)
        talk.protocol = protocol
        talk.done = protocol in (UNKNOWN, TLS)
        if protocol != RSH:  # too many protocols start with a zero byte to be sure yet
            talk.findings.application = protocol
    return 0


def miss(talk: Talk, side: SideRef, size: cython.longlong) -> cython.void:
    """The next `size` bytes of this direction were not captured."""
    if talk.protocol == HTTP:
        http.lose_place(talk, side)
    elif talk.protocol == SSH:
        ssh.miss(talk, side, size)
    elif talk.protocol in (FTP, SMTP, POP3, IMAP):
        dialogues.end_line(talk, side)
        talk.dialogue.unanswered = 0
    elif talk.protocol in (TELNET, RLOGIN):
        side.option_state = side.escape_state = 0
        if side.is_client:
            talk.terminal.explained = True  # the missing keys may have been `su`
    elif talk.protocol == RSH or side.line.length:
        talk.done = True


def finish(talk: Talk) -> cython.void:
    if talk.done:
        return
    if talk.protocol == HTTP:
        web.end_response(talk)
        web.claim_early_response(talk)
    elif talk.protocol == SSH:
        ssh_logins.finish(talk)
    elif talk.protocol in (TELNET, RLOGIN):
        telnet.finish(talk)
    elif talk.protocol in (FTP, SMTP, POP3, IMAP):
        dialogues.end_line(talk, cython.address(talk.server))
