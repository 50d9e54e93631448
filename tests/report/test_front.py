"""What a user does with a report."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import robust_nb as rn


@pytest.fixture(scope="module")
def frame():
    """Rows r0-r29 are shifted in "b" and "c", and r30 is lone and gross in "d"."""
    values = np.random.default_rng(0).normal(size=(300, 4))
    values[:30, 1:3] += 7
    values[30, 3] = 80
    table = pd.DataFrame(values, [f"r{i}" for i in range(300)], list("abcd"))
    return table.assign(site="north")


@pytest.fixture(scope="module")
def report(frame):
    return rn.RobustReport(frame)


def test_groups_say_who_went_when_and_why(report):
    groups = report.groups.to_dataframe().sort_values("size")
    assert groups["size"].tolist() == [1, 30]
    assert groups.stage.tolist() == ["prune", "filter"]
    assert [sorted(names.split(", ")) for names in groups.features] == [["d"], ["b", "c"]]
    assert groups.separation.iloc[1] == pytest.approx(7 * np.sqrt(2), rel=0.15)
    direction = report.trace.direction.sel(round=groups["round"].iloc[1])
    np.testing.assert_allclose(direction, [0, 0.71, 0.71, 0], atol=0.15)


def test_eigenvalues_start_high_and_fall_to_one(report):
    trace = report.trace
    assert trace.eigenvalues[0, 0] > 10
    np.testing.assert_allclose(trace.eigenvalues[-1], 1)
    assert ((trace.statistic > trace.threshold) == (trace.removed > 0)).all()


def test_a_central_group_has_a_low_distance_and_a_high_score():
    sample = rn.datasets.draw("paper_isotropic", 1000, 30, 0.1)
    report = rn.RobustReport(sample.data)
    assert report.distance[sample.planted].max() < report.distance[~sample.planted].min()
    assert report.score[sample.planted].min() > report.score[~sample.planted].max()
    assert report.trace.smallest_eigenvalue[0] == pytest.approx(0.9, abs=0.01)


def test_the_text_states_the_findings(report):
    assert "Rejected 31 (10.3%) of 300 samples with 4 features" in repr(report)
    assert "site" in repr(report)


def test_clean_and_to_dataframe_keep_labels_and_text(report, frame):
    pd.testing.assert_frame_equal(report.clean(), frame.iloc[31:])
    table = report.to_dataframe()
    assert table.index.equals(frame.index)
    assert table.loc["r30", ["rejected", "reason", "site"]].tolist() == [
        True, "a cell that does not fit its row", "north"
    ]  # fmt: skip


def test_polars_gives_the_same_result(report, frame):
    other = rn.RobustReport(pl.DataFrame(frame.to_dict("list")))
    np.testing.assert_array_equal(other.score, report.score)
    assert other.clean().shape == (269, 5)


def test_expected_values_come_from_the_other_cells(report, frame):
    precision = np.linalg.inv(report.covariance.values)
    row = frame.iloc[53, :4].to_numpy(float)
    expected = row - precision @ (row - report.mean.values) / np.diag(precision)
    # The density is not quite the kept rows' Gaussian, but far nearer than the row's own cells.
    np.testing.assert_allclose(report.explain("r53").expected, expected, atol=0.02)


def test_collinear_features_share_the_blame():
    data = np.random.default_rng(0).normal(size=(300, 3))
    data[0, 0] = 12
    parts = rn.RobustReport(np.c_[data, data[:, 0]]).explain(0).contribution.values
    assert parts[[0, 3]].min() > 10 * parts[[1, 2]].max()


def test_refit_forces_verdicts_and_remembers_them(report, frame):
    kept = report.refit(keep=frame.index[:30], drop=["r299"])
    assert np.flatnonzero(kept.rejected).tolist() == [30, 299]
    np.testing.assert_allclose(kept.mean, frame.drop(["r30", "r299"]).iloc[:, :4].mean())
    later = kept.refit(keep_positions=[299], drop=np.arange(300) == 0, n_components=1)
    assert np.flatnonzero(later.rejected).tolist() == [0, 30]
    assert later.pca.scores.shape == (300, 1)
    assert report.rejected.sum() == 31


def test_dropped_rows_do_not_count_against_the_budget(report, frame):
    assert report.refit(drop=frame.index[100:180]).rejected.sum() == 111


def test_a_report_is_immutable(report):
    with pytest.raises(AttributeError, match="refit"):
        report.status = "budget"
    with pytest.raises(ValueError, match="read-only"):
        report.score.values[0] = 0


def test_a_group_over_the_budget_stays_whole_with_a_warning(frame):
    with pytest.warns(rn.RobustWarning, match="Raise max_contamination to about 0.12") as caught:
        report = rn.RobustReport(frame, max_contamination=0.05)
    assert report.status == "budget"
    assert np.flatnonzero(report.rejected).tolist() == [30]
    assert caught[0].filename == __file__
    assert str(caught[0].message) in report.notes


def test_a_budget_just_short_of_the_group_is_spent_on_it(frame):
    with pytest.warns(rn.RobustWarning, match="budget"):
        rejected = rn.RobustReport(frame, max_contamination=0.1, cells=False).rejected.values
    assert rejected.sum() == rejected[:31].sum() == 30


def test_the_budget_goes_to_the_worst_of_too_many_far_rows():
    data = np.random.default_rng(0).normal(size=(400, 5))
    data[:40] *= np.geomspace(1e8, 100, 40)[:, None]
    with pytest.warns(rn.RobustWarning, match="budget"):
        rejected = rn.RobustReport(data, max_contamination=0.05).rejected.values
    assert rejected.sum() == rejected[:24].sum() == 20


def test_a_callback_follows_the_fit_and_can_cancel_it(frame):
    seen = []
    rn.RobustReport(frame, progress=seen.append)
    assert {"read", "prune", "filter", "estimate"} <= {step.stage for step in seen}
    assert seen[-1].removed == 31

    def cancel(step):
        if step.stage == "filter":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        rn.RobustReport(frame, progress=cancel)


def test_a_dataset_comes_back_as_its_variables():
    rng = np.random.default_rng(0)
    data = xr.Dataset(
        {
            "temp": (("member", "time", "lat"), rng.normal(280, 5, (3, 50, 4)), {"units": "K"}),
            "flow": (("member", "time"), rng.normal(0, 1e-3, (3, 50)), {"units": "m/s"}),
        },
        {"lat": [0, 10, 20, 30]},
    )
    data.flow[1, 7] = 1
    report = data.robust.report(sample_dim=("member", "time"), n_components=5, scale=True)
    assert np.argwhere(report.rejected.values).tolist() == [[1, 7]]
    assert report.mean.temp.dims == ("lat",)
    assert report.mean.flow.units == "m/s"
    assert report.explain((1, 7)).contribution.values.argmax() == 4
    xr.testing.assert_allclose(report.pca.inverse_transform(), data, atol=1e-6)


def test_float32_with_an_offset_and_integers():
    rng = np.random.default_rng(0)
    for data in (
        rng.normal(1e6, 1, (500, 3)).astype(np.float32),
        rng.integers(0, 200, (500, 3), "u1"),
    ):
        report = rn.RobustReport(data)
        np.testing.assert_allclose(report.covariance, np.cov(data.T.astype(float)), rtol=1e-9)


def test_a_huge_covariance_is_refused_at_once():
    report = rn.RobustReport(np.random.default_rng(0).normal(size=(12, 10_001)))
    with pytest.raises(ValueError, match=r"10,001 features.*report\.pca"):
        _ = report.covariance


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_contamination": 0.5}, r"max_contamination=0.5 is not in \(0, 0.5\)"),
        ({"max_contamination": 0}, "max_contamination=0 "),
        ({"max_contamination": np.nan}, "max_contamination=nan"),
        ({"model": "mcd"}, "model='mcd'.*'auto'"),
        ({"sigma": 1.0}, "sigma=1.0 has no meaning"),
        ({"n_components": 9}, "n_components=9.*at most 4"),
        ({"n_clusters": 0}, "n_clusters=0"),
        ({"sample_dim": "time"}, "sample_dim.*time"),
        ({"feature_weights": [1, 1, -1, 1]}, "feature_weights holds -1"),
        ({"progress": "yes"}, "progress='yes'"),
    ],
)
def test_bad_options_are_named(frame, options, message):
    with pytest.raises(ValueError, match=message):
        rn.RobustReport(frame, **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda r: r.explain(), TypeError, "label or position"),
        (lambda r: r.explain(position=300), IndexError, "position=300"),
        (lambda r: r.refit(keep=["r1"], drop=["r1"]), ValueError, "both name the sample 'r1'"),
        (lambda r: r.refit(drop=np.ones(300, bool)), ValueError, "too few"),
        (lambda r: r.refit(keep_positions=[-1]), ValueError, "keep_positions holds -1"),
        (lambda r: r.refit(eps=0.1), TypeError, "'eps' is not an option"),
    ],
)
def test_bad_calls_are_named(report, call, error, message):
    with pytest.raises(error, match=message):
        call(report)


def test_a_fit_imports_no_heavy_package():
    code = (
        "import sys, numpy, robust_nb; repr(robust_nb.RobustReport(numpy.eye(9)[:, :2]));"
        "print({'altair', 'ipywidgets', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
    code = "import sys, robust_nb; print({'dask', 'scipy.special'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
