import json

import numpy as np

from idsd.capture.files import FileSource
from idsd.outputs.eve import alert_line
from lab.simulator.build import build_site
from lab.simulator.score import Compromise, Truth, score
from lab.simulator.writers import log_blocks, write_log
from tests.sites import pipeline


def score_site(seed):
    site, judge = build_site(seed), pipeline()
    alerts = [each for each in judge.run(log_blocks(site.connections())) if each.is_announced]
    events = (json.loads(alert_line(alert, ())) for alert in alerts)
    return score(Truth(site.host_days, site.compromises), events, [])


def test_sites_of_100_hosts_over_14_days():
    """They have no names, and more look-alikes than a real site. Other seeds trained the model."""
    results = [score_site(seed) for seed in (810, 811, 812)]
    false, host_days = sum(len(it.false) for it in results), sum(it.host_days for it in results)
    print(*results, sep="\n")
    assert np.mean([each.caught_share for each in results]) >= 0.85
    assert 300 * false / host_days <= 1.5


def test_the_log_reads_back_as_the_rows_that_training_uses(tmp_path):
    connections = build_site(1, 12, 4, 3).connections()[:5000]
    write_log(connections, tmp_path / "conn.log")
    read, direct = (
        np.concatenate([block.rows for block in blocks])
        for blocks in (FileSource([str(tmp_path / "conn.log")]), log_blocks(connections))
    )
    for name in ("src_bytes", "dst_packets", "dst_port", "history", "state"):
        assert sorted(read[name]) == sorted(direct[name])


def test_an_alert_counts_only_with_the_right_host_peer_and_time():
    def alert(name, src_ip, dest_ip, day):
        metadata = {"incident_id": [name], "kind": ["beacon"]}
        ends = {"src_ip": src_ip, "dest_ip": dest_ip, "timestamp": f"1970-01-0{day}T00:00:00+00:00"}
        return {"event_type": "alert", "alert": {"metadata": metadata}, **ends}

    planted = Compromise(name="it", kind="beacon", hosts=["a"], peers=["x"], start=100_000)
    wrong = [alert("1", "b", "x", 3), alert("2", "a", "y", 3), alert("3", "a", "x", 1)]
    assert score(Truth(300, [planted]), wrong, []).missed == [planted]
    result = score(Truth(300, [planted]), [*wrong, alert("4", "a", "x", 3)], [])
    assert (result.caught_share, result.false_per_host_day) == (1, 0.01)
