"""The benchmark's inputs. Each is made once for each scale, and kept in a folder."""

import gzip
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from msgspec.structs import replace

from benchmarks import history, traffic, zeek
from benchmarks.programs import IDSD
from benchmarks.sites import ATTACKERS, CLIENTS
from idsd.capture.files import FileSource
from idsd.detect.model import load_model
from idsd.service.pipeline import Pipeline
from idsd.store.settings import StoreSettings
from idsd.store.writer import StoreWriter
from idsd.triage.alerts import Alert, Host, Participants

STORED_INCIDENTS, TABLE_ROWS, RULE_COUNT = 100_000, 500_000, 1000


class Input(NamedTuple):
    name: str
    unit: str
    write: Callable[[Path, float], int]  # at a scale, and says how many units

    def prepare(self, cache: Path, scale: float) -> tuple[Path, int]:
        path = cache / f"{scale:g}-{self.name}"
        count = _count_file(path)  # written last, so the input is whole
        if not count.exists():
            units = self.write(path, scale)
            os.sync()  # or the write-back would compete with the first runs
            count.write_text(str(units))
        return path, count_of(path)


def count_of(path: Path) -> int:
    return int(_count_file(path).read_text())


def _count_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.count")


def capture(kind: str) -> Input:
    return Input(f"{kind}.pcap", "packets", partial(_write_capture, kind))


def _write_capture(kind: str, path: Path, scale: float) -> int:
    packets, payloads = traffic.KINDS[kind](scale)
    with gzip.open(path, "wb", 6) if path.suffix == ".gz" else path.open("wb") as file:
        file.writelines(traffic.pcap(packets, payloads))
    return len(packets)


def _write_scans(path: Path, scale: float) -> int:
    return _write_capture("scans", path, scale) // 60  # 30 SYNs and their resets


def _write_table(path: Path, scale: float) -> int:
    """The busy site's connections, again and again."""
    command = (IDSD, "features", "--format=json", BUSY.prepare(path.parent, 0.1)[0])
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    records = [json.loads(line) | {"label": "normal"} for line in lines]
    header, texts = "", [json.dumps(record) for record in records]
    if path.suffix == ".csv":
        header = ",".join(records[0]) + "\n"
        texts = [",".join(map(str, record.values())) for record in records]
    rows = round(TABLE_ROWS * scale)
    with path.open("w") as file:
        file.write(header)
        file.writelines(f"{text}\n" for text in islice(cycle(texts), rows))
    return rows


def _write_state(path: Path, scale: float) -> int:
    """The busy site's profiles, and copies of its incidents between other hosts."""
    shutil.rmtree(path, ignore_errors=True)
    replay = (IDSD, "replay", "--state", path, BUSY.prepare(path.parent, scale)[0])
    subprocess.run(replay, capture_output=True, check=True)
    alerts = Pipeline(load_model("default")).run(FileSource([BUSY.prepare(path.parent, 0.1)[0]]))
    ended = [alert for alert in alerts if alert.phase == "ended"]
    count = round(STORED_INCIDENTS * scale)
    writer = StoreWriter(path, StoreSettings(max_megabytes=10_000))
    writer.write(list(_copies(islice(cycle(ended), count - len(ended)))))
    writer.close()
    return count


def _copies(alerts: Iterable[Alert]) -> Iterable[Alert]:
    random = np.random.default_rng(0)
    for number, alert in enumerate(alerts):
        incident, later = alert.incident, 60.0 * number
        attacker = str(ATTACKERS[int(random.integers(50_000))])
        target = str(CLIENTS[int(random.integers(30_000))])
        copy = replace(
            incident,
            id=random.bytes(5).hex(),
            start=incident.start + later,
            last=incident.last + later,
            attacker=Host(attacker),
            target=Host(target),
            participants=Participants(sources=(attacker,), targets=(target,)),
        )
        yield Alert("ended", copy, alert.attributes)


def _write_flood_and_rules(path: Path, scale: float) -> int:
    """No rule matches the flood, so that each of its alarms is tried against all."""
    rules = [
        {"reason": f"rule {number}", **conditions}
        for number in range(RULE_COUNT // 2)
        for conditions in (
            {"class": "dos", "target": str(ATTACKERS[number]), "port": 80},
            {"source": f"{CLIENTS[256 * number]}/24", "port": 1000 + number},
        )
    ]
    Path(f"{path}.yaml").write_text(yaml.safe_dump({"triage": {"suppress": rules}}))
    return _write_capture("flood", path, scale)


MIXED, BUSY, DAYS, TINY = map(capture, ("mixed", "busy", "days", "tiny"))
FLOOD, SCATTERED, NAMED = map(capture, ("flood", "scattered", "named"))
GZIP = Input("mixed.pcap.gz", "packets", partial(_write_capture, "mixed"))
RULES = Input("rules.pcap", "packets", _write_flood_and_rules)
SCANS = Input("scans.pcap", "incidents", _write_scans)
ZEEK_TSV = Input("conn.log", "rows", zeek.write_tsv)
ZEEK_JSON = Input("conn.json", "rows", zeek.write_json)
EVE = Input("eve.json", "rows", zeek.write_eve)
CSV, JSON_LINES = (Input(f"table.{form}", "rows", _write_table) for form in ("csv", "jsonl"))
HISTORY = Input("history", "rows", history.write_history)
INDICATORS = Input("indicators.txt", "entries", history.write_indicators)
STATE = Input("state", "incidents", _write_state)
