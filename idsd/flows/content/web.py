"""What HTTP requests ask for, and whether their responses refuse a login."""

import cython
from cython.cimports.idsd.flows.content.conversation import (
    BACK_TO_FORM,
    CONNECT,
    CREDENTIALS,
    HEAD,
    MAY_BE_FORM,
    NAMES_ACCESS_FILE,
    PASSWORD_FIELD,
    PROXY_CREDENTIALS,
    SETS_COOKIE,
    STALE_NONCE,
    UNREADABLE,
    XML_RPC,
    ConversationRef,
)
from cython.cimports.idsd.flows.content.credentials import (
    decode_base64,
    digest_user,
    of_line,
    read_ntlm,
    read_pair,
)
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.line import (
    MAX_LINE,
    LineRef,
    contains,
    digit,
    find,
    has_at,
    letter,
    matched,
    next_word,
    shorten,
    skip_spaces,
    starts,
)
from cython.cimports.idsd.flows.content.logins import accept, refuse, refuse_inferred

MAX_PENDING = cython.declare(cython.int, 8)  # as many bytes as `pending` has


def read_request_line(conversation: ConversationRef, line: LineRef) -> cython.void:
    web = cython.address(conversation.web)
    web.request = web.may_be_xml = web.in_name = web.in_password = web.is_multicall = 0
    web.is_post = matched(line, 0, b"post ") > 0
    conversation.name_digest = conversation.password_digest = 0
    is_whole: cython.bint = line.length < MAX_LINE
    if matched(line, 0, b"head "):
        conversation.web.request = HEAD
    elif matched(line, 0, b"connect "):
        conversation.web.request = CONNECT
    if find(line, 0, ord("%")) < line.length:
        unescape(line)
    findings = conversation.findings
    has_traversal: cython.bint = False
    for at in range(line.length):
        byte: cython.int = line.text[at]
        if byte == ord("/"):
            has_traversal |= matched(line, at, b"/../../") > 0
            read_path(conversation, line, at + 1)
        elif byte in b"?&" and has_at(line, at + 1, b"password=|passwd=|pass=|pwd="):
            conversation.web.request |= PASSWORD_FIELD
            conversation.password_digest = of_line(line, 0, line.length, False) if is_whole else 0
    if web.is_post and contains(line, b"xmlrpc"):  # whatever type the body claims to have
        web.request |= XML_RPC
        web.may_be_xml = True
    findings.hot = plus(findings.hot, has_traversal)
    if matched(line, next_word(line, 0), b"////////////////"):  # scored as KDD scores `back`
        findings.hot = plus(findings.hot, 2)
        findings.num_compromised = plus(findings.num_compromised, 1)


def read_path(conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t) -> cython.void:
    findings = conversation.findings
    first: cython.int = letter(line, at)
    if first in b"e." and has_at(line, at, b"etc/passwd|etc/shadow|.htpasswd|.rhosts|.ssh/"):
        conversation.web.request |= NAMES_ACCESS_FILE
        findings.num_access_files = plus(findings.num_access_files, 1)
        findings.hot = plus(findings.hot, 1)
    elif first in b"bc" and has_at(line, at, b"bin/sh |bin/sh+|bin/bash|bin/cat |bin/cat+|cmd.exe"):
        findings.hot = plus(findings.hot, 1)


def unescape(line: LineRef) -> cython.void:
    """Undoes percent-encoding in place."""
    size: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    while at < line.length:
        byte: cython.int = letter(line, at)
        high: cython.int = digit(letter(line, at + 1), 16) if byte == ord("%") else -1
        if high >= 0 and digit(letter(line, at + 2), 16) >= 0:
            byte = high << 4 | digit(letter(line, at + 2), 16)
            at += 2
        line.text[size] = byte
        size += 1
        at += 1
    shorten(line, size)


def read_request_header(conversation: ConversationRef, line: LineRef) -> cython.void:
    if matched(line, 0, b"content-type:"):
        if contains(line, b"form|json"):
            conversation.web.request |= MAY_BE_FORM
        elif conversation.web.is_post and contains(line, b"/xml"):
            conversation.web.may_be_xml = True
        return
    value: cython.Py_ssize_t = matched(line, 0, b"authorization:") or matched(
        line, 0, b"proxy-authorization:"
    )
    if not value:
        return
    if read_credentials(conversation, line, skip_spaces(line, value)):
        conversation.web.request |= (
            CREDENTIALS if letter(line, 0) == ord("a") else PROXY_CREDENTIALS
        )


def read_credentials(
    conversation: ConversationRef, line: LineRef, scheme: cython.Py_ssize_t
) -> cython.bint:
    """Whether a 401 would refuse a password. Tokens expire, and NTLM starts with a challenge."""
    if has_at(line, scheme, b"digest "):
        conversation.name_digest = digest_user(line)
        return True
    if has_at(line, scheme, b"basic "):
        decoded = decode_base64(conversation, line, next_word(line, scheme))
        read_pair(conversation, decoded, 0, ord(":"))
        return decoded.captured > 1  # clients ask for a challenge with an empty name and password
    if has_at(line, scheme, b"ntlm |negotiate "):
        return (
            read_ntlm(conversation, decode_base64(conversation, line, next_word(line, scheme))) > 0
        )
    return False


def send_request(conversation: ConversationRef) -> cython.void:
    conversation.web.pending = conversation.web.pending << 8 | conversation.web.request
    conversation.web.pending_count = min(conversation.web.pending_count + 1, MAX_PENDING)


def oldest_request(conversation: ConversationRef) -> cython.int:
    conversation.web.pending_count -= 1
    return conversation.web.pending >> 8 * conversation.web.pending_count & 0xFF


def start_response(conversation: ConversationRef) -> cython.void:
    web = cython.address(conversation.web)
    web.answered = web.response = web.in_fault = web.fault_counted = web.login_counted = 0
    if web.status < 200:  # the real answer is still to come
        return
    if web.pending_count > 1:
        claim_early_response(conversation)
    web.unclaimed_status = 0 if web.pending_count else web.status
    if web.pending_count:
        web.answered = oldest_request(conversation)


def claim_early_response(conversation: ConversationRef) -> cython.void:
    """Pairs a request that stayed unanswered with a response that was captured before it."""
    if conversation.web.unclaimed_status and conversation.web.pending_count:
        judge_login(
            conversation,
            oldest_request(conversation),
            conversation.web.unclaimed_status,
            UNREADABLE,
        )
        conversation.web.unclaimed_status = 0


def read_response_header(conversation: ConversationRef, line: LineRef) -> cython.void:
    if matched(line, 0, b"set-cookie:"):
        conversation.web.response |= SETS_COOKIE
    elif matched(line, 0, b"content-encoding:") and not contains(line, b"identity"):
        conversation.web.response |= UNREADABLE
    elif matched(line, 0, b"location:") and conversation.web.answered & PASSWORD_FIELD:
        path: cython.Py_ssize_t = skip_spaces(line, find(line, 0, ord(":")) + 1)
        if has_at(line, path, b"http://|https://"):
            path = find(line, find(line, path, ord("/")) + 2, ord("/"))
        for at in range(path, line.length):
            if has_at(line, at, b"login|logon|signin|sign_in|sign-in|error|fail"):
                conversation.web.response |= 0 if contains(line, b"success") else BACK_TO_FORM
    elif starts(line, b"www-authenticate:|proxy-authenticate:") and contains(
        line, b'stale=true|stale="true'
    ):
        conversation.web.response |= STALE_NONCE


def end_response(conversation: ConversationRef) -> cython.void:
    if conversation.web.answered:
        judge_login(
            conversation,
            conversation.web.answered,
            conversation.web.status,
            conversation.web.response,
        )
        conversation.web.answered = 0


def judge_login(
    conversation: ConversationRef, request: cython.int, status: cython.int, response: cython.int
) -> cython.void:
    challenged: cython.int = (
        CREDENTIALS if status == 401 else PROXY_CREDENTIALS if status == 407 else 0
    )
    if request & challenged:
        if not response & STALE_NONCE:
            refuse(conversation)
    elif request & PASSWORD_FIELD:
        if status in (401, 403) or response & BACK_TO_FORM:
            refuse_inferred(conversation)
        elif (status in (302, 303) and not response & UNREADABLE) or (
            status // 100 == 2 and response & (SETS_COOKIE | UNREADABLE) == SETS_COOKIE
        ):
            accept(conversation)
    elif request & (CREDENTIALS | PROXY_CREDENTIALS) and 200 <= status < 400:
        accept(conversation)
