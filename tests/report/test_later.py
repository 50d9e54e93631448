"""Work that a fit puts off gives the same answer whatever has become of the data."""

import pickle

import numpy as np
import pytest
import xarray as xr

import robust_nb as rn


@pytest.fixture
def rows():
    rows = 50 + np.random.default_rng(0).normal(size=(600, 4))
    rows[:5, 2] *= 10
    return rows


def test_editing_the_data_changes_neither_blame_nor_p_values(rows):
    new, untouched, report = rows[:20].copy(), rn.RobustReport(rows.copy()), rn.RobustReport(rows)
    rows[:] = 0
    table = report.to_dataframe()
    assert table.equals(untouched.to_dataframe())
    np.testing.assert_array_equal(table.observed[:5], new[:5, 2])
    xr.testing.assert_identical(report.apply(new), untouched.apply(new))


def test_a_pickled_result_holds_the_answers_and_not_the_rows(rows):
    result = rn.RobustReport(rows)._result
    stored = pickle.dumps(result)
    assert rows[0, 0].tobytes() not in stored
    np.testing.assert_array_equal(pickle.loads(stored).blame.cells.feature[:5], 2)
