"""Writes the log in examples/: three days of a small office, in which two hosts are compromised.

python -m lab.simulator.demo examples/office.log.xz
"""

import lzma
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from lab.simulator.cloud import Service
from lab.simulator.machines import run_appliances, run_server
from lab.simulator.people import Office
from lab.simulator.site import DAY, HOUR, MINUTE, Site
from lab.simulator.writers import write_log

SEED = 1
EPOCH = 1_798_416_000  # 2026-12-28, so that the log ends on the day of demo.pcap.gz


def demo_site() -> Site:
    site = Site(SEED, days=3)
    site.epoch, site.weekday = EPOCH, 0
    office, mirrors = Office(site), Service(site)
    server = site.add_host("server")
    run_server(site, office, server, mirrors)
    camera, printer = site.add_host("camera"), site.add_host("printer")
    for appliance in (camera, printer):
        run_appliances(site, office, [appliance])
    office.work(office.add_person("desktop"))

    calls = site.ticks(2 * DAY + 18 * HOUR, site.end, 5 * MINUTE, jitter=0.1)
    site.connect(camera, calls, site.peers(1), 443, 310, 120)
    uploads = 2 * DAY + 21 * HOUR + np.arange(12) * 3 * MINUTE
    site.connect(server, uploads, site.peers(1), 443, site.around(2e8, 0.2, len(uploads)), 9e4)
    return site


def write_demo(path: Path) -> None:
    with TemporaryDirectory() as folder:
        log = Path(folder, "conn.log")
        write_log(demo_site().connections(), log)
        path.write_bytes(lzma.compress(log.read_bytes()))


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]))
