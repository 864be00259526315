"""Harmless transfers: downloads in segments, a BitTorrent swarm, rsync and passive FTP."""

import hashlib
import socket
import time
from functools import partial

from lab.catalogue import scenario
from lab.clients.sockets import each, paced
from lab.sandbox import PASSWORD, ROOT, USERS, run
from lab.scenarios.toolbox.common import listing, require
from lab.scene import Dice, Scene
from lab.servers.logins import login_service
from lab.servers.simple import accept
from lab.servers.web import FILES, LARGE_FILE, SITE, publish_files, web

ARIA2 = "aria2c --no-conf --enable-dht=false --file-allocation=none --summary-interval=0"
PIECE = 2**16


@scenario(holdout=2)
def aria2_downloads(scene: Scene) -> None:
    """A large file in segments from several mirrors, or a long list of small files."""
    dice = scene.dice
    scene.round_trip = min(scene.round_trip, 0.1)
    client = scene.client()
    mirrors = scene.server(scene.cycle([dice.randint(2, 5), 1]), scattered=True)
    web(scene, mirrors, port := scene.port(80))
    hosts = [f"[{address}]" if scene.v6 else address for address in mirrors.addresses]
    sites = [f"http://{host}:{port}" for host in hosts]
    if scene.variant == 0:
        jobs = ["\t".join(f"{site}/{LARGE_FILE}" for site in sites)]
        options = f"-s 16 -x {dice.choice([4, 8, 16])} -k 1M"
        options += f" --max-download-limit={dice.choice(['0', '500K', '2M'])}"
    else:
        pages = range(dice.size(150, 600))
        jobs = [f"{sites[0]}/{dice.randrange(FILES)}\n  out={page}" for page in pages]
        options = f"-j {dice.choice([5, 10, 16])}"
    client.run(f"timeout 60 {ARIA2} {options} -d {ROOT}/downloads -i {listing('jobs', jobs)}")


def bencoded(value: bytes) -> bytes:
    return b"%d:%s" % (len(value), value)


def torrent(tracker: str, content: bytes) -> bytes:
    starts = range(0, len(content), PIECE)
    hashes = b"".join(hashlib.sha1(content[at : at + PIECE]).digest() for at in starts)
    name = bencoded(LARGE_FILE.encode())
    info = b"d6:lengthi%de4:name%s12:piece lengthi%de" % (len(content), name, PIECE)
    return b"d8:announce%s4:info%s6:pieces%see" % (
        bencoded(tracker.encode()),
        info,
        bencoded(hashes),
    )


def announce(peers: list[tuple[str, int]], connection: socket.socket) -> None:
    connection.recv(4096)
    packed = b"".join(socket.inet_aton(address) + port.to_bytes(2) for address, port in peers)
    body = b"d8:intervali1800e5:peers%se" % bencoded(packed)
    connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


@scenario(holdout=1)
def aria2_swarm(scene: Scene) -> None:
    """A BitTorrent download. As in any swarm, many listed peers have left or are firewalled."""
    dice = scene.dice
    scene.v6 = False
    client, tracker = scene.client(), scene.server()
    swarm = scene.server(dice.randint(25, 50), scattered=True)
    ports = dice.sample(range(6881, 30_000), len(swarm.addresses))
    peers = list(zip(swarm.addresses, ports, strict=True))
    seeds = dice.randint(8, 14)
    swarm.silence(but=swarm.addresses[: seeds + dice.randint(2, 8)])
    accept(tracker, 6969, partial(announce, dice.sample(peers, len(peers))))
    publish_files(scene)
    content = (SITE / LARGE_FILE).read_bytes()
    metadata = ROOT / "large.torrent"
    metadata.write_bytes(torrent(f"http://{tracker.address}:6969/announce", content))
    speed = len(content) // seeds // dice.randint(10, 25)
    seeding = f"--bt-seed-unverified --seed-ratio=0 --bt-exclude-tracker=* -u {speed} --stop=90"
    for _, port in peers[:seeds]:
        swarm.serve(f"{ARIA2} {seeding} --listen-port={port} -d {SITE} {metadata}", port)
    client.run(f"timeout 58 {ARIA2} --seed-time=0 -d {ROOT}/downloads {metadata}")


@scenario(holdout=2)
def rsync_mirror(scene: Scene) -> None:
    """Mirrors that poll an rsync daemon for small changes, or one that copies everything."""
    dice = scene.dice
    mirrors, server = scene.client(scene.cycle([dice.randint(5, 20), 1])), scene.server()
    publish_files(scene)
    settings = listing("rsyncd.conf", ["reverse lookup = no", "[site]", f"path = {SITE}"])
    port = scene.port(873)
    daemon = f"--daemon --no-detach --log-file=/dev/null --config={settings}"
    server.serve(f"rsync {daemon} --address={server.address} --port={port}", port)
    options = scene.cycle(["--max-size=20K", f"--bwlimit={dice.choice([0, 500, 2000])}"])

    def one(address: str, dice: Dice) -> None:
        source = f"rsync://{server.literal}:{port}/site/"
        for _ in range(scene.cycle([4, 1])):
            run(f"timeout 55 rsync -a {options} --address={address} {source} {ROOT}/{address}/")
            (SITE / str(dice.randrange(FILES))).touch()
            time.sleep(dice.uniform(2, 6))

    with mirrors.entered():
        each(mirrors.addresses, len(mirrors.addresses) / 8, dice, one, even=True)


@scenario(holdout=2)
def ncftp_files(scene: Scene) -> None:
    """Passive FTP of many small files: in one session, or with a login for each."""
    dice = scene.dice
    scene.v6, scene.round_trip = False, min(scene.round_trip, 0.05)
    client, server = scene.client(), scene.server()
    port = login_service(scene, server, "ftp")
    (folder := ROOT / "downloads").mkdir()
    fetch = f"timeout 55 ncftpget -V -F -u {USERS[0]} -p {PASSWORD} -P {port} {server.address}"
    names = [str(name) for name in dice.sample(range(FILES), dice.randint(25, FILES - 10))]
    for batch in paced(scene.cycle([[" ".join(names)], names]), dice.uniform(1.2, 5)):
        client.run(f"{fetch} {folder} {batch}")
    require(run(f"ls {folder}"), r"^\d+$", len(names))
