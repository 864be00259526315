"""Runs takes side by side, within what the machine has of CPU and threads."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from lab.catalogue import Take
from lab.sandbox import ROOT

MAX_HEAVY = 2 * (os.cpu_count() or 1)
MAX_THREADS = 1400
# Setting up costs more CPU than playing, so starts are spaced.
START_GAP_SECONDS = 0.3


def run_all(
    takes: list[Take], work: Callable[[Take], None], jobs: int, max_threads: int = MAX_THREADS
) -> Iterator[tuple[Take, str]]:
    """Runs `work` in a process for each take. Yields each take with its fault, if it had one.

    A take starts when there is room for the threads that it declares. Should the takes pass
    `max_threads` all the same, the one furthest beyond what it declared is stopped.
    """
    waiting = sorted(takes, key=lambda take: (not take.slow, take.variant))
    running: dict[Take, BaseProcess] = {}
    faults: dict[Take, str] = {}
    while waiting or running:
        threads = {take: _count_threads(process) for take, process in running.items()}
        if sum(threads.values()) > max_threads:
            worst = max(threads, key=lambda take: threads[take] - take.threads)
            faults[worst] = f"stopped at {threads[worst]} threads; it declares {worst.threads}"
            running[worst].kill()
        room = max_threads - sum(max(count, take.threads) for take, count in threads.items())
        has_cpu = sum(take.heavy for take in running) < MAX_HEAVY
        ready = [take for take in waiting if has_cpu or not take.heavy]
        if ready and len(running) < jobs and (ready[0].threads <= room or not running):
            waiting.remove(take := ready[0])
            running[take] = multiprocessing.get_context("fork").Process(
                target=work, args=(take,), daemon=True
            )
            running[take].start()
        ended = wait([process.sentinel for process in running.values()], START_GAP_SECONDS)
        for take in [take for take, process in running.items() if process.sentinel in ended]:
            (process := running.pop(take)).join()
            yield take, faults.get(take, "see its log") if process.exitcode else ""


def _count_threads(process: BaseProcess) -> int:
    """Counts in the sandbox's own /proc, which is mounted before ROOT is made."""
    sandbox, count = Path(f"/proc/{process.pid}/root"), 0
    with suppress(OSError):  # The take may end meanwhile, and so may any of its programs.
        if (sandbox / ROOT.relative_to("/")).exists():
            for program in sandbox.glob("proc/[0-9]*"):
                with suppress(OSError):
                    count += (program / "task").stat().st_nlink - 2
    return count
