"""Sweeps and port scans with zmap, pnscan, nbtscan, onesixtyone and mausezahn."""

from ipaddress import ip_network

from lab.catalogue import scenario
from lab.clients.packets import dns_query
from lab.network import Host
from lab.scenarios.staging import stage
from lab.scenarios.toolbox.common import listing, require
from lab.scene import Scene
from lab.servers.data import dns
from lab.servers.simple import open_ports

COMMON_PORTS = (21, 22, 25, 80, 110, 143, 443)
COMMUNITIES = ("public", "private", "community", "manager", "cisco", "admin")


def subnet(scene: Scene, host_bits: int) -> tuple[Host, Host, int]:
    """An attacker, a subnet that is mostly unused, and the number of its live addresses."""
    dice = scene.dice
    scene.v6 = False
    attacker, victim = scene.client(), scene.server(2**host_bits - 3)
    live = dice.sample(victim.addresses, int(len(victim.addresses) * dice.scale(0.03, 0.4)))
    victim.silence(but=live)
    # Each live address stands for a machine, which would have an ICMP budget of its own.
    victim.tune("ipv4/icmp_ratemask", 0)
    return attacker, victim, len(live)


@scenario(holdout=3, heavy=True)
def zmap_sweep(scene: Scene) -> None:
    """One stateless probe, or two, for each address of a network, in random order."""
    dice = scene.dice
    bits, kind = dice.randint(9, 12), scene.cycle(["syn", "udp", "echo"])
    attacker, victim, live = subnet(scene, bits)
    if kind == "syn":
        open_ports(victim, [port := dice.choice([22, 23, 80, 443, 445, 3389, 8080])])
        probe = f"-M tcp_synscan -p {port}"
    elif kind == "udp":
        dns(scene, victim)
        probe = f"-M udp -p 53 --probe-args=hex:{dns_query(dice, 'www.lab.test').hex()}"
    else:
        probe = "-M icmp_echoscan"
    probes = dice.choice([1, 1, 2])
    rate = max(dice.size(50, 10_000), 2**bits * probes // 30)
    stage(scene, "probe", attacker, victim, 2**bits * probes / rate)
    # The stock settings exclude private ranges, which are all that the lab has.
    settings = listing("zmap.conf", [f'whitelist-file "{listing("targets", victim.networks)}"'])
    way = f"-i eth0 -S {attacker.address} -G {victim.mac}"
    speed = f"-r {rate} -P {probes} -t 45 -c 2 -e {dice.getrandbits(30)}"
    found = attacker.run(
        f"timeout 55 zmap -C {settings} -q --disable-syslog {way} {speed} {probe} -o -"
        f" {victim.networks[0]}"
    )
    require(found, r"^[\d.]+$", live // 2)


@scenario(holdout=2, threads=300)
def pnscan_banners(scene: Scene) -> None:
    """Full connections that read a banner: on one port of a subnet, or many ports of a host."""
    dice = scene.dice
    if scene.variant == 0:
        attacker, victim, _ = subnet(scene, dice.randint(8, 9))
        open_ports(victim, [port := dice.choice([21, 22, 25])])
        block = ip_network(victim.networks[0])
        targets = f"{block[1]}:{block[-2]} {port}"
    else:
        scene.v6 = False
        attacker, victim = scene.client(), scene.server()
        open_ports(victim, {22, *dice.sample(COMMON_PORTS, 3)})
        targets = f"{victim.address}:{victim.address} 1:{dice.choice([1024, 2000, 3000])}"
    options = f"-t{dice.choice([1000, 2000])} -n{dice.choice([64, 128, 256])}"
    stage(scene, "probe", attacker, victim, 20)
    require(attacker.run(f"timeout 55 pnscan {options} {targets}"), "SSH-2.0|220 ")


@scenario(holdout=1)
def nbtscan_sweep(scene: Scene) -> None:
    dice = scene.dice
    attacker, victim, _ = subnet(scene, dice.randint(8, 10))
    scene.evidence = b"CKAAAAAAAA"  # The wildcard name, as NetBIOS encodes it.
    options = dice.choice(["", "-r", "-m 2", "-b 64000"])
    stage(scene, "probe", attacker, victim, 15)
    attacker.run(f"timeout 55 nbtscan {options} {victim.networks[0]}")


@scenario(holdout=1)
def onesixtyone_sweep(scene: Scene) -> None:
    """Asks each address of a subnet for its SNMP description, under a few community names."""
    dice = scene.dice
    attacker, victim, _ = subnet(scene, 8)
    scene.evidence = b"public"
    names = listing("communities", COMMUNITIES[: dice.randint(1, len(COMMUNITIES))])
    targets, wait = listing("targets", victim.addresses), dice.choice([1, 10, 10, 25])
    stage(scene, "probe", attacker, victim, 30)
    attacker.run(f"timeout 55 onesixtyone -c {names} -i {targets} -w {wait}", says="Scanning")


@scenario(holdout=3)
def mausezahn_scan(scene: Scene) -> None:
    """Ports in order, from one source port: slow SYNs at a firewall, odd flags, and UDP."""
    dice = scene.dice
    scene.v6 = False
    attacker, victim = scene.client(), scene.server()
    open_ports(victim, {22, *dice.sample(COMMON_PORTS, 2)})
    kind = scene.cycle(["slow", "flags", "udp"])
    if kind == "slow":
        victim.firewall("tcp dport != 22 drop")
        first, gap = dice.randint(1, 20), dice.uniform(0.7, 2)
        count = int(50 / gap)
    else:
        first, count = 1, dice.choice([200, 1024, 1024, 2048])
        gap = dice.scale(0.001, 30 / count)
    flags = "syn" if kind == "slow" else dice.choice(["fin", "ack", "fin|psh|urg", "syn|fin"])
    ports = f"sp={dice.randrange(1024, 65536)},dp={first}-{first + count - 1}"
    packet = f"udp {ports}" if kind == "udp" else f"tcp {ports},flags={flags}"
    way = f"eth0 -A {attacker.address} -B {victim.address}"
    stage(scene, "probe", attacker, victim, count * gap)
    attacker.run(f"timeout 60 mausezahn {way} -c 1 -d {gap * 1e6:.0f} -t {packet}")
