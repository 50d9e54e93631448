import copy
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from robust_nb.labelled import read, replace_cells

MATRIX = np.arange(12.0).reshape(4, 3)
FRAME = pd.DataFrame(MATRIX, columns=list("abc")).assign(kind=list("wxyz"))
CUBE = xr.DataArray(np.arange(24).reshape(2, 4, 3), {"x": [5, 3, 4]}, ("y", "time", "x"))
MIXED = xr.Dataset({"u": CUBE, "v": CUBE.isel(y=0) / 2, "ship": ("time", list("pqrs"))})

INPUTS = {
    "array": (MATRIX, None),
    "vector": (MATRIX[:, 0], None),
    "cube": (CUBE.values, None),
    "transposed array": (MATRIX, "feature"),
    "masked": (np.ma.masked_equal(MATRIX.astype(int), 4), None),
    "objects": (FRAME.to_numpy(), None),
    "object numbers": (MATRIX.astype(object), None),
    "records": (FRAME.astype({"a": int}).to_records(index=False), None),
    "lists": (MATRIX.tolist(), None),
    "dicts": (FRAME.to_dict("records"), None),
    "columns": (FRAME.to_dict("list"), None),
    "frame": (FRAME, None),
    "repeated labels": (pd.DataFrame(MATRIX, [1, 1, 0, 0], ["a", "b", "a"]), None),
    "nullable": (FRAME.convert_dtypes(), None),
    "sparse": (FRAME.astype({"a": "Sparse[int]"}), None),
    "series": (FRAME["a"], None),
    "polars": (pl.DataFrame(FRAME.astype({"a": int}).to_dict("list")), None),
    "polars series": (pl.Series([1, 2, None, 4]), None),
    "field": (CUBE, "time"),
    "line": (CUBE[0, :, 0], None),
    "two sample dimensions": (CUBE, ["x", "y"]),
    "stacked": (CUBE.stack(cell=["y", "x"]), None),
    "dataset": (MIXED, "time"),
    "dask": (da.from_array(MATRIX, (3, 2)), None),
    "dask masked": (da.ma.masked_equal(da.from_array(MATRIX.astype(int), 2), 4), None),
    "dask field": (CUBE.chunk(time=3, x=2), "time"),
    "dask dataset": (MIXED.assign(u=CUBE.chunk(time=2)), "time"),
}


def matrix(data, sample_dim=None):
    return np.array(read(data, sample_dim).values, dtype=float)


def edit(data, cells, **options):
    table = read(data)
    values, changed = np.zeros(table.values.shape), np.zeros(table.values.shape, bool)
    for place, value in cells.items():
        values[place], changed[place] = value, True
    return replace_cells(data, table.layout, values, changed, **options)


@pytest.mark.parametrize("name", INPUTS)
def test_only_the_changed_cells_change_and_the_input_stays(name):
    data, sample_dim = INPUTS[name]
    before = matrix(copy.deepcopy(data), sample_dim)
    values = 100.0 + np.arange(before.size).reshape(before.shape)
    changed = values % 2 == 0
    values[0, 0] = np.nan
    out = replace_cells(data, read(data, sample_dim).layout, values, changed)
    assert type(out) is type(data)
    np.testing.assert_array_equal(matrix(out, sample_dim), np.where(changed, values, before))
    np.testing.assert_array_equal(matrix(data, sample_dim), before)
    assert read(out, sample_dim).notes == read(data, sample_dim).notes


def test_a_frame_keeps_its_types_index_and_attributes():
    data = pd.DataFrame(
        {
            "small": np.array([1, 2, 3], "u1"),
            "large": [2**62 + 1, 0, 7],
            "single": np.array([1, 2, 3], "f4"),
            "flag": [True, False, False],
            "nullable": pd.array([1, None, 3], "Int16"),
            "money": [Decimal("1.10"), Decimal("2.25"), None],
        },
        pd.Index(list("xyz"), name="id"),
    )
    data.attrs["source"] = "survey"
    out = edit(data, {(1, 0): 300, (1, 1): 4.6, (1, 2): 0.1, (1, 3): 0.8, (1, 4): 2, (1, 5): 1 / 3})
    assert out.dtypes.equals(data.dtypes)
    assert out.attrs == data.attrs
    assert out.loc["y"].tolist() == [255, 5, np.float32(0.1), True, 2, Decimal("0.33")]
    pd.testing.assert_frame_equal(out.drop("y"), data.drop("y"))


def test_a_blank_widens_only_the_types_that_cannot_hold_one():
    data = pd.DataFrame({"a": [1, 5], "b": [1, 5], "c": pd.array([1, 5]), "d": [True, False]})
    blanks = {(0, 0): np.nan, (1, 0): 2.4, (0, 2): np.nan, (0, 3): np.nan}
    out = edit(data, blanks)
    assert list(map(str, out.dtypes)) == ["float64", "int64", "Int64", "boolean"]
    assert out.loc[1, "a"] == 2
    polar = pl.DataFrame(data.to_dict("list")).cast({"b": pl.Decimal(5, 1), "c": pl.Int8})
    out = edit(polar, blanks | {(1, 1): 0.26, (1, 2): 999})
    assert out.schema == polar.schema
    assert out.rows() == [(None, 1, None, None), (2, Decimal("0.3"), 127, False)]


def test_features_are_found_by_label_and_others_are_left():
    table, fitted = read(FRAME[["a", "c"]]), read(CUBE.sel(x=[5, 4]), "time")
    out = replace_cells(FRAME.iloc[:, ::-1], table.layout, -table.values, table.values > 7)
    assert out.iloc[-1].tolist() == ["z", -11, 10, -9]
    data = CUBE.sortby("x").T
    out = replace_cells(data, fitted.layout, -1.0 * fitted.values, fitted.values >= 0)
    xr.testing.assert_identical(out, data.where(data.x == 3, -data))


def test_a_blank_survives_writing_a_packed_field(field, tmp_path):
    field.encoding = {"dtype": "int16", "scale_factor": 0.5, "zlib": True}
    assert edit(field, {(0, 0): 7}).encoding == field.encoding
    out = edit(field, {(0, 0): np.nan})
    assert (out.attrs, out.encoding) == (field.attrs, {"zlib": True})
    out.to_netcdf(tmp_path / "out.nc", engine="h5netcdf")
    assert xr.load_dataarray(tmp_path / "out.nc").isnull().sum() == 1


@pytest.mark.parametrize(("value", "dtype"), [(2.6, "int64"), (np.nan, "float64")])
def test_lazy_data_stays_lazy_in_its_own_chunks(never_compute, value, dtype):
    data = CUBE.chunk(time=3, x=2)
    with never_compute():
        table = read(data, "time")
        out = replace_cells(data, table.layout, value, table.values > 20, blanks=np.isnan(value))
    assert (out.chunks, out.dtype) == (data.chunks, dtype)
    xr.testing.assert_equal(out, CUBE.where(CUBE <= 20, np.rint(value)))
