import json
import re
import shlex
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import click
import pytest

from idsd.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*/README.md")])
README = ROOT / "README.md"
PROGRAM = re.compile(
    r"(sudo (-u \S+ )?|docker compose exec idsd |docker run .* )?(\S*/)?idsd (?P<arguments>.+)"
)
READS_STATE = ("alerts", "connections", "hosts", "hunt", "report")
DEMO_STATE = "build/demo"


def name_of(page):
    return str(page.relative_to(ROOT))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_demo_shows_its_attacks_and_blames_nobody_else(idsd):
    lines = idsd("replay", ROOT / "examples", "--format", "json").stdout.splitlines()
    alerts = [event for event in map(json.loads, lines) if event["event_type"] == "alert"]
    found = {(event["alert"]["metadata"]["kind"][0], event["src_ip"]) for event in alerts}
    camera, server = "10.20.0.12", "10.20.0.11"
    assert {each for each in found if each[0] != "syn_flood"} - {("new_behaviour", camera)} == {
        ("beacon", camera),
        ("exfiltration", server),
        ("port_scan", "172.30.23.56"),
        ("password_guessing", "172.22.25.237"),
    }
    assert "syn_flood" in dict(found)


def test_the_readme_links_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]+)", README.read_text())}
    assert [page.name for page in PAGES if page not in {*linked, README}] == []


def blocks(page, languages):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.M | re.S)
    return [(language, text) for language, text in found if language in languages]


def commands(page):
    """The arguments of each `idsd` command in the page's shell blocks."""
    for language, text in blocks(page, ("sh", "console")):
        for line in text.replace("\\\n", " ").splitlines():
            if language == "console" and not line.startswith("$ "):
                continue  # a command's output
            lexer = shlex.shlex(line.removeprefix("$ "), posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            for _, words in groupby(lexer, key=lambda word: word[:1] in tuple("|&;<>()")):
                if found := PROGRAM.match(shlex.join(words)):
                    yield shlex.split(found["arguments"])


def parse(arguments):
    """Checks the names of commands and options, and the choices. Files need not exist."""
    command = cli
    while isinstance(command, click.Group) and not arguments[0].startswith("-"):
        name, *arguments = arguments
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name}"
    context = click.Context(command, help_option_names=["-h", "--help"])
    values, surplus, _ = command.make_parser(context).parse_args(list(arguments))
    assert surplus == []
    for parameter in command.params:
        value = values.get(parameter.name)
        is_given = isinstance(value, str | list | tuple) and bool(value)
        if is_given and not isinstance(parameter.type, click.Path | click.File):
            parameter.type_cast_value(context, value)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_parses(page):
    for arguments in commands(page):
        parse(arguments)


@pytest.mark.parametrize(
    "command",
    ["replay a.pcap --sate x", "alerts lst", "alerts list --format xml", "run surplus"],
)
def test_a_wrong_command_does_not_parse(command):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(command.split())


def test_commands_are_found_behind_sudo_pipes_and_docker(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```sh\nsudo idsd check && sudo systemctl reload idsd  # idsd no\n"
        "cat a | .venv/bin/idsd replay - > out\ndocker compose exec idsd idsd hunt\n"
        "docker run --rm idsd replay a\ndocker build -t idsd .\n```\n"
        "```console\n$ idsd hosts \\\n  list\nidsd 0.1.0 is watching\n```\n"
    )
    assert [" ".join(each) for each in commands(page)] == [
        *("check", "replay -", "hunt", "replay a", "hosts list")
    ]


@pytest.fixture(scope="module")
def demo_state(idsd, tmp_path_factory):
    """What `make demo` leaves, and the ID of one of its incidents."""
    folder = tmp_path_factory.mktemp("demo")
    idsd("replay", ROOT / "examples", "--state", folder)
    listing = idsd("alerts", "list", "--kind", "port_scan", "--state", folder).stdout
    return folder, listing.splitlines()[1].split()[0]


def is_runnable(arguments):
    """Whether it needs nothing but the examples: no interface, server, or file of the reader's."""
    name, *rest = arguments
    if name in READS_STATE:
        return "--indicators" not in rest
    has_input = "--describe" in rest or any(word.startswith("examples") for word in rest)
    # The tutorial on models has files of its own, and tests/test_own_model.py runs it.
    is_plain = not {"--speed", "--labels", "--indicators", "mine"} & {*rest}
    return name in ("replay", "features") and has_input and is_plain


def expanded(word):
    return sorted(map(str, ROOT.glob(word))) if word.startswith("examples/") else [word]


GUIDES = [README, *sorted(ROOT.glob("docs/guides/*.md"))]
RUNNABLE = [page for page in GUIDES if any(map(is_runnable, commands(page)))]


@pytest.mark.parametrize("page", RUNNABLE, ids=name_of)
def test_the_commands_run_on_the_examples(page, demo_state, idsd, tmp_path):
    state, incident_id = demo_state
    shutil.copytree(state, tmp_path / DEMO_STATE)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for arguments in filter(is_runnable, commands(page)):
        arguments = [incident_id if word == "ID" else word for word in arguments]
        arguments = [it for word in arguments for it in expanded(word)]
        if arguments[:2] in (["alerts", "show"], ["alerts", "mark"]):
            arguments[2] = incident_id  # an ID in a page's output changes with the model
        if arguments[0] in READS_STATE:
            if "--state" in arguments:
                del arguments[arguments.index("--state") : arguments.index("--state") + 2]
            arguments += ["--state", DEMO_STATE]
        idsd(*arguments, cwd=tmp_path)


def test_the_example_of_a_new_kind_works(tmp_path):
    """It follows the page's steps in a copy of the package, which links to all but `attacks`."""
    page = ROOT / "docs/development/extending.md"
    (_, module), (_, test), *_ = blocks(page, ("python",))
    package = tmp_path / "idsd"
    shutil.copytree(ROOT / "idsd/attacks", package / "attacks")
    for path in (ROOT / "idsd").iterdir():
        if path.name not in ("attacks", "__pycache__"):
            (package / path.name).symlink_to(path)
    for name in ("tests", "models"):
        (tmp_path / name).symlink_to(ROOT / name)
    (package / "attacks/urgent.py").write_text(module)
    registry = package / "attacks/registry.py"
    addition = "from idsd.attacks import urgent\nFAMILIES = (\n    urgent.URGENT,"
    registry.write_text(registry.read_text().replace("FAMILIES = (", addition, 1))
    call = re.search(r"def (test_\w+)", test)[1] + "()"
    subprocess.run([sys.executable, "-c", test + call], cwd=tmp_path, check=True, timeout=600)
