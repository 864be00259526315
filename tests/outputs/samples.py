"""An alert to write, and ways to wait for it."""

import json
import re
import socket
import time

import numpy as np

from idsd.detect.verdicts import Reason
from idsd.triage.alerts import Alert, Counts, Flow, Host, Incident, Technique

HOSTILE = 'a"b\\\n<13>forged \x1b[2J\u202e] x=1'


def make_alert(phase="opened", protocol=6, sources=1, alarms=998, **changes):
    flow = Flow(
        id=7, start=1.7e9, last=1.7e9, src="10.0.0.5", dst="10.0.0.9", protocol=protocol,
        src_port=40000, dst_port=22, service="ssh", state="REJ", interface=0,
        src_packets=1, dst_packets=1, src_bytes=0, dst_bytes=0, community_id="1:ab+/c=",
    )  # fmt: skip
    counts = dict.fromkeys(Counts.__struct_fields__, 1) | {"alarms": alarms, "sources": sources}
    fields = {
        "id": "c0ffee",
        "sensor": "edge",
        "kdd_class": "probe",
        "signature": "Port scan",
        "signature_id": 1000001,
        "category": "Detection of a Network Scan",
        "sentence": "10.0.0.5 tried 998 ports of 10.0.0.9 in 2 s; 99% refused",
        "severity": 3,
        "confidence": 0.97,
        "technique": Technique("T1046", "Network Service Discovery", "TA0007", "Discovery"),
        "attacker": Host("10.0.0.5"),
        "target": Host("10.0.0.9", "nas", "02:00:00:00:00:09"),
        "direction": "internal",
        "start": 1.7e9,
        "last": 1.7e9 + 2,
        "counts": Counts(**counts),
        "reasons": (Reason("ports_tried", 998.0, 0.0, 2.0),),
        "flow": flow,
        "samples": (flow,),
    }
    return Alert(phase, Incident(**fields | changes), np.zeros((0, 0), np.float32))


def pairs(line):
    """The key=value pairs of a syslog line."""
    found = re.findall(r' (\w+)=("(?:[^"\\]|\\.)*"|[^ "]+)', line)
    return {key: json.loads(value) if value[0] == '"' else value for key, value in found}


def wait_for(condition, seconds=15):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def series(exposition):
    lines = (line.rpartition(" ") for line in exposition.splitlines() if line[0] != "#")
    return {name: float(value) for name, _, value in lines}
