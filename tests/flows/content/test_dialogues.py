import pytest

from tests.flows.content.scripts import (
    CLEARTEXT,
    CLIENT,
    DONE,
    FTP,
    LOGGED_IN,
    SERVER,
    dialogue,
    failed,
    fed,
    inspect,
    inspect_segments,
    only,
    segments,
    snapped,
)

PORTS = {"ftp": 21, "smtp": 25, "pop3": 110, "imap": 143}
protocols = pytest.mark.parametrize("name", PORTS)


def mistyped_once(name):
    return {"application": name, **failed(1), **LOGGED_IN}


@protocols
@pytest.mark.parametrize("port", [21, 25, 80, 4711])
def test_a_mistyped_password_on_any_port(name, port):
    assert inspect(CLEARTEXT[name], port) == mistyped_once(name)


@protocols
@pytest.mark.parametrize("side", [CLIENT, SERVER])
def test_either_direction_alone(name, side):
    pieces = only(side, segments(CLEARTEXT[name]))
    start = next(at for at, piece in enumerate(pieces) if piece[2][:4] not in (b"SYST", b"XTND"))
    pieces = segments([(side, piece[2]) for piece in pieces[start:]])
    assert inspect_segments(pieces, PORTS[name]) == mistyped_once(name)


@protocols
def test_a_short_snap_length(name):
    assert inspect_segments(snapped(segments(CLEARTEXT[name]), 20)) == mistyped_once(name)


@protocols
def test_the_password_was_not_captured(name):
    lost = (b"PASS one", b"a1 LOGIN", b"AUTH PLAIN AGFubgBv")
    pieces = [piece for piece in segments(CLEARTEXT[name]) if not piece[2].startswith(lost)]
    assert len(pieces) == len(CLEARTEXT[name]) - 1
    assert inspect_segments(pieces) == mistyped_once(name)


def test_a_stream_joined_in_the_middle_is_known_by_its_port():
    assert inspect(FTP[4:], 21) == mistyped_once("ftp")


def test_pipelined_pop3_guesses():
    replies = b"+OK\r\n-ERR No\r\n" * 3
    script = [(SERVER, b"+OK\r\n"), (CLIENT, b"USER a\r\nPASS b\r\n" * 3), (SERVER, replies)]
    assert inspect(script) == {"application": "pop3", **failed(3)}


@pytest.mark.parametrize(
    "text",
    [
        "< +OK\n> USER a\n< +OK\n> PASS b\n< -ERR [IN-USE] Locked",
        "< * OK\n> 1 LOGIN a b\n< 1 NO [UNAVAILABLE] Later",
        "< 220 ready\n> USER a\n< 331 Password\n> LIST\n< 530 Log in first",
    ],
)
def test_an_error_that_is_not_about_the_password(text):
    assert inspect(dialogue(text)).keys() == {"application"}


@pytest.mark.parametrize(
    "text",
    [
        "< 220 ready\n> AUTH TLS\n< 234 Go",
        "< 220 ready\n> EHLO a\n< 250 mx\n> STARTTLS\n< 220 Go",
        "< +OK\n> STLS\n< +OK",
        "< * OK\n> a STARTTLS\n< a OK",
    ],
)
def test_stops_at_tls(text):
    hellos = [(side, b"\x16\x03\x01\x02\x00") for side in (CLIENT, SERVER)]
    pieces = segments(dialogue(text) + hellos)
    for view in (pieces, only(CLIENT, pieces), only(SERVER, pieces)):
        assert fed(view).slot == DONE


def test_a_client_cannot_hide_behind_a_refused_tls():
    feint = dialogue("> AUTH TLS\n< 502 No\n> \x16\x03\x01\n< 500 What?")
    assert inspect(FTP[:1] + feint + FTP[1:]) == mistyped_once("ftp")


def test_ftp_guest_operations():
    script = dialogue("""
        < 220 ready
        > USER anonymous
        < 331 Send your address
        > PASS ann@example.org
        < 230 Welcome
        > PORT 10,0,0,5,156,64
        > LIST
        > EPRT |1|10.0.0.5|40001|
        > RETR readme
        > STOR .rhosts
        > PORT 10,0,0,5,0,25
        > PORT 10,0,0,77,156,64
    """)
    assert inspect(script) == {
        "application": "ftp",
        **LOGGED_IN,
        "is_guest_login": 1,
        "hot": 4,
        "num_file_creations": 1,
        "num_access_files": 1,
        "num_outbound_cmds": 2,
    }


def test_an_overflow_that_yields_a_shell():
    script = dialogue("< * OK\n> 1 LOGIN " + "\x90" * 2000 + "\n> id\n< uid=0(root)")
    marks = {"hot": 1, "num_compromised": 1, "root_shell": 1, "num_root": 1}
    assert inspect(script) == {"application": "imap", **marks}


def test_counts_saturate():
    script = [(SERVER, b"220 ESMTP\r\n" + b"535 No\r\n" * 70_000)]
    assert inspect(script)["num_failed_logins"] == 0xFFFF
