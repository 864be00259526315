"""Builds judged records without packets or a trained model, and runs triage over them."""

import itertools

import numpy as np

from idsd.attacks.registry import KIND_BY_NAME, KINDS
from idsd.common.addresses import pack_address
from idsd.detect.verdicts import CLASS_OF_KIND, CLASSES, GENERIC_KIND_OF_CLASS, Reason, Verdicts
from idsd.features.attributes import ATTRIBUTES, COLUMN, FLAGS, SERVICES
from idsd.features.records import Records
from idsd.flows.observation import OBSERVATION, Outcome
from idsd.triage.triage import Triage

EPOCH = 1_700_000_000.0
ATTACKER, VICTIM, OUTSIDER = "10.0.0.5", "10.0.0.9", "203.0.113.7"
SYMBOLS = {"service": SERVICES, "flag": FLAGS}


class FakeModel:
    is_trained_on_kdd = False

    def __init__(self, alarm_filter=None):
        self.filter = alarm_filter

    def explain(self, row, attack_class, most=3, kind_id=None):
        return [Reason("ports_tried", float(row[COLUMN["ports_tried"]]), 1.0, 0.5)]


def hosts(first, count):
    """Consecutive IPv4 addresses."""
    packed = np.tile(np.frombuffer(pack_address(first), np.uint8), (count, 1))
    packed.view(">u4")[:, 3] += np.arange(count, dtype=np.uint32)
    return packed


def records(kind, count, *, at=0.0, every=0.001, src=ATTACKER, dst=VICTIM, **values):
    """Of a class or kind. `values` are fields or attributes, constant or one for each row."""
    flows, attributes = np.zeros(count, OBSERVATION), np.zeros((count, len(ATTRIBUTES)), np.float32)
    flows["start"] = flows["last"] = EPOCH + at + every * np.arange(count)
    flows["clock"] = flows["start"] - EPOCH + 2
    for name, address in (("src", src), ("dst", dst)):
        is_text = isinstance(address, str)
        flows[name] = np.frombuffer(pack_address(address), np.uint8) if is_text else address
    usual = {"protocol": 6, "src_port": 40_000, "dst_port": 80, "new_packets": 1, "first": 1}
    usual["outcome"] = Outcome.unanswered
    usual["new_accepted_login"] = values.get("accepted_login", 0)
    for name, value in (usual | values).items():
        if name in OBSERVATION.names:
            flows[name] = value
        if name in COLUMN or name not in OBSERVATION.names:
            attributes[:, COLUMN[name]] = SYMBOLS[name].index(value) if name in SYMBOLS else value
    if kind in KIND_BY_NAME:
        kind_id = KINDS.index(KIND_BY_NAME[kind])
        verdict = CLASS_OF_KIND[kind_id], kind_id
    else:
        verdict = CLASSES.index(kind), GENERIC_KIND_OF_CLASS[CLASSES.index(kind)]
    return flows, attributes, np.full((count, 2), verdict, np.uint8)


def scan(count=1000, kind="probe", first_port=1, **values):
    ports = first_port + np.arange(count)
    return records(
        kind,
        count,
        **{"dst_port": ports, "ports_tried": ports, "ports_failed": ports, "failed": 1} | values,
    )


def sweep(count=250, kind="probe", network="10.0.1.1", **values):
    usual = {"dst_port": 22, "service": "ssh", "flag": "S0", "failed": 1, "ports_tried": 1}
    tried = {"hosts_tried": 4 + np.arange(count), "dst_host_srv_count": np.arange(count)}
    return records(kind, count, dst=hosts(network, count), **usual | tried | values)


def flood(count=5000, **values):
    return records("dos", count, **{"flag": "S0", "failed": 1} | values)


def guessing(count=30, kind="r2l", **values):
    usual = {"every": 2.0, "dst_port": 22, "service": "ssh", "new_failed_logins": 1}
    return records(kind, count, **usual | values)


def merge(*parts):
    """In clock order. Rows with no `id` become connections of their own."""
    flows, attributes, judged = map(np.concatenate, zip(*parts, strict=True))
    flows = flows.astype(OBSERVATION)
    order = np.argsort(flows["clock"], kind="stable")
    flows = flows[order]
    flows["id"] = np.where(flows["id"], flows["id"], 1000 + np.arange(len(flows)))
    classes, kinds = judged[order].T
    return Records(flows, attributes[order]), Verdicts(
        classes, np.full(len(flows), 0.9, np.float32), kinds
    )


def feed(triage, *parts, batch=4096):
    merged, verdicts = merge(*parts)
    alerts = []
    for start, end in itertools.pairwise([*range(0, len(merged), batch), len(merged)]):
        alerts += triage.process(merged[start:end], verdicts[start:end])
    return alerts


def run(*parts, batch=4096, triage=None, **options):
    triage = triage or Triage(FakeModel(), sensor="test", **options)
    return feed(triage, *parts, batch=batch) + triage.finish()


def incidents(alerts, phase="opened"):
    return [alert.incident for alert in alerts if alert.phase == phase and alert.is_announced]


def opened(*parts, **options):
    """Class, attacker and target as each incident's first alert names them."""
    found = incidents(run(*parts, **options))
    return sorted((each.kdd_class, each.attacker.address, each.target.address) for each in found)


def classes(*parts, **options):
    return [each[0] for each in opened(*parts, **options)]


def last(*parts, **options):
    (incident,) = incidents(run(*parts, **options), "ended")
    return incident


def login(**values):
    return records("normal", 1, **{"at": 70, "src": OUTSIDER, "accepted_login": 1} | values)
