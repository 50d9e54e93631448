import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

import robust_nb as rn


def logs(n=600, d=4, seed=0):
    rng = np.random.default_rng(seed)
    return np.arange(d) % 4 + 1.4 * rng.normal(size=(n, 1)) + 0.6 * rng.normal(size=(n, d))


@pytest.mark.parametrize("shape", [(600, 4), (40, 100)])
def test_the_pca_is_that_of_the_logs_with_slope_one_at_the_median(shape):
    x = np.exp(logs(*shape))
    report = rn.RobustReport(x, transform="log", n_components=2, cells=False)
    kept = ~report.rejected.values
    values, axes = np.linalg.eigh(np.cov((np.log(x) * np.median(x, axis=0))[kept].T))
    assert_allclose(report.pca.explained_variance, values[:-3:-1], rtol=1e-4)
    assert_allclose(abs(report.pca.components[0]), abs(axes[:, -1]), atol=1e-4)
    assert_allclose(report.pca.center, np.exp(np.log(x[kept]).mean(axis=0)), rtol=1e-4)
    assert_allclose(report.mean, x[kept].mean(axis=0))
    assert_allclose(report.apply(x).pca_scores, report.pca.scores, atol=1e-8)


@pytest.mark.parametrize("space", ["judged", "data"])
def test_all_components_rebuild_the_data_and_correlations_are_those_of_the_logs(space):
    x = np.exp(logs())
    report = rn.RobustReport(x, n_components=4, pca_space=space, scale=True)
    assert_allclose(report.pca.inverse_transform(), x, rtol=1e-7)
    truth = np.corrcoef(np.log(x[~report.rejected.values]).T)
    assert_allclose(report.correlation, truth, atol=1e-3)


def test_the_data_space_is_linear_and_says_when_few_rows_own_a_component():
    x = np.exp(logs())
    report = rn.RobustReport(x, pca_space="data")
    assert_allclose(report.pca.scores, (x - report.mean.values) @ report.pca.components.values.T)
    assert any('pca_space="judged"' in note for note in report.notes)
    assert not any("pca_space" in note for note in report.refit(pca_space="judged").notes)


def test_a_heap_of_zeros_does_not_own_a_component():
    x = np.exp(logs(2000))
    x[np.argsort(x[:, 0])[:160], 0] = 0
    report = rn.RobustReport(x, scale=True)
    assert report.correlation[0, 1] > 0.8


def test_control_limits_hold_on_skewed_rows_with_gaps():
    x = np.exp(logs(6000))
    x[::9, 1] = np.nan
    report = rn.RobustReport(x[:2000], n_components=2, scale=True)
    new, limits = report.apply(x[2000:]), report.pca.limits(0.95)
    for name in ("score_distance", "orthogonal_distance"):
        assert 0.03 < (new[name] > limits[name]).mean() < 0.07


def test_under_a_baseline_the_pca_is_that_of_the_log_residuals():
    y, site = logs(900), np.arange(900) % 3
    report = rn.RobustReport(np.exp(y + site[:, None]), by=site, transform="log", scale=True)
    assert_allclose(report.correlation, np.corrcoef(y.T), atol=0.02)


def test_the_estimator_agrees_and_its_density_is_that_of_the_data():
    x = np.exp(logs())
    pca = rn.estimators.RobustPCA(4, transforms="log").fit(x)
    assert_allclose(pca.inverse_transform(pca.transform(x)), x, rtol=1e-7)
    y = np.log(x)
    truth = multivariate_normal(y[pca.support_].mean(axis=0), np.cov(y[pca.support_].T))
    assert_allclose(pca.score_samples(x), truth.logpdf(y) - y.sum(axis=1), atol=1e-3)


def test_a_saved_report_keeps_its_space_and_lazy_scores_stay_lazy(tmp_path):
    table = pd.DataFrame(np.exp(logs()), columns=list("abcd"))
    report = rn.RobustReport(table)
    report.save(tmp_path / "r.nc")
    loaded = rn.RobustReport.load(tmp_path / "r.nc", table)
    xr.testing.assert_identical(loaded.correlation, report.correlation)
    lazy = loaded.pca.inverse_transform(loaded.pca.scores.chunk(100))
    assert isinstance(lazy.data, da.Array)
    xr.testing.assert_allclose(lazy, report.pca.inverse_transform())


@pytest.mark.parametrize(
    ("n", "d", "rank"), [(300, 12, 2), (60, 500, 3), (2000, 30, 14), (200, 600, 25), (500, 8, 1)]
)
@pytest.mark.parametrize("unequal", [False, True])
def test_auto_finds_the_rank(n, d, rank, unequal):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(n, rank)) @ (np.linspace(3, 1, rank)[:, None] * rng.normal(size=(rank, d)))
    x += rng.normal(size=(n, d)) * (rng.uniform(0.5, 2, d) if unequal else 1)
    report = rn.RobustReport(x, n_components="auto", scale=unequal)
    assert report.pca.explained_variance.size == rank


@pytest.mark.parametrize("shape", [(400, 30), (50, 200)])
def test_a_share_gives_the_fewest_components_that_explain_it(shape):
    x = np.random.default_rng(0).normal(size=shape)
    shares = rn.RobustReport(x, n_components=0.9).pca.explained_variance_ratio.values
    assert shares[:-1].sum() < 0.9 <= shares.sum()
