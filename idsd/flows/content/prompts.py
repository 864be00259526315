"""What the prompts of login programs and shells look like."""

import cython
from cython.cimports.idsd.flows.content.line import LineRef, contains, digit, find, letter, starts
from cython.cimports.idsd.flows.content.prompts import NAME_PROMPT, NO_PROMPT, PASSWORD_PROMPT


def login_prompt(line: LineRef) -> cython.int:
    """The Prompt for credentials that a line holds, with or without its answer."""
    if contains(line, b"password:|password :|password for "):
        return NO_PROMPT if contains(line, b"new |current|old ") else PASSWORD_PROMPT
    if contains(line, b"login:|login :|username:|user name:|user:"):
        return NO_PROMPT if starts(line, b"last ") else NAME_PROMPT
    return NO_PROMPT


def last_symbol(line: LineRef) -> cython.int:
    last: cython.int = letter(line, line.length - 1)
    return letter(line, line.length - 2) if last == ord(" ") else last


def is_shell_prompt(line: LineRef) -> cython.bint:
    """Whether a line at which the server has stopped to wait is a shell's prompt."""
    symbol: cython.int = last_symbol(line)
    before: cython.int = letter(
        line, line.length - (2 if letter(line, line.length - 1) == symbol else 3)
    )
    if symbol == ord("#"):
        return before not in b"#=-*"  # a progress bar, or a database's prompt
    if symbol == ord("%"):
        return digit(before, 10) < 0 or leading_prompt(line) > 0  # or else a percentage
    return symbol in b"$>"


def leading_prompt(line: LineRef) -> cython.Py_ssize_t:
    """The length of the shell prompt that a line starts with, or else 0.

    Stricter than is_shell_prompt, since any line of a file may start with "# ".
    """
    start: cython.Py_ssize_t = find(line, 0, ord("]")) if letter(line, 0) == ord("[") else 0
    end: cython.Py_ssize_t = find(line, start, ord(" "))
    symbol: cython.int = letter(line, end - 1)
    if end == line.length:
        return 0
    if symbol == ord("#"):
        return end + 1 if find(line, 0, ord("@")) < end or starts(line, b"bash-|sh-") else 0
    return end + 1 if symbol in b"$%" and digit(letter(line, 0), 10) < 0 else 0
