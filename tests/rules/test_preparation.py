"""Scales, heaps and codes, and the way back to the data's units."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import robust_nb as rn
from robust_nb.core.prepare.fitting import Steps, fit_preparation
from robust_nb.core.prepare.preparation import no_context

EVERYTHING = Steps(codes=True, heaps=True, transforms=True)


def prepared(*columns):
    rows = np.column_stack(columns).astype(float)
    return fit_preparation(rows, np.arange(rows.shape[1]), EVERYTHING)[0]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**31), st.floats(0, 2), st.sampled_from([-1e6, 1]), st.floats(-50, 50))
def test_the_working_space_is_monotone_and_leads_back(seed, sigma, unit, origin):
    column = np.sort(unit * (origin + np.random.default_rng(seed).lognormal(0, sigma + 0.01, 300)))
    preparation = prepared(column)
    rows = preparation(column[:, None], no_context(300))
    assert (np.diff(rows.working[:, 0]) >= 0).all()
    np.testing.assert_allclose(preparation.restore(rows.working, rows)[:, 0], column, rtol=1e-9)


@pytest.mark.parametrize("shape", [(15, 50), (100, 300), (400, 5)])
def test_gaussian_columns_are_seldom_bent(shape, rng):
    tables = [prepared(*rng.normal(size=shape).T) for _ in range(20)]
    assert sum(len(table.transforms.bent) > 0 for table in tables) <= 2


def test_a_handful_of_outliers_among_a_few_cells_are_no_skew(rng):
    assert not len(prepared(np.r_[rng.normal(size=20), 30, 31, 32]).transforms.bent)
    report = rn.RobustReport(np.r_[rng.normal(size=20), 30, 31, 32, 33][:, None])
    assert (report.transforms == "linear").all()
    assert report.rejected[20:].all()


@pytest.mark.parametrize("count", [20, 29, 30])
def test_a_short_column_over_several_decades_is_bent(count, rng):
    assert sum(len(prepared(rng.lognormal(0, 2.5, count)).transforms.bent) for _ in range(20)) >= 17


@pytest.mark.parametrize(
    ("unit", "others"), [(4, [0.0] * 30), (20_000, [0.0] * 30), (4_000, range(-1_500, 0, 50))]
)
def test_a_few_cells_at_or_just_below_zero_stay_near_the_readings(unit, others, rng):
    column = np.r_[others, np.ceil(unit * rng.lognormal(0, 0.65, 2000))]
    # Remote zeros would be a heap, which has no place on the scale.
    preparation = fit_preparation(column[:, None], np.arange(1), Steps(transforms=True))[0]
    assert len(preparation.transforms.bent)
    assert preparation(column[:, None], no_context(len(column))).working.min() > -6


def test_no_scale_gives_an_exponential_column_a_long_left_tail(rng):
    rows = 100 * rng.exponential(size=(2000, 30))
    assert prepared(*rows.T)(rows, no_context(2000)).working.min() > -4


def test_one_zero_leaves_a_logarithm_nearly_as_it_was(rng):
    column = rng.lognormal(3, 1, 1000)
    rows = prepared(np.r_[column, 0])(column[:, None], no_context(1000)).working
    assert np.corrcoef(rows[:, 0], np.log(column))[0, 1] > 0.9999


def test_a_quartile_next_to_the_median_sets_no_tiny_unit(rng):
    prices = np.r_[[0.99] * 30, [1.0] * 25, rng.uniform(2, 20, 45)]
    assert fit_preparation(prices[:, None], np.arange(1), Steps())[0].linear.scale[0] > 1


def test_slight_skew_is_left_alone_however_sure(rng):
    assert not len(prepared(rng.lognormal(0, 0.15, 20_000)).transforms.bent)


def test_a_bad_group_does_not_bend_a_straight_column(rng):
    rows = rng.normal(size=(1000, 4))
    rows[:200] += 10
    report = rn.RobustReport(rows)
    assert (report.transforms == "linear").all()
    assert report.rejected.sum() == 200


def test_a_bend_does_not_stretch_the_short_tail(rng):
    rows = 100 + rng.normal(size=(3000, 3)) + rng.lognormal(0.5, 1.2, (3000, 3))
    report = rn.RobustReport(rows)
    assert (report.transforms != "linear").all()
    assert report.rejected.values[(rows < 100).any(axis=1)].mean() < 0.01


def test_transforms_can_be_named_and_estimates_keep_their_units(rng):
    table = pd.DataFrame(rng.lognormal(size=(500, 3)), columns=["a", "b", "c"])
    table["d"] = rng.normal(50, 1, 500)
    report = rn.RobustReport(table, transform={"a": None, "d": "log"})
    assert report.transforms.values.tolist() == ["linear", "log", "log", "log"]
    np.testing.assert_allclose(report.mean, report.clean().mean())
    np.testing.assert_allclose(report.covariance, report.clean().cov())
    assert (report.refit(transform=None).transforms == "linear").all()


@pytest.mark.parametrize(
    ("wrap", "key"),
    [
        (np.asarray, 1),
        (lambda rows: xr.DataArray(rows, {"depth": [10, 20]}, ("time", "depth")), 20),
        (lambda rows: pd.DataFrame(rows, columns=["price[eur]", "price"]), "price"),
    ],
)
def test_a_label_or_an_arrays_position_names_one_feature(rng, wrap, key):
    report = rn.RobustReport(wrap(rng.normal(50, 1, (60, 2))), transform={key: "log"})
    assert report.transforms.values.tolist() == ["linear", "log"]


@pytest.mark.parametrize(
    ("scale", "suited", "unsuited", "note"),
    [
        ("log", (1, 9), (0, 9), "no logarithm in 'a'."),
        ("radians", (0, 6.3), (0, 360), "'a' span more than a full turn"),
        ("degrees", (-180, 180), (0, 6.3), "'a' are all within 2π"),
    ],
)
def test_values_that_do_not_suit_a_named_scale_get_a_note(rng, scale, suited, unsuited, note):
    table = pd.DataFrame({"a": np.linspace(*unsuited, 60), "b": np.linspace(*suited, 60)})
    table["b"] = np.r_[[-999] * 4, rng.permutation(table.b)[4:]]
    assert note in " ".join(rn.RobustReport(table, transform=scale).notes)


def test_a_variables_name_stands_for_all_its_cells(rng):
    cells = ("time", "x"), rng.normal(50, 1, (100, 2))
    report = rn.RobustReport(xr.Dataset({"rain": cells, "heat": cells}), transform={"rain": "log"})
    assert report.transforms.values.tolist() == [["log", "log"], ["linear", "linear"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": {"prise": "log"}}, "'prise', which is not a numeric feature"),
        ({"transform": {"price": "sqrt"}}, r"transform\['price'\]='sqrt' is unknown"),
        ({"cells": True}, "cells=True is unknown"),
    ],
)
def test_a_wrong_option_is_named(options, message, rng):
    with pytest.raises(ValueError, match=message):
        rn.RobustReport(pd.DataFrame({"price": rng.random(20)}), **options)


@pytest.mark.parametrize(("share", "code"), [(0.01, -999), (0.6, 9999), (0.05, -32768)])
def test_a_code_is_found_however_common(share, code, rng):
    column = np.where(rng.random(1000) < share, code, rng.normal(20, 3, 1000).round(1))
    assert prepared(column, rng.random(1000)).codes.values.tolist() == [code]


def test_zeros_caps_and_flags_are_no_codes(rng):
    values = rng.normal(100, 3, 1000)
    zeros, capped = np.where(rng.random(1000) < 0.2, 0, values), np.minimum(values, 103)
    preparation = prepared(zeros, capped, rng.random(1000) < 0.02, rng.choice([1, 2, 10], 1000))
    assert not len(preparation.codes)
    assert sorted(preparation.heaps.values) == [0, 103]


def test_round_numbers_are_no_heaps(rng):
    values = rng.normal(57, 1.5, 5000)
    assert not len(
        prepared(np.where(rng.random(5000) < 0.9, values.round(), values.round(1))).heaps
    )


def test_one_common_value_inside_a_column_is_a_heap_but_a_remote_one_is_not(rng):
    values, common = rng.normal(100, 3, 1000), rng.random(1000) < 0.2
    assert prepared(np.where(common, 101, values), rng.random(1000)).heaps.values.tolist() == [101]
    assert not len(prepared(np.where(common, 125, values), rng.random(1000)).heaps)
