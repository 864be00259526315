import numpy as np
from msgspec.structs import replace

from idsd.capture.files import FileSource
from idsd.features.extractor import Extractor
from idsd.features.profiles.attributes import MEASURES
from idsd.features.profiles.inventory import summarise
from idsd.features.profiles.rows import CHANGE as CHANGE_ROW
from idsd.features.profiles.rows import ROW_TYPES
from idsd.flows.limits import Limits
from lab.simulator.site import DAY, HOME_NETWORK, HOUR, UDP, Site
from lab.simulator.writers import log_blocks, write_capture
from tests.sites import CHANGE, appliance, desktop, dotted, scene


def learned(blocks, limits=None):
    extractor = Extractor(limits or Limits())
    for _ in extractor.read(blocks):
        pass
    return extractor.features.profiles


def hosts(profiles):
    tables = profiles.rows()
    tables["hosts"] = tables["hosts"][tables["hosts"]["is_merged"] == 0]
    return {host.address: host for host in summarise(tables)}


def test_the_compiled_changes_are_the_declared_attributes():
    assert list(CHANGE_ROW.names) == [attribute.name for attribute in MEASURES]


def test_full_tables_fit_in_550_megabytes():
    total = 0
    for name, (_, capacity, _) in learned([]).tables().items():
        index = 8 << (capacity * 3 // 2).bit_length()
        total += capacity * (ROW_TYPES[name.removeprefix("profile_")].itemsize + 13) + index
    assert Limits().max_profiles >= 30_000
    assert total < 550e6  # the rest of the process takes under 80 MB


def test_a_host_is_learning_for_a_day():
    site, lock = scene(days=3)
    late = desktop(site, since=2 * DAY + 8 * HOUR)
    found = hosts(learned(log_blocks(site.connections())))
    assert {address: (host.status, host.role) for address, host in found.items()} == {
        dotted(lock.address): ("known", "appliance"),
        dotted(late.address): ("learning", "workstation"),
    }


def test_a_printer_is_an_appliance_and_a_busy_server_that_fetches_pages_a_server():
    site, server = scene(desktop, days=2)
    printer, client = site.add_host("printer"), desktop(site)
    site.connect(client, np.arange(5) * HOUR, printer.address, 9100, 90_000, 200)
    site.connect(client, np.arange(900) * 60, server.address, 443, 900, 4000)
    found = hosts(learned(log_blocks(site.connections())))
    roles = [found[dotted(host.address)].role for host in (server, printer, client)]
    assert roles == ["server", "appliance", "workstation"]


def test_forged_sources_cannot_push_out_a_real_host():
    site, lock = scene(days=3)
    rows = site.connections()
    flood = np.repeat(rows[rows["start"] > site.epoch + CHANGE][:1], 6000)
    flood["src"] = HOME_NETWORK + 1000 + np.arange(len(flood))
    flood["start"] += np.arange(len(flood)) * 0.01
    flood["protocol"], flood["dst_port"] = UDP, 53  # a server answers each
    flood["state"][::2] = "S0"
    rows = np.concatenate([rows, flood])
    limits = replace(Limits(), max_profiles=16, max_channels=64)
    profiles = learned(log_blocks(rows[np.argsort(rows["start"])]), limits)
    assert profiles.tables()["profile_hosts"].evicted > 2000
    assert hosts(profiles)[dotted(lock.address)].first_seen == site.epoch


def test_unanswered_packets_from_new_sources_make_no_profile():
    site, _ = scene(days=1)
    for _ in range(50):
        site.connect(site.add_host("forged"), [HOUR], site.peers(1), 80, 0, 0, state="S0")
    assert len(hosts(learned(log_blocks(site.connections())))) == 1


def test_a_profile_follows_its_mac_when_two_hosts_swap_leases(tmp_path):
    site = Site(0, 3)
    one, other = site.add_host("lock"), site.add_host("camera")
    one.leases.append((CHANGE, other.address))
    other.leases.append((CHANGE, one.address))
    for host, period in ((one, 600), (other, 1800)):
        site.connect(host, site.ticks(0, site.end, period, 0), site.peers(1), 443, 900, 4000)
    write_capture(site.connections(), tmp_path / "site.pcap")
    found = hosts(learned(FileSource([str(tmp_path / "site.pcap")])))
    assert {address: host.connections for address, host in found.items()} == {
        dotted(other.address): 3 * 144,
        dotted(one.address): 3 * 48,
    }


def test_hosts_behind_one_routers_mac_stay_apart(tmp_path):
    site, _ = scene(days=2)
    appliance(site)
    rows = site.connections()
    rows["device"] = 0
    write_capture(rows, tmp_path / "site.pcap")
    found = hosts(learned(FileSource([str(tmp_path / "site.pcap")])))
    assert [(host.status, host.mac) for host in found.values()] == [("known", None)] * 2


def test_the_tables_level_off_over_180_days():
    site, _ = scene(desktop, days=180)
    rows = site.connections()
    half, whole = (
        learned(log_blocks(rows[rows["start"] < site.epoch + days * DAY])).tables()
        for days in (90, 180)
    )
    for table in "profile_channels", "profile_peers":
        assert whole[table].used < 1.1 * half[table].used
        assert whole[table].evicted == 0
