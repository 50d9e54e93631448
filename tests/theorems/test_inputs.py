from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robust_nb._support import RobustWarning
from robust_nb.filters import filter_covariance, filter_mean, naive_prune
from tests.theorems.samples import draw

FILTERS = {
    "subgaussian": filter_mean,
    "bounded": partial(filter_mean, model="bounded"),
    "covariance": filter_covariance,
}
every_filter = pytest.mark.parametrize("run", FILTERS.values(), ids=FILTERS)
every_function = pytest.mark.parametrize(
    "run", [*FILTERS.values(), naive_prune], ids=[*FILTERS, "prune"]
)


@every_function
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-30), (0, 1e60)])
def test_gross_and_infinite_cells_leave_no_trace(run, offset, unit):
    clean, _ = draw("gross", 500, 5, eps=0)
    x = offset + unit * clean
    x[0], x[1, 2], x[2, 0], x[3, :2] = 1e300, -1.7e308, np.inf, (np.inf, -np.inf)
    x[4, 1] += 1e12 * unit
    before = x.copy()
    fit = run(x, 0.05)
    np.testing.assert_array_equal(np.flatnonzero(fit.rejected), range(5))
    np.testing.assert_allclose((fit.mean - offset) / unit, clean[5:].mean(axis=0), atol=1e-5)
    np.testing.assert_array_equal(x, before)
    assert "infinite cell: 2" in fit.notes[0]


@every_function
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_identical_rows_and_one_stray(run, value):
    x = np.full((50, 3), value)
    assert not run(x, 0.1).rejected.any()
    x[7] += 1
    fit = run(x, 0.1)
    np.testing.assert_array_equal(np.flatnonzero(fit.rejected), [7])
    np.testing.assert_allclose(fit.mean, value)


@every_function
def test_missing_values_are_refused_by_name(run):
    frame = pd.DataFrame(draw("gross", 30, 2)[0], columns=["mass", "length"], index=range(70, 100))
    frame.loc[75, "length"] = np.nan
    with pytest.raises(ValueError, match=r"'length' of sample '75'.*RobustReport\(data, model="):
        run(frame, 0.1)


@every_function
def test_labels_are_kept(run):
    x, planted = draw("gross", 300, 4)
    coords = {"band": list("rgbi"), "time": pd.date_range("2020", periods=300)}
    data = xr.DataArray(x.T, coords, attrs={"units": "K"})
    fit = run(data, 0.1, sample_dim="time")
    assert list(fit.mean["band"]) == list("rgbi")
    assert fit.mean.attrs["units"] == "K"
    np.testing.assert_array_equal(fit.rejected["time"][fit.rejected], coords["time"][planted])
    assert "rejected 30 of 300 samples (10.0%)" in repr(fit)


@every_function
def test_dask_gives_the_same_answer(run):
    x, _ = draw("far_cluster", 1200, 6)
    plain, lazy = run(x, 0.1), run(xr.DataArray(da.from_array(x, (500, 4))), 0.1)
    np.testing.assert_array_equal(plain.rejected, lazy.rejected)
    np.testing.assert_allclose(plain.mean, lazy.mean, atol=1e-4)


@every_filter
def test_the_budget_is_twice_eps_and_running_out_warns(run):
    x, planted = draw("gross", 1000, 5, 0.2)
    with pytest.warns(RobustWarning, match="budget") as caught:
        fit = run(x, 0.02, **({} if run is filter_covariance else {"sigma": 1.0}))
    assert (fit.status, fit.rejected.sum()) == ("budget", 40)
    assert planted[fit.rejected].all()
    assert str(caught[0].message) in fit.notes


@every_function
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.broadcast_to(0.0, (5000, 5000)), "5,000 features"),
        (np.eye(9) + 1e200, "Rescale"),
        (np.full((9, 2), 1e-200), "Rescale"),
        (np.full((9, 2), np.inf), "0 samples without an infinite cell"),
    ],
)
def test_data_past_a_limit_is_refused(run, data, message):
    with pytest.raises(ValueError, match=message):
        run(data, 0.1)


@pytest.mark.parametrize(
    "option",
    [{"eps": 0.5}, {"sigma": 0}, {"nu": -1}, {"tau": 1}, {"model": "auto"}, {"random_state": -1}],
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}="):
        filter_mean(np.eye(4), **({"eps": 0.1} | option))
