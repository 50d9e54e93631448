import numpy as np
import pytest

import robust_nb as rn
from tests.gaussian.attacks import attacked, over_oracle, with_gaps


def fit(x, **options):
    return rn.RobustReport(x, **{"model": "gaussian", "progress": False} | options)


def error(report, x, bad):
    d = x.shape[1]
    return over_oracle(report.mean.values[:d], report.covariance.values[:d, :d], x, bad)


def assert_reproduced(report, x):
    np.testing.assert_array_equal(report.apply(x).rejected.values, report.rejected.values)


@pytest.mark.parametrize("name", ["shifted", "spike", "pair", "three_shifts", "flat"])
def test_overlapping_groups_are_trimmed(name):
    x, bad = attacked(name)
    report = fit(x)
    assert over_oracle(x.mean(axis=0), np.cov(x.T), x, bad) > 2.5
    assert error(report, x, bad) < 1.5
    assert report.rejected.values[~bad].mean() < 0.07
    assert report.status == "converged"
    assert all("Gaussian" in r or "far" in r or "group" in r for r in report.groups.reason.values)
    assert_reproduced(report, x)


def test_a_faint_spike_is_found_in_fifty_dimensions():
    x, bad = attacked("spike", n=10_000, d=50)
    assert fit(x).rejected.values[bad].mean() > 0.98


def test_a_one_sided_group_costs_the_other_tail_nothing():
    x = np.random.default_rng(0).standard_normal((4000, 5))
    x[:400, 0] += 3
    rejected = fit(x).rejected.values
    assert rejected[:400].mean() > 0.75
    assert not rejected[x[:, 0] < 0].any()


def test_a_group_at_the_centre_of_one_line_costs_no_tails():
    x, bad = attacked("central", eps=0.2)
    assert fit(x).rejected.values[~bad].mean() < 0.01


def test_the_honest_tail_is_put_back():
    x = np.random.default_rng(0).standard_normal((60_000, 2))
    x[:6000, 0] = np.random.default_rng(1).normal(2, 0.05, 6000)
    report = fit(x)
    kept = x[~report.rejected.values, 0]
    assert kept.mean() < -0.05
    assert kept.var() < 0.9
    assert abs(report.mean.values[0]) < 0.02
    assert abs(report.covariance.values[0, 0] - 1) < 0.03
    assert any("corrected" in note for note in report.notes)


@pytest.mark.parametrize("shape", [(32, 10), (100, 10), (60, 1), (300, 100), (3000, 30)])
def test_clean_tables_are_left_alone(shape):
    tables = np.random.default_rng(0).standard_normal((4, *shape))
    reports = [fit(x) for x in tables]
    assert np.mean([report.rejected.values for report in reports]) < 0.005
    assert {report.status for report in reports} == {"converged"}
    assert not any("corrected" in note for report in reports for note in report.notes)


def test_gaps_alone_are_no_contamination():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((4000, 10)) @ rng.standard_normal((10, 10))
    x[:800] = with_gaps(x[:800], 0.6)
    report = fit(x)
    assert report.rejected.values.mean() < 0.002
    assert report.status == "converged"


@pytest.mark.parametrize("name", ["shifted", "spike"])
def test_groups_are_trimmed_through_gaps(name):
    x, bad = attacked(name)
    holed = with_gaps(x, 0.03)
    report = fit(holed)
    assert error(report, x, bad) < 1.7
    assert report.status == "converged"
    assert_reproduced(report, holed)


def test_rows_that_gaps_draw_to_the_centre_are_spared():
    x, bad = attacked("flat")
    report = fit(x)
    sparse = np.full((1, x.shape[1]), np.nan)
    sparse[0, 0] = 0.0
    assert report.rejected.values[bad].all()
    assert not report.apply(sparse).rejected.values.any()


@pytest.mark.parametrize("gaps", [0, 0.01])
def test_tied_constant_and_collinear_columns_hide_nothing(gaps):
    x, bad = attacked("shifted")
    coin = np.random.default_rng(1).random(len(x)) < 0.2
    table = with_gaps(np.c_[x, coin, np.full(len(x), 0.1), x[:, 0] - 2 * x[:, 1]], gaps)
    report = fit(table)
    assert error(report, x, bad) < 1.6
    assert report.rejected.values[~bad & coin].mean() < 0.07
    assert report.covariance.values[-2, -2] == pytest.approx(0, abs=1e-12)
    assert_reproduced(report, table)


def test_one_column():
    x = np.random.default_rng(0).standard_normal((5000, 1))
    x[:500] += 3
    report = fit(x)
    assert abs(report.mean.values[0]) < 0.08
    assert abs(report.covariance.values[0, 0] - 1) < 0.12


@pytest.mark.parametrize(
    ("shape", "words"), [((40, 200), "3 samples a feature"), ((200, 40), "10 samples a feature")]
)
def test_a_skipped_test_is_noted(shape, words):
    x = np.random.default_rng(0).standard_normal(shape)
    x[:3] += 10
    report = fit(x)
    assert np.flatnonzero(report.rejected.values).tolist() == [0, 1, 2]
    assert any("skipped" in note and words in note for note in report.notes)


def test_a_table_of_tied_columns_is_noted():
    report = fit(np.random.default_rng(0).integers(0, 3, (500, 4)))
    assert not report.rejected.values.any()
    assert any("every feature is tied" in note for note in report.notes)


def test_the_budget_holds():
    x, bad = attacked("shifted")
    with pytest.warns(UserWarning, match="budget"):
        report = fit(x, max_contamination=0.05)
    assert report.status == "budget"
    assert 190 <= report.rejected.values.sum() <= 200
    assert bad[report.rejected.values].mean() > 0.9
    assert_reproduced(report, x)


def test_clusters_that_touch_lose_nothing():
    x = np.random.default_rng(0).standard_normal((8000, 4))
    x[:4000, 0] += 3.5
    report = fit(x, n_clusters=2)
    assert report.rejected.values.mean() < 0.005
    assert report.status == "converged"


def test_a_group_that_overlaps_one_cluster_is_trimmed():
    x = np.random.default_rng(0).standard_normal((8000, 6))
    x[:4000, 0] += 12
    x[:400, 1] += 3
    report = fit(x, n_clusters=2)
    assert report.rejected.values[:400].mean() > 0.7
    assert report.rejected.values[4000:].mean() < 0.005
    assert np.abs(report.mixture.means.values[:, 1]).max() < 0.08
    assert_reproduced(report, x)


@pytest.mark.parametrize("name", ["shifted", "flat"])
def test_the_cuts_survive_saving(name, tmp_path):
    x, _ = attacked(name)
    report = fit(x)
    report.save(tmp_path / "report.nc")
    loaded = rn.RobustReport.load(tmp_path / "report.nc")
    np.testing.assert_array_equal(loaded.apply(x).rejected.values, report.rejected.values)


def test_finely_rounded_columns_get_the_tail_tests():
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    rows[:300, 0] += 3
    report = rn.RobustReport(rows.round(2), model="gaussian")
    assert abs(report.mean[0]) < 0.1
