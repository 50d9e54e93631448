"""P-values are as rare as they say."""

import numpy as np
import pytest

from robust_nb.core.monitoring import fit_law, left_out


def squares(reference, rows):
    centred = rows - reference.mean(axis=0)
    return np.sum(centred @ np.linalg.inv(np.cov(reference.T)) * centred, axis=1)


def test_left_out_distances_are_those_of_a_refit():
    rows = np.random.default_rng(0).normal(size=(12, 4))
    refits = [squares(np.delete(rows, i, 0), rows[[i]])[0] for i in range(12)]
    np.testing.assert_allclose(left_out(squares(rows, rows), 12), refits)


@pytest.mark.parametrize(
    ("n", "d", "tails"), [(30, 10, 1e9), (400, 5, 1e9), (50, 5, 4), (999, 8, 4)]
)
def test_one_new_row_in_a_hundred_alarms(n, d, tails):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(40):
        rows = rng.normal(size=(n + 1000, d)) / np.sqrt(rng.chisquare(tails, (n + 1000, 1)) / tails)
        own, new = np.split(squares(rows[:n], rows), [n])
        law = fit_law(np.sqrt(left_out(own, n)), np.empty(0), d, n - d)
        alarms.append(np.mean(law.p_value(np.sqrt(new)) < 0.01))
    assert 0.004 < np.mean(alarms) < 0.017


def test_limits_undo_p_values_and_gross_rows_leave_them_alone():
    kept = np.sqrt(np.random.default_rng(0).chisquare(4, 2000))
    law = fit_law(kept, np.full(100, 50.0), 4, 1996)
    assert law.limit(0.01) == pytest.approx(3.64, abs=0.15)
    assert law.p_value(np.array([law.limit(1e-5)])) == pytest.approx(1e-5)
    np.testing.assert_array_equal(law.p_value(np.array([0, np.inf, np.nan])), [1, 0, np.nan])
