import ifaddr

from idsd.common.addresses import pack_address
from idsd.common.home import Home, own_networks

PRIVATE, OWN, OTHER = map(pack_address, ("10.1.2.3", "198.51.100.7", "203.0.113.7"))


def test_by_default_home_is_private_own_or_local_to_the_feed():
    home = Home(own=["198.51.100.0/24"])
    assert [home.has(each) for each in (PRIVATE, OWN, OTHER)] == [True, True, False]
    assert home.has(OTHER, is_local=True)


def test_a_list_replaces_all_of_that():
    home = Home(["203.0.113.0/24"], own=["198.51.100.0/24"])
    assert [home.has(each, True) for each in (PRIVATE, OWN, OTHER)] == [False, False, True]


def test_own_networks_are_those_of_the_public_addresses(monkeypatch):
    addresses = [("198.51.100.7", 24), (("2001:db8::7", 0, 0), 64), ("10.0.0.1", 8)]
    adapter = ifaddr.Adapter("eth0", "eth0", [ifaddr.IP(*each, "eth0") for each in addresses])
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: [adapter])
    assert own_networks() == ("198.51.100.0/24", "2001:db8::/64")
