"""What the user knows about a column outranks the fit, wherever the fit is used."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import robust_nb as rn
from robust_nb import estimators

KNOWN = {"missing_values": {"pressure": [0]}, "valid_range": {"rate": (0, 100)}, "trusted": ["bmi"]}
RULED_OUT = [[row, 0] for row in range(40)] + [[50, 2]]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    values = [70, 30, 80] + [8, 4, 3] * (rng.normal(size=(400, 1)) + rng.normal(size=(400, 3)))
    table = pd.DataFrame(values, columns=["pressure", "bmi", "rate"])
    table.loc[:39, "pressure"], table.loc[50, "rate"], table.loc[60, "bmi"] = 0, 101, 300
    return table


def flagged(report):
    return np.argwhere(report.cells.flagged.values).tolist()


@pytest.mark.parametrize("options", [{}, {"cells": False}, {"n_clusters": 1}, {"given": "index"}])
def test_declared_cells_give_the_fit_that_gaps_give(table, options):
    report = rn.RobustReport(table, **KNOWN, **options)
    gaps = table.assign(pressure=table.pressure.replace(0, np.nan))
    gaps.loc[50, "rate"] = np.nan
    expected = rn.RobustReport(gaps, trusted=KNOWN["trusted"], **options)
    assert_allclose(report.mean, expected.mean)
    assert_allclose(report.score, expected.score)
    assert flagged(report) == RULED_OUT
    assert (report.cells.probability.values[:40, 0] == 1).all()
    assert report.repair().bmi.equals(table.bmi)


def test_they_survive_saving_and_reach_apply_and_refit(table, tmp_path):
    rn.RobustReport(table, **KNOWN).save(tmp_path / "report.nc")
    report = rn.RobustReport.load(tmp_path / "report.nc", data=table)
    assert np.argwhere(report.apply(table).flagged.values).tolist() == RULED_OUT
    assert flagged(report.refit(scale=True)) == RULED_OUT
    assert [60, 1] in flagged(report.refit(trusted=None))
    assert not report.refit(given="rate").cells.flagged.sel(feature="bmi").any()


def test_they_reach_a_lazy_dataset(table):
    report = rn.RobustReport(table.to_xarray().chunk(index=150), **KNOWN)
    assert flagged(report) == RULED_OUT
    assert_allclose(report.mean.to_dataarray(), rn.RobustReport(table, **KNOWN).mean)


@pytest.mark.parametrize("name", estimators.__all__)
def test_they_reach_the_estimators(name, table):
    fitted = getattr(estimators, name)(**KNOWN).fit(table)
    assert fitted.support_[:40].all()
    assert any("40 cells with a value named in missing_values" in note for note in fitted.notes_)


def test_an_integer_key_is_a_label_in_the_estimators_as_in_the_report(table):
    table.columns = [2, 0, 1]
    options = {"missing_values": {2: [0]}}
    fitted = estimators.FilterCovariance(transforms={1: "log"}, **options).fit(table)
    assert fitted.notes_ == rn.RobustReport(table, transform={1: "log"}, **options).notes


def test_none_and_trusted_switch_the_search_for_codes_off(table):
    table.loc[100:120, "bmi"] = -999
    for options in ({"missing_values": None}, {"missing_values": {"bmi": []}}, {"trusted": "bmi"}):
        assert not any("Took -999" in note for note in rn.RobustReport(table, **options).notes)
    assert any("Took -999" in n for n in rn.RobustReport(table, missing_values={"rate": 0}).notes)


def test_values_are_found_in_single_precision_and_in_a_dead_column(table):
    table = table[100:].assign(dead=-99.9, share=np.resize([0.05, 0.1], 300)).astype("float32")
    table.loc[100, "bmi"] = np.inf
    report = rn.RobustReport(table, missing_values=[-99.9, np.inf], valid_range={"share": (0, 0.1)})
    assert report.cells.flagged.sum("sample").values.tolist() == [0, 1, 0, 300, 0]
    assert report.clean().dead.isna().all()
    assert not report.rejected.any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"missing_values": {"presure": [0]}}, "'presure'.*Did you mean 'pressure'"),
        ({"valid_range": {"rat": (0, 1)}}, "valid_range names 'rat'"),
        ({"trusted": ["BMI"]}, "trusted names 'BMI'"),
        ({"valid_range": {"rate": (100, 0)}}, r"valid_range\['rate'\].*reversed"),
        ({"valid_range": {"rate": 100}}, r"valid_range\['rate'\].*not a range"),
        ({"missing_values": {"rate": ["NA"]}}, r"missing_values\['rate'\]"),
        ({"valid_range": (1000, None)}, "valid_range are missing"),
    ],
)
def test_a_mistake_in_an_option_is_named(options, message, table):
    with pytest.raises(ValueError, match=message):
        rn.RobustReport(table, **options)


def test_cf_attributes_count_in_packed_units_and_yield_to_the_option(table, tmp_path):
    data = table[["rate"]].to_xarray().assign(other=("index", np.cos(range(400))))
    data.rate.attrs["valid_range"] = np.array([-500, 500], "i2")
    data.rate.encoding = {"dtype": "i2", "scale_factor": 0.1, "add_offset": 50, "_FillValue": -999}
    data.to_netcdf(tmp_path / "packed.nc")
    report = rn.RobustReport(xr.load_dataset(tmp_path / "packed.nc"))
    assert flagged(report) == [[50, 0]]
    assert not any("valid range" in note for note in report.refit(valid_range={"rate": None}).notes)


def test_a_range_left_over_from_other_units_is_not_believed(table):
    field = xr.DataArray(table[100:].to_numpy(), attrs={"valid_min": 200.0}, name="warmth")
    with pytest.warns(rn.RobustWarning, match="Ignored the valid range.*'warmth'"):
        report = rn.RobustReport(field)
    assert_array_equal(report.mean, rn.RobustReport(field.drop_attrs()).mean)


@pytest.mark.parametrize("call", ["refit", "repair", "clean"])
def test_edited_labels_are_noticed(call, table):
    table["site"] = ["A", "B"] * 200
    report = rn.RobustReport(table, by="site", **KNOWN)
    table.loc[:49, "site"] = "A"
    with pytest.raises(ValueError, match="changed since the fit: 'site' has other values in 25"):
        getattr(report, call)()


def test_to_html_expands_the_home_folder(table, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    rn.RobustReport(table).to_html("~/page.html")
    assert (tmp_path / "page.html").stat().st_size
