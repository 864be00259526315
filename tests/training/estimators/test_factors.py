import numpy as np
import pytest

from idsd.training.estimators import FactorScores

LOADINGS = np.kron(np.eye(2), [[0.9], [0.8], [0.7], [0.6]])


def drawn(correlation=0.0):
    """Eight columns that two factors drive, four each; and those factors."""
    random = np.random.default_rng(0)
    factors = random.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 20_000)
    noise = random.normal(size=(20_000, 8)) * np.sqrt(1 - np.square(LOADINGS).sum(axis=1))
    return (factors @ LOADINGS.T + noise) * np.arange(1, 9) + 5, factors


def in_known_order(fitted):
    return np.argsort(-fitted.loadings_[0])


def test_principal_axis_and_varimax_recover_the_loadings_and_the_factors():
    X, factors = drawn()
    fitted = FactorScores(2, extraction="principal_axis").fit(X)
    order = in_known_order(fitted)
    np.testing.assert_allclose(fitted.loadings_[:, order], LOADINGS, atol=0.02)
    for scores, factor in zip(fitted.transform(X).T[order], factors.T, strict=True):
        assert np.corrcoef(scores, factor)[0, 1] > 0.92


def test_promax_recovers_correlated_factors():
    fitted = FactorScores(2, extraction="principal_axis", rotation="promax").fit(drawn(0.5)[0])
    np.testing.assert_allclose(fitted.loadings_[:, in_known_order(fitted)], LOADINGS, atol=0.03)
    assert fitted.factor_correlation_[0, 1] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("rotation", [None, "varimax", "promax"])
def test_scores_of_principal_components_correlate_as_their_factors_do(rotation):
    X, _ = drawn(0.5)
    fitted = FactorScores(2, rotation=rotation).fit(X)
    covariance = np.cov(fitted.transform(X).T, ddof=0)
    np.testing.assert_allclose(covariance, fitted.factor_correlation_, atol=1e-8)


def test_the_eigenvalue_rule_and_the_rule_of_75_percent():
    X, _ = drawn()
    by_eigenvalue, by_both = FactorScores(min_variance=0).fit(X), FactorScores().fit(X)
    assert by_eigenvalue.n_factors_ == (by_eigenvalue.eigenvalues_ > 1).sum() == 2
    assert by_eigenvalue.explained_variance_ < 0.75 < by_both.explained_variance_
    assert FactorScores(by_both.n_factors_ - 1).fit(X).explained_variance_ <= 0.75


@pytest.mark.parametrize("extraction", ["principal_components", "principal_axis"])
def test_constant_and_repeated_columns_do_no_harm(extraction):
    X = drawn()[0][:500]
    X = np.column_stack([X, X[:, 0], np.full(500, 0.1)])
    fitted = FactorScores(3, extraction=extraction).fit(X)
    np.testing.assert_allclose(fitted.loadings_[-1], 0, atol=1e-9)
    assert np.abs(fitted.transform(X)).max() < 6
