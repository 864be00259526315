import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("root", "openssl")

# In a fresh interpreter, since the scheduler forks. Each take prints when it starts and ends.
PROGRAM = """
import os, threading, time
from lab import sandbox
from lab.catalogue import Take
from lab.scheduler import run_all

def play(take):
    os.write(1, b"start\\n")
    count, seconds = {used}[take.variant]
    for _ in range(count):
        threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
    time.sleep(seconds)
    os.write(1, b"end\\n")

takes = [Take("trial", None, "train", n, threads={declared}) for n in range(2)]
for take, fault in run_all(takes, lambda take: sandbox.isolate(lambda: play(take), 60), 2, 50):
    if fault:
        print(take.name, fault, flush=True)
"""


def schedule(declared, used):
    command = [sys.executable, "-c", PROGRAM.format(declared=declared, used=used)]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).splitlines()


def test_a_take_waits_for_room_for_its_threads():
    assert schedule(declared=30, used=[(0, 1), (0, 0)]) == ["start", "end", "start", "end"]


def test_the_take_that_overruns_the_limit_is_stopped_and_the_other_goes_on():
    said = schedule(declared=10, used=[(5, 1), (60, 30)])
    (fault,) = (line for line in said if line.startswith("trial"))
    assert fault.startswith("trial-01 stopped at")
    assert said.count("end") == 1
