"""Probes: scans of ports and protocols, and sweeps of addresses."""

import time
from collections.abc import Sequence

from lab.catalogue import scenario
from lab.clients import packets
from lab.clients.packets import Flag
from lab.clients.sockets import each, knock
from lab.network import Host
from lab.scenarios.staging import stage
from lab.scene import Scene
from lab.servers.simple import answer, open_ports

COMMON_PORTS = (
    *(21, 22, 23, 25, 53, 80, 81, 88, 110, 111, 135, 139, 143, 389, 443, 445, 465, 587, 631, 993),
    *(995, 1433, 1521, 1723, 2049, 3000, 3306, 3389, 5432, 5900, 6379, 8000, 8080, 8443, 9200),
)
SWEPT_PORTS = ((22, 23, 80, 445, 3389, 8080), (21, 443, 1433, 5900, 6379, 7547))


def nmap(attacker: Host, options: str, targets: list[str]) -> None:
    common = f"-n --send-ip --disable-arp-ping --host-timeout 420s {'-6' if attacker.v6 else ''}"
    attacker.run(f"nmap {common} {options} -iL -", "\n".join(targets), says="Nmap done")


def masscan(attacker: Host, victim: Host, ports: Sequence[int], rate: float) -> None:
    way = f"-e eth0 --adapter-ip {attacker.address} --adapter-mac {attacker.mac}"
    options = f"--router-mac {victim.mac} --rate {rate:.2f} --wait 1 -p {listed(ports)}"
    # On a quiet link masscan never exits: its receiver waits for one more packet.
    limit = f"timeout --foreground -s KILL {2 * len(ports) * len(victim.addresses) / rate + 8:.0f}"
    command = f"{limit} masscan {way} {options} {','.join(victim.addresses)}"
    attacker.run(command, ok=(0, 137), says="waiting")


def listed(ports: Sequence[int]) -> str:
    return ",".join(map(str, ports))


def pace(rate: float) -> str:
    return f"--scan-delay {1000 / rate:.0f}ms" if rate < 5 else f"--max-rate {rate:.0f}"


def target(scene: Scene, opened: list[int], stance: str) -> Host:
    """A host whose other ports are closed, dropped or rejected by a firewall."""
    victim = scene.server()
    open_ports(victim, opened)
    if stance != "closed":
        refusal = "drop" if stance == "dropped" else "reject with icmpx admin-prohibited"
        victim.firewall(f"tcp dport {{ {listed(opened)} }} accept", refusal)
    return victim


def any_stance(scene: Scene) -> str:
    return scene.dice.choice(["closed", "closed", "closed", "dropped", "dropped", "rejected"])


@scenario(train=14)
def port_scan(scene: Scene) -> None:
    dice = scene.dice
    kind = scene.cycle(["-sS", "-sT", "-sF", "-sX", "-sN", "-sA", "-sS", "-sT", "-sM", "-sW"])
    victim = target(scene, dice.sample(COMMON_PORTS, dice.size(1, 10)), any_stance(scene))
    attacker, count = scene.client(), dice.size(60, 6000)
    rate = max(dice.scale(8, 8000), count / 40)
    first = dice.choice([1, 1, dice.randrange(1000, 20000)])
    ports = dice.choice([f"--top-ports {count}", f"-p {first}-{first + count}"])
    order = dice.choice(["", "", "-r"])
    speed = f"--min-rate {rate / 2:.0f} --max-rate {rate:.0f} --max-retries {dice.randrange(2)}"
    stage(scene, "probe", attacker, victim, count / rate)
    nmap(attacker, f"-Pn {kind} {ports} {order} {speed}", victim.addresses)


def few_ports(scene: Scene, rate: float, count: int) -> None:
    """Usual ports, up to half of them open."""
    dice = scene.dice
    ports = dice.sample(COMMON_PORTS, count)
    victim = target(scene, ports[: int(count * dice.uniform(0.15, 0.55))], any_stance(scene))
    victim.ports.update(ports)
    attacker = scene.client()
    dice.shuffle(ports)
    stage(scene, "probe", attacker, victim, count / rate)
    tool = scene.cycle(scene.by_split(["-sS", "-sT", "own", "-sS", "-sF"], ["nc", "nping", "mass"]))
    if tool == "own":
        with attacker.entered():
            each(ports, rate, dice, lambda p, _: knock(attacker.address, (victim.address, p), 1.5))
    elif tool == "nc":
        for port in sorted(ports):
            attacker.run(f"nc -nz -w 1 {victim.address} {port}", ok=(0, 1))
            time.sleep(1 / rate)
    elif tool == "nping":
        nping(attacker, f"--tcp -p {listed(ports)}", rate, victim.addresses)
    elif tool == "mass":
        masscan(attacker, victim, ports, rate)
    else:
        nmap(
            attacker,
            f"-Pn {tool} -p {listed(ports)} --max-retries 0 {pace(rate)}",
            [victim.address],
        )


def nping(attacker: Host, options: str, rate: float, targets: list[str]) -> None:
    common = f"-c 1 --send-ip -e eth0 -S {attacker.address} --delay {1000 / rate:.0f}ms"
    attacker.run(f"nping {common} {options} {' '.join(targets)}", says="Nping done")


@scenario(train=10, holdout=3)
def small_scan(scene: Scene) -> None:
    scene.v6 &= not scene.holdout
    few_ports(scene, scene.dice.scale(1, 500), scene.dice.randint(12, 30))


@scenario(train=5, holdout=2, slow=True)
def slow_scan(scene: Scene) -> None:
    scene.v6 &= not scene.holdout
    few_ports(scene, 1 / scene.cycle([10, 5, 10, 2, 7]), scene.dice.randint(24, 34))


@scenario(train=2, holdout=5)
def other_scan(scene: Scene) -> None:
    """Many ports, by tools other than nmap."""
    dice = scene.dice
    tool = scene.cycle(
        scene.by_split(["hping3", "own"], ["masscan", "nc", "FIN", "masscan", "ACK"])
    )
    scene.v6 &= tool in ("own", "nc")
    stance = "closed" if tool == "nc" else any_stance(scene)
    victim, attacker = target(scene, dice.sample(COMMON_PORTS, 5), stance), scene.client()
    count = dice.size(100, 300 if tool == "nc" else 5000)
    rate = max(dice.scale(20, 900), count / 30)
    stage(scene, "probe", attacker, victim, count / rate)
    if tool == "hping3":
        options = f"-q -n -S -p ++1 -c {count} -i u{1e6 / rate:.0f} -I eth0 -a {attacker.address}"
        attacker.run(f"hping3 {options} {victim.address}", ok=(0, 1), says="transmitted")
    elif tool == "own":
        with attacker.entered():
            ports = range(1, count)
            each(ports, rate, dice, lambda p, _: knock(attacker.address, (victim.address, p), 0.5))
    elif tool == "masscan":
        masscan(attacker, victim, range(1, count), rate)
    elif tool == "nc":
        attacker.run(f"nc -nz -w 1 {victim.address} 1-{count}", ok=(0, 1))
    else:
        nping(attacker, f"--tcp --flags {tool} -p 1-{count}", rate, victim.addresses)


@scenario(train=3)
def service_scan(scene: Scene) -> None:
    """A scan that goes on to ask for versions or to fingerprint the system."""
    victim = target(scene, scene.dice.sample(COMMON_PORTS, 6), any_stance(scene))
    attacker = scene.client()
    extra = scene.cycle(["-sV --version-intensity 0", "-O --max-os-tries 1", "-f"])
    stage(scene, "probe", attacker, victim, 20)
    options = f"-Pn -sS -F -T4 --min-rate 30 {extra if extra != '-f' or not scene.v6 else ''}"
    nmap(attacker, options, victim.addresses)


@scenario(train=5, holdout=2)
def udp_scan(scene: Scene) -> None:
    dice = scene.dice
    scene.v6 &= not scene.holdout
    victim, attacker = scene.server(), scene.client()
    for port in dice.sample([69, 123, 161, 500, 1900], 2):
        answer(victim, victim.address, port, lambda _: [bytes(48)])
    if dice.chance(0.3):
        victim.silence()
    elif dice.chance(0.5):
        victim.tune("ipv4/icmp_ratelimit", 0)
    count = scene.cycle([dice.size(100, 2000), dice.randint(15, 30), dice.size(40, 300)])
    rate = max(dice.scale(1, 900), count / 40)
    stage(scene, "probe", attacker, victim, count / rate)
    if scene.holdout:
        nping(attacker, f"--udp -p 100-{100 + count}", rate, victim.addresses)
    else:
        speed = f"--min-rate {rate:.1f} --max-rate {rate * 1.5:.1f} --max-retries 0"
        nmap(attacker, f"-Pn -sU --top-ports {count} {speed}", victim.addresses)


@scenario(train=3, holdout=1)
def protocol_scan(scene: Scene) -> None:
    victim, attacker, rate = scene.server(), scene.client(), scene.dice.scale(8, 500)
    if scene.variant == 1:
        victim.silence()
    stage(scene, "probe", attacker, victim, 256 / rate)
    if scene.holdout:
        probes = (packets.ip(attacker.address, victim.address, n, bytes(8)) for n in range(1, 200))
        with attacker.entered():
            packets.send(probes, rate)
    else:
        speed = f"--min-rate {rate:.0f} --max-rate {rate * 2:.0f} --max-retries 0"
        nmap(attacker, f"-Pn -sO {speed}", victim.addresses)


def sweep(scene: Scene, count: int, rate: float) -> None:
    dice = scene.dice
    tools = scene.by_split(
        [
            "-sS",
            "-PE",
            "-sT",
            "own-syn",
            "-sU",
            "own-ping",
            "-sS",
            "own-ssh",
            "-PE",
            "-PA",
            "block",
        ],
        ["fping", "masscan", "nc", "nping"],
    )
    tool = scene.cycle(tools)
    scene.v6 &= tool not in ("masscan", "nping")
    victim, attacker = scene.server(count, scattered=dice.chance(0.35)), scene.client()
    port = dice.choice(scene.by_split(*SWEPT_PORTS))
    if dice.chance(0.6):
        open_ports(victim, [port])
    targets = list(victim.addresses)
    victim.silence(but=dice.sample(targets, int(len(targets) * dice.uniform(0, 0.5))))
    if dice.chance(0.4):
        dice.shuffle(targets)
    stage(scene, "probe", attacker, victim, count / rate)
    if tool.startswith("own"):
        with attacker.entered():
            scripted_sweep(scene, tool, attacker.address, targets, port, rate)
    elif tool == "fping":
        attacker.run(f"fping -q -r 1 -i {max(1000 / rate, 1):.0f}", "\n".join(targets), ok=(0, 1))
    elif tool == "masscan":
        masscan(attacker, victim, [port], rate)
    elif tool == "nping":
        nping(attacker, f"--tcp -p {port}", min(rate, 900), targets)
    elif tool == "nc":
        with attacker.entered():
            command = f"nc -nz -w 1 {{}} {port}"
            each(
                targets[:150],
                min(rate, 20),
                dice,
                lambda a, _: attacker.run(command.format(a), ok=(0, 1)),
            )
    else:
        probes = {
            "-PE": "-sn -PE",
            "-PA": "-sn -PE -PS443 -PA80",
            "-sU": f"-Pn -sU -p {dice.choice([53, 123, 161, 1900])}",
            "block": f"-Pn -sS --top-ports {dice.randint(3, 10)}",
        }.get(tool, f"-Pn {tool} -p {port}")
        speed = f"--min-rate {rate:.2f} --max-rate {rate * 1.2:.2f} --min-hostgroup 256"
        nmap(attacker, f"{probes} {speed} --max-retries {int(rate > 5)}", targets)


def scripted_sweep(
    scene: Scene, tool: str, source: str, targets: list[str], port: int, rate: float
) -> None:
    """In the manner of a worm."""
    dice = scene.dice
    if tool == "own-ssh":
        each(targets, rate, dice, lambda a, _: knock(source, (a, port), 3, says=b"SSH-2.0-x\r\n"))
    elif tool == "own-syn":
        origin = source, dice.randrange(1024, 65536)
        packets.send((packets.tcp(origin, (a, port), Flag.SYN, dice) for a in targets), rate)
    else:
        data = bytes(dice.choice([0, 32, 56]))
        packets.send((p for a in targets for p in packets.echo(source, a, 1, 1, data, dice)), rate)


@scenario(train=11, holdout=4)
def host_sweep(scene: Scene) -> None:
    count = scene.dice.choice([254, scene.dice.size(50, 1500)])
    sweep(scene, count, max(scene.dice.scale(6, 3000), count / 25))


@scenario(train=20)
def wide_sweep(scene: Scene) -> None:
    """A worm's search: hundreds of addresses in no order, on a port that programs use every day."""
    dice = scene.dice
    victim, attacker = scene.server(dice.size(320, 3000), scene.variant < 12), scene.client()
    targets, port = (
        list(victim.addresses),
        dice.choice([53, 80, 443, 8080, dice.randrange(1024, 60000)]),
    )
    if scene.variant % 4 != 3:
        victim.silence(but=dice.sample(targets, int(len(targets) * dice.uniform(0, 0.3))))
    rate = max(dice.scale(20, 3000), len(targets) / 15)
    if scene.variant >= 12:  # Scattered addresses have no order to begin with.
        dice.shuffle(targets)
    stage(scene, "probe", attacker, victim, len(targets) / rate)
    with attacker.entered():
        if scene.variant % 3:
            scripted_sweep(scene, "own-syn", attacker.address, targets, port, rate)
        else:
            origin, probe = (attacker.address, 40000), dice.randbytes(dice.size(1, 120))
            packets.send(
                (p for a in targets for p in packets.udp(origin, (a, port), probe, dice)), rate
            )


@scenario(train=22, holdout=3)
def small_sweep(scene: Scene) -> None:
    sweep(scene, scene.dice.randint(12, 30), scene.dice.scale(1, 300))


@scenario(train=4, holdout=2, slow=True)
def slow_sweep(scene: Scene) -> None:
    sweep(scene, scene.dice.randint(24, 34), 1 / scene.cycle([6, 10, 3, 10]))
