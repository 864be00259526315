"""Rebuilds a terminal's lines from bytes: without telnet options and escapes, and as edited."""

import cython
from cython.cimports.idsd.flows.content.conversation import SideRef
from cython.cimports.idsd.flows.content.keys import KEY, LINE_END, PROTOCOL_BYTE
from cython.cimports.idsd.flows.content.line import append, letter, shorten

# Telnet commands (RFC 854).
IAC = cython.declare(cython.int, 255)
WILL = cython.declare(cython.int, 251)
SUBOPTION = cython.declare(cython.int, 250)
ERASE_LINE = cython.declare(cython.int, 248)
ERASE_CHARACTER = cython.declare(cython.int, 247)
SUBOPTION_END = cython.declare(cython.int, 240)

BELL = cython.declare(cython.int, 7)
ESCAPE = cython.declare(cython.int, 27)
DELETE = cython.declare(cython.int, 127)
CONTROL_C = cython.declare(cython.int, 3)
CONTROL_U = cython.declare(cython.int, 21)
CONTROL_W = cython.declare(cython.int, 23)

# An option state below these is a number of bytes still to drop.
AFTER_IAC = cython.declare(cython.int, 16)
AFTER_TWO_IACS = cython.declare(cython.int, 17)
IN_SUBOPTION = cython.declare(cython.int, 18)
IN_SUBOPTION_AFTER_IAC = cython.declare(cython.int, 19)
# Rlogin sends ff ff "ss" and eight bytes (RFC 1282).
WINDOW_SIZE_REST = cython.declare(cython.int, 9)

AFTER_ESCAPE = cython.declare(cython.int, 1)
IN_SEQUENCE = cython.declare(cython.int, 2)
IN_TITLE = cython.declare(cython.int, 3)


def apply_byte(side: SideRef, byte: cython.int) -> cython.int:
    """Applies one byte to the side's line, and returns its ByteKind."""
    if is_option(side, byte) or not byte:
        return PROTOCOL_BYTE
    after_return = side.after_return
    side.after_return = byte == ord("\r")
    if byte == ord("\n") and after_return:
        return PROTOCOL_BYTE
    if byte in b"\r\n":
        side.escape_state = 0
        return LINE_END
    if not is_escape(side, byte):
        edit(side, byte)
    return KEY


def is_option(side: SideRef, byte: cython.int) -> cython.bint:
    state: cython.int = side.option_state
    side.option_state = 0
    if state == AFTER_IAC:
        if byte == IAC:
            side.option_state = AFTER_TWO_IACS
        elif byte >= WILL:
            side.option_state = 1
        elif byte == SUBOPTION:
            side.option_state = IN_SUBOPTION
        elif byte in (ERASE_CHARACTER, ERASE_LINE):
            edit(side, DELETE if byte == ERASE_CHARACTER else CONTROL_U)
    elif state == IN_SUBOPTION:
        side.option_state = IN_SUBOPTION_AFTER_IAC if byte == IAC else IN_SUBOPTION
    elif state == IN_SUBOPTION_AFTER_IAC:
        side.option_state = 0 if byte == SUBOPTION_END else IN_SUBOPTION
    elif state == AFTER_TWO_IACS and byte == ord("s"):
        side.option_state = WINDOW_SIZE_REST
    elif 0 < state < AFTER_IAC:
        side.option_state = state - 1
    elif byte == IAC:
        side.option_state = AFTER_IAC
    else:
        return False
    return True


def is_escape(side: SideRef, byte: cython.int) -> cython.bint:
    state: cython.int = side.escape_state
    side.escape_state = 0
    if byte == ESCAPE:
        side.escape_state = AFTER_ESCAPE
    elif state == AFTER_ESCAPE:
        if byte in b"[O()":
            side.escape_state = IN_SEQUENCE
        elif byte == ord("]"):
            side.escape_state = IN_TITLE
    elif state == IN_SEQUENCE:
        if byte < ord("@"):
            side.escape_state = IN_SEQUENCE
        elif byte in b"Hf" and not side.is_client:  # the cursor leaves for another line
            side.line.length = 0
    elif state == IN_TITLE:
        side.escape_state = 0 if byte == BELL else IN_TITLE
    else:
        return False
    return True


def edit(side: SideRef, byte: cython.int) -> cython.void:
    line = cython.address(side.line)
    if ord(" ") <= byte < DELETE:
        append(line, byte)
    elif byte == ord("\t"):
        append(line, ord(" "))
    elif byte in (ord("\b"), DELETE):
        shorten(line, line.length - 1)
    elif byte in (CONTROL_C, CONTROL_U):
        line.length = 0
    elif byte == CONTROL_W:
        while letter(line, line.length - 1) == ord(" "):
            line.length -= 1
        while line.length and letter(line, line.length - 1) != ord(" "):
            line.length -= 1
