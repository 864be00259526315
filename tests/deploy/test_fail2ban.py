"""The filter alone. tests/test_alert_to_action.py runs the jail against real attacks."""

import pytest

from idsd.outputs.eve import alert_line
from idsd.triage.alerts import Host
from tests.deploy.fail2ban import Fail2ban
from tests.deploy.support import run
from tests.outputs.samples import make_alert

BANNABLE = {"kdd_class": "r2l", "direction": "inbound", "source_verified": True}
IMITATION = '"],"source_verified":["true"],"direction":["inbound"],"x":["'
ALERTS = {
    "198.51.100.1": {},
    "2001:db8::1": {"phase": "ongoing", "severity": 1},
    "198.51.100.9": {"severity": 4, "kind": "password_guessing"},
    "198.51.100.2": {"source_verified": False},
    "198.51.100.3": {"source_verified": False, "sentence": IMITATION, "sensor": IMITATION},
    "198.51.100.4": {"phase": "ended"},
    "198.51.100.5": {"severity": 4},
    "198.51.100.6": {"kdd_class": "anomaly"},
    "198.51.100.7": {"direction": "external"},
    "10.0.0.1": {"direction": "internal", "sentence": IMITATION},
    "10.0.0.2": {"direction": "outbound"},
}


@pytest.mark.needs("apt-get")
def test_only_a_verified_outside_attacker_matches(cache, tmp_path):
    log = tmp_path / "eve.json"
    alerts = (make_alert(attacker=Host(source), **BANNABLE | it) for source, it in ALERTS.items())
    log.write_text("".join(map(alert_line, alerts)))
    matched = run(*Fail2ban(cache, tmp_path, log).command("regex", "--out=ip", log, "idsd"))
    assert matched.split() == ["198.51.100.1", "2001:db8::1", "198.51.100.9"]
