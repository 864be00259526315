"""Each way to `pip install` gives an idsd that works outside the checkout. Each one compiles."""

import sys

import pytest

from tests.deploy.support import alerts_in, run

pytestmark = [pytest.mark.slow, pytest.mark.needs("git")]


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_installed_idsd_works_by_itself(form, checkout, request, tmp_path):
    if form == "git":
        package = f"git+{checkout.as_uri()}"
    else:
        [package] = request.getfixturevalue("dist").glob("*.whl" if form == "wheel" else "*.tar.gz")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--no-cache-dir", package)

    def idsd(*arguments):
        return run(tmp_path / "venv/bin/idsd", *arguments, cwd=tmp_path, env={})

    demo = checkout / "examples/demo.pcap.gz"
    for model in ("default", "kdd99"):
        assert alerts_in(idsd("replay", demo, "--model", model, "--format", "json"))
    assert "compare" in idsd("--help")  # imports every command

    [installed] = tmp_path.glob("venv/lib/*/site-packages/idsd")
    for path in run("git", "ls-files", "idsd", "models", cwd=checkout).split():
        if not path.endswith((".pxd", ".md")):
            assert (installed / path.removeprefix("idsd/")).exists()
