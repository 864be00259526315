"""What all protocols record alike: accounts, verdicts on passwords, and root."""

import cython
from cython.cimports.idsd.flows.content.conversation import (
    ADMINISTRATOR,
    GUEST,
    ORDINARY,
    ROOT,
    Talk,
)
from cython.cimports.idsd.flows.content.findings import IMAP, POP3, plus
from cython.cimports.idsd.flows.content.line import LineRef, contains, find, letter, spells


def name_account(talk: Talk, line: LineRef, at: cython.Py_ssize_t) -> cython.void:
    if letter(line, at) == ord('"'):
        at += 1
    end: cython.Py_ssize_t = min(find(line, at, ord(" ")), find(line, at, ord('"')))
    if spells(line, at, end, b"guest|anonymous|ftp|visitor"):
        talk.account = GUEST
        # In the KDD data a guest counts whether or not the password is right, and never in mail.
        if talk.protocol not in (POP3, IMAP):
            talk.findings.is_guest_login = True
    elif spells(line, at, end, b"root|toor"):
        talk.account = ROOT
    elif spells(line, at, end, b"adm|admin|administrator"):
        talk.account = ADMINISTRATOR
    else:
        talk.account = ORDINARY


def refuse(talk: Talk) -> cython.void:
    findings = talk.findings
    findings.num_failed_logins = plus(findings.num_failed_logins, 1)
    findings.refused_logins = plus(findings.refused_logins, 1)
    talk.awaiting_verdict = False


def accept(talk: Talk) -> cython.void:
    findings = talk.findings
    findings.logged_in = findings.accepted_login = True
    if talk.account in (ADMINISTRATOR, ROOT):
        findings.is_host_login = True
    talk.awaiting_verdict = False


def reach_root(talk: Talk) -> cython.void:
    talk.findings.root_shell = True
    talk.findings.num_root = plus(talk.findings.num_root, 1)


def names_access_file(line: LineRef) -> cython.bint:
    return contains(
        line,
        b"/passwd|/shadow|/sudoers|.rhosts|hosts.equiv|authorized_keys|.htpasswd|.htaccess|"
        b".netrc|.forward",
    )
