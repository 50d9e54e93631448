import numpy as np
import pytest

from robust_nb._support import RobustWarning
from robust_nb.filters import filter_mean
from tests.theorems.samples import ATTACKS, HEAVY, INLIERS, clusters, draw, lost, mean_ratio

MODELS = ["subgaussian", "bounded"]


@pytest.mark.parametrize("inliers", INLIERS)
@pytest.mark.parametrize("attack", ATTACKS)
@pytest.mark.parametrize(("eps", "sigma"), [(0.1, 1.0), (0.25, None)])
def test_subgaussian_filter_nearly_matches_the_oracle(attack, inliers, eps, sigma):
    x, planted = draw(attack, 6000, 30, inliers=inliers)
    fit = filter_mean(x, eps, sigma=sigma)
    assert fit.status == "converged"
    assert mean_ratio(fit, x, planted) < 1.2
    assert lost(fit, planted) < 0.02


@pytest.mark.parametrize("inliers", INLIERS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("sigma", [1.0, None])
@pytest.mark.parametrize("shape", [(300, 1), (2000, 3), (1000, 50), (60, 400)])
def test_clean_data_loses_next_to_nothing(shape, sigma, model, inliers):
    x, planted = draw("gross", *shape, eps=0, inliers=inliers)
    fit = filter_mean(x, 0.25, model=model, sigma=sigma)
    assert fit.status == "converged"
    assert lost(fit, planted) <= 0.005


@pytest.mark.parametrize("signs", [1, 2, 3, 4])
def test_random_signs_survive_an_attack_along_their_worst_direction(signs):
    def attack(rng, m, d):
        return np.tile(6 * (np.arange(d) < signs) / signs**0.5, (m, 1))

    x, planted = draw(attack, 20_000, 6, inliers="rademacher")
    np.testing.assert_array_equal(filter_mean(x, 0.25, sigma=1.0).rejected, planted)


@pytest.mark.parametrize("variance", [0.5, 1, 2])
def test_the_papers_experiment_with_an_unknown_scale(variance):
    rng = np.random.default_rng(0)
    n, d = 50_000, 100
    x = 1 + variance**0.5 * rng.standard_normal((n, d))
    x[:2500] = rng.integers(0, 2, (2500, d))
    x[2500:5000] = 0
    x[2500:5000, :2] = rng.integers(0, 2, (2500, 2)) * [12, -2]
    fit = filter_mean(x - 1, 0.1)
    assert mean_ratio(fit, x - 1, np.arange(n) < 5000) < 1.15
    assert fit.sigma**2 == pytest.approx(variance, rel=0.02)


def test_trace_falls_from_the_planted_eigenvalue_to_the_clean_level():
    x, planted = draw("near_cluster", 6000, 30)
    trace = filter_mean(3 * x, 0.1, sigma=3.0).trace
    top = trace["eigenvalues"].isel(rank=0).values
    assert top[0] == pytest.approx(1 + 0.09 * 36, rel=0.05)
    assert top[-1] == pytest.approx(trace["clean_level"].values[-1], rel=0.05)
    assert abs(trace["direction"].values[0, 0]) > 0.99
    assert trace["removed"].sum() == pytest.approx(planted.sum(), rel=0.05)


def test_a_larger_nu_spares_wider_tails_and_a_smaller_tau_raises_the_threshold():
    x, _ = draw(clusters(1, 4, 1), 6000, 10)
    plain, wide = (filter_mean(x, 0.1, sigma=1.0, nu=nu) for nu in (1, 2))
    assert 0 < wide.rejected.sum() < plain.rejected.sum()
    careful = filter_mean(x, 0.1, sigma=1.0, tau=1e-6)
    assert careful.trace["threshold"][0] > plain.trace["threshold"][0]


@pytest.mark.parametrize("inliers", ["gaussian", *HEAVY])
@pytest.mark.parametrize("radius", [2, 3, 4, 6, 12, 40])
@pytest.mark.parametrize("eps", [0.05, 0.2])
def test_bounded_error_stays_under_sigma_root_eps(eps, radius, inliers):
    x, _ = draw(clusters(1, radius, 0.3), 8000, 20, eps, inliers)
    fit = filter_mean(2 * x, eps, model="bounded", sigma=2.0, random_state=radius)
    assert np.linalg.norm(fit.mean.values) < 2 * eps**0.5


@pytest.mark.parametrize("inliers", HEAVY)
@pytest.mark.parametrize("sigma", [1.0, None])
def test_bounded_filter_spares_heavy_tails(inliers, sigma):
    x, planted = draw("gross", 8000, 20, eps=0, inliers=inliers)
    assert lost(filter_mean(x, 0.25, model="bounded", sigma=sigma), planted) < 0.05


@pytest.mark.parametrize("attack", ATTACKS)
def test_bounded_filter_estimates_its_bound_on_unequal_variances(attack):
    x, planted = draw(attack, 6000, 30)
    x[~planted] *= np.linspace(1, 0.2, 30)
    fit = filter_mean(x, 0.25, model="bounded")
    assert 1 <= fit.sigma < 1.4
    assert np.linalg.norm(fit.mean.values) < 0.1**0.5
    assert lost(fit, planted) < 0.02


def test_the_cut_is_random_and_seeded():
    x, _ = draw("near_cluster", 3000, 10)
    first, again, other = (
        filter_mean(x, 0.1, model="bounded", sigma=1.3, random_state=seed).trace["cut"].values[0]
        for seed in (0, 0, 1)
    )
    assert first == again != other


@pytest.mark.parametrize("model", MODELS)
def test_more_features_than_samples(model):
    x, planted = draw(clusters(1, 25, 0.9), 100, 1000)
    fit = filter_mean(x, 0.1, model=model, sigma=1.0)
    assert fit.rejected.values[planted].mean() >= 0.7
    assert lost(fit, planted) < 0.03


def test_unequal_variances_stall_the_subgaussian_filter_without_eating_the_data():
    x, planted = draw("gross", 4000, 10, eps=0)
    with pytest.warns(RobustWarning, match='model="bounded"'):
        fit = filter_mean(x * np.geomspace(1, 100, 10), 0.1)
    assert fit.status == "stalled"
    assert lost(fit, planted) < 0.005
