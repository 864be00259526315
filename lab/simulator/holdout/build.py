"""Puts the office together, and scores the installed `idsd` on it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from lab.simulator.holdout.equipment import APPLIANCES, run_appliance, run_servers
from lab.simulator.holdout.intrusions import plant_all
from lab.simulator.holdout.lookalikes import add_lookalikes, change_leases
from lab.simulator.holdout.office import Office
from lab.simulator.holdout.staff import add_workstation, administer, work
from lab.simulator.score import Event, Score, Truth, score
from lab.simulator.writers import write_log

DAYS, DESKTOPS, LAPTOPS, ADMINISTRATORS = 14, 28, 30, 3
NEW_LAPTOP_DAYS = (4, 7)


def build_office(seed: int) -> Office:
    office = Office(seed, DAYS)
    appliances = [office.add_host(role) for role, count in APPLIANCES.items() for _ in range(count)]
    staff = [
        add_workstation(office, role) for role in ["desktop"] * DESKTOPS + ["laptop"] * LAPTOPS
    ]
    change_leases(office, office.some(office.with_role("laptop"), 8))
    newcomers = [add_workstation(office, "laptop", day) for day in NEW_LAPTOP_DAYS]
    for host in staff + newcomers:
        work(office, host)
    for host in staff[:ADMINISTRATORS]:
        administer(office, host)
    for host in appliances:
        run_appliance(office, host)
    run_servers(office)
    add_lookalikes(office, staff)
    plant_all(office, staff[ADMINISTRATORS:])
    return office


def score_office(seed: int) -> Score:
    office = build_office(seed)
    with tempfile.TemporaryDirectory() as folder:
        log, state = Path(folder, "conn.log"), Path(folder, "state")
        write_log(office.connections(), log)
        events = _idsd("replay", "--state", state, log)
        leads = _idsd("hunt", "--state", state)
    return score(Truth(office.host_days, office.compromises), events, leads)


def _idsd(*arguments: str | Path) -> list[Event]:
    command = [Path(sys.executable).with_name("idsd"), *arguments, "--format", "json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]
