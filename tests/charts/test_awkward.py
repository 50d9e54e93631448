"""Charts of data that breaks charts: odd names, gross rows, and too much or too little of it."""

import json
import re

import altair as alt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from IPython.core.formatters import DisplayFormatter

import robust_nb as rn
from robust_nb.charts.kit import rulers
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.plots.samples import rejected_chart
from tests.charts import inputs
from tests.charts.inputs import MARKUP, NAMES, SYNTAX, Drawing

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")

VIEWS = ["groups", "eigenvalues", "replay", "rejected", "pca", "scree", "outlier_map"]
VIEWS += ["loadings", "covariance", "explain"]


def size(chart):
    return len(json.dumps(chart.to_dict(), allow_nan=False))


@pytest.fixture(scope="module")
def named():
    data = inputs.table(60, 3, NAMES + SYNTAX).rename(index={"s0": MARKUP})
    data["site"] = np.resize(SYNTAX, 60)
    return rn.RobustReport(data.rename(columns={"site": "<b>site</b>"}))


@pytest.mark.parametrize("name", NAMES + SYNTAX)
def test_any_column_name_draws_unchanged(named, name):
    drawing = Drawing(named.plot.scatter(name, "plain", color="<b>site</b>"))
    assert len({point["x"] for point in drawing.marks("symbol")[0]}) > 50
    assert name.replace("\n", " ") in drawing.words


@pytest.mark.parametrize("view", ["loadings", "covariance", "explain"])
def test_names_label_features(named, view):
    words = Drawing(getattr(named.plot, view)()).words
    assert sum(name in words for name in NAMES + SYNTAX) >= 9


def test_markup_stays_text_in_summary_and_in_altairs_own_export(named):
    html = named._repr_html_()
    assert "&lt;b&gt;site" in html and "<b>site" not in html and '<img src="x' not in html
    assert "</script><img" not in named.plot.rejected().to_html()


def test_summary_is_static_and_small(table):
    bundle = DisplayFormatter().format(table)[0]
    assert "Rejected 20" in bundle["text/plain"] and "Rejected 20" in bundle["text/html"]
    assert 'src="data:image/png;base64,' in bundle["text/html"]
    assert not re.search("<script|<style|https?://", bundle["text/html"])
    assert len(bundle["text/html"]) < 100_000


def test_thinning_spares_rejected_rows_and_says_so():
    report = rn.RobustReport(inputs.table(20_000, 25))
    chart = report.plot.pca()
    drawing = Drawing(chart)
    assert set(range(25)) <= set(drawing.records.row)
    assert re.search(r"Thinned: showing 3,9\d\d of 19,97\d kept rows and all 2\d", drawing.words)
    assert size(chart) < 2e6
    assert alt.data_transformers.options == {}


def test_a_small_group_is_drawn_whole_beside_too_many_rejected_rows():
    data = inputs.shifted(3000, bad=500)
    data[500:530] -= 7
    panels = SamplePanels(rn.RobustReport(data)._result, most=400)
    assert len(panels.rows) == 400
    assert np.isin(np.arange(500, 530), panels.rows).sum() >= 28
    assert "100 of 53" in Drawing(rejected_chart(panels)).words
    # A brush is resolved against all rows.
    assert set(range(530)) <= set(panels.inside({"y0": [1, 1e9]}))


def test_thinning_makes_neither_a_false_majority_nor_a_false_band():
    result = rn.RobustReport(inputs.shifted(40_000, bad=2000))._result
    panels = SamplePanels(result, most=1200)
    assert result.rejected[panels.rows].mean() == 0.25
    assert "25% of the marks and 5% of the data" in Drawing(rejected_chart(panels)).words
    kept = result.score[~result.rejected]
    drawn = result.score[panels.rows][~result.rejected[panels.rows]]
    assert drawn.max() == kept.max()
    # A fair draw has about one mark among the 50 highest scores.
    assert (drawn >= np.sort(kept)[-50]).sum() < 12


def test_gross_rows_do_not_squash_the_others():
    data = inputs.shifted(bad=0)
    data[0], data[1, 0], data[2] = 1e300, np.inf, np.nan
    plot = rn.RobustReport(data).plot
    for chart in (plot.rejected(), plot.scatter(0, 1)):
        drawing = Drawing(chart)
        # The last panel has distances or values. Honest rows' scores are all much alike.
        *_, points = (layer for layer in drawing.marks("symbol") if len(layer) > 100)
        kept = [p["y"] for p in points if p["shape"] == "circle"]
        assert np.ptp(kept) > 50
        assert "boxed at its edge: 2 rows" in drawing.words
        assert "Not drawn: 1 row with no measurements" in drawing.words
    assert all(size(getattr(plot, view)()) for view in [*VIEWS, "cells"])
    assert all(Drawing(plot.explain(position=i)).words for i in range(3))


@pytest.mark.parametrize(
    "data",
    [inputs.shifted(d=1), inputs.shifted(bad=0), np.ones((12, 3)), inputs.shifted(2, 3, 0)],
    ids=["one feature", "clean", "identical rows", "two rows"],
)
def test_every_view_draws_with_little_to_show(data):
    plot = rn.RobustReport(data).plot
    for view in VIEWS:
        words = Drawing(getattr(plot, view)()).words
        assert words and not re.search(r"NaN|undefined|\bnan\b", words), view
    assert len(Drawing(plot.pca()).marks("symbol")[-1]) == len(data)


def test_many_features_are_thinned_without_losing_a_spike():
    for data in (inputs.spectra(30, 20_000), inputs.grid(30, (100, 200))):
        spike = data.isel({dim: 77 for dim in data.dims[1:]} | {data.dims[0]: 9})
        data.loc[spike.coords] = 500
        chart = rn.RobustReport(data, n_components=2).plot.explain(position=9)
        spec = chart.to_dict()
        assert size(chart) < 2e6
        assert "Thinned" in str(spec["title"])
        thinned = [records for records in spec["datasets"].values() if len(records) > 100]
        assert any(record["value"] == 500 for records in thinned for record in records)


@pytest.mark.parametrize(
    ("index", "kind", "first"),
    [
        (pd.date_range("1970-01-02", periods=3, tz="Asia/Tokyo"), "temporal", 86_400_000),
        (pd.period_range("1970-01-02", periods=3), "temporal", 86_400_000),
        (pd.Index(pd.date_range("1970-01-02", periods=3).date), "temporal", 86_400_000),
        (xr.date_range("0850-01-01", periods=3, calendar="360_day"), "quantitative", 850),
        (pd.to_timedelta([5, 6, 7], unit="s"), "quantitative", 5),
        (pd.Index([10**15 + 1, 10**15 + 2, 10**15 + 3]), "quantitative", 10**15 + 1),
        (pd.MultiIndex.from_product([["a"], [7, 8, 9]]), "quantitative", 0),
    ],
)
def test_labels_become_an_axis(index, kind, first):
    ruler = rulers.labels(index, "when")
    cells = ruler.cells(np.arange(3))
    assert (ruler.kind, cells[0]) == (kind, first)
    assert cells[0] < cells[1] < cells[2]
