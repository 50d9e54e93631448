import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import robust_nb as rn


def amounts(n=400, d=5, seed=0):
    rng = np.random.default_rng(seed)
    return np.exp(np.linspace(0, 3, d) + 0.2 * rng.normal(size=(n, d)) + rng.normal(size=(n, 1)))


def libraries(seed=0):
    rng = np.random.default_rng(seed)
    level = rng.normal(5, 1.5, 600) + 0.25 * rng.normal(size=(24, 600))
    level[:2] += 0.6 * rng.normal(size=(2, 600))
    return rng.poisson(np.exp(level + rng.uniform(-0.9, 0.9, (24, 1)))).astype(float)


def test_the_pca_is_that_of_the_centred_log_ratios():
    x = amounts()
    shares = x / x.sum(axis=1, keepdims=True)
    report = rn.RobustReport(shares, transform="clr", n_components=4)
    clr = (np.log(x) - np.log(x).mean(axis=1, keepdims=True))[~report.rejected.values]
    assert_allclose(report.pca.explained_variance, np.linalg.eigvalsh(np.cov(clr.T))[:0:-1], 1e-6)
    assert_allclose(report.correlation, np.corrcoef(clr.T), atol=1e-6)
    assert_allclose(report.pca.inverse_transform(), shares, rtol=1e-6)
    assert_allclose(report.mean, shares[~report.rejected.values].mean(axis=0))
    assert set(report.transforms.values) == {"clr"}


def test_the_depth_of_a_new_row_does_not_matter(tmp_path):
    x = amounts()
    x[::7, 0], x[::11, 2] = 0, np.nan
    rn.RobustReport(x, transform="clr").save(tmp_path / "r.nc")
    report = rn.RobustReport.load(tmp_path / "r.nc")
    names = ["pca_scores", "rejected"]
    xr.testing.assert_allclose(report.apply(x * 1000)[names], report.apply(x)[names], atol=1e-6)
    assert report.rejected.mean() < 0.02


@pytest.mark.parametrize("width", [4, 20])
def test_a_slip_is_blamed_and_repaired_in_the_datas_units(width):
    truth = amounts(d=width)
    x, cell = truth.copy(), (np.arange(8), np.arange(8) % width)
    x[cell] *= 10
    x[20:26, 1] = -999
    report = rn.RobustReport(x, transform="clr")
    assert_array_equal(report.cells.flagged, x != truth)
    assert_allclose(report.repair()[cell], truth[cell])
    assert abs(np.log(report.cells.expected.values / truth)[x != truth]).max() < 0.8


def test_a_named_set_beside_other_columns_and_in_context():
    table = pd.DataFrame(amounts(d=3), columns=["sand", "silt", "clay"])
    table["depth"], table["site"] = np.random.default_rng(1).normal(50, 5, 400), ["a", "b"] * 200
    table.loc[table.site == "a", "clay"] *= 8
    table.loc[1, "clay"] *= 8
    report = rn.RobustReport(table, transform=dict.fromkeys(table.columns[:3], "clr"), by="site")
    assert report.transforms.values.tolist() == ["clr", "clr", "clr", "linear"]
    assert report.rejected[1]
    assert report.rejected.sum() <= 3


def test_distorted_libraries_go_and_one_odd_count_costs_no_sample():
    x = libraries()
    x[5, 10] *= 100
    assert np.flatnonzero(rn.RobustReport(x, transform="clr").rejected).tolist() == [0, 1]


def test_a_note_advises_it_for_shares_and_counts_only():
    def advised(x):
        return any('transform="clr"' in note for note in rn.RobustReport(x).notes)

    x = amounts()
    assert advised((100 * x / x.sum(axis=1, keepdims=True)).round(1))
    assert advised(libraries())
    assert not advised(x)
    assert not advised(np.random.default_rng(0).normal(1000, 1, (200, 30)).round())


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_values_under_a_detection_limit_are_no_reason_for_rejection(share):
    x = amounts()
    x /= x.sum(axis=1, keepdims=True)
    x[x[:, 0] < np.quantile(x[:, 0], share), 0] = 0
    assert rn.RobustReport(x, transform="clr").rejected.mean() < 0.01


def test_what_cannot_be_parts_is_refused():
    with pytest.raises(ValueError, match="many values are negative"):
        rn.RobustReport(np.log(amounts()), transform="clr")
    with pytest.raises(ValueError, match="Name all the parts"):
        rn.RobustReport(amounts(), transform={0: "clr"})
