"""What KDD's two seconds cannot see: fading counts by source, by target and by both."""

import cython
from cython.cimports.idsd.common.address import Address, is_group, is_ipv4
from cython.cimports.idsd.common.hashing import hash_pair, mix
from cython.cimports.idsd.common.table import Table
from cython.cimports.idsd.features.context import Memory, MemoryRef, SurroundingsRef
from cython.cimports.idsd.features.outcome import OutcomeRef
from cython.cimports.idsd.flows.content.findings import HTTP, SSH, TLS
from cython.cimports.idsd.flows.flow import FlowRef
from cython.cimports.idsd.flows.packet import TCP, UDP, is_icmp
from cython.cimports.libc.math import expf

# A count falls to 1/e in this time. One probe in 10 s settles at 30, and 100 a second at 500.
SLOW_SECONDS = cython.declare(cython.double, 300)
FAST_SECONDS = cython.declare(cython.double, 5)
# Retries and health checks revisit a port, so it counts as new only this often.
NEW_AGAIN_SECONDS = cython.declare(cython.double, 600)
ANY_PORT = cython.declare(cython.int, 1 << 30)  # unlike every key of a port
FURTHER_SSH_TRY = cython.declare(cython.double, 0.3)  # the first of a connection counts as 1


class Context:
    def __init__(self, capacity: int) -> None:
        self.contacts = Table(capacity, cython.sizeof(Memory))
        self.pairs = Table(capacity, cython.sizeof(Memory))
        self.sweeps = Table(capacity, cython.sizeof(Memory))
        self.services = Table(capacity, cython.sizeof(Memory))
        self.targets = Table(capacity, cython.sizeof(Memory))

    def gather(
        self, flow: FlowRef, outcome: OutcomeRef, now: cython.double, around: SurroundingsRef
    ) -> cython.int:
        """Counts what is new of the connection, and points `around` at its counts."""
        if outcome.reply and outcome.source.refused_syn and not outcome.target.packets:
            self.blame_unseen_caller(outcome)
        port = port_key(flow, outcome)
        # A host's replies are kept apart from what it begins, lest a victim look like a scanner.
        source = outcome.source.host + outcome.reply
        pair = hash_pair(source, outcome.target.host)
        contact = mix(pair, port)
        sweep = mix(outcome.source.host, 2 * port + outcome.reply)
        self.contacts.expect(contact)
        self.pairs.expect(pair)
        self.sweeps.expect(sweep)
        around.service = fade(self.services.claim(mix(outcome.target.host, port)), now)
        around.target = fade(self.targets.claim(outcome.target.host), now)
        around.contact = fade(self.contacts.claim(contact), now)
        around.pair = fade(self.pairs.claim(pair), now)
        around.sweep = fade(self.sweeps.claim(sweep), now)
        if not flow.looked.ever:
            count_connection(flow, outcome, now, around)
        count_progress(flow, outcome, now, around)
        return self.count_unheard(flow, outcome, now, around)

    def count_unheard(
        self, flow: FlowRef, outcome: OutcomeRef, now: cython.double, around: SurroundingsRef
    ) -> cython.int:
        """TCP shows when a feed hides a host's answers. Datagrams to it then only seem to fail."""
        key = mix(outcome.source.host, ANY_PORT)
        around.unheard = 0
        if flow.protocol == TCP:
            if outcome.conversed and not outcome.target.packets and is_new_again(around.pair, now):
                fade(self.sweeps.claim(key), now).tried += 1
        elif around.sweep.failed:
            slot = self.sweeps.recall(key)
            if slot >= 0:
                around.unheard = fade(self.sweeps.item(slot), now).tried
        return 0

    def blame_unseen_caller(self, outcome: OutcomeRef) -> cython.int:
        """A feed of replies alone shows a scan as one host refusing another again and again.

        The first refusal keeps its sender, since one each from many hosts is a reflection flood.
        """
        refuser = outcome.source
        if self.pairs.recall(hash_pair(refuser.host + 1, outcome.target.host)) >= 0:
            outcome.source = outcome.target
            outcome.target = refuser
            outcome.reply = False
        return 0


def fade(item: cython.p_void, now: cython.double) -> MemoryRef:
    memory = cython.cast(MemoryRef, item)
    elapsed: cython.double = now - memory.faded_at
    is_new: cython.bint = memory.faded_at == 0
    memory.faded_at = now
    if is_new or elapsed <= 0:
        return memory
    slow: cython.float = expf(-elapsed / SLOW_SECONDS) if elapsed < 20 * SLOW_SECONDS else 0
    memory.tried *= slow
    memory.failed *= slow
    memory.nearby *= slow
    memory.in_a_row *= slow
    memory.alike *= slow
    memory.refused_logins *= slow
    memory.accepted_logins *= slow
    memory.stalled *= slow
    fast: cython.float = expf(-elapsed / FAST_SECONDS) if elapsed < 20 * FAST_SECONDS else 0
    memory.connections *= fast
    memory.failures *= fast
    memory.empties *= fast
    memory.same_size *= fast
    memory.packets *= fast
    memory.bytes *= fast
    memory.requests *= fast
    memory.repeats *= fast
    memory.copies *= fast
    memory.dns_answers *= fast
    memory.dns_errors *= fast
    return memory


def port_key(flow: FlowRef, outcome: OutcomeRef) -> cython.int:
    port: cython.int = outcome.source.port if is_icmp(flow.protocol) else outcome.target.port
    if flow.protocol == UDP and 33_434 <= port < 33_690:
        port = 33_434  # traceroute takes the next of these for each probe: one errand, not a scan
    protocol: cython.int = flow.protocol
    return protocol << 16 | port


def is_new_again(memory: MemoryRef, now: cython.double) -> cython.bint:
    if memory.counted_at and now - memory.counted_at <= NEW_AGAIN_SECONDS:
        return False
    memory.counted_at = now
    return True


def count_connection(
    flow: FlowRef, outcome: OutcomeRef, now: cython.double, around: SurroundingsRef
) -> cython.void:
    if is_new_again(around.contact, now):
        count_new_contact(flow, outcome, around)
    around.contact.has_answered |= outcome.conversed
    if flow.findings.application == HTTP and flow.digest:
        digest: cython.uint = flow.digest ^ flow.digest >> 32
        around.contact.copies += digest == around.contact.last_digest
        around.contact.last_digest = digest
    count_arrival(around.contact, flow, outcome)
    count_arrival(around.service, flow, outcome)
    around.target.connections += outcome.conversed


def count_new_contact(flow: FlowRef, outcome: OutcomeRef, around: SurroundingsRef) -> cython.void:
    if around.pair.tried < 0.5:
        around.target.failures += outcome.failed  # once for each source
    around.pair.tried += 1
    # To fail at a port that has answered before is an outage, and discovers nothing.
    is_probe: cython.bint = outcome.failed and not around.contact.has_answered
    is_probe = is_probe and not is_one_way_talk(flow, outcome)
    around.pair.failed += is_probe
    if (outcome.reply and flow.protocol != TCP) or is_group(outcome.target.address):
        return  # answers and errors go to whoever asked for them, and a group is no host

    around.sweep.tried += 1
    around.sweep.failed += is_probe
    if is_probe or outcome.empty:
        near: cython.double = closeness(outcome.target.address, around.sweep.last_host)
        around.sweep.nearby += near
        around.sweep.in_a_row = around.sweep.in_a_row + 1 if near == 1 else 1
        around.sweep.last_host = outcome.target.address
    around.sweep.alike += flow.first_size == around.sweep.last_size
    around.sweep.last_size = flow.first_size


def is_one_way_talk(flow: FlowRef, outcome: OutcomeRef) -> cython.bint:
    """A probe is one small datagram, perhaps repeated. Unanswered QUIC or media is not."""
    says_much: cython.bint = flow.first_size >= 1000 or outcome.source.packets - flow.repeats > 3
    is_udp: cython.bint = flow.protocol == UDP
    return is_udp and says_much


def closeness(one: Address, other: Address) -> cython.double:
    """1 within a /24 and a quarter within a /16; for IPv6, within a /64 and a /48."""
    differing: cython.ulonglong = one.high ^ other.high
    if is_ipv4(one) or is_ipv4(other):
        differing = (differing | (one.low ^ other.low) >> 8) << 8
    if differing == 0:
        return 1
    return 0.25 if differing >> 16 == 0 else 0


def count_arrival(memory: MemoryRef, flow: FlowRef, outcome: OutcomeRef) -> cython.void:
    memory.connections += 1
    memory.failures += outcome.failed
    memory.empties += outcome.empty
    if flow.first_size == memory.last_size:
        memory.same_size += 1
        # TLS's greetings are all alike, and so are requests that the feed hides.
        memory.repeats += flow.findings.application == HTTP and flow.first_size > 0
    memory.last_size = flow.first_size


def count_progress(
    flow: FlowRef, outcome: OutcomeRef, now: cython.double, around: SurroundingsRef
) -> cython.void:
    looked = cython.address(flow.looked)
    if outcome.failed or outcome.empty:
        packets: cython.double = max(outcome.source.packets - looked.sent, 0)
        if flow.logged:  # a row brings its whole life at once; only the last seconds' worth count
            packets *= FAST_SECONDS / max(flow.last_seen - flow.first_seen, FAST_SECONDS)
        around.target.packets += packets
        around.target.bytes += packets * outcome.source.payload / max(outcome.source.packets, 1)
    if flow.findings.application in (HTTP, TLS):
        around.contact.requests += flow.requests - looked.requests
        around.contact.repeats += flow.repeats - looked.repeats
        around.service.requests += flow.requests - looked.requests
        around.service.repeats += flow.repeats - looked.repeats
    if flow.findings.application == HTTP:
        around.contact.copies += flow.copies - looked.copies
    around.service.dns_answers += flow.dns_answers - looked.dns_answers
    around.service.dns_errors += flow.dns_errors - looked.dns_errors
    around.contact.stalled = regauge(
        around.contact.stalled,
        flow,
        looked.stalled | looked.dribbling,
        outcome.stalled | outcome.dribbling,
        now,
    )
    around.service.stalled = regauge(
        around.service.stalled, flow, looked.stalled, outcome.stalled, now
    )
    refused: cython.double = flow.findings.refused_logins - looked.refused_logins
    if refused and flow.findings.application == SSH:
        # An agent offers all its keys unasked, and from outside each looks like a password.
        refused = FURTHER_SSH_TRY * refused + (0 if looked.refused_logins else 1 - FURTHER_SSH_TRY)
    around.contact.refused_logins += refused
    around.sweep.refused_logins += refused
    around.service.refused_logins += refused
    accepted: cython.bint = flow.findings.accepted_login > looked.accepted_login
    around.contact.accepted_logins += accepted
    around.service.accepted_logins += accepted


def regauge(
    gauge: cython.double, flow: FlowRef, was: cython.bint, is_now: cython.bint, now: cython.double
) -> cython.double:
    """Counts connections stalled at once: each takes back its faded share when it moves on."""
    share: cython.double
    if flow.logged:  # its end is already known, so it adds what it would hold on average
        share = min((flow.last_seen - flow.first_seen) / SLOW_SECONDS, 1)
    else:
        share = expf((flow.first_seen - now) / SLOW_SECONDS) if was != is_now else 0
    return max(gauge + (is_now - was) * share, 0)
