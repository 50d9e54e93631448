"""Levels of `by` as populations: their own shapes, wrong labels, and a level in another unit."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn
from tests.report.test_everyday import linked


@pytest.fixture
def sites(rng):
    """The columns rise together at one site, and against each other at the next."""
    rows = linked(rng, 930, 4, 0.97)
    site = np.repeat(["with", "against", "far", "small"], [300, 300, 300, 30])
    rows[site == "against"] *= [1, -1, 1, -1]
    rows[site == "far"] += 20
    return pd.DataFrame(rows, columns=list("abcd")).assign(site=site)


def test_each_level_has_its_own_correlations(sites):
    sites.loc[0, list("abcd")] = [1.5, -1.5, 1.5, -1.5]
    report = rn.RobustReport(sites, by="site")
    assert report.rejected[0]
    assert report.rejected[1:].mean() < 0.01
    assert report.to_dataframe().hint[0] == "the sample fits site = 'against'"


def test_a_wrong_label_is_named_and_no_cell_is_rewritten(sites, tmp_path):
    sites.loc[[600, 601], "site"] = "with"
    sites.loc[602, "site"] = "small"
    report = rn.RobustReport(sites, by="site")
    assert set(report.to_dataframe().hint[600:603]) == {"the sample fits site = 'far'"}
    assert "the sample fits site = 'far'" in report.explain(600).hint
    pd.testing.assert_frame_equal(report.repair()[600:603], sites[600:603])
    report.save(tmp_path / "report.nc")
    xr.testing.assert_identical(
        rn.RobustReport.load(tmp_path / "report.nc").apply(sites), report.apply(sites)
    )
    report.to_html(tmp_path / "page.html")
    assert "fits site =" not in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_group_within_one_level_is_found(rng):
    rows, label = rng.normal(size=(2000, 30)), np.arange(2000) // 200
    rows += 3 * rng.normal(size=(10, 30))[label]
    poisoned = np.flatnonzero(label == 3)[:30]
    rows[poisoned] += 8 / np.sqrt(30)
    rejected = rn.RobustReport(rows, by=label).rejected.values
    assert rejected[poisoned].mean() > 0.9
    assert np.delete(rejected, poisoned).mean() < 0.005


def test_an_unseen_level_is_judged_among_all_rows(sites):
    new = sites[:20].assign(site="new")
    new.loc[0, "a"] = 1e4
    assert np.flatnonzero(rn.RobustReport(sites, by="site").apply(new).rejected).tolist() == [0]


@pytest.mark.parametrize("between", [0, 0.03])
def test_a_clinic_in_pounds_is_not_excused(between, rng):
    clinic = np.arange(1000) // 100
    logs = 0.15 * linked(rng, 1000, 3, 0.7) + rng.normal(0, between, (10, 3))[clinic]
    truth = pd.DataFrame(np.exp(logs) * [75, 90, 100], columns=["weight", "waist", "hips"]).round(1)
    table = truth.assign(weight=(truth.weight * np.where(clinic == 0, 2.20462, 1)).round(2))
    report = rn.RobustReport(table, by=clinic)
    assert report.rejected[:100].mean() > 0.95
    assert report.rejected[100:].mean() < 0.01
    assert (report.repair().weight == truth.weight)[:100].mean() > 0.9


def test_one_of_two_levels_is_not_taken_for_another_unit(rng):
    size = np.repeat(["small", "large"], [600, 300])
    price = np.where(size == "small", 10, 25.4) * np.exp(0.05 * rng.normal(size=900))
    table = pd.DataFrame({"price": price.round(2), "wait": rng.normal(9, 1, 900), "size": size})
    assert rn.RobustReport(table, by="size").rejected.mean() < 0.01


def test_small_levels_borrow_the_evidence_of_the_whole_table():
    sites, caught = np.arange(1_200) // 60, []
    for seed in range(3):
        rows = np.random.default_rng(seed).normal(size=(1_200, 3))
        rows[np.arange(50, 1_200, 100), np.arange(12) % 3] = 8 * (-1) ** np.arange(12)
        rejected = rn.RobustReport(rows + 3 * sites[:, None], by=sites).rejected.values
        caught.append(rejected[50::100].mean())
        assert np.delete(rejected, np.s_[50::100]).mean() < 0.005
    assert np.mean(caught) > 0.85
