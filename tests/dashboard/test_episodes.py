"""The table of rows tells of an episode in one line."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn
from tests.dashboard.driving import keys, press

STUCK, SLIPPED, BOTH = np.arange(240, 264), 100, 250


def station(seed):
    """Hourly readings of three sensors that follow one weather."""
    rng = np.random.default_rng(seed)
    weather = np.convolve(rng.normal(size=619), np.ones(20), "valid")[:, None]
    readings = 100 + weather + 0.3 * rng.normal(size=(600, 3))
    times = pd.date_range("2024-05-01", periods=600, freq="h")
    return pd.DataFrame(readings, columns=["pressure", "b", "c"]).assign(time=times)


@pytest.fixture(scope="module")
def report():
    data = station(0)
    data.loc[STUCK, "pressure"] = data.pressure[STUCK[0]]
    data.loc[[SLIPPED, BOTH], "b"] *= 10
    data = pd.concat([data.assign(site="north"), station(1).assign(site="south")])
    return rn.RobustReport(data.reset_index(drop=True), given="time", by="site")


def fold_of(table):
    (line,) = (row for row in table.content["rows"] if row["key"] < 0)
    return line


def test_an_episode_takes_the_place_of_its_rows(report):
    table = report.dashboard()._list.table
    assert fold_of(table)["cells"][1].startswith("pressure at site north was stuck from")
    assert {SLIPPED, BOTH, fold_of(table)["key"]} == set(keys(table)[:3])
    assert set(table._rows) & set(STUCK[1:]) == {BOTH}


def test_a_click_on_an_episode_selects_and_lists_its_rows(report):
    board = report.dashboard()
    table = board._list.table
    press(table, pick=fold_of(table)["key"], extend=False)
    assert set(STUCK[1:]) - {BOTH} <= set(board.selection) <= set(STUCK)
    assert set(keys(table)) <= set(STUCK)
    board.selection = []
    assert min(keys(table)) < 0


def test_a_search_or_a_sort_reaches_the_rows_of_an_episode(report):
    table = report.dashboard()._list.table
    press(table, search=str(STUCK[5]))
    assert keys(table)[0] == STUCK[5]
    press(table, search="")
    press(table, sort=0)
    assert table._rows.tolist() == list(range(1200))
