from idsd.attacks.registry import FAMILIES, GENERIC_KINDS, KIND_OF_MEMBER, KINDS
from idsd.detect.model import load_model
from idsd.detect.verdicts import CLASSES
from idsd.features.attributes import COLUMN

SPECS = [spec for kind in KINDS for spec in kind.detectors]


def test_names_and_signature_ids_are_unique():
    for values in (
        [each.name for each in FAMILIES],
        [kind.name for kind in KINDS],
        [kind.signature_id for kind in KINDS],
        [spec.name for spec in SPECS],
    ):
        assert len(set(values)) == len(values)


def test_each_class_has_one_generic_kind():
    assert sorted(GENERIC_KINDS) == sorted(CLASSES[1:])
    assert sum(family.generic_kind is not None for family in FAMILIES) == len(GENERIC_KINDS)


def test_all_that_a_kind_names_exists():
    known = {each.name for each in (*KINDS, *FAMILIES)}
    assert {name for kind in KINDS for name in kind.absorbs} <= known
    assert all(set(kind.mark.also_covers) <= {it.name for it in KINDS} for kind in KINDS)
    attributes = {name for kind in KINDS if kind.rule for name in kind.rule.reasons}
    for spec in SPECS:
        attributes |= {*spec.inputs, *spec.gate, *spec.label_thresholds, *spec.caps}
    assert attributes <= COLUMN.keys()


def test_detectors_agree_on_caps():
    caps = {pair for spec in SPECS for pair in spec.caps.items()}
    assert len(caps) == len(dict(caps))


def test_every_svm_of_the_default_model_has_a_kind():
    members = {member.name for member in load_model("default").members}
    assert members - {"clusters"} <= KIND_OF_MEMBER.keys()
