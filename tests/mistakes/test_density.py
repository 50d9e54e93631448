"""The density's algebra against SciPy's, and what it learns of curves, clusters and tails."""

import numpy as np
import pytest
from scipy import stats

import robust_nb as rn
from robust_nb.core.density.density import log_student
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.density.shapes import DenseShapes


def by_hand(mean, scatter, row, j):
    """Give a row's squared distance and log determinant, and the mean and variance of one cell."""
    seen = np.flatnonzero(~np.isnan(row))
    others = seen[seen != j]
    block = scatter[np.ix_(seen, seen)]
    slopes = np.linalg.solve(scatter[np.ix_(others, others)], scatter[others, j])
    return (
        (row - mean)[seen] @ np.linalg.solve(block, (row - mean)[seen]),
        np.linalg.slogdet(block)[1],
        mean[j] + slopes @ (row - mean)[others],
        scatter[j, j] - slopes @ scatter[others, j],
    )


@pytest.mark.parametrize("low_rank", [False, True])
def test_cells_are_predicted_as_the_textbook_does(low_rank, rng):
    loadings, noise, mean = rng.normal(size=(8, 2)), rng.uniform(0.5, 2, 8), rng.normal(size=8)
    scatter = loadings @ loadings.T + np.diag(noise)
    shapes = DenseShapes(mean[None], scatter[None], 100)
    shapes = LowRankShape(mean, loadings, noise) if low_rank else shapes
    rows = rng.normal(size=(30, 8))
    rows[10:][rng.random((20, 8)) < 0.3] = np.nan
    found = shapes.condition(rows)
    for i, j in np.ndindex(rows.shape):
        square, log_det, expected, variance = by_hand(mean, scatter, rows[i], j)
        assert (found.squares[0, i], found.log_dets[0, i]) == pytest.approx((square, log_det))
        # A low rank is exact for gaps' means and for complete rows, and approximate otherwise.
        if not low_rank or i < 10 or np.isnan(rows[i, j]):
            assert np.nan_to_num(rows[i, j]) - found.excess[0, i, j] == pytest.approx(expected)
        if not low_rank or i < 10:
            assert 1 / found.stiffness[0, i, j] == pytest.approx(variance)


def test_the_student_density_is_scipys(rng):
    rows = rng.normal(size=(5, 3))
    expected = stats.multivariate_t(np.zeros(3), np.eye(3), 4).logpdf(rows)
    np.testing.assert_allclose(log_student((rows**2).sum(axis=1), np.full(5, 3), 4), expected)


def density_of(report):
    return report._result.model.boundaries.each[0].mistakes.odds.density


def test_a_gaussian_table_gets_one_light_component_and_a_student_one_its_tail(rng):
    plain = density_of(rn.RobustReport(rng.normal(size=(3000, 6))))
    assert len(plain.log_weights) == 1
    assert plain.freedom >= 48
    rows = rng.normal(size=(3000, 6)) / np.sqrt(rng.chisquare(4, (3000, 1)) / 4)
    assert 3 <= density_of(rn.RobustReport(rows)).freedom <= 6


def test_a_cell_off_a_curve_ranks_high_and_is_predicted_on_it(rng):
    x = rng.uniform(-2, 2, 1500)
    truth = np.c_[x, x**2, np.sin(2 * x)] + 0.05 * rng.normal(size=(1500, 3))
    rows, bad = truth.copy(), np.flatnonzero(np.abs(x) < 0.5)[:10]
    rows[bad, 1] = 2
    report = rn.RobustReport(rows, transform=None)
    assert np.median(stats.rankdata(report.cells.probability[:, 1])[bad]) > 1480
    assert np.delete(report.rejected.values, bad).mean() < 0.005
    assert np.median(np.abs(report.cells.expected.values - truth)[bad, 1]) < 0.15


def test_a_row_between_two_clusters_is_found(rng):
    rows = rng.normal(size=(1000, 4)) + 12 * (np.arange(1000) % 2)[:, None]
    rows[0] = [0, 0, 0, 12]
    report = rn.RobustReport(rows)
    assert np.argwhere(report.cells.flagged.values).tolist() == [[0, 3]]


def test_scattered_junk_gets_no_component_of_its_own(rng):
    rows = rng.uniform(-1, 1, (2000, 8))
    rows[:200] = rng.uniform(-6, 6, (200, 8))
    rejected = rn.RobustReport(rows).rejected.values
    assert rejected[:200].mean() > 0.95
    assert rejected[200:].mean() < 0.005
