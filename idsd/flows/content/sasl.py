"""The credentials in SASL's PLAIN (RFC 4616) and LOGIN, as SMTP, POP3 and IMAP send them."""

import cython
from cython.cimports.idsd.flows.content.conversation import ConversationRef
from cython.cimports.idsd.flows.content.credentials import (
    decode_base64,
    of_message,
    read_pair,
)
from cython.cimports.idsd.flows.content.line import MAX_LINE, LineRef, find, next_word, word_is
from cython.cimports.idsd.flows.content.message import find_byte
from cython.cimports.idsd.flows.content.sasl import NAME, NOTHING, PASSWORD, PLAIN


def start(conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t) -> cython.void:
    """`at` is the mechanism's name, which the first response may follow."""
    conversation.name_digest = conversation.password_digest = 0
    conversation.dialogue.sasl_expects = (
        PLAIN if word_is(line, at, b"plain") else NAME if word_is(line, at, b"login") else NOTHING
    )
    if next_word(line, at) < line.length:
        read_response(conversation, line, next_word(line, at))


def read_response(
    conversation: ConversationRef, line: LineRef, at: cython.Py_ssize_t
) -> cython.void:
    expected: cython.int = conversation.dialogue.sasl_expects
    conversation.dialogue.sasl_expects = NOTHING
    if expected == NOTHING or find(line, at, ord(" ")) < line.length:  # a command instead
        return
    response = decode_base64(conversation, line, at)
    if expected == PLAIN:
        read_pair(conversation, response, find_byte(response, 0, 0) + 1, 0)
    elif expected == NAME:
        conversation.name_digest = of_message(response, 0, response.captured, True)
        conversation.dialogue.sasl_expects = PASSWORD
    elif line.length < MAX_LINE:
        conversation.password_digest = of_message(response, 0, response.captured, False)
