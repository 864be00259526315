"""Pairs DNS queries with their responses: one row for each lookup, and one for each address."""

# Names from the headers are Any to mypy.
# mypy: warn-return-any=False

import secrets

import cython
from cython.cimports.idsd.common.address import same_address, store_address
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.common.views import Bytes
from cython.cimports.idsd.flows.covert.names import Name
from cython.cimports.idsd.flows.names.message import MessageRef
from cython.cimports.idsd.flows.names.resolutions import Asker, AskerRef, Latest, LatestRef
from cython.cimports.idsd.flows.observation import (
    DNS_NAME,
    LOOKUP,
    NAMED_ADDRESS,
    NO_RESPONSE,
    Observation,
    ObservationRef,
    turn_round,
    write_name,
)
from cython.cimports.idsd.flows.observer import Observer
from cython.cimports.idsd.flows.packet import PacketRef
from cython.cimports.idsd.flows.schedule import Schedule
from cython.cimports.libc.math import INFINITY

DNS_PORT = cython.declare(cython.int, 53)
MAX_WAITING = 16_384
ENTRIES = 32_768
# The limit for one client, without which each packet of a DNS flood would become a row.
# Lookups beyond it count as evictions of `waiting`.
LOOKUPS_PER_SECOND = cython.declare(cython.int, 1000)
RESPONSE_SECONDS = cython.declare(cython.double, 10)  # then a query counts as unanswered
ASKER_SECONDS = cython.declare(cython.double, 3600)
REPEAT_SECONDS = cython.declare(cython.double, 300)  # within this time an answer gives no new row
RETRY_SECONDS = cython.declare(cython.double, 30)  # a resolver works on a question for this long
FORWARD_SECONDS = cython.declare(cython.double, 2)  # and passes it on within this time


class Resolutions:
    """A query's row waits in `waiting` until its response comes, or its time is up.

    A response that nobody asked for is ignored, so that a forged one names no address. The
    exception is a client whose queries the feed does not show.
    """

    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.waiting = HashTable(MAX_WAITING, cython.sizeof(Observation))
        self.timers = Schedule(MAX_WAITING, 1)
        self.askers = HashTable(ENTRIES, cython.sizeof(Asker))
        self.questions = HashTable(ENTRIES, cython.sizeof(Latest))  # who last asked for a name
        self.given = HashTable(ENTRIES, cython.sizeof(Latest))  # by client and address: the name
        self.secret = secrets.randbits(64)
        self.next_due = INFINITY

    def asker_key(self, packet: PacketRef) -> cython.ulonglong:
        """For prefetching: where in `askers` a packet to or from a DNS server is likely to look."""
        return hash_host(self.secret, packet.src if packet.dst_port == DNS_PORT else packet.dst)

    def add(self, data: Bytes, packet: PacketRef, message: MessageRef, name: Name) -> cython.int:
        """`name` must have been split."""
        self.now = max(self.observer.sensor_clock.now, 1e-9)  # 0 is "never"
        client: cython.ulonglong = hash_host(self.secret, message.client)
        port: cython.ulonglong = packet.src_port if message.is_query else packet.dst_port
        key: cython.ulonglong = mix(
            hash_pair(hash_host(client, message.server), name.digest),
            port << 32 | cython.cast(cython.uint, message.transaction << 16 | message.query_type),
        )
        self.prefetch_entries(client, message, name)
        asker = cython.cast(AskerRef, self.askers.claim(client))
        if not message.is_response:
            asker.query.clock = self.now
            if is_flooding(asker, self.now):
                self.waiting.evicted += 1
            else:
                self.add_query(key, data, packet, message, name)
            return 0

        slot: cython.int = -1 if message.is_query else self.waiting.find(key)
        if slot >= 0:
            row = self.finish(slot, self.now)
            row.last = self.now - self.observer.sensor_clock.offset
            row.duration = max(row.last - row.start, 0)
        else:
            was_expected: cython.bint = message.is_query or not is_recent(
                cython.address(asker.query), self.now, ASKER_SECONDS
            )
            if not was_expected:
                return 0
            if is_flooding(asker, self.now):
                self.waiting.evicted += 1
                return 0
            row = self.observer.next_row(self.now, self.observer.turn)
            self.describe(row, data, packet, message, name)
        row.dns_answer = message.answer
        return self.add_addresses(row, message, name)

    def prefetch_entries(
        self, client: cython.ulonglong, message: MessageRef, name: Name
    ) -> cython.int:
        """Starts to load what `is_forwarded` and `add_addresses` will look up, side by side."""
        if message.is_query:
            server: cython.ulonglong = hash_host(self.secret, message.server)
            self.questions.prefetch_entry(hash_pair(client, name.domain_digest))
            self.questions.prefetch_entry(hash_pair(server, name.domain_digest))
            self.questions.prefetch_entry(mix(self.secret, name.digest))
        index: cython.int
        for index in range(message.address_count):
            self.given.prefetch_entry(hash_host(client, message.addresses[index]))
        return 0

    def add_query(
        self, key: cython.ulonglong, data: Bytes, packet: PacketRef, message: MessageRef, name: Name
    ) -> cython.int:
        if self.waiting.find(key) >= 0:  # sent again
            return 0
        if self.waiting.used == self.waiting.capacity:
            self.waiting.evicted += 1
            self.give_up(self.now)
        slot: cython.int = self.waiting.insert(key)
        self.timers.append(0, slot, self.now + RESPONSE_SECONDS)
        self.next_due = self.timers.due(0)
        row = cython.cast(ObservationRef, self.waiting.item(slot))
        row.clock = self.now
        return self.describe(row, data, packet, message, name)

    def describe(
        self, row: ObservationRef, data: Bytes, packet: PacketRef, message: MessageRef, name: Name
    ) -> cython.int:
        self.observer.describe(row, data, packet, LOOKUP)
        if not message.is_query:
            turn_round(row)
        write_name(row.name, cython.address(name.text[0]), name.length)
        row.name_source, row.code = DNS_NAME, message.query_type
        row.is_recursive = message.is_recursive
        row.is_forwarded = self.is_forwarded(message, name)
        return 0

    def is_forwarded(self, message: MessageRef, name: Name) -> cython.int:
        """Whether the client is a resolver that another host has just asked for this domain.

        A resolver may ask from another of its addresses, but then it does not ask for recursion.
        Two hosts that ask one resolver for a name at the same time both count as clients.
        """
        client: cython.ulonglong = hash_host(self.secret, message.client)
        server: cython.ulonglong = hash_host(self.secret, message.server)
        name_key: cython.ulonglong = mix(self.secret, name.digest)
        asked = found_in(self.questions, hash_pair(client, name.domain_digest))
        is_forwarded: cython.bint = is_recent(asked, self.now, RETRY_SECONDS)
        if not is_forwarded and not message.is_recursive:
            asked = found_in(self.questions, name_key)
            if is_recent(asked, self.now, FORWARD_SECONDS):
                is_forwarded = asked.digest not in (client, server)
        if not same_address(message.client, message.server):
            asked = cython.cast(
                LatestRef, self.questions.claim(hash_pair(server, name.domain_digest))
            )
            asked.clock = self.now
        if not is_forwarded and message.is_recursive:
            cython.cast(LatestRef, self.questions.claim(name_key))[0] = Latest(self.now, client)
        return is_forwarded

    def add_addresses(self, lookup: ObservationRef, message: MessageRef, name: Name) -> cython.int:
        client: cython.ulonglong = hash_host(self.secret, message.client)
        index: cython.int
        for index in range(message.address_count):
            address = message.addresses[index]
            given = cython.cast(LatestRef, self.given.claim(hash_host(client, address)))
            if given.digest != name.digest or not is_recent(given, self.now, REPEAT_SECONDS):
                given[0] = Latest(self.now, name.digest)
                row = self.observer.repeat(lookup, self.now)
                row.topic, row.start, row.duration = NAMED_ADDRESS, row.last, 0
                store_address(row.dst, address)
        return 0

    def finish(self, slot: cython.int, now: cython.double) -> ObservationRef:
        row = self.observer.repeat(cython.cast(ObservationRef, self.waiting.item(slot)), now)
        self.timers.remove(slot)
        self.waiting.release(slot)
        self.next_due = self.timers.due(0)
        return row

    def give_up(self, now: cython.double) -> cython.int:
        """Ends the lookup that has waited longest."""
        self.finish(self.timers.head(0), now).dns_answer = NO_RESPONSE
        return 0


def is_flooding(asker: AskerRef, now: cython.double) -> cython.bint:
    """Counts one more lookup, and returns whether the client is now over its limit."""
    second: cython.longlong = cython.cast(cython.longlong, now)
    asker.lookups = asker.lookups + 1 if asker.second == second else 1
    asker.second = second
    return asker.lookups > LOOKUPS_PER_SECOND


def found_in(table: HashTable, key: cython.ulonglong) -> LatestRef:
    slot: cython.int = table.find(key)
    return cython.cast(LatestRef, table.item(slot)) if slot >= 0 else cython.NULL


def is_recent(latest: LatestRef, now: cython.double, seconds: cython.double) -> cython.bint:
    return latest != cython.NULL and latest.clock > 0 and now - latest.clock < seconds
