"""A host is a device, whatever addresses and MACs it has."""

import numpy as np
import pytest

from idsd.common.addresses import pack_address
from idsd.config import Settings
from idsd.features.locality import Locality
from idsd.features.profiles.stage import Profiles
from idsd.flows.observation import OBSERVATION, NameSource, Outcome, Topic, set_name

HOUR, DAY = 3600, 86_400
START = 1_790_553_600
LAPTOP, PHONE, ROUTER = "00:50:56:00:00:01", "00:50:56:00:00:02", "00:50:56:00:00:fe"
A, B, C = "10.0.0.10", "10.0.0.11", "10.0.0.12"


class Network:
    """Feeds the profiles one observation at a time."""

    def __init__(self):
        self.profiles, self.locality = Profiles(Settings().limits), Locality()

    def add(self, time, src, dst, name="", **fields):
        rows = np.zeros(1, OBSERVATION)
        rows["start"] = rows["last"] = START + time
        for end, address in (("src", src), ("dst", dst)):
            rows[end] = np.frombuffer(pack_address(address), np.uint8)
        for field, value in fields.items():
            is_mac = field.endswith("mac")
            rows[field] = list(bytes.fromhex(value.replace(":", ""))) or 0 if is_mac else value
        set_name(rows, name)
        self.locality.measure(rows)
        self.profiles.add(rows)
        return int(rows["device"][0])

    def call(self, time, address, mac="", name="", **fields):
        """Gives the number of the host that it was taken for."""
        peer = "2001:db8::1" if ":" in address else "198.18.0.1"
        usual = {"first": 1, "has_news": 1, "protocol": 6, "dst_port": 443, "src_port": 50_000}
        usual |= {"outcome": Outcome.answered, "src_mac": mac}
        return self.add(time, address, peer, name, **usual | fields)

    def work(self, start, address, mac="", hours=4):
        [host] = {self.call(start + at, address, mac) for at in range(0, hours * HOUR, 300)}
        return host

    def lease(self, time, address, mac, name):
        fields = {"topic": Topic.host_name, "name_source": NameSource.dhcp, "claimed_mac": mac}
        self.add(time, address, "10.0.0.1", name, **fields)

    def look_up(self, time, address, name, resolver="10.0.0.1"):
        self.add(time, address, resolver, name, topic=Topic.lookup, code=28)


@pytest.fixture
def network():
    return Network()


def test_temporary_ipv6_addresses_are_the_host_of_their_mac(network):
    host = network.work(0, A, LAPTOP)
    for day in range(1, 20):
        assert network.work(day * DAY, f"fd00::{day}", LAPTOP) == host
        assert network.call(day * DAY + 5 * HOUR, "fe80::1", LAPTOP) == host
        assert network.call(day * DAY + 5 * HOUR, A, LAPTOP) == host
    assert network.profiles.counters()["hosts_known"] == 1
    assert network.profiles.counters()["hosts_learning"] == 0


def test_a_host_that_is_first_seen_over_ipv6(network):
    assert network.call(0, "fe80::1", LAPTOP) == network.call(9, A, LAPTOP)
    assert network.call(20, "fe80::1", LAPTOP) == network.call(30, "fd00::1", LAPTOP) == 1


@pytest.mark.parametrize("addresses", [(A, B, C), ("fd00::a", "fd00::b", "fd00::c")])
def test_hosts_behind_a_router_stay_apart_over_a_quiet_weekend(network, addresses):
    def round_of(time):
        return [network.call(time + at, each, ROUTER) for at, each in enumerate(addresses)]

    *_, hosts = (round_of(time) for time in range(0, 5 * DAY, 1800))
    assert len(set(hosts)) == 3
    network.work(5 * DAY, addresses[0], ROUTER, hours=3 * 24)
    assert round_of(8 * DAY) == hosts


def test_a_connection_from_the_old_address_outlasts_a_new_lease(network):
    host = network.work(0, A, LAPTOP)
    assert network.call(5 * HOUR, B, LAPTOP) == host
    assert network.call(4 * HOUR, A, LAPTOP, first=0, last=START + 5 * HOUR + 900) == host
    assert network.call(5 * HOUR + 1000, B, LAPTOP) == network.work(DAY, C, LAPTOP) == host


def test_one_overlap_of_addresses_is_forgotten(network):
    network.call(0, A, LAPTOP, dst_port=80)
    host = network.work(60, B, LAPTOP, hours=3 * 24)
    assert network.work(4 * DAY, C, LAPTOP) == host


@pytest.mark.parametrize("frames_show", ["own", "", ROUTER])
def test_a_new_mac_and_address_each_day_under_one_dhcp_name(network, frames_show):
    hosts = set()
    for day in range(4):
        address, mac = f"10.0.0.{20 + day}", f"02:00:00:00:00:{day:02x}"
        for neighbour in (A, B):
            network.call(day * DAY, neighbour, ROUTER)
        network.lease(day * DAY + 1, address, mac, "anna-phone")
        hosts.add(
            network.work(day * DAY + 2, address, mac if frames_show == "own" else frames_show)
        )
    assert len(hosts) == 1


@pytest.mark.parametrize(
    ("names", "first_octet", "devices"),
    [
        (["", "", ""], "02", 1),
        (["iphone", "iphone", "iphone"], "02", 1),
        (["anna-phone", "", "ben-phone"], "02", 3),
        (["", "", ""], "00", 3),  # a vendor's MAC does not change
    ],
)
def test_a_phone_that_takes_a_new_mac_at_its_address(network, names, first_octet, devices):
    for address, mac in ((B, LAPTOP), (C, PHONE)):
        network.lease(0, address, mac, "iphone")
        network.call(1, address)
    hosts = set()
    for day, name in enumerate(names):
        network.lease(day * DAY + 2, A, f"{first_octet}:00:00:00:01:{day:02x}", name)
        hosts.add(network.work(day * DAY + 3, A))
    assert len(hosts) == devices


def test_two_phones_with_one_name_stay_apart(network):
    network.lease(0, A, LAPTOP, "iphone")
    first = network.work(1, A)
    network.lease(DAY, B, PHONE, "iphone")
    network.call(DAY + 1, B)  # nothing says yet that it is another
    network.lease(DAY + 60, A, LAPTOP, "iphone")
    assert network.call(DAY + 61, A) == first
    second = network.call(DAY + 62, B)
    network.lease(2 * DAY, B, PHONE, "iphone")
    assert network.call(2 * DAY + 1, B) == second != first


def test_dhcp_tells_that_an_address_went_to_another_device(network):
    network.lease(0, A, LAPTOP, "laptop")
    laptop = network.work(1, A)
    network.lease(DAY, A, PHONE, "phone")
    network.lease(DAY, B, LAPTOP, "laptop")
    assert network.call(DAY + 1, A) != laptop == network.call(DAY + 2, B)


def test_a_connection_just_before_its_lease_leaves_no_second_host(network):
    network.lease(0, A, LAPTOP, "laptop")
    laptop = network.work(1, A)
    network.call(DAY, B, dst_port=80)
    network.lease(DAY + 1, B, LAPTOP, "laptop")
    assert network.call(DAY + 2, B) == laptop
    assert sum(network.profiles.counters()[f"hosts_{it}"] for it in ("known", "learning")) == 1


def test_a_name_that_once_seemed_shared_leads_to_new_macs_again(network):
    hosts = []
    for number, time in enumerate([0, 60, *range(DAY, 6 * DAY, DAY)]):
        address = f"10.0.0.{20 + number}"
        network.lease(time, address, f"02:00:00:00:00:{number:02x}", "anna-phone")
        hosts.append(network.call(time + 1, address))
    assert hosts[0] != hosts[1]
    assert len(set(hosts[-3:])) == 1


def test_asking_for_anothers_address_takes_nothing(network):
    laptop = network.work(0, A, LAPTOP)
    network.lease(5 * HOUR, A, PHONE, "phone")
    assert network.call(5 * HOUR + 1, A, LAPTOP) == laptop
    assert network.profiles.counters()["hosts_learning"] == 1


@pytest.mark.parametrize(
    ("askers", "resolver", "popularity", "is_joined"),
    [
        ([A], "10.0.0.1", 0, True),
        ([A], "10.0.0.1", 2, False),  # anyone asks for a well-known name
        ([A, B], "10.0.0.1", 0, False),
        ([A], "198.18.0.53", 0, False),  # A may be a resolver
    ],
)
def test_without_macs_lookups_join_an_ipv6_address(
    network, askers, resolver, popularity, is_joined
):
    hosts = [network.work(0, A), network.work(0, B)]
    for asker in askers:
        network.look_up(DAY, asker, "site.example", resolver)
    found = network.call(DAY + 0.1, "fd00::5", name="site.example", popularity=popularity)
    assert found == (hosts[0] if is_joined else 3)
    assert network.call(DAY + HOUR, "fd00::5") == found


def test_tenants_with_one_address_are_two_hosts(network):
    assert network.call(0, A) != network.call(1, A, tenant=7) == network.call(2, A, tenant=7)
