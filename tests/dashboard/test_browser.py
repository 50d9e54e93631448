"""The dashboard in a real JupyterLab, and the exported page, with outside requests blocked."""

from base64 import b64encode

import pytest
from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

import robust_nb as rn
from tests.charts import inputs
from tests.dashboard.lab import Tab

SETUP = """
import threading
import robust_nb as rn
from tests.charts import inputs

data = inputs.table(columns=["a", "mass [kg]", "b.c", inputs.MARKUP])
first = rn.RobustReport(data.rename(index={"s3": inputs.MARKUP}), n_components=3)
"""
# For each view, a kind of mark and the least number of them.
VIEWS = {
    "Replay": ("rect", 10),
    "Rejected": ("symbol", 800),
    "PCA": ("symbol", 800),
    "Outlier map": ("symbol", 408),
    "Loadings": ("rect", 8),
    "Features": ("symbol", 400),
    "Covariance": ("rect", 48),
    "Why this row": ("rect", 4),
    "Overview": ("symbol", 400),
}


@pytest.fixture(scope="module")
def notebook(lab, browser):
    tab = lab.open(browser, "live", [new_code_cell(SETUP + "(board := first.dashboard())")])
    tab.python("pass")
    tab.command("notebook:run-all-cells")
    expect(tab.canvas).to_have_attribute("data-view", "Overview")
    yield tab
    tab.page.close()


@pytest.fixture
def tab(notebook):
    """The dashboard, which each test must leave without errors, and as it found it."""
    yield notebook
    notebook.python("board.selection = []\nwhile board.report is not first: board.undo()")
    assert notebook.errors == notebook.blocked == []
    assert notebook.page.title() != "ran"


def listed(tab):
    return tab.page.locator(".rn-samples tbody tr")


def brush_planted_rows(tab):
    tab.drag_around([point for point in tab.points() if point["row"] < 20])
    expect(tab.page.locator(".rn-count")).to_contain_text("20 rows selected")
    expect(tab.page.locator(".rn-samples")).to_contain_text("20 rows from the selection")


def test_every_view_draws_marks(tab):
    for view, (kind, least) in VIEWS.items():
        tab.show(view)
        assert sum(mark["kind"] == kind for mark in tab.marks(tab.canvas)) >= least, view


def test_a_brush_selects_in_the_table_in_other_views_and_in_python(tab):
    tab.show("Rejected")
    brush_planted_rows(tab)
    assert tab.python("print(board.selected_positions.tolist())") == str(list(range(20)))
    tab.show("PCA")
    assert {p["row"] for p in tab.points() if p["opacity"] > 0.5} == set(range(20))


def test_a_click_selects_a_point_and_another_clears_it(tab):
    tab.show("Rejected")
    top = min(tab.points(), key=lambda point: point["y"])
    tab.page.mouse.click(top["x"], top["y"])
    expect(listed(tab)).to_have_count(1)
    assert tab.python("print(*board.selected_positions)") == str(top["row"])
    tab.page.mouse.click(top["x"] + 200, top["y"])
    expect(listed(tab)).to_have_count(8)


def test_the_table_sorts_pages_and_explains_a_clicked_row(tab):
    table = tab.page.locator(".rn-samples")
    tab.show("Why this row")
    table.get_by_role("button", name="Sample").click()
    expect(listed(tab).first.locator("td").first).to_have_text(inputs.MARKUP)
    table.get_by_role("button", name="Next page").click()
    expect(listed(tab).first.locator("td").first).to_have_text("s15")
    with tab.redrawing():
        listed(tab).first.click()
    assert tab.python("print(board.selection)") == "['s15']"
    assert "Sample s15" in tab.python("print(board._views.canvas.scene['spec'])")


def test_the_slider_and_the_play_button_change_the_round(tab):
    def shows(words):
        texts = tab.canvas.locator(".vega-embed").element_handle()
        drawn = "([host, words]) => host.vega.toSVG().then((svg) => svg.includes(words))"
        for _ in range(100):
            if tab.page.evaluate(drawn, [texts, words]):
                return True
            tab.page.wait_for_timeout(100)
        return False

    tab.show("Replay")
    assert shows("Round 0 (")
    slider = tab.page.locator(".widget-hslider", has_text="Round").locator(".noUi-handle")
    slider.press("ArrowRight")
    assert shows("Round 1 (")
    slider.press("ArrowLeft")
    assert shows("Round 0 (")
    tab.page.locator(".widget-play button").first.click()
    assert shows("Round 1 (")


def test_a_restored_group_changes_the_report_and_can_be_undone(tab):
    dashboard = tab.page.locator(".rn-dashboard")
    tab.show("Overview")
    tab.page.get_by_role("button", name="Put back").first.click()
    expect(dashboard.locator("pre")).to_contain_text("report.refit(keep=[")
    assert int(tab.python("print(int(board.report.rejected.sum()))")) < 20
    tab.page.get_by_role("button", name="Undo", exact=True).click()
    expect(dashboard).to_contain_text("Rejected 20 ")


def test_brushing_still_works_after_a_refit(tab):
    tab.show("Rejected")
    with tab.redrawing():
        tab.page.get_by_label("Components").select_option("2")
    assert tab.python("print(board.report.pca.components.shape)") == "(2, 4)"
    brush_planted_rows(tab)


def test_a_refit_shows_progress_and_can_be_cancelled(tab):
    tab.python(
        "gate, real = threading.Event(), board._refitter._refit\n"
        "board._refitter._refit = lambda *a, **k: gate.wait(60) and real(*a, **k)"
    )
    tab.page.get_by_label("Components").select_option("1")
    tab.page.get_by_role("button", name="Cancel", exact=True).click()
    expect(tab.page.get_by_label("Components")).to_have_value("3")
    state = "gate.set(); board._refitter._refit = real; print(board.busy, board.report is first)"
    assert tab.python(state) == "False True"


def test_a_mixture_draws_its_clusters(tab):
    with tab.redrawing():
        tab.page.get_by_label("Clusters").select_option("2")
    tab.show("Mixture")
    assert len(tab.points()) == 400
    expect(tab.page.locator(".rn-clusters tbody tr")).to_have_count(2)


def test_charts_follow_the_dark_theme(tab):
    background = "(host) => host.querySelector('.vega-embed').vega.background() == '#111111'"
    tab.show("Overview")
    assert not tab.canvas.evaluate(background)
    tab.command("apputils:change-theme", theme="JupyterLab Dark")
    tab.page.wait_for_function(background, arg=tab.canvas.element_handle())


def test_an_untrusted_notebook_shows_pictures_without_a_kernel(lab, browser):
    report = rn.RobustReport(inputs.table().rename(columns={"a": inputs.MARKUP}))
    picture = b64encode(report.plot.pca()._repr_mimebundle_()[0]["image/png"]).decode()
    bundles = [{"text/html": report._repr_html_()}, {"image/png": picture}]
    cell = new_code_cell("report", outputs=[new_output("display_data", b) for b in bundles])
    tab = lab.open(browser, "saved", [cell], kernel=False)
    output = tab.page.locator(".jp-OutputArea")
    expect(output).to_contain_text("Rejected 20 ")
    expect(output.locator("img")).to_have_count(2)
    assert all(
        image.evaluate("(i) => i.naturalWidth") > 700 for image in output.locator("img").all()
    )
    assert tab.blocked == []
    tab.page.close()


def test_the_exported_page_is_interactive_and_needs_no_network(browser, tmp_path):
    data = inputs.table(columns=["a", "b", inputs.MARKUP]).rename(index={"s3": inputs.MARKUP})
    rn.RobustReport(data).to_html(tmp_path / "report.html")
    address = (tmp_path / "report.html").as_uri()
    tab = Tab(browser, address)
    tab.page.goto(address)
    tab.page.wait_for_selector("body[data-drawn]")
    figures = tab.page.locator("figure").all()
    assert len(figures) == 8
    assert all(len(tab.marks(figure)) > 3 for figure in figures)

    planted = [m for m in tab.marks(figures[1]) if m["layer"].startswith("samples0")][-20:]
    tab.drag_around(planted)
    bright = {
        m["row"] for m in tab.marks(figures[4]) if m["kind"] == "symbol" and m["opacity"] > 0.5
    }
    assert bright == set(range(20))

    figures[2].get_by_role("slider").press("ArrowRight")
    assert any(str(mark["text"]).startswith("Round 1") for mark in tab.marks(figures[2]))
    expect(tab.page.get_by_role("cell", name=inputs.MARKUP, exact=True)).to_have_count(1)
    assert tab.errors == tab.blocked == []
    assert tab.page.title() == "Robust report"
