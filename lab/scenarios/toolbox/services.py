"""Harmless services with many short exchanges: SIP calls, MQTT and DNS in bulk."""

import time

from lab.catalogue import scenario
from lab.clients.sockets import each
from lab.network import Host
from lab.sandbox import ROOT, run, write
from lab.scenarios.toolbox.common import listing, require
from lab.scene import Dice, Scene
from lab.servers.data import dns

PCMU_BYTES_PER_SECOND = 8000
SPEAK = '<nop><action><exec rtp_stream="{audio},-1,0"/></action></nop>'
SUBSCRIBER_TIMED_OUT = 27


@scenario(holdout=2)
def sipp_calls(scene: Scene) -> None:
    """A trunk between two exchanges: much signalling, or a few calls with their audio."""
    dice = scene.dice
    scene.v6 = False
    caller, callee = scene.client(), scene.server()
    port, media = scene.port(5060), 2 * dice.randrange(10_000, 15_000)
    own = f"-nostdin -p {port} -mp {media}"
    callee.serve(
        f"sipp -sn uas {own} -i {callee.address} -mi {callee.address} -rtp_echo", port, "udp"
    )
    script = caller.run("sipp -sd uac", ok=(0, 99))
    rate, seconds = dice.scale(5, 60), dice.uniform(2, 12)
    if scene.variant == 1:
        (audio := ROOT / "speech.ulaw").write_bytes(dice.randbytes(PCMU_BYTES_PER_SECOND))
        script = script.replace("<pause/>", SPEAK.format(audio=audio) + "<pause/>")
        rate, seconds = dice.uniform(0.3, 0.8), dice.uniform(10, 20)
        scene.evidence = audio.read_bytes()[:32]
    load = f"-r {rate * 10:.0f} -rp 10000 -m {rate * 30:.0f} -l 1000 -d {seconds * 1000:.0f}"
    caller.run(
        f"timeout 60 sipp -sf {write('call.xml', script)} {own} {load}"
        f" -i {caller.address} -mi {caller.address} {callee.address}:{port}"
    )


def broker(host: Host, port: int, seconds: float) -> None:
    settings = listing("mosquitto.conf", [f"listener {port}", "allow_anonymous true"])
    host.serve(f"timeout {seconds:.0f} mosquitto -c {settings}", port)


@scenario(holdout=1)
def mqtt_sensors(scene: Scene) -> None:
    """Sensors that connect for each reading, and a dashboard that gets them all."""
    dice = scene.dice
    sensors = scene.client(dice.choice([1, dice.size(10, 150)]), scattered=dice.chance(0.5))
    dashboard, server = scene.client(), scene.server()
    broker(server, port := scene.port(1883), 65)
    target, rate = f"-h {server.address} -p {port} -q {dice.randint(0, 1)}", dice.scale(4, 25)
    count = int(rate * 35)
    reader = dashboard.spawn(lambda: run(f"mosquitto_sub {target} -t plant/# -C {count} -W 60"))
    time.sleep(2)

    def one(_: int, dice: Dice) -> None:
        source, reading = dice.choice(sensors.addresses), dice.uniform(-5, 120)
        run(f"mosquitto_pub {target} -A {source} -t plant/{dice.word()} -m {reading:.2f}")

    with sensors.entered():
        each(range(count), rate, dice, one, at_once=40)
    reader.join()


@scenario(holdout=1, threads=300)
def mqtt_reconnects(scene: Scene) -> None:
    """A broker stops for a while, and its subscribers knock until it is back."""
    dice = scene.dice
    devices, server = scene.client(dice.choice([1, 40]), scattered=True), scene.server()
    broker(server, port := scene.port(1883), 12)
    count, scene.evidence = dice.randint(10, 40), b"MQTT"

    def subscribe(number: int, _: Dice) -> None:
        source = devices.addresses[number % len(devices.addresses)]
        options = f"-h {server.address} -p {port} -A {source} -k 15 -W 48 -d"
        report = run(f"mosquitto_sub {options} -t device/{number}", ok=(SUBSCRIBER_TIMED_OUT,))
        require(report, "received CONNACK", 2)

    arrivals = dice.fork()
    fleet = devices.spawn(lambda: each(range(count), count / 5, arrivals, subscribe, even=True))
    time.sleep(12 + dice.uniform(10, 28))
    broker(server, port, 40)
    fleet.join()


@scenario(holdout=2)
def dig_batch(scene: Scene) -> None:
    """A log's addresses are looked up and have no names; a list of domains is checked by TCP."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.05)
    client, server = scene.client(), scene.server()
    dns(scene, server)
    count = min(dice.size(300, 2000), int(15 / scene.round_trip))
    if scene.variant == 0:
        visitors = scene.client(3000, scattered=True).addresses
        questions = [f"-x {address}" for address in visitors[:count]]
    else:
        kinds = ["A", "AAAA", "MX", "TXT"]
        questions = [f"{dice.word()}.lab.test {dice.choice(kinds)}" for _ in range(count)]
    batch = listing("questions", (f"@{server.address} {question}" for question in questions))
    option, transport = scene.cycle([("+notcp", "UDP"), ("+tcp", "TCP")])
    report = client.run(f"timeout 60 dig -r {option} -f {batch}")
    require(report, rf"^;; SERVER: .*\({transport}\)", count)
