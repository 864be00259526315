"""Rows of attributes, with or without labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idsd.training.tables.labels import class_of


@dataclass(frozen=True, slots=True)
class Table:
    attributes: NDArray[np.float32]  # the first 41 columns or more; symbols as positions
    classes: NDArray[np.uint8] | None = None  # positions in CLASSES
    labels: NDArray[np.str_] | None = None  # the attack type, where the file names one

    @classmethod
    def labelled(
        cls, attributes: NDArray[np.float32], labels: list[str], codes: NDArray[Any]
    ) -> "Table":
        """`codes` has each row's position in `labels`."""
        classes = np.array([class_of(label) for label in labels], np.uint8)
        return cls(attributes, classes[codes], np.array(labels)[codes])

    @property
    def truth(self) -> NDArray[np.uint8]:
        """`classes`, for code that needs them."""
        if self.classes is None:
            raise ValueError("the table was read without its labels")
        return self.classes

    @property
    def types(self) -> NDArray[np.str_]:
        """`labels`, for code that needs them."""
        if self.labels is None:
            raise ValueError("the table was read without its labels")
        return self.labels

    def __len__(self) -> int:
        return len(self.attributes)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Table":
        if self.classes is None or self.labels is None:
            return Table(self.attributes[rows])
        return Table(self.attributes[rows], self.classes[rows], self.labels[rows])

    def distinct(self) -> "Table":
        """Keeps the first of rows that agree in every attribute and in the label."""
        import pandas as pd  # slow to import

        frame = pd.DataFrame(self.attributes).assign(label=self.labels)
        return self[~frame.duplicated().to_numpy()]
