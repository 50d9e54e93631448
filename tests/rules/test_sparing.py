"""Which groups are rejected, and which are kept as structure."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn
from robust_nb.core.filter.reasons import Sparing


def flat(rng, n=1500, d=5):
    """Rows of variance 1 that are clearly not Gaussian."""
    return rng.uniform(-(3**0.5), 3**0.5, (n, d))


def shifted(rows, *groups):
    """Move consecutive groups, each given as its size and its shift, along columns of their own."""
    start = 0
    for column, (size, shift) in enumerate(groups):
        rows[start : start + size, column] += shift
        start += size
    return rows


def test_a_clear_group_goes(rng):
    report = rn.RobustReport(shifted(flat(rng), (120, 8)))
    assert report.rejected.values.tolist() == [True] * 120 + [False] * 1380
    assert not report.spared.sizes["group"]


def test_a_near_group_is_spared_and_can_be_dropped(rng):
    report = rn.RobustReport(shifted(flat(rng), (150, 4)))
    assert not report.rejected.any()
    assert report.spared.reason.values.tolist() == [Sparing.WEAK]
    members = report.to_dataframe().spared.to_numpy() == 0
    assert members[:150].mean() > 0.95 > 0.01 > members[150:].mean()
    assert any("drop_spared=True" in note for note in report.notes)
    again = report.refit(drop_spared=True)
    np.testing.assert_array_equal(again.rejected, members)
    assert not any("drop_spared" in note for note in again.notes)
    with pytest.raises(ValueError, match="there are 1 spared groups"):
        report.refit(drop_spared=[1])
    with pytest.raises(ValueError, match="drop_spared holds False"):
        report.refit(drop_spared=[False])
    np.testing.assert_array_equal(report.refit(drop_spared=np.True_).rejected, members)


def test_a_large_group_needs_more_than_a_small_one(rng):
    assert rn.RobustReport(shifted(flat(rng), (120, 8))).rejected[:120].all()
    assert not rn.RobustReport(shifted(flat(rng), (360, 8))).rejected.any()


def test_a_group_is_spared_if_its_cut_would_take_a_spared_one(rng):
    rows = flat(rng)
    rows[:450, 0] += 22
    rows[450:570, 0] += 8
    report = rn.RobustReport(rows, transform=None)
    assert not report.rejected.any()
    assert report.status == "converged"


def test_beside_a_gaussian_body_a_near_group_goes(rng):
    report = rn.RobustReport(shifted(rng.normal(size=(3000, 5)), (600, 5.5)))
    assert report.rejected[:600].mean() > 0.97


def test_a_faint_subpopulation_does_not_excuse_a_clear_group(rng):
    rejected = rn.RobustReport(shifted(flat(rng), (120, 6), (500, 4.3))).rejected.values
    assert np.flatnonzero(rejected).tolist() == list(range(120))


def test_a_group_beside_its_peer_needs_more_than_one_alone(rng):
    assert rn.RobustReport(shifted(flat(rng), (120, 5.8))).rejected[:120].all()
    assert not rn.RobustReport(shifted(flat(rng), (120, 5.8), (120, 5.8))).rejected.any()


def test_the_groups_of_a_table_with_much_structure_are_spared_as_many(rng):
    report = rn.RobustReport(shifted(flat(rng), (120, 6), (450, 6)))
    assert not report.rejected.any()
    assert set(report.spared.reason.values) == {Sparing.MANY}


def test_distant_groups_are_spared_among_their_like_but_not_an_odd_one(rng):
    rows = shifted(flat(rng, 2000, 8), *[(130, 12)] * 6, (100, 60))
    rejected = rn.RobustReport(rows, cells=False).rejected.values
    assert np.flatnonzero(rejected).tolist() == list(range(780, 880))


def topics(rng, shares, n=800, d=30):
    centres = 3 * rng.normal(size=(len(shares), d))
    return centres[rng.choice(len(shares), n, p=shares)] + rng.normal(size=(n, d))


def test_a_small_class_as_far_off_as_the_large_ones_stays(rng):
    rows = topics(rng, [0.4, 0.25, 0.2, 0.1, 0.05])
    assert rn.RobustReport(rows).rejected.mean() < 0.01


def test_a_group_apart_only_where_the_rest_hardly_vary_stays(rng):
    rows = flat(rng)
    rows[:, 0] = rows[:, 1] + 0.02 * rows[:, 0]
    rows[:120, 0] += 0.5
    report = rn.RobustReport(rows)
    assert not report.rejected.any()
    assert report.spared["size"].values.tolist() == [120]


def test_a_far_fifth_beside_other_structure_stays(rng):
    rows = shifted(flat(rng), (320, 14), (500, 6))
    assert rn.RobustReport(rows).rejected.mean() < 0.01


def test_a_group_too_small_to_hide_itself_goes_although_its_rows_agree(rng):
    rows = flat(rng, 2000)
    rows[:40] = 0.3 * rows[:40] + 12
    report = rn.RobustReport(rows)
    assert np.flatnonzero(report.rejected).tolist() == list(range(40))
    assert report.groups.stage.values.tolist() == ["filter"]


@pytest.mark.parametrize("count", [24, 29, 30, 45])
def test_three_like_rows_off_a_power_law_go_from_a_small_table(count, rng):
    size = rng.normal(0, 3, count)
    rows = np.exp(np.c_[size, 0.75 * size + 0.4 * rng.normal(size=count)])
    rows[:3] = np.exp([6, -1] + 0.3 * rng.normal(size=(3, 2)))
    rejected = rn.RobustReport(rows).rejected.values
    assert rejected[:3].all()
    assert rejected[3:].sum() <= 1


def test_a_mark_on_some_images_of_one_label_is_found(rng):
    label = np.repeat(np.arange(4), 200)
    images = rng.normal(4, 6, (4, 12))[label] + 3 * rng.normal(size=(800, 12))
    images[:200, :2], images[200:, :2] = -1, rng.uniform(-8, 20, (600, 2))
    images[:30, :2] = 16
    rejected = rn.RobustReport(np.clip(images.round(), 0, 16), by=label).rejected.values
    assert rejected[:30].all()
    assert rejected[30:].mean() < 0.01


def test_the_rows_of_a_category_are_spared(rng):
    rows = shifted(flat(rng), (120, 9))
    kind = np.where(np.arange(1500) < 120, 3, rng.integers(0, 3, 1500))
    report = rn.RobustReport(np.c_[rows, kind])
    assert not report.rejected.any()
    assert report.spared.reason.values.tolist() == [Sparing.LEVEL]


def test_values_between_a_categorys_levels_excuse_nothing(rng):
    rows = shifted(flat(rng), (120, 9))
    kind = np.where(np.arange(1500) < 120, 0.37, rng.integers(0, 2, 1500))
    assert rn.RobustReport(np.c_[rows, kind]).rejected[:120].all()


def test_a_group_that_only_a_logarithm_sets_apart_is_spared(rng):
    amounts = np.exp(np.r_[rng.uniform(-7, -6, 120), rng.uniform(-1.5, 1.5, 1380)])
    report = rn.RobustReport(np.c_[amounts, flat(rng, d=3)])
    assert report.transforms[0] == "log"
    assert not report.rejected.any()


@pytest.mark.parametrize("size", [100, 450])
def test_a_group_is_matched_to_a_set_aside_label(size, rng):
    table = pd.DataFrame(shifted(flat(rng), (size, 9)))
    table["batch"] = np.where(np.arange(1500) < size, "late", rng.choice(["a", "b"], 1500))
    report = rn.RobustReport(table)
    groups = report.groups if size == 100 else report.spared
    assert groups["match"].values.tolist() == ["batch = 'late'"]
    assert any(f"Of the {size} samples" in n and "batch = 'late'" in n for n in report.notes)
    np.testing.assert_array_equal(rn.RobustReport(table.iloc[:, :5]).rejected, report.rejected)
    followed = report.refit(by="batch")
    assert not followed.rejected.any()
    assert not followed.spared.sizes["group"]
