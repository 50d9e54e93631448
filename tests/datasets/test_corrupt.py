import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

from robust_nb.datasets import corrupt, draw, mixture
from robust_nb.datasets.attacks import ATTACKS


@pytest.fixture
def x():
    return draw("clean", 60, 6, 0).data


@pytest.mark.parametrize("attack", [*ATTACKS, "adversary", "paper_europe"])
def test_exactly_the_marked_rows_of_a_copy_change(attack, x):
    before = x.copy()
    spoiled, planted = corrupt(x, 0.1, attack)
    assert np.array_equal(x, before)
    assert planted.sum() == 6
    assert np.array_equal((spoiled != x).any(axis=1), planted)
    assert np.array_equal(spoiled, corrupt(x, 0.1, attack).data)
    assert not np.array_equal(spoiled, corrupt(x, 0.1, attack, 1).data)
    assert np.array_equal(corrupt(x, 0, attack).data, x)


@pytest.mark.parametrize(("attack", "distance"), [("group", 7), ("tight_cluster", 3)])
@pytest.mark.parametrize("unit", [1, 1e200, 1e-200])
def test_attacks_are_measured_in_the_datas_own_deviations(attack, distance, unit):
    sample = draw("clean", 5_000, 9, 0)
    spoiled, planted = corrupt(sample.data * unit, 0.1, attack)
    centre = spoiled[planted].mean(axis=0) / unit
    assert sample.mean_error(centre) == pytest.approx(distance, rel=0.05)


def test_the_adversary_moves_the_mean_further_than_insertion_alone_could():
    sample = draw("clean", 20_000, 5, 0)
    spoiled, planted = corrupt(sample.data, 0.1, "adversary")
    assert sample.mean_error(spoiled[~planted].mean(axis=0)) == pytest.approx(0.195, abs=0.03)
    assert sample.mean_error(spoiled.mean(axis=0)) == pytest.approx(0.38, abs=0.03)


def test_a_frame_keeps_its_labels_text_gaps_and_constants(x):
    frame = pd.DataFrame(x, index=[f"r{i}" for i in range(60)], columns=list("abcdef"))
    frame.insert(1, "kind", pd.Categorical(["u", "v"] * 30))
    frame["constant"] = 0.1
    frame.iloc[::2, 0] = np.nan
    frame.attrs["source"] = "a test"
    before = frame.copy()
    spoiled, planted = corrupt(frame, 0.2, "group")
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(spoiled[~planted], frame[~planted])
    pd.testing.assert_frame_equal(spoiled.isna(), frame.isna())
    assert spoiled[["kind", "constant"]].equals(frame[["kind", "constant"]])
    assert (spoiled.b != frame.b).sum() == 12
    assert spoiled.attrs == frame.attrs


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (pd.DataFrame, np.asarray),
        (lambda x: pl.DataFrame(x).insert_column(1, pl.lit("t")), lambda f: f.drop("literal")),
        (lambda x: x.reshape(60, 2, 3), lambda a: a.reshape(60, 6)),
        (np.ma.array, np.asarray),
        (lambda x: np.c_[x.astype(object), ["t"] * 60], lambda a: a[:, :6]),
        (xr.DataArray, np.asarray),
        (
            lambda x: xr.Dataset({"a": (("t", "i"), x[:, :4]), "b": (("j", "t"), x[:, 4:].T)}),
            lambda d: np.c_[d.a, d.b.T],
        ),
    ],
)
def test_every_type_comes_back_with_the_same_numbers(wrap, unwrap, x):
    spoiled = corrupt(wrap(x), 0.1, "group").data
    assert type(spoiled) is type(wrap(x))
    np.testing.assert_allclose(np.asarray(unwrap(spoiled), float), corrupt(x, 0.1, "group").data)


@pytest.mark.parametrize("wrap", [np.array, pd.Series, pl.Series])
def test_one_column_of_integers_comes_back_as_one_column(wrap):
    counts = wrap([3, 1, 4, 1, 5, 9, 2, 6, 5, 3])
    spoiled, planted = corrupt(counts, 0.2, "gross")
    assert type(spoiled) is type(counts)
    assert np.array_equal(np.asarray(spoiled) != np.asarray(counts), planted)


def test_polars_nulls_stay_null():
    frame = pl.DataFrame({"a": [1.0, None, 3, 4, 8], "b": [2, 5, None, 1, 7]})
    assert corrupt(frame, 0.4, "group").data.null_count().row(0) == (1, 1)


def test_a_wide_field_keeps_its_land_and_its_order_of_dimensions():
    values = np.random.default_rng(0).normal(size=(5, 20, 6))
    values[0, :, :2] = values[:, 3] = np.nan
    field = xr.DataArray(values, dims=("lat", "time", "lon"), attrs={"units": "K"}, name="sst")
    field = field.assign_coords(time=pd.date_range("2000", periods=20))
    spoiled, planted = corrupt(field, 0.2, "far_cluster", sample_dim="time")
    assert planted.sum() == 4
    assert not planted[3]
    xr.testing.assert_identical(spoiled[:, ~planted], field[:, ~planted])
    xr.testing.assert_identical(spoiled.isnull(), field.isnull())
    assert abs(spoiled[:, planted]).mean() > 2 * abs(field).mean()


@pytest.mark.parametrize(
    ("data", "attack", "error", "message"),
    [
        (np.eye(4), "nope", ValueError, "attack='nope'"),
        (np.eye(4), "five_clusters", ValueError, "varies in 3"),
        (np.ones((9, 2)), "group", ValueError, "no feature that varies"),
        (np.full((9, 2), np.nan), "group", ValueError, "no feature that varies"),
        (xr.DataArray(np.eye(4)).chunk(), "group", TypeError, "compute"),
    ],
)
def test_what_cannot_be_attacked_is_refused(data, attack, error, message):
    with pytest.raises(error, match=message):
        corrupt(data, 0.25, attack)


@pytest.mark.parametrize(
    ("slip", "is_right"),
    [
        ("decimal_slip", lambda new, old: set(np.round(new / old, 9)) == {0.1, 10}),
        ("other_unit", lambda new, old: len(set(np.round(new / old, 9))) <= 3),
        ("lost_sign", lambda new, old: (new == -old).all()),
        ("missing_code", lambda new, old: set(new) == {-999, -9999, -99999}),
    ],
)
def test_exactly_the_marked_cells_are_damaged(slip, is_right, x):
    frame = pd.DataFrame({"a": x[:, 0], "flag": [0, 1] * 30, "count": np.arange(60) * 3 % 20 + 1})
    frame = frame.assign(price=5000 + x[:, 1], site="north")
    frame.loc[:9, "a"] = np.nan
    spoiled, planted = corrupt(frame, 0.2, slip)
    new, old = (table.iloc[:, :4].to_numpy() for table in (spoiled, frame))
    assert planted.sum() == 34
    assert not planted[:, 1].any()
    assert np.array_equal(~np.isclose(new, old, equal_nan=True), planted)
    assert is_right(new[planted], old[planted])


def test_damaged_cells_of_a_field_are_marked_with_the_samples_first(x):
    field = xr.DataArray(x.reshape(2, 60, 3), dims=("lat", "time", "lon"))
    spoiled, planted = corrupt(field, 0.1, "lost_sign", sample_dim="time")
    assert np.array_equal((spoiled != field).transpose("time", ...), planted)
    with pytest.raises(ValueError, match="three or more different values"):
        corrupt(np.eye(4), 0.1, "lost_sign")


@pytest.mark.parametrize(
    "make",
    [
        lambda x: corrupt(x, 0.2, "group", None).data,
        lambda x: draw("gross", 20, 3, 0.1, None).data,
        lambda x: mixture(20, 3, 2, 6, 0.1, "scatter", None).data,
    ],
)
def test_no_seed_gives_a_fresh_draw(make, x):
    assert not np.array_equal(make(x), make(x))
