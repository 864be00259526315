"""Counts what a logged-in user types and what the shell answers."""

import cython
from cython.cimports.idsd.flows.content.conversation import ROOT, Talk
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    contains,
    find,
    has_at,
    letter,
    next_word,
    skip_spaces,
    spells,
    starts,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import accept, names_access_file, reach_root

MAX_SU_ATTEMPTED = cython.declare(cython.int, 2)  # as in the KDD data


def run_commands(talk: Talk, line: LineRef, at: cython.Py_ssize_t) -> cython.void:
    findings = talk.findings
    if names_access_file(line):
        findings.num_access_files = plus(findings.num_access_files, 1)
    if switches_user(line, at):
        talk.terminal.explained = True
    talk.terminal.asked_identity = False
    while at < line.length:
        end: cython.Py_ssize_t = command_end(line, at)
        run_command(talk, line, skip_spaces(line, at), end)
        at = end + 1


def run_command(
    talk: Talk, line: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    findings = talk.findings
    name: cython.Py_ssize_t = program_start(line, start, end)
    name_end: cython.Py_ssize_t = min(find(line, name, ord(" ")), end)
    argument: cython.Py_ssize_t = skip_spaces(line, name_end)
    while argument < end and letter(line, argument) == ord("-"):
        argument = next_word(line, argument)

    hot = has_at(line, start, b"./|../|~/|/tmp/|/var/tmp/|/dev/shm/")
    creates = spells(line, name, name_end, b"cp|mv|ln|touch|mkdir|tee|dd|vi|vim|nano|pico|emacs")
    if spells(line, name, name_end, b"cc|gcc|g++|clang|as|ld|make|wget|curl|tftp"):
        hot = creates = True
    elif spells(line, name, name_end, b"chmod|chown|nc|ncat|insmod|loadmodule|useradd|adduser"):
        hot = True
    elif spells(line, name, name_end, b"cd"):
        hot = has_at(line, argument, b"/etc|/bin|/sbin|/usr|/lib|/var|/dev|/proc|/boot|/root")
    elif spells(line, name, name_end, b"sh|bash|dash|ash|csh|tcsh|ksh|zsh"):
        findings.num_shells = plus(findings.num_shells, 1)
    elif spells(line, name, name_end, b"id|whoami"):
        talk.terminal.asked_identity = argument >= end
    elif spells(line, name, name_end, b"sudo|doas") or (
        spells(line, name, name_end, b"su") and (argument >= end or has_at(line, argument, b"root"))
    ):
        findings.su_attempted = min(findings.su_attempted + 1, MAX_SU_ATTEMPTED)

    redirect: cython.Py_ssize_t = find(line, start, ord(">"))
    if redirect < end and not has_at(line, skip_spaces(line, redirect + 1), b"&|/dev/null"):
        creates = True
    findings.hot = plus(findings.hot, hot)
    findings.num_file_creations = plus(findings.num_file_creations, creates)


def switches_user(line: LineRef, at: cython.Py_ssize_t) -> cython.bint:
    """Whether a command line is a proper way to a root prompt, here or on another system."""
    while at < line.length:
        end: cython.Py_ssize_t = command_end(line, at)
        name: cython.Py_ssize_t = program_start(line, skip_spaces(line, at), end)
        if spells(
            line,
            name,
            min(find(line, name, ord(" ")), end),
            b"su|sudo|doas|pkexec|run0|ksu|login|enable|ssh|telnet|rlogin|rsh|docker|podman|"
            b"kubectl|lxc|unshare|fakeroot|screen|tmux|cli|vtysh",
        ):
            return True
        at = end + 1
    return False


def command_end(line: LineRef, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    while at < line.length:
        byte: cython.int = letter(line, at)
        if byte in b";|" or (byte == ord("&") and letter(line, at - 1) != ord(">")):
            break
        at += 1
    return at


def program_start(
    line: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Where the program's own name starts, after any folders."""
    if word_is(line, start, b"exec|nohup|busybox"):
        start = next_word(line, start)
    name: cython.Py_ssize_t = start
    for at in range(start, min(find(line, start, ord(" ")), end)):
        if letter(line, at) == ord("/"):
            name = at + 1
    return name


def read_result(talk: Talk, line: LineRef) -> cython.void:
    findings = talk.findings
    if talk.terminal.asked_identity and (
        starts(line, b"uid=0(")
        or (starts(line, b"uid=") and contains(line, b" euid=0("))
        or spells(line, 0, line.length, b"root")
    ):
        talk.terminal.asked_identity = False
        become_root(talk)
    elif contains(
        line, b"not found|no such file|segmentation fault|illegal instruction|jumping to address"
    ):
        findings.num_compromised = plus(findings.num_compromised, 1)


def see_shell_prompt(talk: Talk, sign: cython.int) -> cython.void:
    terminal = cython.address(talk.terminal)
    if talk.awaiting_verdict:
        if sign == ord("#"):
            talk.findings.is_host_login = True
        accept(talk)
    # A ">" says nothing about the user: routers, programs and unfinished commands show it.
    if sign == ord("#"):
        talk.findings.logged_in = True
        become_root(talk)
    elif sign != ord(">"):
        talk.findings.logged_in = terminal.was_ordinary = True
        if not terminal.typed_ahead:
            terminal.explained = False


def become_root(talk: Talk) -> cython.void:
    findings = talk.findings
    terminal = cython.address(talk.terminal)
    was_root: cython.bint = findings.root_shell or talk.account == ROOT
    if terminal.was_ordinary and not terminal.explained and not was_root:
        findings.escalated = True
        findings.num_compromised = plus(findings.num_compromised, 1)
    reach_root(talk)
