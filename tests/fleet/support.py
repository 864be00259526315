"""NATS servers on loopback, and a fleet in one process that needs none."""

import contextlib
import itertools
import json
import socket
import subprocess
import time

import numpy as np

from idsd.config import Settings
from idsd.detect.model import load_model
from idsd.fleet.merger import Message
from idsd.fleet.publisher import Batcher, Progress
from idsd.fleet.shards import Shard
from idsd.flows.limits import Limits
from idsd.flows.observation import OBSERVATION
from idsd.flows.stage import Flows
from idsd.service.fleet_judge import FleetJudge
from idsd.service.pipeline import Pipeline
from tests.packets import block

MODEL = load_model("default")
# Smaller than the default, since the tests make hundreds of pipelines.
SIZES = {"max_flows": 20_000, "max_context_entries": 20_000, "max_channels": 20_000}
SETTINGS = Settings(limits=Limits(max_hosts=1000, max_profiles=1000, **SIZES))


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_for(condition, seconds=40):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.1)
    return result


class Server:
    def __init__(self, folder, port, *options):
        self.url, self._port = f"nats://127.0.0.1:{port}", port
        self._command = [
            "nats-server",
            "-a",
            "127.0.0.1",
            "-p",
            port,
            "-js",
            "-sd",
            folder,
            *options,
        ]
        self.start()

    def start(self):
        self._process = subprocess.Popen([*map(str, self._command)], stderr=subprocess.DEVNULL)
        wait_for(self._is_listening)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


def events(text):
    return [json.loads(line) for line in text.splitlines()]


def opened(text):
    """The metadata of each alert that opens an incident."""
    alerts = (each["alert"]["metadata"] for each in events(text) if "alert" in each)
    return [each for each in alerts if each["phase"] == ["opened"]]


def observed(blocks):
    """Batches of observations, and the clock at their end."""
    flows = Flows(SETTINGS.limits)
    batches = [*itertools.chain.from_iterable(map(flows.feed, blocks)), *flows.finish()]
    return [each for each in batches if len(each)], flows.clock


def published(sensor, batches, clock):
    """What `replay --bus` publishes."""
    batcher = Batcher(sensor, is_live=False)
    packed = [each for rows in batches for each in batcher.pack(rows, Progress(0.0))]
    packed += batcher.pack(np.empty(0, OBSERVATION), Progress(clock, is_last=True))
    return [content for content, _ in packed]


def in_turn(**packets_by_sensor):
    return [
        content
        for sensor, packets in packets_by_sensor.items()
        for content in published(sensor, *observed([block(packets)]))
    ]


def new_judge(shard=0, shards=1, checkpoint=None):
    return FleetJudge(Pipeline(MODEL, SETTINGS), SETTINGS, Shard(shard, shards), checkpoint)


def drain(contents, judge=None, start=1, finish=True):
    judge = judge or new_judge()
    for sequence, content in enumerate(contents[start - 1 :], start):
        judge.add(Message(sequence, 2e9, content))
    judged = judge.finish(2e9) if finish else judge.release(2e9, everything=True)
    return [alert for alerts in judged for alert in alerts]


def incidents(alerts):
    """Each as it ended."""
    return [each.incident for each in alerts if each.phase == "ended" and each.is_announced]


def alone(blocks):
    return incidents(Pipeline(MODEL, SETTINGS).run(blocks))
