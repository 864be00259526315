"""However frames reach the sensor, they give the same connections."""

import time

import numpy as np
import pytest

from idsd.capture.blocks import LinkType
from idsd.capture.files import FileSource
from idsd.features.attributes import COLUMN, FLAGS
from idsd.features.extractor import Extractor
from tests.capture.captures import interface, packet, section
from tests.capture.wires import drain, opened, send
from tests.packets import START, udp, web_visit


def connections(blocks):
    """The flows and attributes of the TCP connections."""
    batches = list(Extractor(final_only=True).read(blocks))
    flows = np.concatenate([batch.observations for batch in batches])
    attributes = np.concatenate([batch.attributes for batch in batches])
    return flows[flows["protocol"] == 6], attributes[flows["protocol"] == 6]


def flags(attributes):
    return [FLAGS[int(flag)] for flag in attributes[:, COLUMN["flag"]]]


def test_a_connection_may_alternate_between_the_interfaces_of_a_pcapng(read):
    content = section() + interface() + interface(LinkType.LINUX_SLL, resolution=9)
    visit = web_visit()
    for turn, (stamp, frame) in enumerate(visit):
        micros = round(stamp * 10**6)
        cooked = packet(bytes(14) + frame[12:], micros * 1000, position=1)
        content += cooked if turn % 2 else packet(frame, micros)
    flows, attributes = connections(FileSource(read.save(content)))
    assert flags(attributes) == ["SF"] and flows["start"][0] == START
    assert flows["src_packets"][0] + flows["dst_packets"][0] == len(visit)


@pytest.mark.needs("root", "ip")
@pytest.mark.parametrize("name", ["sensor0", "any"])
@pytest.mark.parametrize("tags", ["8100000a", "88a80064 8100000a"])
def test_tagged_frames_give_the_same_records_live_and_replayed(link, read, tags, name):
    """The kernel strips the outer tag, which a file keeps."""
    visit = web_visit(link.peer.address, link.sensor.address, size=1000)
    tagged = [frame[:12] + bytes.fromhex(tags) + frame[12:] for _, frame in visit]
    with opened(link.sensor, [name]) as source:
        send(link.peer, *tagged)
        live_flows, live = connections(drain(source))
    content = section() + interface() + b"".join(map(packet, tagged))
    replayed_flows, replayed = connections(FileSource(read.save(content)))
    assert flags(live) == ["SF"]
    assert np.array_equal(live[:, :41], replayed[:, :41])
    counts = ["src_bytes", "dst_bytes", "src_packets", "dst_packets"]
    assert live_flows[counts].tolist() == replayed_flows[counts].tolist()


@pytest.mark.needs("root", "ip")
def test_a_pause_in_the_middle_of_a_handshake_leaves_one_connection(link):
    """The reply waits behind several blocks of other frames, for longer than a SYN's timeout."""
    ends = (link.peer.address, link.sensor.address)
    syn, *rest = (frame for _, frame in web_visit(*ends))
    others = [udp(ends[0], 9, ends[1], 9, bytes(1400)) for _ in range(3000)]

    def paused(source):
        send(link.peer, syn)
        for block in source:
            yield block
            if syn in bytes(block.data):
                send(link.peer, *others, *rest)
                time.sleep(7)
                source.stop()

    with opened(link.sensor) as source:
        _, attributes = connections(paused(source))
    assert flags(attributes) == ["SF"]
