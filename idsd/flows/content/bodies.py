"""Searches HTTP bodies: a form for its credentials, and the page after it for a refusal."""

import cython
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.content import xmlrpc
from cython.cimports.idsd.flows.content.conversation import (
    BACK_TO_FORM,
    CREDENTIALS,
    NAMES_ACCESS_FILE,
    PASSWORD_FIELD,
    PROXY_CREDENTIALS,
    SHORT,
    XML_RPC,
    ConversationRef,
    SideRef,
)
from cython.cimports.idsd.flows.content.credentials import add_byte
from cython.cimports.idsd.flows.content.line import ends_with, lower


def search_body(
    conversation: ConversationRef,
    side: SideRef,
    data: Bytes,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
) -> cython.int:
    recent: cython.ulonglong = side.message.recent
    web = cython.address(conversation.web)
    # If a header has credentials, a refusal is about those and not about the form's.
    has_header: cython.bint = web.request & (CREDENTIALS | PROXY_CREDENTIALS)
    for at in range(start, end):
        byte: cython.int = lower(data[at])
        if byte in b"\"' \\":  # so that one spelling fits HTML, JSON and multipart forms
            continue
        if not side.is_client:
            if web.answered & XML_RPC:
                xmlrpc.search_response(conversation, recent << 8 | byte)
            if web.answered & (PASSWORD_FIELD | NAMES_ACCESS_FILE) and byte in b"wdtg:":
                search_page(conversation, recent << 8 | byte)
        elif not has_header and web.may_be_xml:
            xmlrpc.search_call(conversation, recent, data[at])
        else:
            if not has_header:
                read_value(conversation, data[at])
            if byte in b"=:\r":
                search_form(conversation, recent, byte)
        recent = recent << 8 | byte
    side.message.recent = recent
    return 0


def read_value(conversation: ConversationRef, byte: cython.int) -> cython.void:
    """Only the name and the password go into the digests, since other fields may be tokens."""
    web = cython.address(conversation.web)
    if byte in b"&,}\r\n":
        web.in_name = web.in_password = False
    elif web.in_password:
        conversation.password_digest = add_byte(conversation.password_digest, byte, False)
    elif web.in_name:
        conversation.name_digest = add_byte(conversation.name_digest, byte, True)


def search_form(
    conversation: ConversationRef, name: cython.ulonglong, byte: cython.int
) -> cython.void:
    """`name` ends just before `byte`, which may end the name of a field."""
    if ends_with(name, b"bypass") or ends_with(name, b"compass"):
        return
    is_password: cython.bint = (
        ends_with(name, b"password")
        or ends_with(name, b"passwd")
        or ends_with(name, b"pass")
        or ends_with(name, b"pwd")
        or ends_with(name, b"&pw")
        or ends_with(name, b"sword%5d")
    )
    if is_password and conversation.web.pending_count:
        conversation.web.pending |= PASSWORD_FIELD
    if byte != ord("\r"):  # a multipart form has its value on a later line, which is not read
        conversation.web.in_password |= is_password
        conversation.web.in_name |= is_user_field(name)


def is_user_field(name: cython.ulonglong) -> cython.bint:
    return (
        ends_with(name, b"user")
        or ends_with(name, b"name")
        or ends_with(name, b"login")
        or ends_with(name, b"log")
        or ends_with(name, b"email")
        or ends_with(name, b"account")
    )


def search_page(conversation: ConversationRef, recent: cython.ulonglong) -> cython.void:
    web = cython.address(conversation.web)
    asks_password: cython.bint = ends_with(recent, b"pe=passw") or ends_with(recent, b"me=passw")
    if asks_password or (
        web.response & SHORT
        and (
            ends_with(recent, b"invalid")
            or ends_with(recent, b"ncorrect")
            or ends_with(recent, b"failed")
            or ends_with(recent, b"wrong")
        )
    ):  # <input type="password" name="password">
        web.response |= BACK_TO_FORM
    elif web.answered & NAMES_ACCESS_FILE and ends_with(recent, b":0:0:"):  # root's entry
        conversation.findings.root_shell = True
