import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, read, subset

pytestmark = pytest.mark.filterwarnings("error")
KEEP = np.array([True, False, True, True])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.permutations("abcd"), st.integers(1, 4), st.sets(st.sampled_from("abcd")), st.booleans())
def test_wrapping_undoes_reading(order, count, labelled, lazy):
    array = xr.DataArray(np.arange(72.0).reshape(2, 3, 4, 3), dims=list("abcd"), name="v")
    array = array.assign_coords({dim: -np.arange(array.sizes[dim]) for dim in labelled})
    table = read(array.chunk(2) if lazy else array, order[:count])
    wrapped = table.layout.wrap(table.values, (SAMPLE, FEATURE), "v")
    xr.testing.assert_identical(wrapped.transpose(*"abcd").compute(), array)


def test_covariance_has_other_dimensions_and_squared_units(field):
    values = np.arange(36.0).reshape(6, 6)
    layout = read(field.stack(cell=["lat", "lon"]).assign_attrs(units="m s-1")).layout
    wrapped = layout.wrap(values, (FEATURE, FEATURE_OTHER), units=True).unstack()
    assert wrapped.sel(lat=10.1, lon=210, lat_other=20.1, lon_other=200) == values[1, 3]
    assert wrapped.attrs == {"units": "(m s-1)^2"}


def test_dataset_results_return_as_its_variables(dataset):
    table = read(dataset)
    own = table.layout.wrap_own(table.values, (SAMPLE, FEATURE), units=True)
    xr.testing.assert_identical(own, dataset[["temp", "wind", "index"]])
    joined = table.layout.wrap(table.values[0], (FEATURE,), units=True)
    assert joined.dims == ("feature",)
    assert list(joined["units"].values[5:]) == ["K", "m s-1", "m s-1", ""]


def test_variables_on_one_grid_share_a_dimension(field):
    table = read(xr.Dataset({"a": field, "b": -field.T}))
    wrapped = table.layout.wrap(table.values, (SAMPLE, FEATURE))
    assert wrapped.dims == ("time", "variable", "lat", "lon")
    assert_array_equal(wrapped.sel(variable="b"), -field)


def test_the_users_names_win_a_collision(field):
    layout = read(field.rename(lat="component", lon="component_other")).layout
    wrapped = layout.wrap(np.zeros((5, 6, 6)), ("component", FEATURE, FEATURE_OTHER))
    assert wrapped.dims[:3] == (layout.free_name("component"), "component", "component_other")
    assert wrapped.shape == (5, 2, 3, 2, 3) and len(set(wrapped.dims)) == 5


@pytest.mark.parametrize("names", [[None, None], ["k", "k"], ["sample", "feature"], [0, 1]])
def test_multiindexes_with_any_level_names(names):
    index = pd.MultiIndex.from_product([["p", "q"], [1, 2]], names=names)
    table = read(pd.DataFrame(np.eye(4), index, index))
    wrapped = table.layout.wrap(table.values, (SAMPLE, FEATURE))
    assert [list(wrapped.indexes[dim]) for dim in wrapped.dims] == [list(index)] * 2
    pd.testing.assert_index_equal(table.layout.sample_index, index)
    assert table.layout.feature_names([1]) == ["p, 2"]


def test_values_of_the_wrong_shape_are_refused(field):
    with pytest.raises(ValueError, match="6 features"):
        read(field).layout.wrap(np.zeros((6, 4)), (SAMPLE, FEATURE))


def test_weights_broadcast_by_label(field, dataset):
    by_lat = field["lat"][::-1]
    expected = [10.1] * 3 + [20.1] * 3
    for data in (field, field.stack(cell=["lat", "lon"]), dataset[["temp"]]):
        assert_array_equal(read(data).layout.flatten_features(by_lat, "w"), expected)
    mixed = read(dataset).layout.flatten_features({"index": 3, "temp": by_lat, "wind": [1, 2]}, "w")
    assert_array_equal(mixed, [*expected, 1, 2, 3])


@pytest.mark.parametrize(
    "weights", [[1, 2], {"legs": 2, "mass": 1}, pd.Series({"legs": 2, "mass": 1})]
)
def test_weights_by_column(frame, weights):
    assert_array_equal(read(frame).layout.flatten_features(weights, "w"), [1, 2])


@pytest.mark.parametrize(
    "weights", [[1, 2, 3], 2.0, {"mass": 1}, ["a", "b"], xr.DataArray([1, 2], dims="depth")]
)
def test_bad_weights_name_the_argument(frame, weights):
    with pytest.raises(ValueError, match=r"^feature_weights"):
        read(frame).layout.flatten_features(weights, "feature_weights")


def test_subset_keeps_the_type_and_every_column(frame, dataset, never_compute):
    def kept(data, sample_dim=None):
        return subset(data, read(data, sample_dim).layout, KEEP)

    pd.testing.assert_frame_equal(kept(frame), frame.drop("b"))
    assert kept(pl.DataFrame({"x": [1, 2, 3, 4], "k": list("abcd")}))["k"].to_list() == list("acd")
    assert kept(pl.Series([1, 2, 3, 4])).to_list() == kept([1, 2, 3, 4]) == [1, 3, 4]
    assert kept(np.ma.masked_equal([1, 2, 3, 4], 3)).tolist() == [1, None, 4]
    assert_array_equal(kept(np.eye(4), "feature"), np.eye(4)[:, KEEP])
    with never_compute():
        lazy = kept(dataset.chunk(time=2))
    xr.testing.assert_identical(lazy.compute(), dataset.isel(time=[0, 2, 3]))


def test_subset_blanks_samples_that_lie_on_a_grid(dataset):
    layout = read(dataset, ["lat", "time"]).layout
    cleaned = subset(dataset, layout, np.arange(8) != 1)
    expected = dataset.copy(deep=True)
    expected["temp"][1, 0] = expected["wind"][1, 0] = np.nan
    xr.testing.assert_identical(cleaned, expected)


def test_subset_refuses_other_data(frame):
    with pytest.raises(ValueError, match="as it was fitted"):
        subset(frame[:3], read(frame).layout, KEEP)
