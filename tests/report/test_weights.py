import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import robust_nb as rn
from robust_nb.pipeline import census


def survey(n=600, d=4, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, d)) + 2 * rng.normal(size=(n, 1))
    weight = np.exp(0.3 * x[:, 0]) * (np.arange(n) % 10 > 0)
    x[1:4] += 40 * rng.normal(size=(3, d))
    return x, weight


def check_estimates(report, x, weight, rtol=1e-7):
    kept = ~report.rejected.values
    assert_allclose(report.mean, np.average(x[kept], axis=0, weights=weight[kept]), atol=1e-9)
    largest = np.linalg.eigvalsh(np.cov(x[kept].T, aweights=weight[kept]))[-1]
    assert_allclose(report.pca.explained_variance[0], largest, rtol=rtol)


@pytest.mark.parametrize("shape", [(600, 4), (50, 120)])
@pytest.mark.parametrize("lazy", [False, True])
def test_weights_shape_the_estimates_and_not_the_verdicts(shape, lazy):
    x, weight = survey(*shape)
    data = xr.DataArray(x).chunk(dim_0=23) if lazy else x
    report = rn.RobustReport(data, sample_weight=1e-9 * weight, cells=False)
    assert_array_equal(report.score, rn.RobustReport(data, cells=False).score)
    check_estimates(report, x, weight)


def test_a_wide_table_larger_than_its_sample(monkeypatch):
    monkeypatch.setattr(census, "PILOT_CELLS", 1)
    x, weight = survey(160, 120)
    check_estimates(rn.RobustReport(x, sample_weight=weight, cells=False), x, weight, 1e-3)


@pytest.mark.parametrize("shape", [(3000, 4), (100, 120)])
def test_weights_with_gaps(shape):
    x, weight = survey(*shape)
    truth = np.average(x[4:], axis=0, weights=weight[4:])
    x[np.random.default_rng(1).random(shape) < 0.1] = np.nan
    assert_allclose(rn.RobustReport(x, sample_weight=weight).mean, truth, atol=0.25)
    assert truth.min() > 0.6


def test_a_column_of_weights_is_no_feature_anywhere(tmp_path):
    x, weight = survey()
    table = pd.DataFrame(x, columns=list("abcd")).assign(w=weight, site=np.arange(600) % 2 * 1.0)
    report = rn.RobustReport(table, sample_weight="w", by="site")
    kept = ~report.rejected.values
    assert_allclose(report.mean, np.average(x[kept], axis=0, weights=weight[kept]))
    assert_allclose(rn.RobustReport(table, sample_weight=table.w, by="site").mean, report.mean)
    assert "notes" not in report.apply(table).attrs
    assert list(report.clean()) == list(report.repair()) == list(table)
    assert report.refit(by=None).mean.size == report.refit(sample_weight=None).mean.size == 5
    report.save(tmp_path / "r.nc")
    assert_allclose(rn.RobustReport.load(tmp_path / "r.nc", table).refit().mean, report.mean)


def test_labelled_weights_are_matched_by_label_and_saved(tmp_path):
    x, weight = survey()
    table = pd.DataFrame(x, index=[f"s{i}" for i in range(600)])
    report = rn.RobustReport(table, sample_weight=pd.Series(weight, table.index)[::-1])
    report.save(tmp_path / "r.nc")
    check_estimates(rn.RobustReport.load(tmp_path / "r.nc", table).refit(), x, weight)


def test_weights_of_a_mixture_and_of_the_estimators():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 2)) + 12 * (np.arange(600) % 2)[:, None]
    weight = np.where(np.arange(600) % 2, 3.0, 1.0)
    mixture = rn.estimators.RobustGaussianMixture(2).fit(x, sample_weight=weight)
    assert_allclose(np.sort(mixture.weights_), [0.25, 0.75], atol=0.01)
    x, weight = survey()
    fit = rn.estimators.FilterCovariance().fit(x, sample_weight=weight)
    truth = np.cov(x[fit.support_].T, aweights=weight[fit.support_])
    assert_allclose(fit.covariance_, truth)
    shrunk = rn.estimators.FilterCovariance(shrinkage="auto").fit(x, sample_weight=weight)
    assert_allclose(shrunk.covariance_, truth, rtol=0.1)
    assert_allclose(rn.estimators.RobustPCA().fit(x, sample_weight=weight).mean_, fit.location_)


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        (np.r_[-1, np.ones(49)], "negative for 1 sample"),
        (np.r_[np.nan, np.ones(49)], "missing for 1 sample"),
        (np.r_[np.inf, np.ones(49)], "infinite"),
        (np.ones(49), "49 values, but there are 50"),
        (np.zeros(50), "zero for all"),
        (np.r_[1, np.zeros(49)], "too few"),
        (np.ones((50, 2)), "2 columns"),
        (pd.Series(1.0, range(200, 250)), "lacks the samples"),
        (np.array(["heavy"] * 50), "must hold numbers"),
        ("wieght", "names 'wieght'"),
    ],
)
def test_wrong_weights_name_their_cause(weight, cause):
    table = pd.DataFrame(survey(50)[0], index=range(100, 150))
    with pytest.raises(ValueError, match=cause):
        rn.RobustReport(table, sample_weight=weight)
