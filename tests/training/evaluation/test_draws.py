import numpy as np

from idsd.training.evaluation.draws import draw, in_proportion, split
from tests.labelled import labelled_table

TABLE = labelled_table(each=300)


def test_a_split_shares_out_every_class_and_repeats_no_row():
    table = TABLE.distinct()
    training, test = split(table, 1 / 3, seed=0)
    np.testing.assert_allclose(np.bincount(test.classes), np.bincount(table.classes) / 3, atol=1)
    assert len(training) + len(test) == len(table)
    assert not {*map(bytes, training.attributes)} & {*map(bytes, test.attributes)}


def test_a_draw_spares_rare_classes_and_keeps_its_size():
    skewed = draw(TABLE, {0: 300, 2: 100, 4: 6}, seed=0)
    drawn = draw(skewed, in_proportion(skewed, 100, fewest=10), seed=0)
    assert np.bincount(drawn.classes).tolist() == [70, 0, 24, 0, 6]
