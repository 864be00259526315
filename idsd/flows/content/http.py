"""Finds the heads of HTTP/1 messages (RFC 9112) and steps over their bodies unread.

web.py says what the messages mean, and bodies.py searches the few bodies that may hold a login.
"""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import bodies, web
from cython.cimports.idsd.flows.content.conversation import (
    CONNECT,
    CREDENTIALS,
    HEAD,
    MAY_BE_FORM,
    NAMES_ACCESS_FILE,
    PASSWORD_FIELD,
    PROXY_CREDENTIALS,
    SHORT,
    UNREADABLE,
    XML_RPC,
    ConversationRef,
    SideRef,
)
from cython.cimports.idsd.flows.content.http import (
    BODY,
    CHUNK_SIZE,
    HEADERS,
    LOST,
    START_LINE,
    TRAILERS,
)
from cython.cimports.idsd.flows.content.line import (
    contains,
    matched,
    next_word,
    number,
    skip_spaces,
    take,
)
from cython.cimports.idsd.flows.content.recognition import starts_request
from cython.cimports.idsd.flows.names import requests
from cython.cimports.idsd.flows.names.requests import HAS_HOST, IS_CUT
from cython.cimports.idsd.flows.windows import winrm

MAX_FORM = cython.declare(cython.int, 4096)
MAX_PAGE = cython.declare(cython.int, 32768)
MAX_XML_RESPONSE = cython.declare(cython.int, 1 << 20)  # bytes, for some thousand faults
SHORT_PAGE = cython.declare(cython.int, 1024)
UNTIL_CLOSE = cython.declare(cython.longlong, 1 << 50)


def read(
    conversation: ConversationRef,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    captured: cython.Py_ssize_t,
    length: cython.Py_ssize_t,
) -> cython.int:
    message = cython.address(side.message)
    line = cython.address(side.line)
    at: cython.longlong = start
    end: cython.Py_ssize_t = start + captured
    stop: cython.Py_ssize_t = start + length
    if message.phase == LOST:  # look for a message at the start of each segment
        take(line, data, start, min(end, start + 16))
        found = starts_message(side)
        line.length = 0
        if not found:
            return 0
        message.phase = START_LINE
    while at < stop and message.phase != LOST and not conversation.done:
        if message.phase == BODY:
            step: cython.longlong = message.remaining
            if message.search_left:
                step = min(step, stop - at, message.search_left)
                bodies.search_body(conversation, side, data, at, min(at + step, end))
                message.search_left -= step
                if at + step > end or (not message.search_left and step < message.remaining):
                    conversation.web.response |= UNREADABLE
                    forget_password(conversation, side)
            at += step
            message.remaining -= step
        elif at < end:
            at = take(line, data, at, end) + 1
            if at > end:
                at = end
                continue
            read_line(conversation, side)
        else:
            handle_gap(conversation, side)
        if message.phase == BODY and (not message.search_left or not message.remaining):
            at += message.remaining
            if message.chunked:
                message.phase = CHUNK_SIZE
            else:
                end_message(conversation, side)
    side.next += max(at - stop, 0)
    return 0


def forget_password(conversation: ConversationRef, side: SideRef) -> cython.void:
    """A body that was only partly read cannot show that a password is a repeat."""
    if side.is_client and not conversation.web.request & (CREDENTIALS | PROXY_CREDENTIALS):
        conversation.password_digest = conversation.web.in_password = 0
        if conversation.web.may_be_xml:
            side.message.search_left = 0


def handle_gap(conversation: ConversationRef, side: SideRef) -> cython.void:
    """Ends a message that has lost bytes, using the part that was seen."""
    message = cython.address(side.message)
    if message.phase != HEADERS:
        forget_password(conversation, side)
    if side.is_client:
        conversation.web.shown |= HAS_HOST  # a cut name would pass for another
    if side.line.length and message.phase in (START_LINE, HEADERS):
        read_line(conversation, side)
    if side.is_client:
        conversation.web.shown |= IS_CUT
    else:
        conversation.web.response |= UNREADABLE
    if message.phase == HEADERS:
        end_head(conversation, side)
    end_message(conversation, side)
    if not side.is_client:  # the answers to these may be among the lost bytes
        conversation.web.pending_count = min(conversation.web.pending_count, 1)
    side.line.length = 0
    message.phase = LOST


def request_is_open(conversation: ConversationRef) -> cython.bint:
    client = cython.address(conversation.client)
    if conversation.done or client.message.phase == LOST:
        return False
    return client.message.phase != START_LINE or client.line.length > 1 or client.seen < client.next


def starts_message(side: SideRef) -> cython.bint:
    line = cython.address(side.line)
    return starts_request(line) if side.is_client else matched(line, 0, b"http/1.") > 0


def read_line(conversation: ConversationRef, side: SideRef) -> cython.void:
    message = cython.address(side.message)
    line = cython.address(side.line)
    if not line.length:
        if message.phase == HEADERS:
            end_head(conversation, side)
        elif message.phase == TRAILERS:
            end_message(conversation, side)
    elif message.phase == HEADERS:
        read_header(conversation, side)
    elif message.phase == START_LINE:
        read_start_line(conversation, side)
    elif message.phase == CHUNK_SIZE:
        message.remaining = number(line, 0, 16)
        message.phase = BODY if message.remaining > 0 else TRAILERS
    line.length = 0


def read_start_line(conversation: ConversationRef, side: SideRef) -> cython.void:
    message = cython.address(side.message)
    line = cython.address(side.line)
    if not starts_message(side):
        message.phase = LOST
        return
    message.phase = HEADERS
    message.remaining = message.recent = message.search_left = 0
    message.chunked = message.sized = False
    conversation.findings.logged_in = True  # as in the KDD data, where the web needs no password
    if side.is_client:
        requests.read_request_line(conversation, line)
        winrm.read_request_line(conversation, line)
        web.read_request_line(conversation, line)
    else:
        conversation.web.status = min(number(line, next_word(line, 0), 10), 999)
        web.start_response(conversation)


def read_header(conversation: ConversationRef, side: SideRef) -> cython.void:
    message = cython.address(side.message)
    line = cython.address(side.line)
    value: cython.Py_ssize_t = matched(line, 0, b"content-length:")
    if value:
        message.remaining = max(number(line, skip_spaces(line, value), 10), 0)
        message.sized = True
    elif matched(line, 0, b"transfer-encoding:"):
        message.chunked = contains(line, b"chunked")
    elif side.is_client:
        requests.read_header(conversation, line)
        if conversation.web.winrm:
            winrm.read_header(conversation, line)
        web.read_request_header(conversation, line)
    elif conversation.web.answered:
        web.read_response_header(conversation, line)


def end_head(conversation: ConversationRef, side: SideRef) -> cython.void:
    message = cython.address(side.message)
    status: cython.int = conversation.web.status
    answered: cython.int = conversation.web.answered
    if side.is_client:
        requests.end_head(conversation)
        if conversation.web.winrm:
            winrm.end_head(conversation)
        web.send_request(conversation)
        is_form: cython.bint = (
            conversation.web.request & MAY_BE_FORM and message.remaining <= MAX_FORM
        )
        if is_form or conversation.web.may_be_xml:
            message.search_left = MAX_FORM
    elif status == 101 or (answered & CONNECT and status // 100 == 2):
        conversation.done = True  # another protocol takes over
        message.remaining = message.chunked = 0
    elif status < 200 or status in (204, 304) or answered & HEAD:
        message.remaining = message.chunked = 0
    else:
        if message.sized and message.remaining <= SHORT_PAGE:
            conversation.web.response |= SHORT
        if not message.sized:
            message.remaining = UNTIL_CLOSE
        readable: cython.bint = status == 200 and not conversation.web.response & UNREADABLE
        if readable and answered & XML_RPC:
            message.search_left = MAX_XML_RESPONSE
        elif readable and answered & (PASSWORD_FIELD | NAMES_ACCESS_FILE):
            message.search_left = MAX_PAGE
    if message.chunked:
        message.phase = CHUNK_SIZE
    elif message.remaining:
        message.phase = BODY
    else:
        end_message(conversation, side)
    if not side.is_client and not message.search_left:
        web.end_response(conversation)


def end_message(conversation: ConversationRef, side: SideRef) -> cython.void:
    side.message.phase = START_LINE
    if not side.is_client:
        web.end_response(conversation)
