import pytest

from tests.flows.content.scripts import (
    CLEARTEXT,
    CLIENT,
    EXPLOIT,
    INCORRECT,
    LOGGED_IN,
    NEGOTIATION,
    RLOGIN,
    ROOT_PROMPT,
    SERVER,
    SESSION,
    failed,
    inspect,
    inspect_segments,
    login,
    only,
    segments,
    typed,
)

PLAIN = {"application": "telnet", **LOGGED_IN}


def test_a_good_login_shows_nothing_else_even_if_its_password_looks_like_a_command():
    assert inspect(SESSION + typed(b"ls", b"Login incorrect\r\n")) == PLAIN


@pytest.mark.parametrize("answer", [INCORRECT, b"% Authentication failed\r\n", b"Falsch\r\n"])
def test_each_refusal_counts_once_in_any_wording(answer):
    script = NEGOTIATION + login(answer=answer) * 3 + [(SERVER, b"box login: ")]
    assert inspect(script) == {"application": "telnet", **failed(3)}


def test_a_welcome_that_mentions_failures_is_no_refusal():
    welcome = b"Last failed login: Monday\r\nThere were 2 failed login attempts\r\n$ "
    assert inspect(NEGOTIATION + login(answer=welcome)) == PLAIN


def test_a_server_without_options_is_known_by_its_prompt():
    assert inspect([(SERVER, b"\r\nRouter 2.1\r\n\r\nlogin: "), *login()[1:]]) == PLAIN


def test_accounts():
    assert inspect(NEGOTIATION + login(b"guest", INCORRECT))["is_guest_login"] == 1
    assert "is_host_login" not in inspect(NEGOTIATION + login(b"root", INCORRECT))
    as_root = {"is_host_login": 1, "root_shell": 1, "num_root": 1}
    assert inspect(NEGOTIATION + login(b"root", ROOT_PROMPT)) == PLAIN | as_root


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (b"cd /etc", {"hot": 1}),
        (b"cd work", {}),
        (b"cp a b; mv b c && echo > d", {"num_file_creations": 3}),
        (b"ls > /dev/null 2>&1", {}),
        (b"/bin/bash", {"num_shells": 1}),
        (b"echo + + >> .rhosts", {"num_access_files": 1, "num_file_creations": 1}),
        (b"su -", {"su_attempted": 1}),
        (b"su bob", {}),
        (b"gxx\x7f\x08cc x.c", {"hot": 1, "num_file_creations": 1}),
        (b"ls\x15to\xff\xf1u\x1b[Cch x", {"num_file_creations": 1}),
        (b"touch \x17ls", {}),
    ],
)
def test_commands_count_as_edited(keys, expected):
    assert inspect(SESSION + typed(keys)) == PLAIN | expected


def test_an_exploit_looks_as_it_does_in_the_kdd_data():
    assert inspect(EXPLOIT) == PLAIN | {
        "hot": 3,
        "num_compromised": 2,
        "num_file_creations": 1,
        "num_access_files": 1,
        "num_root": 2,
        "root_shell": 1,
        "escalated": 1,
    }


@pytest.mark.parametrize(
    "turns",
    [
        typed(b"./x", prompt=b"\x1b]0;root\x07\x1b[1;31mroot@box\x1b[0m:~# "),
        typed(b"./x", prompt=b"") + typed(b"id", b"uid=0(root) gid=0(root)\r\n", b""),
        typed(b"sudo -l", b"Sorry\r\n") + typed(b"./x", prompt=b"# "),
        [(CLIENT, b"./x\r\nexit\r\n"), (SERVER, b"./x\r\nroot@box:~# exit\r\n")],
    ],
    ids=["coloured", "no prompt", "after sudo has ended", "typed ahead"],
)
def test_escalation(turns):
    assert inspect(SESSION + turns)["escalated"] == 1


@pytest.mark.parametrize(
    "turns",
    [
        typed(b"sudo -i", prompt=ROOT_PROMPT),
        typed(b"ssh root@other", prompt=ROOT_PROMPT),
        [*typed(b"up", prompt=b"Password: "), (CLIENT, b"x\r"), (SERVER, b"\r\n# ")],
        [(CLIENT, b"\x1b[A"), (SERVER, b"sudo -i"), *typed(b"", prompt=ROOT_PROMPT)],
        typed(b"su", prompt=b"# ") + typed(b"su ann") + typed(b"exit", prompt=b"# "),
    ],
    ids=["sudo", "another host", "alias", "history", "back from su"],
)
def test_a_proper_way_to_root_is_no_escalation(turns):
    findings = inspect(SESSION + turns + typed(b"ls", prompt=b"# "))
    assert findings["root_shell"] == 1
    assert "escalated" not in findings


@pytest.mark.parametrize(
    "turns",
    [
        typed(b"cat notes", b"# \r\n# a comment\r\nroot@box:~# ls\r\nuid=0(root)\r\n"),
        typed(b"id root", b"uid=0(root) gid=0(root)\r\n"),
        typed(b"psql", prompt=b"shop=# "),
        typed(b"cat", prompt=b"") + typed(b"# a comment", prompt=b""),
    ],
    ids=["file", "id of another", "database", "echo"],
)
def test_what_only_resembles_a_root_shell(turns):
    assert inspect(SESSION + turns + typed(b"q")) == PLAIN


def test_the_server_alone_shows_logins_commands_and_escalation():
    script = NEGOTIATION + login(answer=INCORRECT) + login() + typed(b"./x", prompt=b"# ")
    findings = inspect_segments(only(SERVER, segments(script)))
    assert findings == inspect(script)
    assert findings.items() >= {**failed(1), "hot": 1, "escalated": 1}.items()


def test_the_client_alone_shows_retries_and_commands():
    findings = inspect_segments(only(CLIENT, segments(CLEARTEXT["telnet"])))
    assert findings.items() >= {**failed(1), "logged_in": 1, "hot": 3}.items()


def test_rlogin():
    assert inspect(RLOGIN) == {
        "application": "rlogin",
        "is_guest_login": 1,
        **failed(1),
        **LOGGED_IN,
    }


def test_rsh_as_root():
    as_root = {"is_host_login": 1, "root_shell": 1, "num_root": 1, "num_access_files": 1}
    assert inspect(CLEARTEXT["rsh"]) == {"application": "rsh", **LOGGED_IN, **as_root}


def test_rexec_refusal():
    script = [(CLIENT, b"0\0guest\0secret\0ls\0"), (SERVER, b"\x01Login incorrect.\n")]
    assert inspect(script, 512) == {"application": "rsh", "is_guest_login": 1, **failed(1)}
