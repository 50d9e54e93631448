from itertools import combinations, product

import numpy as np
import pytest
from scipy import optimize, stats

from robust_nb import baselines, datasets
from robust_nb.baselines._tournament import worst_defeats

ROBUST = [name for name in baselines.METHODS if not name.startswith("sample")]


@pytest.mark.parametrize("n", [2, 5_001, 5_002])
def test_the_plain_estimates_match_numpy(n):
    x = datasets.draw("clean", 5_002, 19, 0).data[:n]
    np.testing.assert_allclose(baselines.sample_mean(x).mean, x.mean(axis=0))
    np.testing.assert_allclose(baselines.sample_covariance(x).covariance, np.cov(x.T))
    np.testing.assert_allclose(baselines.coordinate_median(x).mean, np.median(x, axis=0))


@pytest.mark.parametrize("name", ROBUST)
@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("far", [1e3, 1e40])
def test_robust_rivals_shrug_off_gross_rows(name, d, far):
    sample = datasets.draw("gaussian", 3_000, d, 0.1)
    x = np.where(sample.planted[:, None], far * sample.data, sample.data)
    estimate = baselines.METHODS[name](x, 0.1)
    assert sample.mean_error(estimate.mean) < 0.3
    if estimate.covariance is not None:
        assert sample.covariance_error(estimate.covariance) < (0.8 if "lrv" in name else 0.25)


def test_the_geometric_median_has_the_least_sum_of_distances():
    x = datasets.draw("paper_mean", 300, 4, 0.2).data
    best = optimize.minimize(lambda p: np.linalg.norm(x - p, axis=1).sum(), x.mean(axis=0))
    np.testing.assert_allclose(baselines.geometric_median(x).mean, best.x, atol=1e-5)


def test_the_geometric_median_stays_on_a_row_only_if_that_is_best():
    held = [[0, 0], [0, 0], [1, 0], [0, 1]]
    assert baselines.geometric_median(held).mean.values.tolist() == [0, 0]
    fermat = baselines.geometric_median([[0, 0], [1, 0], [0, 1]]).mean
    np.testing.assert_allclose(fermat, (3 - 3**0.5) / 6, atol=1e-6)


def test_pruning_removes_far_rows_and_no_near_ones():
    far, near = datasets.draw("gross", 2_000, 5, 0.1), datasets.draw("paper_isotropic", 500, 5, 0.1)
    np.testing.assert_allclose(baselines.pruned_covariance(far.data).covariance, far.oracle[1])
    np.testing.assert_allclose(baselines.pruned_mean(near.data).mean, near.data.mean(axis=0))


@pytest.mark.parametrize("name", ["clean", "far_cluster"])
def test_the_ellipsoid_recovers_a_correlated_covariance(name):
    sample = datasets.draw(name, 5_000, 5, 0.1)
    estimate = baselines.ransac_covariance(sample.data, 0.1)
    assert sample.covariance_error(estimate.covariance) < 0.2


def test_lrv_beats_the_medians_in_high_dimensions():
    sample = datasets.draw("paper_mean", 20_000, 60, 0.1)
    error = sample.mean_error(baselines.lrv_mean(sample.data).mean)
    assert error < sample.mean_error(baselines.geometric_median(sample.data).mean) / 3


def test_lrv_finds_the_spike_that_the_sample_covariance_misplaces():
    sample = datasets.draw("paper_spiked", 4_000, 10, 0.05)
    error = sample.covariance_error(baselines.lrv_covariance(sample.data, 0.05).covariance)
    assert error < 1.5 < sample.covariance_error(np.cov(sample.data.T)) / 50


def depth(point, x):
    """The fewest rows in a closed halfplane through the point, trying every arc of angles."""
    offsets = x - point
    angles = np.arctan2(offsets[:, 1], offsets[:, 0])
    angles = np.add.outer(angles, np.add.outer([-np.pi / 2, np.pi / 2], [-1e-5, 1e-5])).ravel()
    return (offsets @ [np.cos(angles), np.sin(angles)] >= -2e-8).sum(axis=0).min()


def corners(x):
    """Every row, and every crossing of two lines through rows: a deepest point is among them."""
    lines = [np.cross([*a, 1], [*b, 1]) for a, b in combinations(x, 2)]
    crossings = np.array([np.cross(*pair) for pair in combinations(lines, 2)])
    crossings = crossings[np.abs(crossings[:, 2]) > 1e-9]
    return np.r_[x, crossings[:, :2] / crossings[:, 2:]]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["scattered", "tied", "collinear"])
def test_the_tukey_median_is_as_deep_as_any_point_of_the_plane(kind, seed):
    rng = np.random.default_rng(seed)
    x = {
        "scattered": rng.exponential(size=(9, 2)),
        "tied": rng.integers(0, 4, (9, 2)).astype(float),
        "collinear": np.outer(rng.integers(0, 20, 9), [1.0, 3.0]),
    }[kind]
    estimate = baselines.tukey_median(x)
    deepest = max(depth(point, x) for point in corners(x))
    assert depth(estimate.mean.values, x) == deepest
    assert f"Exact: every halfplane that holds this point holds at least {deepest} " in str(
        estimate.notes
    )


def test_the_sampled_tukey_median_says_that_it_is_approximate():
    estimate = baselines.tukey_median(datasets.draw("gaussian", 200, 3, 0).data)
    assert estimate.notes[0].startswith("Approximate")


def test_defeats_match_the_tournament_played_pair_by_pair():
    rows = np.random.default_rng(0).normal([0.7, -1.2], 2, (101, 2))
    candidates = np.array(list(product(range(-3, 4), repeat=2)))

    def defeat(a, b):
        return np.median((rows - (a + b) / 2) @ (b - a)) / np.linalg.norm(b - a)

    worst = [max(defeat(a, b) for b in candidates if (a != b).any()) for a in candidates]
    np.testing.assert_allclose(worst_defeats(rows, candidates), worst)


@pytest.mark.parametrize("d", [2, 3, 4])
def test_a_far_point_mass_moves_the_intractable_two_a_distance_free_of_d(d):
    sample = datasets.draw("gaussian", 6_000, d, 0.2)
    x = np.where(sample.planted[:, None], 100.0, sample.data)
    # Depth is greatest where the honest tail beyond a point, plus the mass, equals the honest half.
    bias = stats.norm.ppf((1 + 0.2) / (2 * 0.8))
    assert sample.mean_error(baselines.tukey_median(x).mean) == pytest.approx(bias, abs=0.08)
    assert sample.mean_error(baselines.tournament(x, 0.2).mean) < bias
