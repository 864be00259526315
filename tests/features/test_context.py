from pytest import approx

from tests.packets import (
    CLIENT,
    SERVER,
    START,
    Conversation,
    ftp_guessing,
    ftp_login,
    icmp,
    merged,
    port_scan,
    sweep,
    syn_flood,
    tcp,
    udp,
)
from tests.records import connections, looks, pick


def test_a_port_scan_counts_ports_even_at_one_probe_in_ten_seconds():
    fast, slow = looks(port_scan())[-1], looks(port_scan(ports=range(1, 61), gap=10))[-1]
    assert pick(fast, "ports_tried", "ports_failed") == approx((1000, 1000), rel=0.01)
    assert pick(fast, "failed", "refused", "hosts_tried") == (1, 1, 1)
    assert fast["target_sources"] <= 1
    assert 25 < slow["ports_failed"] < 30


def test_a_scan_shows_through_its_refusals_alone():
    row = looks(port_scan()[1::2])[-1]
    scanner = row["dest_ip"] if row["reversed"] else row["src_ip"]
    assert (scanner, row["ports_failed"], row["refused"]) == (CLIENT, approx(1000, rel=0.01), 1)


def test_a_sweep_counts_hosts_and_their_closeness():
    row = looks(sweep())[-1]
    assert pick(row, "hosts_failed", "hosts_nearby") == approx((250, 249), rel=0.01)


def test_retries_and_traceroute_are_no_fan_out():
    retries = [Conversation(sport=2000 + n, time=START + n).refuse().packets for n in range(300)]
    trace = [(START + n / 10, udp(CLIENT, 5000 + n, SERVER, 33434 + n)) for n in range(90)]
    assert max(row["ports_tried"] for row in looks(merged(*retries)) + looks(trace)) == 1


def test_a_flood_counts_at_its_target():
    row = looks(syn_flood(count=1000))[-1]
    counts = pick(row, "service_failures", "target_sources", "target_packets")
    assert counts == approx((950,) * 3, rel=0.01)


def test_an_exported_row_has_the_context_that_was_judged():
    flood = syn_flood(count=1000)
    assert connections(flood)[-1]["service_failures"] == looks(flood)[-1]["service_failures"] > 900


def test_a_flood_in_one_five_tuple_shows_in_its_first_look():
    row = looks([(START + n / 1000, udp(CLIENT, 9, SERVER, 9, bytes(99))) for n in range(4000)])[0]
    assert pick(row, "packet_rate", "payload_size", "repeat_rate") == approx((1000, 99, 1), 0.01)


def test_reflected_packets_blame_their_sender():
    row = looks([(START + n / 99, tcp(f"10.1.0.{n}", 80, SERVER, 5000, "SA")) for n in range(99)])[
        -1
    ]
    assert pick(row, "src_ip", "reversed", "reply") == (SERVER, 1, 1)
    assert row["target_sources"] > 80


def test_a_victims_answers_never_take_the_blame():
    reflected = [tcp(CLIENT, 80, SERVER, 5000, "SA"), tcp(SERVER, 5000, CLIENT, 80, "R")]
    pinged = [icmp(SERVER, CLIENT, 0), icmp(CLIENT, SERVER, 8)]
    rows = looks([(START, frame) for frame in reflected + pinged])
    assert [pick(row, "src_ip", "reversed") for row in rows] == [(SERVER, 1), (SERVER, 1)]


def test_an_icmp_error_marks_the_datagram_that_it_quotes():
    probe = udp(CLIENT, 5000, SERVER, 161)
    rows = connections([(START, probe), (START, icmp(SERVER, CLIENT, 3, 3, probe[14:]))])
    assert [pick(row, "service", "refused", "reply") for row in rows] == [
        ("private", 1, 0),
        ("urp_i", 0, 1),
    ]


def test_unfinished_requests_stall_and_long_polls_do_not():
    def last(request):
        talks = [Conversation(sport=2000 + n).open().send(request).packets for n in range(50)]
        return pick(looks(merged(*talks))[49], "stalled", "source_stalled", "service_stalled")

    assert last(b"GET / HTTP/1.1\r\nHost: a\r\n") == approx((1, 50, 45), rel=0.02)
    assert last(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n") == (0, 0, 0)


def test_a_connection_that_moves_on_no_longer_counts_as_stalled():
    def slow_upload(turn):
        talk = Conversation(sport=2000 + turn, time=START + turn).open().send(b"GET / HTTP/1.1\r\n")
        return talk.wait(4.5).send(b"\r\n").reply(b"HTTP/1.1 204 OK\r\n\r\n").close().packets

    assert (
        2 < max(row["source_stalled"] for row in looks(merged(*map(slow_upload, range(200))))) < 6
    )


def test_logins_are_counted_across_connections():
    rows = looks(merged(ftp_guessing(tries=20), ftp_login(time=START + 21, accepted=True)))
    assert sum(row["new_failed_logins"] for row in rows) == 20
    assert pick(rows[-1], "failed_logins", "good_logins", "accepted_login") == approx(
        (19.3, 1, 1), 0.02
    )
