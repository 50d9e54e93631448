"""One input of each kind, with the options to fit it, and a comparison of two reports."""

from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import cache

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import xarray as xr

import robust_nb as rn
from robust_nb.labelled import Layout


def matrix(n=240, d=6, seed=0):
    """Gaussian rows, of which the first tenth are shifted."""
    values = np.random.default_rng(seed).normal(size=(n, d))
    values[: n // 10] += 7
    return values


def frame():
    index = pd.Index([f"row {i}" for i in range(240)], name="id")
    return pd.DataFrame(matrix(), index, list("abcdef")).assign(kind=["x", "<y>", None] * 80)


def field():
    coords = {
        "time": xr.date_range("2001-01-01", periods=240, calendar="360_day", use_cftime=True),
        "lat": ("lat", [10.0, 20.0], {"units": "degrees_north"}),
        "lon": [200, 210, 220],
        "height": 2.0,
    }
    values = matrix().reshape(240, 2, 3)
    values[:, 0, 0] = np.nan
    return xr.DataArray(values, coords, ("time", "lat", "lon"), "temp", {"units": "K"})


def dataset():
    wind = xr.DataArray(matrix(d=2, seed=1), dims=("time", "lat"), attrs={"units": "m s-1"})
    return xr.Dataset({"temp": field(), "wind": wind, "ship": ("time", ["p", "q"] * 120)})


def multi_index():
    days = pd.date_range("2020-03-01", periods=120, tz="Europe/Paris")
    columns = pd.MultiIndex.from_product([["in", "out"], [1, 2, 3]])
    return pd.DataFrame(matrix(), pd.MultiIndex.from_product([["a", "b"], days]), columns)


def gaps():
    values = matrix()
    values[np.random.default_rng(1).random(values.shape) < 0.05] = np.nan
    values[50], values[51, 2], values[52, 1] = np.nan, np.inf, 1e200
    return values


def two_clusters():
    values = matrix(600, 3)
    values[:60] *= 6
    values[300:, 0] -= 12
    values[100, 1] = np.nan
    return values


def clashing():
    coords = {"robust_nb": np.arange(240), "mean": ("robust_nb", np.arange(240) % 2 == 0)}
    coords |= {"group": ["score", "a/b", "é\n"], "component": [True, False]}
    return xr.DataArray(matrix().reshape(240, 3, 2), coords, ("robust_nb", "group", "component"))


def ensemble():
    return xr.DataArray(matrix().reshape(4, 60, 6), dims=("member", "time", "x"))


NUMPY_OPTIONS = {
    "n_components": np.int32(3),
    "random_state": np.uint64(2**63),
    "max_contamination": np.float32(0.2),
    "scale": np.True_,
    "feature_weights": np.arange(6),
}

CASES = {
    "array": (matrix, {}),
    "transposed": (lambda: matrix().T, {"sample_dim": "feature"}),
    "nothing rejected": (lambda: matrix()[24:], {}),
    "one column": (lambda: frame()["a"], {}),
    "frame": (frame, {}),
    "repeated labels": (lambda: frame().set_axis([1, 2] * 120), {}),
    "polars": (lambda: pl.DataFrame(matrix(), list("abcdef")), {}),
    "MultiIndex": (multi_index, {}),
    "cftime": (field, {}),
    "Dataset": (dataset, {}),
    "clashing names": (clashing, {}),
    "two sample dimensions": (ensemble, {"sample_dim": ["time", "member"]}),
    "dask": (lambda: da.from_array(matrix(), (100, 6)), {}),
    "wide": (lambda: matrix(60, 700).astype(np.float32), {}),
    "gaps": (gaps, {}),
    "mixture": (two_clusters, {"n_clusters": np.int64(2)}),
    "gaussian": (matrix, {"model": "gaussian", "max_contamination": Fraction(1, 5)}),
    "subgaussian": (matrix, {"model": "subgaussian", "sigma": 1}),
    "bounded": (matrix, {"model": "bounded"}),
    "budget": (matrix, {"max_contamination": 0.05}),
    "numpy options": (matrix, NUMPY_OPTIONS),
}


@cache
def fitted(name):
    make, options = CASES[name]
    data = make()
    return data, rn.RobustReport(data, **options)


def assert_same_reports(new, old):
    """Every public result is identical, and so is every field behind them."""
    for name in ("mean", "covariance", "rejected", "score", "distance", "groups", "trace"):
        xr.testing.assert_identical(getattr(new, name), getattr(old, name))
    for part in filter(None, ("pca", old.mixture and "mixture")):
        for name, value in vars(getattr(old, part)).items():
            if isinstance(value, xr.DataArray | xr.Dataset):
                xr.testing.assert_identical(getattr(getattr(new, part), name), value)
    assert (new.status, new.notes, repr(new)) == (old.status, old.notes, repr(old))
    pd.testing.assert_frame_equal(new.to_dataframe(), old.to_dataframe(), check_exact=True)
    assert_same_tree(new._result, old._result)


def assert_same_tree(new, old):
    if isinstance(old, tuple):
        assert isinstance(new, tuple)
        for pair in zip(new, old, strict=True):
            assert_same_tree(*pair)
    elif not is_dataclass(old):
        assert isinstance(new, str) == isinstance(old, str)
        np.testing.assert_array_equal(new, old, strict=isinstance(old, np.ndarray))
    elif not isinstance(old, Layout):
        assert type(new) is type(old)
        for field in fields(old):
            assert_same_tree(getattr(new, field.name), getattr(old, field.name))
