from ipaddress import ip_network
from pathlib import Path

import pytest

from idsd.history import queries
from idsd.history.files import list_files
from idsd.history.queries import Search, open_history
from idsd.store.peers import read_peer
from tests.history.rows import DAY, START, lookup, read, records, write


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    state = tmp_path_factory.mktemp("a[1]*")  # no glob
    write(
        state,
        lookup("cdn.evil.example", at=0),
        lookup("cdn.evil.example", "10.0.0.53", "192.0.2.53", at=0.1, is_forwarded=1),
        records(name="cdn.evil.example", at=1),
        records("10.0.3.6", "203.0.113.90", "evil.example", at=2, dst_port=8443),
        records("10.0.4.7", name="notevil.example", at=3, lasts=100),
        records("198.51.100.1", "10.0.0.5", at=4, dst_port=22),
        records("fd00::5", "2001:db8:1::9", at=DAY),
    )
    return state


@pytest.mark.parametrize(
    ("search", "times"),
    [
        ({"name": "evil.example"}, [0, 0.1, 1, 2]),
        ({"name": "cdn.evil.example", "kind": "connection"}, [1]),
        ({"name": "%' OR true --"}, []),
        ({"address": ip_network("203.0.113.9")}, [1, 3]),
        ({"address": ip_network("10.0.2.0/23")}, [2]),
        ({"address": ip_network("203.0.113.8/29")}, [1, 3]),
        ({"address": ip_network("192.0.0.0/4")}, [0.1, 1, 2, 3, 4]),
        ({"address": ip_network("2001:db8::/32")}, [DAY]),
        ({"address": ip_network("2001:db9::/32")}, []),
        ({"port": 22}, [4]),
        ({"since": START + 50}, [3, DAY]),
        ({"since": START + 2.5, "until": START + 3.5}, [2, 3]),
        ({"any_peer": (["198.51.100.1"], ["evil.example"])}, [2, 4]),
        ({"any_peer": ([], ["evil.example"])}, [2]),
        ({"limit": 2}, [4, DAY]),
        ({"limit": 1}, [DAY]),
        ({"limit": 1, "port": 8443}, [2]),
    ],
)
def test_search(state, search, times):
    assert [round(row.start - START, 1) for row in read(state, **search)] == times


def test_sums_take_the_home_hosts_side(state):
    with open_history([state]) as history:
        host = history.sums(Search(), "host")[0]
        peers = {each.key: each for each in history.sums(Search(), "peer")}
    assert (host.key, host.connections, host.lookups, host.others) == ("10.0.0.5", 2, 1, 2)
    assert (host.sent, host.received, host.ports) == (2100, 2100, [6 << 16 | 22, 6 << 16 | 443])
    named = peers["cdn.evil.example"]
    assert (named.address, named.connections, named.lookups) == ("203.0.113.9", 1, 1)
    assert peers["198.51.100.1"].sent == 2000


def test_the_users_of_a_name_are_clients_not_resolvers_or_neighbours_at_its_address(state):
    by_name, by_address = (
        read_peer([state], it).use.hosts for it in ("evil.example", "203.0.113.9")
    )
    assert [(it.key, it.first - START) for it in by_name] == [("10.0.0.5", 0), ("10.0.3.6", 2)]
    assert [it.key for it in by_address] == ["10.0.0.5", "10.0.4.7"]


def test_timeline(state):
    with open_history([state]) as history:
        periods = history.timeline(Search(kind="connection"), 3600)
    assert [(it.start - START, it.connections) for it in periods] == [(0, 4), (DAY, 1)]


def test_a_folder_without_a_history_is_empty(tmp_path):
    with open_history([tmp_path / "none"]) as history:
        assert (history.span(), history.sums(Search(), "host")) == (None, [])


@pytest.mark.parametrize("part", [slice(-40, None), slice(4, 60)])
def test_a_damaged_file_is_named_and_the_others_are_read(tmp_path, caplog, part):
    write(tmp_path, records(at=[0, DAY, 2 * DAY]))
    path = Path(list_files(tmp_path / "history")[1].path)
    content = bytearray(path.read_bytes())
    content[part] = b"\xee" * len(content[part])
    path.write_bytes(content)
    assert [row.start - START for row in read(tmp_path)] == [0, 2 * DAY]
    assert str(path) in caplog.text


def test_a_file_that_is_removed_during_a_search_is_no_error(tmp_path, monkeypatch, caplog):
    def list_and_remove(folder):
        listed = list_files(folder)
        if len(listed) > 1:
            Path(listed[0].path).unlink()
        return listed

    write(tmp_path, records(at=[0, DAY]))
    monkeypatch.setattr(queries, "list_files", list_and_remove)
    assert (len(read(tmp_path)), caplog.text) == (1, "")
