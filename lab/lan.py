"""One subnet, whose hosts find each other by ARP or neighbour discovery."""

from collections.abc import Iterable

from lab.network import Host, Side
from lab.sandbox import run, write
from lab.scene import Attack, AttackClass, Scene

SPARE_ADDRESSES = range(200, 250)  # No host starts with one of these.
RADVD = """
interface eth0 {{
  AdvSendAdvert on; MinRtrAdvInterval 3; MaxRtrAdvInterval 4; AdvDefaultLifetime 1800;
  prefix {subnet} {{ AdvAutonomous off; }};
}};
"""
UDHCPD = """
interface eth0
start {first}
end {last}
lease_file /var/tmp/leases{number}
option subnet 255.255.255.0
option router {router}
option dns {router}
"""


class Lan:
    """A router and two desks. A silent host owns all addresses that the others do not use."""

    def __init__(self, scene: Scene, v6: bool) -> None:
        scene.v6, self.scene = v6, scene
        self.subnet = scene.claim(64 if v6 else 8)
        self._free = scene.dice.sample(range(2, SPARE_ADDRESSES.start), 20)
        self.router = self._add(Side.SERVER, 1)
        self.desks = [self.host(), self.host()]
        silent = ["link set eth0 arp off", f"route add local {self.subnet} dev lo"]
        self.host().run("ip -batch -", "\n".join(silent))

    def host(self, side: Side = Side.CLIENT) -> Host:
        return self._add(side, self._free.pop())

    def _add(self, side: Side, index: int) -> Host:
        host = self.scene.network.add_neighbour(side, self[index], self.subnet.prefixlen)
        host.tune("ipv6/conf/eth0/router_solicitations", 0)
        return host

    def __getitem__(self, index: int) -> str:
        return str(self.subnet[index])

    def label(self, kdd_class: AttackClass, attacker: Host, kind: str | None = None) -> None:
        attack = Attack(kdd_class, attacker.networks, [str(self.subnet)], kind, attacker.mac)
        self.scene.attacks.append(attack)

    def chatter(self, seconds: int, target: str = "") -> None:
        """The desks ask anew for the router, or for `target`, and ping it."""
        command = f"ping -n -q -i 0.5 -W 0.5 -c {2 * seconds} {target or self.router.address}"
        for desk in self.desks:
            desk.run("ip neighbour flush dev eth0")
        for pinging in [desk.spawn(lambda: run(command, ok=(0, 1))) for desk in self.desks]:
            pinging.join()

    def dhcp_server(self, host: Host, program: str, router: Host, pool: range) -> None:
        first, last = self[pool[0]], self[pool[-1]]
        if program == "udhcpd":
            settings = UDHCPD.format(
                first=first, last=last, number=host.number, router=router.address
            )
            command = f"busybox udhcpd -f -a 100 {write(f'udhcpd{host.number}.conf', settings)}"
        else:
            command = f"dnsmasq -d -C /dev/null -p 0 -5 -9 -F {first},{last}"
            command += f" -O 3,{router.address} -O 6,{router.address}"
        host.serve(command, 67, "udp")

    def ask_for_leases(self, hosts: Iterable[Host]) -> None:
        for host in hosts:
            host.run("busybox udhcpc -i eth0 -f -n -q -T 1 -t 6 -s /bin/true", says="obtained")

    def advertise(self, host: Host) -> None:
        host.tune("ipv6/conf/all/forwarding", 1)
        settings = write("radvd.conf", RADVD.format(subnet=self.subnet))
        host.start(f"radvd -n -m stderr -p /run/radvd{host.number}.pid -C {settings}")
