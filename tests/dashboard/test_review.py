"""Accepting, declining and typing changes, and the table and code that result."""

import operator
import threading

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import robust_nb as rn
from robust_nb.dashboard import Dashboard, still
from robust_nb.dashboard.review import decisions
from tests.dashboard.driving import follow, keys, lines, offers, open_view, parcels, press, run

MASSES, WIDTHS = [7, 30, 70, 110], [50]


def faulty():
    """Four masses are a thousand times too small, and one width is ten times too large."""
    data = parcels().round(2)
    data.loc[[7, 70], "mass"] = [4.1, 3.9]
    data.loc[[7, 70], "length"] = [41.0, 39.0]
    data.loc[[30, 110], "mass"] /= 1000
    data.loc[WIDTHS, "width"] *= 10
    return data


@pytest.fixture(scope="module")
def report():
    return rn.RobustReport(faulty())


@pytest.fixture
def board(report):
    board = report.dashboard()
    open_view(board, "Changes")
    return board


def changed(board):
    rows, columns = np.nonzero((board.repaired != faulty()).to_numpy())
    return sorted(zip(rows.tolist(), faulty().columns[columns], strict=True))


def act(board, row, name, typed=""):
    (place,) = np.flatnonzero(board.changes["sample"] == row).tolist()
    press(board._changes.cells, act=place, name=name, typed=typed)


def verdicts(board):
    table = board._list.table
    return {key: line["Verdict"] for key, line in zip(keys(table), lines(table), strict=True)}


def test_the_review_lists_the_reports_changes_and_makes_none_unasked(report):
    board, proposed = report.dashboard(), report.changes()
    follow(board, "Review 5 proposed changes")
    assert board._views.tab.value == "Changes"
    pd.testing.assert_frame_equal(
        board.changes.drop(columns="decision"), proposed, check_dtype=False
    )
    (line,) = (line for line in lines(board._changes.cells) if line["Sample"] == "7")
    assert (line["Column"], line["Old"], line["Decision"]) == ("mass", "4.1", "open")
    assert float(line["New"]["text"]) == pytest.approx(4100, abs=100)
    assert line["Reason"] == proposed.reason[0] and "Probability" in line
    assert changed(board) == [] and run(board.code, faulty())["repaired"].equals(faulty())


def test_a_row_reads_repaired_only_once_its_change_is_accepted():
    board = rn.RobustReport(faulty(), cells="repair").dashboard()
    assert "repaired" not in verdicts(board).values()
    board.accept([(7, "mass")])
    assert [row for row, verdict in verdicts(board).items() if verdict == "repaired"] == [7]
    board.undo()
    assert "repaired" not in verdicts(board).values()


def test_a_buttons_count_is_the_number_of_cells_that_it_changes(board):
    kinds = board._changes.kinds
    act(board, 30, "declined")
    board.drop([70])
    board.wait()
    assert lines(kinds)[0]["Column"] == "mass"
    assert kinds.content["rows"][0]["actions"][0]["label"] == "Accept 2"
    press(kinds, act=0, name="accepted")
    assert changed(board) == [(7, "mass"), (110, "mass")]
    rest = board._changes.buttons["accepted"]
    assert rest.description == "Accept the other 1" and "Review 1 proposed change" in offers(board)
    rest.click()
    assert len(changed(board)) == 3
    press(kinds, act=0, name="open")
    assert changed(board) == [(50, "width")]


def test_undo_and_redo_pass_through_decisions_and_refits_in_turn(board, report):
    act(board, 7, "accepted")
    act(board, 7, "accepted")
    board.refit(scale=True)
    board.wait()
    act(board, 7, "declined")
    seen = []
    for step in (board.undo, board.undo, board.undo, board.redo):
        step()
        seen.append((len(changed(board)), board.report is report))
    assert seen == [(1, False), (1, True), (0, True), (1, True)]


def test_a_decision_made_during_a_refit_is_the_first_to_be_undone(report):
    gate = threading.Event()
    getters = operator.attrgetter("_result"), operator.attrgetter("_source")
    board = Dashboard(report, *getters, lambda old, **new: gate.wait(60) and old._refit(**new))
    board.refit(scale=True)
    board.accept([(7, "mass")])
    board.accept([(30, "mass")])
    board.undo()
    assert board.busy
    gate.set()
    assert board.wait() is not report and changed(board) == [(7, "mass")]


def test_an_accepted_value_outlasts_a_refit_but_not_the_dropping_of_its_row(board):
    board.accept()
    accepted = board.repaired
    board.keep([7])
    board.refit(given="height")
    assert 7 not in board.wait().changes()["sample"].values
    assert board.repaired.equals(accepted) and run(board.code, faulty())["repaired"].equals(
        accepted
    )
    assert len(lines(board._changes.cells)) == 5
    board.drop([30])
    board.wait()
    assert (30, "mass") not in changed(board)


@pytest.mark.parametrize(
    ("typed", "value"), [("4,120", 4120), ("4120,5", 4120.5), ("Missing", np.nan)]
)
def test_a_typed_value_is_written_in_one_cell_or_all_of_a_kind(board, typed, value):
    act(board, 50, "typed", typed)
    press(board._changes.kinds, act=0, name="typed", typed=typed)
    table = board.repaired
    np.testing.assert_array_equal([*table.mass[MASSES], table.width[50]], value)
    assert run(board.code, faulty())["repaired"].equals(table)


def test_what_cannot_be_written_is_refused(board):
    act(board, 7, "typed", "lots")
    assert "not 'lots'" in board._actions.alert.text and changed(board) == []
    with pytest.raises(ValueError, match="no proposed change, first 'length' of '7'"):
        board.accept([(7, "length")])
    whole = rn.RobustReport(faulty().round().astype({"width": "u1"})).dashboard()
    for value in (20.5, 300, -1):
        with pytest.raises(ValueError, match=f"'width' cannot hold {value}"):
            whole.accept([(50, "width")], value)


def test_a_kind_and_a_search_narrow_the_list_and_a_click_explains(board):
    kinds, cells = board._changes.kinds, board._changes.cells
    press(kinds, pick=1, extend=False)
    assert [line["Sample"] for line in lines(cells)] == ["50"]
    press(kinds, pick=1, extend=False)
    press(cells, search="3,9")
    assert [line["Sample"] for line in lines(cells)] == ["70"]
    press(cells, pick=keys(cells)[0], extend=False)
    assert len(keys(board._list.table)) > 1
    assert board.selection == [70] and "Sample 70" in board._views.canvas.scene["spec"]


def test_both_halves_of_a_swap_are_one_kind():
    true = parcels().round(2).drop(index=[7, 70])
    data = true.copy()
    data.loc[[3, 9], ["width", "height"]] = true.loc[[3, 9], ["height", "width"]].to_numpy()
    board = rn.RobustReport(data).dashboard()
    open_view(board, "Changes")
    assert [line["Probability"] for line in lines(board._changes.cells)] == ["over 99%"] * 4
    press(board._changes.kinds, act=0, name="accepted")
    assert board.repaired.equals(true)


def as_dataset(data):
    return xr.Dataset({name: ("parcel", column.to_numpy()) for name, column in data.items()})


@pytest.mark.parametrize(
    "convert",
    [
        lambda data: data.set_index(pd.date_range("2001", periods=200, freq="h", tz="Asia/Tokyo")),
        lambda data: data.set_index(pd.MultiIndex.from_product([range(100), ["a", "it's"]])),
        lambda data: data.set_index(np.arange(200) // 40),
        lambda data: data.astype({"mass": "f4", "width": "Float64"}).assign(note="text"),
        lambda data: pl.DataFrame(data.to_dict("list")),
        lambda data: data.to_numpy().round().astype(int),
        lambda data: da.from_array(data.to_numpy(), chunks=(64, 4)),
        lambda data: xr.DataArray(data.to_numpy().reshape(200, 2, 2), dims=("t", "y", "x")),
        as_dataset,
    ],
    ids=["times", "levels", "repeats", "types", "polars", "integers", "lazy", "grid", "dataset"],
)
def test_the_code_gives_exactly_the_repaired_data(convert):
    data = convert(faulty())
    board = rn.RobustReport(data).dashboard()
    open_view(board, "Changes")
    for place, (name, typed) in enumerate([("accepted", ""), ("typed", "4000"), ("declined", "")]):
        press(board._changes.cells, act=place, name=name, typed=typed)
    table, again = board.repaired, run(board.code, data)["repaired"]
    assert type(table) is type(again) is type(data)
    before, after, coded = (
        np.asarray(board._result.layout.reread(x)) for x in (data, table, again)
    )
    np.testing.assert_array_equal(coded, after, strict=True)
    np.testing.assert_allclose(after[after != before], board.changes.new[:2], rtol=1e-6)


def test_accepting_all_is_the_reports_own_repair(board, report):
    board.accept()
    assert board.repaired.equals(report.repair()) and board.code.endswith("= report.repair()")


def test_a_large_table_is_searched_for_changes_only_on_request(report, monkeypatch):
    monkeypatch.setattr(decisions, "QUICK_CELLS", 100)
    board = report.dashboard()
    assert "table" not in vars(board._review.proposals)
    follow(board, "Review the proposed changes")
    assert "Review 5 proposed changes" in offers(board)


def test_the_still_tells_how_to_get_the_dashboard_back_with_its_decisions(board, report):
    board.accept([(7, "mass")])
    report.dashboard()
    lost = board.children
    call = still.still_html(board._result, board._key).split("<code>")[1].split("</code>")[0]
    assert eval(call.partition("; ")[2], {"robust_nb": rn}) is board
    assert board._frame.children == board.children and not set(lost) & set(board.children)
    assert verdicts(board)[7] == "repaired"
    with pytest.raises(ValueError, match="no such dashboard"):
        Dashboard.reopen("unknown")
