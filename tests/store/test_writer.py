import contextlib
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from idsd.common.errors import IdsdError
from idsd.store import writer as store_module
from idsd.store.database import FILE_NAME
from idsd.store.evidence import MAX_PCAP_BYTES, from_pcap
from idsd.store.reader import Query, open_store
from idsd.store.settings import StoreSettings
from idsd.store.writer import StoreWriter
from idsd.triage.filtering.marks import make_mark
from tests.triage.traffic import classes, hosts, records, run, scan, sweep


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(store_module, "TICK_SECONDS", 0)
    monkeypatch.setattr(store_module, "RETRY_SECONDS", 0)


def many_alerts(count):
    alerts = run(records("u2r", count, src=hosts("100.64.0.0", count)))
    return [alert for alert in alerts if alert.phase == "ended"]


def stored(folder):
    with open_store(folder) as reader:
        return [reader.incident(summary.id) for summary in reader.find(Query())]


def mark_false(folder, alert):
    with open_store(folder, "write") as reader:
        reader.save_marks({alert.incident.id: make_mark(alert.incident, "false", marked=0)})


def kilobyte_packets(flow_ids):
    return [(1.7e9 + flow_id, 1000, bytes(1000)) for flow_id in flow_ids]


@contextlib.contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_an_incident_is_kept_once_as_last_seen_in_private_files(tmp_path):
    alerts = run(scan(every=0.1))
    store = StoreWriter(tmp_path / "state")
    for alert in alerts * 2:
        store.write([alert])
    assert stored(tmp_path / "state") == [alerts[-1].incident]
    with open_store(tmp_path / "state") as reader:
        name = alerts[0].incident.id
        told = [alert.phase for alert in alerts if alert.is_announced]
        assert [event.phase for event in reader.history(name)] == told
        assert (reader.attributes(name)[0] == alerts[-1].attributes[0]).all()
    assert not any(path.stat().st_mode & 0o077 for path in tmp_path.rglob("*"))


@pytest.mark.needs("root")
def test_a_store_that_root_creates_belongs_to_the_owner_of_its_folder(tmp_path):
    os.chown(tmp_path, 65_534, 65_534)
    store = StoreWriter(tmp_path)
    assert {path.stat().st_uid for path in tmp_path.iterdir()} == {65_534}
    store.close()


def test_what_was_written_survives_a_kill(tmp_path):
    script = (
        "import os, sys, pathlib; from idsd.store.writer import StoreWriter\n"
        "from tests.triage.traffic import run, scan\n"
        "store = StoreWriter(pathlib.Path(sys.argv[1])); store.write(run(scan())[:1])\n"
        "os.kill(os.getpid(), 9)"
    )
    root = Path(__file__).parents[2]
    assert subprocess.call([sys.executable, "-c", script, tmp_path], cwd=root) == -signal.SIGKILL
    StoreWriter(tmp_path).close()
    with open_store(tmp_path) as reader:
        assert [summary.state for summary in reader.find(Query())] == ["interrupted"]


@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_full_disk_is_counted_and_logged_once_and_nothing_is_lost_if_it_clears(
    tmp_path, caplog, from_the_start
):
    store, alerts = None if from_the_start else StoreWriter(tmp_path), many_alerts(3)
    with full_disk():
        store = store or StoreWriter(tmp_path)
        for alert in alerts:
            store.write([alert])
            store.tick()
    assert store.counters()["errors"] >= 3
    assert caplog.text.count("detection goes on") == 1
    store.tick()
    assert len(stored(tmp_path)) == 3


def test_a_disk_that_stays_full_costs_bounded_memory_and_counts_the_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_WAITING_INCIDENTS", 5)
    store, alerts = StoreWriter(tmp_path), many_alerts(20)
    with full_disk():
        store.write(alerts)
        assert (store.counters()["waiting"], store.counters()["lost"]) == (5, 15)
        store.close()
    assert store.counters()["lost"] == 20


def test_another_writer_delays_the_store_but_not_detection(tmp_path):
    store, alerts = StoreWriter(tmp_path), many_alerts(1)
    other = sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    started = time.monotonic()
    store.write(alerts)
    assert time.monotonic() - started < 2
    assert store.counters()["waiting"] == 1
    other.close()
    store.tick()
    assert len(stored(tmp_path)) == 1


def test_the_oldest_go_when_the_store_is_full_but_never_a_marked_one(tmp_path):
    store, alerts = StoreWriter(tmp_path, StoreSettings(max_megabytes=0.2)), many_alerts(300)
    store.write(alerts[:1])
    mark_false(tmp_path, alerts[0])
    for alert in alerts[1:]:
        store.write([alert])
    store.close()
    kept = stored(tmp_path)
    assert kept == [alert.incident for alert in (alerts[0], *alerts[1 - len(kept) :])]
    assert store.counters()["pruned"] == 300 - len(kept) > 100
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 200_000


def test_incidents_age_out_on_a_silent_link_and_marks_do_not(tmp_path, monkeypatch):
    store, alerts = StoreWriter(tmp_path), many_alerts(3)
    store.write(alerts)
    mark_false(tmp_path, alerts[1])
    store.tick()
    assert len(stored(tmp_path)) == 3
    now = time.time()
    for day in (365, 365.1, 0.2, 91):  # a jump of the clock is believed only once it has lasted
        monkeypatch.setattr(time, "time", lambda day=day: now + day * 86_400)
        store.close()
        (store := StoreWriter(tmp_path)).tick()
        assert len(stored(tmp_path)) == 3
    monkeypatch.setattr(time, "time", lambda: now + 92.5 * 86_400)
    store.tick()
    assert stored(tmp_path) == [alerts[1].incident]


def test_evidence_keeps_to_its_quota_by_dropping_the_oldest(tmp_path):
    store = StoreWriter(tmp_path, StoreSettings(evidence_megabytes=0.0105), kilobyte_packets)
    store.write(alerts := many_alerts(30))
    with open_store(tmp_path) as reader:
        kept = [bool(reader.evidence(alert.incident.id)) for alert in alerts]
    assert kept == [False] * 20 + [True] * 10


def test_an_incidents_evidence_grows_with_it_up_to_a_cap(tmp_path):
    store, counts = StoreWriter(tmp_path, packets=kilobyte_packets), []
    for alert in run(scan(20_000, every=1.0)):
        store.write([alert])
        with open_store(tmp_path) as reader:
            pcap = reader.evidence(alert.incident.id)
        times = [moment for moment, _, _ in from_pcap(pcap)]
        assert times == sorted(set(times))
        counts.append(len(times))
    assert counts[0] < counts[-1] == MAX_PCAP_BYTES // 1016


def test_a_running_store_hands_on_a_new_mark_once(tmp_path):
    store, alert = StoreWriter(tmp_path), run(sweep())[-1]
    store.write([alert])
    assert (store.marks(), store.tick()) == ([], None)
    mark_false(tmp_path, alert)
    assert not classes(sweep(), marks=store.tick())
    assert store.tick() is None


def test_a_damaged_mark_silences_nothing(tmp_path, caplog):
    store, alert = StoreWriter(tmp_path), run(sweep())[-1]
    store.write([alert])
    mark_false(tmp_path, alert)
    with sqlite3.connect(tmp_path / FILE_NAME) as db:
        db.execute("UPDATE marks SET mark = substr(mark, 1, 50)")
    assert store.marks() == []
    assert alert.incident.id in caplog.text


def test_what_is_remembered_outlasts_a_restart(tmp_path):
    store = StoreWriter(tmp_path)
    store.remember("guessers", b"abc")
    store.close()
    store = StoreWriter(tmp_path)
    assert (store.recall("guessers"), store.recall("other")) == (b"abc", None)


@pytest.mark.parametrize(
    ("statement", "advice"),
    [
        ("PRAGMA user_version = 99", "upgrade idsd"),
        ("PRAGMA application_id = 0", "another program"),
    ],
)
def test_a_newer_or_foreign_database_is_refused(tmp_path, statement, advice):
    StoreWriter(tmp_path).close()
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute(statement)
    with pytest.raises(IdsdError, match=advice):
        StoreWriter(tmp_path)


def test_a_damaged_store_or_a_file_for_a_folder_is_refused(tmp_path):
    (tmp_path / FILE_NAME).write_text("not a database" * 100)
    with pytest.raises(IdsdError, match="aside"):
        StoreWriter(tmp_path)
    with pytest.raises(IdsdError, match="--state"):
        StoreWriter(tmp_path / FILE_NAME)
