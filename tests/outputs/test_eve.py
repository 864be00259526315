import json
import re

import pytest
from msgspec.structs import replace

from idsd.outputs.eve import alert_line
from tests.outputs.samples import HOSTILE, make_alert

# The part of Suricata's schema that an alert can use. It refuses any other key.
SCHEMA = {
    **dict.fromkeys(("timestamp", "event_type", "src_ip", "dest_ip", "proto", "in_iface"), str),
    **dict.fromkeys(("host", "community_id", "app_proto", "direction"), str),
    **dict.fromkeys(("flow_id", "src_port", "dest_port", "icmp_type", "icmp_code", "ip_v"), int),
    "alert": {
        **dict.fromkeys(("action", "signature", "category"), str),
        **dict.fromkeys(("gid", "signature_id", "rev", "severity"), int),
        "metadata": dict,
    },
    "flow": {"pkts_toserver": int, "pkts_toclient": int, "start": str},
}


def assert_fits(event, schema):
    for key, value in event.items():
        if isinstance(schema[key], dict):
            assert_fits(value, schema[key])
        else:
            assert type(value) is schema[key], key


@pytest.mark.parametrize(
    ("protocol", "name", "keys"),
    [(6, "TCP", {"dest_port"}), (58, "IPv6-ICMP", {"icmp_type"}), (89, "089", set())],
)
def test_an_alert_fits_the_schema(protocol, name, keys):
    event = json.loads(alert_line(make_alert(protocol=protocol), ["eth1"]))
    assert_fits(event, SCHEMA)
    assert (event["proto"], event["in_iface"]) == (name, "eth1")
    assert event.keys() & {"dest_port", "icmp_type"} == keys
    assert re.fullmatch(r"2023-11-1\dT[\d:]{8}\.\d{6}[+-]\d{4}", event["timestamp"])
    metadata = event["alert"]["metadata"]
    assert (metadata["kdd_class"], metadata["incident_id"]) == (["probe"], ["c0ffee"])
    assert {type(item) for values in metadata.values() for item in values} == {str}


def test_hostile_text_makes_one_plain_line():
    line = alert_line(make_alert(sensor=HOSTILE, technique=None))
    assert line[:-1].isprintable()
    assert json.loads(line)["host"] == HOSTILE


def test_the_flow_id_is_the_connections_and_not_the_runs():
    def flow_id(**changes):
        flow = replace(make_alert().incident.flow, **changes)
        return json.loads(alert_line(make_alert(flow=flow)))["flow_id"]

    assert flow_id() == flow_id(id=8, last=1.8e9, src_packets=9) < 2**51
    assert len({flow_id(), flow_id(start=1.7e9 + 0.001), flow_id(community_id="1:x")}) == 3
