"""A terminal session over telnet or rlogin: its login, and then its shell.

A prompt has no line end, so it is read when the client starts to answer it.
"""

import cython
from cython.cimports.idsd.flows.content import shell
from cython.cimports.idsd.flows.content.conversation import ConversationRef, SideRef
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.keys import LINE_END, PROTOCOL_BYTE, apply_byte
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
from cython.cimports.idsd.flows.content.logins import accept, name_account, read_password, refuse
from cython.cimports.idsd.flows.content.prompts import (
    NAME_PROMPT,
    NO_PROMPT,
    PASSWORD_PROMPT,
    SHELL_PROMPT,
    is_shell_prompt,
    last_symbol,
    leading_prompt,
    login_prompt,
)

WELCOME_LINES = cython.declare(cython.int, 4)  # this many after a password mean a login
LOGIN_LINES = cython.declare(cython.int, 2)  # a name and a password


def read_byte(conversation: ConversationRef, side: SideRef, byte: cython.int) -> cython.void:
    line = cython.address(side.line)
    was_empty: cython.bint = line.length == 0
    byte_kind: cython.int = apply_byte(side, byte)
    if side.is_client and was_empty and byte_kind != PROTOCOL_BYTE:
        read_prompt(conversation)
    if byte_kind != LINE_END:
        return
    if side.is_client:
        read_typed(conversation, line)
    else:
        if line.length:
            read_output(conversation, line)
        conversation.terminal.prompt_end = 0
    line.length = 0


def finish(conversation: ConversationRef) -> cython.void:
    read_prompt(conversation)
    if conversation.server.line.length and not conversation.terminal.prompt_end:
        read_output(conversation, cython.address(conversation.server.line))


def read_prompt(conversation: ConversationRef) -> cython.void:
    terminal = cython.address(conversation.terminal)
    line = cython.address(conversation.server.line)
    if terminal.prompt_end:
        return
    prompt: cython.int = login_prompt(line) if last_symbol(line) == ord(":") else NO_PROMPT
    if prompt != NO_PROMPT:
        if conversation.password_pending:  # being asked again is a refusal in any language
            refuse(conversation)
        if prompt == PASSWORD_PROMPT and conversation.findings.logged_in:
            terminal.root_explained = True  # su or sudo, under whatever alias
    elif is_shell_prompt(line):
        prompt = SHELL_PROMPT
        shell.see_shell_prompt(conversation, last_symbol(line))
        terminal.typed_ahead = False
    else:
        if conversation.password_pending and terminal.lines_since_password >= WELCOME_LINES:
            accept(conversation)
        return
    terminal.asked = prompt
    terminal.prompt_end = line.length


def read_typed(conversation: ConversationRef, line: LineRef) -> cython.void:
    terminal = cython.address(conversation.terminal)
    if not conversation.server.seen and not conversation.findings.logged_in:
        read_typed_alone(conversation, line)
    if terminal.asked == NAME_PROMPT:
        name_account(conversation, line, 0)
    elif terminal.asked == PASSWORD_PROMPT:
        read_password(conversation, line, 0)
    elif conversation.findings.logged_in or terminal.typed_lines >= LOGIN_LINES:
        shell.run_commands(conversation, line, 0)
    if terminal.asked == NO_PROMPT:
        terminal.typed_ahead = True
    terminal.asked = NO_PROMPT
    terminal.typed_lines = plus(terminal.typed_lines, 1)


def read_typed_alone(conversation: ConversationRef, line: LineRef) -> cython.void:
    """With only the client visible, a user name in place of a command implies a refusal."""
    terminal = cython.address(conversation.terminal)
    if terminal.typed_lines % LOGIN_LINES:
        read_password(conversation, line, 0)
        return
    if terminal.typed_lines:
        if word_hash(line, 0) != terminal.name_hash and not word_is(line, 0, b"root|admin|guest"):
            conversation.findings.logged_in = True
            return
        refuse(conversation)
    name_account(conversation, line, 0)
    terminal.name_hash = word_hash(line, 0)


def read_output(conversation: ConversationRef, line: LineRef) -> cython.void:
    terminal = cython.address(conversation.terminal)
    prompt_end: cython.Py_ssize_t = terminal.prompt_end
    unseen_answer: cython.bint = terminal.typed_ahead or not conversation.client.seen
    if (
        not prompt_end
        and unseen_answer
        and (conversation.findings.logged_in or conversation.password_pending)
    ):
        prompt_end = leading_prompt(line)
        if prompt_end:
            shell.see_shell_prompt(conversation, letter(line, prompt_end - 2))
            if not conversation.client.seen:
                shell.run_commands(conversation, line, prompt_end)
    if not conversation.findings.logged_in:
        read_login_output(conversation, line)
    elif not prompt_end:
        shell.read_result(conversation, line)
    elif shell.switches_user(line, prompt_end):
        terminal.root_explained = True  # only the echo shows a command recalled or completed


def read_login_output(conversation: ConversationRef, line: LineRef) -> cython.void:
    terminal = cython.address(conversation.terminal)
    prompt: cython.int = login_prompt(line)
    follows_password: cython.bint = (
        conversation.password_pending and not terminal.lines_since_password
    )
    terminal.lines_since_password = plus(terminal.lines_since_password, 1)
    if starts(line, b"last login|last failed login|last successful|there was |there were "):
        accept(conversation)
    elif contains(line, b"login incorrect"):
        refuse(conversation)
    elif prompt != NO_PROMPT:
        if conversation.password_pending:
            refuse(conversation)
        if prompt == PASSWORD_PROMPT:
            conversation.password_pending = True
            terminal.lines_since_password = 0
        elif not conversation.client.seen or terminal.typed_ahead:
            name_account(conversation, line, skip_spaces(line, find(line, 0, ord(":")) + 1))
    elif follows_password and contains(
        line, b"incorrect|invalid|failed|failure|denied|wrong|bad password|not on system console"
    ):
        refuse(conversation)
