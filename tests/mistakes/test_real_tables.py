"""Accuracy on real tables with seeded mistakes. Each bar lies a little under what is measured."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris
from sklearn.metrics import average_precision_score
from vega_datasets import local_data

import robust_nb as rn
from benchmarks._mistakes import MISTAKES, measurements, with_group, with_mistakes


@pytest.fixture(scope="module")
def tables():
    found = [
        rn.datasets.load_wine(),
        rn.datasets.load_penguins(),
        rn.datasets.load_weather(),
        rn.datasets.load_breast_cancer().iloc[:, :10],
        load_iris(as_frame=True).data,
        load_diabetes(as_frame=True, scaled=False).data,
        local_data.cars(),
    ]
    return [measurements(table).reset_index(drop=True) for table in found]


def test_untouched_tables_keep_their_rows_and_cells(tables):
    reports = [rn.RobustReport(table) for table in tables]
    assert np.mean([report.rejected.mean() for report in reports]) < 0.008
    changed = [len(r.changes()) / table.size for r, table in zip(reports, tables, strict=True)]
    assert np.mean(changed) < 0.001


def test_a_planted_group_goes(tables):
    caught = []
    for i, table in enumerate(tables):
        rows, planted = with_group(table, np.random.default_rng(i))
        caught.append(rn.RobustReport(rows).rejected.values[planted].mean())
    assert np.mean(caught) > 0.9


BARS = {
    "slip": {"cells": 0.95, "rows": 0.95, "caught": 0.9, "restored": 0.88},
    "unit": {"cells": 0.78, "rows": 0.8, "caught": 0.55},
    "borrowed": {"cells": 0.33, "rows": 0.43},
}


@pytest.mark.parametrize("kind", MISTAKES)
def test_mistakes_are_ranked_caught_and_restored(kind, tables):
    figures = []
    for i, table in enumerate(tables):
        rows, wrong = with_mistakes(table, np.random.default_rng(i), kind)
        report, row = rn.RobustReport(rows), wrong.any(axis=1)
        chances = np.nan_to_num(report.cells.probability.values)
        figures.append(
            {
                "cells": average_precision_score(wrong.ravel(), chances.ravel()),
                "rows": average_precision_score(row, np.nan_to_num(report.score.values)),
                "caught": report.rejected.values[row].mean(),
                "lost": report.rejected.values[~row].mean(),
                "restored": np.isclose(report.repair(), table)[wrong].mean(),
            }
        )
    mean = pd.DataFrame(figures).mean()
    assert mean.lost < 0.008
    assert not {name: mean[name] for name, bar in BARS[kind].items() if mean[name] < bar}
