"""Missing and infinite cells."""

import numpy as np
import pytest

import robust_nb as rn
from robust_nb.core.gaussian.shapes import DenseGaussian


def with_gaps(data, share, seed=0):
    return np.where(np.random.default_rng(seed).random(data.shape) < share, np.nan, data)


@pytest.mark.parametrize("n", [3000, 30_000])
def test_gaps_shrink_no_variance(n):
    sample = rn.datasets.draw("clean", n, 6, 0.0)
    report = rn.RobustReport(with_gaps(sample.data, 0.3))
    ratios = np.diag(report.covariance) / sample.data.var(axis=0)
    np.testing.assert_allclose(ratios, 1, atol=0.05)
    assert report.rejected.sum() <= 2
    assert np.nanmean(report.distance**2) == pytest.approx(6, rel=0.05)


def test_gaps_shrink_no_variance_in_a_wide_table():
    data = np.random.default_rng(0).normal(size=(60, 400))
    report = rn.RobustReport(with_gaps(data, 0.3))
    assert np.diag(report.covariance).mean() == pytest.approx(1, abs=0.05)
    assert report.rejected.sum() == 0


@pytest.mark.parametrize("attack", ["far_cluster", "tight_cluster", "gross", "paper_isotropic"])
def test_groups_are_found_through_gaps(attack):
    sample = rn.datasets.draw(attack, 3000, 30, 0.1)
    rejected = rn.RobustReport(with_gaps(sample.data, 0.05)).rejected.values
    assert rejected[sample.planted].mean() > 0.97
    assert rejected[~sample.planted].mean() < 0.01


def test_rows_with_many_gaps_are_not_a_group():
    data = np.random.default_rng(0).normal(size=(2000, 40))
    data[:300, 4:] = np.nan
    assert rn.RobustReport(data).rejected.sum() <= 2


def test_wholly_missing_rows_and_features_and_infinite_cells():
    clean = np.random.default_rng(0).normal(size=(100, 4))
    data = np.insert(np.vstack([clean, np.ones((2, 4))]), 2, np.nan, axis=1)
    data[100], data[101, 0] = np.nan, -np.inf
    report = rn.RobustReport(data, max_contamination=0.001)
    np.testing.assert_allclose(report.mean, np.insert(clean.mean(axis=0), 2, np.nan))
    assert np.isnan(report.covariance[2]).all()
    assert np.isnan(report.score[100])
    assert np.flatnonzero(report.rejected).tolist() == [101]
    assert report.to_dataframe().reason[101] == "an infinite cell"
    assert report.explain(101).contribution.values.tolist()[0] == np.inf
    assert report.status == "converged"
    assert len(report.notes) == 3


def test_a_row_whose_only_cell_is_in_an_unusable_feature_is_blank():
    data = np.c_[np.random.default_rng(0).normal(size=(50, 2)), np.full(50, np.nan)]
    data[0] = [np.nan, np.nan, 5]
    report = rn.RobustReport(data)
    assert np.isnan(report.score[0])
    assert not any("missing cell" in note for note in report.notes)


def test_a_table_with_nothing_finite_is_refused():
    with pytest.raises(ValueError, match="5 are wholly missing"):
        rn.RobustReport(np.full((5, 3), np.nan))


def test_a_gap_is_explained_by_its_prediction():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(2000, 1)) + 0.05 * rng.normal(size=(2000, 3))
    data[0] = [2, np.nan, 2]
    why = rn.RobustReport(data).explain(0)
    np.testing.assert_allclose(why.expected, 2, atol=0.03)
    assert np.isnan(why.contribution[1])


@pytest.mark.parametrize("share", [0.3, 0.5, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_a_largely_missing_column_costs_no_honest_rows(share, seed):
    data = np.random.default_rng(seed).normal(size=(600, 5))
    data[:30] += 6
    data[: int(share * 600), 4] = np.nan
    rejected = rn.RobustReport(data).rejected.values
    assert rejected[:30].all()
    assert rejected[30:].sum() <= 2


@pytest.mark.parametrize("shape", [(200, 3), (30, 80)])
def test_a_constant_column_with_gaps_is_constant(shape):
    data = np.c_[np.random.default_rng(0).normal(size=shape), np.full(shape[0], 1e6)]
    report = rn.RobustReport(with_gaps(data, 0.1))
    assert report.mean[-1] == pytest.approx(1e6, abs=1e-6)
    assert any(note.startswith("Constant") and str(shape[1]) in note for note in report.notes)


@pytest.mark.parametrize("shape", [(400, 5), (1000, 20), (60, 300)])
@pytest.mark.parametrize("pattern", ["mostly_empty_rows", "two_surveys"])
def test_blocks_of_gaps_cost_no_honest_rows(shape, pattern):
    n, d = shape
    data = np.random.default_rng(1).normal(size=shape)
    if pattern == "mostly_empty_rows":
        data[n // 3 :, 1:] = np.nan
    else:
        data[n // 2 :, : d // 2] = data[: n // 2, d // 2 :] = np.nan
    assert rn.RobustReport(data).rejected.mean() <= 0.02


def test_a_filled_cell_can_be_squared():
    # Gross rows that the budget spared tie a huge column to an ordinary one.
    covariance = np.array([[1.0, 0.9e99], [0.9e99, 1e198]])
    gaussian = DenseGaussian(np.zeros(2), 100, np.zeros(2), covariance)
    assert np.isfinite(gaussian.fill(np.array([[1e100, np.nan]])) ** 2).all()
