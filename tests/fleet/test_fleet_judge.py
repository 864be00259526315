"""A fleet must judge as one process does."""

from collections import Counter

import numpy as np
import pytest

from benchmarks.detection import is_match
from idsd.capture.files import FileSource
from idsd.flows.observation import take_rows
from idsd.training.default.recordings import read_recordings
from tests.fleet.support import (
    alone,
    drain,
    in_turn,
    incidents,
    new_judge,
    observed,
    published,
)
from tests.packets import (
    CLIENT,
    SERVER,
    START,
    block,
    ftp_guessing,
    merged,
    port_scan,
    sweep,
    syn_flood,
    udp,
    web_visit,
)

LOOKUPS = merged(
    *(
        [
            (START + at / 10, udp(CLIENT, 40000 + at, SERVER, 5000 + at, b"question")),
            (START + at / 10 + 0.01, udp(SERVER, 5000 + at, CLIENT, 40000 + at, b"answer")),
        ]
        for at in range(200)
    )
)
TRAFFIC = {
    "scan": port_scan(),
    "guessing": ftp_guessing(),
    "visits": merged(
        *(web_visit(sport=40000 + n, time=START + n, port=8000 + n) for n in range(99))
    ),
    "answered datagrams": LOOKUPS,
}


def facts(found):
    """Of many sources or targets an incident names the busiest, which may be any of them."""
    return sorted(
        (
            it.kind,
            it.attacker.address if it.counts.sources == 1 else "many",
            it.target.address if it.counts.targets == 1 else "many",
        )
        for it in found
    )


def amounts(found):
    return [(it.kind, it.counts.connections, it.counts.failed_logins) for it in found]


def later(packets, seconds):
    return [(time + seconds, frame) for time, frame in packets]


@pytest.mark.parametrize("name", TRAFFIC)
@pytest.mark.parametrize("views", ["both both", "calls answers", "answers calls", "calls both"])
@pytest.mark.parametrize("lag", [-0.3, 0.3])
def test_what_two_sensors_see_of_a_connection_counts_once(name, views, lag):
    packets, caller = TRAFFIC[name], TRAFFIC[name][0][1][26:30]
    seen = {
        "both": packets,
        "calls": [each for each in packets if each[1][26:30] == caller],
        "answers": [each for each in packets if each[1][26:30] != caller],
    }
    one, other = (seen[view] for view in views.split())
    judge = new_judge()
    found = incidents(drain(in_turn(a=one, b=later(other, lag)), judge))
    assert amounts(found) == amounts(alone([block(packets)]))
    assert all(each.sensors == ("a", "b") for each in found)
    connections = sum(rows["first"].sum() for rows in observed([block(packets)])[0])
    assert judge.counters()["connections"] == connections


def test_each_incident_is_reported_by_one_shard_and_each_host_learned_by_one():
    attacks = [port_scan(f"10.1.{n}.5", f"10.2.{n}.9", range(1, 200)) for n in range(8)]
    packets = merged(*attacks, sweep("10.3.0.1"), syn_flood("10.4.0.1"), ftp_guessing("10.5.0.1"))
    contents, judges = in_turn(a=packets), [new_judge(index, 4) for index in range(4)]
    shards = [incidents(drain(contents, judge)) for judge in judges]
    assert facts(it for each in shards for it in each) == facts(alone([block(packets)]))
    assert all(shards)
    whole = new_judge()
    drain(contents, whole)
    hosts = [judge.stats()["hosts_learning"] for judge in judges]
    assert sum(hosts) == whole.stats()["hosts_learning"] > max(hosts)


def test_a_restart_keeps_the_id_of_an_incident_older_than_what_it_judges_again():
    ports = [range(1 + 100 * n, 101 + 100 * n) for n in range(40)]
    scans = [port_scan(ports=each, time=START + 50 * n, gap=0.5) for n, each in enumerate(ports)]
    batches, clock = observed([block(merged(*scans))])
    contents = published("a", np.array_split(np.concatenate(batches), 40), clock)
    killed = new_judge()
    before = drain(contents[:30], killed, finish=False)
    checkpoint = killed.checkpoint({})
    assert checkpoint.sequence > 10
    after = drain(contents, new_judge(checkpoint=checkpoint), start=checkpoint.sequence)
    assert [each.phase for each in before + after].count("opened") == 1
    assert {each.incident.id for each in before + after} == {before[0].incident.id}
    assert after[-1].phase == "ended" and after[-1].incident.start == before[0].incident.start


def split_by_connection(batches, count):
    """The rows of each sensor, by a hash of the ends that is the same in both directions."""
    parts = [[] for _ in range(count)]
    for rows in batches:
        ends = (rows[end].sum(axis=1) * 7 + rows[f"{end}_port"] for end in ("src", "dst"))
        sensors = sum(ends) % count
        for number, part in enumerate(parts):
            part.append(take_rows(rows, np.flatnonzero(sensors == number)))
    return parts


def test_public_traffic_over_three_sensors_gives_the_incidents_of_one_process(public_data):
    expected, kept, false = 0, Counter(), []
    for recording in read_recordings(public_data / "traffic.tsv"):
        single = Counter(facts(alone(FileSource([str(recording.path)]))))
        expected += single.total()
        batches, clock = observed(FileSource([str(recording.path)]))
        parts = enumerate(split_by_connection(batches, 3))
        contents = [each for n, part in parts for each in published(f"s{n}", part, clock)]
        for count in (1, 2, 4):
            judges = (new_judge(index, count) for index in range(count))
            found = [it for judge in judges for it in incidents(drain(contents, judge))]
            kept[count] += (Counter(facts(found)) & single).total()
            new = [it for it in found if facts([it])[0] not in single]
            false += [(count, it.sentence) for it in new if not is_match(it, recording)]
    assert false == []
    assert min(kept.values()) >= 0.98 * expected > 20
