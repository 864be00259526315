import pytest

from tests.flows.content.scripts import (
    CLIENT,
    DONE,
    LOGGED_IN,
    SERVER,
    fed,
    found,
    inspect,
    inspect_segments,
    only,
    segments,
    snapped,
    ssh,
)

# Segment sizes after NEWKEYS, as real clients and servers sent them on loopback.
LOGINS = {
    "password": "s316 C44 s44 C68 s52 C148 s28 C112 s116 s44 C52 s72 C36 s124 C36 C60",
    "mistyped twice": "s316 C44 s44 C68 s52 C84 s52 C84 s52 C148 s28 C112 s116 s44 C128 s108 C36 "
    "s44 s36 s88 C36 C60",
    "sixth key, gcm": "s324 C52 s52 C68 s52 C148 s52 C148 s52 C500 s52 C148 s52 C148 s52 C500 "
    "s468 C996 s36 C120 s264 s200 C52 s72 C36 s124 C36 C68",
    "prompt, etm": "s372 C100 s100 C116 s696 C148 s116 C132 s100 C132 s84 C216 s164 s100 C100 "
    "s168 C84 s268 C84 C116",
    "dropbear": "s220 C112 s44 s52 C84 s36 C52 s44 C52 C36 s36 C36 s88",
    "paramiko, ctr": "C64 s176 s64 C96 s80 C64 s64 C96 s48 C80 s64 C80 s48 s64 s80 s48 s48 C48 C48",
}
REFUSALS = {
    "one password": (1, "s316 C44 s44 C68 s52 C84 s52"),
    "three passwords, etm": (3, "s372 C100 s100 C116 s100 C196 s100 C196 s100 C196 s100"),
    "two keys, ctr": (2, "s336 C64 s64 C80 s80 C160 s80 C512 s80"),
    "banner and prompts": (3, "s316 C44 s44 C68 s600" + " C92 s60 C84 s68" * 3),
    "prompts as long as refusals": (31, "s316 C44 s44 C68 s600" + " C92 s68 C84 s68" * 31),
    "libssh prompts": (4, "s316 C44 s44 C68 s600" + " C92 s60 C36 s68" * 4),
    "paramiko": (3, "s336 C64 s64 C96 s80 C64 s64 C96 s80 C64 s64 C112 s80"),
    "dropbear": (5, "s220 C112 s44 s52" + " C76 s52" * 5),
}


def merged(script):
    result = []
    for side, data in script:
        earlier = result.pop()[1] if result and result[-1][0] == side else b""
        result.append((side, earlier + data))
    return result


VIEWS = {
    "whole": segments,
    "merged": lambda script: segments(merged(script)),
    "short snap length": lambda script: snapped(segments(script), 30),
    "retransmitted": lambda script: [piece for piece in segments(script) for _ in range(2)],
    "key exchange lost": lambda script: [p for at, p in enumerate(segments(script)) if at != 3],
    "server alone": lambda script: only(SERVER, segments(script)),
    "client alone": lambda script: only(CLIENT, segments(script)),
}
views = pytest.mark.parametrize("view", VIEWS)


@views
@pytest.mark.parametrize("name", LOGINS)
def test_a_login_has_no_refusals_whatever_came_first(name, view):
    assert inspect_segments(VIEWS[view](ssh(LOGINS[name]))) == {"application": "ssh", **LOGGED_IN}


@pytest.mark.parametrize("name", REFUSALS)
def test_refused_tries_are_counted(name):
    tries, sizes = REFUSALS[name]
    assert inspect(ssh(sizes)) == {"application": "ssh", "refused_logins": tries}


@views
@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_show_in_every_view(name, view):
    findings = inspect_segments(VIEWS[view](ssh(REFUSALS[name][1])))
    assert findings.keys() == {"application", "refused_logins"}


@views
@pytest.mark.parametrize("script", [ssh("")[:2], ssh(""), ssh("s316 C44 s44")])
def test_a_banner_grab_or_key_scan_tries_nothing(script, view):
    assert inspect_segments(VIEWS[view](script)) == {"application": "ssh"}


def test_only_many_tries_count_before_the_end():
    opening = "C44 s44 C68 s52"
    assert found(fed(segments(ssh(opening + " C84 s52" * 10)))) == {"application": "ssh"}
    assert found(fed(segments(ssh(opening + " C84 s52" * 25))))["refused_logins"] == 25


def test_the_end_of_a_long_banner_is_no_success():
    sizes = "C44 s44 C68 s1448 s28 C84 s52"
    assert inspect(ssh(sizes)) == {"application": "ssh", "refused_logins": 1}


def test_lets_go_once_logged_in():
    assert fed(segments(ssh("C44 s44 C68 s52 C148 s28"))).slot == DONE
