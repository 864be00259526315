"""What all protocols record alike: accounts, refused and accepted logins, and root shells."""

import cython
from cython.cimports.idsd.flows.content.conversation import (
    ADMINISTRATOR,
    GUEST,
    ORDINARY,
    ROOT,
    ConversationRef,
)
from cython.cimports.idsd.flows.content.findings import IMAP, POP3, plus
from cython.cimports.idsd.flows.content.line import LineRef, contains, equals, find, letter


def name_account(
    conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t
) -> cython.void:
    if letter(line, at) == ord('"'):
        at += 1
    end: cython.Py_ssize_t = min(find(line, at, ord(" ")), find(line, at, ord('"')))
    if equals(line, at, end, b"guest|anonymous|ftp|visitor"):
        conversation.account = GUEST
        # In the KDD data a guest counts whether or not the password is right, and never in mail.
        if conversation.protocol not in (POP3, IMAP):
            conversation.findings.is_guest_login = True
    elif equals(line, at, end, b"root|toor"):
        conversation.account = ROOT
    elif equals(line, at, end, b"adm|admin|administrator"):
        conversation.account = ADMINISTRATOR
    else:
        conversation.account = ORDINARY


def refuse(conversation: ConversationRef) -> cython.void:
    findings = conversation.findings
    findings.num_failed_logins = plus(findings.num_failed_logins, 1)
    findings.refused_logins = plus(findings.refused_logins, 1)
    conversation.password_pending = False


def accept(conversation: ConversationRef) -> cython.void:
    findings = conversation.findings
    findings.logged_in = findings.accepted_login = True
    if conversation.account in (ADMINISTRATOR, ROOT):
        findings.is_host_login = True
    conversation.password_pending = False


def count_root(conversation: ConversationRef) -> cython.void:
    conversation.findings.root_shell = True
    conversation.findings.num_root = plus(conversation.findings.num_root, 1)


def names_access_file(line: LineRef) -> cython.bint:
    return contains(
        line,
        b"/passwd|/shadow|/sudoers|.rhosts|hosts.equiv|authorized_keys|.htpasswd|.htaccess|"
        b".netrc|.forward",
    )
