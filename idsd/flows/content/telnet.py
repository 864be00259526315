"""A terminal session over telnet or rlogin: its login, and then its shell.

A prompt has no line end, so it is read when the client starts to answer it.
"""

import cython
from cython.cimports.idsd.flows.content import shell
from cython.cimports.idsd.flows.content.conversation import SideRef, Talk
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.keys import LINE_END, PROTOCOL_BYTE, press
from cython.cimports.idsd.flows.content.line import (
    LineRef,
    contains,
    find,
    letter,
    skip_spaces,
    starts,
    word_hash,
    word_is,
)
from cython.cimports.idsd.flows.content.logins import accept, name_account, refuse
from cython.cimports.idsd.flows.content.prompts import (
    NAME_PROMPT,
    NO_PROMPT,
    PASSWORD_PROMPT,
    SHELL_PROMPT,
    is_shell_prompt,
    last_sign,
    leading_prompt,
    login_prompt,
)

WELCOME_LINES = cython.declare(cython.int, 4)  # after a password, more lines than any refusal has
LOGIN_LINES = cython.declare(cython.int, 2)  # a name and a password


def read_byte(talk: Talk, side: SideRef, byte: cython.int) -> cython.void:
    line = cython.address(side.line)
    was_empty: cython.bint = line.length == 0
    stroke: cython.int = press(side, byte)
    if side.is_client and was_empty and stroke != PROTOCOL_BYTE:
        read_prompt(talk)
    if stroke != LINE_END:
        return
    if side.is_client:
        read_typed(talk, line)
    else:
        if line.length:
            read_output(talk, line)
        talk.terminal.prompt_end = 0
    line.length = 0


def finish(talk: Talk) -> cython.void:
    read_prompt(talk)
    if talk.server.line.length and not talk.terminal.prompt_end:
        read_output(talk, cython.address(talk.server.line))


def read_prompt(talk: Talk) -> cython.void:
    terminal = cython.address(talk.terminal)
    line = cython.address(talk.server.line)
    if terminal.prompt_end:
        return
    prompt: cython.int = login_prompt(line) if last_sign(line) == ord(":") else NO_PROMPT
    if prompt != NO_PROMPT:
        if talk.awaiting_verdict:  # being asked again is a refusal in any language
            refuse(talk)
        if prompt == PASSWORD_PROMPT and talk.findings.logged_in:
            terminal.explained = True  # su or sudo, under whatever alias
    elif is_shell_prompt(line):
        prompt = SHELL_PROMPT
        shell.see_shell_prompt(talk, last_sign(line))
        terminal.typed_ahead = False
    else:
        if talk.awaiting_verdict and terminal.lines_since_password >= WELCOME_LINES:
            accept(talk)
        return
    terminal.asked = prompt
    terminal.prompt_end = line.length


def read_typed(talk: Talk, line: LineRef) -> cython.void:
    terminal = cython.address(talk.terminal)
    if not talk.server.seen and not talk.findings.logged_in:
        read_typed_alone(talk, line)
    if terminal.asked == NAME_PROMPT:
        name_account(talk, line, 0)
    elif terminal.asked != PASSWORD_PROMPT and (
        talk.findings.logged_in or terminal.typed_lines >= LOGIN_LINES
    ):
        shell.run_commands(talk, line, 0)
    if terminal.asked == NO_PROMPT:
        terminal.typed_ahead = True
    terminal.asked = NO_PROMPT
    terminal.typed_lines = plus(terminal.typed_lines, 1)


def read_typed_alone(talk: Talk, line: LineRef) -> cython.void:
    """With the server out of sight, a name where a command is due shows a refusal."""
    terminal = cython.address(talk.terminal)
    if terminal.typed_lines % LOGIN_LINES:
        return
    if terminal.typed_lines:
        if word_hash(line, 0) != terminal.name_hash and not word_is(line, 0, b"root|admin|guest"):
            talk.findings.logged_in = True
            return
        refuse(talk)
    name_account(talk, line, 0)
    terminal.name_hash = word_hash(line, 0)


def read_output(talk: Talk, line: LineRef) -> cython.void:
    terminal = cython.address(talk.terminal)
    prompt_end: cython.Py_ssize_t = terminal.prompt_end
    unseen_answer: cython.bint = terminal.typed_ahead or not talk.client.seen
    if not prompt_end and unseen_answer and (talk.findings.logged_in or talk.awaiting_verdict):
        prompt_end = leading_prompt(line)
        if prompt_end:
            shell.see_shell_prompt(talk, letter(line, prompt_end - 2))
            if not talk.client.seen:
                shell.run_commands(talk, line, prompt_end)
    if not talk.findings.logged_in:
        read_login_output(talk, line)
    elif not prompt_end:
        shell.read_result(talk, line)
    elif shell.switches_user(line, prompt_end):
        terminal.explained = True  # only the echo shows a command recalled or completed


def read_login_output(talk: Talk, line: LineRef) -> cython.void:
    terminal = cython.address(talk.terminal)
    prompt: cython.int = login_prompt(line)
    follows_password: cython.bint = talk.awaiting_verdict and not terminal.lines_since_password
    terminal.lines_since_password = plus(terminal.lines_since_password, 1)
    if starts(line, b"last login|last failed login|last successful|there was |there were "):
        accept(talk)
    elif contains(line, b"login incorrect"):
        refuse(talk)
    elif prompt != NO_PROMPT:
        if talk.awaiting_verdict:
            refuse(talk)
        if prompt == PASSWORD_PROMPT:
            talk.awaiting_verdict = True
            terminal.lines_since_password = 0
        elif not talk.client.seen or terminal.typed_ahead:
            name_account(talk, line, skip_spaces(line, find(line, 0, ord(":")) + 1))
    elif follows_password and contains(
        line, b"incorrect|invalid|failed|failure|denied|wrong|bad password|not on system console"
    ):
        refuse(talk)
