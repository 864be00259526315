"""Connections as scripts. A script is a list of turns, `(CLIENT or SERVER, bytes)`."""

from idsd.flows.content.harness import Harness
from idsd.flows.content.inspector import Inspector
from idsd.flows.content.registry import APPLICATIONS

CLIENT, SERVER = True, False
DONE = -1
# Findings that only the tests of credentials and of counts look at.
DETAILS = ("guesses", "credential", "account", "accepted_logins")
ODD_PORT = 4711


def dialogue(text):
    """One turn a line: "> " for the client's, "< " for the server's."""
    lines = (line.strip() for line in text.strip().splitlines())
    return [(line[0] == ">", line[2:].encode("latin-1") + b"\r\n") for line in lines]


def segments(script, size=1 << 16):
    """Cuts a script into `(from_client, offset, data, length)`."""
    sent, result = {CLIENT: 0, SERVER: 0}, []
    for side, data in script:
        for at in range(0, len(data), size):
            piece = data[at : at + size]
            result.append((side, sent[side] + at, piece, len(piece)))
        sent[side] += len(data)
    return result


def only(side, pieces):
    return [piece for piece in pieces if piece[0] == side]


def snapped(pieces, size):
    return [(side, offset, data[:size], length) for side, offset, data, length in pieces]


def fed(pieces, port=ODD_PORT, inspector=None, flow_id=1):
    harness = Harness(inspector or Inspector(1), flow_id, port)
    for piece in pieces:
        harness.feed(*piece)
    return harness


def found(harness):
    """The findings that are not zero."""
    findings = {
        name: value for name, value in harness.findings.items() if value and name not in DETAILS
    }
    if "application" in findings:
        findings["application"] = APPLICATIONS[findings["application"]]
    return findings


def inspect_segments(pieces, port=ODD_PORT):
    harness = fed(pieces, port)
    harness.close()
    return found(harness)


def inspect(script, port=ODD_PORT):
    return inspect_segments(segments(script), port)


def failed(count):
    return {"num_failed_logins": count, "refused_logins": count}


LOGGED_IN = {"logged_in": 1, "accepted_login": 1}

# Terminals

NEGOTIATION = [
    (SERVER, b"\xff\xfd\x18\xff\xfb\x01"),
    (CLIENT, b"\xff\xfb\x18\xff\xfa\x18\x00xterm\xff\xf0\xff\xfd\x01"),
]
USER_PROMPT, ROOT_PROMPT = b"ann@box:~$ ", b"root@box:~# "
INCORRECT = b"\r\nLogin incorrect\r\n"


def typed(keys, output=b"", prompt=USER_PROMPT):
    """A line that the server echoes key by key, and then its output and the next prompt."""
    echoes = [(side, bytes([key])) for key in keys for side in (CLIENT, SERVER)]
    return [*echoes, (CLIENT, b"\r\0"), (SERVER, b"\r\n" + output + prompt)]


def login(name=b"ann", answer=USER_PROMPT):
    return [
        (SERVER, b"box login: "),
        *typed(name, prompt=b"Password: "),
        (CLIENT, b"cp sesame\r\0"),
        (SERVER, b"\r\n" + answer),
    ]


SESSION = NEGOTIATION + login()
EXPLOIT = [
    *SESSION,
    *typed(b"gcc -o x x.c"),
    *typed(b"chmod +x x"),
    *typed(b"./x", b"Jumping to address 0xefffee40\r\n", b"# "),
    *typed(b"cat /etc/shadow", b"root:!:19000::::::\r\n", b"# "),
]
RLOGIN = [
    (CLIENT, b"\0ann\0guest\0xterm/38400\0"),
    (SERVER, b"\0"),
    (CLIENT, b"\xff\xffss\0\x18\0\x0d\0\0\0\0"),
    (SERVER, b"Password: "),
    (CLIENT, b"guest\r"),
    (SERVER, INCORRECT),
    *login(),
]

# Commands and replies

FTP = dialogue("""
    < 220 ready
    > SYST
    < 530 Please log in first
    > USER ann
    < 331 Password required
    > PASS one
    < 530-Sorry
    < 530 Login incorrect
    > USER ann
    < 331 Password required
    > PASS two
    < 230 Welcome
    > PWD
    < 257 "/"
""")
SMTP = dialogue("""
    < 220 mx ready
    > EHLO client
    < 250-mx
    < 250 AUTH PLAIN
    > AUTH PLAIN AGFubgBvbmU=
    < 535-5.7.8 Name or password
    < 535 5.7.8 not accepted
    > AUTH PLAIN AGFubgB0d28=
    < 235 2.7.0 Accepted
    > MAIL FROM:<ann@example.org>
    < 250 Ok
    > DATA
    < 354 Go ahead
    > VRFY root, or run /bin/sh
    > .
    < 250 Queued
""")
POP3 = dialogue("""
    < +OK ready
    > XTND
    < -ERR What?
    > USER ann
    < +OK
    > PASS one
    < -ERR [AUTH] No
    > AUTH PLAIN
    < + go
    > AGFubgB0d28=
    < +OK Logged in
    > STAT
    < +OK 0 0
""")
IMAP = dialogue("""
    < * OK ready
    > a1 LOGIN "ann" "one"
    < a1 NO [AUTHENTICATIONFAILED] No
    > a2 NOOP
    < a2 OK Done
    > a3 AUTHENTICATE PLAIN
    < + go
    > AGFubgB0d28=
    < a3 OK Logged in
    > a4 SELECT nowhere
    < a4 NO No such mailbox
""")

# HTTP

BASIC = "Authorization: Basic YW5uOm9uZQ=="
FORM = "Content-Type: application/x-www-form-urlencoded"
LOGIN_PAGE = b"<html>" + b"<p>text</p>" * 200 + b'<input type="password" name="p"></html>'


def message(start, headers, body):
    size = [] if body is None else [f"Content-Length: {len(body)}"]
    return "\r\n".join([start, *headers, *size, "", ""]).encode() + (body or b"")


def request(*headers, line="GET /", body=None):
    return CLIENT, message(f"{line} HTTP/1.1", ["Host: example.org", *headers], body)


def response(status, *headers, body=b""):
    return SERVER, message(f"HTTP/1.1 {status} Reason", headers, body)


def chunked(status, *chunks):
    body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (*chunks, b""))
    return SERVER, response(status, "Transfer-Encoding: chunked", body=None)[1] + body


POSTED = request(FORM, line="POST /session", body=b"name=ann&password=one")
HTTP = [
    *(request(), response(401, body=b"HTTP/1.1 401 in a body\r\n\r\n")),
    *(request(BASIC, line="HEAD /"), response(401, "Content-Length: 500", body=None)),
    *(POSTED, chunked(200, LOGIN_PAGE[:-24], LOGIN_PAGE[-24:])),
    *(request(BASIC), response(200, body=LOGIN_PAGE)),
]

# SSH


def ssh_packet(kind, size):
    return (size - 4).to_bytes(4) + bytes([10, kind]) + b"k" * (size - 6)


def ssh(sizes):
    """A key exchange, and then segments such as "C44 s44": from the client, from the server."""
    return [
        (CLIENT, b"SSH-2.0-client\r\n"),
        (SERVER, b"SSH-2.0-server\r\n"),
        (CLIENT, ssh_packet(20, 1200)),
        (SERVER, ssh_packet(20, 1000)),
        (CLIENT, ssh_packet(30, 48)),
        (SERVER, ssh_packet(31, 208) + ssh_packet(21, 16)),
        (CLIENT, ssh_packet(21, 16)),
        *((size[0] == "C", b"\xa7" * int(size[1:])) for size in sizes.split()),
    ]


CLEARTEXT = {
    "telnet": NEGOTIATION + login(answer=INCORRECT) + EXPLOIT[len(NEGOTIATION) :],
    "rlogin": RLOGIN,
    "rsh": [(CLIENT, b"1021\0ann\0root\0cat /etc/passwd\0"), (SERVER, b"\0root:x:0:0")],
    "ftp": FTP,
    "smtp": SMTP,
    "pop3": POP3,
    "imap": IMAP,
    "http": HTTP,
}
