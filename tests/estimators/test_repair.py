import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

import robust_nb as rn
from robust_nb.estimators import CellRepairer


def draw(seed):
    """Six readings of one quantity, each with a noise of 1, and a slip in 4% of the cells."""
    rng = np.random.default_rng(seed)
    level = rng.normal(100, 10, 500)
    true = pd.DataFrame(level[:, None] + rng.normal(size=(500, 6)), columns=list("abcdef"))
    return true, *rn.datasets.corrupt(true, 0.04, "decimal_slip", seed), level


@pytest.fixture(scope="module")
def fitted():
    return CellRepairer().fit(draw(0)[1])


def test_slips_in_new_rows_are_repaired_and_other_cells_are_not_touched(fitted):
    true, spoiled, planted, _ = draw(1)
    before = spoiled.copy()
    flagged, repaired = fitted.is_flagged(spoiled), fitted.transform(spoiled)
    assert flagged[planted].mean() > 0.97
    assert flagged[~planted].mean() < 0.003
    assert np.median(np.abs(repaired - true.to_numpy())[planted]) < 1
    assert_array_equal(repaired[~flagged], spoiled.to_numpy()[~flagged])
    assert spoiled.equals(before)


def test_it_gives_what_a_report_gives(fitted):
    spoiled = draw(0)[1]
    assert_allclose(fitted.transform(spoiled), rn.RobustReport(spoiled, cells="repair").repair())


def test_a_regression_behind_it_survives_slips_gaps_and_codes():
    (_, train, _, target), (_, test, _, truth) = draw(0), draw(1)
    for table in (train, test):
        table.loc[::9, "a"], table.loc[::20, "b"], table.loc[3, "c"] = np.nan, -999, np.inf
    pipeline = make_pipeline(CellRepairer(missing=True), LinearRegression()).fit(train, target)
    assert np.quantile(np.abs(pipeline.predict(test) - truth), 0.95) < 1.5


def test_fill_nan_leaves_a_gap_in_each_flagged_cell():
    spoiled = draw(0)[1].astype(np.float32)
    repairer = CellRepairer(fill="nan").set_output(transform="pandas")
    blanked = repairer.fit_transform(spoiled)
    assert blanked.isna().sum().sum() > 100
    pd.testing.assert_frame_equal(blanked, spoiled.mask(repairer.is_flagged(spoiled)))


def test_with_clusters_a_cell_is_judged_within_its_own():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(600, 5)) + np.repeat([[0], [12]], 300, axis=0) * [1, 1, 1, -1, 1]
    data[0, 0] = 8
    assert abs(CellRepairer(n_clusters=2).fit_transform(data)[0, 0]) < 1
