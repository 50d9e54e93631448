"""The dashboard from Python: selection, refits, undo, and the call that reproduces a report."""

import contextvars
import operator
import threading

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn
from robust_nb.dashboard import Dashboard
from tests.charts import inputs
from tests.dashboard.driving import keys, lines, open_view, press, text_of, titles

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
    open_view(board, "PCA")
    canvas._receive(canvas, {"brush": {"x1": [0, 1]}, "serial": canvas.scene["serial"]}, [])
    first = report.pca.scores.values[:, 0]
    assert board.selection == np.flatnonzero((first >= 0) & (first <= 1)).tolist()
    assert len(canvas.signals["rows"]) < len(board.selection)

    board.selection = [hidden := int(np.setdiff1d(np.arange(10_000), canvas.panels.rows)[0])]
    assert canvas.signals["rows"] == [hidden]


def test_keep_drop_and_undo(board, report):
    heard = []
    board.observe(lambda change: heard.append(board.code), "report")
    board.selection = ["s0", "s1"]
    board.keep()
    assert board.wait().rejected.values[:3].tolist() == [False, False, True]
    board.drop(["s1", "s50"])
    assert board.wait().rejected.sel(specimen=["s0", "s1", "s50"]).values.tolist() == [0, 1, 1]
    assert "refit(keep=['s0'], drop=['s1', 's50'])" in heard[-1]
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


def test_redo_brings_back_what_undo_left_until_another_change(board, report):
    board.keep(["s0"])
    kept = board.wait()
    board.undo()
    board.redo()
    assert board.report is kept
    board.undo()
    board.drop(["s50"])
    dropped = board.wait()
    board.redo()
    assert board.report is dropped and dropped.rejected[0]


def test_undo_during_a_refit_goes_back_one_step(held):
    board, gate, _ = held
    gate.set()
    board.keep(["s0"])
    kept = board.wait()
    gate.clear()
    board.drop(["s50"])
    board.undo()
    assert board.report is kept and not board.busy

    board.drop(["s50"])
    board.drop(["s51"])
    board.undo()
    gate.set()
    assert board.wait().rejected.values[[0, 50, 51]].tolist() == [False, True, False]


def test_a_refit_runs_in_the_context_of_its_caller(board):
    """Without it, ipykernel 7.0 cannot send the new report to the browser."""
    parent, heard = contextvars.ContextVar("parent"), []
    parent.set("cell")
    board.observe(lambda _: heard.append(parent.get(None)), "report")
    board.keep(["s0"])
    board.wait()
    assert heard == ["cell"]


@pytest.mark.parametrize("typed", ["10%", "10", "0.1", " 10,0 %"])
def test_the_budget_box_reads_a_share_as_people_write_it(board, typed):
    box = board._settings.controls["max_contamination"]
    box.value = typed
    board.wait()
    assert "max_contamination=0.1)" in board.code and box.value == "10%"


@pytest.mark.parametrize("typed", ["60%", "lots", "", "nan", "-3"])
def test_the_budget_box_refuses_what_is_no_budget(board, report, typed):
    box = board._settings.controls["max_contamination"]
    box.value = typed
    assert "such as 10%" in board._actions.alert.text
    assert board.report is report and box.value == "25%"


def test_dropping_a_cluster_leaves_the_others_whole():
    report = rn.RobustReport(inputs.populations(), n_clusters=3)
    board, before = report.dashboard(), report.mixture.labels.values
    press(board._groups.clusters, act=1)
    after = board.wait().mixture.labels.values
    assert (after[before == 1] == -1).all()
    assert sorted(np.unique(after[before == k]).tolist() for k in (0, 2)) == [[0], [1]]


@pytest.mark.parametrize("count", [3, "auto"])
def test_a_cluster_that_is_put_back_is_a_cluster_again(count):
    report = rn.RobustReport(inputs.populations(), n_clusters=count)
    board = report.dashboard()
    press(board._groups.clusters, act=1)
    press(board._groups.rejected, act=list(board.wait().groups.stage).index("user"))
    assert board.wait().mixture.labels.equals(report.mixture.labels)


def test_a_press_aimed_at_groups_since_renumbered_does_nothing(board):
    table = board._groups.rejected
    aimed = {"act": 0, "serial": table.content["serial"]}
    board.refit(n_components=1)
    refitted = board.wait()
    table.receive(aimed)
    assert board.wait() is refitted


def test_the_table_keeps_its_search_order_and_page_through_a_refit(board):
    table, values = board._list.table, inputs.table()["b"]
    press(table, search="SOUTH")
    press(table, sort=titles(table).index("b"))
    press(table, page=2)
    expected = (2 * values.iloc[1::2].argsort() + 1).tolist()[12:18]
    assert keys(table) == expected
    board.drop(values.index[expected[:1]])
    board.wait()
    first = lines(table)[0]
    assert keys(table) == expected and first["Verdict"] == "dropped by you"
    assert float(first["b"]) == pytest.approx(values.iloc[expected[0]])


def test_long_names_with_a_common_start_can_be_told_apart():
    names = [f"{'calibrated reading of the sensor ' * 4}{end}" for end in ("north", "south")]
    board = rn.RobustReport(inputs.table(columns=names)).dashboard()
    for shown in (titles(board._list.table), [name for name, _ in board._views._first.options]):
        assert [name[-5:] for name in shown if name.startswith("calibr")] == ["north", "south"]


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


def test_a_failure_is_shown_and_leaves_the_report(board, report):
    board.refit(model="<b>bold</b>")
    with pytest.raises(ValueError, match="model="):
        board.wait()
    assert board.report is report
    assert "<b>bold" in board._actions.alert.text
    board.refit(n_components=1)
    assert board.wait() is not report and "bold" not in text_of(board)


def test_leaving_a_model_with_sigma_drops_sigma():
    board = rn.RobustReport(inputs.table(), model="subgaussian", sigma=1.0).dashboard()
    board._settings.controls["model"].value = "auto"
    board.wait()
    assert "sigma" not in board.code and "model" not in board.code


@pytest.mark.parametrize("data", [inputs.spectra(), inputs.grid(), inputs.shifted(d=1)])
def test_every_tab_works_on_other_shapes_of_data(data):
    board = rn.RobustReport(data).dashboard()
    for view in [*board._views.tab.options, *board._views.more.options]:
        open_view(board, view)
        assert board.error is None
        wordy = view in ("Mixture", "Baseline", "Settings", "Code", "Changes")
        assert (board._views.canvas.scene["spec"] is None) == wordy, view


def test_a_report_loaded_without_its_data_can_be_explored_but_not_refitted(report, tmp_path):
    report.save(tmp_path / "report.nc")
    board = rn.RobustReport.load(tmp_path / "report.nc").dashboard()
    board.selection = PLANTED
    board._views.tab.value = "Why this row"
    assert "needs the data" in text_of(board) and board._actions.buttons["Keep"].disabled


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
    code = report.dashboard().code
    names = {"data": data, "weights": options.get("feature_weights")}
    exec(code, names)
    xr.testing.assert_identical(names["report"].rejected, report.rejected)
    xr.testing.assert_identical(names["report"].pca.scores, report.pca.scores)
    assert ("_positions=" not in code) == by_label


def test_columns_of_any_type_sort_the_table_and_colour_the_charts():
    data = relabelled(pd.MultiIndex.from_product([range(60), [1, "a"]]))
    data = data.assign(when=pd.date_range("2001", periods=120), tags=[[i] for i in range(120)])
    board = rn.RobustReport(data).dashboard()
    table, views = board._list.table, board._views
    for title in ("Sample", "when", "tags"):
        press(table, sort=titles(table).index(title))
        assert [key // 2 for key in keys(table)[:4]] == [0, 0, 1, 1]
    open_view(board, "Outlier map")
    for name, legend in {"when": "days from 2001-01-01", "tags": "(other)"}.items():
        views._colour.label = name
        assert legend in views.canvas.scene["spec"]
