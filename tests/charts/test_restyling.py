"""Altair's ways to join and restyle charts work on the library's."""

import pickle
from collections import Counter

import altair as alt
import pytest

import robust_nb as rn
from tests.charts import inputs
from tests.charts.inputs import Drawing


def points(chart):
    layers = Drawing(chart).marks("symbol")
    return [[(round(p["x"]), round(p["y"]), p.get("fill")) for p in layer] for layer in layers]


def test_joined_charts_keep_their_own_points_and_colours(table):
    first, second = table.plot.pca(color="site"), table.plot.rejected()
    assert points(first & second) == points(first) + points(second)


@pytest.mark.parametrize("view", ["outlier_map", "scree", "cells", "covariance"])
def test_a_join_that_altair_makes_leaves_each_chart_its_colours(table, view):
    own = alt.Chart(inputs.table()).mark_point(filled=True).encode(x="a", y="c", color="site")
    ours, other = getattr(table.plot, view)(), table.plot.outlier_map(color="site")

    def legends(chart):
        return Counter(label["text"] for label in Drawing(chart).parts("legend-label"))

    for first, joined in ((own, own | ours), (other, alt.vconcat(other, ours))):
        assert points(joined) == points(first) + points(ours)
        assert legends(joined) == legends(first) + legends(ours)


def test_a_chart_takes_a_layer_on_either_side_and_survives_pickling(table):
    rule = alt.Chart().mark_rule().encode(y=alt.datum(0.2))
    own = len(Drawing(table.plot.scree()).marks("rule"))
    for chart in (table.plot.scree() + rule, rule + table.plot.scree()):
        assert len(Drawing(chart).marks("rule")) == own + 1
    chart = table.plot.scree()
    copy = pickle.loads(pickle.dumps(chart))
    assert type(copy) is type(chart) and copy.to_dict() == chart.to_dict()


def test_two_replays_keep_their_rounds(table):
    words = Drawing(table.plot.replay(0) & table.plot.replay(1)).words
    assert "Round 0 (" in words and "Round 1 (" in words


@pytest.mark.parametrize("title", ["Mine", alt.Title("Mine", subtitle="Also mine")])
def test_a_title_keeps_the_small_print(title):
    data = inputs.shifted()
    data[0] = 1e6
    words = Drawing(rn.RobustReport(data).plot.pca().properties(title=title)).words
    assert "Mine" in words and "Off the scale" in words


@pytest.mark.parametrize(
    "resize",
    [
        lambda chart: chart.properties(width=120, height=90),
        lambda chart: chart.configure_view(continuousWidth=120, continuousHeight=90),
    ],
)
def test_panels_take_the_size_that_is_asked(table, resize):
    chart = table.plot.pca()
    for layer in points(resize(chart)):
        assert 100 < max(x for x, _, _ in layer) <= 120 and 70 < max(y for _, y, _ in layer) <= 90
    assert chart.hconcat[0].width > 120


def test_config_reaches_titles_legends_and_points(table):
    chart = (table.plot.pca() | table.plot.scree()).configure_point(size=7, opacity=0.3)
    drawing = Drawing(chart.configure_title(fontSize=21).configure_legend(orient="right"))
    assert {(p["size"], p["opacity"]) for p in drawing.marks("symbol")[0]} == {(7, 0.3)}
    assert {title["fontSize"] for title in drawing.parts("title-text")} == {21}
    assert {legend["orient"] for legend in drawing.parts("legend")} == {"right"}


def test_a_chart_of_the_users_own_keeps_altairs_rules():
    own = alt.Chart({"values": [{}]}).mark_point(size=50)
    drawing = Drawing(rn.pictured(own).configure_point(size=7))
    assert drawing.marks("symbol")[0][0]["size"] == 50
