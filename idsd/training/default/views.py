"""What each FA-SVM of the default model looks at.

An SVM that sees every attribute learns the habits of the tools and networks that it was shown.
Each of these sees only the few that define one kind of attack, on any network.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.detect.encoding import Encoding, Number, OneHot
from idsd.detect.parts import Floats, floats
from idsd.detect.verdicts import DOS, PROBE, R2L, U2R
from idsd.features.attributes import ATTRIBUTES, COLUMN

# Beyond its cap an attribute says nothing more, so a flood ten times as large as any in training
# is still a point that the model knows.
CAPS = {
    **dict.fromkeys(("ports_tried", "ports_failed"), 200),
    **dict.fromkeys(("hosts_tried", "hosts_failed", "hosts_in_a_row", "admin_hosts_failed"), 400),
    **dict.fromkeys(("source_failures", "service_failures", "service_empties"), 2000),
    **dict.fromkeys(("target_packets", "packet_rate", "source_repeats", "source_copies"), 5000),
    **dict.fromkeys(("source_stalled", "service_stalled"), 500),
    **dict.fromkeys(("failed_logins", "source_failed_logins", "service_failed_logins"), 100),
    "good_logins": 100,
    "target_sources": 2000,
    "service_repeats": 20_000,
    "service_dns_errors": 10_000,
    "target_bytes": 2_000_000,
    "payload_size": 1400,
    "wrong_fragment": 1,
}

# Those that grow with an attack's strength.
AMOUNTS = CAPS.keys() - {"payload_size", "wrong_fragment"}
VARIED = 0.3


class Lesson(NamedTuple):
    """Which rows are a view's attack, and which are not."""

    attack: NDArray[np.bool_]
    other: NDArray[np.bool_]


@dataclass(frozen=True)
class View:
    name: str
    verdict: int
    inputs: tuple[str, ...]
    gate: tuple[str, ...]  # it is asked only where one of these is not 0
    # An attack's first connections look like any others. It teaches this view as an attack once
    # one of these attributes has reached its value, and as normal while all are under half of it.
    onset: dict[str, float]
    sameness: str | None = None  # where this is low, messages vary as real ones do
    also: dict[str, float] = field(default_factory=dict)  # the onset needs all of these besides
    cost: float = 30  # the SVM's C: more where harmless look-alikes lie close

    @property
    def encoding(self) -> Encoding:
        return encoding_of(self.inputs)

    @property
    def is_collective(self) -> bool:
        """It sees only the service's state, so it cannot tell an attacker from a bystander."""
        return all(name.startswith("service_") for name in self.inputs)

    def admits(self, attributes: Floats) -> NDArray[np.bool_]:
        return np.ravel(attributes[:, [COLUMN[name] for name in self.gate]].any(axis=1))

    def shows(self, attributes: Floats, share: float = 1) -> NDArray[np.bool_]:
        return np.ravel(self.admits(attributes) & (self._reach(attributes) >= share))

    def at_strength(self, attributes: Floats, share: float) -> Floats:
        """The same attack rows with their counts scaled to this share of the onset."""
        scaled = self._scaled(attributes, share / self._reach(attributes))
        if share < 1:
            scaled[:, [COLUMN[name] for name in self.onset if name not in AMOUNTS]] = 0
        return scaled

    def busier(self, normal: Floats, factor: float) -> Floats:
        """Harmless rows of varied messages, as they would be at a larger site."""
        varied = normal[normal[:, COLUMN[self.sameness]] < VARIED] if self.sameness else normal[:0]
        return self._scaled(varied, np.full(len(varied), factor, np.float32))

    def _reach(self, attributes: Floats) -> Floats:
        """How far each row has come, where 1 is the onset."""

        def ratios(levels: dict[str, float]) -> list[Floats]:
            return [attributes[:, COLUMN[name]] / np.float32(at) for name, at in levels.items()]

        return floats(np.min([np.max(ratios(self.onset), axis=0), *ratios(self.also)], axis=0))

    def _scaled(self, attributes: Floats, factors: Floats) -> Floats:
        amounts = [COLUMN[name] for name in {*self.inputs, *self.onset} if name in AMOUNTS]
        scaled = attributes.copy()
        scaled[:, amounts] *= factors[:, None]
        return scaled

    def teaches(self, attributes: Floats, classes: NDArray[np.uint8]) -> Lesson:
        is_own = classes == self.verdict
        begun = is_own & self.shows(attributes, 0.5)
        return Lesson(is_own & self.shows(attributes), self.admits(attributes) & ~begun)


def encoding_of(names: tuple[str, ...]) -> Encoding:
    """Counts go by their logarithm. Every column lies between 0 and 1."""
    inputs: list[Number | OneHot] = []
    for name in names:
        attribute = ATTRIBUTES[COLUMN[name]]
        if attribute.symbols:
            inputs.append(OneHot(name, ("tcp", "udp")))
        elif attribute.unit in ("bit", "share"):
            inputs.append(Number(name))
        else:
            cap = CAPS.get(name, 30)
            inputs.append(Number(name, cap=cap, log=True, scale=float(1 / np.log1p(cap))))
    return Encoding(tuple(inputs))


FUTILE = ("failed", "empty")

# In the order in which they are asked: a scan of a flooded host must not pass for the flood.
VIEWS = (
    View(
        "malformed packets",
        DOS,
        ("land", "wrong_fragment"),
        ("land", "wrong_fragment"),
        {"land": 1, "wrong_fragment": 1},
    ),
    View(
        "flood across ports",
        DOS,
        ("target_packets", "target_bytes", "ports_tried", "payload_size", "protocol_type", "reply"),
        FUTILE,
        {"ports_tried": 60},
    ),
    View(
        "port scan",
        PROBE,
        (
            *("ports_tried", "ports_failed", "hosts_failed_rate", "packet_rate", "payload_size"),
            *("protocol_type", "reply", "refused"),
        ),
        FUTILE,
        {"ports_tried": 9},
    ),
    View(
        "flood of attempts",
        DOS,
        (
            *("source_failures", "service_failures", "service_empties", "target_sources"),
            *("service_alike_rate", "protocol_type", "reply", "to_group", "payload_size"),
            "dns_query",
        ),
        FUTILE,
        # The retries of a few dozen clients at a dead service add up to more than one source's.
        {
            "source_failures": 200,
            "target_sources": 200,
            "service_failures": 800,
            "service_empties": 800,
        },
        sameness="service_alike_rate",
        cost=300,
    ),
    View(
        "flood of packets",
        DOS,
        (
            *("packet_rate", "target_packets", "target_sources", "repeat_rate", "payload_size"),
            *("same_size_rate", "stream_rate", "dns_query", "protocol_type", "refused", "to_group"),
        ),
        FUTILE,
        {"packet_rate": 120, "target_packets": 2000},
        sameness="same_size_rate",
        cost=100,
    ),
    View(
        "host sweep",
        PROBE,
        (
            *("hosts_tried", "hosts_failed", "hosts_in_a_row", "admin_hosts_failed"),
            *("hosts_failed_rate", "hosts_alike_rate"),
            *("protocol_type", "reply", "refused", "to_group"),
        ),
        FUTILE,
        {"hosts_in_a_row": 9, "admin_hosts_failed": 8, "hosts_failed": 100},
        sameness="hosts_alike_rate",
        also={"hosts_failed": 8},  # a monitor also tries its neighbours, but they answer
        cost=300,
    ),
    View(
        "password guessing",
        R2L,
        ("failed_logins", "good_logins", "source_failed_logins", "service_failed_logins"),
        ("refused_logins",),
        {"failed_logins": 6, "source_failed_logins": 8, "service_failed_logins": 30},
    ),
    View(
        "root shell",
        U2R,
        (
            *("escalated", "su_attempted", "is_host_login", "hot"),
            *("num_compromised", "num_file_creations", "num_root"),
        ),
        ("root_shell",),
        {"escalated": 1},
    ),
    View(
        "abuse of a guest login",
        R2L,
        ("num_access_files", "num_file_creations", "hot"),
        ("is_guest_login",),
        {"num_access_files": 1, "num_file_creations": 10},
    ),
    View(
        "held connections",
        DOS,
        ("source_stalled", "service_stalled", "empty"),
        ("stalled",),
        {"source_stalled": 60, "service_stalled": 120},
    ),
    View(
        "flood of requests",
        DOS,
        (
            *("source_copies", "source_repeats", "source_repeat_rate"),
            *("service_repeats", "service_repeat_rate"),
        ),
        ("service_repeats",),
        {"source_copies": 600, "source_repeats": 1600, "service_repeats": 4000},
        sameness="service_repeat_rate",
    ),
    View(
        "flood of lookups",
        DOS,
        ("service_dns_errors", "service_dns_error_rate"),
        ("dns_errors",),
        {"service_dns_errors": 2500},
        cost=300,
    ),
)

# All that the default model reads, and the service, which groups the normal values it explains by.
NAMES = tuple(
    dict.fromkeys(["service", *(name for view in VIEWS for name in view.inputs + view.gate)])
)
