"""What all protocols record alike: accounts, refused and accepted logins, and root shells."""

import cython
from cython.cimports.idsd.common.hashing import hash_pair
from cython.cimports.idsd.flows.content.conversation import (
    ADMINISTRATOR,
    GUEST,
    ORDINARY,
    ROOT,
    ConversationRef,
)
from cython.cimports.idsd.flows.content.credentials import of_line, shortened
from cython.cimports.idsd.flows.content.findings import IMAP, POP3, FindingsRef, plus
from cython.cimports.idsd.flows.content.line import LineRef, contains, equals, find, letter


def name_account(
    conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t
) -> cython.void:
    if letter(line, at) == ord('"'):
        at += 1
    end: cython.Py_ssize_t = min(find(line, at, ord(" ")), find(line, at, ord('"')))
    conversation.name_digest = of_line(line, at, end, True)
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


def read_password(
    conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t
) -> cython.void:
    conversation.password_digest = of_line(line, at, line.length, False)


def refuse(conversation: ConversationRef) -> cython.void:
    findings = conversation.findings
    findings.num_failed_logins = plus(findings.num_failed_logins, 1)
    refuse_inferred(conversation)


def refuse_inferred(conversation: ConversationRef) -> cython.void:
    """For a refusal that the protocol does not state, which KDD's attribute leaves out."""
    count_refusal(conversation.findings, conversation.name_digest, conversation.password_digest)
    # Of pipelined logins only the latest password is known, so it may be used only once.
    conversation.password_digest = 0
    conversation.password_pending = False


def count_refusal(
    findings: FindingsRef, name_digest: cython.ulonglong, password_digest: cython.ulonglong
) -> cython.void:
    credential: cython.int = (
        shortened(hash_pair(name_digest, password_digest)) if password_digest else 0
    )
    findings.refused_logins = plus(findings.refused_logins, 1)
    findings.guesses = plus(findings.guesses, not credential or credential != findings.credential)
    findings.credential = credential
    findings.account = shortened(name_digest)


def count_acceptance(findings: FindingsRef) -> cython.void:
    findings.logged_in = findings.accepted_login = True
    findings.accepted_logins = plus(findings.accepted_logins, 1)


def accept(conversation: ConversationRef) -> cython.void:
    findings = conversation.findings
    count_acceptance(findings)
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
