import re

import pytest

from idsd.outputs.chat import chat_message
from idsd.triage.alerts import Host
from tests.outputs.samples import HOSTILE, make_alert

MARKUP = "` <!channel> <@U1> @all #town ~room [a](https://evil.example) www.evil.example *b* :x:"


def test_a_message_says_what_who_and_where_to_look():
    message = chat_message([make_alert()])
    assert message["text"].splitlines() == [
        "MEDIUM: Port scan",
        "`10.0.0.5 tried 998 ports of 10.0.0.9 in 2 s; 99% refused`",
        "To `10.0.0.9 (nas)`",
        "On sensor `edge`, run `idsd alerts show c0ffee`",
    ]
    assert message["event"]["src_ip"] == "10.0.0.5"


@pytest.mark.parametrize("count", [1, 30])
def test_text_from_packets_cannot_become_markup_a_mention_or_a_link(count):
    words = MARKUP + HOSTILE
    alert = make_alert(sentence=words, sensor=words, attacker=Host("2001:db8:a::1", words))
    text = chat_message([alert] * count)["text"]
    assert not re.search(r"[<>@#*~]|://|evil\.example|\]\(", text)
    assert all(line.isprintable() for line in text.split("\n"))
    assert "evil" not in re.sub("`[^`\n]*`", "", text)


def test_a_summary_puts_the_worst_first_and_stays_short():
    alerts = [make_alert(id=str(n), severity=4) for n in range(99)]
    message = chat_message([*alerts, make_alert(id="worst", severity=1)])
    lines = message["text"].splitlines()
    assert lines[0] == "100 alerts, on these incidents: 1 critical, 99 low"
    assert re.fullmatch(r"CRITICAL: Port scan `.*` \(worst\)", lines[1])
    assert (len(lines), lines[-2]) == (13, "and 90 more")
    assert message["event"]["alert"]["severity"] == 1
