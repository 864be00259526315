"""Names each connection's responder, and says whether DNS supports that name."""

import cython
import numpy as np
from cython.cimports.idsd.common.address import Address, load_address
from cython.cimports.idsd.common.lookahead import ROWS_AHEAD, Lookahead
from cython.cimports.idsd.common.table import Words
from cython.cimports.idsd.common.views import prefetch
from cython.cimports.idsd.common.world.domains import PRIVATE_NAME
from cython.cimports.idsd.common.world.domains import name_id as id_of
from cython.cimports.idsd.features.ahead import prefetch_later_row
from cython.cimports.idsd.features.names.peers import Choice, ChoiceRef, Described, DescribedRef
from cython.cimports.idsd.features.names.rows import (
    Answer,
    AnswerRef,
    ClientRef,
    KeyedRows,
    Support,
    SupportRef,
    TextRef,
    home_key,
)
from cython.cimports.idsd.flows.observation import (
    CONNECTION,
    DNS_NAME,
    LOOKUP,
    NAMED_ADDRESS,
    NAMES_UNSEEN,
    SUPPORTED,
    UNCHECKED,
    UNSUPPORTED,
    ObservationRef,
    Observations,
    is_proxied,
    name_length,
)
from cython.cimports.libc.string import memcmp

from idsd.common.world.domains import known_domains
from idsd.features.names.rows import ANSWER, CLIENT, SUPPORT, TEXT

DAY = cython.declare(cython.double, 86_400)
ANSWER_SECONDS = cython.declare(cython.double, 30 * 86_400)  # devices keep an address for weeks
SHARED_ANSWER_SECONDS = cython.declare(cython.double, 86_400)  # of an answer to another client
# For this long after its first lookup, a client may still use answers from before the capture.
CACHED_SECONDS = cython.declare(cython.double, 600)
# A client with this many unsupported keys in a day, and at least half as many as supported ones,
# also uses a resolver that the sensor cannot read. It is then not checked for a week.
MIN_HIDDEN_KEYS = cython.declare(cython.int, 4)
HIDDEN_SECONDS = cython.declare(cython.double, 7 * 86_400)
DESCRIBED_NAMES = cython.declare(cython.int, 1 << 15)  # a cache, by the name's ID
CHOICES = cython.declare(cython.int, 1 << 18)  # a ring, by the connection's ID


class PeerNames:
    """A connection keeps the name that it gave itself. One that gave none gets the name of the
    latest DNS answer that gave its address to its client, or else to any client.
    """

    def __init__(self, max_answers: int, max_clients: int, secret: int) -> None:
        self.domains = known_domains()
        self.texts = KeyedRows(max(max_answers // 4, 16), TEXT, 1, secret)
        self.answers = KeyedRows(max_answers, ANSWER, 4, secret)
        self.supports = KeyedRows(max(max_answers // 2, 16), SUPPORT, 3, secret)
        self.clients = KeyedRows(max_clients, CLIENT, 2, secret)
        self.choices = np.zeros(CHOICES * cython.sizeof(Choice), np.uint8)
        self.described = np.zeros(DESCRIBED_NAMES * cython.sizeof(Described), np.uint8)
        self.lookahead = Lookahead()
        self.last_named = 0  # when the feed last showed any name

    def add(self, rows: Observations) -> None:
        """Writes into the rows."""
        name_ids: Words = np.zeros(len(rows) + ROWS_AHEAD, np.ulonglong)
        later: cython.Py_ssize_t
        with cython.nogil:
            self.write_ids(rows, name_ids)
            for later in range(len(rows) + ROWS_AHEAD):
                if later < len(rows):
                    prefetch(self.description_of(name_ids[later + ROWS_AHEAD]))
                    if self.last_named:
                        prefetch_later_row(cython.address(rows[later]))
                    self.write_key(cython.address(rows[later]), name_ids[later])
                    self.prefetch(cython.address(rows[later]), name_ids[later])
                if later < ROWS_AHEAD:
                    continue
                row: ObservationRef = cython.address(rows[later - ROWS_AHEAD])
                if row.topic == CONNECTION:
                    if self.last_named or row.name_source:
                        self.name_connection(row)
                elif row.topic == NAMED_ADDRESS:
                    self.add_answer(row, name_ids[later - ROWS_AHEAD])

    def write_ids(self, rows: Observations, name_ids: Words) -> cython.int:
        """Of the rows that name a peer. A lookup's addresses follow it, and share its name."""
        before: cython.Py_ssize_t = -1
        at: cython.Py_ssize_t
        for at in range(len(rows)):
            row: ObservationRef = cython.address(rows[at])
            prefetch(row[ROWS_AHEAD].name)
            prefetch(cython.address(row[ROWS_AHEAD].topic))
            if row.topic == NAMED_ADDRESS or (
                row.name_source and row.topic in (CONNECTION, LOOKUP)
            ):
                if before >= 0 and not memcmp(rows[before].name, row.name, cython.sizeof(row.name)):
                    name_ids[at] = name_ids[before]
                else:
                    name_ids[at] = id_of(row.name, name_length(row))
                before = at
        return 0

    def description_of(self, name_id: cython.ulonglong) -> DescribedRef:
        place: cython.Py_ssize_t = (name_id & (DESCRIBED_NAMES - 1)) * cython.sizeof(Described)
        return cython.cast(DescribedRef, cython.address(self.described[place]))

    def choice_of(self, row: ObservationRef) -> ChoiceRef:
        place: cython.Py_ssize_t = (row.id & (CHOICES - 1)) * cython.sizeof(Choice)
        return cython.cast(ChoiceRef, cython.address(self.choices[place]))

    def prefetch(self, row: ObservationRef, name_id: cython.ulonglong) -> cython.int:
        """Starts to load what a row will soon need."""
        is_answer: cython.bint = row.topic == NAMED_ADDRESS
        if not self.last_named or not (is_answer or row.topic == CONNECTION):
            return 0
        asker = home_key(row.src, row.tenant)
        key = Answer(load_address(row.dst), Address(0, 0), 0, 0, 0, 0)
        if is_answer:
            self.texts.prefetch(self.lookahead, cython.address(name_id))
        else:
            prefetch(self.choice_of(row))
        if is_answer or not row.name_source:
            self.answers.prefetch(self.lookahead, cython.address(key))
            key.client = asker
            self.answers.prefetch(self.lookahead, cython.address(key))
        if is_answer or (row.name_source and row.first):
            support = Support(key.address, row.peer_key, 0)
            self.supports.prefetch(self.lookahead, cython.address(support))
        self.clients.prefetch(self.lookahead, cython.address(asker))
        return 0

    def write_key(self, row: ObservationRef, name_id: cython.ulonglong) -> cython.int:
        if not name_id or not row.name_source or not row.name[0]:
            return 0
        described = self.description_of(name_id)
        domain = cython.address(described.domain)
        if described.name_id != name_id:
            described.name_id = name_id
            length: cython.int = name_length(row)
            self.domains.describe(row.name, length, domain)
            if domain.traits & PRIVATE_NAME and ord("0") <= row.name[length - 1] <= ord("9"):
                domain.start, domain.id = 0, name_id  # an address, asked of a proxy
        row.peer_key, row.key_at = domain.id, domain.start
        row.popularity, row.name_traits = domain.popularity, domain.traits
        return 0

    def add_answer(self, row: ObservationRef, name_id: cython.ulonglong) -> cython.int:
        self.last_named = row.last
        text = cython.cast(TextRef, self.texts.claim(cython.address(name_id), row.last))
        text.peer_key, text.key_at, text.name = row.peer_key, row.key_at, row.name
        text.last = row.last
        text.popularity, text.name_traits = row.popularity, row.name_traits

        address, asker = load_address(row.dst), home_key(row.src, row.tenant)
        self.note_answer(address, asker, name_id, row.last)
        self.note_answer(address, Address(0, 0), name_id, row.last)
        support = Support(address, row.peer_key, 0)
        cython.cast(
            SupportRef, self.supports.claim(cython.address(support), row.last)
        ).last = row.last
        client = cython.cast(ClientRef, self.clients.claim(cython.address(asker), row.last))
        client.first, client.last = min(client.first or row.last, row.last), row.last
        return 0

    def note_answer(
        self, address: Address, client: Address, name_id: cython.ulonglong, time: cython.double
    ) -> cython.int:
        key = Answer(address, client, 0, 0, 0, 0)
        answer = cython.cast(AnswerRef, self.answers.claim(cython.address(key), time))
        if answer.name_id != name_id:
            answer.earlier_name_id, answer.name_id, answer.since = answer.name_id, name_id, time
        answer.last = time
        return 0

    def name_connection(self, row: ObservationRef) -> cython.int:
        choice = self.choice_of(row)
        if row.first and choice.connection == row.id:  # of an earlier input
            choice.connection = 0
        is_chosen: cython.bint = not row.first and choice.connection == row.id
        name_id: cython.ulonglong = 0
        if row.name_source:
            self.last_named = row.last
            is_checked: cython.bint = is_chosen and not choice.name_id
            row.name_support = choice.name_support if is_checked else self.check_name(row)
            if row.name_support == UNSUPPORTED:
                row.peer_key = row.popularity = row.name_traits = 0
        else:
            asker = home_key(row.src, row.tenant)
            name_id = choice.name_id if is_chosen else 0
            name_id = name_id or self.answered_name(load_address(row.dst), asker, row.start)
            if not name_id or not self.take_text(row, name_id):
                client = cython.cast(ClientRef, self.clients.find(cython.address(asker)))
                row.name_support = self.support_without_answer(client, row.last)
                return 0
        if not row.final:
            choice[0] = Choice(row.id, name_id, row.name_support)
        return 0

    def answered_name(
        self, address: Address, client: Address, start: cython.double
    ) -> cython.ulonglong:
        """The ID of the name, or 0."""
        key = Answer(address, Address(0, 0), 0, 0, 0, 0)
        shared = cython.cast(AnswerRef, self.answers.find(cython.address(key)))
        if not shared:
            return 0
        key.client = client
        answer = cython.cast(AnswerRef, self.answers.find(cython.address(key)))
        if not answer or start - answer.last > ANSWER_SECONDS:
            if start - shared.last > SHARED_ANSWER_SECONDS:
                return 0
            answer = shared
        if start < answer.since and answer.earlier_name_id:
            return answer.earlier_name_id
        return answer.name_id

    def take_text(self, row: ObservationRef, name_id: cython.ulonglong) -> cython.int:
        """Returns whether the name is still known."""
        text = cython.cast(TextRef, self.texts.find(cython.address(name_id)))
        if not text:
            return False
        row.name, row.peer_key, row.key_at = text.name, text.peer_key, text.key_at
        row.popularity, row.name_traits = text.popularity, text.name_traits
        row.name_source, row.name_support = DNS_NAME, SUPPORTED
        return True

    def check_name(self, row: ObservationRef) -> cython.int:
        """The client chooses the name that it sends, so only DNS can vouch for it."""
        if is_proxied(row):
            return SUPPORTED
        key = Support(load_address(row.dst), row.peer_key, 0)
        support = cython.cast(SupportRef, self.supports.find(cython.address(key)))
        is_supported: cython.bint = support != cython.NULL
        is_supported = is_supported and row.start - support.last <= ANSWER_SECONDS
        asker = home_key(row.src, row.tenant)
        client = cython.cast(ClientRef, self.clients.find(cython.address(asker)))
        if client and row.last - client.first >= CACHED_SECONDS:
            count_key(client, row, is_supported)
        return SUPPORTED if is_supported else self.support_without_answer(client, row.last)

    def support_without_answer(self, client: ClientRef, now: cython.double) -> cython.int:
        if now - self.last_named > DAY:
            return NAMES_UNSEEN
        if not client or now - client.last > DAY or now - client.first < CACHED_SECONDS:
            return UNCHECKED
        return UNCHECKED if now < client.hidden_until else UNSUPPORTED


def count_key(client: ClientRef, row: ObservationRef, is_supported: cython.bint) -> cython.void:
    if abs(row.last - client.day_began) > DAY:
        client.day_began, client.supported, client.unsupported = row.last, 0, 0
    bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (row.peer_key & 63)
    if is_supported:
        client.supported |= bit
    elif not client.unsupported & bit:
        client.unsupported |= bit
        keys: cython.int = count_bits(client.unsupported)
        if keys >= MIN_HIDDEN_KEYS and 2 * keys >= count_bits(client.supported):
            client.hidden_until = row.last + HIDDEN_SECONDS


def count_bits(bits: cython.ulonglong) -> cython.int:
    count: cython.int = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count
