import numpy as np
import pytest

from idsd.capture.files import FileSource
from lab.simulator.site import DAY, HOUR, Site
from lab.simulator.writers import log_blocks, write_log
from tests.features.profiles.test_stage import hosts, learned
from tests.sites import CHANGE, appliance, desktop, dotted, incidents, kinds, scene


def laptop(site):
    """It is here from 8 to 17, and has a few sites of its own."""
    host = desktop(site)
    host.awake = np.arange(site.days)[:, None] * DAY + [8 * HOUR, 17 * HOUR]
    times = site.during(host.awake, 6)
    site.connect(host, times, site.random.choice(site.peers(6), len(times)), 443, 900, 50_000)
    return host


def test_an_appliance_at_a_new_address_is_still_judged():
    site = Site(0, 5)
    lock, cloud = site.add_host("lock"), site.peers(1)
    lock.leases.append((CHANGE, site.lease()))
    site.connect(lock, site.ticks(0, site.end, 600), cloud, 443, 900, 4000)
    site.connect(lock, site.ticks(CHANGE + 3 * HOUR, site.end, 60), site.peers(1), 7001, 90, 40)
    beacon = next(each for each in incidents(site) if each.kind == "beacon")
    assert beacon.attacker.address == dotted(lock.leases[1][1])


def test_a_second_appliance_of_one_make_is_a_host_of_its_own():
    site = Site(0, 5)
    first, cloud = site.add_host("lock"), site.peers(1)
    for host, since in ((first, 0), (site.add_host("lock"), CHANGE)):
        site.connect(host, site.ticks(since, site.end, 600), cloud, 443, 900, 4000)
    profiles = learned(log_blocks(site.connections()))
    assert hosts(profiles)[dotted(first.address)].connections == pytest.approx(5 * 144, abs=2)


def test_a_laptop_is_known_by_its_own_sites():
    site = Site(0, 4)
    moved, *_ = [laptop(site) for _ in range(9)]
    rows = site.connections()
    is_away = (rows["start"] % DAY < 8 * HOUR) | (rows["start"] % DAY > 17 * HOUR)
    rows, address = rows[~is_away], site.lease()
    rows["src"][(rows["src"] == moved.address) & (rows["start"] > site.epoch + 3 * DAY)] = address
    profiles = learned(log_blocks(rows))
    assert hosts(profiles)[dotted(address)].first_seen < site.epoch + DAY
    assert profiles.counters()["hosts_learning"] == 0


def test_a_computer_at_a_machines_old_address_is_learned_anew():
    site, lock = scene(lambda site: appliance(site, until=8 * DAY), days=11)
    newcomer = site.add_host("laptop")
    newcomer.leases = lock.leases
    times = site.during(np.array([[9 * DAY, 9 * DAY + 8 * HOUR]]), 30)
    site.connect(newcomer, times, site.peers(len(times)), 443, 1500, 60_000)
    site.connect(newcomer, site.ticks(9 * DAY, site.end, 60), site.peers(1), 5222, 200, 200)
    assert incidents(site) == []


def test_zeeks_mac_column_tells_the_host(tmp_path):
    site = Site(0, 3)
    lock = site.add_host("lock")
    lock.leases.append((CHANGE, site.lease()))
    times = site.ticks(0, site.end, 600)
    site.connect(lock, times, site.peers(len(times)), 443, 900, 4000)
    write_log(site.connections(), log := tmp_path / "conn.log")
    head, _, rows = log.read_text().partition("resp_pkts\n")
    log.write_text(f"{head}resp_pkts\torig_l2_addr\n" + rows.replace("\n", "\t02:00:5e:00:53:01\n"))
    (host,) = hosts(learned(FileSource([str(log)]))).values()
    assert (host.address, host.mac) == (dotted(lock.leases[1][1]), "02:00:5e:00:53:01")


@pytest.mark.parametrize(("is_away", "expected"), [(True, []), (False, ["new_behaviour"])])
def test_an_administrators_logins_from_a_colleagues_old_address(is_away, expected):
    """They are another host's only if the administrator's own address is silent meanwhile."""
    site = Site(0, 4)
    administrator, colleague = laptop(site), laptop(site)
    servers = [site.add_host("server").address for _ in range(5)]
    for host, day in ((administrator, 0), (colleague, 3)):
        site.connect(host, day * DAY + 10 * HOUR + np.arange(5) * 600, servers, 22, 9000, 30_000)
    rows = site.connections()
    is_last_day = rows["start"] > site.epoch + 3 * DAY
    is_own_site = (rows["src"] == colleague.address) & (rows["received"] == 50_000)
    is_gone = is_own_site | ((rows["src"] == administrator.address) & is_away)
    assert kinds(site, blocks=log_blocks(rows[~(is_last_day & is_gone)])) == expected
