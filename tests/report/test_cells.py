"""Bad cells: found, explained, left out of the estimates, and repaired."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def chain(rng, n, d):
    """Rows in which neighbouring columns have the correlation 0.9."""
    return rng.multivariate_normal(np.zeros(d), 0.9 ** np.abs(np.c_[:d] - np.r_[:d]), n)


@pytest.fixture
def probes(rng):
    values = 50 + 5 * rng.normal(size=(400, 1)) + rng.normal(size=(400, 6))
    table = pd.DataFrame(values, pd.Index(range(100, 500), name="id"), list("abcdef"))
    table = table.astype({"b": "float32"}).assign(f=table.f.round().astype("int16"), site="x")
    table.attrs["source"] = "probes"
    return table


@pytest.mark.parametrize(
    ("n", "d", "share", "error"), [(400, 20, 0.05, 0.3), (80, 400, 0.01, 0.58)]
)
def test_estimates_survive_bad_cells_in_most_rows(n, d, share, error, rng):
    truth = chain(rng, n, d)
    bad = rng.random((n, d)) < share
    report = rn.RobustReport(np.where(bad, rng.uniform(6, 9, (n, d)), truth))
    flagged = report.cells.flagged.values
    assert flagged[bad].mean() > 0.98
    assert flagged[~bad].mean() < 0.001
    assert not report.rejected.any()
    assert np.abs(report.mean - truth.mean(axis=0)).max() < 0.12
    # The true covariance would err by 0.22, and the columns' means by 0.67.
    assert np.median(np.abs(report.repair() - truth)[bad]) < error
    np.testing.assert_array_equal(np.isnan(report.clean()), flagged)
    assert any("too many to reject" in note for note in report.notes)


def test_cells_that_are_ordinary_in_their_column_are_found(rng):
    truth = 0.95 * rng.normal(size=(1000, 1)) + 0.3 * rng.normal(size=(1000, 20))
    bad = (np.abs(truth) > 1.3) & (rng.random(truth.shape) < 0.1)
    flagged = rn.RobustReport(np.where(bad, -truth, truth)).cells.flagged.values
    assert flagged[bad].mean() > 0.9
    assert flagged[~bad].mean() < 0.002


def test_heavy_tailed_columns_stay_clean(rng):
    assert rn.RobustReport(rng.standard_t(3, (2000, 10))).cells.flagged.mean() < 0.002


def test_a_group_and_a_noisy_row_get_no_invented_cells(rng):
    rows = rng.normal(size=(1000, 30))
    rows[:100] += 6
    rows[100] *= 6
    report = rn.RobustReport(rows)
    assert report.rejected[:101].all()
    assert not report.cells.flagged.any()


@pytest.mark.parametrize(
    ("factor", "hint"),
    [
        (10, "it is divided by 10"),
        (0.001, "it is multiplied by 1,000"),
        (-1, "its sign is changed"),
    ],
)
def test_a_slip_is_blamed_and_named(factor, hint, probes):
    truth = probes.loc[107, "c"]
    probes.loc[107, "c"] *= factor
    report = rn.RobustReport(probes)
    why, row = report.explain(107), report.to_dataframe().loc[107]
    assert why.flagged.values.tolist() == [False, False, True, False, False, False]
    assert (np.abs(why.expected - truth) < 6).all()
    assert why.hint.sel(feature="c") == row.hint == f"fits if {hint}"
    assert (row.leading_feature, row.observed) == ("c", truth * factor)
    assert row.expected == pytest.approx(truth, abs=3)
    assert "Bad cells in 1 rejected sample: c of 107 is" in repr(report)


def test_near_zero_no_slip_is_suggested(rng):
    rows = rng.normal(size=(300, 4))
    rows[0, 0] = 30
    assert not rn.RobustReport(rows).to_dataframe().hint[0]


def test_two_bad_cells_do_not_outvote_a_good_one(probes):
    rows = probes[["a", "c", "d", "e"]].assign(g=probes.a + 0.1 * np.sin(probes.index))
    rows = rows.assign(h=rows.a + 0.1 * np.cos(rows.index))
    rows.loc[107, ["g", "h"]] = 0
    why = rn.RobustReport(rows).explain(107)
    assert why.feature[why.flagged].values.tolist() == ["g", "h"]


def test_of_two_cells_that_explain_a_row_alike_the_stranger_is_blamed(rng):
    rows = rng.normal(size=(300, 1)) + 0.05 * rng.normal(size=(300, 2))
    rows[:2] = [[3, 0], [0, 3]]
    rows[2:4] = [[-3, 0], [0, -3]]
    flagged = rn.RobustReport(rows).cells.flagged.values[:4]
    np.testing.assert_array_equal(flagged, rows[:4] != 0)


def test_two_columns_that_are_equally_likely_are_both_named(rng):
    rows = rng.normal(size=(300, 1)) + 0.05 * rng.normal(size=(300, 2))
    rows[0] = [0.6, -0.5]
    report = rn.RobustReport(rows)
    row = report.to_dataframe().loc[0]
    other = ({"feature 0", "feature 1"} - {row.leading_feature}).pop()
    assert row.rejected
    assert row.hint == f"the bad cell could as well be in {other!r}"
    assert report.cells.probability[0].sum() == pytest.approx(1, abs=0.1)
    np.testing.assert_array_equal(report.repair(), rows)


@pytest.mark.parametrize(("share", "code"), [(0.04, -999), (0.6, 9999)])
def test_a_code_counts_as_missing(share, code, probes, rng):
    coded = rng.random(400) < share
    table = probes.assign(c=probes.c.mask(coded, code))
    report = rn.RobustReport(table)
    assert not report.rejected.any()
    np.testing.assert_array_equal(report.cells.flagged.sel(feature="c"), coded)
    assert report.mean.sel(feature="c") == pytest.approx(probes.c.mean(), abs=0.25)
    assert any(f"Took {code} for a missing-value code in 'c'" in note for note in report.notes)
    np.testing.assert_array_equal(report.clean().c.isna(), coded)


def test_a_slip_is_blamed_before_a_code_in_the_same_row(probes):
    probes.loc[100:110, "c"] = -9999
    probes.loc[103, "a"] *= 10
    worst = rn.RobustReport(probes).to_dataframe().loc[[103, 104]]
    assert worst.rejected.tolist() == [True, False]
    assert worst.leading_feature.tolist() == ["a", "c"]


def test_repair_keeps_the_type_and_never_changes_the_input(probes):
    damaged = probes.copy()
    damaged.loc[107, "f"] *= 10
    damaged.loc[108, "b"] *= -1
    damaged.loc[109, "a"] = np.nan
    before = damaged.copy()
    report = rn.RobustReport(damaged, cells="repair")
    assert not report.rejected.any()
    repaired = report.repair(missing=True)
    pd.testing.assert_frame_equal(repaired, probes, atol=4)
    assert repaired.attrs == probes.attrs
    assert (repaired != probes).sum().sum() <= 3
    assert report.repair().isna().sum().sum() == 1
    assert report.repair(fill="nan").isna().sum().sum() == 3
    pd.testing.assert_frame_equal(damaged, before)


def test_a_row_kept_on_request_keeps_its_cells(probes):
    probes.loc[107, "c"] *= 10
    report = rn.RobustReport(probes).refit(keep=[107])
    assert not report.cells.flagged.any()
    pd.testing.assert_frame_equal(report.clean(), probes)


def test_cells_of_a_lazy_grid_are_lazy_and_the_same(rng):
    values = chain(rng, 300, 12).reshape(300, 3, 4)
    values[5, 1, 2] += 9
    grid = xr.DataArray(values, dims=("time", "y", "x"))
    report = rn.RobustReport(grid.chunk(time=100), cells="repair")
    assert isinstance(report.cells.flagged.data, da.Array)
    assert isinstance(report.repair().data, da.Array)
    assert np.argwhere(report.cells.flagged.values).tolist() == [[5, 1, 2]]
    xr.testing.assert_allclose(report.repair(), rn.RobustReport(grid, cells="repair").repair())


def test_a_lone_spike_and_rows_of_one_value_get_notes(probes):
    table = probes.iloc[:, :5].astype(float).assign(dose=50.0)
    table.loc[107, "dose"] = 500
    table.loc[200:202] = 50.0
    notes = " ".join(rn.RobustReport(table).notes)
    assert "lone spike or two: 'dose'" in notes
    assert "3 samples with one value in every feature" in notes


@pytest.mark.parametrize("call", ["clean", "repair", "refit"])
def test_data_sorted_in_place_is_noticed(call, probes):
    report = rn.RobustReport(probes)
    probes.iloc[:] = probes.sort_values("a")
    with pytest.raises(ValueError, match="has changed since the fit"):
        getattr(report, call)()


@pytest.mark.parametrize("options", [{"cells": False}, {"model": "gaussian"}])
def test_repair_warns_if_the_fit_judged_no_cells(probes, options):
    probes.loc[103, "a"] *= 10
    report = rn.RobustReport(probes, **options)
    with pytest.warns(rn.RobustWarning, match="judged only whole samples"):
        assert report.repair().equals(probes)
    assert report.refit(cells="repair").repair().a.max() < 100


def test_notes_name_a_float32_code_and_a_column_of_nothing_else(probes):
    probes.loc[100:110, "b"] = np.float32(-99.9)
    notes = " ".join(rn.RobustReport(probes[["a", "b", "c"]].assign(dead=-999, month=9)).notes)
    assert "Took -99.9 for a missing-value code in 'b'" in notes
    assert "only value of 'dead' looks like a missing-value code, such as -999" in notes
    assert "tied" not in notes


def test_a_shift_in_a_third_of_a_column_gets_advice_that_works(probes):
    damaged = probes.assign(c=probes.c + np.where(np.arange(400) < 130, 700, 0))
    with pytest.warns(rn.RobustWarning, match='cells="repair"'):
        report = rn.RobustReport(damaged)
    followed = report.refit(cells="repair")
    assert followed.status == "converged"
    assert followed.mean.sel(feature="c") == pytest.approx(probes.c.mean(), abs=0.3)


@pytest.mark.parametrize("shape", [(60, 500), (300, 100)])
def test_heavy_tailed_cells_of_a_wide_table_cost_few_rows(shape, rng):
    lost = [rn.RobustReport(rng.standard_t(5, shape)).rejected.mean() for _ in range(3)]
    assert np.mean(lost) < 0.025


def test_many_rows_with_a_lost_sign_do_not_pass_for_a_subpopulation(rng):
    covariance = 0.1 * np.eye(20) + 0.9
    for _ in range(12):
        truth = rng.multivariate_normal(np.zeros(20), covariance, 1000)
        cell = (np.abs(truth) > 1.3) & (rng.random(truth.shape) < 0.1)
        flagged = rn.RobustReport(np.where(cell, -truth, truth)).cells.flagged.values
        assert flagged[cell].mean() > 0.85
