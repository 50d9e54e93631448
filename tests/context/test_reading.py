"""`by=` and `given=` in every form give the same context."""

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from robust_nb.labelled import read
from robust_nb.labelled.context import UNSEEN, align_in_context, choices, read_in_context

N = 48
DAYS = pd.date_range("2020-01-01", periods=N, freq="10D", name="day")
SINCE_1970 = 18_262 + 10.0 * np.arange(N)
SITES = np.tile(["north", "east", "west"], N // 3)
CODES = np.tile([1.0, 0.0, 2.0], N // 3)
LOAD = np.linspace(0, 1, N)
TABLE = pd.DataFrame({"site": SITES, "load": LOAD, "a": LOAD**2, "b": -LOAD}, DAYS)


def context(data=TABLE, **arguments):
    return read_in_context(data, **arguments)[1]


@pytest.mark.parametrize(
    "by",
    [
        "site",
        ["site"],
        SITES,
        list(SITES),
        pd.Categorical(SITES),
        TABLE.site,
        TABLE.site[::-1],
        TABLE[["site"]],
        pd.Series(SITES),
        pl.Series(SITES),
        TABLE.site.to_xarray()[::-1],
        {"site": SITES},
        CODES.astype(int).tolist(),
    ],
)
def test_forms_of_by(by):
    np.testing.assert_array_equal(context(by=by).values[:, 0], CODES)


@pytest.mark.parametrize(
    "data",
    [
        TABLE,
        TABLE.reset_index(),
        TABLE.set_index("site", append=True),
        TABLE.reset_index().astype({"day": str}),
        TABLE.reset_index().assign(day=DAYS.date),
        TABLE.tz_localize("Europe/Oslo"),
        TABLE.to_period("D"),
        TABLE.to_xarray(),
        TABLE.to_xarray().chunk(day=10),
        TABLE.to_xarray().set_coords("site").to_dataarray().T,
        pl.DataFrame({"day": DAYS.to_numpy(), **TABLE.to_dict("list")}),
    ],
)
def test_named_columns_are_context_and_not_features(data):
    table, found = read_in_context(data, by=["site", "day.month"], given=["day", "load"])
    expected = np.c_[CODES, DAYS.month - 1, SINCE_1970, LOAD]
    np.testing.assert_array_equal(found.values, expected)
    np.testing.assert_array_equal(table.values, TABLE[["a", "b"]])
    np.testing.assert_array_equal(table.layout.align(data).values, table.values)
    again, same = align_in_context(table.layout, found, data)
    np.testing.assert_array_equal(same.values, expected)
    assert not any("load" in note for note in again.notes)


def test_arrays_of_covariates():
    both = np.c_[LOAD, LOAD**3]
    for given in (both, both.tolist(), [LOAD, LOAD**3], da.from_array(both)):
        np.testing.assert_array_equal(context(np.ones((N, 2)), given=given).values, both)


def test_several_sample_dimensions():
    field = xr.DataArray(np.ones((2, N, 3)), {"day": DAYS}, ("member", "day", "x"))
    found = context(field, sample_dim=["member", "day"], by="member", given=field.day)
    np.testing.assert_array_equal(found.values, np.c_[np.repeat([0, 1], N), np.tile(SINCE_1970, 2)])


@pytest.mark.parametrize(("calendar", "year"), [("360_day", 360), ("noleap", 365)])
def test_model_calendars(calendar, year):
    time = xr.date_range("1971-01-01", periods=25, freq="MS", calendar=calendar, use_cftime=True)
    field = xr.DataArray(np.ones((25, 2)), {"time": time}, ("time", "x"))
    found = context(field, by="time.season", given="time")
    season, days = found.covariates
    assert season.levels == ("DJF", "JJA", "MAM", "SON")
    assert days.year == year
    np.testing.assert_array_equal(found.values[::12, 1], [year, 2 * year, 3 * year])
    assert list(days.decode(found.values[:, 1])) == list(time)


def test_new_samples_are_coded_as_the_fitted_ones():
    table, fitted = read_in_context(TABLE.tz_localize("Asia/Tokyo"), by="site", given="day")
    new = TABLE[:3].assign(site=["west", "south", None]).tz_localize("Asia/Tokyo")
    found = align_in_context(table.layout, fitted, new.tz_convert("UTC"))[1]
    np.testing.assert_array_equal(found.values, np.c_[[2, UNSEEN, np.nan], SINCE_1970[:3]])


def test_a_level_survives_its_column_turning_float():
    table, fitted = read_in_context(TABLE.assign(site=CODES.astype(int) + 10**14), by="site")
    new = TABLE[:2].assign(site=[10.0**14 + 2, np.nan])
    np.testing.assert_array_equal(
        align_in_context(table.layout, fitted, new)[1].values, [[2], [np.nan]]
    )


def test_one_new_sample_keeps_its_context():
    field = TABLE.to_xarray().set_coords("site")
    for data, one in ((TABLE, TABLE.iloc[5]), (field, field.isel(day=5))):
        table, fitted = read_in_context(data, by="site", given=["day", "load"])
        found = align_in_context(table.layout, fitted, one)[1]
        np.testing.assert_array_equal(found.values, fitted.values[[5]])


def test_values_taken_from_the_data_are_found_in_new_data():
    data = TABLE.rename_axis(None)
    table, fitted = read_in_context(data, by=data.site, given=data.index)
    found = align_in_context(table.layout, fitted, data[5:9])[1]
    np.testing.assert_array_equal(found.values, fitted.values[5:9])


def test_a_column_passed_as_values_is_no_feature_unless_it_was_changed():
    assert read_in_context(TABLE, given=TABLE.load)[0].layout.feature_names() == ["a", "b"]
    table, fitted = read_in_context(TABLE, given=TABLE.load.shift())
    assert table.layout.feature_names() == ["load", "a", "b"]
    with pytest.raises(ValueError, match="pass its values as given="):
        align_in_context(table.layout, fitted, TABLE)


def test_other_values_must_be_passed_again():
    table, fitted = read_in_context(np.ones((N, 2)), by=SITES)
    with pytest.raises(ValueError, match="pass its values as by="):
        align_in_context(table.layout, fitted, np.ones((2, 2)))
    found = align_in_context(table.layout, fitted, np.ones((2, 2)), by=["west", "east"])[1]
    np.testing.assert_array_equal(found.values, [[2], [0]])


def test_row_numbers_do_not_stand_in_for_a_fitted_index():
    table, fitted = read_in_context(TABLE.set_index("load"), given="load")
    with pytest.raises(ValueError, match="new lacks 'load'"):
        align_in_context(table.layout, fitted, np.ones((3, 2)))


def test_an_earlier_context_can_be_kept_in_part():
    old = context(by=SITES, given="load")
    table, found = read_in_context(TABLE, by=old, given="day")
    np.testing.assert_array_equal(found.values, np.c_[CODES, SINCE_1970])
    assert "load" in table.layout.feature_names()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "Sites"}, "Did you mean 'site'"),
        ({"given": "lod"}, "Did you mean 'load'"),
        ({"by": SITES[:-1]}, "47 values, but there are 48 samples"),
        ({"by": list(SITES[:5])}, "5 values, but there are 48 samples"),
        ({"by": "day.moth"}, "no part of a date"),
        ({"by": "site.month"}, "'site' holds 'north'"),
        ({"given": "site"}, "Pass labels as by="),
        ({"given": ["01/02/2024"] * N}, "to_datetime"),
        ({"given": np.full(N, np.nan)}, "has no values"),
        ({"by": TABLE.site.shift(1, "D")}, "lacks the samples"),
        ({"by": len}, "unsupported type"),
    ],
)
def test_errors_name_the_cause(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        context(**arguments)


def test_choices_leave_out_identifiers():
    layout = read(TABLE.assign(name=[f"n{i}" for i in range(N)])).layout
    assert choices(layout) == {"site": "level", "day": "time"}
