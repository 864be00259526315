import pytest

from fuzz import targets
from fuzz.seeds import SEEDS
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_fuzz_targets_still_fit_the_code(name, monkeypatch):
    """The targets hold the assertions."""
    monkeypatch.setattr(targets, "THOROUGH_ONE_IN", 2)
    seeds = list(SEEDS[name]())
    assert len(seeds) > 5
    for seed in seeds:
        TARGETS[name](seed)
        TARGETS[name](seed[:-7])
