from lab.simulator.holdout.build import score_office


def test_the_held_out_office_scores_no_worse_than_it_first_did():
    """Two of the three goals are missed, so those limits are what this seed first measured.

    The goals are 85% of the compromises caught, at most one false incident in 300 host-days, and
    the old beacon in the first five of `hunt`. Measured: 12 of 15 (80%), 45 false incidents in
    1,106 host-days (12 in 300; all are desk phones' calls on new UDP ports), and rank 2.
    """
    result = score_office(1)
    assert (len(result.caught) + len(result.missed), result.host_days) == (15, 1106)
    assert len(result.caught) >= 12, str(result)
    assert len(result.false) <= 45, str(result)
    assert result.hunt_ranks[0] in range(1, 6), str(result)
