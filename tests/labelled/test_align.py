import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from robust_nb._support import RobustWarning
from robust_nb.labelled import SAMPLE, read

pytestmark = pytest.mark.filterwarnings("error")


def test_columns_align_by_name(frame):
    table = read(frame)
    new = table.layout.align(frame.iloc[2:, ::-1].assign(spare=1.0))
    assert_array_equal(new.values, table.values[2:])
    assert list(new.layout.sample_index) == ["c", "d"]
    assert "'spare'" in new.notes[0]
    other = pl.DataFrame({"legs": [3], "mass": [None]})
    assert_array_equal(table.layout.align(other).values, [[np.nan, 3]])


def test_duplicate_names_pair_off_in_order():
    layout = read(pd.DataFrame(np.eye(3), columns=list("aba"))).layout
    new = pd.DataFrame([[1, 2, 3]], columns=list("baa"))
    assert_array_equal(layout.align(new).values, [[2, 1, 3]])


def test_one_sample_of_a_table(frame):
    layout = read(frame).layout
    row = frame.loc["b"]
    for new in (row, row[::-1], row.to_dict(), [2.5, 2], frame.loc[["b"]].to_xarray()):
        assert_array_equal(layout.align(new).values, [[2.5, 2]])
    assert layout.align(row).layout.wrap([0], (SAMPLE,))["animal"].item() == "b"


def test_one_column_fit_reads_a_vector_as_samples(frame):
    layout = read(frame["mass"]).layout
    for new in (frame["mass"], frame["mass"].to_numpy(), frame):
        assert_array_equal(layout.align(new).values, frame[["mass"]])
    assert_array_equal(layout.align(frame.loc["b"]).values, [[2.5]])


def test_unlabelled_fit_matches_by_position(frame):
    new = read(np.eye(2)).layout.align(frame)
    assert_array_equal(new.values, frame[["mass", "legs"]])
    assert "by position" in new.notes[0]


def test_fit_of_an_array_with_text_reads_its_like():
    rows = [["x", 1, 2], ["y", 3, 4]]
    assert_array_equal(read(rows).layout.align(rows[1]).values, [[3, 4]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.drop(columns="legs"), "lacks the fitted columns 'legs'"),
        (lambda f: f.assign(legs=["1", "2,5", "3", "4"]), "'legs'.*'2,5'"),
        (lambda f: np.ones((4, 3)), r"\(4, 3\).*2 columns"),
    ],
)
def test_tables_that_do_not_match(frame, change, message):
    with pytest.raises(ValueError, match=message):
        read(frame).layout.align(change(frame))


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.T,
        lambda f: f.isel(lat=[1, 0], lon=[2, 0, 1]),
        lambda f: f.assign_coords(lat=f["lat"].astype("f4")),
        lambda f: f.reindex(lon=[190, 200, 210, 220]),
        lambda f: f.rename(time="day"),
        lambda f: f.to_dataset(),
        lambda f: f.to_numpy().reshape(4, 6),
    ],
)
@pytest.mark.parametrize("stacked", [False, True])
def test_fields_align_by_coordinate(field, change, stacked):
    table = read(field.stack(cell=["lat", "lon"]) if stacked else field)
    assert_array_equal(table.layout.align(change(field)).values, table.values)


def test_a_field_with_a_scalar_time_is_one_sample(dataset):
    table = read(dataset)
    new = table.layout.align(dataset[["index", "wind", "temp"]].isel(time=2))
    assert_array_equal(new.values, table.values[[2]])
    assert new.layout.sample_names([0]) == ["2001-02-01"]


def test_a_further_dimension_counts_as_samples(field):
    new = read(field).layout.align(field.expand_dims(member=2))
    assert new.values.shape == (8, 6)
    assert "'time', 'member'" in new.notes[0]


def test_an_empty_text_column_is_missing_numbers(frame):
    new = frame.assign(legs=pd.Series(dtype="string"))
    assert np.isnan(read(frame).layout.align(new).values[:, 1]).all()


def test_an_empty_batch_has_no_rows(field, frame):
    assert read(field).layout.align(field[:0]).values.shape == (0, 6)
    assert read(frame).layout.align(frame[:0]).values.shape == (0, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign_coords(lat=d["lat"] + 0.01), "'lat' labels 10.1, 20.1"),
        (lambda d: d.isel(lon=0), "dimensions 'lon'"),
        (lambda d: d.drop_vars("lon").isel(lon=[0, 1]), "2 cells along 'lon'"),
        (lambda d: d.drop_vars("wind"), "variables 'wind'"),
        (lambda d: d["temp"], "Pass a Dataset"),
    ],
)
def test_fields_that_do_not_match(dataset, change, message):
    with pytest.raises(ValueError, match=message):
        read(dataset).layout.align(change(dataset))


def test_a_curvilinear_grid_is_checked():
    array = xr.DataArray(np.eye(3), {"lat": ("cell", [1.0, 2, 3])}, ("time", "cell"))
    with pytest.raises(ValueError, match="'lat' of new differs"):
        read(array).layout.align(array[:, ::-1])


def test_other_units_warn(field):
    with pytest.warns(RobustWarning, match="'degC'.*'K'"):
        read(field).layout.align(field.assign_attrs(units="degC"))
