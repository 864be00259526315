"""What a compromised host does, each beside the harmless things that look like it."""

import numpy as np
import pytest

from idsd.capture.blocks import LogBlock
from idsd.capture.files import FileSource
from idsd.common.addresses import pack_address
from idsd.store.rows import summarise
from idsd.triage.alerts import describe_reason
from lab.simulator.names import Naming
from lab.simulator.site import DAY, HOUR, MINUTE, UDP
from lab.simulator.writers import log_blocks, write_capture
from lab.simulator.zeek import read_site
from tests.sites import CHANGE, appliance, desktop, dotted, incidents, kinds, pipeline, scene


def call(site, host, start, seconds, period, port=443, jitter=0.01, received=400, **options):
    peer = options.pop("peer", site.peers(1)[0])
    times = site.ticks(start, start + seconds, period, jitter)
    site.connect(host, times, peer, port, 300, received, **options)
    return peer


def named(site, sort="unlisted", count=1):
    return site.peers(count, Naming({sort: 1}))


def named_kinds(site):
    return kinds(site, blocks=read_site(site))


def test_a_beacon_is_told_in_a_sentence_with_the_traffics_counts():
    site, lock = scene()
    peer = call(site, lock, CHANGE, 5114 * 30 + 1, 30, 8443, jitter=0)
    count = (site.connections()["dst"] == peer).sum()
    (beacon,) = incidents(site)
    assert beacon.sentence == (
        f"{dotted(lock.address)} has called {dotted(peer)}:8443 {count:,} times in 43 h, "
        "every 30 s; the peer is new, and no other host uses it"
    )
    assert beacon.counts.connections == count
    assert {*map(describe_reason, beacon.reasons)} & {
        *("each call gets 400 B back", "the port is new for the host"),
        "the calls are unlike the host's other regular ones",
    }


@pytest.mark.parametrize(
    ("period", "jitter"), [(1, 0), (45, 0.5), (60, 0), (600, 0.2), (HOUR, 0), (HOUR, 0.5)]
)
def test_a_desktops_beacon_on_443_is_one_incident(period, jitter):
    site, host = scene(desktop)
    call(site, host, CHANGE, DAY if period == 1 else 2 * DAY, period, jitter=jitter)
    assert kinds(site) == ["beacon"]


def test_an_incident_starts_with_the_first_call_or_upload_and_not_the_first_alarm():
    site, lock = scene()
    call(site, lock, CHANGE, 9 * HOUR, 600, jitter=0)
    site.connect(desktop(site), CHANGE + np.arange(50) * 120, site.peers(1), 443, 2e7, 5000)
    found = {each.kind: each for each in incidents(site)}
    for kind in ("beacon", "exfiltration"):
        flow = found[kind].flow
        blocks = log_blocks(site.connections())
        rows = np.concatenate([block.rows for block in blocks])
        first = rows["start"][(rows["dst"] == list(pack_address(flow.dst))).all(axis=1)].min()
        assert summarise(found[kind], "ended").start == pytest.approx(first, abs=2)
        assert found[kind].start > first + MINUTE


def test_retries_of_a_dead_server_need_little_time():
    site, host = scene(desktop)
    call(site, host, CHANGE, 40 * MINUTE, 20, 1177, state="S0")
    (incident,) = incidents(site)
    assert "in vain 120 times in 39 min, every 20 s" in incident.sentence


@pytest.mark.parametrize("as_packets", [False, True])
def test_heartbeats_within_one_connection(as_packets, tmp_path):
    site, lock = scene()
    site.hold(lock, np.array([[CHANGE, CHANGE + 9 * HOUR]]), site.peers(1), 443, 60, 40)
    write_capture(site.connections(), tmp_path / "site.pcap")
    blocks = FileSource([str(tmp_path / "site.pcap")]) if as_packets else None
    assert "beacon" in kinds(site, blocks=blocks)


@pytest.mark.parametrize("turns", [lambda n: n // 100, lambda n: n % 7, lambda n: n * n % 997])
def test_many_peers_on_one_cycle(turns):
    site, host = scene(desktop)
    times = site.ticks(CHANGE, site.end, 60, 0.2)
    site.connect(host, times, site.peers(997)[turns(np.arange(len(times)))], 7001, 300, 400)
    assert kinds(site) == ["beacon"]


@pytest.mark.parametrize("parts", [1, 500])
def test_an_upload_is_measured_against_the_hosts_past(parts):
    site, host = scene(desktop)
    times = CHANGE + np.sort(site.random.uniform(0, 8 * HOUR, parts))
    site.connect(host, times, site.peers(1), 443, 9e8 / parts, 5000)
    (incident,) = incidents(site)
    assert incident.kind == "exfiltration"
    assert "MB to " in incident.sentence


def test_an_appliance_that_uses_a_new_port():
    site, lock = scene()
    site.connect(lock, CHANGE + np.array([0, 700, 900, 5000]), site.peers(1), 6667, 9000, 7000)
    (incident,) = incidents(site)
    assert incident.kind == "new_behaviour"
    assert "it never used tcp/6667" in incident.sentence


def test_a_host_that_begins_to_log_in_to_its_neighbours():
    site, host = scene(desktop)
    neighbours = [site.add_host("desktop").address for _ in range(5)]
    site.connect(host, CHANGE + np.arange(5) * 1200, neighbours, 22, 9000, 30_000, duration=40)
    (incident,) = incidents(site)
    assert "has begun to log in to" in incident.sentence


@pytest.mark.parametrize(("sort", "expected"), [("well_known", []), ("unlisted", ["beacon"])])
def test_hosts_that_begin_together_are_silent_only_with_a_well_known_peer(sort, expected):
    site, first = scene()
    (peer,) = named(site, sort)
    for turn, host in enumerate([first, appliance(site), appliance(site), appliance(site)]):
        call(site, host, CHANGE + turn * HOUR, DAY, 60, 8883, peer=peer)
    assert named_kinds(site) == expected


def test_a_new_laptop_is_learned_with_its_own_services():
    site, host = scene(lambda site: desktop(site, since=CHANGE))
    call(site, host, CHANGE, 3 * DAY, 60, 5222)
    assert kinds(site) == []


def test_a_service_that_changes_address_stays_usual():
    site, lock = scene(lambda site: appliance(site, until=CHANGE))
    for start, end in ((CHANGE, CHANGE + DAY), (CHANGE + DAY, site.end)):
        site.connect(lock, site.ticks(start, end, 600), site.peers(1), 443, 1000, 4200)
    assert kinds(site) == []


def test_a_service_that_colleagues_use_is_recognised_at_a_new_address():
    site, host = scene(desktop)
    for _ in range(3):
        call(site, desktop(site), 0, site.end, 300, 5222)
    call(site, host, CHANGE, DAY, 300, 5222)
    assert kinds(site) == []


@pytest.mark.parametrize("visitor", ["colleague", "itself"])
def test_one_earlier_visit_to_the_domain_does_not_hide_a_beacon(visitor):
    site, host = scene(desktop)
    (peer,) = named(site)
    site.connect(
        host if visitor == "itself" else desktop(site), [10 * HOUR], peer, 443, 900, 30_000
    )
    call(site, host, CHANGE, DAY, 60, jitter=0.2, peer=peer)
    assert named_kinds(site) == ["beacon"]


@pytest.mark.parametrize(
    ("embedded", "hours", "expected"), [(0, 5, ["beacon"]), (4, 5, []), (4, 40, ["beacon"])]
)
def test_calls_that_begin_with_a_page_are_excused_for_a_day(embedded, hours, expected):
    site, host = scene(desktop)
    before = CHANGE - 0.2 * np.arange(1, embedded + 1)
    site.connect(host, before, named(site, "well_known", embedded), 443, 1500, 60_000)
    call(site, host, CHANGE, hours * HOUR, 60, received=2000, peer=named(site)[0])
    assert named_kinds(site) == expected


def test_a_call_that_tries_a_list_of_servers_counts_once():
    site, host = scene(desktop)
    times = site.ticks(CHANGE, CHANGE + DAY, 900)[:, None] + 1.5 * np.arange(12)
    site.connect(host, times.ravel(), named(site), 7001, 100, 100)
    [incident] = incidents(site, blocks=read_site(site))
    assert "every 15 min" in incident.sentence


def test_a_call_a_backup_and_an_open_page_are_silent():
    site, host = scene(desktop)
    site.connect(host, [CHANGE], site.peers(1), 50_002, 9e8, 7e8, protocol=UDP, duration=HOUR)
    site.connect(host, np.arange(5) * DAY + 23 * HOUR, site.peers(5), 443, 4e9, 1e7)
    call(site, host, CHANGE, 9 * HOUR, 60, received=90_000)
    assert kinds(site) == []


def test_an_attack_that_goes_on_is_never_learned():
    site, lock = scene(days=20)
    call(site, lock, CHANGE, 20 * DAY, 900, 8443)
    beacon = next(each for each in incidents(site) if each.kind == "beacon")
    assert beacon.last > site.epoch + site.end - 2 * HOUR


def test_alerts_do_not_depend_on_where_batches_end():
    site, lock = scene(days=12)
    call(site, lock, CHANGE, 10 * DAY, 900, 8443)
    (block,) = log_blocks(site.connections())
    whole = [(each.phase, each.incident) for each in pipeline().run([block])]
    judge, cut = pipeline(), []
    for start in range(0, len(block.rows), 37):
        list(judge.feed(LogBlock(block.rows[start : start + 37])))
        cut += judge.flush()
    cut += [alert for alerts in judge.finish() for alert in alerts]
    assert whole
    assert [(each.phase, each.incident) for each in cut] == whole


def test_a_named_service_stays_usual_at_any_address_port_and_pace():
    site, lock = scene()
    old, new = named(site, count=2)
    site.hold(lock, np.array([[0, CHANGE]]), old, 8883, 280, 100)
    call(site, lock, CHANGE, DAY, 40, 7001, peer=new)
    assert named_kinds(site) == []


def test_a_habit_that_never_got_an_answer_is_learned_too():
    site, lock = scene()
    times = site.ticks(0, site.end, 4 * HOUR)
    site.connect(lock, times, site.peers(len(times)), 7547, 0, 0, state="S0")
    site.connect(lock, CHANGE + np.array([0, 400, 3000]), site.peers(1), 7547, 0, 0, state="S0")
    assert kinds(site) == []


def test_a_second_beacon_of_a_host_joins_its_incident():
    site, host = scene(desktop)
    first = call(site, host, CHANGE, 2 * DAY, 30, 7001)
    second = call(site, host, CHANGE + DAY, DAY, 900, 7002)
    [incident] = incidents(site)
    assert {*incident.participants.targets} == {dotted(first), dotted(second)}


def test_a_desk_phones_calls_use_a_new_port_each():
    site, phone = scene()
    exchange, times = site.add_host("server").address, CHANGE + np.arange(12) * HOUR
    ports, seconds = 10_000 + 2 * np.arange(12), 400
    size = 8600 * seconds
    site.connect(
        phone,
        times,
        exchange,
        ports,
        size,
        size,
        protocol=UDP,
        duration=seconds,
        packets=50 * seconds,
    )
    assert kinds(site) == []


@pytest.mark.parametrize(("people_come", "expected"), [(2 * DAY, []), (0, ["new_behaviour"])])
def test_a_printer_begins_its_work_on_the_first_workday(people_come, expected):
    site, printer = scene()
    desktop(site, since=people_come)
    times = CHANGE + np.array([1, 2, 5]) * HOUR
    site.connect(printer, times, site.add_host("server").address, 445, 2e6, 6000)
    assert kinds(site) == expected


def test_thousands_of_fast_calls_need_no_long_wait():
    site, host = scene(desktop)
    call(site, host, CHANGE, 2 * HOUR, 2, received=3000, peer=named(site)[0])
    assert named_kinds(site) == ["beacon"]


@pytest.mark.parametrize(("sort", "expected"), [("well_known", []), ("unlisted", ["beacon"])])
def test_a_name_tells_a_beacon_from_a_page_within_three_hours(sort, expected):
    site, host = scene(desktop)
    call(site, host, CHANGE, 3 * HOUR, 300, jitter=0.2, received=900, peer=named(site, sort)[0])
    assert named_kinds(site) == expected


def test_retries_on_443_that_never_back_off():
    site, host = scene(desktop)
    call(site, host, CHANGE, 5 * HOUR, 10, state="S0")
    assert kinds(site) == ["beacon"]


def test_others_use_of_udp_ports_does_not_excuse_a_tcp_beacon():
    site, host = scene(desktop)
    times, cloud = site.ticks(0, site.end, 900), site.peers(1)
    for _ in range(12):
        site.connect(appliance(site), times, cloud, 40_000, 48, 32, protocol=UDP)
    call(site, host, CHANGE, 3 * HOUR, 120, 40_000, received=900)
    assert kinds(site) == ["beacon"]


@pytest.mark.parametrize(("colleagues", "expected"), [(5e7, ["exfiltration"]), (3e9, [])])
def test_an_upload_to_a_service_that_colleagues_use(colleagues, expected):
    site, host = scene(desktop)
    storage = site.peers(1)
    for each, size in ((host, 2e7), (desktop(site), 2e7), (desktop(site), colleagues)):
        site.connect(each, np.arange(5) * DAY + 11 * HOUR, storage, 443, size, 9000)
    site.connect(host, CHANGE + 2 * DAY + np.arange(20) * 100, storage, 443, 2e8, 9000)
    assert kinds(site) == expected


def test_a_full_backup_to_a_servers_own_store_is_silent():
    site, server = scene()
    sizes = [2e8, 2e8, 2e8, 4e10, 2e8]
    site.connect(server, np.arange(5) * DAY + 2 * HOUR, site.peers(1), 443, sizes, 9000)
    assert kinds(site) == []


def test_an_upload_that_is_spread_over_many_peers():
    site, host = scene(desktop)
    site.connect(host, CHANGE + site.random.random(40) * HOUR, site.peers(40), 443, 2e7, 5000)
    assert kinds(site) == ["exfiltration"]


def test_a_page_that_reloads_for_days_is_silent():
    site, host = scene(desktop)
    call(site, host, CHANGE, 2 * DAY, 300, received=60_000)
    assert kinds(site) == []


def test_a_beacon_that_comes_back_to_its_servers_keeps_its_age():
    site, lock = scene()
    times = site.ticks(CHANGE, CHANGE + 3 * HOUR, 5)
    site.connect(lock, times, site.peers(4)[np.arange(len(times)) // 60 % 4], 443, 900, 900)
    assert "beacon" in kinds(site)


@pytest.mark.parametrize(("state", "days_apart"), [("SF", 1), ("S0", 0)])
def test_a_compromise_of_three_hosts_is_no_roll_out(state, days_apart):
    """If the first had its incident before the others came, or the server is dead."""
    site, first = scene(days=6)
    hosts, peer = [first, appliance(site), appliance(site)], site.peers(1)[0]
    for turn, host in enumerate(hosts):
        call(
            site, host, CHANGE + turn * days_apart * DAY, 4 * DAY, 300, 7001, peer=peer, state=state
        )
    blamed = {host for each in incidents(site) for host in each.participants.sources}
    assert blamed == {dotted(host.address) for host in hosts}


def test_a_server_inside_that_machines_already_use_is_no_news():
    site, late = scene()
    collector = site.add_host("server").address
    for _ in range(3):
        call(site, appliance(site), 0, site.end, 600, 1514, peer=collector)
    call(site, late, CHANGE, DAY, 60, 1514, peer=collector)
    assert kinds(site) == []


def test_an_appliance_that_takes_up_the_peoples_file_server():
    site, lock = scene()
    server = site.add_host("server").address
    for _ in range(10):
        site.connect(desktop(site), np.arange(5) * DAY + 8 * HOUR, server, 445, 9000, 90_000)
    site.connect(lock, CHANGE + np.arange(6) ** 2 * 100, server, 445, 9000, 90_000)
    assert kinds(site) == ["new_behaviour"]


@pytest.mark.parametrize(("port", "expected"), [(443, []), (21, ["exfiltration"])])
def test_a_nightly_backup_excuses_uploads_on_its_own_port_alone(port, expected):
    site, server = scene()
    site.connect(server, np.arange(5) * DAY + 2 * HOUR, site.peers(1), 443, 9e9, 9000)
    site.connect(server, [CHANGE], site.peers(1), port, 4e9, 9000)
    assert kinds(site) == expected


def browse_for_two_hours(site, host):
    times = site.during(np.array([[CHANGE, CHANGE + 2 * HOUR]]), 30)
    sizes = site.around(3000, 0.5, len(times)), site.around(90_000, 1, len(times))
    site.connect(host, times, site.peers(len(times)), 443, *sizes)


@pytest.mark.parametrize(("is_computer", "expected"), [(False, ["new_behaviour"]), (True, [])])
def test_a_host_that_begins_to_browse_is_a_relay_unless_it_is_like_the_computers(
    is_computer, expected
):
    site, host = scene()
    mail = site.peers(1)
    for each in [desktop(site) for _ in range(9)] + [host] * is_computer:
        site.connect(each, site.ticks(0, site.end, 1800), mail, 443, 900, 4000)
    browse_for_two_hours(site, host)
    assert kinds(site) == expected


def one_of_a_fleet(site, host):
    cloud = site.peers(1)
    for each in [host, *(appliance(site) for _ in range(9))]:
        site.connect(each, site.ticks(0, site.end, 1800), cloud, 443, 900, 4000)


def making_calls(site, host):
    times = site.during(np.array([[0, site.end]]), 2)
    ports = 10_000 + 2 * np.arange(len(times))
    site.connect(host, times, site.peers(1), ports, 9e5, 9e5, protocol=UDP, duration=100)


def silent_but_connected(site, _):
    host = site.add_host("camera")
    site.hold(host, site.sessions(host, 0, site.end, 9 * HOUR), site.peers(1), 8883, 20, 60)
    return host


@pytest.mark.parametrize("habit", [one_of_a_fleet, making_calls, silent_but_connected])
def test_these_habits_make_no_computer_of_an_appliance(habit):
    site, host = scene()
    host = habit(site, host) or host
    for _ in range(9):
        desktop(site)
    browse_for_two_hours(site, host)
    assert kinds(site) == ["new_behaviour"]
