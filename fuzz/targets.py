"""What is fuzzed. Each target takes any bytes, and raises only if idsd is at fault."""

import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from idsd.capture.blocks import FRAME, STATES, FrameBlock, LinkType, LogBlock, judged_at
from idsd.capture.buffers import join_rows
from idsd.capture.files import FileSource
from idsd.capture.zeek.reader import LOG_TYPES
from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.config import Settings
from idsd.detect.model import load_model
from idsd.exports.decoder import Decoder
from idsd.exports.pacing import set_delays
from idsd.exports.pairing import Pairer
from idsd.exports.settings import ExportSettings
from idsd.exports.status import exporter_statuses, exporter_warnings
from idsd.features.extractor import Extractor
from idsd.fleet.merger import Message
from idsd.fleet.publisher import Batcher, Progress
from idsd.fleet.shards import Shard
from idsd.flows.content.harness import Harness
from idsd.flows.content.inspector import Inspector
from idsd.flows.limits import Limits
from idsd.flows.observation import OBSERVATION
from idsd.outputs.eve import alert_line
from idsd.service.fleet_judge import FleetJudge
from idsd.service.pipeline import Pipeline

# Small enough for one input to fill every table.
LIMITS = Limits(max_flows=16, max_hosts=16, max_context_entries=16, max_fragmented_datagrams=16)
MODEL = load_model("default")
START = 1_700_000_000.0
LINK_TYPES = list(LinkType)
PORTS = [4711, 21, 22, 23, 25, 80, 110, 143, 512, 513, 514]
PORTS += [88, 389, 445, 636, 3306, 3389, 5060, 5432, 5900, 6379]

# The inputs of `flows` and `content` are records: one of these heads, then `captured` bytes.
FRAME_HEAD = struct.Struct("<BbHH")  # link type, time step, uncaptured, captured
SEGMENT_HEAD = struct.Struct("<BBhHH")  # flags, port, jump, uncaptured, captured
DATAGRAM_HEAD = struct.Struct("<BBH")  # of `exports`: sender, time step, captured
FROM_CLIENT, SECOND_FLOW, CLOSE, FAR_JUMP, AS_DATAGRAM = 1, 2, 4, 8, 16

LOG_HEADS = {
    each.name: "\t".join(["#fields", *each.required, *each.optional]).encode() + b"\n"
    for each in LOG_TYPES
}

_scratch = tempfile.TemporaryDirectory(prefix="idsd-fuzz-")


def records(head, data):
    at = 0
    while at + head.size <= len(data):
        *fields, captured = head.unpack_from(data, at)
        at += head.size + captured
        yield *fields, data[at - captured : at]


def check_attributes(batches):
    for batch in batches:
        assert np.isfinite(batch.attributes).all()
        assert (batch.attributes >= 0).all()


def files(data):
    """The readers of pcap, pcapng, logs and compression, and the core on what they let in."""
    path = Path(_scratch.name, "input")
    path.write_bytes(data)
    try:
        check_attributes(Extractor(LIMITS).read(FileSource([str(path)])))
    except IdsdError as error:
        assert str(error).isprintable()


def logs(data):
    """The TSV and JSON parsers. The header is valid, so that every input reaches them."""
    paths = [Path(_scratch.name, name) for name in LOG_HEADS]
    for path in paths:
        path.write_bytes(LOG_HEADS[path.name] + data)
    with suppress(IdsdError):  # every line was bad
        for block in FileSource(paths):
            assert (block.rows["duration"] >= 0).all() and (block.rows["state"] < len(STATES)).all()
            assert all((rows["start"] >= 0).all() for rows in (block.rows, block.lookups))


def flows(data):
    """Decoders, fragments, the flow state machine, windows and context."""
    # The evidence ring takes longer to make than an input takes to run, so few inputs get one.
    evidence = "headers" if len(data) % 16 == 0 else "off"
    extractor, time, count = Extractor(LIMITS, evidence=evidence), START, 0
    for link, step, uncaptured, frame in records(FRAME_HEAD, data):
        time += step**5 / 1000  # from a millisecond to a year, either way
        link_type = LINK_TYPES[link % len(LINK_TYPES)]
        row = (time, 0, len(frame), len(frame) + uncaptured, link_type, 0)
        # A block for each frame, so that a read past the frame's end is out of bounds.
        check_attributes(extractor.feed(FrameBlock(frame, np.array([row], FRAME))))
        count += 1
    check_attributes(extractor.finish())
    extractor.flows.packets(range(count + 1))
    assert extractor.flows.counters()["frames"] == count
    assert all(0 <= table.used <= table.capacity for table in extractor.tables().values())


def content(data):
    """Recognition, ordering and every protocol parser, with two flows competing for one slot."""
    inspector, harnesses, ends, is_udp = Inspector(1), {}, {}, {}
    for flags, port, jump, uncaptured, payload in records(SEGMENT_HEAD, data):
        flow, side = flags & SECOND_FLOW, flags & (SECOND_FLOW | FROM_CLIENT)
        if flow not in harnesses:
            harnesses[flow] = Harness(inspector, flow, PORTS[port % len(PORTS)])
        harness, length = harnesses[flow], len(payload) + uncaptured
        offset = ends.get(side, 0) + (jump << 16 if flags & FAR_JUMP else jump)
        ends[side] = offset + length
        refused = harness.findings["refused_logins"]
        if is_udp.setdefault(flow, flags & AS_DATAGRAM):  # a flow keeps its transport
            harness.feed_datagram(flags & FROM_CLIENT, payload, length)
        else:
            harness.feed(flags & FROM_CLIENT, offset, payload, length)
        if flags & CLOSE:
            harness.close()
        assert harness.findings["refused_logins"] >= max(
            refused, harness.findings["num_failed_logins"]
        )
    for harness in harnesses.values():
        harness.close()
    assert inspector.used == 0


def exports(data):
    """The decoders of NetFlow and IPFIX, pairing and pacing, and the core on their rows."""
    decoder = Decoder(ExportSettings(max_exporters=2, max_templates=16))
    pairer, time, batches = Pairer(LIMITS, 2, is_live=len(data) % 2), START, []
    for sender, step, datagram in records(DATAGRAM_HEAD, data):
        time += step
        decoder.feed(datagram, pack_address(f"10.0.0.{sender % 4}"), sender, time)
        batches += pairer.feed(decoder.take(), time)
    rows = join_rows([*batches, *pairer.advance()])
    assert pairer.table.used == pairer.nat_index.used == 0
    assert np.isfinite(rows["start"] + rows["duration"]).all()
    exporter_warnings(exporter_statuses(decoder, pairer))
    set_delays(rows, time)
    check_attributes(Extractor(LIMITS).read([LogBlock(rows[judged_at(rows).argsort()])]))


def bus(data):
    """A message, and then valid ones whose rows are `data`, through a whole detector."""
    settings = Settings(limits=replace(LIMITS, max_profiles=16, max_channels=16))
    judge = FleetJudge(Pipeline(MODEL, settings), settings, Shard(0, 1 + len(data) % 2))
    size = OBSERVATION.itemsize
    rows = np.frombuffer(bytearray(data[: len(data) // size * size]), OBSERVATION)
    rows["clock"] = START + np.arange(len(rows))
    contents = [data]
    for sensor in ("a", "b"):
        batcher = Batcher(sensor, is_live=False)
        contents += [content for content, _ in batcher.pack(rows, Progress(0))]
    for sequence, content in enumerate(contents, 1):
        judge.add(Message(sequence, START, content, START))
    for alerts in judge.finish(START):
        assert all(alert_line(alert).isascii() for alert in alerts)


TARGETS = {each.__name__: each for each in (files, logs, flows, content, exports, bus)}
