"""The limits for tails, and the tests for gross rows, far rows and exact relations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import robust_nb as rn
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.gaussian.fitting import dense_gaussian
from robust_nb.core.robust_scale import sorted_columns
from robust_nb.core.rules.auto.far import hotelling_limit
from robust_nb.core.rules.auto.tails import tail_limits
from robust_nb.rows import Moments


@pytest.mark.parametrize("freedom", [3, 6, 1e6])
def test_a_tail_limit_is_the_quantile_of_the_law(freedom, rng):
    sizes = sorted_columns(np.abs(rng.standard_t(freedom, (50_000, 1))))
    limit = tail_limits(sizes, 1, 0.001, 0.0)[0]
    assert limit == pytest.approx(stats.t.isf(0.0005, freedom), rel=0.15)


def test_detached_outliers_do_not_widen_a_tail_limit(rng):
    sizes = np.abs(rng.normal(size=(5000, 1)))
    sizes[:600] += 60
    assert tail_limits(sorted_columns(sizes), 1, 0.001, 0.0)[0] < 4.5


def test_short_columns_share_their_tail_unless_they_really_differ(rng):
    assert tail_limits(sorted_columns(np.abs(rng.normal(size=(60, 200)))), 1, 1e-5, 0).max() < 9
    mixed = np.abs(np.c_[rng.normal(size=(4000, 5)), rng.standard_t(3, (4000, 5))])
    limits = tail_limits(sorted_columns(mixed), 1, 1e-4, 0.0)
    assert 2 * limits[:5].max() < limits[5:].min()


def test_hotellings_limit_holds_its_chance(rng):
    rows = rng.normal(size=(4000, 21, 5))
    centred = rows - rows[:, :20].mean(axis=1, keepdims=True)
    covariances = centred[:, :20].swapaxes(1, 2) @ centred[:, :20] / 19
    squares = np.einsum("ni,nij,nj->n", centred[:, 20], np.linalg.inv(covariances), centred[:, 20])
    assert np.mean(squares > hotelling_limit(20, 5, 0.05) ** 2) == pytest.approx(0.05, abs=0.012)


def test_gross_rows_cost_the_others_no_digits(rng):
    rows = rng.normal(size=(300, 4))
    rows[:20] *= 1e40
    report = rn.RobustReport(rows)
    assert report.groups.reason.values.tolist() == [Reason.GROSS]
    np.testing.assert_allclose(report.covariance, np.cov(rows[20:].T), rtol=1e-9)


def test_far_rows_on_a_groups_side_are_not_counted_with_it(rng):
    rows = rng.normal(size=(1000, 5))
    rows[:100] += 4
    rows[100] += 60
    reasons = rn.RobustReport(rows).to_dataframe().reason
    assert (reasons[0], reasons[100]) == (Reason.SHIFTED_GROUP, Reason.FAR)


def test_a_few_rows_far_out_in_one_column_do_not_hide_each_other(rng):
    rows = rng.normal(size=(40, 2))
    rows[:7, 0] += 12
    assert np.flatnonzero(rn.RobustReport(rows).rejected).tolist() == list(range(7))


def test_a_pair_that_breaks_a_correlation_does_not_hide_itself(rng):
    rows = rng.normal(size=(60, 1)) + 0.15 * rng.normal(size=(60, 10))
    rows[:3] += np.tile([1, -1], 5)
    assert np.flatnonzero(rn.RobustReport(rows).rejected).tolist() == [0, 1, 2]


def test_a_wrong_total_of_skewed_amounts_is_found_and_its_terms_blamed(rng):
    goods, freight = np.exp(rng.normal([[5], [3]], [[1], [0.8]], (2, 800))).round(2)
    total = goods + freight + rng.choice([0, 0.01, -0.01], 800, p=[0.9, 0.05, 0.05])
    total[:6] += 2
    table = pd.DataFrame({"goods": goods, "freight": freight, "total": total})
    found = rn.RobustReport(table.assign(other=rng.normal(size=800)).round(2)).to_dataframe()
    assert found.rejected[:6].all()
    assert found.rejected[6:].mean() < 0.025
    breaches = found[found.reason == Reason.RELATION]
    assert 3 <= len(breaches) == len(breaches.loc[:5])
    assert "other" not in set(breaches.leading_feature)
    np.testing.assert_allclose((breaches.observed - breaches.expected).abs(), 2, atol=0.03)
    assert breaches.hint.str.contains("could as well be").all()


def test_the_score_passes_through_one_without_a_jump(rng):
    report = rn.RobustReport(rng.normal(size=(500, 3)))
    score = report.apply(np.linspace(0, 6, 600)[:, None] * np.ones(3)).score.values
    assert score[0] < 0.4 < 2 < score[-1]
    assert np.abs(np.diff(score)).max() < 0.03


@pytest.mark.parametrize("shape", [(20, 500), (30, 2000), (100, 1000)])
def test_a_clean_wide_table_loses_no_row(shape):
    assert not rn.RobustReport(rn.datasets.draw("clean", *shape, 0.1).data).rejected.any()


def test_the_quick_view_of_a_large_table_agrees_with_exact_algebra(rng):
    rows = rng.normal(size=(6000, 60)) @ (np.eye(60) + 0.2)
    gaussian = dense_gaussian(Moments.of(rows))
    centred, precision = rows - rows.mean(axis=0), np.linalg.inv(np.cov(rows.T))
    view = gaussian.cell_view(rows)
    assert view.cell_deviations.dtype == np.float32
    squares = np.sum(centred @ precision * centred, axis=1)
    np.testing.assert_allclose(view.squared_distance, squares, rtol=1e-4)
    deviations = centred @ precision / np.sqrt(np.diag(precision))
    np.testing.assert_allclose(view.cell_deviations, deviations, atol=1e-4)
