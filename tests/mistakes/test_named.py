"""Named mistakes are found and undone at any share of the rows, and honest lookalikes are not."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn
from tests.report.test_everyday import linked

SHARES = [0.002, 0.03, 0.3]


@pytest.fixture
def patients(rng):
    height, bmi = rng.normal(170, 9, 1000), 26 * np.exp(0.16 * rng.normal(size=1000))
    columns = {"height": height, "weight": bmi * (height / 100) ** 2}
    columns["waist"] = 90 * (bmi / 26) ** 0.8 + 3 * rng.normal(size=1000)
    return pd.DataFrame(columns | {"heat": rng.normal(36.8, 0.4, 1000)}).round(1)


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize(
    ("column", "factor", "offset", "hint"),
    [
        ("heat", 1.8, 32, "converted from °F to °C"),
        ("heat", 1, 273.15, "converted from K to °C"),
        ("height", 1 / 2.54, 0, "converted from inches to centimetres"),
        ("weight", 1000, 0, "divided by 1,000"),
        ("waist", -1, 0, "sign is changed"),
    ],
)
def test_a_named_mistake_is_undone(column, factor, offset, hint, share, patients):
    wrong = np.arange(1000) < 1000 * share
    damaged = patients.copy()
    damaged.loc[wrong, column] = (factor * patients[column][wrong] + offset).round(2)
    report = rn.RobustReport(damaged)
    flagged = report.cells.flagged.to_pandas()
    assert flagged[column][wrong].all()
    assert flagged.to_numpy().sum() <= wrong.sum() + 2
    assert report.to_dataframe().hint[wrong].str.contains(hint).mean() > 0.9
    assert (report.repair()[column] == patients[column])[wrong].mean() > 0.9


@pytest.mark.parametrize("share", SHARES)
def test_both_halves_of_a_swap_are_put_back(share, patients):
    wrong = np.arange(1000) < 1000 * share
    damaged = patients.copy()
    damaged.loc[wrong, ["height", "heat"]] = patients.loc[wrong, ["heat", "height"]].to_numpy()
    report = rn.RobustReport(damaged)
    pd.testing.assert_frame_equal(report.repair()[wrong], patients[wrong])
    assert set(report.changes().query("sample == 0").reason) == {"two cells swapped"}
    assert report.explain(0).hint.sel(feature="heat") == "fits if it is swapped with 'height'"


@pytest.mark.parametrize("count", [2, 40, 48, 300])
@pytest.mark.parametrize("column", [0, 4])
def test_false_zeros_are_found_however_many(count, column, rng):
    truth = np.c_[15 + 4 * linked(rng, 1440, 4, 0.99), rng.normal(1013, 7, 1440)].round(2)
    rows = truth.copy()
    rows[:count, column] = 0
    report = rn.RobustReport(rows)
    far = np.flatnonzero(truth[:count, column] > 4)
    assert report.cells.flagged.values[far, column].all()
    assert report.rejected.values[count:].mean() < 0.003
    assert np.abs(report.repair() - truth)[far, column].mean() < (0.6 if column == 0 else 8)
    assert "no reading" in report.to_dataframe().hint[far[0]]


@pytest.mark.parametrize("count", [6, 40, 48, 300])
def test_honest_zeros_stay_however_few(count, rng):
    rows = np.exp(5 + linked(rng, 1440, 4, 0.5)).round(2)
    rows[:count, 0] = 0
    assert not rn.RobustReport(rows).rejected[:count].any()


@pytest.mark.parametrize("law", ["uniform", "exponential", "gamma"])
def test_a_long_tail_on_the_log_scale_is_no_slip(law, rng):
    rows = (
        rng.gamma(2, size=(2000, 4)) if law == "gamma" else getattr(rng, law)(size=(2000, 4))
    ) * 100
    assert len(rn.RobustReport(rows).changes()) <= 2


def test_a_value_times_a_dummy_is_honest(rng):
    years, female = rng.normal(14, 1.5, 800).round(1), rng.random(800) < 0.7
    report = rn.RobustReport(np.c_[years, female, years * female, rng.normal(size=800)])
    assert report.rejected.mean() < 0.01


def test_a_group_that_differs_in_other_columns_too_is_no_unit(patients):
    children = np.arange(1000) < 150
    patients.loc[children, "weight"] = (patients.weight[children] * 0.4536).round(1)
    patients.loc[children, ["height", "waist"]] -= [45, 28]
    pd.testing.assert_frame_equal(rn.RobustReport(patients).repair()[children], patients[children])


def test_a_lone_hint_needs_more_evidence_than_one_of_many(rng):
    truth = (100 + 12 * linked(rng, 1000, 4, 0.7)).round(2)
    truth[0], hints = 100, []
    for count in (1, 30):
        rows = truth.copy()
        rows[:count, 0] *= 2.54
        hints.append(rn.RobustReport(rows).to_dataframe().hint[0])
    assert hints == ["", "fits if it is converted from centimetres to inches"]


@pytest.mark.parametrize("size", [4, 9, 25])
def test_a_patch_of_bad_cells_is_blamed_whole(size, rng):
    rows = linked(rng, 150, 200, 0.5)
    rows[7, 50 : 50 + size] += 9
    flagged = rn.RobustReport(rows).cells.flagged.values
    assert flagged[7, 50 : 50 + size].all()
    assert flagged.sum() <= size + 1


def test_two_slips_in_one_row_are_both_undone(rng):
    truth = (50 + 5 * rng.normal(size=(500, 1)) + rng.normal(size=(500, 6))).round(1)
    rows = truth.copy()
    rows[7, [1, 4]] *= 10
    np.testing.assert_allclose(rn.RobustReport(rows).repair(), truth)
