import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robust_nb import baselines, datasets

every_rival = pytest.mark.parametrize("method", baselines.METHODS.values(), ids=baselines.METHODS)


@pytest.fixture
def frame():
    return pd.DataFrame(datasets.draw("gaussian", 200, 2, 0.1).data, columns=["mass", "length"])


@every_rival
def test_labels_come_back_and_set_aside_columns_are_noted(method, frame):
    estimate = method(frame.assign(name="bird"), 0.1, random_state=3)
    plain = method(frame.to_numpy(), 0.1, random_state=3)
    assert estimate.mean.feature.values.tolist() == ["mass", "length"]
    np.testing.assert_allclose(estimate.mean, plain.mean)
    assert "name" in estimate.notes[0]
    assert (estimate.covariance is not None) == estimate.method.endswith("covariance")


def test_no_seed_gives_a_fresh_draw(frame):
    means = {float(baselines.ransac_mean(frame, random_state=None).mean[0]) for _ in range(4)}
    assert len(means) > 1


@every_rival
@pytest.mark.parametrize(("unit", "offset"), [(1e50, 0), (1e-35, 0), (1, 1e8)])
def test_estimates_follow_a_change_of_units(method, unit, offset, frame):
    plain, moved = method(frame), method(frame * unit + offset)
    np.testing.assert_allclose((moved.mean - offset) / unit, plain.mean, atol=1e-3)
    if plain.covariance is not None:
        np.testing.assert_allclose(moved.covariance / unit**2, plain.covariance, atol=1e-3)


@every_rival
def test_identical_rows_give_that_row_or_a_reason(method):
    rows = np.tile([0.1, 5.0, -2.0], (40, 1))
    if method is baselines.ransac_covariance:
        with pytest.raises(ValueError, match="constant or collinear"):
            method(rows)
    else:
        np.testing.assert_allclose(method(rows).mean, rows[0])


def test_a_lazy_field_keeps_its_grid_and_units():
    values = np.random.default_rng(0).normal(size=(2, 50, 3))
    field = xr.DataArray(values, dims=("lat", "time", "lon"), attrs={"units": "K"}).chunk()
    estimate = baselines.sample_covariance(field, sample_dim="time")
    np.testing.assert_allclose(estimate.mean, values.mean(axis=1))
    assert estimate.covariance.dims == ("lat", "lon", "lat_other", "lon_other")
    assert estimate.covariance.attrs["units"] == "K^2"
    assert set(baselines.sample_mean(field.to_dataset(name="t"), sample_dim="time").mean) == {"t"}


@pytest.mark.parametrize(
    ("cell", "message"),
    [(np.nan, "missing.*'7', 'length'"), (-np.inf, "infinite.*'7', 'length'"), (1e99, "Rescale")],
)
def test_unusable_cells_are_refused_by_name(cell, message, frame):
    frame.loc[7, "length"] = cell
    with pytest.raises(ValueError, match=message):
        baselines.geometric_median(frame)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tournament", (100, 5)),
        ("tournament", (20_000, 4)),
        ("tukey_median", (100, 51)),
        ("lrv_covariance", (100, 101)),
        ("ransac_covariance", (30, 10)),
        ("sample_covariance", (3, 7_000)),
    ],
)
def test_sizes_past_a_limit_are_refused(name, shape):
    with pytest.raises(baselines.SizeLimitError, match=f"{shape[1]:,} features"):
        baselines.METHODS[name](np.zeros(shape))
