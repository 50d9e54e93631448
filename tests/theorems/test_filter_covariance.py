import tracemalloc

import numpy as np
import pytest

from robust_nb._support import RobustWarning
from robust_nb.core.filter.cuts import QuadricCut
from robust_nb.core.rules.theorems.quadrics import top_polynomial
from robust_nb.core.rules.theorems.restore import restore_tails
from robust_nb.filters import filter_covariance
from robust_nb.rows import Moments
from tests.theorems.samples import ATTACKS, covariance_error, draw, lost

SHAPED = {
    "centre": lambda rng, m, d: np.zeros((m, d)),
    "inflated": lambda rng, m, d: 2.5 * rng.standard_normal((m, d)),
    "flat": lambda rng, m, d: 3 * rng.standard_normal((m, d)) * (np.arange(d) < d // 4),
}


@pytest.mark.parametrize("attack", [*ATTACKS, *SHAPED])
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_nearly_matches_the_oracle_behind_an_affine_map(attack, share):
    x, planted = draw(SHAPED.get(attack, attack), 4000, 20, share)
    rng = np.random.default_rng(1)
    root = rng.standard_normal((20, 20)) * 10 ** rng.uniform(-3, 3, 20)
    fit = filter_covariance(x @ root + 50, 0.25)
    undo = np.linalg.inv(root)
    error = covariance_error(undo.T @ fit.covariance.values @ undo)
    assert fit.status == "converged"
    assert error < 1.15 * covariance_error(np.cov(x[~planted].T))
    oracle = np.linalg.norm(x[~planted].mean(axis=0))
    assert np.linalg.norm((fit.mean.values - 50) @ undo) < 1.25 * oracle
    assert lost(fit, planted) < 0.02


@pytest.mark.parametrize("shape", [(50, 1), (100, 2), (100, 10), (150, 50), (500, 50), (5000, 10)])
def test_clean_data_loses_next_to_nothing(shape):
    fits = [filter_covariance(draw("gross", *shape, eps=0, seed=s)[0], 0.25) for s in range(5)]
    assert np.mean([fit.rejected.mean() for fit in fits]) < 0.002


def test_a_far_group_is_found_with_few_samples_a_feature():
    x, planted = draw("far_cluster", 1500, 200)
    np.testing.assert_array_equal(filter_covariance(x, 0.1).rejected, planted)


def test_the_papers_largest_size_is_matrix_free():
    x, planted = draw(SHAPED["centre"], 20_000, 100, 0.05)
    tracemalloc.start()
    fit = filter_covariance(x, 0.05)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The fourth-moment matrix alone would take 800 MB.
    assert peak < 300e6
    assert (fit.rejected.values != planted).sum() <= 5


def test_top_polynomial_agrees_with_the_explicit_fourth_moment_matrix():
    x, _ = draw("both_sides", 3000, 4, 0.05)
    x = x.clip(-3, 3) / 2
    squares = np.einsum("ij,ik->ijk", x, x) - np.eye(4) * (x**2).mean(axis=1)[:, None, None]
    expected = np.linalg.eigh(np.cov(squares.reshape(-1, 16).T))[1][:, -1]
    assert abs(top_polynomial(x, np.random.default_rng(0)).ravel() @ expected) > 0.99


def test_trimming_bias_is_corrected():
    x, _ = draw("gross", 100_000, 2, eps=0)
    cut = QuadricCut(2.4**2, np.zeros(2), np.diag([1.0, 0.0]), 0.0)
    trimmed = Moments.of(x[np.abs(x[:, 0]) < 2.4])
    restored = restore_tails(trimmed, [cut], np.random.default_rng(0))
    assert trimmed.covariance[0, 0] < 0.91
    np.testing.assert_allclose(restored.covariance, np.cov(x.T), atol=0.015)


def test_trace_is_whitened_by_the_final_covariance():
    x, _ = draw("far_cluster", 3000, 10)
    trace = filter_covariance(7 * x, 0.1).trace
    assert trace["eigenvalues"].values[0, 0] == pytest.approx(1 + 0.09 * 900, rel=0.1)
    np.testing.assert_allclose(trace["eigenvalues"].values[-1], 1, atol=0.02)
    assert abs(trace["direction"].values[0, 0]) > 0.9


def test_redundant_and_constant_columns_change_no_verdict():
    x, planted = draw("far_cluster", 2000, 6)
    fit = filter_covariance(np.c_[x, x[:, :2].sum(axis=1), np.full(2000, 0.1)], 0.1)
    assert (fit.rejected.values != planted).sum() <= 2
    assert "span 6 of 8" in fit.notes[0]


def test_rows_off_the_honest_hyperplane_are_rejected():
    x, planted = draw(lambda rng, m, d: rng.standard_normal((m, d)), 2000, 6, 0.05)
    x[~planted, 0] = x[~planted, 1] - x[~planted, 2]
    np.testing.assert_array_equal(filter_covariance(x, 0.1).rejected, planted)


@pytest.mark.parametrize("shape", [(2, 1), (20, 50), (30, 20)])
def test_too_few_samples_are_reported(shape):
    x, _ = draw("gross", *shape, eps=0)
    with pytest.warns(RobustWarning, match="too few"):
        fit = filter_covariance(x, 0.1)
    np.testing.assert_allclose(fit.covariance.values, np.atleast_2d(np.cov(x.T)), atol=1e-12)
