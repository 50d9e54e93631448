import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import pdist

from robust_nb import datasets


@pytest.mark.parametrize("name", [name for name in datasets.SCENARIOS if name != "adversary"])
def test_honest_rows_have_the_stated_moments(name):
    sample = datasets.draw(name, 40_000, 6, 0.1)
    honest = sample.data[~sample.planted]
    assert sample.data.shape == (40_000, 6)
    assert sample.planted.sum() == (0 if name == "clean" else 4_000)
    assert sample.mean_error(honest.mean(axis=0)) < 0.03
    assert sample.covariance_error(np.cov(honest.T)) < 0.15
    assert sample.ratios(honest.mean(axis=0), np.cov(honest.T)) == pytest.approx((1, 1))


@pytest.mark.parametrize("name", [name for name in datasets.SCENARIOS if name != "clean"])
def test_every_attack_hurts_the_plain_estimates(name):
    sample = datasets.draw(name, 40_000, 8, 0.1)
    assert max(sample.ratios(sample.data.mean(axis=0), np.cov(sample.data.T))) > 1.5


@pytest.mark.parametrize("name", datasets.SCENARIOS)
def test_the_seed_alone_decides_the_sample(name):
    first, again, other = (datasets.draw(name, 50, 5, 0.1, seed).data for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not datasets.draw(name, 50, 5, 0).planted.any()


def test_the_papers_mean_noise_is_half_cube_and_half_two_coordinates():
    sample = datasets.draw("paper_mean", 50_000, 10, 0.4)
    bad = sample.data[sample.planted]
    assert bad.mean(axis=0) == pytest.approx([3.25, -0.25] + [0.25] * 8, abs=0.1)
    assert set(bad[:, 0]) == {0, 1, 12}


def test_hubers_model_plants_a_binomial_number_of_rows():
    counts = [
        datasets.draw("gross", 400, 2, 0.1, seed, contamination="huber").planted.sum()
        for seed in range(300)
    ]
    assert np.mean(counts) == pytest.approx(40, abs=1)
    assert np.std(counts) == pytest.approx(6, abs=0.8)


def test_the_adversary_deletes_one_tail_and_inserts_in_the_other():
    sample = datasets.draw("adversary", 50_000, 5, 0.1)
    deleted_bias = sample.oracle[0] - sample.mean
    direction = deleted_bias / np.linalg.norm(deleted_bias)
    along = (sample.data - sample.mean) @ direction
    assert np.linalg.norm(deleted_bias) == pytest.approx(
        stats.truncnorm(stats.norm.ppf(0.1), np.inf).mean(), abs=0.02
    )
    assert along[~sample.planted].min() > -1.5
    assert along[sample.planted].min() > 1.4


def test_errors_are_measured_in_the_true_metric():
    sample = datasets.draw("paper_spiked", 100, 4, 0.1)
    assert sample.mean_error([101**0.5, 0, 0, 0]) == pytest.approx(1)
    assert sample.covariance_error(1.5 * sample.covariance) == pytest.approx(1)
    with pytest.raises(ValueError, match=r"mean has shape \(1,\)"):
        sample.mean_error([0.0])


def test_total_variation_matches_known_values():
    sample = datasets.draw("clean", 100, 7, 0)
    mean, covariance = sample.mean, sample.covariance
    expected = 2 * stats.norm.cdf(sample.mean_error(mean + 0.1) / 2) - 1
    assert sample.total_variation(mean + 0.1, covariance) == pytest.approx(expected, abs=0.015)
    assert sample.total_variation(mean + 0.1) == pytest.approx(expected)
    assert sample.total_variation(mean, covariance) == pytest.approx(0, abs=1e-9)
    assert sample.total_variation(mean, 0 * covariance) == 1
    assert sample.total_variation(mean + 1e200, covariance) == 1

    line = datasets.draw("gaussian", 100, 1, 0)
    gap, _ = integrate.quad(lambda t: abs(stats.norm.pdf(t) - stats.norm.pdf(t, 1, 2)), -20, 20)
    assert line.total_variation([1.0], [[4.0]]) == pytest.approx(gap / 2, abs=0.015)


@pytest.mark.parametrize("attack", ["scatter", "clump"])
def test_mixture_rows_surround_their_stated_centres(attack):
    sample = datasets.mixture(9_000, 10, 3, 6, 0.1, attack)
    assert pdist(sample.means) == pytest.approx([6, 6, 6])
    assert sample.planted.sum() == 900
    for label, centre in enumerate(sample.means):
        assert sample.data[sample.labels == label].mean(axis=0) == pytest.approx(centre, abs=0.1)
    spread = sample.data[sample.planted].std(axis=0).mean()
    assert spread == pytest.approx({"scatter": 3, "clump": 0.3}[attack], rel=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: datasets.draw("nope", 100, 5, 0.1), "name='nope'.*paper_mean"),
        (lambda: datasets.draw("gross", 100, 5, 10), "eps=10"),
        (lambda: datasets.draw("gross", 100, 5, np.nan), "eps=nan"),
        (lambda: datasets.draw("gross", 1e3, 5, 0.1), "n=1000.0"),
        (lambda: datasets.draw("five_clusters", 100, 3, 0.1), "d=3.*at least 5"),
        (lambda: datasets.draw("gross", 10**9, 500, 0.1), "smaller sizes"),
        (lambda: datasets.draw("gross", 100, 5, 0.1, -1), "random_state=-1"),
        (lambda: datasets.draw("adversary", 100, 5, 0.1, contamination="huber"), "reads"),
        (lambda: datasets.mixture(100, 2, 3, 6, 0.1, "clump"), "d=2.*k=3"),
        (lambda: datasets.mixture(100, 5, 3, 6, 0.1, "nope"), "attack='nope'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
