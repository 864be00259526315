"""Infers how an SSH login (RFC 4252) went from the sizes of its encrypted segments.

Cipher and MAC add the same to every packet, so sizes are measured against the `unit`: the size
of the service request and of its acceptance, with which every login starts. Of all that a server
says during a login, only "success" is smaller than the unit. In case success shares a segment
with other packets or is not visible, traffic that no login produces counts as success too.
"""

import cython
from cython.cimports.idsd.flows.content.conversation import MAX_REPLY_SIZES, Talk
from cython.cimports.idsd.flows.content.findings import plus

BLOCK = cython.declare(cython.int, 16)  # success is this much smaller than the unit,
CHACHA_UNIT = cython.declare(
    cython.int, 44
)  # but for Dropbear's ChaCha20, which pads it by half a block more
LARGEST_PLAIN_UNIT = cython.declare(cython.int, 96)  # with HMAC-SHA-512
LARGEST_UNIT = cython.declare(cython.int, 100)  # the same as encrypt-then-MAC
MIN_PACKET = cython.declare(cython.int, 24)
PASSWORD_MARGIN = cython.declare(
    cython.int, 24
)  # over the unit: a password request has at least this, "none" at most
REFUSAL_MARGIN = cython.declare(cython.int, 64)  # over the unit: a refusal that lists every method
FULL_SEGMENT = cython.declare(
    cython.int, 1200
)  # what follows one of these is the rest of the same packet
MAX_LOGIN_BULK = cython.declare(cython.int, 32768)
MANY_TRIES = cython.declare(
    cython.int, 20
)  # more keys than a real user offers, so no need to wait for the end


def read_encrypted(talk: Talk, from_client: cython.bint, size: cython.int) -> cython.void:
    ssh = cython.address(talk.ssh)
    continues: cython.bint = ssh.last_size >= FULL_SEGMENT and ssh.last_from_client == from_client
    ssh.last_size = size
    ssh.last_from_client = from_client
    if size >= FULL_SEGMENT:
        ssh.bulk += size
    if ssh.bulk > MAX_LOGIN_BULK:
        log_in(talk)
    elif continues or size < MIN_PACKET:
        return
    elif from_client:
        read_request(talk, size)
    else:
        read_reply(talk, size)
    if not talk.done and refused_tries(talk) >= MANY_TRIES:
        finish(talk)


def finish(talk: Talk) -> cython.void:
    findings = talk.findings
    findings.refused_logins = max(findings.refused_logins, plus(0, refused_tries(talk)))


def read_request(talk: Talk, size: cython.int) -> cython.void:
    ssh = cython.address(talk.ssh)
    talk.client.ssh_segments = plus(talk.client.ssh_segments, 1)
    # A list of extensions may come before the service request.
    if talk.client.ssh_segments <= 2 and may_be_unit(size) and (not ssh.unit or size < ssh.unit):
        ssh.unit = size
        return
    if size == ssh.unit:  # Paramiko asks for the service before each try
        return
    if not ssh.first_request_size:
        # Without a unit, the service request and "none" came in one segment, as from Dropbear.
        ssh.first_request_size = size if ssh.unit else PASSWORD_MARGIN
        if ssh.first_request_size <= ssh.unit + PASSWORD_MARGIN:
            return

    # During a login a small packet answers a prompt, and then the same request comes again.
    if ssh.small_pending and size != ssh.request_size:
        log_in(talk)
    small: cython.int = (ssh.unit or CHACHA_UNIT) + (0 if talk.server.seen else PASSWORD_MARGIN)
    ssh.small_pending = size < small
    if not ssh.small_pending:
        ssh.request_size = size
        ssh.requests = plus(ssh.requests, 1)


def read_reply(talk: Talk, size: cython.int) -> cython.void:
    ssh = cython.address(talk.ssh)
    if not ssh.service_accepted and precedes_login(talk, size):
        return
    if size <= ssh.unit - BLOCK or (ssh.unit == CHACHA_UNIT and size < CHACHA_UNIT):
        log_in(talk)
        return
    if ssh.small_pending and size > ssh.unit + REFUSAL_MARGIN:
        log_in(talk)
        return
    ssh.small_pending = False
    for index in range(MAX_REPLY_SIZES):
        if ssh.reply_sizes[index] in (0, size):
            ssh.reply_sizes[index] = size
            ssh.reply_counts[index] = plus(ssh.reply_counts[index], 1)
            return
    log_in(talk)  # a login has only a few kinds of reply


def precedes_login(talk: Talk, size: cython.int) -> cython.bint:
    """Whether a reply is the server's list of extensions or its acceptance of the service."""
    ssh = cython.address(talk.ssh)
    talk.server.ssh_segments = plus(talk.server.ssh_segments, 1)
    if ssh.unit and ssh.first_request_size:  # the acceptance shared a segment with the list
        ssh.service_accepted = True
        return size == ssh.unit
    # Unless the client has shown otherwise, this is the acceptance and a refusal in one segment.
    is_pair: cython.bint = size == LARGEST_PLAIN_UNIT and talk.client.seen > 0 and size != ssh.unit
    if may_be_unit(size) and not is_pair:
        ssh.service_accepted = True
        ssh.unit = min(size, ssh.unit or size)
        return size == ssh.unit
    ssh.service_accepted = talk.server.ssh_segments > 2 and ssh.unit > 0
    return not ssh.service_accepted


def may_be_unit(size: cython.int) -> cython.bint:
    """Whether some cipher and MAC give a service request this size."""
    return size % 4 == 0 and (40 <= size <= 72 or size in (LARGEST_PLAIN_UNIT, LARGEST_UNIT))


def refused_tries(talk: Talk) -> cython.int:
    ssh = cython.address(talk.ssh)
    if not talk.server.seen:
        return ssh.requests
    if not ssh.reply_sizes[0]:
        return 0
    # All refusals have one size, so they are the commonest reply.
    refusals: cython.int = 0
    for index in range(MAX_REPLY_SIZES):
        if ssh.reply_sizes[index] <= ssh.unit + REFUSAL_MARGIN:
            refusals = max(refusals, ssh.reply_counts[index])
    # Most clients first ask which methods there are. That refusal may hide behind a banner.
    asked_methods: cython.bint = ssh.first_request_size <= ssh.unit + PASSWORD_MARGIN
    if asked_methods and ssh.reply_sizes[0] <= ssh.unit + REFUSAL_MARGIN:
        refusals -= 1
    return max(refusals, 1)


def log_in(talk: Talk) -> cython.void:
    talk.findings.logged_in = talk.findings.accepted_login = talk.done = True
