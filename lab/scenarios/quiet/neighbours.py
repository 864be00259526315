"""Harmless changes on a link: failover, leases that move, proxies, and absent neighbours."""

import socket
import time

from lab.catalogue import quiet
from lab.clients.sockets import bound, paced
from lab.lan import SPARE_ADDRESSES, Lan
from lab.network import Host, Side
from lab.sandbox import PASSWORD, write
from lab.scene import Scene

KEEPALIVED = """
vrrp_instance shared {{
  interface eth0
  virtual_router_id 51
  priority {priority}
  virtual_ipaddress {{
    {address}
  }}
}}
"""
TAKE_OVER = "#!/bin/sh\nip address add {address}/24 dev eth0\narping -A -c 2 -I eth0 {address}\n"
USE_LEASE = """#!/bin/sh
[ $1 = bound ] && ip address add $ip/24 dev eth0 && arping -U -c 1 -I eth0 $ip
"""


@quiet(train=3, holdout=2)
def failover(scene: Scene) -> None:
    """An address moves to the standby, and in most variants back again."""
    lan = Lan(scene, v6=scene.variant == 2)
    shared, pair = lan[SPARE_ADDRESSES[0]], [lan.host(Side.SERVER), lan.host(Side.SERVER)]
    for rank, host in enumerate(pair):
        if scene.holdout:
            up = write("up", TAKE_OVER.format(address=shared), 0o755)
            down = write("down", f"#!/bin/sh\nip address delete {shared}/24 dev eth0\n", 0o755)
            options = (
                f"-v 7 -p {PASSWORD} -k {1 + 99 * rank} {'-P' * scene.variant} -u {up} -d {down}"
            )
            host.start(f"ucarp -i eth0 -s {host.address} -a {shared} {options}")
        else:
            settings = KEEPALIVED.format(priority=200 - 100 * rank, address=shared)
            files = f"-f {write(f'vrrp{rank}.conf', settings)} -p /run/k{rank} -r /run/v{rank}"
            host.start(f"keepalived -n -l -P {files}")
    time.sleep(4)
    lan.chatter(3, shared)
    for is_connected in [False, True] if scene.variant else [False]:
        scene.network.connect(pair[0], is_connected)
        lan.chatter(7, shared)


@quiet(train=2, holdout=2)
def moved_lease(scene: Scene) -> None:
    """The only free address goes to one laptop after another."""
    lan, script = Lan(scene, v6=False), write("use-lease", USE_LEASE, 0o755)
    pool, program = SPARE_ADDRESSES[:1], scene.by_split("dnsmasq", "udhcpd")
    lan.dhcp_server(lan.router, program, lan.router, pool)
    for _ in range(3):
        laptop = lan.host()
        laptop.run("ip address flush dev eth0")
        client = laptop.start(f"busybox udhcpc -i eth0 -f -R -T 1 -t 8 -s {script}")
        time.sleep(2)
        lan.chatter(2, lan[pool[0]])
        laptop.run("ip address", says=lan[pool[0]])
        client.terminate()
        client.wait()
        scene.network.connect(laptop, False)
        time.sleep(3 * scene.variant)


@quiet(train=1, holdout=1)
def two_dhcp_servers(scene: Scene) -> None:
    """Each has half of the addresses, and both name the same router."""
    lan, program = Lan(scene, v6=False), scene.by_split("dnsmasq", "udhcpd")
    for pool in (SPARE_ADDRESSES[:25], SPARE_ADDRESSES[25:]):
        lan.dhcp_server(lan.host(Side.SERVER), program, lan.router, pool)
    for _ in range(3):
        lan.ask_for_leases(lan.desks)
        lan.chatter(2)


@quiet(train=1, holdout=1)
def two_routers(scene: Scene) -> None:
    """Both advertise the same prefix."""
    lan = Lan(scene, v6=True)
    for router in (lan.router, lan.host(Side.SERVER)):
        lan.advertise(router)
        lan.chatter(scene.by_split(4, 7))


@quiet(train=2, holdout=2)
def proxy_arp(scene: Scene) -> None:
    """The router answers for hosts behind it, as for a VPN's clients. Odd variants are IPv6."""
    lan = Lan(scene, v6=scene.variant % 2 == 1)
    behind = [lan[n] for n in scene.dice.sample(SPARE_ADDRESSES, scene.by_split(6, 12))]
    remote = lan.host(Side.SERVER)
    for setting in (
        "ipv4/ip_forward",
        "ipv4/conf/eth0/proxy_arp",
        "ipv6/conf/all/forwarding",
        "ipv6/conf/eth0/proxy_ndp",
    ):
        lan.router.tune(setting, 1)
    near = [f"link add vpn type veth peer name vpn netns host{remote.number}", "link set vpn up"]
    near += [f"route add {address} dev vpn" for address in behind]
    near += [f"neighbour add proxy {address} dev eth0" for address in behind if scene.v6]
    lan.router.run("ip -batch -", "\n".join([*near, f"address add {lan[1]} dev vpn"]))
    far = ["link delete eth0", "link set vpn up", f"route add {lan[1]} dev vpn"]
    far += [f"route add {lan.subnet} via {lan[1]}", *(f"address add {a} dev vpn" for a in behind)]
    remote.run("ip -batch -", "\n".join(far))
    time.sleep(2)
    for address in behind:
        lan.chatter(1, address)
    lan.desks[0].run(f"ping -n -c 1 -w 5 {behind[0]}")


@quiet(train=3, holdout=2, needs_answers=True)
def absent_neighbours(scene: Scene) -> None:
    """A router passes on packets from outside, many of them for hosts that are switched off."""
    lan, dice = Lan(scene, v6=scene.variant == 1), scene.dice
    outside = scene.claim(8)
    lan.router.run(f"ip route add local {outside} dev lo")
    lan.router.tune("ipv6/ip_nonlocal_bind", 1)
    if scene.v6:
        lan.advertise(lan.router)
    for desk in lan.desks:
        desk.run(f"ip route add {outside} via {lan.router.address}")
    absent = [
        lan[n]
        for n in dice.sample(SPARE_ADDRESSES, dice.randint(*scene.by_split((8, 35), (15, 50))))
    ]
    lan.chatter(2, str(outside[1]))
    _pass_on(scene, lan.router, str(outside[1]), absent)
    lan.chatter(3, str(outside[2]))


def _pass_on(scene: Scene, router: Host, source: str, targets: list[str]) -> None:
    with router.entered(), bound(source, kind=socket.SOCK_DGRAM) as sender:
        for target in paced(targets * 3, len(targets) / 4, scene.dice):
            sender.sendto(bytes(60), (target, 161))
