"""Counts what a logged-in user types and what the shell answers."""

import cython
from cython.cimports.idsd.flows.content.conversation import ROOT, ConversationRef
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    contains,
    equals,
    find,
    has_at,
    letter,
    next_word,
    skip_spaces,
    starts,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import accept, count_root, names_access_file

MAX_SU_ATTEMPTED = cython.declare(cython.int, 2)  # as in the KDD data


def run_commands(
    conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t
) -> cython.void:
    findings = conversation.findings
    if names_access_file(line):
        findings.num_access_files = plus(findings.num_access_files, 1)
    if switches_user(line, at):
        conversation.terminal.root_explained = True
    conversation.terminal.asked_identity = False
    while at < line.length:
        end: cython.Py_ssize_t = command_end(line, at)
        run_command(conversation, line, skip_spaces(line, at), end)
        at = end + 1


def run_command(
    conversation: ConversationRef, line: LineRef, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.void:
    findings = conversation.findings
    name: cython.Py_ssize_t = program_start(line, start, end)
    name_end: cython.Py_ssize_t = min(find(line, name, ord(" ")), end)
    argument: cython.Py_ssize_t = skip_spaces(line, name_end)
    while argument < end and letter(line, argument) == ord("-"):
        argument = next_word(line, argument)

    hot = has_at(line, start, b"./|../|~/|/tmp/|/var/tmp/|/dev/shm/")
    creates = equals(line, name, name_end, b"cp|mv|ln|touch|mkdir|tee|dd|vi|vim|nano|pico|emacs")
    if equals(line, name, name_end, b"cc|gcc|g++|clang|as|ld|make|wget|curl|tftp"):
        hot = creates = True
    elif equals(line, name, name_end, b"chmod|chown|nc|ncat|insmod|loadmodule|useradd|adduser"):
        hot = True
    elif equals(line, name, name_end, b"cd"):
        hot = has_at(line, argument, b"/etc|/bin|/sbin|/usr|/lib|/var|/dev|/proc|/boot|/root")
    elif equals(line, name, name_end, b"sh|bash|dash|ash|csh|tcsh|ksh|zsh"):
        findings.num_shells = plus(findings.num_shells, 1)
    elif equals(line, name, name_end, b"id|whoami"):
        conversation.terminal.asked_identity = argument >= end
    elif equals(line, name, name_end, b"sudo|doas") or (
        equals(line, name, name_end, b"su") and (argument >= end or has_at(line, argument, b"root"))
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
        if equals(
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


def read_result(conversation: ConversationRef, line: LineRef) -> cython.void:
    findings = conversation.findings
    if conversation.terminal.asked_identity and (
        starts(line, b"uid=0(")
        or (starts(line, b"uid=") and contains(line, b" euid=0("))
        or equals(line, 0, line.length, b"root")
    ):
        conversation.terminal.asked_identity = False
        become_root(conversation)
    elif contains(
        line, b"not found|no such file|segmentation fault|illegal instruction|jumping to address"
    ):
        findings.num_compromised = plus(findings.num_compromised, 1)


def see_shell_prompt(conversation: ConversationRef, symbol: cython.int) -> cython.void:
    terminal = cython.address(conversation.terminal)
    if conversation.password_pending:
        if symbol == ord("#"):
            conversation.findings.is_host_login = True
        accept(conversation)
    # A ">" says nothing about the user: routers, programs and unfinished commands show it.
    if symbol == ord("#"):
        conversation.findings.logged_in = True
        become_root(conversation)
    elif symbol != ord(">"):
        conversation.findings.logged_in = terminal.was_ordinary = True
        if not terminal.typed_ahead:
            terminal.root_explained = False


def become_root(conversation: ConversationRef) -> cython.void:
    findings = conversation.findings
    terminal = cython.address(conversation.terminal)
    was_root: cython.bint = findings.root_shell or conversation.account == ROOT
    if terminal.was_ordinary and not terminal.root_explained and not was_root:
        findings.escalated = True
        findings.num_compromised = plus(findings.num_compromised, 1)
    count_root(conversation)
