"""Tells a protocol from the first bytes of its stream. The port only breaks ties."""

import cython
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
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    contains,
    digit,
    has_at,
    letter,
    matched,
    next_word,
    starts,
    word_is,
)
from cython.cimports.idsd.flows.content.recognition import UNDECIDED

# Printable bytes that may come before a protocol shows itself.
MAX_OPENING = cython.declare(cython.int, 32)
IAC = cython.declare(cython.int, 255)
WILL = cython.declare(cython.int, 251)


def recognise(opening: LineRef, from_client: cython.bint, server_port: cython.int) -> cython.int:
    """Returns an Application, or UNDECIDED while the opening is too short to tell."""
    first: cython.int = letter(opening, 0)
    if not opening.length:
        return UNKNOWN
    if 20 <= first <= 23 and letter(opening, 1) == 3:
        return TLS
    if first == IAC and (opening.length == 1 or WILL <= letter(opening, 1) < IAC):
        return TELNET
    if starts(opening, b"ssh-"):
        return SSH
    protocol: cython.int = (
        by_client(opening, server_port) if from_client else by_server(opening, server_port)
    )
    if protocol != UNKNOWN:
        return protocol
    if server_port in (23, 2323):
        return TELNET
    if server_port == 513:
        return RLOGIN
    for at in range(min(opening.length, MAX_OPENING)):
        if letter(opening, at) == ord("\n"):
            return by_port(server_port)
        if not 32 <= letter(opening, at) < 127 and letter(opening, at) != ord("\r"):
            return UNKNOWN
    return UNDECIDED if opening.length < MAX_OPENING else by_port(server_port)


def by_client(opening: LineRef, server_port: cython.int) -> cython.int:
    if starts_request(opening):
        return HTTP
    at: cython.Py_ssize_t = 0
    while at < 5 and digit(letter(opening, at), 10) >= 0:
        at += 1
    if at < opening.length and not letter(opening, at):
        return UNKNOWN if server_port in (23, 2323) else RSH
    if starts(opening, b"ehlo |helo |lhlo "):
        return SMTP
    if starts(opening, b"capa\n|apop |stls\n"):
        return POP3
    if starts(opening, b"user |auth tls|auth ssl|feat\n"):
        return POP3 if server_port == 110 else FTP
    if has_at(opening, next_word(opening, 0), b"login |authenticate |capability\n|starttls\n"):
        return IMAP
    return UNKNOWN


def by_server(opening: LineRef, server_port: cython.int) -> cython.int:
    if starts(opening, b"http/1."):
        return HTTP
    if starts(opening, b"220 |220-"):
        # FTP and SMTP have the same greeting. dialogues.py corrects a wrong guess.
        return SMTP if by_port(server_port) == SMTP else FTP
    if starts(opening, b"+ok"):
        return POP3
    if starts(opening, b"* ok|* preauth"):
        return IMAP
    if contains(opening, b"login:|username:|password:"):
        return TELNET
    return UNKNOWN


def by_port(server_port: cython.int) -> cython.int:
    """For a stream of text that was joined in the middle."""
    if server_port == 21:
        return FTP
    if server_port in (25, 587):
        return SMTP
    if server_port == 110:
        return POP3
    return IMAP if server_port == 143 else UNKNOWN


def starts_request(line: LineRef) -> cython.bint:
    target: cython.Py_ssize_t = next_word(line, 0)
    if not has_at(line, target, b"/|http|*"):
        return (
            matched(line, 0, b"connect ") > 0
            and letter(line, target) != ord("{")
            and target < line.length
        )
    return word_is(
        line,
        0,
        b"get|post|head|put|delete|options|patch|connect|trace|propfind|proppatch|report|mkcol|"
        b"copy|move|lock|unlock|search",
    )
