import pytest

from idsd.triage.alerts import Cause, Host
from tests.store.samples import ended, fill
from tests.web.conftest import Console

START = 1.7e9


@pytest.fixture
def console(state, tmp_path):
    noise = [ended(n, START + n, source="10.0.0.66", severity=2) for n in range(100, 250)]
    guessing = ended(1, START, "password_guessing", severity=1)
    laptop = Host("10.0.0.7", "Laptop")
    others = [
        ended(2, START, "beacon", laptop.address, "198.51.100.1", severity=4, attacker=laptop),
        ended(3, START, suppressed_by=Cause("rule", "Inventory")),
    ]
    folders = fill(state, [*noise, guessing]), fill(tmp_path / "other", [guessing, *others])
    return Console(*folders, names={"10.0.0.9": "files"})


def test_the_worst_host_comes_first_and_a_noisy_one_hides_no_other(console):
    assert console.ids() == [1, 249, 248, 247, 246, 2]
    text = console.text("/")
    for expected in ("152 incidents", "146 more incidents", "10.0.0.9 (files)", "(Laptop)"):
        assert expected in text
    pages = [console.ids(f"/?host=10.0.0.66&page={number}") for number in (1, 2)]
    assert sorted(pages[0] + pages[1]) == list(range(100, 250))


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ("severity=critical", [1]),
        ("kind=beacon", [2]),
        ("q=LAPTOP+beacon", [2]),
        ("q=198.51.100[.]0/24", [2]),
        ("q=%25", [1, 249, 248, 247, 246, 2]),
        ("q=_", []),
        ("q='+OR+1--", []),
        ("since=1d", []),
        ("show=silenced", [3]),
        ("show=marked", []),
        ("severity=critical&page=-5", [1]),
    ],
)
def test_filters(console, filters, found):
    assert console.ids(f"/?{filters}") == found


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/?since=soon", 400, "neither an age"),
        ("/?kind=other", 400, "is not one of"),
        ("/?q=" + "a+" * 11, 400, "at most 10 words"),
        ("/history?port=70000", 400, "not a port"),
        ("/history?address=x", 400, "not an address"),
        ("/incidents/zzz", 404, "no incident"),
        ("/incidents/i000000001/packets.pcap", 404, "No packets"),
        ("/peers/a b", 404, "not an IP address or a domain"),
        ("/marks/new", 400, "Nothing is selected"),
    ],
)
def test_a_bad_request_is_told_its_cause(console, path, status, cause):
    assert cause in console.text(path, status)


def test_the_search_box_leads_to_the_right_page(console):
    places = {
        "I000000002": "/incidents/i000000002",
        "hxxps://Evil[.]example/x": "/peers/evil.example",
        "files": "/peers/10.0.0.9",
        "port scan": "/?show=all&q=port+scan",
    }
    for text, path in places.items():
        assert console.client.get("/search", query_string={"q": text}).location == path


def test_a_store_that_goes_away_is_not_taken_for_an_empty_inbox(console, state):
    (state / "incidents.sqlite").unlink()
    assert "there is no store" in console.text("/", 503)
    assert "is down" in console.text("/status")
