"""Infers how an SSH login (RFC 4252) went from the sizes of its encrypted segments.

Cipher and MAC add the same to every packet, so sizes are measured against `service_size`: that
of the service request and of its acceptance, with which every login starts. Of all that a server
says during a login, only "success" is smaller than that. In case success shares a segment
with other packets or is not visible, traffic that no login produces counts as success too.
"""

import cython
from cython.cimports.idsd.flows.content.conversation import MAX_REPLY_SIZES, ConversationRef
from cython.cimports.idsd.flows.content.findings import plus
from cython.cimports.idsd.flows.content.logins import count_acceptance

# Bytes by which "success" is smaller than the service size.
BLOCK = cython.declare(cython.int, 16)
# The service size with ChaCha20, where Dropbear pads "success" by half a block more.
CHACHA_SERVICE_SIZE = cython.declare(cython.int, 44)
MAX_PLAIN_SERVICE_SIZE = cython.declare(cython.int, 96)  # with HMAC-SHA-512
MAX_SERVICE_SIZE = cython.declare(cython.int, 100)  # with its encrypt-then-MAC variant
MIN_PACKET = cython.declare(cython.int, 24)
# Bytes over the service size: a password request has at least this, "none" at most.
PASSWORD_MARGIN = cython.declare(cython.int, 24)
REFUSAL_MARGIN = cython.declare(cython.int, 64)  # the same, for the longest refusal
# Bytes over the service size: OpenSSH pads its answer to a prompt up to this.
ANSWER_MARGIN = cython.declare(cython.int, 40)
# What follows a segment of this many bytes is the rest of the same packet.
FULL_SEGMENT = cython.declare(cython.int, 1200)
MAX_LOGIN_BULK = cython.declare(cython.int, 32768)
# More keys than a real user offers, so no need to wait for the end.
MANY_TRIES = cython.declare(cython.int, 20)


def read_encrypted(
    conversation: ConversationRef, from_client: cython.bint, size: cython.int
) -> cython.void:
    ssh = cython.address(conversation.ssh)
    continues: cython.bint = ssh.last_size >= FULL_SEGMENT and ssh.last_from_client == from_client
    ssh.last_size = size
    ssh.last_from_client = from_client
    if size >= FULL_SEGMENT:
        ssh.bulk += size
    if ssh.bulk > MAX_LOGIN_BULK:
        log_in(conversation)
    elif continues or size < MIN_PACKET:
        return
    elif from_client:
        read_request(conversation, size)
    else:
        read_reply(conversation, size)
    if not conversation.done and refused_tries(conversation) >= MANY_TRIES:
        finish(conversation)


def finish(conversation: ConversationRef) -> cython.void:
    findings = conversation.findings
    findings.refused_logins = max(findings.refused_logins, plus(0, refused_tries(conversation)))
    findings.guesses = findings.refused_logins


def read_request(conversation: ConversationRef, size: cython.int) -> cython.void:
    ssh = cython.address(conversation.ssh)
    conversation.client.ssh_segments = plus(conversation.client.ssh_segments, 1)
    # A list of extensions may come before the service request.
    if (
        conversation.client.ssh_segments <= 2
        and may_be_service_size(size)
        and (not ssh.service_size or size < ssh.service_size)
    ):
        ssh.service_size = size
        return
    if size == ssh.service_size:  # Paramiko asks for the service before each try
        return
    if not ssh.first_request_size:
        # With no service size, that request and "none" shared a segment, as from Dropbear.
        ssh.first_request_size = size if ssh.service_size else PASSWORD_MARGIN
        if ssh.first_request_size <= ssh.service_size + PASSWORD_MARGIN:
            return

    # During a login a small packet answers a prompt, and then the same request comes again.
    if ssh.small_pending and size != ssh.request_size:
        log_in(conversation)
    small: cython.int = (ssh.service_size or CHACHA_SERVICE_SIZE) + (
        0 if conversation.server.seen else PASSWORD_MARGIN
    )
    ssh.small_pending = size < small
    answers_prompt: cython.bint = (
        ssh.awaits_answer and size < ssh.request_size and size <= ssh.service_size + ANSWER_MARGIN
    )
    ssh.awaits_answer = not answers_prompt and may_ask_for_prompt(conversation, size)
    if not ssh.small_pending:
        ssh.request_size = size
        ssh.requests = plus(ssh.requests, not answers_prompt)


def may_ask_for_prompt(conversation: ConversationRef, size: cython.int) -> cython.bint:
    """A keyboard-interactive request (RFC 4256) is 24 bytes longer than "none", before padding."""
    more: cython.int = size - conversation.ssh.first_request_size
    return more == 24 if conversation.ssh.service_size == CHACHA_SERVICE_SIZE else more in (16, 32)


def read_reply(conversation: ConversationRef, size: cython.int) -> cython.void:
    ssh = cython.address(conversation.ssh)
    if not ssh.service_accepted and precedes_login(conversation, size):
        return
    if size <= ssh.service_size - BLOCK or (
        ssh.service_size == CHACHA_SERVICE_SIZE and size < CHACHA_SERVICE_SIZE
    ):
        log_in(conversation)
        return
    if ssh.small_pending and size > ssh.service_size + REFUSAL_MARGIN:
        log_in(conversation)
        return
    ssh.small_pending = False
    for index in range(MAX_REPLY_SIZES):
        if ssh.reply_sizes[index] in (0, size):
            ssh.reply_sizes[index] = size
            ssh.reply_counts[index] = plus(ssh.reply_counts[index], 1)
            return
    log_in(conversation)  # a login has only a few kinds of reply


def precedes_login(conversation: ConversationRef, size: cython.int) -> cython.bint:
    """Whether a reply is the server's list of extensions or its acceptance of the service."""
    ssh = cython.address(conversation.ssh)
    conversation.server.ssh_segments = plus(conversation.server.ssh_segments, 1)
    if ssh.service_size and ssh.first_request_size:  # the acceptance shared a segment with the list
        ssh.service_accepted = True
        return size == ssh.service_size
    # Unless the client has shown otherwise, this is the acceptance and a refusal in one segment.
    is_pair: cython.bint = (
        size == MAX_PLAIN_SERVICE_SIZE and conversation.client.seen > 0 and size != ssh.service_size
    )
    if may_be_service_size(size) and not is_pair:
        ssh.service_accepted = True
        ssh.service_size = min(size, ssh.service_size or size)
        return size == ssh.service_size
    ssh.service_accepted = conversation.server.ssh_segments > 2 and ssh.service_size > 0
    return not ssh.service_accepted


def may_be_service_size(size: cython.int) -> cython.bint:
    """Whether some cipher and MAC give a service request this size."""
    return size % 4 == 0 and (
        40 <= size <= 72 or size in (MAX_PLAIN_SERVICE_SIZE, MAX_SERVICE_SIZE)
    )


def refused_tries(conversation: ConversationRef) -> cython.int:
    ssh = cython.address(conversation.ssh)
    if not conversation.server.seen:
        return ssh.requests
    if not ssh.reply_sizes[0]:
        return 0
    # All refusals have one size, so they are the commonest reply.
    refusals: cython.int = 0
    for index in range(MAX_REPLY_SIZES):
        if ssh.reply_sizes[index] <= ssh.service_size + REFUSAL_MARGIN:
            refusals = max(refusals, ssh.reply_counts[index])
    # Most clients first ask which methods there are. That refusal may hide behind a banner.
    asked_methods: cython.bint = ssh.first_request_size <= ssh.service_size + PASSWORD_MARGIN
    if asked_methods and ssh.reply_sizes[0] <= ssh.service_size + REFUSAL_MARGIN:
        refusals -= 1
    if ssh.requests:  # a prompt may have the size of a refusal, but is part of the same try
        refusals = min(refusals, ssh.requests)
    return max(refusals, 1)


def log_in(conversation: ConversationRef) -> cython.void:
    count_acceptance(conversation.findings)
    conversation.done = True
