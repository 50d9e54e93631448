"""The dashboard from Python: selection, refits, undo, and the call that reproduces a report."""

import operator
import threading

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn
from robust_nb.dashboard import Dashboard
from robust_nb.dashboard.call import python_call
from tests.charts import inputs

PLANTED = [f"s{i}" for i in range(20)]


@pytest.fixture(scope="module")
def report():
    return rn.RobustReport(inputs.table())


@pytest.fixture
def board(report):
    return report.dashboard()


@pytest.fixture
def held(report):
    """A dashboard whose refits wait for an event, and the list of those that ran to their end."""
    gate, completed = threading.Event(), []

    def refit(report, **options):
        gate.wait(60)
        completed.append(report._refit(**options))
        return completed[-1]

    parts = operator.attrgetter("_result"), operator.attrgetter("_source")
    yield Dashboard(report, *parts, refit), gate, completed
    gate.set()


def text_of(widget):
    return str(getattr(widget, "value", "")) + "".join(
        map(text_of, getattr(widget, "children", ()))
    )


def test_selection_holds_labels_and_can_be_observed(board, report):
    heard = []
    board.observe(lambda change: heard.append(change.new), "selection")
    board.selection = ["s30", "s2"]
    board.selection = report.rejected
    with pytest.raises(KeyError, match="nobody"):
        board.selection = ["nobody"]
    assert heard == [["s2", "s30"], PLANTED]
    assert board.selection == PLANTED
    assert "20 rows selected" in text_of(board)


def test_a_brush_reaches_rows_that_were_thinned_out():
    report = rn.RobustReport(inputs.shifted(10_000))
    board = report.dashboard()
    canvas = board._views.canvas
    canvas._receive(canvas, {"brush": {"x0": [0, 1]}, "serial": canvas.scene["serial"]}, [])
    first = report.pca.scores.values[:, 0]
    assert board.selection == np.flatnonzero((first >= 0) & (first <= 1)).tolist()
    assert len(canvas.signals["rows"]) < len(board.selection)

    board.selection = [hidden := int(np.setdiff1d(np.arange(10_000), canvas.cloud.rows)[0])]
    assert canvas.signals["rows"] == [hidden]


def test_keep_drop_and_undo(board, report):
    heard = []
    board.observe(lambda change: heard.append(board.code), "report")
    board.selection = ["s0", "s1"]
    board.keep()
    assert board.wait().rejected.values[:3].tolist() == [False, False, True]
    board.drop(["s1", "s50"])
    assert board.wait().rejected.sel(specimen=["s0", "s1", "s50"]).values.tolist() == [0, 1, 1]
    assert heard[-1].endswith("refit(keep=['s0'], drop=['s1', 's50'])")
    for _ in range(3):
        board.undo()
    assert board.report is report


def test_requests_made_during_a_refit_all_count(held):
    board, gate, completed = held
    board.keep(["s0"])
    board.refit(n_components=1)
    board.drop(["s50"])
    gate.set()
    result = board.wait()
    assert not result.rejected[0] and result.rejected[50] and len(result.pca.components) == 1
    assert completed == [result]


def test_cancel_stops_the_fit(held, report):
    board, gate, completed = held
    board.refit(n_components=1)
    thread = board._refitter._wanted
    with pytest.raises(TimeoutError):
        board.wait(0.01)
    board.cancel()
    gate.set()
    thread.join()
    assert board.report is report and not board.busy and not completed


def test_a_failure_is_shown_as_text_and_leaves_the_report(board, report):
    board.refit(model="<b>bold</b>")
    with pytest.raises(ValueError, match="model="):
        board.wait()
    assert board.report is report
    assert "&lt;b&gt;bold" in text_of(board)
    board.refit(n_components=1)
    assert board.wait() is not report and "bold" not in text_of(board)


def test_leaving_a_model_with_sigma_drops_sigma():
    board = rn.RobustReport(inputs.table(), model="subgaussian", sigma=1.0).dashboard()
    board._settings._controls["model"].value = "auto"
    board.wait()
    assert "sigma" not in board.code and "model" not in board.code


@pytest.mark.parametrize("data", [inputs.spectra(), inputs.grid(), inputs.shifted(d=1)])
def test_every_tab_works_on_other_shapes_of_data(data):
    board = rn.RobustReport(data).dashboard()
    for view in board._views.tab.options:
        board._views.tab.value = view
        assert board.error is None
        assert (board._views.canvas.scene["spec"] is None) == (view == "Mixture")


def test_a_report_loaded_without_its_data_can_be_explored_but_not_refitted(report, tmp_path):
    report.save(tmp_path / "report.nc")
    board = rn.RobustReport.load(tmp_path / "report.nc").dashboard()
    board.selection = PLANTED
    board._views.tab.value = "Why this row"
    assert "needs the data" in text_of(board) and board._lists._keep.disabled


def test_viewers_without_widgets_get_a_picture(board):
    bundle, _ = board._repr_mimebundle_()
    assert {"image/png", "application/vnd.jupyter.widget-view+json"} < set(bundle)
    assert bundle["text/plain"].startswith("Dashboard: Rejected 20 ")


def relabelled(index):
    return pd.DataFrame(inputs.shifted(120, bad=6), index=index)


@pytest.mark.parametrize(
    ("data", "options", "by_label"),
    [
        (inputs.shifted(120, bad=6), {"max_contamination": np.float64(0.1), "scale": True}, True),
        (relabelled([f"it's\n{i}" for i in range(120)]), {"n_components": np.int64(1)}, True),
        (relabelled(pd.date_range("2001", periods=120)), {}, True),
        (relabelled(pd.date_range("2001", periods=120, freq="h", tz="Asia/Tokyo")), {}, True),
        (relabelled(pd.MultiIndex.from_product([range(60), ["a", "b"]])), {}, True),
        (relabelled(xr.date_range("0850", periods=120, calendar="noleap")), {}, True),
        (relabelled(np.arange(120) // 7), {}, False),
        (relabelled(pd.interval_range(0, 120)), {"feature_weights": [1, 2, 1, 1, 3]}, False),
        (inputs.grid().transpose("lat", "time", "lon"), {"sample_dim": "time"}, True),
    ],
)
def test_the_call_on_show_reproduces_the_report(data, options, by_label):
    report = rn.RobustReport(data, **options).refit(
        keep_positions=[0], drop_positions=range(50, 60)
    )
    code = python_call(report._result)
    names = {"data": data, "weights": options.get("feature_weights")}
    exec(code, names)
    xr.testing.assert_identical(names["report"].rejected, report.rejected)
    xr.testing.assert_identical(names["report"].pca.scores, report.pca.scores)
    assert ("_positions=" not in code) == by_label


def test_columns_of_any_type_sort_the_table_and_colour_the_charts():
    data = relabelled(pd.MultiIndex.from_product([range(60), [1, "a"]]))
    data = data.assign(when=pd.date_range("2001", periods=120), tags=[[i] for i in range(120)])
    board = rn.RobustReport(data).dashboard()
    table, views = board._lists.samples, board._views
    for column in (0, 6, 7):
        table._receive(table, {"sort": column}, [])
        assert [row["key"] // 2 for row in table.content["rows"]][:6] == [0, 0, 1, 1, 2, 2]
    views.tab.value = "Outlier map"
    for name, legend in {"when": "days from 2001-01-01", "tags": "(other)"}.items():
        views._colour.label = name
        assert legend in views.canvas.scene["spec"]
