from functools import cache
from statistics import mean, median

import pytest

from lab.simulator.holdout.build import score_office
from lab.simulator.site import HOUR

SEEDS = range(801, 807)  # the model was trained on others; one has too few compromises to judge by


@cache
def scores(names):
    return [score_office(seed, names) for seed in SEEDS]


@pytest.mark.parametrize(
    ("names", "least_caught", "most_false"), [(True, 0.95, 0.3), (False, 0.88, 1.5)]
)
def test_the_office_meets_the_goals(names, least_caught, most_false):
    results = scores(names)
    false, host_days = sum(len(it.false) for it in results), sum(it.host_days for it in results)
    delay = median(each for result in results for each in result.beacon_delays)
    print(*results, f"{false} false in {host_days} host-days; median delay {delay:.0f} s", sep="\n")
    assert mean(each.caught_share for each in results) >= least_caught
    assert 300 * false / host_days <= most_false
    assert delay < 3 * HOUR or not names


def is_found_by_hunt(result):
    return result.hunt_ranks[0] in range(1, 6)


@pytest.mark.parametrize("names", [True, False])
def test_hunt_mostly_has_an_old_beacon_among_its_first_five(names):
    assert mean(map(is_found_by_hunt, scores(names))) > 0.5


@pytest.mark.xfail(reason="the goal is not met: see models/hosts/README.md", strict=True)
def test_hunt_always_has_it_there():
    assert all(map(is_found_by_hunt, scores(True) + scores(False)))
