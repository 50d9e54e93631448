"""Estimates against known truth, and restraint on honest data."""

import numpy as np
import pytest

import robust_nb as rn

ATTACKS = [
    "clean", "gross", "inflated", "far_cluster", "near_cluster", "tight_cluster", "five_clusters",
    "both_sides", "paper_mean", "paper_isotropic", "paper_spiked", "double_identity", "rotated",
]  # fmt: skip
HONEST = {
    "student_rows": lambda rng, s: rng.normal(size=s) / np.sqrt(rng.chisquare(5, (s[0], 1)) / 5),
    "student_cells": lambda rng, s: rng.standard_t(5, s),
    "uniform": lambda rng, s: rng.uniform(size=s),
    "exponential": lambda rng, s: rng.exponential(size=s),
    "lognormal": lambda rng, s: rng.lognormal(sigma=0.75, size=s),
    "counts": lambda rng, s: rng.poisson(2, s).astype(float),
    "binary": lambda rng, s: (rng.uniform(size=s) < 0.2).astype(float),
    "some_binary": lambda rng, s: np.c_[rng.uniform(size=(s[0], 4)) < 0.2, rng.normal(size=s)],
    "zero_inflated": lambda rng, s: (rng.uniform(size=s) < 0.3) * rng.normal(10, 1, s),
}


def worst_ratio(sample, report):
    return max(sample.ratios(report.mean.values, report.covariance.values))


@pytest.mark.parametrize("eps", [0.1, 0.2])
@pytest.mark.parametrize("attack", ATTACKS)
def test_error_is_near_the_oracles(attack, eps):
    sample = rn.datasets.draw(attack, 3000, 50, eps, random_state=11)
    report = rn.RobustReport(sample.data)
    assert worst_ratio(sample, report) < 1.15
    assert report.status == "converged"


def test_cuts_learnt_on_a_sample_serve_the_whole_table():
    sample = rn.datasets.draw("five_clusters", 60_000, 30, 0.1)
    data = sample.data.copy()
    lone = np.flatnonzero(~sample.planted)[:3]
    data[lone] *= 1e4
    report = rn.RobustReport(data)
    assert report.rejected.values[lone].all()
    assert worst_ratio(sample, report) < 1.15
    assert report.trace.removed.sum() == report.groups["size"].sum() == report.rejected.sum()
    assert any("learnt on 20,000" in note for note in report.notes)


def test_a_symmetric_pair_with_gaussian_kurtosis_is_found():
    sample = rn.datasets.draw("both_sides", 5000, 20, 0.3)
    assert worst_ratio(sample, rn.RobustReport(sample.data, max_contamination=0.4)) < 1.15


@pytest.mark.parametrize("name", HONEST)
def test_honest_rows_stay_and_a_group_among_them_goes(name):
    rng = np.random.default_rng(3)
    data = HONEST[name](rng, (3000, 20))
    assert rn.RobustReport(data).rejected.mean() <= 0.02
    direction = rng.normal(size=data.shape[1])
    shift = 9 * data.std(axis=0) * direction / np.linalg.norm(direction)
    data[:300] = 0.7 * data.mean(axis=0) + 0.3 * data[:300] + shift
    rejected = rn.RobustReport(data).rejected.values
    assert rejected[:300].mean() >= 0.97
    assert rejected[300:].mean() <= 0.03


@pytest.mark.parametrize("shape", [(12, 2), (32, 10), (100, 10), (300, 100), (60, 500)])
def test_small_and_wide_gaussian_tables_keep_their_rows_and_accept_new_ones(shape):
    rng = np.random.default_rng(5)
    lost, refused = [], []
    for _ in range(8):
        report = rn.RobustReport(rng.normal(size=shape))
        lost.append(report.rejected.mean())
        refused.append(report.apply(rng.normal(size=(200, shape[1]))).rejected.mean())
    assert np.mean(lost) <= 0.015
    assert np.mean(refused) <= 0.02


@pytest.mark.parametrize("shape", [(300, 100), (120, 100), (80, 2000)])
def test_a_group_is_found_with_few_rows_a_feature(shape):
    rng = np.random.default_rng(0)
    data = rng.normal(size=shape)
    size = shape[0] // 10
    data[:size] += 12 * max(1, (shape[1] / shape[0]) ** 0.25) / np.sqrt(shape[1])
    np.testing.assert_array_equal(np.flatnonzero(rn.RobustReport(data).rejected), np.arange(size))


@pytest.mark.parametrize("size", [1e6, 1e30, 1e300, -1.7e308])
@pytest.mark.parametrize("shape", [(200, 4), (30, 100)])
def test_gross_rows_leave_no_trace(size, shape):
    data = np.random.default_rng(0).normal(size=shape)
    spoiled = np.vstack(
        [data, size * np.linspace(0.5, 0.99, 2 * shape[1]).reshape(2, -1), data[:1]]
    )
    spoiled[-1, 1] = size
    report = rn.RobustReport(spoiled)
    assert np.flatnonzero(report.rejected).tolist() == list(range(shape[0], shape[0] + 3))
    np.testing.assert_allclose(report.mean, data.mean(axis=0), atol=1e-12)
    assert np.isfinite(report.trace.eigenvalues).all()
    assert np.isfinite(report.score).all()
    assert report.explain(position=-1).contribution.values.argmax() == 1


@pytest.mark.parametrize("model", ["subgaussian", "bounded"])
@pytest.mark.parametrize("sigma", [None, 3.0])
def test_the_theorems_filters_run_in_a_report(model, sigma):
    sample = rn.datasets.draw("paper_mean", 10_000, 50, 0.1)
    data = 3 * sample.data
    report = rn.RobustReport(data, model=model, sigma=sigma)
    assert np.linalg.norm(report.mean.values / 3 - 1) < (0.1 if model == "subgaussian" else 0.32)
    assert report.trace.eigenvalues[-1, 0] < 1.5
    np.testing.assert_array_equal(report.apply(data).rejected, report.rejected)


@pytest.mark.parametrize("shape", [(300, 6), (25, 300)])
def test_pca_is_that_of_the_kept_rows(shape):
    rng = np.random.default_rng(1)
    data = rng.normal(size=shape) * np.geomspace(5, 1, shape[1]) + 7
    data[:3] += 60
    pca = rn.RobustReport(data, n_components=3).pca
    centred = data - data[3:].mean(axis=0)
    _, sizes, axes = np.linalg.svd(centred[3:], full_matrices=False)
    axes = axes[:3] * np.sign(axes[np.arange(3), np.abs(axes[:3]).argmax(axis=1)])[:, None]
    variances, scores = sizes**2 / (shape[0] - 4), centred @ axes.T
    np.testing.assert_allclose(pca.components, axes, atol=1e-9)
    np.testing.assert_allclose(pca.scores, scores, atol=1e-8)
    np.testing.assert_allclose(pca.explained_variance, variances[:3])
    np.testing.assert_allclose(pca.explained_variance_ratio, variances[:3] / variances.sum())
    np.testing.assert_allclose(pca.score_distance**2, scores**2 @ (1 / variances[:3]))
    residuals = np.linalg.norm(centred - scores @ axes, axis=1)
    np.testing.assert_allclose(pca.orthogonal_distance, residuals)
    np.testing.assert_allclose(pca.inverse_transform(), data - centred + scores @ axes)


def test_a_wide_table_larger_than_its_sample_gets_the_whole_tables_pca(monkeypatch):
    monkeypatch.setattr("robust_nb.pipeline.census.PILOT_CELLS", 100 * 2500)
    rng = np.random.default_rng(0)
    data = rng.normal(size=(400, 2)) @ rng.normal(size=(2, 2500)) + rng.normal(size=(400, 2500))
    data[:20, :300] += 5
    report = rn.RobustReport(data, n_components=2)
    rejected = report.rejected.values
    assert rejected[:20].all()
    # The sample knows each column's noise roughly, so a few of a million cells may look wrong.
    assert rejected[20:].sum() <= 2
    kept = data[~rejected]
    np.testing.assert_allclose(report.mean, kept.mean(axis=0), atol=1e-12)
    _, sizes, axes = np.linalg.svd(kept - kept.mean(axis=0), full_matrices=False)
    variances = sizes[:2] ** 2 / (len(kept) - 1)
    np.testing.assert_allclose(report.pca.explained_variance, variances, rtol=0.01)
    assert np.abs(np.sum(report.pca.components.values * axes[:2], axis=1)).min() > 0.999


def test_scale_and_weights_shape_the_pca_alone():
    rng = np.random.default_rng(2)
    data = rng.normal(size=(400, 4)) @ rng.normal(size=(4, 4)) * [1, 10, 100, 1000]
    weights = np.array([4.0, 1.0, 0.25, 0.0])
    report = rn.RobustReport(data, scale=True, feature_weights=weights, n_components=3)
    expected = np.linalg.eigvalsh(np.corrcoef(data.T) * np.sqrt(np.outer(weights, weights)))
    np.testing.assert_allclose(report.pca.explained_variance, expected[:0:-1])
    np.testing.assert_allclose(report.pca.inverse_transform()[:, :3], data[:, :3])
    np.testing.assert_allclose(report.covariance, np.cov(data.T))
    np.testing.assert_array_equal(report.score, rn.RobustReport(data).score)


@pytest.mark.parametrize(("d", "tolerance"), [(10, 1e-6), (150, 0.02)])
@pytest.mark.parametrize("attack", ["far_cluster", "inflated"])
def test_distances_are_mahalanobis_distances(attack, d, tolerance):
    data = rn.datasets.draw(attack, 4000, d, 0.1).data
    report = rn.RobustReport(data)

    def distances(mean, covariance):
        return np.sqrt(np.sum((data - mean) @ np.linalg.inv(covariance) * (data - mean), axis=1))

    robust = distances(report.mean.values, report.covariance.values)
    np.testing.assert_allclose(report.distance, robust, rtol=1e-5)
    classical = distances(data.mean(axis=0), np.cov(data.T))
    np.testing.assert_allclose(report._result.classical_distance, classical, rtol=tolerance)


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_every_row_change_no_verdict(seed):
    data = np.random.default_rng(seed).normal(size=(40, 5))
    data[:2] += 12
    report = rn.RobustReport(np.repeat(data, 10, axis=0))
    assert report.rejected[:20].all()
    np.testing.assert_array_equal(report.rejected[::10], rn.RobustReport(data).rejected)
    assert any("one copy of each" in note for note in report.notes)


def test_rows_that_hide_one_another_are_found():
    data = np.random.default_rng(0).normal(size=(150, 3))
    data[:4, 0] = [8, -8, 9, -9]
    data[4:8, 0] = [8.5, -8.5, 7.5, -7.5]
    assert np.flatnonzero(rn.RobustReport(data).rejected).tolist() == list(range(8))


def test_rare_levels_and_skewed_amounts_are_honest():
    rng = np.random.default_rng(0)
    amounts = np.round(rng.lognormal(1, 1.2, 2000)) * (rng.random(2000) < 0.4)
    rare = rng.random((2000, 3)) < 0.002
    rejected = rn.RobustReport(np.c_[rng.normal(size=(2000, 10)), amounts, rare]).rejected.values
    assert rejected.mean() < 0.02
    assert not rejected[rare.any(axis=1) & (amounts == 0)].any()


@pytest.mark.parametrize("model", ["auto", "gaussian", "subgaussian", "bounded"])
@pytest.mark.parametrize("shape", [(2, 1), (2, 3), (3, 2)])
def test_the_smallest_tables_give_their_plain_mean(model, shape):
    data = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(rn.RobustReport(data, model=model).mean, data.mean(axis=0))


def test_single_precision_keeps_five_digits_even_beside_gross_rows():
    data = rn.datasets.draw("far_cluster", 14_000, 130, 0.1).data
    data[0] = 1e300
    report = rn.RobustReport(data)
    assert report.rejected.sum() in (1400, 1401)
    centred = data[1:] - report.mean.values
    exact = np.sqrt(np.sum(centred @ np.linalg.inv(report.covariance.values) * centred, axis=1))
    np.testing.assert_allclose(report.distance[1:], exact, rtol=1e-5)
    np.testing.assert_allclose(report.apply(data[-1:]).score, report.score[-1], rtol=1e-5)
