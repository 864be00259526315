"""The dashboard's queries on made-up series, for states that take hours to reach for real."""

import pytest
import yaml

from tests.deploy.support import expand, panels, run

pytestmark = pytest.mark.needs("promtool")

SENSOR = 'job="idsd", instance="a"'
QUIET = {
    f"up{{{SENSOR}}}": "1x600",
    f"idsd_stalled{{{SENSOR}}}": "0x600",
    f'idsd_open_incidents{{{SENSOR}, severity="high"}}': "0x600",
}
TILES = ("Open incidents", "Critical or high", "Under attack since", "Sensors down")


@pytest.fixture
def assert_shown(tmp_path):
    def check(series, expected):
        """A sample a minute. `expected` gives each panel's values by their labels, after 10 h."""
        queries = [
            {
                "expr": expand(panels()[title]["targets"][0]["expr"]),
                "eval_time": "10h",
                "exp_samples": [{"labels": labels, "value": n} for labels, n in samples.items()],
            }
            for title, samples in expected.items()
        ]
        inputs = [{"series": name, "values": values} for name, values in series.items()]
        test = {"interval": "1m", "input_series": inputs, "promql_expr_test": queries}
        (tmp_path / "test.yml").write_text(yaml.safe_dump({"tests": [test]}))
        run("promtool", "test", "rules", tmp_path / "test.yml")

    return check


def test_a_quiet_sensor_shows_zeros(assert_shown):
    assert_shown(QUIET, {title: {"{}": 0} for title in (*TILES, "Health problems")})


def test_no_data_is_not_shown_as_zero(assert_shown):
    assert_shown({}, {title: {} for title in (*TILES, "Health problems")})


@pytest.mark.parametrize(
    "fault", [{f"idsd_stalled{{{SENSOR}}}": "0x590 1x9"}, {'up{job="idsd", instance="b"}': "0x600"}]
)
def test_a_stalled_or_dead_sensor_leaves_nothing_green(assert_shown, fault):
    problems = {"Sensors down": {"{}": 1}, "Health problems": {"{}": 1}}
    assert_shown(QUIET | fault, {title: {} for title in TILES} | problems)


def test_a_long_range_lists_each_incident_once_as_it_was_last_seen(assert_shown):
    def update(name, state, summary):
        labels = f'incident_id="{name}", state="{state}", summary="{summary}", attacker="x"'
        return f"idsd_incident_update_time_seconds{{{SENSOR}, {labels}}}"

    series = {
        update("brief", "open", "3 tries"): "60 stale",
        update("brief", "ended", "9 tries"): "_ 120 stale",
        update("cut", "open", "5 tries"): "_ _ 180 stale",
        f'idsd_incident_first_seen_time_seconds{{{SENSOR}, incident_id="brief"}}': "7 7 stale",
        f'idsd_incident_first_seen_time_seconds{{{SENSOR}, incident_id="cut"}}': "_ _ 8 stale",
    }
    rows = {
        f'{{{SENSOR}, incident_id="brief", state="ended", summary="9 tries"}}': 7000,
        f'{{{SENSOR}, incident_id="cut", state="unknown", summary="5 tries"}}': 8000,
    }
    assert_shown(QUIET | series, {"Incidents": rows, "Top attackers": {'{attacker="x"}': 2}})
