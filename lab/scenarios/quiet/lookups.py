"""Generated domains, data in names, and the harmless lookups that also have many distinct names."""

from base64 import b32encode
from collections.abc import Callable, Sequence
from ipaddress import ip_address

from lab.catalogue import quiet
from lab.clients.sockets import each
from lab.sandbox import replace_etc, run
from lab.scenarios.staging import stage
from lab.scene import Dice, Scene
from lab.servers.data import forwarder

Maker = Callable[[Dice], str]

VOCABULARY = (
    "bank blue book build cache city cloud daily data files food game green health home house light"
    " mail map market media metrics music news north office order photo print queue river school"
    " search shop sport star store stream team tech travel video water weather wiki work world"
)
WORDS = VOCABULARY.split()
ENDINGS = ("com", "com", "net", "org", "info", "ru", "biz")


def words(dice: Dice, joint: str = "") -> str:
    return joint.join(dice.sample(WORDS, 2))


def syllables(dice: Dice) -> str:
    pairs = range(dice.randint(5, 8))
    return "".join(dice.choice("bcdfghklmnprstvz") + dice.choice("aeiouy") for _ in pairs)


def base32(dice: Dice, length: int) -> str:
    return b32encode(dice.randbytes(length)).decode().lower()[:length]


def backwards(dice: Dice, size: int) -> str:
    """An address as block lists and reverse zones spell it, without the zone."""
    return ip_address(dice.randbytes(size)).reverse_pointer.rsplit(".", 2)[0]


def one_of(*makers: Maker) -> Maker:
    return lambda dice: dice.choice(makers)(dice)


# Each table has the makers of training, then those of the holdout.
GENERATED: tuple[Sequence[Maker], Sequence[Maker]] = (
    (
        lambda dice: f"{dice.word(12, 12)}.com",
        lambda dice: f"{dice.word(8, 22)}.{dice.choice(ENDINGS)}",
        lambda dice: f"{dice.randbytes(8).hex()}.{dice.choice(ENDINGS)}",
    ),
    (
        lambda dice: f"{base32(dice, dice.randint(14, 26))}.{dice.choice(['top', 'xyz', 'cc'])}",
        lambda dice: f"{syllables(dice)}.eu",
        lambda dice: f"{dice.word(7, 11)}.{dice.choice(['co.uk', 'com.br', 'ws'])}",
    ),
)
DATA_IN_NAMES: tuple[Sequence[Maker], Sequence[Maker]] = (
    (
        lambda dice: f"{dice.randbytes(30).hex()}.{dice.randbytes(30).hex()}.parcelbox.net",
        lambda dice: f"{dice.randbytes(9).hex()}.parcelbox.net",
    ),
    (lambda dice: f"{base32(dice, 48)}.{dice.randrange(999)}.u.quietpost.org",),
)
ORDINARY: tuple[Sequence[Maker], Sequence[Maker]] = (
    (
        lambda dice: f"{backwards(dice, 4)}.{dice.choice(['zen.listed.org', 'bl.senders.net'])}",
        lambda dice: f"{backwards(dice, 4)}.in-addr.arpa",
        lambda dice: f"{backwards(dice, 16)}.ip6.arpa",
        one_of(
            lambda dice: f"d{base32(dice, 13)}.edgecache.net",
            lambda dice: f"r{dice.randrange(9)}---sn-{base32(dice, 8)}.videocache.com",
        ),
        lambda dice: words(dice, "-"),
        one_of(lambda dice: f"www.{words(dice)}.shop", lambda dice: f"{words(dice)}.com"),
    ),
    (
        lambda dice: f"{words(dice)}.{dice.choice(ENDINGS)}.multi.linklist.org",
        lambda dice: f"{backwards(dice, 16)}.v6.senders.net",
        lambda dice: f"{dice.randrange(255)}.{dice.randrange(4)}.20.10.in-addr.arpa",
        lambda dice: f"{dice.randbytes(16).hex()}.frames.edgecache.net",
        lambda dice: f"e{dice.randrange(30000)}.{dice.word(1, 4)}.videocache.com",
        lambda dice: f"{words(dice, '.')}.shop",
        one_of(lambda dice: dice.choice(WORDS), lambda dice: f"_ldap._tcp.{dice.choice(WORDS)}"),
    ),
)
EXISTING = ("edgecache.net", "videocache.com", "in-addr.arpa", "shop", "parcelbox.net")
SEARCHED = "search office.labcorp.com labcorp.com svc.cluster.local\noptions ndots:3\n"


def look_up_all(scene: Scene, makers: Sequence[Sequence[Maker]], kind: str | None = None) -> None:
    """Training asks through glibc, the holdout through BusyBox or dig."""
    dice, make = scene.dice, scene.cycle(makers[scene.holdout])
    client, server = scene.client(), scene.server()
    forwarder(scene, server, {}, EXISTING)
    names = [make(dice) for _ in range(dice.size(80, scene.by_split(400, 200)))]
    searches = not kind and min(name.count(".") for name in names) < 3 and scene.variant > 3
    replace_etc("resolv.conf", f"nameserver {server.address}\n{SEARCHED * searches}")
    replace_etc("nsswitch.conf", "passwd: files\ngroup: files\nhosts: dns\n")
    seconds = dice.uniform(6, 20)
    if kind:
        stage(scene, "anomaly", client, server, seconds, kind)

    def ask(batch: list[str], _: Dice) -> None:
        if not scene.holdout:
            run(f"getent {' '.join(map(_getent_key, batch))}", ok=(0, 2))
        elif len(batch) > 1:
            run("dig +search -f -", "".join(f"{_dig_question(name)}\n" for name in batch))
        else:
            run(f"busybox nslookup {batch[0]}", ok=(0, 1))

    size = 8 if scene.holdout and scene.variant % 4 else 1
    batches = [names[start : start + size] for start in range(0, len(names), size)]
    with client.entered():
        each(batches, len(batches) / seconds, dice, ask, at_once=8)


def _getent_key(name: str) -> str:
    """For a reverse name, the address: glibc then asks for its PTR record."""
    labels = name.split(".")[-3::-1]
    if name.endswith(".in-addr.arpa"):
        return f"hosts {'.'.join(labels)}"
    if name.endswith(".ip6.arpa"):
        return f"hosts {ip_address(bytes.fromhex(''.join(labels)))}"
    return f"ahosts {name}"


def _dig_question(name: str) -> str:
    return f"{name} {'PTR' if name.endswith('.arpa') else 'A'}"


@quiet(train=len(GENERATED[0]), holdout=len(GENERATED[1]))
def generated_domains(scene: Scene) -> None:
    look_up_all(scene, GENERATED, "generated_domains")


@quiet(train=len(DATA_IN_NAMES[0]), holdout=len(DATA_IN_NAMES[1]))
def data_in_names(scene: Scene) -> None:
    look_up_all(scene, DATA_IN_NAMES, "dns_tunnel")


@quiet(train=len(ORDINARY[0]), holdout=len(ORDINARY[1]))
def many_names(scene: Scene) -> None:
    """Block lists, reverse lookups, CDN names, search paths, and sites of which some are gone."""
    look_up_all(scene, ORDINARY)
