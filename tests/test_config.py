import re
from datetime import date
from pathlib import Path

import pytest

from idsd.common.errors import IdsdError
from idsd.config import Settings, changed_keys, load_settings, override

EXAMPLE = Path(__file__).parents[1] / "config/idsd.yaml"


def aliased(ports):
    return f"triage: {{suppress: [&rule {{reason: r, port: {ports}}}{', *rule' * 999}]}}"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "idsd.yaml").write_text(text, encoding)
        return load_settings(tmp_path / "idsd.yaml")

    return load


def test_the_example_shows_the_defaults():
    assert load_settings(EXAMPLE) == Settings()


def test_the_example_works_with_its_comments_removed(load):
    settings = load(re.sub(r"(?m)^( *)# (?=\w+:|  )", r"\1", EXAMPLE.read_text()))
    assert settings.interfaces == ("eth0",)
    assert settings.triage.suppress[0].expires == date(2030, 12, 31)


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "outputs:\ntriage:\n  suppress:\n"])
def test_empty_parts_keep_their_defaults(load, text):
    assert load(text) == Settings()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    assert load("sensor: Büro\r\nmodel: kdd99\r\n", encoding).sensor == "Büro"


def test_words_mean_what_their_setting_needs(load):
    settings = load(
        "sensor: no\ninterfaces: eth0\noutputs: {syslog: off}\ncapture: {promiscuous: off}\n"
        "limits: {max_flows: 10_000}\n"
        "triage: {suppress: [{reason: 1, source: '1:2:3:4:5:6:7:8', port: 22}]}"
    )
    assert (settings.sensor, settings.interfaces) == ("no", ("eth0",))
    assert (settings.outputs.syslog, settings.capture.promiscuous) == ("off", False)
    assert (settings.limits.max_flows, settings.triage.suppress[0].port) == (10000, 22)


def test_paths_start_at_the_file(load, tmp_path):
    settings = load("model: site\nstate: /srv/state")
    assert (settings.model, settings.state) == (str(tmp_path / "site"), "/srv/state")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("outputs:\n  sislog: off", "line 2: outputs.sislog: unknown setting; did you mean syslog"),
        ("model: a\nsensor: b\nmodel: c", "line 3: model: is given twice"),
        ("limits:\n  max_flows: many", "line 2: limits.max_flows: Expected `int`, got 'many'"),
        ("limits:\n  max_flows: 1", "limits.max_flows: Expected `int` >= 16"),
        ("outputs:\n  metrics: 9464", "outputs: metrics: '9464' is not HOST:PORT"),
        ("store: {evidence: all}", "store.evidence: 'all' is not one of"),
        ("triage:\n suppress:\n - reason: r\n   class: dos\n   source:", r"\[0\].source: has no"),
        ("triage:\n suppress:\n - reason: r\n   source: 10.0.0.999", r"\[0\].*10.0.0.999"),
        ("outputs:\n\tsyslog: off", "line 2: not YAML"),
        ("triage: {suppress: {reason: r, port: 1, expires: 1/2/2030}}", "expires: .*YYYY-MM-DD"),
        ("- a", "a list is not allowed"),
        ("model=kdd99", "expected lines of `key: value`"),
        ("interfaces: &a [*a]", "a list is not allowed"),
        ("triage:\n suppress:\n - {reason: r, class: dos, source: []}", "line 3.*list is empty"),
        (aliased("[" + "1," * 999 + "]"), "over 100,000 values"),
        (aliased("1" * 100_000), "each use of an alias"),
        ("[" * 600, "is not YAML"),
        ("#" * 2**21, "over 1 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_in_one_line(load, text, message):
    with pytest.raises(IdsdError, match=message) as raised:
        load(text)
    assert "\n" not in str(raised.value)


def test_options_override_only_what_they_name(load):
    settings = load("model: kdd99\ninterfaces: [a]\noutputs: {metrics: off}")
    changed = override(settings, model=None, interfaces=(), syslog="off", state="here")
    assert list(changed_keys(settings, changed)) == ["state", "outputs.syslog"]
