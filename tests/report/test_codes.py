"""A value is a code only if no honest reading is plausible. Doubtful ones get advice."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn

N = 600
pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def beside_noise(rng, **columns):
    return pd.DataFrame(rng.normal(size=(N, 3))).add_prefix("x").assign(**columns)


def draw(rng, law):
    laws = {
        "pressure": lambda: rng.normal(72, 12, N).round(),
        "income": lambda: rng.lognormal(7, 0.8, N).round(2),
        "warmth": lambda: rng.normal(8, 9, N).round(1),
        "age": lambda: rng.integers(18, 66, N),
    }
    return laws[law]() if isinstance(law, str) else rng.choice(law, N)


def with_value(rng, law, value, share=0.1):
    return np.where(np.arange(N) < share * N, value, draw(rng, law))


def code_advice(report):
    return [advice for advice in report._result.advice if "missing_values" in advice.changes]


@pytest.mark.parametrize(
    "levels",
    [
        [9, 10, 11],
        [95, 96, 97],
        [97, 98, 99],
        [98, 99, 0, 1, 2],
        [4.99, 9.99],
        [0.99, 1.99, 99.99],
        [375, 585, 750, 999],
        [0, 999],
        [-9, 0, 9],
        [-9, -5, 0, 1, 8],
        [11, 12, 13, 11, 12, 13, 11, 12, 13, 229, 230, 231],
        [12] * 20 + [13] * 20 + [230],
    ],
)
@pytest.mark.parametrize("cells", ["auto", "repair"])
def test_honest_levels_are_neither_blanked_nor_overwritten(levels, cells, rng):
    table = beside_noise(rng, v=draw(rng, levels))
    report = rn.RobustReport(table, cells=cells)
    assert not any(note.startswith("Took") for note in report.notes)
    assert report.repair().v.equals(table.v)
    assert report.clean().v.notna().all()


@pytest.mark.parametrize(
    ("law", "code"),
    [
        ("income", -9),
        ("income", -99),
        ("warmth", -99.9),
        ("warmth", 1e20),
        ("age", 999),
        ("pressure", 8888),
        ("pressure", 65535),
        ([1, 2, 3, 4, 5], -9),
        ([1, 2, 3, 4, 5], 999),
    ],
)
def test_a_value_with_no_honest_reading_is_a_code(law, code, rng):
    report = rn.RobustReport(beside_noise(rng, v=with_value(rng, law, code)))
    assert (report.cells.probability.sel(feature="v") == 1).sum() == 60


@pytest.mark.parametrize(
    ("law", "value"),
    [
        ("pressure", 0),
        ("pressure", -500),
        ("income", -1),
        ("age", 99),
        ([1, 2, 3, 4, 5], 9),
        ([1, 2, 3, 4, 5], -1),
    ],
)
def test_a_doubtful_value_stays_and_gets_advice_that_works(law, value, rng):
    table = beside_noise(rng, v=with_value(rng, law, value))
    report = rn.RobustReport(table, missing_values={"x0": [7]})
    [advice] = code_advice(report)
    assert report.repair().v.equals(table.v)
    assert advice.sentence in report.notes
    assert f"'v' holds {value} in 60 cells" in advice.sentence
    assert f"missing_values={{'x0': [7], 'v': [{value}]}}" in advice.sentence
    assert not any("no reason for rejection" in note for note in report.notes)
    followed = report.refit(**advice.changes)
    assert followed.mean.sel(feature="v") == pytest.approx(table.v[60:].mean(), rel=0.02)
    assert not code_advice(followed)


def test_the_advice_says_how_far_the_mean_would_move(rng):
    table = beside_noise(rng, v=with_value(rng, "pressure", 0))
    report = rn.RobustReport(table)
    kept = report.clean().v
    assert (
        f"from {kept.mean():.4g} to {kept[kept > 0].mean():.4g}" in code_advice(report)[0].sentence
    )


def test_natural_zeros_and_negatives_get_no_advice(rng):
    columns = {
        "claim": with_value(rng, "income", 0, 0.4),
        "count": rng.poisson(4, N),
        "jobless": rng.choice([5.5, 6.2, 7, 7.2, 9.6, 9.7], N),
        "trend": rng.choice([-1, 0, 1], N),
        "frost": rng.normal(8, 3, N).round().clip(-1),
    }
    assert not code_advice(rn.RobustReport(beside_noise(rng, **columns)))


def test_a_remote_negative_in_several_columns_is_a_code(rng):
    columns = {name: rng.permutation(with_value(rng, "pressure", -200)) for name in "ab"}
    notes = rn.RobustReport(beside_noise(rng, **columns)).notes
    assert any("Took -200 for a missing-value code in 'a', 'b'" in note for note in notes)


def test_ruling_on_some_rows_leaves_a_code_a_code_in_the_others(rng):
    report = rn.RobustReport(beside_noise(rng, v=with_value(rng, "age", -999, 5 / N)))
    assert report.refit(keep=[0, 1], drop=[2, 3]).cells.probability.values[4, 3] == 1
