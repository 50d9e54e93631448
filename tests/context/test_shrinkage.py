"""A shrunk covariance inverts well."""

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf

import robust_nb as rn


def stein_loss(estimate, truth):
    ratio = np.linalg.solve(estimate, truth)
    return np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(truth)


@pytest.mark.parametrize(("n", "d"), [(60, 40), (41, 40), (30, 90)])
def test_as_good_on_spoiled_rows_as_ledoit_wolf_on_clean_ones(n, d):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(4):
        loadings = rng.normal(size=(d, 3))
        truth = loadings @ loadings.T + np.diag(rng.uniform(0.5, 3, d))
        rows = rng.multivariate_normal(np.zeros(d), truth, n)
        spoiled = np.r_[rows, 30 * rng.normal(size=(3, d))]
        ours = rn.RobustReport(spoiled, shrinkage="auto").covariance.values
        ratios.append(stein_loss(ours, truth) / stein_loss(ledoit_wolf(rows)[0], truth))
    assert np.mean(ratios) < 1


def test_a_weight_scales_the_correlations_and_nothing_else():
    rows = np.random.default_rng(0).normal(size=(200, 3)) @ [[1, 5, 0], [0, 5, 90], [0, 0, 50]]
    plain, shrunk = rn.RobustReport(rows), rn.RobustReport(rows, shrinkage=0.25)
    np.testing.assert_allclose(shrunk.covariance, plain.covariance * (0.75 + 0.25 * np.eye(3)))
    np.testing.assert_array_equal(shrunk.distance, plain.distance)


@pytest.mark.parametrize("n", [2, 3, 10, 500])
def test_copies_constants_and_gaps_leave_it_invertible(n):
    rows = np.random.default_rng(0).normal(size=(n, 3))
    rows = np.c_[rows, 1e6 * rows[:, 0], np.full(n, 7.0)]
    rows[5::7, 1] = np.nan
    covariance = rn.RobustReport(rows, shrinkage="auto").covariance.values
    spread = np.sqrt(np.diag(covariance))
    assert np.linalg.cond(covariance / spread / spread[:, None]) < 1e4


@pytest.mark.parametrize("weight", [-0.1, 2, True, "ledoit"])
def test_other_weights_are_refused(weight):
    with pytest.raises(ValueError, match="shrinkage="):
        rn.RobustReport(np.eye(5), shrinkage=weight)
