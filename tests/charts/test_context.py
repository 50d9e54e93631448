"""The baseline and control charts, against a known season and a known fault."""

import numpy as np
import pandas as pd
import pytest

import robust_nb as rn
from robust_nb.charts.page.document import page_html
from tests.charts import inputs
from tests.charts.inputs import MARKUP, Drawing

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")

LOAD = np.linspace(0, 6, 400)


@pytest.fixture(scope="module")
def loaded():
    """Column a follows the load and the site, and row 100 has the value of another load."""
    data = inputs.table(bad=0, columns="abc").assign(load=LOAD, site=np.resize([MARKUP, "B"], 400))
    data["a"] += 10 * np.sin(LOAD) + 30 * (data.site == "B")
    data.loc["s100", "a"] = -5
    return rn.RobustReport(data, by="site", given="load")


def test_the_baseline_follows_each_level_and_the_misfit_lies_outside_its_band(loaded):
    drawing = Drawing(loaded.plot.baseline())
    (records,) = (r for r in drawing.spec["datasets"].values() if "centre" in r[0])
    band = pd.DataFrame(records)
    truth = 10 * np.sin(band["at"]) + 30 * (band.line == "B")
    assert np.abs(band.centre - truth).median() < 0.4
    assert (band.high - band.low).median() == pytest.approx(6, rel=0.2)
    assert len(drawing.marks("line")) == len(drawing.marks("area")) == 2
    misfit = drawing.records.set_index("row").loc[100]
    assert (misfit.verdict, misfit.y0) == ("rejected", -5)
    assert misfit.y1 == pytest.approx(-15, rel=0.2)


def test_levels_name_the_places_of_an_axis(loaded):
    words = Drawing(loaded.plot.baseline("a", over="site")).words.split("\n")
    assert "B" in words and any(word.startswith("</script>") for word in words)


def test_the_page_draws_a_baseline_only_over_columns_that_it_may_show(loaded):
    for columns in (["site"], ["site", "load"]):
        html = page_html(loaded._result, loaded._source, columns=columns)
        assert ('id="context"' in html) == ("load" in columns)


def test_a_missing_context_or_a_bad_level_is_named(loaded, table):
    with pytest.raises(ValueError, match=r"no baseline.*by="):
        table.plot.baseline()
    with pytest.raises(ValueError, match=r"over='day'.*'site', 'load'"):
        loaded.plot.baseline("a", over="day")
    with pytest.raises(ValueError, match="level=99"):
        table.plot.control(inputs.table(), level=99)


@pytest.fixture(scope="module")
def new():
    rows = pd.DataFrame(inputs.shifted(60, bad=0, seed=1), columns=list("abcde"))
    rows.loc[20, "d"], rows.loc[40, "b"], rows.loc[50] = 14, np.inf, np.nan
    return rows


def test_the_control_chart_draws_apply_under_its_limits_and_names_each_alarm(table, new):
    drawing, judged = Drawing(table.plot.control(new, level=0.999)), table.apply(new)
    limits = table.pca.limits(0.999)
    for panel, name in zip(drawing.spec["concat"][:2], limits, strict=True):
        drawn = pd.DataFrame(drawing.spec["datasets"][panel["data"]["name"]])
        np.testing.assert_allclose(drawn.value[:40], judged[name][:40], rtol=1e-3)
        assert panel["layer"][1]["encoding"]["y"]["datum"] == pytest.approx(float(limits[name]))
        assert list(drawn.index[drawn.state == "rejected"]) == [20, 40]
        assert drawn.value[40] == drawn.value.max()
    alarms = judged.rejected | (judged[list(limits)] > limits).to_dataarray().any("variable")
    names = sorted(text["text"] for layer in drawing.marks("text") for text in layer)
    assert names == sorted(judged.leading_feature[alarms].values) and {"b", "d"} <= set(names)
    assert f"{int(alarms.sum())} alarms in 60 new samples" in drawing.words


def test_there_is_no_q_when_the_components_span_everything(new):
    report = rn.RobustReport(inputs.table(bad=0, columns="ab"), n_components=2)
    chart = report.plot.control(new[["a", "b"]])
    assert len(chart.concat) == 2 and "There is no Q" in Drawing(chart).words


def test_a_new_sample_is_explained(table, new):
    words = Drawing(table.plot.explain(20, data=new)).words
    assert "New, and rejected" in words and "d is 14, expected" in words
