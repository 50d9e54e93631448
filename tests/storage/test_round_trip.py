import copy
import pickle
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn
from robust_nb.storage.file import load_result, save_result
from tests.storage.inputs import CASES, assert_same_reports, assert_same_tree, fitted, matrix

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.nc"


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_report_comes_back_bit_for_bit(name, path):
    data, report = fitted(name)
    report.save(path)
    loaded = rn.RobustReport.load(path, data=data)
    assert_same_reports(loaded, report)
    xr.testing.assert_identical(loaded.apply(data).compute(), report.apply(data).compute())
    xr.testing.assert_identical(loaded.explain(position=1), report.explain(position=1))
    assert repr(loaded.clean()) == repr(report.clean())
    with xr.open_dataset(path) as plain:
        np.testing.assert_array_equal(plain.load()["score"], report.score)
        np.testing.assert_array_equal(plain["rejected"], report.rejected, strict=True)
        assert plain.attrs["status"] == report.status


def test_plain_xarray_shows_labels_units_and_notes(path):
    _, report = fitted("cftime")
    report.save(str(path))
    with xr.open_dataset(path) as plain:
        xr.testing.assert_identical(plain["mean"], report.mean)
        xr.testing.assert_identical(plain["covariance"], report.covariance)
        xr.testing.assert_equal(plain["pca_components"], report.pca.components)
        assert plain.indexes["time"].equals(report.score.indexes["time"])
        assert plain["group_size"].sum() == report.rejected.sum() > 0
        assert tuple(plain.attrs["notes"].splitlines()) == report.notes != ()


def test_xarray_opens_the_named_arrays_too(path):
    report = fitted("frame")[1]
    report.save(path)
    with xr.open_datatree(path, engine="h5netcdf", phony_dims="sort") as tree:
        np.testing.assert_array_equal(tree["robust_nb/report.mean"], [report.mean])


def test_forced_verdicts_survive_and_carry_into_a_refit(path):
    data, report = fitted("frame")
    forced = report.refit(keep=["row 0"], drop=["row 100"])
    forced.save(path)
    loaded = rn.RobustReport.load(path, data)
    assert_same_reports(loaded, forced)
    again = loaded.refit(drop=["row 101"])
    assert_same_reports(again, forced.refit(drop=["row 101"]))
    assert again.rejected.sel(id=["row 0", "row 100", "row 101"]).values.tolist() == [0, 1, 1]


def test_without_data_a_report_plots_applies_exports_and_saves(path):
    data, report = fitted("frame")
    report.save(path)
    rn.RobustReport.load(path).save(path)
    loaded = rn.RobustReport.load(path)
    path.unlink()
    assert_same_reports(loaded, report)
    assert loaded.apply(data.iloc[[0, 100]])["rejected"].values.tolist() == [True, False]
    for chart in ("pca", "eigenvalues", "rejected"):
        new, old = (getattr(r.plot, chart)().to_dict(validate=False) for r in (loaded, report))
        assert new["datasets"] == old["datasets"]
    loaded.to_html(path.with_suffix(".html"))
    assert "row 0" in path.with_suffix(".html").read_text(encoding="utf-8")
    for needs_data in (loaded.clean, loaded.refit, lambda: loaded.explain("row 0")):
        with pytest.raises(ValueError, match=r"load\(path, data=\.\.\.\)"):
            needs_data()


@pytest.mark.parametrize(
    ("name", "reorder"),
    [
        ("frame", lambda data: data[data.columns[::-1]]),
        ("cftime", lambda data: data.isel(lat=[1, 0]).transpose("lon", "time", "lat")),
        ("Dataset", lambda data: data[["wind", "ship", "temp"]]),
    ],
)
def test_features_may_come_in_another_order(name, reorder, path):
    data, report = fitted(name)
    report.save(path)
    loaded = rn.RobustReport.load(path, reorder(data))
    xr.testing.assert_identical(loaded.explain(position=3), report.explain(position=3))
    xr.testing.assert_allclose(loaded.refit().mean, report.mean)


def edited(data, value):
    data = data.copy()
    data.loc["row 77", "c"] += value
    return data


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.iloc[1:], r"shape \(239, 6\), not \(240, 6\)"),
        (lambda data: data.drop(columns="a"), r"shape \(240, 5\)"),
        (lambda data: data.iloc[::-1], "position 0 is 'row 239', not 'row 0'"),
        (lambda data: data.rename(columns={"b": "z"}), "lacks the feature 'b'"),
        (lambda data: data.rename(columns={"a": "b", "b": "a"}), "other values"),
        (lambda data: edited(data, 0.01), "in 1 of 240 samples checked, such as 'row 77'"),
        (lambda data: edited(data, np.nan), "'row 77'"),
        (lambda data: edited(data, np.inf), "'row 77'"),
        (lambda data: matrix(), "'id'"),
    ],
)
def test_other_data_is_refused(change, cause, path):
    data, report = fitted("frame")
    report.save(path)
    with pytest.raises(ValueError, match=f"not the data that was fitted.*{cause}"):
        rn.RobustReport.load(path, change(data))


def test_data_that_differs_only_by_rounding_is_taken(path):
    data, report = fitted("frame")
    report.save(path)
    again = data.assign(a=data["a"] * (1 + 1e-14))
    assert rn.RobustReport.load(path, again).clean().equals(again[~report.rejected.to_numpy()])


def test_one_edit_is_seen_in_more_rows_than_are_scored_again(path, monkeypatch):
    data, report = fitted("frame")
    report.save(path)
    monkeypatch.setattr("robust_nb.storage.data.CHECKED_CELLS", 12)
    with pytest.raises(ValueError, match="such as 'row 77'"):
        rn.RobustReport.load(path, edited(data, 1))


def test_a_change_in_a_column_of_tiny_units_is_seen(path):
    data = pd.DataFrame(matrix() * [1e9, 1, 1, 1, 1, 1e-9])
    rn.RobustReport(data).save(path)
    data.iloc[99, 5] += 5e-8
    with pytest.raises(ValueError, match=r"other values.*such as '99'"):
        rn.RobustReport.load(path, data)


def count_objects(path):
    names = []
    with h5py.File(path) as file:
        file.visit(names.append)
    return len(names)


def test_many_rounds_add_no_objects_to_the_file(path):
    result = fitted("array")[1]._result
    rng, counts = np.random.default_rng(0), []
    for count in (2, 60):
        rounds = [replace(result.rounds[0], direction=rng.normal(size=6)) for _ in range(count)]
        save_result(replace(result, rounds=tuple(rounds)), path)
        counts.append(count_objects(path))
    assert counts[1] <= counts[0]
    assert_same_tree(load_result(path).rounds, tuple(rounds))


def test_per_sample_results_are_stored_once(path):
    rn.RobustReport(matrix(20_000, 4), n_components=4).save(path)
    # Robust and classical: 4 scores and 3 distances each. Then the score, the groups, the label
    # and the hash. The rest does not grow with the samples.
    assert path.stat().st_size < 20_000 * 8 * (2 * 7 + 4.5) + 250_000
    with h5py.File(path, "r+") as file:
        assert "report.score" not in file["robust_nb"]
        file["score"][7] += 1
    with pytest.raises(ValueError, match="checksum"):
        load_result(path)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))])
@pytest.mark.parametrize("name", ["frame", "Dataset", "mixture"])
def test_a_report_survives_pickle_and_deepcopy(name, duplicate):
    _, report = fitted(name)
    assert not report.covariance.values.flags.writeable
    twin = duplicate(report)
    assert_same_reports(twin, report)
    xr.testing.assert_identical(twin.explain(position=1), report.explain(position=1))
    assert not twin.covariance.values.flags.writeable
