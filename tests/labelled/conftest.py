import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr


@pytest.fixture
def frame():
    return pd.DataFrame(
        {"mass": [1.5, 2.5, 3.5, 9.0], "kind": ["x", "y", None, "x"], "legs": [4, 2, 6, 8]},
        index=pd.Index(list("abcd"), name="animal"),
    )


@pytest.fixture
def field():
    coords = {
        "time": pd.date_range("2001-01-30", periods=4),
        "lat": ("lat", [10.1, 20.1], {"units": "degrees_north"}),
        "lon": [200, 210, 220],
    }
    values = np.arange(24.0).reshape(4, 2, 3)
    return xr.DataArray(values, coords, ("time", "lat", "lon"), "temp", {"units": "K"})


@pytest.fixture
def dataset(field):
    wind = (-field.isel(lon=0, drop=True)).assign_attrs(units="m s-1")
    return xr.Dataset(
        {
            "area": field.isel(time=0, drop=True),
            "temp": field,
            "wind": wind,
            "index": ("time", [7, 5, 6, 4]),
            "ship": ("time", list("pqrs")),
            "time_bnds": (("time", "nv"), np.zeros((4, 2))),
        }
    )


@pytest.fixture
def never_compute():
    def refuse(*args, **kwargs):
        raise AssertionError("lazy data was computed")

    return lambda: dask.config.set(scheduler=refuse)
