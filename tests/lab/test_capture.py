import struct

import pytest

from lab import capture
from lab.capture import Capture
from lab.clients import packets
from lab.clients.packets import Flag
from lab.network import Side
from lab.recorder import every_view, views
from lab.sandbox import LabError
from lab.scene import Attack, Dice

HEADER = bytes(24)


def record(source, target, side=Side.CLIENT):
    ethertype = b"\x86\xdd" if ":" in source else b"\x08\x00"
    packet = packets.tcp((source, 40000), (target, 80), Flag.SYN, Dice(0))
    frame = bytes(6) + bytes([2, 0, 0, 0, side, 1]) + ethertype + packet
    return struct.pack("4I", 0, 0, len(frame), len(frame)) + frame


@pytest.mark.parametrize(
    ("attacker", "network", "bystander", "victim"),
    [
        ("10.1.0.7", "10.1.0.0/24", "10.2.0.7", "10.9.0.1"),
        ("2001:db8:1::7", "2001:db8:1::/120", "2001:db8:2::7", "2001:db8:9::1"),
    ],
)
def test_only_packets_from_attacker_to_victim_count(attacker, network, bystander, victim):
    records = [record(attacker, victim), record(victim, attacker), record(bystander, victim)]
    parsed = Capture.parse(HEADER + b"".join(records))
    assert parsed.count(Attack("dos", [network], [victim])) == 1


def test_a_capture_without_its_attack_is_refused():
    harmless = Capture(HEADER, [record("10.2.0.7", "10.9.0.1")] * 100)
    harmless.check([])
    with pytest.raises(LabError, match="only 0 packets"):
        harmless.check([Attack("probe", ["10.1.0.7/32"], ["10.9.0.1/32"])])


def test_a_capture_without_the_tools_traces_is_refused():
    silent = Capture(HEADER, [record("10.1.0.7", "10.9.0.1")] * 100)
    with pytest.raises(LabError, match="only 0 packets"):
        silent.check([], evidence=b"530 Login incorrect")


def test_a_capture_is_cut_between_records(monkeypatch):
    one = record("10.1.0.7", "10.9.0.1")
    monkeypatch.setattr(capture, "MAX_BYTES", len(HEADER) + 3 * len(one) - 1)
    assert Capture.parse(HEADER + one * 5).records == [one, one]


def test_views_keep_enough_of_an_attack_to_deserve_its_label():
    probe, reply = record("10.1.0.7", "10.9.0.1"), record("10.9.0.1", "10.1.0.7", Side.SERVER)
    small = Capture(HEADER, [probe, reply] * 20)
    attacks = [Attack("probe", ["10.1.0.7/32"], ["10.9.0.1/32"])]
    derived = [view for seed in range(50) for view in views(small, attacks, Dice(seed))]
    assert {suffix for suffix, _ in derived} == {"-oneway"}
    assert all(view.records == [probe] * 20 for _, view in derived)


def test_harmless_traffic_is_taught_without_its_answers_unless_it_needs_them():
    ping, pong = record("10.1.0.7", "10.9.0.1"), record("10.9.0.1", "10.1.0.7", Side.SERVER)
    polling = Capture(HEADER, [ping, pong] * 5)
    copies = {suffix: copy.records for suffix, copy in every_view(polling, needs_answers=False)}
    assert copies == {"-oneway": [ping] * 5, "-answers": [pong] * 5, "-midstream": [ping, pong] * 3}
    assert "-oneway" not in dict(every_view(polling, needs_answers=True))


def test_an_attack_on_a_link_counts_by_its_mac():
    records = [record("10.1.0.7", "10.1.0.1", side) for side in (Side.CLIENT, *Side)]
    forgery = Attack("r2l", ["10.1.0.9/32"], ["10.1.0.0/24"], "spoofing", "02:00:00:00:01:01")
    assert Capture(HEADER, records).count(forgery) == 2
