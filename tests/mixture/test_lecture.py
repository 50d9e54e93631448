import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.stats import norm
from sklearn.metrics import adjusted_rand_score

from robust_nb import mixtures
from robust_nb.charts import picture


def two_gaussians(rng, n, d, gap):
    truth = np.arange(n) % 2
    return rng.standard_normal((n, d)) + gap / np.sqrt(d) * truth[:, None], truth


@pytest.mark.parametrize("d", [4, 100, 1000])
@pytest.mark.parametrize("beta", [0.5, 1.5, 2])
def test_the_shell_holds_its_share_in_every_dimension(rng, d, beta):
    shell = mixtures.annulus(5 + 2 * rng.standard_normal((2000, d)), beta=beta, mean=5, sigma=2)
    assert shell.inside == pytest.approx(shell.expected, abs=0.035)
    assert shell.expected >= shell.guaranteed
    assert (shell.radii**2).mean() == pytest.approx(d, rel=0.05)
    assert shell.radii.std() == pytest.approx(0.7, abs=0.05)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_the_shell_with_estimated_parameters(rng, unit):
    shell = mixtures.annulus(unit * (3 + 2 * rng.standard_normal((10, 2000))))
    assert shell.sigma == pytest.approx(2 * unit, rel=0.02, abs=0)
    assert shell.inside == 1


def test_heavy_tails_leave_the_shell_and_the_chart_says_so(rng):
    x = rng.standard_normal((1000, 200)) / np.sqrt(rng.chisquare(5, (1000, 1)) / 5)
    shell = mixtures.annulus(x)
    assert shell.inside < 0.6 < 0.999 < shell.expected
    spec = picture.specification(shell.plot())
    assert f"{shell.inside:.1%} of 1,000 rows" in spec["title"]["subtitle"][0]
    bins = pd.DataFrame(max(spec["datasets"].values(), key=len))
    assert bins.observed.sum() == 1000
    assert bins.predicted.sum() == pytest.approx(1000, rel=1e-3)
    assert picture.png(spec)[0].startswith(b"\x89PNG")


def test_distances_concentrate_where_the_lecture_says(rng):
    d, gap = 4000, 60
    result = mixtures.separate_by_distance(two_gaussians(rng, 40, d, gap)[0])
    assert result.largest_within == pytest.approx(np.sqrt(2 * d), abs=5)
    assert result.smallest_between == pytest.approx(np.sqrt(2 * d + gap**2), abs=5)


@pytest.mark.parametrize("d", [2, 50, 2000])
def test_the_required_gap_is_enough_and_a_third_of_it_is_not(rng, d):
    gap = mixtures.required_gap(200, d)
    for _ in range(3):
        x, truth = two_gaussians(rng, 200, d, gap)
        result = mixtures.separate_by_distance(x)
        assert result.separated
        assert adjusted_rand_score(truth, result.labels) == 1
    assert not mixtures.separate_by_distance(two_gaussians(rng, 200, d, gap / 3)[0]).separated


def test_the_required_gap_has_the_stated_order():
    for n in (100, 10**4, 10**9):
        for d in (1, 100, 10**4, 10**9):
            order = (d * np.log(n)) ** 0.25 + np.sqrt(np.log(n))
            assert 3 < mixtures.required_gap(n, d) / order < 7
    assert mixtures.required_gap(99, 9, sigma=2) == 2 * mixtures.required_gap(99, 9)


@pytest.mark.parametrize("k", [1, 2, 7])
def test_blocks_give_exact_single_linkage(rng, k):
    x = rng.standard_normal((1200, 3))
    x[:50] = x[50:100]
    result = mixtures.separate_by_distance(x, k)
    expected = fcluster(linkage(x, "single"), k, "maxclust")
    assert adjusted_rand_score(expected, result.labels) == 1
    same = pdist(expected[:, None]) == 0
    assert result.largest_within == pytest.approx(pdist(x)[same].max())
    assert result.smallest_between == pytest.approx(pdist(x)[~same].min(initial=np.inf))


def test_no_square_matrix_is_held(rng):
    x = two_gaussians(rng, 4000, 5, 20)[0]
    mixtures.separate_by_distance(x[:10])
    tracemalloc.start()
    mixtures.separate_by_distance(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 5


def test_the_spherical_fit_maximises_the_likelihood(rng):
    x = rng.normal(3, 2, (20, 4))
    fit = mixtures.fit_spherical(x)
    mean, sigma = fit["mean"].values, np.sqrt(fit.variance.item())
    best = norm.logpdf(x, mean, sigma).sum()
    for step in (-0.01, 0.01):
        assert norm.logpdf(x, mean, sigma + step).sum() < best
        assert all(norm.logpdf(x, mean + step * axis, sigma).sum() < best for axis in np.eye(4))


def test_n_minus_one_removes_the_bias_of_an_estimated_mean(rng):
    x = rng.normal(3, 2, (4, 20_000))
    fit, known = mixtures.fit_spherical(x), mixtures.fit_spherical(x, mean=3)
    assert fit.variance == pytest.approx(4 * 3 / 4, rel=0.02)
    assert fit.unbiased_variance == pytest.approx(4, rel=0.02)
    assert known.variance == known.unbiased_variance == pytest.approx(4, rel=0.02)


def test_projection_keeps_the_gap_and_sheds_the_radius(rng):
    x, truth = two_gaussians(rng, 2000, 200, 6)
    line = mixtures.spectral_projection(x, 1).values[:, 0]
    assert abs(line[truth == 0].mean() - line[truth == 1].mean()) == pytest.approx(6, abs=0.2)
    assert line[truth == 0].std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("d", [25, 400])
def test_after_projection_one_gap_serves_every_dimension(rng, d):
    x, truth = two_gaussians(rng, 4 * d, d, 6)
    assert adjusted_rand_score(truth, mixtures.spectral_clustering(x)) > 0.95
    assert not mixtures.separate_by_distance(x).separated


def test_results_carry_the_user_s_labels(rng):
    x = rng.standard_normal((30, 2)) + 40 * (np.arange(30) < 10)[:, None]
    data = xr.DataArray(x.T, coords={"band": ["u", "v"], "star": np.arange(100, 130)})
    for labels in (
        mixtures.spectral_clustering(data, sample_dim="star"),
        mixtures.separate_by_distance(data, sample_dim="star").labels,
    ):
        assert labels.sel(star=[100, 129]).values.tolist() == [1, 0]
    fit = mixtures.fit_spherical(data, sample_dim="star")
    xr.testing.assert_allclose(fit["mean"], data.mean("star"))


def test_a_column_that_is_set_aside_is_noted(rng):
    frame = pd.DataFrame({"a": rng.normal(size=9), "b": rng.normal(size=9), "kind": "text"})
    assert "kind" in mixtures.spectral_clustering(frame).attrs["notes"]


@pytest.mark.parametrize(
    "function", ["annulus", "fit_spherical", "separate_by_distance", "spectral_clustering"]
)
def test_gaps_are_refused_by_name(function):
    frame = pd.DataFrame({"a": [1, 2, 3], "mass": [1, np.nan, 3]}, index=["x", "y", "z"])
    with pytest.raises(ValueError, match=r"missing.*'mass'.*sample y"):
        getattr(mixtures, function)(frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mixtures.annulus(np.ones((5, 2))), "no scale"),
        (lambda: mixtures.annulus(np.eye(3), sigma=0), "sigma=0"),
        (lambda: mixtures.fit_spherical(np.eye(3), mean=np.nan), "mean"),
        (lambda: mixtures.required_gap(1, 5), "n=1"),
        (lambda: mixtures.required_gap(9, 5, failure=1), "failure=1"),
        (lambda: mixtures.separate_by_distance(np.eye(3), 4), "3 distinct rows"),
        (lambda: mixtures.separate_by_distance(np.zeros((50_001, 1))), "limited to 50,000"),
        (lambda: mixtures.spectral_clustering(np.eye(3), 0), "n_clusters=0"),
        (lambda: mixtures.spectral_projection(np.eye(3), 4), "at most 3"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_spectral_clustering_draws_a_seed_for_none(rng):
    truth = np.arange(100) % 2
    x = rng.standard_normal((100, 3)) + 10 * truth[:, None]
    assert adjusted_rand_score(truth, mixtures.spectral_clustering(x, random_state=None)) == 1
