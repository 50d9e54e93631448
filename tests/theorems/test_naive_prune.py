import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from robust_nb._support import RobustWarning
from robust_nb.filters import naive_prune
from tests.theorems.samples import draw


def literal(x, eps, sigma, tau=0.1):
    n, d = x.shape
    diameter = 2 * sigma * (np.sqrt(d) + np.sqrt(2 * np.log(n / tau)))
    return (cdist(x, x) > diameter).sum(axis=1) > min(2 * eps, 0.5) * n


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(20, 300), st.integers(1, 12), st.floats(0.05, 0.4))
def test_verdicts_are_those_of_the_pairwise_definition(seed, n, d, eps):
    def around_the_limit(rng, m, d):
        rays = rng.standard_normal((m, d))
        return rays / np.linalg.norm(rays, axis=1)[:, None] * rng.uniform(6, 20, (m, 1))

    x, _ = draw(around_the_limit, n, d, eps, seed=seed)
    fit = naive_prune(x + 100, eps, sigma=1.0)
    expected = literal(x, eps, 1.0)
    np.testing.assert_array_equal(fit.rejected, expected)
    np.testing.assert_allclose(fit.mean, x[~expected].mean(axis=0) + 100)


@pytest.mark.parametrize("eps", [0.05, 0.4])
def test_gross_rows_go_with_an_estimated_scale(eps):
    x, planted = draw("gross", 1000, 10, eps)
    fit = naive_prune(5 * x, eps)
    np.testing.assert_array_equal(fit.rejected, planted)
    assert fit.sigma == pytest.approx(5, rel=0.05)
    assert fit.trace["removed"].sum() == planted.sum()


def test_a_near_group_is_beyond_pruning():
    x, _ = draw("near_cluster", 1000, 10)
    assert not naive_prune(x, 0.1, sigma=1.0).rejected.any()


def test_a_far_too_small_sigma_is_reported():
    x, _ = draw("gross", 200, 5, eps=0)
    with pytest.warns(RobustWarning, match="Raise eps or sigma"):
        fit = naive_prune(x, 0.1, sigma=0.01)
    assert fit.status == "budget"
