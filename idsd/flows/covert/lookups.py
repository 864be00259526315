"""Picks the lookups that may carry data or seek a generated domain: one row for each new name."""

import secrets

import cython
from cython.cimports.idsd.common.address import Address, same_address
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.covert.lookups import (
    Domain,
    DomainRef,
    Question,
    QuestionRef,
    Resolver,
    ResolverRef,
    asks_for_data,
)
from cython.cimports.idsd.flows.covert.names import Name, Spelling
from cython.cimports.idsd.flows.names.message import AAAA, A, MessageRef
from cython.cimports.idsd.flows.names.resolutions import Resolutions
from cython.cimports.idsd.flows.observation import (
    ADDRESS_ANSWER,
    DATA_ANSWER,
    ENCODED_NAME,
    KEY_NAME,
    LISTED_ANSWER,
    LONG_DATA,
    MISSING_DOMAIN,
    NO_ANSWER,
    NO_SUCH_NAME,
    PLAIN_NAME,
    SERVICE_NAME,
    SUBDOMAIN,
    ObservationRef,
    turn_round,
    write_name,
)
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import PacketRef

NAMES = 262_144
ENTRIES = 32_768
ADDRESSES = 4096  # few, since each web connection looks here
REPEAT_SECONDS = cython.declare(cython.double, 86_400)  # after this pause a name is new again
VISIT_SECONDS = cython.declare(cython.double, 86_400)
RETRY_SECONDS = cython.declare(cython.double, 30)  # a resolver works on a question for this long
FORWARD_SECONDS = cython.declare(cython.double, 2)  # and passes it on within this time
RESOLVER_DOMAINS = cython.declare(cython.int, 4)  # a host that handles so many is a resolver
TKEY = cython.declare(cython.int, 249)  # the query type that negotiates a key (RFC 2930)
IPV4_PARTS = cython.declare(cython.int, 4)
# Characters that look encoded.
MIN_DATA = cython.declare(cython.int, 10)  # in a lookup of an address
CLEAR_DATA = cython.declare(cython.int, 16)  # with digits or symbols; twice as many without
MAX_DIGEST = cython.declare(cython.int, 64)  # SHA-256, in two labels
MIN_DATA_IN_DOMAIN = cython.declare(cython.int, 20)
MAX_GENERATED_LABEL = cython.declare(cython.int, 40)
MIN_GENERATED_LABEL = cython.declare(cython.int, 5)
# The share of a client's latest new domains that must be missing. Crawlers meet dead ones too.
MIN_FAILURES_IF_RANDOM = cython.declare(cython.double, 0.2)
MIN_FAILURES_IF_WORDS = cython.declare(cython.double, 0.6)
SHARE_STEP = cython.declare(cython.double, 0.1)


class Lookups:
    """Leaves out what only the sensor can tell: repeats, forwarded copies and visited web sites.

    A name under a domain gets its row when it is first seen, so it needs no response. The row
    tells how the domain answered last. A bare domain gets a row when it turns out to be missing.
    """

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.name = Name()
        self.resolutions = Resolutions(observer)
        self.names = HashTable(NAMES, cython.sizeof(cython.double))
        self.questions = HashTable(ENTRIES, cython.sizeof(Question))
        self.domains = HashTable(ENTRIES, cython.sizeof(Domain))
        self.failure_shares = HashTable(ENTRIES, cython.sizeof(cython.double))
        self.resolvers = HashTable(ENTRIES, cython.sizeof(Resolver))
        self.addresses = HashTable(ADDRESSES, cython.sizeof(cython.ulonglong))
        self.secret = secrets.randbits(64)

    def add(self, data: Bytes, packet: PacketRef, message: MessageRef) -> cython.int:
        self.now = max(self.observer.sensor_clock.now, 1e-9)  # 0 is "never"
        self.name.split()
        if self.name.length:
            self.resolutions.add(data, packet, message, self.name)
        if message.query_type == TKEY:
            return self.add_subdomain(data, packet, message, False)
        if self.name.is_service:
            # Only through a resolver is a name sure to reach the owner of its domain.
            return self.has_resolver(message) or self.add_subdomain(data, packet, message, False)
        if message.is_query:
            self.note_resolver(message)
        is_bare: cython.bint = self.name.is_bare_domain()
        owner = cython.declare(Spelling)
        owner.encoded = 0
        if is_bare or self.name.length - self.name.domain_at >= MIN_DATA_IN_DOMAIN:
            end: cython.int = self.name.suffix_at if self.name.is_listed else self.name.length
            self.name.spell(self.name.domain_at, end, cython.address(owner))
        may_be_generated: cython.bint = is_bare and not asks_for_data(message.query_type)
        if owner.encoded > (MAX_GENERATED_LABEL if may_be_generated else MIN_DATA_IN_DOMAIN):
            return self.add_subdomain(data, packet, message, True)
        if not is_bare:
            return self.add_subdomain(data, packet, message, False)
        if self.name.suffix_at - self.name.domain_at > MIN_GENERATED_LABEL:
            return self.add_domain(data, packet, message, owner.encoded > 0)
        return 0

    def add_subdomain(
        self, data: Bytes, packet: PacketRef, message: MessageRef, under_suffix: cython.bint
    ) -> cython.int:
        """If the registered domain itself looks like data, its suffix or the root is counted."""
        parent_at: cython.int = self.name.domain_at
        parent: cython.ulonglong = self.name.domain_digest
        if under_suffix:
            parent_at = self.name.suffix_at if self.name.is_listed else self.name.length
            parent = self.name.suffix_digest if self.name.is_listed else 0
        spelling = cython.declare(Spelling)
        self.name.spell(0, parent_at, cython.address(spelling))
        wants_data: cython.bint = asks_for_data(message.query_type)
        size: cython.int = spelling.encoded
        if wants_data and spelling.address_parts < IPV4_PARTS:
            size += spelling.words
        is_long: cython.bint = spelling.encoded >= LONG_DATA
        if size < (1 if wants_data else MIN_DATA) or (spelling.has_service_label and not is_long):
            return 0

        key: cython.ulonglong = mix(self.secret, parent)
        domain = cython.cast(DomainRef, self.domains.claim(key))
        if message.answer != NO_ANSWER and (
            domain.answer != LISTED_ANSWER or message.answer in (ADDRESS_ANSWER, DATA_ANSWER)
        ):
            domain.answer = message.answer  # a block list's many misses must not change this
        if message.answer == ADDRESS_ANSWER and message.address_count:
            visit = self.addresses.claim(hash_host(self.secret, message.addresses[0]))
            cython.cast(cython.p_ulonglong, visit)[0] = key
        if self.is_forwarded(message, parent) or not self.is_new(message):
            return 0
        is_visited: cython.bint = domain.visited_at and self.now - domain.visited_at < VISIT_SECONDS
        if (is_visited or self.name.is_web_site) and not wants_data and not is_long:
            return 0

        form: cython.int = PLAIN_NAME
        is_digest: cython.bint = spelling.starts_with_digest and spelling.encoded <= MAX_DIGEST
        if is_digest or (spelling.holds_domain and not is_long):
            form = KEY_NAME
        elif spelling.mixed >= CLEAR_DATA or spelling.encoded >= 2 * CLEAR_DATA:
            form = ENCODED_NAME
        if self.name.is_service or message.query_type == TKEY:
            if form != ENCODED_NAME:
                return 0
            form = SERVICE_NAME
        row = self.start_row(data, packet, message, SUBDOMAIN, parent_at)
        row.data_size, row.first_size, row.dns_answer = size, self.name.length, domain.answer
        row.name_form, row.wants_data = form, wants_data
        return 0

    def add_domain(
        self, data: Bytes, packet: PacketRef, message: MessageRef, is_random: cython.bint
    ) -> cython.int:
        if self.is_forwarded(message, self.name.domain_digest) or message.answer == NO_ANSWER:
            return 0
        # A mail server asks for the MX record first, and then the name is no longer new.
        if not self.is_new(message) or message.query_type not in (A, AAAA):
            return 0
        client: cython.ulonglong = hash_host(self.secret, message.client)
        share = cython.cast(cython.p_double, self.failure_shares.claim(client))
        is_missing: cython.bint = message.answer == NO_SUCH_NAME
        share[0] += SHARE_STEP * (is_missing - share[0])
        if is_missing and share[0] >= (
            MIN_FAILURES_IF_RANDOM if is_random else MIN_FAILURES_IF_WORDS
        ):
            row = self.start_row(data, packet, message, MISSING_DOMAIN, self.name.domain_at)
            row.name_form = ENCODED_NAME if is_random else PLAIN_NAME
        return 0

    def note_resolver(self, message: MessageRef) -> cython.int:
        host = hash_host(self.secret, message.server if message.is_recursive else message.client)
        resolver = cython.cast(ResolverRef, self.resolvers.claim(host))
        if resolver.domain != self.name.domain_digest and resolver.domains < RESOLVER_DOMAINS:
            resolver.domain = self.name.domain_digest
            resolver.domains += 1
        return 0

    def has_resolver(self, message: MessageRef) -> cython.int:
        host = hash_host(self.secret, message.server if message.is_recursive else message.client)
        return cython.cast(ResolverRef, self.resolvers.claim(host)).domains >= RESOLVER_DOMAINS

    def is_forwarded(self, message: MessageRef, domain: cython.ulonglong) -> cython.int:
        """Whether the client is a resolver at work for another host.

        It may ask for only a part of the name (RFC 9156), and from another of its addresses.
        """
        client: cython.ulonglong = hash_host(self.secret, message.client)
        name_key: cython.ulonglong = mix(self.secret + 1, self.name.digest)
        domain_key: cython.ulonglong = mix(self.secret, domain)
        is_forwarded: cython.bint = (
            self.was_asked(hash_pair(client, domain), client, RETRY_SECONDS)
            or self.was_asked(name_key, client, FORWARD_SECONDS)
            or (not message.is_recursive and self.was_asked(domain_key, client, RETRY_SECONDS))
        )
        question = Question(self.now, client)
        if not same_address(message.client, message.server):
            server_key = hash_pair(hash_host(self.secret, message.server), domain)
            cython.cast(QuestionRef, self.questions.claim(server_key))[0] = question
        if message.is_query and not is_forwarded:
            cython.cast(QuestionRef, self.questions.claim(name_key))[0] = question
            if message.is_recursive:
                cython.cast(QuestionRef, self.questions.claim(domain_key))[0] = question
        return is_forwarded

    def was_asked(
        self, key: cython.ulonglong, client: cython.ulonglong, seconds: cython.double
    ) -> cython.int:
        """Whether another client has lately asked for it."""
        slot: cython.int = self.questions.find(key)
        if slot < 0:
            return False
        question = cython.cast(QuestionRef, self.questions.item(slot))
        return question.client != client and self.now - question.clock < seconds

    def is_new(self, message: MessageRef) -> cython.int:
        key = hash_pair(hash_host(self.secret, message.client), self.name.digest)
        asked_at = cython.cast(cython.p_double, self.names.claim(key))
        is_new: cython.bint = not asked_at[0] or self.now - asked_at[0] > REPEAT_SECONDS
        asked_at[0] = self.now
        return is_new

    def note_visit(self, server: Address) -> cython.int:
        """Takes the start of a web connection. Nobody visits the addresses that a tunnel gives."""
        if self.addresses.used:
            slot: cython.int = self.addresses.find(hash_host(self.secret, server))
            if slot >= 0:
                key = cython.cast(cython.p_ulonglong, self.addresses.item(slot))[0]
                cython.cast(DomainRef, self.domains.claim(key)).visited_at = self.now
        return 0

    def start_row(
        self,
        data: Bytes,
        packet: PacketRef,
        message: MessageRef,
        topic: cython.int,
        domain_at: cython.int,
    ) -> ObservationRef:
        row: ObservationRef = self.observer.message(data, packet, topic)
        if not same_address(packet.src, message.client):
            turn_round(row)
        row.is_recursive = message.is_recursive
        if domain_at < self.name.length:
            domain = cython.address(self.name.text[domain_at])
            write_name(row.name, domain, self.name.length - domain_at)
        return row
