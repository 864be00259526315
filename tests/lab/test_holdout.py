from statistics import mean, median

import pytest

from lab.simulator.holdout.build import score_office
from lab.simulator.site import HOUR

SEEDS = range(801, 807)  # the model was trained on others; one has too few compromises to judge by


@pytest.mark.parametrize(
    ("names", "least_caught", "most_false"), [(True, 0.95, 0.3), (False, 0.88, 1.5)]
)
def test_the_office_meets_the_goals(names, least_caught, most_false):
    results = [score_office(seed, names) for seed in SEEDS]
    false, host_days = sum(len(it.false) for it in results), sum(it.host_days for it in results)
    delay = median(each for result in results for each in result.beacon_delays)
    print(*results, f"{false} false in {host_days} host-days; median delay {delay:.0f} s", sep="\n")
    assert mean(each.caught_share for each in results) >= least_caught
    assert 300 * false / host_days <= most_false
    assert delay < 3 * HOUR or not names
    assert all(each.hunt_ranks[0] in range(1, 6) for each in results)
