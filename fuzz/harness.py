"""Runs one target under atheris: `python -m fuzz.harness TARGET [libFuzzer's arguments]`."""

import logging
import os
import sys

import atheris

with atheris.instrument_imports(include=["idsd"]):
    from fuzz.targets import TARGETS


def abort(unraisable):
    """A compiled function that may not raise only prints its exception."""
    sys.__unraisablehook__(unraisable)
    os.abort()


sys.unraisablehook = abort
logging.disable(logging.WARNING)  # most inputs have bad lines
atheris.Setup([sys.argv[0], *sys.argv[2:]], TARGETS[sys.argv[1]])
atheris.Fuzz()
