"""The traffic behind the fixtures in this folder. Each attack has an hour of its own."""

from tests.flows.content.scripts import EXPLOIT, SESSION
from tests.packets import (
    SERVER,
    START,
    Conversation,
    ftp_guessing,
    ftp_login,
    merged,
    port_scan,
    sweep,
    syn_flood,
    tcp,
    udp,
    web_visit,
)

HOUR = 3600


def office(time):
    visits = (
        web_visit(f"10.0.2.{1 + n % 20}", SERVER, 30_000 + n, time + n * 3, 200 + n * 977 % 30_000)
        for n in range(400)
    )
    lookups = (
        [
            (time + n * 3, udp(client, 20_000 + n, "10.0.0.53", 53, bytes(30 + n % 30))),
            (time + n * 3 + 0.01, udp("10.0.0.53", 53, client, 20_000 + n, bytes(60 + n % 140))),
        ]
        for n in range(400)
        for client in [f"10.0.2.{1 + n % 20}"]
    )
    return merged(*visits, *lookups)


def chat(time):
    talks = (
        Conversation("10.0.2.7", "203.0.113.9", 6667, 50_000 + n, time + n * 9) for n in range(8)
    )
    return merged(*(talk.open().send(b"x" * 40).reply(b"y" * 90).close().packets for talk in talks))


def load_test(time, subnet="10.0.8"):
    return [
        (time + n / 500, tcp(f"{subnet}.{1 + n % 30}", 1024 + n, "10.0.0.80", 80, "S", n))
        for n in range(2000)
    ]


def break_in(time, client):
    return ftp_guessing(client, tries=12, time=time) + ftp_login(client, time=time + 20, accepted=1)


def root_shell(time, client):
    talk = Conversation(client, port=23, time=time, gap=0.02).open()
    for from_client, payload in SESSION + EXPLOIT:
        (talk.send if from_client else talk.reply)(payload)
    return talk.close().packets


# For each attack: its packets from a given time on, and the mark on its incident.
ATTACKS = {
    "sweep": (lambda time: sweep("10.0.0.21", port=9100, time=time), "false"),
    "small scan": (lambda time: port_scan("10.0.0.22", ports=range(1, 41), time=time), "false"),
    "outside scan": (lambda time: port_scan("203.0.113.7", time=time), "true"),
    "IPv6 scan": (lambda time: port_scan("2001:db8::7", "fd00::9", time=time), None),
    "load test": (load_test, "false"),
    "forged flood": (lambda time: syn_flood("10.0.0.81", count=2000, time=time), "false"),
    "real flood": (lambda time: syn_flood("10.0.0.82", count=2000, time=time), "true"),
    "stale password": (lambda time: ftp_guessing("10.0.0.23", tries=12, time=time), "false"),
    "forgotten password": (lambda time: break_in(time, "10.0.0.24"), "false"),
    "break-in": (lambda time: break_in(time, "203.0.113.8"), None),
    "harmless root shell": (lambda time: root_shell(time, "10.0.0.25"), "false"),
    "root shell": (lambda time: root_shell(time, "10.0.0.26"), None),
    "chat": (chat, "false"),  # an anomaly to the model in learned/
}


def packets_of(name, days_later=0):
    build, _ = ATTACKS[name]
    return build(START + list(ATTACKS).index(name) * HOUR + days_later * 24 * HOUR)
