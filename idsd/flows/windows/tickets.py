"""The clear parts of Kerberos's ticket requests and replies (RFC 4120 section 5.4).

`is_first` tells the exchange for a client's first ticket (AS) from that for a service's (TGS).
"""

import cython
from cython.cimports.idsd.flows.content.ber import MISSING, contents, end_of, field, small_integer
from cython.cimports.idsd.flows.content.line import Line, LineRef, append
from cython.cimports.idsd.flows.content.message import MessageRef, has_text
from cython.cimports.idsd.flows.windows.accounts import set_account, ticket_id
from cython.cimports.idsd.flows.windows.reports import read_text, report
from cython.cimports.idsd.flows.windows.session import SessionRef

from idsd.common import windows

RC4 = cython.declare(cython.int, 23)
FIRST_TICKET = cython.declare(cython.int, windows.FIRST_TICKET.code)
SERVICE_TICKET = cython.declare(cython.int, windows.SERVICE_TICKET.code)
RC4_TICKET = cython.declare(cython.int, windows.RC4_TICKET.code)
RC4_ONLY = cython.declare(cython.int, windows.RC4_ONLY.code)


def read_request_body(
    session: SessionRef, message: MessageRef, body: cython.longlong, is_first: cython.bint
) -> cython.void:
    """Even Windows 2000 offers several ciphers, so RC4 alone is deliberate."""
    ciphers = field(message, body, 8)
    first = contents(message, ciphers)
    if small_integer(message, first) != RC4 or end_of(message, first) != end_of(message, ciphers):
        return
    service = cython.declare(Line)
    read_principal(message, field(message, body, 3), cython.address(service))
    if is_first:
        read_client(session, message, field(message, body, 1))
    report(session, RC4_ONLY, cython.NULL if is_first else cython.address(service))


def read_reply(
    session: SessionRef, message: MessageRef, reply: cython.longlong, is_first: cython.bint
) -> cython.void:
    ticket = field(message, reply, 5)
    fields = contents(message, ticket)
    cipher: cython.int = small_integer(message, field(message, field(message, fields, 3), 0))
    if cipher == MISSING:
        return
    service = cython.declare(Line)
    read_principal(message, field(message, fields, 2), cython.address(service))
    shown_ticket: cython.uint = session.ticket
    read_client(session, message, field(message, reply, 4))
    session.ticket = ticket_id(message, ticket)
    code: cython.int = FIRST_TICKET if is_first else RC4_TICKET if cipher == RC4 else SERVICE_TICKET
    report(session, code, cython.address(service)).shown_ticket = shown_ticket


def read_client(
    session: SessionRef, message: MessageRef, principal: cython.longlong
) -> cython.void:
    """FAST (RFC 6113) may put a well-known anonymous name in the place of the client's."""
    name = contents(message, field(message, principal, 1))
    start: cython.longlong = contents(message, name)
    is_hidden: cython.bint = has_text(message, start, b"WELLKNOWN")
    set_account(session, message, start, start if is_hidden else end_of(message, name), False)


def read_principal(message: MessageRef, principal: cython.longlong, name: LineRef) -> cython.void:
    """Joins its parts, as in "cifs/files.example.org"."""
    parts = field(message, principal, 1)
    part: cython.longlong = contents(message, parts)
    name.length = 0
    while 0 <= part < min(end_of(message, parts), message.captured):
        if name.length:
            append(name, ord("/"))
        read_text(message, contents(message, part), end_of(message, part), False, name)
        part = end_of(message, part)
