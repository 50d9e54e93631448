import datetime

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from robust_nb.labelled import read

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "selection",
    [
        ["d", "b", "d"],
        ("b", "d"),
        {"b", "d"},
        pd.Index(["b", "d"]),
        pd.Series(["b", "d"]),
        xr.DataArray(["b", "d"]),
        [False, True, False, True],
        np.array([False, True, False, True]),
        pd.Series([True, False, True, False], list("dcba"), dtype="boolean"),
        xr.DataArray([True, False, True, False], {"animal": list("dcba")}),
    ],
)
def test_labels_and_masks(frame, selection):
    assert read(frame).layout.positions(selection).tolist() == [1, 3]


def test_nothing_selects_nothing(frame):
    assert read(frame).layout.positions([]).tolist() == []


def test_integers_are_labels_not_positions():
    layout = read(pd.Series([1.0, 2, 3], [2, 0, 7])).layout
    assert layout.positions([0, 7]).tolist() == [1, 2]
    with pytest.raises(KeyError, match="No sample has the label 1"):
        layout.position(1)


@pytest.mark.parametrize("options", [{}, {"tz": "Asia/Tokyo"}, {"calendar": "noleap"}])
def test_dates(field, options):
    field = field.assign_coords(time=xr.date_range("2001-01-30", periods=4, **options))
    layout = read(field).layout
    assert layout.position("2001-01-31") == layout.position(field["time"][1]) == 1
    assert layout.positions("2001-02").tolist() == [2, 3]
    assert layout.positions(field["time"][2:]).tolist() == [2, 3]
    assert layout.positions(slice("2001-01-31", "2001-02-01")).tolist() == [1, 2]
    both = read(field, ["lat", "time"]).layout
    assert both.position((20.1, "2001-01-31")) == 5
    assert both.positions({"time": "2001-01-31"}).tolist() == [1, 5]
    assert both.positions([(10.1, "2001-01-31"), (20.1, "2001-01-30")]).tolist() == [1, 4]
    assert both.positions([(10.1, "2001-02")]).tolist() == [2, 3]
    assert both.positions(field["lat"] > 15).tolist() == [4, 5, 6, 7]
    assert both.positions(both.sample_index[[2, 6]]).tolist() == [2, 6]
    with pytest.raises(ValueError, match="No sample has the label '1999'"):
        layout.positions(["2001-01-31", "1999"])


def test_other_spellings_of_a_date(field):
    layout = read(field).layout
    assert layout.position(datetime.date(2001, 1, 31)) == 1
    assert layout.position(np.datetime64("2001-01-31")) == 1


def test_repeated_labels(frame):
    frame.index = list("abab")
    layout = read(frame).layout
    assert layout.positions("a").tolist() == [0, 2]
    assert layout.positions(frame["legs"] > 7).tolist() == [3]
    with pytest.raises(ValueError, match=r"2 samples.*position="):
        layout.position("a")
    with pytest.raises(ValueError, match="ambiguous"):
        layout.positions((frame["legs"] > 7)[::-1])


@pytest.mark.parametrize(
    "mask", [[True, False], [True, None, False, True], pd.Series([True, False, True, False])]
)
def test_masks_that_do_not_fit(frame, mask):
    with pytest.raises(ValueError, match="The mask"):
        read(frame).layout.positions(mask)


@pytest.mark.parametrize("flags", [[0, 0, 1, 0], np.array([1.0, -1, 1, 1]), pd.Series([0] * 4)])
def test_numeric_flags_are_not_read_as_labels(flags):
    with pytest.raises(ValueError, match="boolean mask"):
        read(np.eye(4)).layout.positions(flags)
