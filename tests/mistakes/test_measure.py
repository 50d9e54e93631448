"""The verdict, the score, the p-value and the cells' chances tell one story."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import robust_nb as rn
from tests.report.test_everyday import linked


@pytest.mark.parametrize("attack", ["tight_cluster", "paper_isotropic", "inflated"])
def test_rejected_rows_have_small_p_values_and_the_order_of_their_scores(attack):
    data = rn.datasets.draw(attack, 2000, 20, 0.1).data
    found = rn.RobustReport(data).apply(data)
    assert found.rejected.sum() > 100
    assert found.p_value[found.rejected].max() < 0.01
    assert (np.diff(found.p_value.values[np.argsort(found.score.values)]) <= 1e-12).all()


def test_chances_keep_their_order_near_one(rng):
    rows = linked(rng, 500, 5, 0.5)
    rows[:5, 2] = [8, 15, 100, 1e4, 1e5]
    chances = rn.RobustReport(rows).cells.probability.values
    assert 0.9 < chances[0, 2] < chances[1, 2] < chances[2, 2] < chances[3, 2] < chances[4, 2] < 1
    assert np.delete(chances, 2, axis=1).max() < 0.5


def test_chances_are_about_right(rng):
    rows, wrong = linked(rng, 4000, 6, 0.7), np.zeros((4000, 6), dtype=bool)
    wrong[np.arange(400), rng.integers(6, size=400)] = True
    rows[wrong] = 1.5 * rng.standard_cauchy(400)
    chances = rn.RobustReport(rows).cells.probability.values
    assert wrong[chances > 0.9].mean() > 0.97
    assert wrong[(chances > 0.3) & (chances < 0.9)].mean() > 0.5
    assert wrong[chances < 0.01].mean() < 0.015


def test_a_gap_has_no_chance_and_a_code_is_sure(rng):
    rows = 50 + linked(rng, 300, 4, 0.5)
    rows[0, 0], rows[1:9, 1] = np.nan, -999
    chances = rn.RobustReport(rows).cells.probability.values
    assert np.argwhere(np.isnan(chances)).tolist() == [[0, 0]]
    assert (chances[1:9, 1] == 1).all()


def test_a_few_like_cells_do_not_pass_for_a_long_tail(rng):
    rows = rng.normal(size=(400, 5))
    rows[:12, 0] = rng.choice([-1, 1], 12) * rng.uniform(6, 8, 12)
    assert rn.RobustReport(rows).rejected[:12].mean() > 0.9


def test_a_rare_class_is_kept_but_ranks_high(rng):
    rows = rng.lognormal(sigma=0.8, size=(2000, 6))
    rows[:100] *= 2.5
    report, rare = rn.RobustReport(rows), np.arange(2000) < 100
    assert report.rejected.mean() < 0.01
    assert roc_auc_score(rare, report.score) > 0.7
    assert roc_auc_score(rare, report.distance) > 0.75


def test_a_reference_with_many_bad_cells_tolerates_none_in_new_rows(rng):
    rows = linked(rng, 700, 8, 0.5)
    rows[:500] = np.where(rng.random((500, 8)) < 0.05, rng.normal(0, 200, (500, 8)), rows[:500])
    rows[500:600, 0] += 1000
    report = rn.RobustReport(rows[:500])
    assert report.rejected.mean() < 0.02
    found = report.apply(rows[500:])
    assert found.rejected[:100].all()
    assert (found.p_value[100:] < 0.01).mean() < 0.05
    asked = report.refit(cells="repair").apply(rows[500:600])
    assert asked.rejected.mean() < 0.05
    assert asked.flagged[:, 0].all()


def test_a_trusted_cell_counts_in_the_estimates_under_repair(rng):
    rows = linked(rng, 300, 4, 0.5)
    rows[0] = [3.2, 0, 0, 0]
    rows[1:30, 0] = rng.choice([-1, 1], 29) * rng.uniform(2, 4, 29)
    report = rn.RobustReport(rows, trusted=[0], cells="repair")
    assert not report.cells.flagged[:, 0].any()
    assert not report.rejected[0]
    assert report.mean[0] == pytest.approx(rows[~report.rejected.values, 0].mean())


@pytest.mark.parametrize("shape", [(500, 5), (2_000, 10), (5_000, 40)])
def test_a_gaussian_table_learns_no_tail_that_excuses_a_bad_cell(shape, rng):
    report = rn.RobustReport(rng.normal(size=shape))
    new = rng.normal(size=(50, shape[1]))
    new[:, 0] = 9
    assert report.apply(new).rejected.all()
