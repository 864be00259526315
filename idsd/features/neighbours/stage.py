"""Follows ARP, neighbour discovery and DHCP, to tell a forger from a failover or a moved lease."""

import secrets

import cython
import numpy as np
from cython.cimports.idsd.common.address import (
    Address,
    ipv4,
    is_group,
    is_ipv4,
    load_address,
    same_address,
    store_address,
    store_big_endian,
    subnet_of,
)
from cython.cimports.idsd.common.hashing import hash_host, hash_pair, mix
from cython.cimports.idsd.common.table import HashTable
from cython.cimports.idsd.features.ahead import prefetch_later_ends
from cython.cimports.idsd.features.neighbours.stage import (
    MAX_ANSWERERS,
    DecayingRef,
    Exchange,
    ExchangeRef,
    Holder,
    HolderRef,
    MeasuredRef,
    MeasuredRows,
    Offer,
    OfferRef,
    Station,
    StationRef,
    item_arrays,
    measured_array,
)
from cython.cimports.idsd.features.routers import Routers
from cython.cimports.idsd.flows.observation import (
    CONNECTION,
    DHCP_OFFER,
    LOCAL_ORIGINATOR,
    LOCAL_RESPONDER,
    NEIGHBOUR_ANSWER,
    NEIGHBOUR_QUESTION,
    ROUTER_OFFER,
    ObservationRef,
    Observations,
)
from cython.cimports.idsd.flows.packet import UDP
from cython.cimports.libc.math import exp

from idsd.common.saved import Arrays, group, nested
from idsd.common.table import TableUse, restore_tables, save_tables
from idsd.features.columns import Values

MEASURED = np.asarray(measured_array()).dtype
TABLE_ENTRIES = 65_536
ANSWER_SECONDS = cython.declare(cython.double, 1)  # a later answer is unasked
COPY_SECONDS = cython.declare(cython.double, 0.05)  # a mirror may show a frame twice
ASKED_AGAIN_SECONDS = cython.declare(cython.double, 600)  # after this pause a question is new
OWNER_SECONDS = cython.declare(cython.double, 3600)  # an owner or a server counts for this long
# Decay times. A host's own cache asks again every 15 s or more, and a forger repeats sooner.
CLAIM_SECONDS = cython.declare(cython.double, 20)
CHANGE_SECONDS = cython.declare(cython.double, 30)
SWEEP_SECONDS = cython.declare(cython.double, 300)
ESTABLISHED_SECONDS = cython.declare(cython.double, 600)  # a server's lead over a newcomer
VRRP = cython.declare(cython.int, 112)  # the IP protocol, which CARP uses too
HSRP_PORT = cython.declare(cython.int, 1985)
HSRP6_PORT = cython.declare(cython.int, 2029)


class Neighbours:
    """A forged claim names somebody else's address, so the row that shows one is rewritten.

    Its source becomes the forger's own address, or the unspecified one, and its target the
    address that was forged.
    """

    def __init__(self) -> None:
        self.stations = HashTable(TABLE_ENTRIES, cython.sizeof(Station))
        self.holders = HashTable(TABLE_ENTRIES, cython.sizeof(Holder))
        self.exchanges = HashTable(TABLE_ENTRIES, cython.sizeof(Exchange))
        self.offers = HashTable(TABLE_ENTRIES, cython.sizeof(Offer))
        self.secret = secrets.randbits(64)
        self.routers = Routers(self.secret)

    def tables(self) -> dict[str, TableUse]:
        return {"mac_addresses": self.stations.use(), "neighbour_addresses": self.holders.use()}

    def save(self) -> Arrays:
        secret = np.array([self.secret], np.uint64)
        tables = save_tables(self.saved_tables(), item_arrays())
        return {"hash_key": secret, **tables, **nested({"routers": self.routers.save()})}

    def restore(self, saved: Arrays) -> None:
        self.secret = saved["hash_key"].item()
        restore_tables(self.saved_tables(), saved)
        self.routers = Routers(self.secret)
        self.routers.restore(group(saved, "routers"))

    def saved_tables(self) -> dict[str, object]:
        return {
            "stations": self.stations,
            "holders": self.holders,
            "exchanges": self.exchanges,
            "offers": self.offers,
        }

    def measure(self, rows: Observations) -> Values:
        measured = np.zeros(len(rows), MEASURED)
        out: MeasuredRows = measured
        at: cython.Py_ssize_t
        with cython.nogil:
            for at in range(len(rows)):
                row: ObservationRef = cython.address(rows[at])
                prefetch_later_ends(row)
                if row.topic == CONNECTION:
                    if row.first:
                        self.note_forwarding(
                            row.src_mac, load_address(row.src), row.local & LOCAL_ORIGINATOR
                        )
                        self.note_forwarding(
                            row.dst_mac, load_address(row.dst), row.local & LOCAL_RESPONDER
                        )
                    if row.protocol == VRRP or (
                        row.protocol == UDP and row.dst_port in (HSRP_PORT, HSRP6_PORT)
                    ):
                        self.note_failover(row)
                    continue
                if not mac_of(row.src_mac):  # a forger may leave the frame's source blank
                    row.src_mac = row.claimed_mac
                if not mac_of(row.src_mac):
                    continue
                if row.topic == NEIGHBOUR_QUESTION:
                    self.note_question(row, cython.address(out[at]))
                elif row.topic == NEIGHBOUR_ANSWER:
                    self.note_answer(row, cython.address(out[at]))
                elif row.topic in (ROUTER_OFFER, DHCP_OFFER):
                    self.note_offer(row, cython.address(out[at]))
        return {name: measured[name] for name in MEASURED.names or ()}

    def station(self, mac: cython.ulonglong, address: Address) -> StationRef:
        return cython.cast(
            StationRef, self.stations.claim(mix(self.secret, mac * 2 + is_ipv4(address)))
        )

    def exchange(self, asker: Address, asked: Address) -> ExchangeRef:
        key = hash_pair(hash_host(self.secret, asker), hash_host(self.secret, asked))
        return cython.cast(ExchangeRef, self.exchanges.claim(key))

    def note_forwarding(
        self, mac: cython.p_const_uchar, address: Address, is_home: cython.bint
    ) -> cython.int:
        # An IPv6 host has a link-local and a private address beside its public one.
        if (
            not mac_of(mac)
            or mac[0] & 1
            or is_unspecified(address)
            or (is_home and not is_ipv4(address))
        ):
            return 0
        return self.routers.note_packet(mac_of(mac), address)

    def note_failover(self, row: ObservationRef) -> cython.int:
        """One election moves addresses of both versions of IP."""
        end: cython.int
        for end in range(2 if row.dst_packets else 1):
            mac = mac_of(row.dst_mac) if end else mac_of(row.src_mac)
            self.station(mac, ipv4(0)).runs_failover = mac != 0
            self.station(mac, Address(0, 0)).runs_failover = mac != 0
        return 0

    def note_question(self, row: ObservationRef, out: MeasuredRef) -> cython.int:
        asker, asked = load_address(row.src), load_address(row.dst)
        if is_unspecified(asker):
            return 0  # a host checks that an address is free
        station = self.station(mac_of(row.src_mac), asker)
        exchange = self.exchange(asker, asked)
        is_new: cython.bint = (
            not exchange.asked_at or row.clock - exchange.asked_at > ASKED_AGAIN_SECONDS
        )
        exchange.asked_at, exchange.asker = row.clock, mac_of(row.src_mac)
        # A router asks for absent neighbours whenever anyone sends them a packet.
        is_router: cython.bint = self.routers.has(mac_of(row.src_mac), asker)
        if is_new and not is_router and not same_address(asker, asked):
            exchange.is_answered = False
            out.neighbours_missed = add(cython.address(station.missed), 1, row.clock, SWEEP_SECONDS)
        return self.note_claim(row, False, out)

    def note_answer(self, row: ObservationRef, out: MeasuredRef) -> cython.int:
        claimed, told = load_address(row.src), load_address(row.dst)
        exchange = self.exchange(told, claimed)
        is_asked: cython.bint = (
            exchange.asked_at and row.clock - exchange.asked_at <= ANSWER_SECONDS
        )
        if is_asked and not exchange.is_answered:
            exchange.is_answered = True
            add(
                cython.address(self.station(exchange.asker, told).missed),
                -3,
                row.clock,
                SWEEP_SECONDS,
            )
        # A failover announces its address to all, not to one host.
        is_announcement: cython.bint = (
            same_address(claimed, told) or is_group(told) or is_unspecified(told)
        )
        if not is_asked and not (is_announcement and row.dst_mac[0] & 1):
            is_copy: cython.bint = row.clock - exchange.unasked.clock < COPY_SECONDS
            out.unasked_claims = add(
                cython.address(exchange.unasked), not is_copy, row.clock, CLAIM_SECONDS
            )
        return self.note_claim(row, is_asked, out)

    def note_claim(
        self, row: ObservationRef, is_asked: cython.bint, out: MeasuredRef
    ) -> cython.int:
        claimed, mac = load_address(row.src), mac_of(row.claimed_mac)
        holder = cython.cast(
            HolderRef, self.holders.claim(mix(hash_host(self.secret, claimed), row.vlan))
        )
        # Each answer to one question, from a host and from a proxy, is no change of hands.
        has_changed: cython.bint = holder.mac != 0 and holder.mac != mac
        if has_changed:
            holder.other_mac, holder.other_clock = holder.mac, holder.clock
        is_takeover: cython.bint = (
            has_changed
            and not is_asked
            and row.clock - holder.clock < CHANGE_SECONDS
            and not self.is_handover(holder.mac, mac, claimed)
        )
        if is_takeover and (
            row.topic == NEIGHBOUR_ANSWER
            or row.dst_mac[0] & 1 == 0
            or same_address(claimed, load_address(row.dst))
        ):
            out.owner_changes = add(cython.address(holder.changes), 1, row.clock, CHANGE_SECONDS)
        if not is_asked or row.clock - holder.clock >= ANSWER_SECONDS:
            holder.answer_count = 0
        if is_asked:
            self.note_answerer(holder, mac, claimed, row.clock)
        holder.mac, holder.clock = mac, row.clock
        out.other_owner = holder.other_mac != 0 and row.clock - holder.other_clock < OWNER_SECONDS

        station = self.station(mac_of(row.src_mac), claimed)
        if (
            is_asked
            and out.other_owner
            and not self.routers.has(mac_of(row.src_mac), claimed)
            and not same_address(station.own, claimed)
        ):
            out.rival_owners = add(cython.address(station.rivals), 0, row.clock, SWEEP_SECONDS)
        if not out.unasked_claims and not out.owner_changes and out.rival_owners < 2:
            # A forger may also plant its claim in a question, but sends that to the victim alone.
            is_open: cython.bint = (is_asked or row.dst_mac[0] & 1) and not out.other_owner
            is_link_local: cython.bint = claimed.high >> 48 == 0xFE80
            if is_open and (is_unspecified(station.own) or not is_link_local):
                station.own = claimed
            return 0
        has_own: cython.bint = not is_unspecified(station.own) and not same_address(
            station.own, claimed
        )
        out.other_address = has_own or not (
            is_unspecified(station.forged) or same_address(station.forged, claimed)
        )
        station.forged = claimed
        store_address(row.dst, claimed)
        store_address(
            row.src, station.own if has_own else ipv4(0) if is_ipv4(claimed) else Address(0, 0)
        )
        owner = holder.other_mac if mac == mac_of(row.src_mac) else mac
        store_big_endian(row.dst_mac, owner, 6)
        row.local = LOCAL_ORIGINATOR | LOCAL_RESPONDER
        return 0

    def note_answerer(
        self, holder: HolderRef, mac: cython.ulonglong, claimed: Address, now: cython.double
    ) -> cython.int:
        """Makes rivals of all that answer one question."""
        if not holder.answer_count:
            holder.answered_at = now
        now = holder.answered_at  # so that `known_rivals` is never cleared between two answers
        at: cython.int
        for at in range(holder.answer_count):
            if holder.answerers[at] == mac:
                return 0
            note_rival(self.station(holder.answerers[at], claimed), mac, claimed, now)
            note_rival(self.station(mac, claimed), holder.answerers[at], claimed, now)
        if holder.answer_count < MAX_ANSWERERS:
            holder.answerers[holder.answer_count] = mac
            holder.answer_count += 1
        return 0

    def is_handover(
        self, old_mac: cython.ulonglong, mac: cython.ulonglong, claimed: Address
    ) -> cython.int:
        """Whether the two are a failover pair, or ports of one host that answer together."""
        station = self.station(mac, claimed)
        if station.known_rivals & rival_bit(old_mac) and station.rivals.count < 2:
            return True
        return station.runs_failover and self.station(old_mac, claimed).runs_failover

    def note_offer(self, row: ObservationRef, out: MeasuredRef) -> cython.int:
        server = load_address(row.src)
        station = self.station(mac_of(row.src_mac), server)
        if not station.first_offer or row.clock - station.last_offer > 24 * OWNER_SECONDS:
            station.first_offer = row.clock
        station.last_offer = row.clock
        if row.topic == ROUTER_OFFER:
            self.routers.note_advertisement(mac_of(row.src_mac), server)
            link: cython.ulonglong = row.sensor
            out.rival_offer = self.find_rival(
                row, mix(1, link << 32 | row.interface << 16 | row.vlan), 0
            )
        else:
            subnet = mix(3, subnet_of(load_address(row.dst)))
            out.rival_offer = self.find_rival(row, mix(2, row.transaction), 0)
            # A rogue may first have used up the real server's leases, and so answer alone.
            if is_ipv4(server) and not out.rival_offer:
                out.rival_offer = self.find_rival(row, subnet, ESTABLISHED_SECONDS)
        return 0

    def find_rival(
        self, row: ObservationRef, key: cython.ulonglong, min_lead: cython.double
    ) -> cython.int:
        """Whether two servers give one client, subnet or link different settings.

        The row's source becomes the newer server, even where that was the first to answer this
        time, and its target the older one. `min_lead` is above 0 for offers to different clients.
        """
        mac, server = mac_of(row.src_mac), load_address(row.src)
        offer = cython.cast(OfferRef, self.offers.claim(mix(self.secret, key)))
        if offer.mac in (0, mac) or row.clock - offer.clock > OWNER_SECONDS:
            before = offer.settings if offer.settings != row.settings else offer.other_settings
            offer[0] = Offer(mac, server, row.clock, row.settings, before, row.preferred)
            return False
        lead: cython.double = -self.station(offer.mac, server).first_offer
        station = self.station(mac, server)
        lead += station.first_offer
        if min_lead and row.settings in (offer.settings, offer.other_settings):
            station.partner = offer.mac
        if min_lead and station.partner == offer.mac:
            return False  # it may know of a reservation for this client
        outranks: cython.bint = row.preferred and not offer.preferred and lead > ESTABLISHED_SECONDS
        if (offer.settings == row.settings and not outranks) or abs(lead) < min_lead:
            return False
        is_older: cython.bint = lead < 0
        store_address(row.src, offer.server if is_older else server)
        store_big_endian(row.src_mac, offer.mac if is_older else mac, 6)
        store_address(row.dst, server if is_older else offer.server)
        store_big_endian(row.dst_mac, mac if is_older else offer.mac, 6)
        return True


def note_rival(
    station: StationRef, rival: cython.ulonglong, claimed: Address, now: cython.double
) -> cython.void:
    """A forger meets another rival at each address that it answers for.

    The ports of one Linux host also answer for each other's addresses, but always beside the same
    rivals. So a rival counts only if both it and the address are new.
    """
    if now - station.known_since > SWEEP_SECONDS:
        station.known_rivals, station.known_since = 0, now
    if not station.known_rivals & rival_bit(rival) and not same_address(station.contested, claimed):
        add(cython.address(station.rivals), 1, now, SWEEP_SECONDS)
        station.contested = claimed
    station.known_rivals |= rival_bit(rival)


def rival_bit(mac: cython.ulonglong) -> cython.ulonglong:
    bit: cython.ulonglong = cython.cast(cython.ulonglong, 1) << (mix(0, mac) & 63)
    return bit


def mac_of(packed: cython.p_const_uchar) -> cython.ulonglong:
    mac: cython.ulonglong = 0
    index: cython.int
    for index in range(6):
        mac = mac << 8 | packed[index]
    return mac


def add(
    value: DecayingRef, amount: cython.double, now: cython.double, decay_seconds: cython.double
) -> cython.double:
    count: cython.double = value.count * exp((value.clock - now) / decay_seconds) + amount
    value.count, value.clock = count, now
    return max(count, 0)


def is_unspecified(address: Address) -> cython.bint:
    is_zero: cython.bint = not address.high and address.low in (0, ipv4(0).low)
    return is_zero
