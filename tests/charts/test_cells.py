"""Planted bad cells, spared groups and skew, as the charts, tables and page show them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import robust_nb as rn
from robust_nb.charts.kit import style
from robust_nb.charts.kit.findings import findings
from robust_nb.charts.kit.tables import sample_columns
from robust_nb.charts.kit.verdicts import worst_cells
from robust_nb.charts.page.document import page_html
from robust_nb.charts.plots.groups import group_chart
from robust_nb.results.source import Source
from tests.charts import inputs
from tests.charts.inputs import Drawing

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")


def slipped():
    """Five columns near 50, with a slipped decimal point, a lost sign and a gap."""
    data = inputs.table(bad=0)
    data[list("abcde")] += 50
    data.loc["s7", "c"], data.loc["s9", "a"], data.loc["s9", "e"] = 503.0, -50.0, np.nan
    return data


@pytest.fixture(scope="module", params=["auto", "repair"])
def report(request):
    return rn.RobustReport(slipped(), cells=request.param)


def test_the_cell_map_puts_the_worst_row_first_and_tells_high_from_low(report):
    drawing = Drawing(report.plot.cells(rows=6))
    cells = drawing.records.assign(fill=[cell["fill"] for cell in drawing.marks("rect")[0]])
    assert list(cells["sample"].unique()[:2]) == ["s7", "s9"] and len(cells) == 30
    flagged = cells[cells.verdict.str.startswith("too")]
    assert flagged[["feature", "observed", "fill"]].values.tolist() == [
        ["c", "503", style.REJECTED],
        ["a", "-50", style.BLUE],
    ]
    np.testing.assert_allclose(flagged.expected.astype(float), 50, atol=1)
    assert list(cells[cells.verdict == "missing"].feature) == ["e"]


@pytest.mark.parametrize("lazy", [False, True])
def test_the_cell_map_of_new_rows(lazy):
    data = slipped().drop(columns="site")
    new = xr.DataArray(data[:50], dims=("specimen", "feature"))
    plot = rn.RobustReport(data[50:]).plot
    drawing = Drawing(plot.cells(data=new.chunk() if lazy else data[:50], rows=4))
    flagged = drawing.records[drawing.records.verdict.str.startswith("too")]
    assert sorted(flagged[["sample", "feature"]].values.tolist()) == [["s7", "c"], ["s9", "a"]]
    assert "2 of 2 flagged cells" in drawing.words
    assert set(Drawing(plot.cells("s9", data=data[:50])).records["sample"]) == {"s9"}


def test_the_cell_map_of_a_new_spectrum(spectra):
    words = Drawing(spectra.plot.cells(data=inputs.spectra()[3:9])).words
    assert "New, and rejected" in words and "wavelength [nm]" in words


def test_codes_do_not_crowd_slips_out_of_the_cell_map():
    data = slipped()
    data.iloc[20:30, 1] = -9999.0
    cells = Drawing(rn.RobustReport(data).plot.cells(rows=4)).records
    assert list(cells["sample"].unique()[:2]) == ["s7", "s9"]
    assert list(cells[cells.verdict == "too low"].feature) == ["a", "b", "b"]


def test_explain_names_the_cell_and_the_slip_whether_or_not_the_row_is_kept(report):
    words = Drawing(report.plot.explain("s7")).words
    assert re.search(r"c is 503, expected (49|50)[.\d]*: fits if it is divided by 10", words)


def test_the_page_and_the_summary_blame_the_cell_without_the_data():
    report = rn.RobustReport(slipped())
    for html in (page_html(report._result, Source(report._result)), report._repr_html_()):
        line = re.sub("<[^>]*>", " ", re.search(r">s7</td>.*?</tr>", html)[0])
        assert re.search(r"c +503 +(49|50)[.\d]* +fits if it is divided by 10", line)


def test_kept_rows_with_bad_cells_are_told():
    result = rn.RobustReport(slipped(), cells="repair")._result
    assert findings(result).headline == "All 400 rows were kept, but 2 have bad cells."
    assert sample_columns(result)[1].write(np.array([7, 8])) == ["has bad cells", "kept"]


def test_spectra_show_the_flagged_stretch():
    data = inputs.spectra()[4:]
    data[11, 60:66] -= 2
    spec = rn.RobustReport(data).plot.cells().to_dict()
    (band,) = spec["datasets"][spec["layer"][0]["data"]["name"]]
    assert (band["at"], band["end"], band["verdict"]) == (1119, 1131, "too low")


def test_a_grid_shows_the_flagged_cell_at_its_place():
    data = inputs.grid()[4:]
    data[30, 2, 3] += 15
    spec = rn.RobustReport(data).plot.cells().to_dict()
    cells = pd.DataFrame(spec["datasets"][spec["hconcat"][0]["data"]["name"]])
    assert list(cells[cells.verdict == "too high"].place) == ["lat 30, lon 45"]
    assert spec["title"]["text"] == "Sample 2001-02-04"


def test_a_wide_array_is_a_table_of_its_most_affected_columns():
    data = inputs.shifted(300, 60, bad=0)
    data[3, 57] = 40
    drawing = Drawing(rn.RobustReport(data).plot.cells())
    assert "40 most affected of 60" in drawing.words
    assert list(drawing.records.query("verdict == 'too high'").feature) == ["feature 57"]


def test_a_spared_group_is_shown_and_its_match_only_if_allowed(table):
    fitted = table._result
    group = replace(fitted.groups[0], match=("site", "'north'"))
    none = np.full_like(fitted.group, -1)
    result = replace(fitted, groups=(), group=none, spared=(group,), spared_group=fitted.group)
    assert "Spared 0" in Drawing(group_chart(result)).words
    assert "Of these, 10 have site = 'north'" in " ".join(findings(result).found)
    for columns in (None, "site"):
        html = page_html(result, Source(result), columns=columns)
        assert "Standing apart, but kept" in html
        assert ("&#39;north&#39;, in 10 rows" in html) == bool(columns)


@pytest.mark.parametrize("origin", [0, 500])
def test_a_skewed_column_is_drawn_on_its_scale_and_labelled_in_its_units(origin):
    data = inputs.table(bad=0)
    logarithm = data.a.to_numpy().copy()
    data["a"] = origin + 20 * np.exp(1.2 * logarithm)
    drawing = Drawing(rn.RobustReport(data).plot.scatter("a", "b"))
    x = pd.Series([point["x"] for point in drawing.marks("symbol")[0]], drawing.records.row)
    x = x.sort_index().to_numpy()
    assert np.corrcoef(x, logarithm)[0, 1] > 0.97 and "a, log scale" in drawing.words
    ticks = [label for label in drawing.parts("axis-label") if label["baseline"] == "top"]
    values = [float(label["text"].replace(",", "")) for label in ticks]
    places = np.interp(values, np.sort(data.a), np.sort(x))
    assert len(ticks) >= 3
    np.testing.assert_allclose([label["x"] for label in ticks], places, atol=4)


def test_an_axis_says_when_its_column_is_bent_the_other_way():
    data = inputs.table(bad=0)
    data["a"] = 100 - 8 * np.exp(data.a)
    words = Drawing(rn.RobustReport(data, by="site").plot.baseline("a")).words
    assert "a, log scale down from" in words and "e-1" not in words


def line_of(html, label):
    return re.sub(r"<[^>]*>|\s", " ", re.search(rf">{label}</td>.*?</tr>", html, re.DOTALL)[0])


def test_the_page_lists_every_bad_cell_of_a_row_and_the_findings_count_its_slips():
    data = slipped()
    data.loc["s7", "e"] = 4980.0
    report = rn.RobustReport(data)
    html = page_html(report._result, report._source)
    assert re.search("e c +4980 503 ", line_of(html, "s7"))
    assert "e and 1 more" in line_of(report._repr_html_(), "s7")
    hinted = report.to_dataframe()["hint"].str.startswith("fits if").sum()
    assert re.search(f"In {hinted} rows?, the worst cell", html)


def test_no_cell_is_named_where_none_is_to_blame():
    result = rn.RobustReport(slipped())._result
    cells = replace(result.blame.cells, flagged=0 * result.blame.cells.flagged)
    result = replace(result, blame=replace(result.blame, cells=cells))
    line = line_of(page_html(result, Source(result)), "s7")
    assert "no single cell" in line and "503" not in line
    assert worst_cells(result, np.array([7, 8])) == ["no single cell", ""]
    assert "worst" not in " ".join(findings(result).found)


def test_a_year_has_no_comma():
    data = slipped().assign(year=np.resize(np.arange(1990, 2020), 400))
    plot = rn.RobustReport(data).plot
    for chart in (plot.cells(), plot.explain("s7"), plot.scatter("year", "a", color="year")):
        words = Drawing(chart).words
        assert re.search(r"\b(199|20[01])\d\b", words) and not re.search(r"\b[12],\d{3}", words)


@pytest.mark.parametrize(("step", "label"), [("h", "2001-01-02 00:00:00"), ("D", "2001-01-08")])
def test_midnight_has_a_time_only_among_other_times(step, label):
    times = pd.date_range("2001-01-01", periods=400, freq=step)
    data = slipped().set_index(times + pd.Timedelta(hours=17 * (step == "h")))
    drawing = Drawing(rn.RobustReport(data).plot.cells(position=7))
    assert set(drawing.records["sample"]) == {label}
