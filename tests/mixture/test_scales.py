"""Mixtures on skewed, heaped and nested populations, through the report."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import robust_nb as rn


def fit(x, k, **options):
    return rn.RobustReport(x, n_clusters=k, progress=False, **options)


def agreement(report, truth):
    return adjusted_rand_score(truth, report.mixture.labels.values[: len(truth)])


@pytest.fixture(scope="module")
def lognormal():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [300, 200, 100])
    z = rng.standard_normal((600, 4)) @ (np.eye(4) + 0.3) + 4.5 * np.eye(4)[truth]
    x = np.exp(0.6 * z)
    return x, truth, fit(x, 3)


def test_skewed_components_are_found_on_a_log_scale(lognormal):
    _, truth, report = lognormal
    assert agreement(report, truth) > 0.97
    assert all(name.startswith("log") for name in report.transforms.values)
    assert report.rejected.values.mean() < 0.01


def test_moments_stay_in_the_units_of_the_data(lognormal):
    x, truth, report = lognormal
    assert report.mixture.covariance_type == "full"
    for i in range(3):
        own = x[truth == i]
        assert report.mixture.means.values[i] == pytest.approx(own.mean(axis=0), rel=0.05)
        assert np.diag(report.mixture.covariances[i]) == pytest.approx(own.var(axis=0), rel=0.15)


def test_the_order_of_rows_and_columns_does_not_matter(lognormal, rng):
    x, _, report = lognormal
    order = rng.permutation(len(x))
    shuffled = fit(x[order, ::-1], 3)
    assert np.array_equal(shuffled.mixture.labels, report.mixture.labels.values[order])
    assert shuffled.score.values == pytest.approx(report.score.values[order])


def test_scales_that_the_user_names_are_kept(lognormal):
    names = fit(lognormal[0], 3, transform={"feature 0": None}).transforms.values
    assert names[0] == "linear" and names[1].startswith("log")
    assert set(fit(lognormal[0], 3, transform=None).transforms.values) == {"linear"}


def test_a_column_with_two_modes_is_not_taken_for_skewed(rng):
    truth = np.repeat([0, 1], [700, 300])
    report = fit(4 + rng.standard_normal((1000, 2)) + 5 * truth[:, None], "auto")
    assert set(report.transforms.values) == {"linear"}
    assert agreement(report, truth) > 0.98


def test_close_covariance_families_tell_the_wines_apart():
    x, truth = load_wine(return_X_y=True)
    assert agreement(fit(x, 3), truth) > 0.9


def test_a_heap_is_evidence_of_a_cluster_but_no_cluster_itself(rng, tmp_path):
    truth = np.repeat([0, 1], [300, 200])
    telling, idle = rng.uniform(1, 5, (2, 500))
    telling[rng.random(500) < np.where(truth, 0.98, 0.02)] = 0
    idle[rng.random(500) < 0.4] = 0
    x = np.c_[rng.standard_normal((500, 2)) + 2 * truth[:, None], telling, idle]
    report = fit(x, 2)
    assert agreement(report, truth) > 0.88  # the first two columns allow 0.7
    means = [x[truth == i].mean(axis=0) for i in (0, 1)]
    assert report.mixture.means.values == pytest.approx(np.array(means), abs=0.15)
    report.save(tmp_path / "fit.nc")
    applied = rn.RobustReport.load(tmp_path / "fit.nc").apply(x)
    assert np.array_equal(applied.cluster, report.mixture.labels)


def test_a_cell_is_judged_and_repaired_within_its_cluster(rng):
    truth = np.repeat([0, 1], 300)
    clean = np.exp(0.2 * rng.standard_normal((600, 6)) + 2.5 * truth[:, None])
    x = clean.copy()
    x[5, 2] = np.exp(2.5)  # ordinary for the other cluster
    report = fit(x, 2)
    assert np.argwhere(report.cells.flagged.values).tolist() == [[5, 2]]
    assert report.repair(fill="expected")[5, 2] == pytest.approx(1, rel=0.2)
    assert np.abs(report.explain(5).deviation.values).argmax() == 2


def test_the_subgroups_of_a_cluster_are_spared(rng):
    centres = np.array([[0, 0], [9, 0], [30, 0], [30, 9]])
    mode = np.repeat(np.arange(4), [300, 50, 250, 40])
    report = fit(rng.standard_normal((len(mode), 2)) + centres[mode], 2)
    assert agreement(report, mode // 2) > 0.98
    assert sorted(report.spared["size"]) == [40, 50]


def test_half_of_a_cluster_is_not_rejected_as_a_group(rng):
    centres = np.array([[0, 0], [40, 0], [40, 14]])
    mode = np.repeat(np.arange(3), [700, 180, 120])
    assert fit(rng.standard_normal((1000, 2)) + centres[mode], 2).rejected.values.mean() < 0.01


def test_a_small_population_outlives_a_split_of_a_large_one(rng):
    centres = np.array([[0, 0], [0, 5], [24, 0], [12, 0]])
    mode = np.repeat(np.arange(4), [200, 200, 400, 50])
    report = fit(rng.standard_normal((850, 2)) + centres[mode], 3)
    assert agreement(report, np.maximum(mode - 1, 0)) > 0.98


def test_a_few_rows_that_bunch_up_are_no_contaminant():
    x = np.random.default_rng(62).standard_normal((60, 2))
    assert not fit(x, "auto").rejected.values.any()


def test_a_derived_column_does_not_hide_the_clusters(rng):
    truth = np.repeat([0, 1], 100)
    x = rng.standard_normal((200, 5)) + 2.5 * truth[:, None]
    report = fit(np.c_[x, x.sum(axis=1)], "auto")
    assert agreement(report, truth) > 0.9
    assert report.mixture.covariance_type == "tied"


def test_a_wide_population_is_not_taken_for_strays(rng):
    truth = np.repeat(np.arange(3), [150, 35, 30])
    centres = np.array([[0, 0, 0, 0, 0], [-2, 4, 5, 0, -1], [1, -3, -1, 22, 9]])
    spreads = np.array([[1, 1, 1, 1, 1], [2, 2, 4, 1, 0.2], [1.3, 0.9, 1.1, 22, 8]])
    x = centres[truth] + spreads[truth] * rng.standard_normal((215, 5))
    labels = fit(x, 3).mixture.labels.values
    assert adjusted_rand_score(truth, labels) > 0.9
