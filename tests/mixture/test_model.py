from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from robust_nb.core.mixture.model import Mixture
from robust_nb.core.prepare.preparation import Prepared, odd_rows


def posterior(mixture, z, values=None):
    values = z if values is None else values
    context = np.empty((len(z), 0))
    return mixture.posterior(Prepared(values, values, z, None, None, *odd_rows(values), context))


def model(rng, kind, d=5, contaminants=1):
    roots = rng.standard_normal((3, d, 2 * d))
    covariances = roots @ roots.transpose(0, 2, 1) / d
    if kind == "diag":
        covariances *= np.eye(d)
    if kind == "tied":
        covariances[1:] = covariances[0]
    junk = (
        np.ones(contaminants) / 10,
        np.full((contaminants, d), 9.0),
        np.tile(np.eye(d), (contaminants, 1, 1)),
    )
    return Mixture(np.array([0.5, 0.3, 0.2]), rng.normal(size=(3, d)), covariances, *junk, 0.01)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", ["diag", "tied", "full"])
@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=st.integers(0, 1000))
def test_posterior_is_bayes_rule_on_the_observed_cells(kind, missing, seed):
    rng = np.random.default_rng(seed)
    mixture = model(rng, kind)
    z = rng.standard_normal((12, 5))
    z[:, 1:][rng.uniform(size=(12, 4)) < missing] = np.nan
    for row, found in zip(z, posterior(mixture, z), strict=True):
        seen = ~np.isnan(row)
        joint = mixture.weights * [
            multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).pdf(row[seen])
            for mean, covariance in zip(mixture.means, mixture.covariances, strict=True)
        ]
        assert found == pytest.approx(joint / joint.sum())


@pytest.mark.parametrize("kind", ["diag", "tied", "full"])
def test_a_row_does_not_depend_on_its_batch(rng, kind):
    mixture = model(rng, kind)
    z = rng.standard_normal((40_000, 5))
    z[::7, 2], z[::11] = np.nan, 1e100
    for method in (partial(posterior, mixture), mixture.contaminant_odds):
        together = method(z)
        assert np.isfinite(together).all()
        for i in (1, 7, 39_999):
            assert method(z[[i]])[0] == pytest.approx(together[i], rel=1e-9)


def test_a_contaminant_claims_its_own_rows_and_no_far_ones(rng):
    z = np.array([[9.0] * 5, [0.0] * 5, [100.0] * 5, [1e100] * 5])
    assert (model(rng, "full").contaminant_odds(z) > 0).tolist() == [True, False, False, False]
    assert (model(rng, "full", contaminants=0).contaminant_odds(z) == -np.inf).all()


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_no_cells_give_the_weights_and_no_rows_give_nothing(rng, kind):
    mixture = model(rng, kind)
    assert posterior(mixture, np.full((1, 5), np.nan))[0] == pytest.approx(mixture.weights)
    assert posterior(mixture, np.empty((0, 5))).shape == (0, 3)
