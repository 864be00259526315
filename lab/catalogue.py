"""The list of scenarios, and the recordings that each split makes of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from lab.scene import Scene

Script = Callable[[Scene], None]
USUAL_THREADS = 25


@dataclass(frozen=True)
class Take:
    """One recording of a scenario."""

    family: str
    script: Script
    split: str
    variant: int
    slow: bool = False
    heavy: bool = False
    needs_answers: bool = False
    threads: int = USUAL_THREADS
    group: str = "basic"

    @property
    def name(self) -> str:
        return f"{self.family}-{self.variant:02}"

    @property
    def busy(self) -> bool:
        """Whether an attack in this take runs inside harmless traffic."""
        if self.split == "holdout" and self.group == "basic":
            return self.variant % 2 == 1
        return self.variant % 5 == 2


TAKES: list[Take] = []


def scenario(
    train: int = 0,
    holdout: int = 0,
    slow: bool = False,
    heavy: bool = False,
    needs_answers: bool = False,
    threads: int = USUAL_THREADS,
    family: str = "",
    group: str = "basic",
) -> Callable[[Script], Script]:
    """Registers a script with its number of variants in each split.

    Slow takes start first. Heavy ones need much CPU, so only a few run at once. A harmless take
    `needs_answers` if, without them, it is an attack packet for packet. `threads` is about how
    many threads and processes a take has at its busiest. `family` defaults to the script's name.
    """

    def register(script: Script) -> Script:
        name = family or script.__name__.replace("_", "-")
        for split, variants in (("train", train), ("holdout", holdout)):
            TAKES.extend(
                Take(name, script, split, n, slow, heavy, needs_answers, threads, group)
                for n in range(variants)
            )
        return script

    return register


quiet = partial(scenario, group="quiet")
