"""Labels and encodes rows for each FA-SVM of the default model, as its DetectorSpec says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from idsd.attacks.judges import DetectorSpec
from idsd.attacks.registry import FAMILY_OF, KINDS
from idsd.detect.encoding import Encoding, Number, OneHot
from idsd.detect.parts import Floats, floats
from idsd.detect.verdicts import CLASSES
from idsd.features.attributes import ATTRIBUTES, COLUMN

# Counts that grow with an attack's strength.
AMOUNT_CAPS = {
    name: cap for kind in KINDS for spec in kind.detectors for name, cap in spec.caps.items()
}
AMOUNTS = AMOUNT_CAPS.keys()
CAPS = {**AMOUNT_CAPS, "payload_size": 1400, "wrong_fragment": 1}
VARIED = 0.3


class LabelledRows(NamedTuple):
    """Which rows are a detector's attack, and which are not."""

    attack: NDArray[np.bool_]
    other: NDArray[np.bool_]


@dataclass(frozen=True)
class Detector:
    spec: DetectorSpec
    attack_class: int

    @property
    def encoding(self) -> Encoding:
        return encoding_of(self.spec.inputs)

    @property
    def is_collective(self) -> bool:
        """It sees only the service's state, so it cannot tell an attacker from a bystander."""
        return all(name.startswith("service_") for name in self.spec.inputs)

    def admits(self, attributes: Floats) -> NDArray[np.bool_]:
        return np.ravel(attributes[:, [COLUMN[name] for name in self.spec.gate]].any(axis=1))

    def shows(self, attributes: Floats, share: float = 1) -> NDArray[np.bool_]:
        return np.ravel(self.admits(attributes) & (self._reach(attributes) >= share))

    def at_strength(self, attributes: Floats, share: float) -> Floats:
        """The same attack rows with their counts scaled to this share of the label threshold."""
        scaled = self._scaled(attributes, share / self._reach(attributes))
        if share < 1:
            scaled[
                :, [COLUMN[name] for name in self.spec.label_thresholds if name not in AMOUNTS]
            ] = 0
        return scaled

    def busier(self, normal: Floats, factor: float) -> Floats:
        """Harmless rows of varied messages, as they would be at a larger site."""
        varied = (
            normal[normal[:, COLUMN[self.spec.sameness]] < VARIED]
            if self.spec.sameness
            else normal[:0]
        )
        return self._scaled(varied, np.full(len(varied), factor, np.float32))

    def _reach(self, attributes: Floats) -> Floats:
        """How far each row has come, where 1 is the label threshold."""

        def ratios(levels: Mapping[str, float]) -> list[Floats]:
            return [attributes[:, COLUMN[name]] / np.float32(at) for name, at in levels.items()]

        return floats(
            np.min(
                [
                    np.max(ratios(self.spec.label_thresholds), axis=0),
                    *ratios(self.spec.also_required),
                ],
                axis=0,
            )
        )

    def _scaled(self, attributes: Floats, factors: Floats) -> Floats:
        amounts = [
            COLUMN[name]
            for name in {*self.spec.inputs, *self.spec.label_thresholds}
            if name in AMOUNTS
        ]
        scaled = attributes.copy()
        scaled[:, amounts] *= factors[:, None]
        return scaled

    def teaches(self, attributes: Floats, classes: NDArray[np.uint8]) -> LabelledRows:
        is_own = classes == self.attack_class
        begun = is_own & self.shows(attributes, 0.5)
        return LabelledRows(is_own & self.shows(attributes), self.admits(attributes) & ~begun)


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


# In the order in which they are asked.
DETECTORS = sorted(
    (
        Detector(spec, CLASSES.index(FAMILY_OF[kind].attack_class))
        for kind in KINDS
        for spec in kind.detectors
    ),
    key=lambda detector: detector.spec.turn,
)

# All that the default model reads, and the service, which groups the normal values it explains by.
NAMES = tuple(
    dict.fromkeys(
        [
            "service",
            *(name for detector in DETECTORS for name in detector.spec.inputs + detector.spec.gate),
        ]
    )
)
