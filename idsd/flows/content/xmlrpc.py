"""Logins by XML-RPC, which refuses with a fault inside a response of status 200.

One call of system.multicall can hold hundreds of logins, and gets a fault for each.
"""

import cython
from cython.cimports.idsd.flows.content.conversation import XML_RPC, ConversationRef
from cython.cimports.idsd.flows.content.credentials import add_byte
from cython.cimports.idsd.flows.content.line import ends_with
from cython.cimports.idsd.flows.content.logins import accept, refuse_inferred


def search_call(
    conversation: ConversationRef, recent: cython.ulonglong, byte: cython.int
) -> cython.void:
    """`recent` ends just before `byte`. The whole call stands for the password."""
    web = cython.address(conversation.web)
    conversation.password_digest = add_byte(conversation.password_digest, byte, False)
    if web.in_name:
        web.in_name = byte != ord("<")
        if web.in_name:
            conversation.name_digest = add_byte(conversation.name_digest, byte, True)
    elif ends_with(recent, b"thodcall") and web.pending_count:
        web.pending |= XML_RPC
    elif ends_with(recent, b"ulticall"):
        web.is_multicall = True
    elif ends_with(recent, b"<string>") and not conversation.name_digest and not web.is_multicall:
        # The user is the first string, unless that is the number of a blog.
        web.in_name = byte != ord("<") and not ord("0") <= byte <= ord("9")
        if web.in_name:
            conversation.name_digest = add_byte(0, byte, True)


def search_response(conversation: ConversationRef, recent: cython.ulonglong) -> cython.void:
    web = cython.address(conversation.web)
    if ends_with(recent, b"aultcode") or ends_with(recent, b"ltstring"):
        web.in_fault = True
    elif ends_with(recent, b"/struct>"):
        web.in_fault = web.fault_counted = False
    elif web.in_fault:
        if not web.fault_counted and refuses_login(recent):
            web.fault_counted = True
            refuse_inferred(conversation)
    elif ends_with(recent, b">blogid<") or ends_with(recent, b">post_id"):
        # Many calls need no login, so only a blog's own data shows that one succeeded.
        if not web.login_counted:
            accept(conversation)
        web.login_counted = True


def refuses_login(recent: cython.ulonglong) -> cython.bint:
    """WordPress has the code 403 in every language. Other servers are known by their words."""
    return (
        ends_with(recent, b">403</")
        or ends_with(recent, b"password")
        or ends_with(recent, b"ssdenied")
        or ends_with(recent, b"thentica")
        or ends_with(recent, b"redentia")
    )
