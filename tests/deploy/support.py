import json
import string
import subprocess
import time
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config"
DASHBOARD = CONFIG / "grafana/dashboards/idsd.json"


def run(*command, status=0, timeout=1800, **options):
    """Gives all that the command printed, and fails unless it exits with `status`."""
    done = subprocess.run(
        list(map(str, command)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
        **options,
    )
    assert status is None or done.returncode == status, done.stdout
    return done.stdout


def eventually(probe, seconds=60):
    """The first true result of `probe`. A server that is not up yet counts as false."""
    deadline, last = time.monotonic() + seconds, None
    while time.monotonic() < deadline:
        try:
            if last := probe():
                return last
        except OSError as error:
            last = error
        time.sleep(0.5)
    raise AssertionError(f"still {last!r} after {seconds} s")


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def alerting_rules():
    groups = read_yaml(CONFIG / "prometheus/idsd.rules.yml")["groups"]
    return {rule["alert"]: rule["expr"] for group in groups for rule in group["rules"]}


def panels():
    every = json.loads(DASHBOARD.read_text())["panels"]
    every += [folded for row in every for folded in row.get("panels", [])]
    return {panel["title"]: panel for panel in every if panel["type"] != "row"}


def expand(query, sensor=".+"):
    """Fills in Grafana's variables, for a time range of 30 days."""
    values = {"sensor": sensor, "__rate_interval": "20s", "__range": "30d", "__from": 0}
    return string.Template(query).substitute(values)


def compose_service(name):
    return read_yaml(ROOT / "compose.yaml")["services"][name]


def server_options(name, data_folder, config_file):
    """A server's options from the compose file, with its paths moved."""
    moved = {"--config.file": config_file}
    moved |= dict.fromkeys(["--storage.path", "--storage.tsdb.path"], data_folder)
    options = dict(option.split("=", 1) for option in compose_service(name)["command"])
    return [f"{option}={moved.get(option, value)}" for option, value in options.items()]


def alerts_in(output):
    events = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return [event for event in events if event["event_type"] == "alert"]


def classes_from(source, alerts):
    return {a["alert"]["metadata"]["kdd_class"][0] for a in alerts if a["src_ip"] == source}


def scan(link):
    link.peer.run("nmap", "-n", "-Pn", "-sS", "-p", "1-1000", link.sensor.address)
