import dask.array as da
import numpy as np
import pytest

from robust_nb.labelled import read
from robust_nb.results.fingerprint import Fingerprint, guarded
from robust_nb.rows import Part, as_rows
from tests.labelled.test_replace import INPUTS, matrix

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")


def swap_columns(frame):
    frame.columns = ["legs", "kind", "mass"]


def edit_cell(frame):
    frame.loc["c", "mass"] = np.nextafter(3.5, 4)


def add_row(frame):
    frame.loc["e"] = [1.0, "x", 2]


@pytest.mark.parametrize("name", INPUTS)
def test_untouched_data_passes(name):
    data, sample_dim = INPUTS[name]
    now = Fingerprint.of(data, read(data, sample_dim)).check(data)
    np.testing.assert_array_equal(now, matrix(data, sample_dim))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda frame: frame.sort_values("legs", inplace=True), "2 of 4 rows.*'a'"),
        (edit_cell, "1 of 4 rows.*'c'"),
        (swap_columns, "4 of 4 rows"),
        (add_row, "5 samples, not 4"),
        (lambda frame: frame.drop("a", inplace=True), "3 samples, not 4"),
        (lambda frame: frame.pop("mass"), "feature is gone"),
    ],
)
def test_a_change_in_place_is_named(frame, change, cause):
    fingerprint = Fingerprint.of(frame, read(frame))
    change(frame)
    with pytest.raises(ValueError, match=f"changed since the fit.*{cause}"):
        fingerprint.check(frame)


def test_a_new_column_or_index_changes_no_verdict(frame):
    table = read(frame)
    fingerprint = Fingerprint.of(frame, table)
    frame.insert(0, "score", [0.1, 0.2, 0.3, 2.0])
    frame.reset_index(inplace=True)
    np.testing.assert_array_equal(fingerprint.check(frame), table.values)


def test_lazy_data_is_read_only_once_its_graph_changes(dataset, never_compute):
    data = dataset.chunk(time=2)
    fingerprint = Fingerprint.of(data, read(data))
    with never_compute():
        fingerprint.check(data)
    data["temp"] = data["temp"].chunk(time=1)
    fingerprint.check(data)
    data["temp"][1] = 0
    with pytest.raises(ValueError, match="1 of 4 rows"):
        fingerprint.check(data)


def test_a_rewritten_store_shows_when_its_rows_are_read(tmp_path):
    da.arange(12.0).reshape(6, 2).to_zarr(tmp_path / "store")
    data = da.from_zarr(tmp_path / "store")
    fingerprint = Fingerprint.of(data, read(data))
    work = guarded(lambda block: Part({"sum": block.sum(axis=1)}))
    sums = as_rows(data).defer(work, fingerprint.marks)["sum"]
    assert sums.compute()[-1] == 21
    da.ones((6, 2)).to_zarr(tmp_path / "store", mode="w")
    with pytest.raises(ValueError, match="changed since the fit"):
        sums.compute()
    with pytest.raises(ValueError, match="1 of 1 rows"):
        fingerprint.check_rows(data[3:4].compute(), np.array([3]))
