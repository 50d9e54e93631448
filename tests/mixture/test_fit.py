import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from robust_nb.datasets.attacks import rotation
from robust_nb.datasets.honest import HONEST
from robust_nb.datasets.real import load_penguins
from robust_nb.datasets.synthetic import mixture

KINDS = ["spherical", "diag", "tied", "full"]


def blobs(rng, sizes, d, gap=6.0, deviations=None):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.standard_normal((len(truth), d))
    if deviations:
        x *= np.array(deviations)[truth, None]
    return x + gap / np.sqrt(2) * np.eye(d)[truth], truth


def plant(rng, x, truth, count, centre, deviation):
    junk = centre + deviation * rng.standard_normal((count, x.shape[1]))
    return np.vstack([x, junk]), np.r_[truth, np.full(count, -1)]


def agreement(result, truth):
    return adjusted_rand_score(truth[truth >= 0], result.labels[truth >= 0])


@pytest.mark.parametrize("attack", ["scatter", "clump"])
@pytest.mark.parametrize(("k", "gap", "bar"), [(2, 6, 0.98), (5, 6, 0.97), (2, 4, 0.87)])
def test_junk_neither_captures_nor_inflates_a_component(fitted, k, gap, bar, attack):
    sample = mixture(3000, 40, k, gap, 0.1, attack)
    result = fitted(sample.data, k)
    assert agreement(result, sample.labels) > bar
    assert (result.fit.junk == (sample.labels < 0)).mean() > 0.99
    assert np.einsum("kii->k", result.covariances) / 40 == pytest.approx(1, abs=0.04)
    assert result.fit.converged


@pytest.mark.parametrize("kind", KINDS)
def test_each_type_is_estimated_and_chosen(fitted, rng, kind):
    d = 5
    roots = {
        "spherical": [np.eye(d), 1.5 * np.eye(d)],
        "diag": [np.diag([0.5, 1, 1, 2, 2]), np.diag([2, 2, 1, 1, 0.5])],
        "tied": [np.diag([0.5, 1, 1, 2, 2]) @ rotation(rng, d)] * 2,
        "full": [np.diag([0.5, 1, 1, 2, 2]) @ rotation(rng, d) for _ in range(2)],
    }[kind]
    centres = np.array([[0.0] * d, [7.0] * d])
    truth = np.repeat([0, 1], [4000, 2000])
    x = np.einsum("ni,nij->nj", rng.standard_normal((6000, d)), np.array(roots)[truth])
    x, truth = plant(rng, x + centres[truth], truth, 600, -15, 0.2)
    for asked in (kind, "auto"):
        result = fitted(x, 2, asked)
        assert result.fit.covariance_type == kind
        assert result.fit.mixture.weights == pytest.approx([2 / 3, 1 / 3], abs=0.01)
        assert result.means == pytest.approx(centres, abs=0.15)
        assert result.covariances == pytest.approx(np.array([r.T @ r for r in roots]), abs=0.35)


@pytest.mark.parametrize("k", [3, "auto"])
@pytest.mark.parametrize("d", [4, 40])
def test_a_small_population_outlives_a_heavier_contaminant(fitted, rng, k, d):
    x, truth = plant(rng, *blobs(rng, [1300, 1250, 150], d), 300, -15 * np.eye(d)[-1], 0.3)
    result = fitted(x, k)
    assert result.fit.mixture.weights[2] == pytest.approx(150 / 2700, abs=0.01)
    assert agreement(result, truth) > 0.97
    assert (result.labels[truth < 0] == -1).all()


def test_a_tight_group_is_a_population_when_the_count_needs_it(fitted, rng):
    x, truth = blobs(rng, [1500, 300], 10, 8, [1, 0.2])
    assert agreement(fitted(x, 2), truth) > 0.99


def test_overlapping_populations_come_before_a_contaminant(fitted, rng):
    x, truth = plant(rng, *blobs(rng, [1500, 1500], 20, 3), 300, -15 * np.eye(20)[-1], 0.3)
    assert agreement(fitted(x, 2), truth) > 0.7  # the true parameters give 0.75


@pytest.mark.parametrize("d", [3, 20])
@pytest.mark.parametrize(
    "contaminants",
    [
        pytest.param([(-9, 0.3), (12, 1), (1e100, 1)], id="several"),
        pytest.param([(0.5, 0.05)], id="inside"),
        pytest.param([(0.0, 0.0)], id="copies"),
        pytest.param([(0, 1e3), (0, 1e100)], id="gross"),
    ],
)
def test_kinds_of_junk(fitted, rng, d, contaminants):
    x, truth = blobs(rng, [1200, 1200], d)
    for centre, deviation in contaminants:
        x, truth = plant(rng, x, truth, 200, centre, deviation)
    result = fitted(x, 2)
    assert agreement(result, truth) > 0.97
    assert result.fit.junk[truth < 0].mean() > 0.97
    assert result.fit.junk[truth >= 0].mean() < 0.015


def test_long_parallel_components_in_any_basis(fitted, rng):
    sample = mixture(3000, 20, 3, 6, 0.1, "clump")
    x = sample.data @ (np.geomspace(1, 30, 20)[:, None] * rotation(rng, 20))
    result = fitted(x, 3)
    assert agreement(result, sample.labels) > 0.97
    assert result.fit.covariance_type == "tied"


def test_unequal_weights_and_widths(fitted, rng):
    x, truth = blobs(rng, [1500, 700, 300], 10, 14, [1, 0.5, 3])
    result = fitted(x, 3)
    assert agreement(result, truth) > 0.99
    assert result.covariances[:, 0, 0] == pytest.approx([1, 0.25, 9], rel=0.1)


@pytest.mark.parametrize("units", [[1, 1000], [1, 1], [1e-30, 1e30]])
def test_units_do_not_decide_the_labels(fitted, rng, units):
    truth = np.repeat([0, 1], 300)
    x = rng.standard_normal((600, 2)) + np.outer(truth, [8, 0])
    assert agreement(fitted(x * units, 2), truth) > 0.99


@pytest.mark.parametrize("kind", KINDS)
def test_gaps_do_not_shrink_the_variances(fitted, rng, kind):
    x, truth = plant(rng, *blobs(rng, [1500, 1500], 6, 12), 300, -10, 0.3)
    x[:, 1:][rng.uniform(size=(len(x), 5)) < 0.25] = np.nan
    result = fitted(x, 2, kind)
    assert agreement(result, truth) > 0.99
    assert np.einsum("kii->i", result.covariances) / 2 == pytest.approx(1, abs=0.1)


def test_binary_and_collinear_columns_make_no_groups(fitted, rng):
    x, truth = blobs(rng, [1000, 1000], 5)
    x = np.c_[x, rng.uniform(size=(2000, 2)) < [0.2, 0.5], x[:, 0] + x[:, 1]]
    result = fitted(x, 2)
    assert agreement(result, truth) > 0.98
    assert not result.fit.mixture.contaminant_weights.size


@pytest.mark.parametrize("kind", ["auto", *KINDS])
def test_more_features_than_rows(fitted, rng, kind):
    x, truth = plant(rng, *blobs(rng, [30, 30], 150, 14), 6, 3, 0.3)
    result = fitted(x @ rotation(rng, 150), 2, kind)
    assert agreement(result, truth) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_components_on_repeated_rows_do_not_collapse(fitted, rng, kind):
    truth = np.arange(90) % 3
    result = fitted(rng.standard_normal((3, 4))[truth], 3, kind)
    assert agreement(result, truth) == 1
    assert np.linalg.eigvalsh(result.fit.mixture.covariances).min() > 0


@pytest.mark.parametrize(("load", "bar"), [(load_iris, 0.88), (load_wine, 0.85)])
def test_classic_tables(fitted, load, bar):
    x, truth = load(return_X_y=True)
    assert agreement(fitted(x, 3), truth) > bar


@pytest.mark.parametrize("k", [3, "auto"])
def test_penguins(fitted, k):
    table = load_penguins().dropna(subset="body_mass_g")
    result = fitted(table.filter(regex="_mm$|_g$"), k)
    assert adjusted_rand_score(table.species, result.labels) > 0.93


@pytest.mark.parametrize(("eps", "attack"), [(0, "scatter"), (0.05, "scatter"), (0.1, "clump")])
@pytest.mark.parametrize("k", [1, 3])
def test_auto_finds_the_count_at_the_criterion_s_minimum(fitted, k, eps, attack):
    fit = fitted(mixture(1500, 10, k, 6, eps, attack).data, "auto").fit
    assert len(fit.mixture.weights) == k == fit.tried[fit.criterion.argmin()]
    assert fit.tried.max() > k


@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("name", HONEST)
def test_one_honest_population_of_any_shape_stays_whole(fitted, rng, name, d):
    fit = fitted(HONEST[name](rng, 1000, d)[0], "auto", "diag").fit
    assert len(fit.mixture.weights) == 1
    assert not fit.mixture.contaminant_weights.size


def test_junk_stays_within_the_budget(fitted):
    fit = fitted(mixture(1000, 20, 2, 8, 0.2, "scatter").data, 2, budget=0.15).fit
    assert fit.junk.sum() == 150


def test_more_clusters_than_distinct_rows(fitted):
    with pytest.raises(ValueError, match="n_clusters=4 is more than the 3 distinct rows"):
        fitted(np.tile(np.eye(3), (50, 1)), 4)


def test_too_many_features(fitted, rng):
    with pytest.raises(ValueError, match=r"at most 500 features.*501.*PCA scores"):
        fitted(rng.standard_normal((10, 501)), 2)


def test_a_contaminant_among_overlapping_populations_is_set_aside(fitted, rng):
    x, truth = plant(rng, *blobs(rng, [400, 400], 5, 3.5), 80, 0.5, 0.05)
    result = fitted(x, 2)
    assert agreement(result, truth) > 0.75
    assert (result.labels[truth < 0] == -1).all()


def test_populations_too_small_to_show_a_dip_come_before_a_contaminant(fitted, rng):
    x, truth = plant(rng, *blobs(rng, [100, 100], 4, 3.2), 20, -12, 0.2)
    assert agreement(fitted(x, 2), truth) > 0.7


def test_one_telling_column_among_many_is_found(fitted, rng):
    truth = np.arange(80) % 2
    x = rng.standard_normal((80, 300))
    x[:, 0] += 12 * truth
    assert agreement(fitted(x, 2), truth) == 1


def test_a_contaminant_that_just_fits_the_budget_goes_whatever_its_share_of_the_searched_rows(
    fitted,
):
    for seed in (5, 9):
        sample = mixture(6000, 3, 2, 8, 0.1, "clump", seed)
        result = fitted(sample.data, 2, "diag", budget=0.1)
        assert (result.labels[sample.labels < 0] == -1).mean() > 0.99


@pytest.mark.parametrize("count", [2, 60])
def test_no_component_is_spent_on_a_pair_or_on_scatter(fitted, rng, count):
    x, truth = blobs(rng, [150, 150], 4, 2.5)
    x, truth = plant(rng, x, truth, count, *((9, 0.01) if count == 2 else (0, 5)))
    assert agreement(fitted(x, 2), truth) > 0.45  # the true parameters give 0.62


def test_no_component_collapses_on_a_row_or_two(fitted):
    for seed in range(4):
        x, _ = blobs(np.random.default_rng(seed), [15, 15], 4)
        assert np.bincount(fitted(x, 4, "diag").labels).min() >= 3
