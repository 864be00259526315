import contextlib
import gzip
import json
import sqlite3
import tarfile
import time
from pathlib import Path

import pytest

from idsd.common.errors import IdsdError
from idsd.detect.model import load_model
from idsd.outputs.incident_text import json_line
from idsd.service.pipeline import Pipeline
from idsd.store.database import FILE_NAME
from idsd.store.evidence import from_pcap
from idsd.store.hosts import read_hosts
from idsd.store.reader import Query, check_store, open_store
from idsd.store.schema import VERSION
from idsd.store.settings import StoreSettings
from idsd.store.stores import open_stores
from idsd.store.writer import StoreWriter
from tests import nodes
from tests.packets import CLIENT, START, block, ftp_login, merged, port_scan
from tests.released.traffic import ATTACKS, load_test, packets_of
from tests.triage.traffic import classes, scan, sweep

RELEASED = Path(__file__).parents[1] / "released"
FOR_EVER = StoreSettings(max_age_days=36_500)
EVERYTHING = Query(suppressed=None)
MARKED_FALSE = [name for name, (_, verdict) in ATTACKS.items() if verdict == "false"]


def unpack(folder):
    (folder / FILE_NAME).write_bytes(gzip.decompress((RELEASED / f"{FILE_NAME}.gz").read_bytes()))
    return folder


def query(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / FILE_NAME, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


@pytest.fixture
def state(tmp_path):
    return unpack(tmp_path)


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    with open_store(unpack(tmp_path_factory.mktemp("state"))) as reader:
        return reader.marks()


@pytest.fixture
def utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def replay(name, packets, marks):
    model = load_model(RELEASED / "learned" if name == "chat" else "default")
    return list(Pipeline(model, marks=marks).run([block(packets)]))


@pytest.mark.parametrize("by_a_sensor", [False, True])
def test_a_released_store_opens_whole(state, utc, by_a_sensor):
    before = query(state, "SELECT id, pcap FROM evidence")
    if by_a_sensor:
        StoreWriter(state, FOR_EVER).close()
    assert query(state, "PRAGMA user_version") == [(VERSION if by_a_sensor else 1,)]
    expected = map(json.loads, (RELEASED / "incidents.jsonl").read_text().splitlines())
    with open_stores([state]) as stores:
        found = list(stores.with_details(stores.find(EVERYTHING)))
        (reader,) = stores.readers
        assert [(name, reader.evidence(name)) for name, _ in before] == before
        assert len(before) == len(found)
        assert all(reader.attributes(summary.id).any() for summary, _ in found)
    for (summary, incident), old in zip(found, expected, strict=True):
        new = json.loads(json_line(summary, incident))
        assert (new["src_ip"], new["dest_ip"]) == (old["src_ip"], old["dest_ip"])
        for key in ("incident_id", "summary", "first_seen", "alarms", "mark", "suppressed_by"):
            assert new["alert"]["metadata"].get(key) == old["alert"]["metadata"].get(key)
        assert incident.kind
    assert check_store(state) == str(state)


@pytest.mark.parametrize("name", MARKED_FALSE)
def test_each_false_mark_still_silences_the_incident_that_it_was_made_from(name, marks):
    alerts = replay(name, packets_of(name), marks)
    assert alerts
    assert not any(alert.is_announced for alert in alerts)


@pytest.mark.parametrize(
    ("name", "is_silent"),
    [
        *((name, True) for name in ("sweep", "small scan", "load test", "stale password", "chat")),
        *((name, False) for name in ("forged flood", "forgotten password", "harmless root shell")),
        *((name, False) for name in ("outside scan", "real flood")),
    ],
)
def test_what_a_migrated_mark_does_on_another_day(name, is_silent, marks):
    alerts = replay(name, packets_of(name, days_later=3), marks)
    assert alerts
    assert any(alert.is_announced for alert in alerts) != is_silent


def test_a_migrated_mark_on_many_sources_no_longer_covers_everyone(marks):
    alerts = replay("load test", load_test(START + 999_999, subnet="203.0.113"), marks)
    assert any(alert.is_announced for alert in alerts)


def test_a_store_that_the_old_release_has_open_is_read_but_not_changed(state):
    with contextlib.closing(sqlite3.connect(state / FILE_NAME, isolation_level=None)) as old:
        old.execute("UPDATE incidents SET state = 'open' WHERE severity = 1")
        with open_store(state) as reader:
            assert "open" in {summary.state for summary in reader.find(EVERYTHING)}
        with pytest.raises(IdsdError, match="restart it as this version"):
            StoreWriter(state, FOR_EVER)
        assert old.execute("PRAGMA user_version").fetchall() == [(1,)]
    store = StoreWriter(state, FOR_EVER)
    assert len(store.marks()) == sum(bool(verdict) for _, verdict in ATTACKS.values())
    with open_store(state) as reader:
        assert "interrupted" in {summary.state for summary in reader.find(EVERYTHING)}


def test_a_damaged_row_is_named_and_does_not_stop_the_migration(state, caplog):
    ((name,),) = query(state, "SELECT min(id) FROM marks")
    query(state, f"UPDATE incidents SET incident = '{{' WHERE id = '{name}'")
    ((count,),) = query(state, "SELECT count(*) FROM incidents")
    StoreWriter(state, FOR_EVER).close()
    assert name in caplog.text
    with open_store(state) as reader:
        assert len(reader.find(EVERYTHING)) == count


def test_a_migration_that_fails_leaves_the_store_as_it_was(state):
    query(state, "CREATE TABLE memory (taken)")
    before = query(state, "SELECT * FROM incidents"), query(state, "SELECT * FROM sqlite_master")
    with pytest.raises(IdsdError, match="memory"):
        StoreWriter(state, FOR_EVER)
    assert before[0] == query(state, "SELECT * FROM incidents")
    assert before[1] == query(state, "SELECT * FROM sqlite_master")


def test_the_first_store_of_version_1_opens_too(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("store_version_1.sql").read_text())
    with open_store(tmp_path) as reader:
        (summary,) = reader.find(Query())
        assert (summary.kind, summary.verdict) == ("host_sweep", "false")
        assert list(from_pcap(reader.evidence(summary.id)))
    marks = StoreWriter(tmp_path, FOR_EVER).marks()
    assert not classes(sweep(12), marks=marks)
    assert classes(scan(at=60), marks=marks) == ["probe"]


def test_a_state_folder_with_a_store_of_version_2_opens_whole_and_goes_on(tmp_path, utc):
    with tarfile.open(RELEASED / "state-2.tar.xz") as archive:
        for name in archive.getnames():
            (tmp_path / name).write_bytes(archive.extractfile(name).read())
    tables = ("incidents", "details", "participants", "history", "evidence", "marks", "health")
    before = [query(tmp_path, f"SELECT * FROM {table}") for table in tables]
    assert all(before) and query(tmp_path, "PRAGMA user_version") == [(2,)]
    StoreWriter(tmp_path, FOR_EVER).close()
    assert query(tmp_path, "PRAGMA user_version") == [(VERSION,)]
    for table, rows in zip(tables, before, strict=True):
        now = query(tmp_path, f"SELECT * FROM {table}")
        assert [row[: len(rows[0])] for row in now] == rows

    # The marked scan stays silent, and the guesser is remembered.
    later = port_scan("10.0.3.3", time=START + 7200), ftp_login(time=START + 7300, accepted=True)
    (login,) = nodes.opened(nodes.replay([block(merged(*later))], tmp_path, store=FOR_EVER))
    assert (login.attacker.address, login.severity) == (CLIENT, 1)
    assert min(each.first_seen for each in read_hosts([tmp_path])) == pytest.approx(START, abs=60)
