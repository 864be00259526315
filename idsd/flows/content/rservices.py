"""rsh, rexec and the opening of rlogin: four fields that each end in a zero byte.

rlogin   (empty)      client's user   account    terminal/speed
rsh      error port   client's user   account    command
rexec    error port   account         password   command
"""

import cython
from cython.cimports.idsd.flows.content.conversation import (
    ROOT,
    ConversationRef,
    SideRef,
    skip_rest,
)
from cython.cimports.idsd.flows.content.findings import RLOGIN
from cython.cimports.idsd.flows.content.line import LineRef, append, find, number
from cython.cimports.idsd.flows.content.logins import (
    accept,
    count_root,
    name_account,
    read_password,
    refuse,
)
from cython.cimports.idsd.flows.content.shell import run_commands

REXEC_PORT = cython.declare(cython.int, 512)
RLOGIN_PORT = cython.declare(cython.int, 513)
FIELDS = cython.declare(cython.int, 4)
MAX_NAME = cython.declare(cython.int, 64)


def read_byte(conversation: ConversationRef, side: SideRef, byte: cython.int) -> cython.void:
    line = cython.address(side.line)
    fields: cython.int = conversation.terminal.fields
    if not side.is_client:
        # The server's first byte accepts or refuses. What follows is the command's own data.
        if fields == FIELDS and byte == 0:
            accept(conversation)
            if conversation.account == ROOT:
                count_root(conversation)
        elif fields == FIELDS and byte == 1:
            refuse(conversation)
        conversation.done = True
    elif fields == FIELDS:
        skip_rest(side)
    elif byte == 0:
        read_field(conversation, line)
        line.length = 0
    elif fields == FIELDS - 1 or (32 <= byte < 127 and line.length < MAX_NAME):
        append(line, byte)
    else:
        conversation.done = True


def read_field(conversation: ConversationRef, line: LineRef) -> cython.void:
    terminal = cython.address(conversation.terminal)
    terminal.fields += 1
    if terminal.fields == 1:
        terminal.has_error_port = line.length > 0
    elif not line.length:
        conversation.done = True
    elif terminal.fields == (2 if conversation.server_port == REXEC_PORT else 3):
        name_account(conversation, line, 0)
    elif terminal.fields == 3:
        read_password(conversation, line, 0)
    elif terminal.fields == FIELDS:
        has_speed: cython.bint = number(line, find(line, 0, ord("/")) + 1, 10) > 0
        is_terminal: cython.bint = has_speed and find(line, 0, ord(" ")) == line.length
        if conversation.server_port == RLOGIN_PORT or (is_terminal and not terminal.has_error_port):
            conversation.protocol = RLOGIN
            terminal.typed_lines = 1  # the name
        else:
            run_commands(conversation, line, 0)
        conversation.findings.application = conversation.protocol
