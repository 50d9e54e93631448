"""Arrow's types are read as pandas' own, and columns that only keep the books are no features."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import robust_nb as rn

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")
HOURS = pd.Series(pd.date_range("2024-03-25", periods=120, freq="h"))


@pytest.fixture
def pa():
    return pytest.importorskip("pyarrow")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    values = 50 + 5 * rng.normal(size=(120, 1)) + rng.normal(size=(120, 3))
    values[7, 1] *= 10
    return pd.DataFrame(values, columns=list("abc"))


@pytest.mark.parametrize("place", ["column", "index", "array"])
@pytest.mark.parametrize(
    ("argument", "plain"),
    [
        ("given", HOURS.mask(HOURS.index == 3)),
        ("given", HOURS.dt.tz_localize("Europe/Paris")),
        ("given", HOURS.dt.date),
        ("given", HOURS - HOURS[0]),
        ("given", HOURS.astype(str)),
        ("given", HOURS.dt.hour.mask(HOURS.index == 3)),
        ("by", HOURS.dt.day_name().astype("category")),
        ("by", HOURS.dt.floor("D")),
    ],
    ids=["time", "zoned", "date", "duration", "text", "number", "dictionary", "day"],
)
def test_arrow_context_is_read_as_plain_context(pa, table, argument, plain, place, tmp_path):
    def fit(values):
        data = table if place == "array" else table.assign(t=values)
        data = data.set_index("t") if place == "index" else data
        return data, rn.RobustReport(data, **{argument: values if place == "array" else "t"})

    data, report = fit(pd.Series(pd.arrays.ArrowExtensionArray(pa.array(plain))))
    np.testing.assert_allclose(report.score, fit(plain)[1].score)
    report.save(tmp_path / "report.nc")
    loaded = rn.RobustReport.load(tmp_path / "report.nc", data=data)
    assert loaded.cells.flagged.values[7, 1]
    if place != "array":
        assert loaded.apply(data).rejected.values[7]


def test_arrow_numbers_are_features_and_times_have_parts(pa, table):
    types = {"a": pa.decimal128(12, 3), "b": pa.float32(), "c": pa.float64()}
    data = table.round(3).astype({name: pd.ArrowDtype(kind) for name, kind in types.items()})
    data["t"] = HOURS.astype("timestamp[us][pyarrow]")
    report = rn.RobustReport(data, by="t.day")
    assert report.rejected[7]
    np.testing.assert_allclose(report.mean, table.drop(7).mean(), atol=0.3)


@pytest.mark.parametrize("name", ["__index_level_0__", "__index_level_1__", "__null_dask_index__"])
def test_a_stored_index_is_no_feature(table, name):
    data = pl.DataFrame(table.to_dict("list") | {name: np.arange(120) ** 2})
    report = rn.RobustReport(data)
    assert report.mean.size == 3
    assert any("stored with the table" in note and name in note for note in report.notes)
    assert report.repair()[name].equals(data[name])


def test_a_report_that_fitted_a_flag_reunites_with_its_data(table, tmp_path):
    data = xr.Dataset.from_dataframe(table.assign(qc=np.arange(120) % 3))
    rn.RobustReport(data).save(tmp_path / "report.nc")
    data.qc.attrs["flag_values"] = [0, 1, 2]
    loaded = rn.RobustReport.load(tmp_path / "report.nc", data=data)
    assert list(loaded.mean) == [*"abc", "qc"]
    assert loaded.repair().b[7] < 100


def test_an_arrow_table_names_its_index(pa, table):
    data = pa.Table.from_pandas(table.set_index(pd.Index(np.arange(120) ** 2, name="key")))
    assert rn.RobustReport(data).mean.size == 3


@pytest.mark.parametrize(
    "attrs",
    [
        {"flag_values": [0, 1, 2], "flag_meanings": "good fair filled"},
        {"flag_masks": [1, 2]},
        {"standard_name": "sea_water_temperature status_flag"},
        {"standard_name": "spike_test_quality_flag"},
    ],
)
def test_cf_flags_are_no_features(table, attrs):
    data = xr.Dataset.from_dataframe(table)
    data["qc"] = "index", np.arange(120) % 3, attrs
    report = rn.RobustReport(data)
    assert list(report.mean) == list("abc")
    assert any("as flags" in note and "'qc'" in note for note in report.notes)
    assert report.repair().qc.identical(data.qc)
    assert report.apply(data).rejected[7]
    assert list(rn.RobustReport(data[["qc"]]).mean) == ["qc"]


@pytest.mark.parametrize(
    "context", [{"given": "load"}, {"by": "site"}, {"given": "load", "by": "site"}]
)
@pytest.mark.parametrize("copies", [2, 3])
def test_copied_rows_are_no_groups_in_any_context(context, copies):
    rng = np.random.default_rng(copies)
    data = pd.DataFrame(rng.normal(size=(100, 20))).add_prefix("x")
    data = data.assign(load=rng.random(100), site=rng.choice(list("ABC"), 100))
    report = rn.RobustReport(pd.concat([data] * copies, ignore_index=True), **context)
    assert report.rejected.mean() <= 0.02
