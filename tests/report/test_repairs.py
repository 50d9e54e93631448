"""Repairs that an owner could accept."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import robust_nb as rn

N = 400
pytestmark = pytest.mark.filterwarnings("ignore:The budget ran out")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def truth(rng):
    values = 50 + 5 * rng.normal(size=(N, 1)) + rng.normal(size=(N, 4))
    return pd.DataFrame(values.round(2), [f"r{i}" for i in range(N)], list("abcd"))


@pytest.fixture
def table(truth):
    table = truth.copy()
    table.loc["r7", "b"] = round(10 * truth.b["r7"], 1)
    table.loc["r8", "a"] += 17
    table.loc[["r20", "r21"], "c"], table.loc["r30", "d"] = -999, np.nan
    return table


@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**31), st.floats(0.02, 0.3))
def test_written_values_have_their_columns_sign_bounds_levels_and_digits(seed, share):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(N, 1)) + 0.4 * rng.normal(size=(N, 6))
    truth = pd.DataFrame(
        {
            "percent": np.clip(85 + 12 * z[:, 0], 0, 100).round(1),
            "flag": 1.0 * (z[:, 1] > 0),
            "price": np.array([4.99, 7.5, 20])[np.digitize(z[:, 2], [-1, 1])],
            "pay": (np.exp(8 + z[:, 3]) / 50).round() * 50,
            "rain": np.maximum(z[:, 4], 0),
            "depth": -np.exp(z[:, 5]),
        }
    )
    gaps = rng.random(truth.shape) < share
    fixed = rn.RobustReport(truth.mask(gaps)).repair(missing=True)
    assert fixed.notna().all(axis=None)
    assert ((fixed >= truth.min()) & (fixed <= truth.max())).all(axis=None)
    assert fixed.flag.isin([0, 1]).all() and fixed.price.isin([4.99, 7.5, 20]).all()
    assert fixed.percent.equals(fixed.percent.round(1)) and not (fixed.pay % 50).any()


def test_changes_lists_exactly_what_repair_does(table, truth):
    report = rn.RobustReport(table)
    listed = report.changes(missing=True)
    assert list(listed) == ["sample", "feature", "old", "new", "reason", "probability"]
    assert listed[["sample", "feature", "reason"]].values.tolist() == [
        ["r7", "b", "a misplaced decimal point"],
        ["r8", "a", "does not fit its row"],
        ["r20", "c", "a missing-value code"],
        ["r21", "c", "a missing-value code"],
        ["r30", "d", "a gap"],
    ]
    assert listed.probability[2] == 1
    for change in listed.itertuples():
        table = table.copy()
        table.loc[change.sample, change.feature] = change.new
    pd.testing.assert_frame_equal(report.repair(missing=True), table, check_exact=True)
    assert listed.new[0] == truth.b["r7"] != report.changes("expected").new[0]
    assert rn.RobustReport(truth).changes().empty


def test_only_takes_pairs_changes_and_masks(table):
    report = rn.RobustReport(table)
    mask = table > 400
    lazy = rn.RobustReport(table.to_xarray().chunk(index=150))
    for only in ([("r7", "b")], report.changes()[:1], mask, mask[::-1], mask.to_numpy()):
        assert report.changes(only=only)["sample"].tolist() == ["r7"]
        assert len(report.repair(only=only).compare(table)) == 1
    assert lazy.repair(only=mask.to_xarray()).to_dataframe().equals(report.repair(only=mask))
    assert lazy.changes(only=lazy.cells.probability == 1)["sample"].tolist() == ["r20", "r21"]
    assert report.repair(only=[]).equals(table)
    with pytest.warns(rn.RobustWarning, match="1 cell that repair"):
        report.repair(only=[("r9", "b")])


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ([("r7", "z")], "only names 'z'"),
        ([("r999", "a")], "No sample has the label 'r999'"),
        (["r7"], "no pair"),
        (np.ones((3, 4), bool), "only does not fit"),
        (np.full((N, 4), 0.5), "other than True and False"),
    ],
)
def test_a_wrong_only_is_named(only, message, table):
    with pytest.raises(ValueError, match=message):
        rn.RobustReport(table).repair(only=only)


@pytest.mark.parametrize("cells", ["auto", "repair"])
@pytest.mark.parametrize("size", [10, 40, 90])
def test_a_group_that_merely_stands_apart_is_not_rewritten(size, cells, truth):
    truth.iloc[:size, 0] += 70
    table = truth.copy()
    table.iloc[-1, 1] *= 10
    report = rn.RobustReport(table, cells=cells)
    assert report.cells.flagged[:size, 0].all()
    assert report.repair().iloc[:size].equals(truth.iloc[:size])
    assert report.repair().b.iloc[-1] == truth.b.iloc[-1]


def test_a_group_that_a_slip_maps_back_is_restored(truth):
    table = truth.copy()
    table.iloc[:60, 0] *= 10
    assert (rn.RobustReport(table).repair().a == truth.a).mean() > 0.99


def test_cells_that_an_impossible_one_predicts_are_left(rng):
    size = rng.lognormal(1.7, 0.2, (N, 1)) * rng.normal(1, 0.01, (N, 3))
    stones = pd.DataFrame(size, columns=list("xyz")).assign(carat=size.prod(axis=1) / 200)
    stones["price"] = 4000 * stones.carat**1.6 * rng.lognormal(0, 0.2, N)
    stones.loc[:3, ["x", "y", "z"]] = 0
    assert rn.RobustReport(stones).repair().loc[:3].equals(stones.loc[:3])


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("row", np.r_[1000:1397, 9001:9004]),
        ("subject", np.r_[np.repeat(np.arange(99), 4), [900] * 4]),
        ("patientID", np.r_[np.arange(399) ** 2 % 97, 5000]),
    ],
)
def test_an_identifier_is_neither_rewritten_nor_filled(name, keys, truth):
    table = truth.assign(**{name: np.r_[np.nan, keys[1:]]})
    report = rn.RobustReport(table, cells="repair")
    assert report.cells.flagged[-1, -1]
    assert report.repair(missing=True)[name].equals(table[name])


def test_rows_that_the_user_ruled_on_are_left(table):
    report = rn.RobustReport(table).refit(drop=["r7", "r30"], keep=["r8", "r20"])
    assert report.changes(missing=True)["sample"].tolist() == ["r21"]


@pytest.mark.parametrize("levels", [["man", "woman"], [0, 1]])
@pytest.mark.parametrize("hole", [np.nan, -999])
def test_a_column_is_not_filled_for_a_level_that_lacks_it(levels, hole, truth, rng):
    births = np.where(np.arange(N) % 2, rng.poisson(2, N), hole)
    births[[1, 3]] = hole
    table = truth.assign(sex=np.resize(levels, N), births=births)
    filled = rn.RobustReport(table).repair(missing=True).births
    assert filled.iloc[::2].isna().all()
    assert (filled.iloc[1::2] >= 0).all()


def test_no_declared_value_is_written(truth):
    table = (truth - 50).round()
    assert not (rn.RobustReport(table, missing_values=0).repair() == 0).any(axis=None)


def test_a_repair_fits_the_packing_of_its_file(truth, tmp_path):
    values = truth.to_numpy(copy=True)
    values[0] = values.max(axis=0) + 1.5
    values[0, 0] *= -1
    field = xr.DataArray(values, dims=("time", "x"), name="v")
    top = values[:, 1:].max() - 1
    field = field.clip(max=top)
    field.encoding = {"dtype": "i2", "scale_factor": 0.01, "add_offset": top - 327.67}
    field.encoding["_FillValue"] = -32768
    fixed = rn.RobustReport(field).repair()
    fixed.to_netcdf(tmp_path / "out.nc")
    assert fixed[0, 0] > 60
    np.testing.assert_allclose(xr.load_dataarray(tmp_path / "out.nc"), fixed, atol=0.006)


@pytest.mark.parametrize("wrap", [pd.DataFrame, dict, lambda c: pd.DataFrame(c).to_xarray()])
def test_blanking_a_code_keeps_large_integers_whole(wrap, truth, rng):
    keys = np.r_[[-999] * 5, 2**60 + rng.integers(0, 10**15, N - 5)]
    cleaned = rn.RobustReport(wrap({"a": truth.a.to_numpy(), "key": keys})).clean()["key"]
    cells = pd.Series(cleaned.tolist() if wrap is pd.DataFrame else np.array(cleaned), dtype=object)
    assert cells.isna().sum() == 5
    assert {int(key) for key in cells.dropna()} <= set(keys.tolist())


def test_128_bit_integers_are_repaired(table, truth):
    data = pl.DataFrame(table.to_dict("list")).with_columns(pl.col("b").cast(pl.Int128))
    fixed = rn.RobustReport(data).repair()
    assert fixed.schema == data.schema
    assert fixed["b"][7] == pytest.approx(truth.b["r7"], abs=3)


def test_lazy_large_integers_are_refused_rather_than_rounded(truth, rng):
    keys = np.r_[[-999] * 5, 2**60 + rng.integers(0, 10**15, N - 5)]
    cleaned = rn.RobustReport(truth.assign(key=keys).to_xarray().chunk(index=150)).clean()
    with pytest.raises(ValueError, match="would round the integers"):
        cleaned.compute()


def test_changes_on_stacked_features_can_be_passed_back(truth):
    values = truth.to_numpy(copy=True)
    values[7, 1] *= 10
    field = xr.DataArray(values.reshape(N, 2, 2), dims=("time", "y", "x")).stack(cell=["y", "x"])
    report = rn.RobustReport(field)
    np.testing.assert_array_equal(report.repair(only=report.changes()), truth)
