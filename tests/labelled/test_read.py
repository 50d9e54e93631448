import gc
import io
import weakref
from decimal import Decimal
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xarray as xr
from numpy.testing import assert_array_equal

from robust_nb._support import RobustWarning
from robust_nb.labelled import FEATURE, SAMPLE, read

pytestmark = pytest.mark.filterwarnings("error")
NAN = np.nan
GAPPY = [[1, 0], [NAN, 1], [3, NAN]]


@pytest.mark.parametrize(
    "data",
    [
        GAPPY,
        [[1, False], [None, True], [Decimal(3), pd.NA]],
        np.array(GAPPY).view(np.matrix),
        np.array(GAPPY, dtype=">f4"),
        np.ma.masked_equal([[1, 0], [-9, 1], [3, -9]], -9),
        list(np.ma.masked_equal([[1, 0], [-9, 1], [3, -9]], -9)),
        np.array([(1, 0), (NAN, 1), (3, NAN)], dtype=[("a", ">f8"), ("b", "f4")]),
        np.ma.array([(1, 0), (9, 1), (3, 9)], "i4,i4", mask=[(0, 0), (1, 0), (0, 1)]),
        {"a": [1, None, 3], "b": [0, 1, None]},
        [{"a": 1, "b": 0}, {"b": 1}, {"a": 3}],
        pd.DataFrame(GAPPY).astype({0: "Int64", 1: "boolean"}),
        pd.DataFrame(GAPPY).astype("Float32"),
        pd.DataFrame(GAPPY).astype(pd.SparseDtype(float)),
        pd.DataFrame(GAPPY, columns=["a", "a"], index=[0, 0, 0]),
        pd.DataFrame({"a": [Decimal(1), Decimal("NaN"), 3.0], "b": [False, np.True_, None]}),
        pl.DataFrame({"a": [1, None, 3], "b": [False, True, None], "c": ["x", None, "z"]}),
        pl.DataFrame({"a": [Decimal(1), None, Decimal(3)], "b": [0.0, 1.0, None]}),
        da.ma.masked_equal(da.from_array(np.array([[1, 0], [-9, 1], [3, -9]]), 2), -9),
        xr.Dataset({"a": ("t", [1, NAN, 3]), "b": ("t", pd.array([0, 1, None], "Int64"))}),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_container_gives_the_same_matrix(data):
    values = read(data).values
    assert values.dtype.kind == "f"
    assert not isinstance(values, np.matrix | np.ma.MaskedArray)
    assert_array_equal(np.asarray(values), GAPPY)


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series, xr.DataArray])
def test_one_dimension_is_one_column(make):
    assert_array_equal(read(make([3, 1, 2])).values, [[3], [1], [2]])


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
@pytest.mark.parametrize(
    "make",
    [
        lambda x: x,
        np.ma.array,
        xr.DataArray,
        lambda x: xr.DataArray(x).to_dataset(name="v"),
        lambda x: pd.DataFrame(x.reshape(4, 6), copy=False),
    ],
)
def test_data_is_neither_copied_nor_converted(make, dtype):
    array = np.zeros((4, 2, 3), dtype)
    values = read(make(array)).values
    assert np.shares_memory(values, array)
    assert (values.dtype, values.shape) == (dtype, (4, 6))
    assert array.flags.writeable and not values.flags.writeable


def test_layout_outlives_the_data_and_ignores_its_changes(field, frame):
    values, depth = np.ones((4, 2, 3)), np.array([5.0, 6.0])
    field = field.copy(data=values).assign_coords(depth=("lat", depth))
    of_field, of_frame, alive = read(field).layout, read(frame).layout, weakref.ref(values)
    field["depth"].values[:] = 0
    field["lat"].attrs["units"] = "changed"
    frame.loc["a", "kind"] = "changed"
    frame.index.name = "changed"
    of_field.wrap(np.zeros(6), (FEATURE,))["depth"].values[:] = 0
    del field, values
    gc.collect()
    assert alive() is None
    assert_array_equal(of_field.feature_coordinates["depth"], [5, 5, 5, 6, 6, 6])
    assert of_field.coordinate_units["lat"] == "degrees_north"
    assert of_frame.extras["kind"][0] == "x"
    assert of_frame.sample_index.name == "animal"


def test_integers_beyond_floats_are_infinite():
    assert_array_equal(read([-(10**400), 1]).values, [[-np.inf], [1]])


def test_text_is_set_aside_and_kept(frame):
    table = read(frame.assign(day=pd.Timestamp("2020"), grade=pd.Categorical([1, 2, 1, 2])))
    assert table.layout.feature_names() == ["mass", "legs"]
    assert table.layout.sample_dims == ("animal",)
    assert list(table.layout.extras) == ["kind", "day", "grade"]
    assert "'kind', 'day', 'grade'" in table.notes[0]


def test_notes_stay_short_for_wide_tables():
    frame = pd.DataFrame("word", range(2), [f"c{i}" * 40 for i in range(300)]).assign(x=[1.0, 2])
    (note,) = read(frame).notes
    assert "292 more" in note and len(note) < 700


@pytest.mark.parametrize(
    ("cells", "offender"),
    [
        (["1,5", "2,5", "3"], "1,5"),
        (["1.5", "n/a", "?"], "n/a"),
        (["7", "12 kg", "13kg"], "12 kg"),
        (["$1,200.50", "$3", "45%"], r"\$1,200.50"),
        (["1", "<0.05", "see note"], "<0.05"),
        ([1.5, "oops", 2.5], "oops"),
        (["1.5", "2", "3"], "1.5"),
    ],
)
def test_numbers_stored_as_text_warn(cells, offender):
    frame = pd.DataFrame({"x": [1.0, 2, 4], "weight": cells})
    with pytest.warns(RobustWarning, match=f"'weight'.*'{offender}'") as caught:
        table = read(frame)
    assert str(caught[0].message) in table.notes
    assert table.layout.n_features == 1
    with pytest.raises(ValueError, match=f"no numeric column.*'weight'.*'{offender}'"):
        read(frame[["weight"]])


@pytest.mark.parametrize("cell", ["2020-01-02", "1.2.2020", "1/2/20", "12:30", "N1A1", "n/a"])
def test_dates_and_codes_do_not_warn(cell):
    assert len(read(pd.DataFrame({"x": [1.0, 2], "text": cell})).notes) == 1


def test_saved_row_numbers_are_set_aside():
    frame = pd.DataFrame({"x": [1.5, 2, 4]}, index=[0, 3, 4])
    table = read(pd.read_csv(io.StringIO(frame.to_csv())))
    assert_array_equal(table.values, frame)
    assert "'Unnamed: 0' looks like row numbers" in table.notes[0]


def test_trailing_separators_add_no_feature():
    table = read(pd.read_csv(io.StringIO("1100.5,1101,1101.5,\n1,2,,\n3,5,,\n")))
    assert table.layout.feature_names() == ["1100.5", "1101", "1101.5"]
    assert "'Unnamed: 3'" in table.notes[0]


def test_counters_and_huge_integers_are_noted():
    frame = pd.DataFrame({"id": range(1, 13), "key": 2**60, "x": 0.5})
    counter, huge = read(frame).notes
    assert "'id'" in counter and "'key'" in huge
    assert "2**53" in read(np.array([0, -(2**60)])).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", "sep=';'"),
        ("k,x\np,1\nq,2\nTotal,3\n", "'Total'"),
        ("5.1,0.2,3\n4.9,0.3,2\n5,0.1,4\n", "header=None"),
    ],
)
def test_misread_files_warn(text, message):
    with pytest.warns(RobustWarning, match=message):
        read(pd.read_csv(io.StringIO(text)))


def test_undecoded_fill_values_warn(field):
    with pytest.warns(RobustWarning, match="_FillValue=-999.*decode_cf"):
        read(field.assign_attrs(_FillValue=-999.0))
    assert read(field.assign_attrs(_FillValue=NAN)).notes == ()


def test_several_sample_dimensions(field):
    table = read(field, ["lon", "time"])
    assert_array_equal(table.values[5], field.isel(lon=1, time=1))
    assert table.layout.sample_index[5] == (210, pd.Timestamp("2001-01-31"))
    assert table.layout.sample_names([5]) == ["lon=210, time=2001-01-31"]


def test_passing_over_time_is_noted(field):
    assert "sample_dim='time'" in read(field.T).notes[0]


def test_dataset_of_unlike_variables(dataset):
    table = read(dataset)
    layout = table.layout
    assert_array_equal(table.values[1], [6, 7, 8, 9, 10, 11, -6, -9, 5])
    assert layout.feature_names([1, 7, 8]) == ["temp[lat=10.1, lon=210]", "wind[lat=20.1]", "index"]
    assert layout.feature_units([1, 7, 8]) == ["K", "m s-1", ""]
    assert_array_equal(layout.feature_coordinates["lon"][5:], [220, NAN, NAN, NAN])
    assert_array_equal(layout.extras["ship"], list("pqrs"))
    assert all(name in " ".join(table.notes) for name in ("area", "ship", "time_bnds"))


@pytest.mark.parametrize("chunks", [{"time": 3}, {"lon": 2}, {"time": 1, "lat": 1, "lon": 2}])
@pytest.mark.parametrize("sample_dim", ["time", ["time", "lat"]])
def test_lazy_data_stays_lazy(dataset, chunks, sample_dim, never_compute):
    dataset = dataset.assign_coords(cruise=("time", [1, 1, 2, 2]))
    lazy = dataset.chunk(chunks)
    with never_compute():
        table = read(lazy, sample_dim)
        again = table.layout.align(lazy)
        wrapped = table.layout.wrap(table.values[:, 0], (SAMPLE,))
    assert wrapped.chunks
    expected = read(dataset, sample_dim)
    assert_array_equal(table.values.compute(), expected.values)
    assert_array_equal(again.values.compute(), expected.values)
    assert_array_equal(table.layout.extras["ship"], expected.layout.extras["ship"])


def test_flattening_reads_only_neighbouring_chunks():
    touched = set()

    def spy(block, block_id=None):
        touched.add(block_id)
        return block

    source = da.zeros((40, 12, 12), chunks=(10, 3, 3)).map_blocks(spy, meta=np.empty((0, 0, 0)))
    read(source).values.blocks[0, 0].compute(scheduler="sync")
    assert {block[:2] for block in touched} == {(0, 0)}


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([], ValueError, "no rows"),
        (np.empty((0, 3)), ValueError, "no rows"),
        (pd.DataFrame(), ValueError, "no rows"),
        (np.ones((1, 3)), ValueError, "one row"),
        (np.empty((3, 0)), ValueError, "no numeric column"),
        (pd.DataFrame({"a": ["x", "y"]}), ValueError, "no numeric column.*'a'"),
        (np.array(["2020", "2021"], "M8[s]"), ValueError, "no numeric column"),
        (xr.DataArray(["x", "y"]), ValueError, "no numeric column"),
        (xr.Dataset(), ValueError, "no numeric column"),
        (np.array(3.0), ValueError, "single value"),
        ([[1, 2], [3]], ValueError, "different lengths"),
        (np.ones((3, 2), complex), TypeError, "complex"),
        (pd.DataFrame({"z": [1j, 2]}), TypeError, "'z'.*complex"),
        (scipy.sparse.eye_array(3), TypeError, "toarray"),
        (Path("table.csv"), TypeError, "table.csv.*read_csv"),
        (pl.LazyFrame({"a": [1, 2]}), TypeError, "collect"),
        (da.arange(5)[da.arange(5) > 1], ValueError, "compute_chunk_sizes"),
        (None, TypeError, "NoneType"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_input_names_the_cause(data, error, message):
    with pytest.raises(error, match=message):
        read(data)


@pytest.mark.parametrize("sample_dim", ["tim", ["time", "time"], [], 0])
def test_unknown_sample_dim_lists_the_choices(field, frame, sample_dim):
    with pytest.raises(ValueError, match=r"sample_dim=.*'time', 'lat', 'lon'"):
        read(field, sample_dim)
    with pytest.raises(ValueError, match=r"sample_dim=.*'animal'.*set_index"):
        read(frame, sample_dim)
