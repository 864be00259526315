"""Every estimator keeps scikit-learn's contract."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from idsd.training import estimators as e

ESTIMATORS = [
    e.AttributeEncoder(),
    e.AttributeEncoder(symbols="coded", bins=5, scaling="standard"),
    e.FactorScores(),
    e.FactorScores(extraction="principal_axis", rotation="promax"),
    e.PlainSVM(),
    e.PCASVM(),
    e.FASVM(),
    e.FASVM(keep_binary=True, max_centres=12),
    e.KMeansClassifier(),
    e.KMeansClassifier(kd_tree=True),
    e.FarthestFirstClassifier(),
    e.NormalClusters(),
    e.NormalClusters(algorithm="farthest_first"),
    e.FalseAlarmFilter(),
    e.CSVM(),
    e.CSVM("linear", C=1),
    e.GridCSVM(Cs=(1, 32), gammas=(0.1, 1)),
    e.CobwebClassifier(cutoff=0.01),
    e.SweptCobweb(acuities=(0.1,), cutoffs=(0.01, 0.6)),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_passes_check_estimator(estimator):
    check_estimator(estimator)
