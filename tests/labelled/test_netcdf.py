import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, Layout, netcdf_safe, read

pytestmark = pytest.mark.filterwarnings("error")

DAYS = pd.DatetimeIndex(["2020-03-28", "2020-03-30", None])
LABELS = {
    "range": pd.RangeIndex(2, 8, 2),
    "float": pd.Index([0.1, np.nan, np.inf], "f4"),
    "large": pd.Index([0, 2**63 + 1, 5], "u8"),
    "bool": pd.Index([True, False, True]),
    "text": pd.Index(["a/b", "two\nlines\0 é", None], name="per/cent\n"),
    "mixed": pd.Index([1, "1", 1.5], name=7),
    "objects": pd.Index([Decimal("1.10"), b"\xff", datetime.date(2020, 1, 2)]),
    "tuples": pd.Index([("a", 1), ("b",), None], tupleize_cols=False),
    "dates": DAYS,
    "zone": DAYS.tz_localize("Europe/Paris"),
    "offset": DAYS.tz_localize(datetime.timezone(datetime.timedelta(hours=-3.5))),
    "periods": DAYS.to_period("M"),
    "durations": DAYS - DAYS[0],
    "cftime": xr.date_range("0001-02-29", periods=3, calendar="360_day"),
    "categories": pd.CategoricalIndex(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True),
    "bins": pd.CategoricalIndex(pd.cut([1, 5, 9], 3)),
    "nullable": pd.Index([2**60 + 1, None, 3], "Int64"),
    "nullable text": pd.Index(["a", None, ""], "string"),
    "multi": pd.MultiIndex.from_arrays(
        [["a", None, "b"], DAYS.tz_localize("UTC")], names=["k", None]
    ),
}


def through_file(dataset, path):
    dataset.to_netcdf(path / "file.nc", engine="h5netcdf")
    return xr.load_dataset(path / "file.nc", engine="h5netcdf")


def results(layout):
    n, d = layout.n_samples, layout.n_features
    return xr.Dataset(
        {
            "rejected": layout.wrap(np.arange(n) == 1, (SAMPLE,)),
            "covariance": layout.wrap(np.eye(d), (FEATURE, FEATURE_OTHER), units=True),
        }
    )


def check_round_trip(data, path, sample_dim=None):
    table = read(data, sample_dim)
    layout = table.layout
    loaded = Layout.from_arrays(layout.to_arrays())
    pd.testing.assert_index_equal(loaded.sample_index, layout.sample_index, exact=True)
    assert loaded.feature_names() == layout.feature_names()
    assert loaded.coordinate_units == layout.coordinate_units
    pd.testing.assert_frame_equal(pd.DataFrame(loaded.extras), pd.DataFrame(layout.extras))
    assert_array_equal(loaded.align(data).values, table.values)
    before, after = results(layout), results(loaded)
    assert list(after.variables) == list(before.variables)
    for name, index in before.indexes.items():
        pd.testing.assert_index_equal(after.indexes[name], index, exact=True)
    xr.testing.assert_identical(netcdf_safe(after), netcdf_safe(before))
    readable = through_file(netcdf_safe(results(layout)), path)
    assert_array_equal(readable["rejected"], results(layout)["rejected"])
    assert_array_equal(readable["covariance"], results(layout)["covariance"])
    return readable


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_any_labels_on_both_axes(labels, tmp_path):
    check_round_trip(pd.DataFrame(np.eye(3), labels, labels), tmp_path)


def test_any_columns_set_aside(tmp_path):
    names = ["text", "objects", "tuples", "zone", "periods", "durations", "categories", "bins"]
    frame = pd.DataFrame({name: LABELS[name] for name in names})
    check_round_trip(frame.assign(x=0.5, lists=[[1], [], None]), tmp_path)


def test_fields(field, dataset, tmp_path):
    field = field.assign_coords(height=2.0, area=field[0].drop_vars("time"))
    field["lat"].attrs.update(valid_range=np.array([-90, 90], "f4"), odd=None, bounds="gone")
    check_round_trip(dataset, tmp_path)
    check_round_trip(dataset, tmp_path, ["time", "lat"])
    check_round_trip(field.assign_attrs(units="days since 2000-01-01"), tmp_path)
    readable = check_round_trip(field.stack(cell=["lat", "lon"]), tmp_path)
    assert_array_equal(readable["lon"], [200, 210, 220] * 2)
    assert_array_equal(readable["time"], field["time"])


def test_readable_labels_keep_their_meaning(tmp_path):
    frame = pd.DataFrame(np.eye(3), LABELS["zone"], LABELS["text"])
    readable = check_round_trip(frame, tmp_path)
    assert readable["sample"][0] == np.datetime64("2020-03-27T23:00")
    assert list(readable["per_cent_"].values) == ["a/b", "two\nlines é", ""]


def test_foreign_arrays_are_refused():
    with pytest.raises(ValueError, match="missing or damaged"):
        Layout.from_arrays({})


@pytest.mark.parametrize(
    "dtype", [pl.Datetime("ns"), pl.Datetime("ns", "Asia/Tokyo"), pl.Duration("ns")]
)
def test_polars_times_keep_their_nanoseconds(dtype):
    stamps = [1_700_000_000_123_456_789, None, 1]
    layout = read(pl.DataFrame({"x": [1, 5, 2], "time": pl.Series(stamps).cast(dtype)})).layout
    for each in (layout, Layout.from_arrays(layout.to_arrays())):
        times = pd.Index(each.extras["time"])
        assert [None if time is pd.NaT else time.value for time in times] == stamps
        assert str(getattr(times, "tz", None)) == str(getattr(dtype, "time_zone", None))


def test_missing_text_stays_missing_where_str_is_not_a_pandas_type():
    form = read(pd.DataFrame({"x": [1, 5, 2], "note": ["a", None, "nan"]})).layout.to_arrays()
    with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
        notes = Layout.from_arrays(form).extras["note"]
    assert pd.isna(notes).tolist() == [False, True, False]
