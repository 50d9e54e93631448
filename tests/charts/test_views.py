"""Each chart draws what the report holds."""

from dataclasses import replace
from io import BytesIO

import altair as alt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import robust_nb as rn
from robust_nb.charts.kit import style
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.plots.mixture import mixture_chart
from robust_nb.charts.plots.rounds import eigenvalue_chart, replay_chart
from tests.charts import inputs
from tests.charts.inputs import Drawing


def test_rejected_rows_differ_in_shape_and_colour_and_lie_above_the_limit(table):
    drawing = Drawing(table.plot.rejected())
    points, limit = drawing.marks("symbol")[0], drawing.marks("rule")[0][0]["y"]
    above = [(p["shape"], p["fill"]) for p in points if p["y"] < limit]
    below = [(p["shape"], p["fill"]) for p in points if p["y"] > limit]
    assert above == [("cross", style.REJECTED)] * 20
    assert below == [("circle", style.KEPT)] * 380


def test_pca_shows_the_chosen_components_of_both_fits(table):
    drawing = Drawing(table.plot.pca(2, 0))
    records = drawing.records.sort_values("row")
    np.testing.assert_allclose(records[["x1", "y1"]], table.pca.scores[:, [2, 0]], atol=1e-3)
    assert [len(layer) for layer in drawing.marks("symbol")] == [400, 400]
    # The planted rows are 8 * sqrt(5) away, and take over the first classical component.
    gap = records.y0[:20].mean() - records.y0[20:].mean()
    assert abs(gap) == pytest.approx(8 * 5**0.5, rel=0.05)


def test_eigenvalues_are_those_of_the_trace(table):
    spec = table.plot.eigenvalues().to_dict()
    points = pd.DataFrame(spec["datasets"][spec["hconcat"][0]["data"]["name"]])
    largest = points[points.kind == "largest"].value
    np.testing.assert_allclose(largest, table.trace.eigenvalues[:, 0], rtol=1e-5)
    assert {"smallest", "clean level"} < set(points.kind)


def test_a_statistic_of_zero_does_not_stretch_the_axis(table):
    result = table._result
    rounds = (*result.rounds[:-1], replace(result.rounds[-1], statistic=0.0))
    words = Drawing(eigenvalue_chart(replace(result, rounds=rounds))).words
    assert "clipped at 0.2" in words and "0.01" not in words


def test_replay_shows_the_cut_and_the_rows_past_it(table):
    first = Drawing(table.plot.replay(0))
    cut = max(rule["x"] for rule in first.marks("rule")[-1])
    gone = [bar for bar in first.marks("rect")[0] if bar["fill"] == style.REJECTED]
    assert gone and all(bar["x"] + bar["width"] >= cut for bar in gone)
    assert f"removed {int(table.trace.removed[0])} rows" in first.words
    assert "removed nothing" in Drawing(table.plot.replay(table.trace.sizes["round"] - 1)).words


def test_correlations_show_what_the_planted_rows_did(table):
    cells = Drawing(table.plot.covariance()).records.query("row != column")
    assert cells.robust.abs().max() < 0.2
    assert cells.classical.min() > 0.6
    np.testing.assert_allclose(cells.difference, cells.classical - cells.robust, atol=2e-3)


def test_groups_scree_and_outlier_map(table):
    assert "20 rejected" in Drawing(table.plot.groups()).words
    assert len(Drawing(table.plot.scree()).marks("line")) == 2
    records = Drawing(table.plot.outlier_map()).records.sort_values("row")
    np.testing.assert_allclose(records.y0, table.pca.orthogonal_distance, atol=1e-2)


def test_loadings_are_bars_curves_or_maps(table, spectra, grid):
    assert [len(bars) for bars in Drawing(table.plot.loadings(0)).marks("rect")] == [5, 5]
    curves = Drawing(spectra.plot.loadings(1))
    assert [len(line) for line in curves.marks("line")] == [200, 200]
    assert "wavelength [nm]" in curves.words
    # One of the twenty cells is always missing.
    assert [len(cells) for cells in Drawing(grid.plot.loadings(0)).marks("rect")] == [19, 19]


@pytest.mark.parametrize(
    "arrange",
    [
        lambda field: field.transpose("time", "lon", "lat"),
        lambda field: field.stack(cell=("lat", "lon")),
        lambda field: xr.Dataset({"temp": field, "faint": field / 100}),
    ],
)
def test_a_map_has_longitude_across_however_the_grid_is_stored(arrange):
    spec = rn.RobustReport(arrange(inputs.grid()), n_components=1).plot.loadings().to_dict()
    encoding = spec["concat"][0]["encoding"]
    assert (encoding["x"]["title"], encoding["y"]["title"]) == ("lon", "lat")
    assert {len(cells) for cells in spec["datasets"].values()} == {19}


def test_explain_leads_with_the_broken_cell():
    data = inputs.table(bad=0)
    data.loc["s7", "c"] = 25.0
    drawing = Drawing(rn.RobustReport(data).plot.explain())
    assert "Sample s7" in drawing.words and "25, expected" in drawing.words
    assert next(iter(drawing.spec["datasets"].values()))[0]["feature"] == "c"


def test_explain_adds_curves_for_spectra_and_maps_for_grids(spectra, grid):
    *values, contribution = Drawing(spectra.plot.explain(0)).marks("line")
    assert [len(line) for line in values] == [200, 200]
    assert 150 <= np.argmin([point["y"] for point in contribution]) < 170
    drawing = Drawing(grid.plot.explain("2001-01-02"))
    assert "Observed [K]" in drawing.words and "Sample 2001-01-02" in drawing.words
    assert "The 10 largest of 19" in drawing.words


def test_mixture_outlines_hold_their_clusters(mixture):
    drawing = Drawing(mixture.plot.mixture())
    points = pd.DataFrame(drawing.marks("symbol")[0])
    for colour, outline in zip(style.CATEGORIES, drawing.marks("line")[:3], strict=False):
        own, rim = points[points.fill == colour], pd.DataFrame(outline)
        inside = own.x.between(rim.x.min(), rim.x.max()) & own.y.between(rim.y.min(), rim.y.max())
        assert len(own) == pytest.approx(150, abs=3)
        assert 0.8 < inside.mean() < 0.99
    assert "Choice of their number" in drawing.words


def test_the_mixture_says_why_a_lower_bic_was_passed_over(mixture):
    result = mixture._result
    for criterion, passed_over in (([9, 5, 2, 1], True), ([9, 5, 1, 2], False)):
        clusters = replace(result.clusters, tried=np.arange(1, 5), criterion=np.array(criterion))
        chart = mixture_chart(SamplePanels(replace(result, clusters=clusters)), (0, 1))
        assert ("4 is lower, but" in Drawing(chart).words) == passed_over


def test_colour_by_own_columns_and_labelled_values(table):
    def colours(color):
        return Drawing(table.plot.outlier_map(color=color)).records.sort_values("row").colour

    data = inputs.table()
    assert list(colours("site")) == list(data.site)
    assert list(colours(data.site[::-1])) == list(data.site)
    np.testing.assert_allclose(colours("b"), data.b, rtol=1e-5)


def test_a_column_wins_a_clash_of_names():
    plot = rn.RobustReport(inputs.table().rename(columns={"site": "group"})).plot
    assert "north" in Drawing(plot.outlier_map(color="group")).words
    assert "north" not in Drawing(plot.outlier_map(color="report.group")).words


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda plot: plot.pca(0, 3), "y=3 .* 0 to 2.*n_components"),
        (lambda plot: plot.pca(color="size"), "color='size' is unknown.*'site'"),
        (lambda plot: plot.pca(color=[1, 2]), "color has 2 values"),
        (lambda plot: plot.pca(color=pd.Series(range(400))), "other labels"),
        (lambda plot: plot.scatter("a", "z"), "y='z' is unknown"),
        (lambda plot: plot.replay(99), "round=99"),
        (lambda plot: plot.explain(position=400), "position=400"),
        (lambda plot: plot.mixture(), "n_clusters"),
    ],
)
def test_errors_name_the_argument_and_the_remedy(table, call, message):
    with pytest.raises(ValueError, match=message):
        call(table.plot)


def test_restyled_and_joined_charts_still_show_as_pictures(table):
    joined = table.plot.scree().properties(width=100) | table.plot.outlier_map()
    chart = joined.configure_axis(grid=False)
    assert isinstance(chart, alt.HConcatChart)
    assert chart._repr_mimebundle_()[0]["image/png"].startswith(b"\x89PNG")
    assert alt.renderers.active == "default"


def test_a_renderer_that_the_user_chose_is_respected(table):
    with alt.renderers.enable("json"):
        assert "application/json" in table.plot.scree()._repr_mimebundle_()[0]
    assert "text/html" in table.plot.outlier_map().interactive()._repr_mimebundle_()


def test_a_mixtures_eigenvalues_show_what_its_clusters_explain(mixture):
    spec = mixture.plot.eigenvalues().to_dict()
    points = pd.DataFrame(spec["datasets"][spec["hconcat"][0]["data"]["name"]])
    second = points[points["rank"] == 2].set_index("cluster").eigenvalue
    # The centres differ in two of three features, by ten deviations of a cluster.
    assert second["together"] > 0.9 and second.drop("together").max() < 0.1


def test_replay_leaves_the_name_robust_distance_to_the_final_fit():
    data = inputs.shifted(bad=0)
    data[0] = 30
    result = rn.RobustReport(data)._result
    first = replace(result.rounds[0], test="largest robust distance", axis="robust distance")
    words = Drawing(replay_chart(replace(result, rounds=(first,)))).words
    assert "robust distance" not in words and "this round's fit" in words


@pytest.mark.parametrize("header", ["{:g}", "nm{:g}", "{:.1f} nm", "A_{:g}cm-1"])
def test_wavelength_headers_make_a_curve_beside_another_column(header):
    frame = inputs.spectra().to_pandas().rename(columns=header.format)
    drawing = Drawing(rn.RobustReport(frame.assign(fat=np.arange(60.0) % 7)).plot.loadings(0))
    assert [len(line) for line in drawing.marks("line")] == [200, 200]
    assert "Not on the curve: 'fat'" in drawing.words and "1200" in drawing.words


def test_counted_headers_make_a_curve_only_if_the_values_do():
    for values, lines in ((inputs.spectra().values, 2), (inputs.shifted(d=40, bad=0), 0)):
        report = rn.RobustReport(pd.DataFrame(values).add_prefix("x"))
        assert len(Drawing(report.plot.loadings(0)).marks("line")) == lines


def test_long_names_that_share_both_ends_can_be_told_apart():
    metals = ["lead", "zinc", "copper", "nickel"]
    names = [f"Concentration in the dried sediment of {m}, by mass spectrometry" for m in metals]
    plot = rn.RobustReport(inputs.table(columns=names)).plot
    for chart in (plot.loadings(0), plot.covariance(), plot.explain()):
        drawing = Drawing(chart)
        assert all(metal in drawing.words for metal in metals)
        labels = [label for label in drawing.parts("axis-label") if "…" in str(label["text"])]
        assert labels and not any(label.get("limit") for label in labels)


def test_a_picture_states_both_its_sides_as_marimo_demands(table):
    bundle, metadata = table.plot.scree()._repr_mimebundle_()
    image = Image.open(BytesIO(bundle["image/png"]))
    size = metadata["image/png"]
    assert size["width"] / size["height"] == pytest.approx(image.width / image.height, rel=0.01)
