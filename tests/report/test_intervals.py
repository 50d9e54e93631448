import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import robust_nb as rn
from robust_nb.results import intervals

Z = 1.96


def factor(n=3000, d=4, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 1)) + rng.normal(size=(n, d))


def errors(report, name, **options):
    return report.intervals(**options)[name].diff("bound").values[0] / (2 * Z)


def test_gaussian_rows_get_the_textbook_errors():
    report, root = rn.RobustReport(factor(), n_components=1), np.sqrt(3000)
    assert_allclose(errors(report, "mean"), np.sqrt(2) / root, rtol=0.06)
    assert_allclose(errors(report, "explained_variance"), 5 * np.sqrt(2) / root, rtol=0.1)
    # Anderson's, for eigenvalues of 5, 1, 1 and 1.
    assert_allclose(errors(report, "components"), np.sqrt(5 / 16 * 3 / 4) / root, rtol=0.1)
    assert_allclose(errors(report, "correlation")[0, 1:], 0.75 / root, rtol=0.1)


def test_scaled_components_get_the_errors_of_a_bootstrap():
    x, rng = factor(600) * [1, 2, 3, 4] + factor(600, seed=1)[:, :1], np.random.default_rng(0)
    report = rn.RobustReport(x, n_components=1, scale=True)
    draws = [np.linalg.eigh(np.corrcoef(rng.choice(x, 600).T)) for _ in range(600)]
    assert_allclose(errors(report, "explained_variance"), np.std([v[-1] for v, _ in draws]), 0.12)
    spread = np.std([abs(axes[:, -1]) for _, axes in draws], axis=0)
    assert_allclose(errors(report, "components")[0], spread, rtol=0.15)


def test_weights_gaps_and_memory_widen_them():
    x, plain = factor(), np.sqrt(2 / 3000)
    weighted = rn.RobustReport(x, sample_weight=np.arange(3000) % 4 == 0)
    assert_allclose(errors(weighted, "mean"), 2 * plain, rtol=0.1)
    gappy = rn.RobustReport(np.where((np.arange(3000) % 2)[:, None] * [1, 0, 0, 0], np.nan, x))
    # The others explain 3/8 of the first column.
    assert_allclose(errors(gappy, "mean")[0], np.sqrt(1 + 5 / 8) * plain, rtol=0.08)
    days = pd.date_range("2000", periods=3000, name="time")
    series = pd.DataFrame(lfilter([0.8], [1, -0.6], x, axis=0), days).sample(frac=1, random_state=0)
    assert_allclose(errors(rn.RobustReport(series, given="time"), "mean"), 2 * plain, rtol=0.2)


def test_part_of_a_long_lazy_table_stands_for_it(monkeypatch):
    monkeypatch.setattr(intervals, "MOST_ROWS", 1000)
    report = rn.RobustReport(xr.DataArray(factor()).chunk(dim_0=700))
    assert_allclose(errors(report, "mean"), np.sqrt(2 / 3000), rtol=0.1)


def test_equal_variances_are_said_to_be_too_close():
    draws = np.random.default_rng(0).normal(size=(10, 400, 5)) * [6, 3, 3, 1, 0.5]
    found = [rn.RobustReport(x, n_components=4).intervals() for x in draws]
    assert_allclose(np.mean([each.distinct for each in found], axis=0), [1, 0, 0, 1], atol=0.21)
    assert all(("PC2 and PC3" in each.attrs.get("notes", "")) != each.distinct[1] for each in found)


def test_wide_data_gets_correlations_only_on_request():
    report, seen = rn.RobustReport(factor(40, 600), n_components=2), []
    assert "correlation" not in report.intervals(progress=seen.append)
    assert seen
    assert report.intervals(correlation=True).correlation.shape == (2, 600, 600)


@pytest.mark.parametrize("scale", [False, True])
def test_constant_empty_and_collinear_columns(scale):
    x = factor(200)
    x = np.c_[x, np.ones(200), np.full(200, np.nan), 2 * x[:, 0]]
    report = rn.RobustReport(x, n_components=6, scale=scale)
    found = report.intervals()
    assert_allclose(found["mean"][:, 4:6], [[1, np.nan]] * 2)
    assert_allclose(found.correlation[:, 0, 6], 1, atol=1e-4)
    assert np.isfinite(found.components.drop_isel(feature=5)).all()
    assert np.isfinite(found.explained_variance).all()
    assert np.isfinite(report.pca.rotated().scores).all()
