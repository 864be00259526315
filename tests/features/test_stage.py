import pytest

from idsd.features import stage
from idsd.features.attributes import ATTRIBUTES, Attribute
from idsd.features.context.counted import COUNTERS
from idsd.features.context.counters import Counter
from idsd.features.extractor import Extractor
from tests.packets import block, port_scan


def last_row():
    return [each for each in Extractor().read([block(port_scan())]) if len(each)][-1].attributes[-1]


def test_a_counter_and_its_attribute_need_only_their_declarations(monkeypatch):
    counter = Counter("target_connections", "target", 3600, "connection")
    monkeypatch.setattr(stage, "COUNTERS", (*COUNTERS, counter))
    monkeypatch.setattr(stage, "ATTRIBUTES", (*ATTRIBUTES, Attribute(counter.name, "count", "")))
    assert last_row()[-1] == pytest.approx(1000, rel=0.01)


def test_a_column_without_a_writer_fails(monkeypatch):
    monkeypatch.setattr(stage, "ATTRIBUTES", (*ATTRIBUTES, Attribute("forgotten", "count", "")))
    with pytest.raises(ValueError, match="forgotten"):
        last_row()


def test_names_are_unique():
    for declared in (ATTRIBUTES, COUNTERS):
        assert len({each.name for each in declared}) == len(declared)
