"""Runs one target under atheris: `python -m fuzz.harness TARGET [libFuzzer's arguments]`."""

import logging
import os
import sys

import atheris

# The parsers that are written in Python. Counting the later stages would only slow it down.
with atheris.instrument_imports(include=["idsd"]):
    import idsd.capture.files
    import idsd.fleet.batches  # noqa: F401

from fuzz.targets import TARGETS


def abort(unraisable):
    """A compiled function that may not raise only prints its exception."""
    sys.__unraisablehook__(unraisable)
    os.abort()


sys.unraisablehook = abort
logging.disable(logging.WARNING)  # most inputs have bad lines
atheris.Setup([sys.argv[0], *sys.argv[2:]], TARGETS[sys.argv[1]])
atheris.Fuzz()
