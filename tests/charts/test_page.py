"""What the exported page holds, and what it must not."""

import re

import numpy as np
import pytest

import robust_nb as rn
from robust_nb.charts.page import document as page
from tests.charts import inputs

pytestmark = pytest.mark.filterwarnings("ignore::robust_nb.RobustWarning")


def written(report, tmp_path, **options):
    report.to_html(tmp_path / "page.html", **options)
    return (tmp_path / "page.html").read_text(encoding="utf-8")


def listed(html):
    rows = re.search(r'<section id="rows">.*?</section>', html, re.DOTALL)[0]
    return [int(row) for row in re.findall(r'<tr data-row="(\d+)"', rows)]


def test_set_aside_columns_show_only_when_named(tmp_path):
    data = inputs.table().assign(email=[f"p{i}@example.org" for i in range(400)])
    # A note would quote the one cell that keeps this column from being numeric.
    data["salary"] = ["undisclosed-9", *map(str, range(399))]
    report = rn.RobustReport(data)
    assert "undisclosed-9" in " ".join(report.notes)
    html = written(report, tmp_path, columns=["site"])
    assert ">north<" in html and "example.org" not in html and "undisclosed-9" not in html
    assert "It holds no value of &#39;email&#39;, &#39;salary&#39;" in html
    assert "University of Washington" in html and "Redistribution" in html


def clinics(lone, usual=("A", "B")):
    return np.array([*np.resize(usual, 399).tolist(), lone])


@pytest.mark.parametrize(
    ("column", "by", "secret"),
    [
        (None, clinics("PRIVATE"), "PRIVATE"),
        (clinics("PRIVATE"), clinics("PRIVATE"), "PRIVATE"),
        (None, {"ward": clinics("PRIVATE")}, "PRIVATE"),
        (None, ["site", clinics(86_753_091, (1, 2))], "86753091"),
        (clinics(8_675_309_112_345.0, (1, 2)), "own", "8675309112345"),
        (clinics("1907-03-01", ["2001-01-01", "2002-01-01"]).astype("M8[s]"), "own.year", "1907"),
    ],
    ids=["array", "copy of a column", "mapping", "numbers", "long numbers", "part of a date"],
)
def test_no_level_of_a_hidden_context_is_quoted(column, by, secret):
    data = inputs.table() if column is None else inputs.table().assign(own=column)
    report = rn.RobustReport(data, by=by)
    assert f"'{secret}'" in " ".join(report.notes)
    html = page.page_html(report._result, report._source, columns="site")
    assert f"&#39;{secret}&#39;" not in html and "PRIVATE" not in html
    assert "leaves out 1 note" in html


def test_data_that_has_changed_costs_the_page_only_its_cell_map(tmp_path):
    data = inputs.shifted()
    report = rn.RobustReport(data)
    data[:20] = 0
    with pytest.warns(rn.RobustWarning, match="leaves out the charts that need the data"):
        html = written(report, tmp_path)
    assert len(listed(html)) == 20 and 'id="cells"' not in html


def test_an_unknown_column_is_refused_before_anything_is_written(table, tmp_path):
    with pytest.raises(ValueError, match=r"columns= names 'sight'.*'site'"):
        written(table, tmp_path, columns="sight")
    assert not list(tmp_path.iterdir())


def test_rejected_rows_are_listed_worst_first_up_to_a_stated_limit(table, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 15)
    html = written(table, tmp_path)
    assert listed(html) == np.argsort(-table.score.values)[:15].tolist()
    assert "lists 15 of the 20 rows" in html


def test_the_page_draws_nothing_twice_and_speaks_of_no_dashboard(tmp_path):
    html = written(rn.RobustReport(inputs.shifted(5000)), tmp_path)
    assert html.count('"Eigenvalues by round"') == 1
    assert "Thinned" in html and "dashboard" not in html[: html.index('<script type="module">')]


def test_the_level_that_a_mislabelled_row_fits_is_named_in_the_notebook_only():
    data = inputs.table(bad=0).replace({"south": "PRIVATE"})
    data.loc[data.site == "PRIVATE", list("abcde")] += 9
    data.loc["s1", "site"] = "north"
    report = rn.RobustReport(data, by="site")
    assert "fits site = &#x27;PRIVATE" in report._repr_html_()
    html = page.page_html(report._result, report._source)
    assert "fits another site" in html and "PRIVATE" not in html
