import numpy as np

from idsd.detect.centres import NearestScorer, NoveltyScorer
from idsd.detect.parts import floats


def test_each_normal_centre_has_its_own_radius():
    scorer = NoveltyScorer(("anomaly",), floats([[0, 0], [10, 0]]), floats([1, 4]))
    scores = scorer.scores(floats([[0, 0.5], [0, 2], [10, 2], [10, 12]]))
    np.testing.assert_allclose(scores[:, 0], [-0.5, 1, -0.5, 2], atol=1e-5)


def test_the_nearest_attack_names_a_novel_row():
    classes = ("probe", "dos")
    attacks = NearestScorer(classes, floats([[5, 0], [0, 5]]), classes, cosine=False)
    scorer = NoveltyScorer(classes, floats([[0, 0]]), floats([1]), attacks)
    scores = scorer.scores(floats([[3, 1], [1, 30], [0.5, 0]]))
    assert scores[:2].argmax(axis=1).tolist() == [0, 1]
    assert (scores.max(axis=1) > 0).tolist() == [True, True, False]
