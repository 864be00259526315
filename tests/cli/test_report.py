import os
import re
import subprocess
import time
from html.parser import HTMLParser

import pytest
from click.testing import CliRunner

from idsd.cli import cli
from idsd.store.writer import StoreWriter
from idsd.triage.alerts import Cause, Host
from tests import packets
from tests.store.samples import DAY, background, ended, fill, watch

START = 1_700_000_000
HOSTILE = '"><script>alert(1)</script><img src=//x>\u202e{{7*7}}'
BROWSER_OPTIONS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *["--no-sandbox"] * (os.geteuid() == 0),
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.ids, self.parts = set(), [], set(), []
        self.feed(path.read_text())
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.parts.append(data)


def idsd(*words, status=0):
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def report(tmp_path):
    def make(*options):
        idsd("report", "--out", tmp_path / "report.html", "--state", tmp_path / "state", *options)
        return Page(tmp_path / "report.html")

    return make


def test_a_replay_is_reported_with_its_reasons_and_its_traffic(report, idsd_path, tmp_path):
    capture = packets.write_pcap(tmp_path / "scan.pcap", packets.port_scan())
    command = [idsd_path, "replay", capture]
    subprocess.run([*command, "--state", tmp_path / "state"], check=True, capture_output=True)
    text = report().text
    for expected in ("1 incident of high severity", "Port scan", "Why flagged", "2,000 packets"):
        assert expected in text
    assert (tmp_path / "report.html").stat().st_mode & 0o077 == 0


def test_the_period_and_several_stores(report, tmp_path):
    fill(tmp_path / "state", [ended(1, START), ended(2, START + 2 * DAY)])
    fill(tmp_path / "other", [ended(2, START + 2 * DAY), ended(3, START + 3 * DAY)])
    page = report("--state", tmp_path / "other", "--since", "2023-11-16", "--until", "2023-12-01")
    assert re.findall(r"i0+(\d)", page.text) == ["3", "2"]
    assert "before --until" in idsd(
        "report", "--out", tmp_path / "x", "--since", "1d", "--until", "2d", status=2
    )


def test_hostile_text_stays_text_and_nothing_is_fetched(report, tmp_path):
    hostile = {"sentence": HOSTILE, "sensor": HOSTILE, "attacker": Host("10.0.0.5", HOSTILE)}
    store = StoreWriter(tmp_path / "state", is_live=True)
    store.write([ended(n, START + n, source="10.0.0.5", severity=1, **hostile) for n in range(13)])
    store.write([ended(20, START, suppressed_by=Cause("rule", HOSTILE), **hostile)])
    watch(store, START, START + 100, {"x": HOSTILE}, {HOSTILE: False}, sensor=HOSTILE)
    store.close()
    idsd("alerts", "mark", "i000000001", "false", "--note", HOSTILE, "--state", tmp_path / "state")
    page = report()
    assert not page.tags & {"script", "img"}
    assert page.text.count("<script>alert(1)</script>") > 20
    assert "\u202e" not in page.text
    assert "{{7*7}}" in page.text
    assert {link.removeprefix("#") for link in page.links} <= {*page.ids, "data:,"}


def test_silenced_and_dismissed_incidents_are_shown_but_not_counted(report, tmp_path):
    silenced = ended(2, START, severity=1, suppressed_by=Cause("rule", "Inventory"))
    fill(tmp_path / "state", [ended(1, START, severity=1), silenced, ended(3, START, severity=2)])
    idsd("alerts", "mark", "i000000001", "false", "--note", "Ours", "--state", tmp_path / "state")
    text = report().text
    assert "None was rated critical" in text
    assert "Rule: Inventory" in text
    assert "Note: Ours" in text


def test_a_period_without_incidents_is_called_calm_only_if_it_was_watched(report, tmp_path):
    store = StoreWriter(tmp_path / "state", is_live=True)
    watch(store, time.time() - 3 * 3600, time.time() - 2 * 3600)
    store.close()
    assert "cannot be called safe" in report("--since", "1h").text
    text = report("--since", "3h").text
    assert "No attack was detected" in text
    assert "blind for 2 hours" in text


@pytest.mark.needs("chromium")
def test_one_critical_among_thousands_leads_a_report_of_a_few_pages(report, tmp_path):
    break_in = ended(1, START + DAY, "password_guessing", severity=1, sentence="Somebody got in")
    fill(tmp_path / "state", [*background(3000, START), break_in])
    text = report().text
    assert text.index("Somebody got in") < text.index("198.18.")
    unlisted = re.search(r"not listed: (\d+) medium, ([\d,]+) low", text).groups()
    assert sum(int(count.replace(",", "")) for count in unlisted) == 3001 - 40
    printed = tmp_path / "report.pdf"
    options = f"--user-data-dir={tmp_path / 'browser'}", f"--print-to-pdf={printed}"
    command = ["chromium", *BROWSER_OPTIONS, *options, (tmp_path / "report.html").as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    assert 3 <= len(re.findall(rb"/Type /Page\b", printed.read_bytes())) <= 9
