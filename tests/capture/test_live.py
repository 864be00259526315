"""Live capture, on interfaces that exist only in the tests' own namespaces."""

import fcntl
import socket
import struct
import sys
import threading
import time
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from idsd.capture import live
from idsd.capture.blocks import LinkType
from idsd.capture.live import CaptureSettings, LiveSource
from idsd.common.errors import IdsdError
from tests.capture.captures import frames_in
from tests.capture.wires import drain, opened, send, wire

pytestmark = pytest.mark.needs("root", "ip")

MARK = b"mark:"
BACKENDS = ("af_packet", "scapy")
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000


def datagram(text, port=9):
    """IPv4 and UDP, from the peer to the sensor."""
    ends = socket.inet_aton("10.99.0.2") + socket.inet_aton("10.99.0.1")
    payload = MARK + str(text).encode()
    udp = struct.pack("!4H", 40000, port, 8 + len(payload), 0) + payload
    return struct.pack("!BxH4xBB2x", 0x45, 20 + len(udp), 64, 17) + ends + udp


def frame(text, port=9, tags=b""):
    """Addressed to a MAC that is not the sensor's, as on a mirror port."""
    return bytes.fromhex("020000000001020000000002") + tags + b"\x08\x00" + datagram(text, port)


def marked(blocks):
    return [found for found in frames_in(blocks) if MARK in found[0]]


def texts(blocks):
    return [data.partition(MARK)[2].decode() for data, _, _ in marked(blocks)]


def run_until(blocks, condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        next(blocks)


def cpu_share(blocks, seconds):
    began, used = time.monotonic(), time.thread_time()
    while time.monotonic() < began + seconds:
        next(blocks)
    return (time.thread_time() - used) / (time.monotonic() - began)


@pytest.mark.parametrize("backend", BACKENDS)
def test_frames_arrive_whole_and_stop_delivers_those_that_wait(link, backend):
    sent = [frame(n) for n in range(50)]
    with opened(link.sensor, backend=backend) as source:
        assert "promiscuity 1" in link.sensor.run("ip", "-d", "link", "show", "sensor0").stdout
        began = time.time()
        send(link.peer, *sent)
        frames = marked(drain(source))
        (status,) = source.status()
    assert [(data, link_type) for data, _, link_type in frames] == [(data, 1) for data in sent]
    assert all(began - 0.01 <= stamp <= time.time() for _, stamp, _ in frames)
    assert (status.name, status.up, status.dropped) == ("sensor0", True, 0) and status.frames >= 50


@pytest.mark.parametrize(
    ("interface", "backend"), [("sensor0", "af_packet"), ("any", "af_packet"), ("sensor0", "scapy")]
)
def test_a_filter_also_matches_tagged_frames(link, interface, backend):
    tagged = frame("tagged", 53, tags=b"\x81\x00\x00\x0a")
    with opened(link.sensor, [interface], filter="udp port 53", backend=backend) as source:
        send(link.peer, frame("other"), frame("plain", 53), tagged)
        assert texts(drain(source)) == ["plain", "tagged"]


@pytest.mark.parametrize("interface", ["sensor0", "any"])
@pytest.mark.parametrize("expression", ["udp port 53", "not udp port 9"])
def test_a_filter_sees_through_two_tags(link, interface, expression):
    tags = bytes.fromhex("88a80064 8100000a")
    with opened(link.sensor, [interface], filter=expression) as source:
        send(link.peer, frame("other", tags=tags), frame("wanted", 53, tags=tags))
        assert texts(drain(source)) == ["wanted"]


@pytest.mark.parametrize("interface", ["sensor0", "any"])
@pytest.mark.parametrize(
    ("expression", "wanted"),
    [("inbound", ["in"]), ("outbound", ["out"]), ("ifindex {}", ["in", "out"]), ("ifindex 99", [])],
)
def test_a_filter_on_what_the_kernel_knows(link, interface, expression, wanted):
    with link.sensor.entered():
        expression = expression.format(socket.if_nametoindex("sensor0"))
    with opened(link.sensor, [interface], filter=expression) as source:
        send(link.peer, frame("in"))
        send(link.sensor, frame("out"))
        assert sorted(texts(drain(source))) == wanted


@pytest.mark.parametrize("interface", ["lo", "any"])
def test_loopback_is_seen_once(link, interface):
    with (
        opened(link.sensor, [interface], filter="udp") as source,
        socket.socket(type=socket.SOCK_DGRAM) as sock,
    ):
        sock.sendto(MARK + b"x" * 60_000, ("127.0.0.1", 9))
        ((data, _, _),) = marked(drain(source))
    assert len(data) == 42 + len(MARK) + 60_000
    assert data[12:15] == b"\x08\x00\x45"


@pytest.mark.parametrize("interface", ["tun0", "any"])
def test_a_device_without_a_link_header(link, interface):
    with link.sensor.entered(), open("/dev/net/tun", "r+b", buffering=0) as tun:  # noqa: PTH123
        fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"tun0", IFF_TUN | IFF_NO_PI))
        link.sensor.ip("link", "set", "tun0", "up")
        with opened(link.sensor, [interface], filter="udp port 9 and host 10.99.0.2") as source:
            tun.write(datagram("other", 53))
            tun.write(datagram("tunnelled"))
            ((data, _, link_type),) = marked(drain(source))
    assert link_type == LinkType.LINUX_SLL and data[14:] == b"\x08\x00" + datagram("tunnelled")


@pytest.mark.parametrize("paused", [False, True])
def test_two_interfaces_merge_in_time_order_and_timers_stay_behind(link, paused):
    """Each direction of a tap may come on its own NIC, and the process may be stopped a while."""
    far_end = ("peer", "name", "peer1", "netns", link.peer.namespace)
    link.sensor.ip("link", "add", "sensor1", "type", "veth", *far_end)
    link.sensor.ip("link", "set", "sensor1", "up")
    link.peer.ip("link", "set", "peer1", "up")
    blocks = []
    with (
        opened(link.sensor, ["sensor0", "sensor1"]) as source,
        wire(link.peer) as busy,
        wire(link.peer, "peer1") as quiet,
    ):
        reader = threading.Thread(target=lambda: blocks.extend(source))
        if not paused:
            reader.start()
        for n in range(20_000):
            (busy if n % 10 else quiet).send(frame(n))
            if n % 5000 == 0:
                time.sleep(0.15)
        source.stop()
        if paused:
            reader.start()
        reader.join(10)
    assert texts(blocks) == [str(n) for n in range(20_000)]
    promised = 0
    for block in blocks:
        assert all(stamp >= promised for _, stamp, _ in marked([block]))
        promised = block.complete_until
    assert {*(n for block in blocks for n in block.frames["interface"].tolist())} == {0, 1}


def test_every_frame_is_delivered_or_counted_as_dropped(link):
    with opened(link.sensor, ring_megabytes=1, filter="udp") as source:
        blocks = iter(source)
        for sent in (20_000, 40_000):
            send(link.peer, *[frame("flood")] * 20_000)
            run_until(blocks, lambda sent=sent: sum(source.status()[0][2:]) == sent)
    (status,) = source.status()
    assert status.frames > 10_000 and status.dropped > 10_000


def test_an_idle_link_ticks_and_costs_next_to_nothing(link):
    with opened(link.sensor, filter="udp") as source:
        blocks = iter(source)
        assert cpu_share(blocks, 2) < 0.01
        assert -0.25 < next(blocks).complete_until - time.time() < 0


@pytest.mark.parametrize("backend", BACKENDS)
def test_capture_resumes_after_the_link_goes_down_or_is_recreated(link, backend):
    def switch(state):
        return lambda: link.sensor.ip("link", "set", "sensor0", state)

    with opened(link.sensor, backend=backend) as source:
        blocks = iter(source)
        for breaks, mends in ((switch("down"), switch("up")), (link.unplug, link.plug)):
            breaks()
            run_until(blocks, lambda: not source.status()[0].up)
            assert cpu_share(blocks, 0.6) < 0.1
            mends()
            run_until(blocks, lambda: source.status()[0].up)
            send(link.peer, frame("back"))
            assert any(texts([next(blocks)]) == ["back"] for _ in range(20))
        assert "promiscuity 1" in link.sensor.run("ip", "-d", "link", "show", "sensor0").stdout


def test_a_recreated_interface_is_picked_up_without_privileges(link):
    program = """if True:
        import os, time
        from idsd.capture.live import CaptureSettings, LiveSource
        source = LiveSource(["sensor0"], CaptureSettings())
        os.setuid(65534)
        print(flush=True)
        input()
        for _, block in zip(range(100), source):
            if source.status()[0].up and b"mark:" in bytes(block.data):
                raise SystemExit(0)
        raise SystemExit(1)
    """
    process = link.sensor.start(sys.executable, "-c", program, stdin=PIPE, stdout=PIPE)
    process.stdout.readline()
    link.unplug()
    link.plug()
    process.stdin.write(b"\n")
    process.stdin.close()
    for _ in range(100):
        send(link.peer, frame("back"))
        if process.poll() is not None:
            break
        time.sleep(0.1)
    assert process.poll() == 0


def test_a_clock_step_is_reported_once(link, monkeypatch):
    with opened(link.sensor) as source:
        blocks = iter(source)
        before = next(blocks)
        stepped = SimpleNamespace(time=lambda: time.time() - 3600, monotonic=time.monotonic)
        monkeypatch.setattr(live, "time", stepped)
        during, after = next(blocks), next(blocks)
    assert [round(block.clock_step) for block in (before, during, after)] == [0, -3600, 0]
    assert after.complete_until - before.complete_until == pytest.approx(-3600, abs=5)


@pytest.mark.parametrize(
    ("interfaces", "settings", "words"),
    [
        (["sensor0", "eth9"], {}, "no interface 'eth9'; choose from lo, .*sensor0"),
        (["eth9"], {"backend": "scapy"}, "no interface 'eth9'"),
        (["sensor0:1"], {}, "no interface"),
        (["any", "sensor0"], {}, "give it alone"),
        (["sensor0"], {"filter": "port banana and"}, "bad capture filter"),
        (["sensor0"], {"filter": "vlan 10"}, "leave out 'vlan'"),
    ],
)
def test_refusals(link, interfaces, settings, words):
    with link.sensor.entered(), pytest.raises(IdsdError, match=words):
        LiveSource(interfaces, CaptureSettings(**settings))


@pytest.mark.needs("setpriv")
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_missing_capability_is_named(link, backend):
    program = (
        "from idsd.capture.live import *;"
        f"LiveSource(['sensor0'], CaptureSettings(backend='{backend}'))"
    )
    without = ("setpriv", "--bounding-set=-net_raw", "--inh-caps=-net_raw")
    done = link.sensor.run(*without, sys.executable, "-c", program, check=False)
    assert "IdsdError: capturing on sensor0 needs the CAP_NET_RAW capability" in done.stderr
