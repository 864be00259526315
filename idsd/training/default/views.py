"""What each FA-SVM of the default model looks at.

An SVM that sees every attribute learns the habits of the tools and networks that it was shown.
Each of these sees only the few that define one kind of attack, on any network.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.detect.encoding import Encoding, Number, OneHot
from idsd.detect.parts import Floats
from idsd.detect.verdicts import DOS, PROBE, R2L, U2R
from idsd.features.attributes import ATTRIBUTES, COLUMN

# Beyond its cap an attribute says nothing more, so a flood ten times as large as any in training
# is still a point that the model knows.
CAPS = {
    **dict.fromkeys(("ports_tried", "ports_failed"), 200),
    **dict.fromkeys(("hosts_tried", "hosts_failed", "hosts_nearby"), 400),
    **dict.fromkeys(("service_failures", "service_empties", "target_sources"), 2000),
    **dict.fromkeys(("target_packets", "source_repeats", "source_requests"), 5000),
    **dict.fromkeys(("source_stalled", "service_stalled"), 500),
    **dict.fromkeys(("failed_logins", "source_failed_logins", "service_failed_logins"), 100),
    "good_logins": 100,
    **dict.fromkeys(("service_requests", "service_repeats"), 20_000),
    "target_bytes": 2_000_000,
    "packet_rate": 5000,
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

    @property
    def encoding(self) -> Encoding:
        return encoding_of(self.inputs)

    def admits(self, attributes: Floats) -> NDArray[np.bool_]:
        return np.ravel(attributes[:, [COLUMN[name] for name in self.gate]].any(axis=1))

    def shows(self, attributes: Floats, share: float = 1) -> NDArray[np.bool_]:
        reached = [attributes[:, COLUMN[name]] >= share * at for name, at in self.onset.items()]
        return np.ravel(self.admits(attributes) & np.any(reached, axis=0))

    def weakened(self, attributes: Floats, share: float) -> Floats:
        """The same attack rows with their counts scaled down to this share of the onset."""
        reach = np.max(
            [attributes[:, COLUMN[name]] / at for name, at in self.onset.items()], axis=0
        )
        weaker = self._scaled(attributes, share / reach)
        flags = [COLUMN[name] for name in self.onset if name not in AMOUNTS]
        weaker[:, flags] = 0
        return weaker

    def busier(self, normal: Floats, factor: float) -> Floats:
        """Harmless rows of varied messages, as they would be at a larger site."""
        varied = normal[normal[:, COLUMN[self.sameness]] < VARIED] if self.sameness else normal[:0]
        return self._scaled(varied, np.full(len(varied), factor, np.float32))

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
            *("ports_tried", "ports_failed", "packet_rate", "payload_size"),
            *("protocol_type", "reply", "refused"),
        ),
        FUTILE,
        {"ports_tried": 9},
    ),
    View(
        "flood of attempts",
        DOS,
        (
            *("service_failures", "service_empties", "target_sources", "service_alike_rate"),
            *("protocol_type", "reply", "to_group", "payload_size"),
        ),
        FUTILE,
        {"service_failures": 200, "service_empties": 200, "target_sources": 200},
        sameness="service_alike_rate",
    ),
    View(
        "flood of packets",
        DOS,
        (
            *("packet_rate", "target_packets", "target_sources", "repeat_rate", "payload_size"),
            *("same_size_rate", "protocol_type", "refused", "to_group"),
        ),
        FUTILE,
        {"packet_rate": 120, "target_packets": 2000},
        sameness="same_size_rate",
    ),
    View(
        "host sweep",
        PROBE,
        (
            *("hosts_tried", "hosts_failed", "hosts_nearby", "hosts_alike_rate"),
            *("protocol_type", "reply", "refused", "to_group"),
        ),
        FUTILE,
        {"hosts_nearby": 8, "hosts_failed": 100},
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
        ("source_requests", "source_repeats", "service_requests", "service_repeats"),
        ("service_repeats",),
        {"source_repeats": 1600, "service_repeats": 4000},
    ),
)

# All that the default model reads, and the service, which groups the normal values it explains by.
NAMES = tuple(
    dict.fromkeys(["service", *(name for view in VIEWS for name in view.inputs + view.gate)])
)
