import pytest

from tests.flows.content.scripts import (
    BASIC,
    CLIENT,
    DONE,
    FORM,
    HTTP,
    LOGIN_PAGE,
    POSTED,
    failed,
    fed,
    inspect,
    inspect_segments,
    request,
    response,
    segments,
    snapped,
)

PLAIN = {"application": "http", "logged_in": 1}
ACCEPTED, REFUSED = {"accepted_login": 1}, {"refused_logins": 1}
DIGEST = 'Authorization: Digest username="ann"'


def test_messages_are_paired_across_bodies_chunks_and_head():
    assert inspect(HTTP) == PLAIN | ACCEPTED | {"num_failed_logins": 1, "refused_logins": 2}


@pytest.mark.parametrize(
    ("header", "answer", "expected"),
    [
        (BASIC, response(401), failed(1)),
        (DIGEST, response(401), failed(1)),
        ("Proxy-" + BASIC, response(407), failed(1)),
        (BASIC, response(200), ACCEPTED),
        ("Accept: */*", response(401), {}),
        ("Proxy-" + BASIC, response(401), {}),
        ("Authorization: Basic Og==", response(401), {}),
        ("Authorization: NTLM TlRMTVNTUAAB", response(401), {}),
        ("Authorization: Negotiate YIIC", response(401), {}),
        ("Authorization: Bearer expired", response(401), {}),
        (DIGEST, response(401, "WWW-Authenticate: Digest stale=true"), {}),
    ],
)
def test_credentials(header, answer, expected):
    assert inspect([request(header), answer]) == PLAIN | expected


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (response(401), REFUSED),
        (response(403), REFUSED),
        (response(200, "Set-Cookie: a=b", body=LOGIN_PAGE), REFUSED),
        (response(200, body=b"<input name=password>".ljust(2000)), REFUSED),
        (response(200, body=b'{"error": "Invalid name or password"}'), REFUSED),
        (response(302, "Location: /login?again"), REFUSED),
        (response(302, "Location: https://login.example.org/home"), ACCEPTED),
        (response(200, "Set-Cookie: a=b", body=b"Hello"), ACCEPTED),
        (response(200, "Set-Cookie: a=b", "Content-Encoding: gzip", body=b"\x1f\x8b"), {}),
        (response(500), {}),
    ],
)
def test_answers_to_a_form(answer, expected):
    assert inspect([POSTED, answer]) == PLAIN | expected


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (request(FORM, line="POST /", body=b"log=ann&pwd=one"), REFUSED),
        (request(FORM, line="POST /", body=b"user%5Bpassword%5D=one"), REFUSED),
        (request("Content-Type: application/json", line="POST /", body=b'{"pass": 1}'), REFUSED),
        (request(line="GET /?name=ann&password=one"), REFUSED),
        (request(FORM, line="POST /", body=b"search=password&bypass=1"), {}),
    ],
)
def test_password_fields(sent, expected):
    assert inspect([sent, response(403)]) == PLAIN | expected


def test_pipelined_requests_and_interim_responses():
    script = [request(), request(BASIC), response(200), response(100), response(401)]
    assert inspect(script) == PLAIN | failed(1)


def test_a_response_captured_before_its_request():
    assert inspect([response(401), request(BASIC)]) == PLAIN | failed(1)


def test_finds_its_place_again_after_a_lost_head():
    pieces = segments([request(BASIC), response(401, body=bytes(300))] * 3, 100)
    del pieces[1]
    assert inspect_segments(pieces) == PLAIN | failed(2)


def test_bodies_need_not_be_captured():
    pieces = segments([request(BASIC), response(401, body=bytes(100_000))] * 2, 1460)
    assert inspect_segments(snapped(pieces, 100)) == PLAIN | failed(2)


def test_a_request_is_open_until_its_last_byte():
    pieces = segments([request(line="PUT /", body=b"body")], 4)
    harness = fed([])
    states = []
    for piece in pieces[1:2] + pieces:  # a segment that overtakes another changes nothing
        harness.feed(*piece)
        states.append(harness.findings["request_open"])
    assert states == [0, *[1] * (len(pieces) - 1), 0]


def test_a_head_cut_by_the_snap_length_is_not_an_open_request():
    assert inspect_segments(snapped(segments([request(BASIC)]), 30)) == PLAIN


@pytest.mark.parametrize(("line", "status"), [("CONNECT host:443", 200), ("GET /chat", 101)])
def test_lets_go_of_tunnels(line, status):
    assert fed(segments([request(line=line), response(status, body=None)])).slot == DONE


def test_phf_and_back_look_as_they_do_in_the_kdd_data():
    phf = request(line="GET /cgi-bin/phf?Qalias=x%0a/bin/cat%20/etc/passwd")
    findings = inspect([phf, response(200, body=b"root:x:0:0:root:/:/bin/sh")])
    assert findings == PLAIN | {"hot": 2, "num_access_files": 1, "root_shell": 1}
    back = (CLIENT, b"GET " + b"/" * 7000 + b" HTTP/1.0\r\n\r\n")
    assert inspect([back]) == PLAIN | {"hot": 2, "num_compromised": 1}
