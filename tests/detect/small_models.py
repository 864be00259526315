"""Models small enough to work out by hand."""

import numpy as np

from idsd.detect.centres import NoveltyScorer
from idsd.detect.encoding import Encoding, Number
from idsd.detect.member import Member
from idsd.detect.parts import floats
from idsd.features.attributes import ATTRIBUTES, COLUMN


def rows_of(*rows):
    """Each row is a dict of attributes by name; the others are 0."""
    attributes = np.zeros((len(rows), len(ATTRIBUTES)), np.float32)
    for values, row in zip(attributes, rows, strict=True):
        for name, value in row.items():
            symbols = ATTRIBUTES[COLUMN[name]].symbols
            values[COLUMN[name]] = symbols.index(value) if symbols else value
    return attributes


def above(limit, attribute, verdict, gate=()):
    """A member that gives `verdict` to rows whose attribute exceeds the limit."""
    scorer = NoveltyScorer((verdict,), floats([[0]]), floats([limit]))
    normal = dict.fromkeys((attribute, *gate), 0.0)
    return Member(verdict, Encoding((Number(attribute),)), scorer, (normal,), gate)
