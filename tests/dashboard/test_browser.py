"""The dashboard in a real JupyterLab, with outside requests blocked."""

import shutil
from base64 import b64encode
from io import BytesIO

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_output
from PIL import Image
from playwright.sync_api import expect

import robust_nb as rn
from tests.charts import inputs
from tests.dashboard.lab import FRONT, WINDOW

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
    "Two features": ("symbol", 400),
    "Correlations": ("rect", 48),
    "Why this row": ("rect", 4),
    "Cells": ("rect", 40),
    "Groups": ("symbol", 400),
    "Overview": ("symbol", 400),
}
# Notebook 7.7 raises this as it starts, before any cell has run.
NOTEBOOK_START_ERROR = "Cannot read properties of undefined (reading 'schema')"


@pytest.fixture(scope="module")
def notebook(lab, browser):
    tab = lab.open(browser, "live", [new_code_cell(SETUP + "(board := first.dashboard())")])
    tab.python("pass")
    if FRONT == "jupyterlab":
        tab.command("application:toggle-left-area")
    elif NOTEBOOK_START_ERROR in tab.errors:
        tab.errors.remove(NOTEBOOK_START_ERROR)
    tab.command("notebook:run-all-cells")
    tab.page.wait_for_selector(".rn-canvas[data-view=Overview]")
    yield tab
    tab.page.close()


@pytest.fixture
def tab(notebook):
    """The dashboard, which each test must leave without errors, and as it found it."""
    yield notebook
    notebook.page.set_viewport_size(WINDOW)
    notebook.python("board.selection = []\nwhile board.report is not first: board.undo()")
    assert notebook.errors == notebook.blocked == []
    assert notebook.page.title() != "ran"


def listed(tab):
    return tab.page.locator(".rn-rows tbody tr")


def brush_planted_rows(tab):
    tab.drag_around([point for point in tab.points() if point["row"] < 20])
    expect(tab.page.locator(".rn-count")).to_contain_text("20 rows selected")
    expect(tab.page.locator(".rn-rows")).to_contain_text("20 rows from the selection")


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
    points = tab.points()
    top = min(points, key=lambda point: point["y"])
    # Another point may be drawn over the highest.
    near = [p for p in points if abs(p["x"] - top["x"]) + abs(p["y"] - top["y"]) < 10]
    tab.page.mouse.click(top["x"], top["y"])
    expect(listed(tab)).to_have_count(1)
    assert int(tab.python("print(*board.selected_positions)")) in [p["row"] for p in near]
    tab.page.mouse.click(top["x"] + 200, top["y"])
    expect(listed(tab)).to_have_count(6)


def test_the_table_sorts_pages_and_explains_a_clicked_row(tab):
    table = tab.page.locator(".rn-rows")
    tab.show("Overview")
    table.get_by_role("button", name="Sample").click()
    expect(listed(tab).first.locator("td").first).to_have_text(inputs.MARKUP)
    table.get_by_role("button", name="Next page").click()
    expect(listed(tab).first.locator("td").first).to_have_text("s102")
    with tab.redrawing():
        listed(tab).first.click()
    assert tab.python("print(board.selection)") == "['s102']"
    assert "Sample s102" in tab.python("print(board._views.canvas.scene['spec'])")
    for order in ("descending", "none"):
        table.get_by_role("button", name="Sample").click()
        expect(table.locator("th").first).to_have_attribute("aria-sort", order)


def test_the_table_keeps_its_search_and_focus_through_a_refit(tab):
    search = tab.page.get_by_role("searchbox")
    search.fill("s25")
    expect(tab.page.locator(".rn-rows")).to_contain_text("11 found")
    listed(tab).nth(1).press("ArrowUp")
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".rn-count")).to_contain_text("1 row selected")
    tab.python("board.drop(); board.wait()")
    expect(listed(tab).first).to_contain_text("dropped by you")
    expect(listed(tab).first).to_be_focused()
    expect(search).to_have_value("s25")
    search.fill("")
    expect(tab.page.locator(".rn-rows")).not_to_contain_text("found")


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


def test_a_double_click_puts_back_one_group_and_can_be_undone_and_redone(tab):
    tab.show("Groups")
    tab.python("board.drop(['s50']); board.wait()")
    buttons = tab.page.get_by_role("button", name="Put back")
    expect(buttons).to_have_count(2)
    buttons.first.click()
    expect(buttons).to_have_count(1)
    # The worst case: the other group has moved up before the second click arrives.
    buttons.first.dispatch_event("click", {"detail": 2})
    tab.python("board.wait()")
    assert tab.python("print(len(board._history.past))") == "2"
    for name, left in (("Undo", 2), ("Redo", 1)):
        tab.page.get_by_role("button", name=name, exact=True).click()
        expect(buttons).to_have_count(left)


def test_the_copied_code_runs_as_pasted(tab):
    tab.show("Settings")
    with tab.redrawing():
        tab.page.get_by_label("Reject at most").fill("10%")
        tab.page.keyboard.press("Enter")
    tab.python("board.keep(['s0']); board.wait()")
    tab.show("Code")
    tab.page.get_by_role("button", name="Copy", exact=True).click()
    search = tab.page.get_by_role("searchbox")
    search.press("ControlOrMeta+v")
    code = tab.page.locator(".rn-code pre").inner_text()
    expect(search).to_have_value(code.replace("\n", " "))
    search.fill("")
    assert "max_contamination=0.1," in code
    same = "print(report is not board.report, report.rejected.equals(board.report.rejected))"
    assert tab.python(f"{code}\n{same}") == "True True"


def test_the_first_screen_fits_a_laptop_and_a_narrow_window(tab):
    tab.show("Overview")
    for width in (700, 1280):
        tab.page.set_viewport_size({"width": width, "height": 720})
        tab.page.locator(".rn-headline").evaluate("(e) => e.scrollIntoView()")
        for part in (".rn-headline", ".rn-rows", ".rn-actions", ".rn-tabs", ".rn-canvas canvas"):
            expect(tab.page.locator(part)).to_be_in_viewport(ratio=0.95)


def test_a_failure_comes_into_view_as_text(tab):
    tab.show("Rejected")
    tab.page.set_viewport_size({"width": 1280, "height": 400})
    tab.canvas.evaluate("(e) => e.scrollIntoView()")
    expect(tab.page.locator(".rn-actions")).not_to_be_in_viewport()
    tab.python("board.refit(model='<b>bold</b>')")
    expect(tab.page.locator(".rn-alert")).to_contain_text("<b>bold</b>")
    expect(tab.page.locator(".rn-alert")).to_be_in_viewport(ratio=0.95)
    tab.python("board.cancel()")


def test_brushing_still_works_after_a_refit(tab):
    tab.show("PCA")
    with tab.redrawing():
        tab.page.get_by_label("Scale the PCA").check()
    assert "scale=True" in tab.python("print(board.code)")
    brush_planted_rows(tab)


def test_a_refit_shows_progress_and_can_be_cancelled(tab):
    tab.python(
        "gate, real = threading.Event(), board._refitter._refit\n"
        "board._refitter._refit = lambda *a, **k: gate.wait(60) and real(*a, **k)"
    )
    tab.show("Settings")
    tab.page.get_by_label("Components").select_option("1")
    tab.page.get_by_role("button", name="Cancel", exact=True).click()
    expect(tab.page.get_by_label("Components")).to_have_value("3")
    state = "gate.set(); board._refitter._refit = real; print(board.busy, board.report is first)"
    assert tab.python(state) == "False True"


def test_a_mixture_draws_its_clusters(tab):
    tab.show("Settings")
    with tab.redrawing():
        tab.page.get_by_label("Clusters").select_option("2")
    tab.show("Groups")
    assert len(tab.points()) == 400
    expect(tab.page.locator(".rn-clusters tbody tr")).to_have_count(2)


def review(tab):
    """Open the review of five changes, and give its lines."""
    tab.python("from tests.dashboard.test_review import faulty")
    tab.python("board._advance(rn.RobustReport(data := faulty()))")
    expect(tab.page.locator("td.rn-flagged")).to_have_count(5)
    tab.page.get_by_role("button", name="Review 5 proposed changes").click()
    lines = tab.page.locator(".rn-changes tbody tr")
    expect(lines).to_have_count(5)
    return lines


def decisions(lines):
    return lines.locator("td:nth-last-child(2)")


def test_changes_are_reviewed_by_mouse_and_the_code_gives_the_same_table(tab):
    lines = review(tab)
    masses = lines.filter(has_text="mass")
    masses.first.get_by_role("button", name="Decline").click()
    tab.page.locator(".rn-kinds").get_by_role("button", name="Accept 3").click()
    expect(decisions(masses)).to_have_text(["declined", *["accepted"] * 3])
    box = lines.filter(has_text="width").get_by_role("textbox")
    box.fill("20.5")
    box.press("Enter")
    expect(listed(tab).filter(has_text="repaired")).to_have_count(4)
    tab.show("Code")
    expect(tab.page.locator(".rn-code pre")).to_contain_text("20.5")
    code = tab.page.locator(".rn-code pre").inner_text()
    same = "print(repaired.equals(board.repaired), (repaired != data).sum().sum())"
    assert tab.python(f"{code}\n{same}") == "True 4"


def test_changes_are_reviewed_by_keyboard_across_pages_and_jupyter_takes_no_key(tab):
    lines = review(tab)
    tab.python("board._changes.cells._page_size = 3; board._changes.cells._send_page()")
    expect(lines).to_have_count(3)
    lines.first.focus()
    tab.page.keyboard.type("dda")
    expect(lines).to_have_count(2)
    expect(lines.first).to_be_focused()
    tab.page.keyboard.type("t123\na")
    expect(decisions(lines)).to_have_text(["typed", "accepted"])
    tab.page.keyboard.press("u")
    expect(decisions(lines)).to_have_text(["typed", "open"])
    made = "print(*sorted(board.changes.decision), (board.repaired == 123).sum().sum())"
    assert tab.python(made) == "accepted declined declined open typed 1"
    expect(tab.page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)
    tab.python("board._changes.cells._page_size = 8")


def test_the_buttons_of_a_wide_table_stay_in_view_in_a_narrow_window(tab):
    tab.page.set_viewport_size({"width": 700, "height": 1400})
    tab.show("Groups")
    expect(tab.page.get_by_role("button", name="Put back")).to_be_in_viewport(ratio=0.95)
    expect(review(tab).first.get_by_role("textbox")).to_be_in_viewport(ratio=0.95)


def test_the_dark_theme_has_dark_charts_and_a_clear_selection(tab):
    def shades(part):
        return np.asarray(Image.open(BytesIO(part.screenshot())).convert("L"), dtype=float)

    tab.show("PCA")
    assert np.median(shades(tab.canvas)) > 200
    light = tab.canvas.locator("canvas").element_handle()
    tab.command("apputils:change-theme", theme="JupyterLab Dark")
    light.wait_for_element_state("hidden")
    expect(tab.page.locator("#jupyterlab-splash")).to_have_count(0)
    listed(tab).first.click()
    expect(tab.page.locator(".rn-rows .rn-chosen")).to_have_count(1)
    # Only the lettering is bright.
    assert 0 < np.mean(shades(tab.canvas) > 200) < 0.05
    assert np.median(shades(listed(tab).first)) > np.median(shades(listed(tab).last)) + 20


def test_a_saved_notebook_shows_a_still_and_how_to_bring_the_dashboard_back(tab, lab, browser):
    expect(tab.page.locator(".rn-still")).to_be_hidden()
    tab.page.evaluate(f"{tab.PANEL}.context.save()")
    # A copy is still trusted, and gets a kernel that has never heard of the widget.
    shutil.copy(lab.folder / "live.ipynb", lab.folder / "reopened.ipynb")
    reopened = lab.visit(browser, "reopened")
    lost = reopened.page.get_by_text("model not found")
    lost.wait_for(state="attached")
    expect(lost).to_be_hidden()
    expect(reopened.page.get_by_text("To bring it back")).to_be_visible()
    expect(reopened.page.locator(".rn-still img")).to_be_visible()
    reopened.page.close()


def test_a_dashboard_comes_back_with_its_decisions_in_a_new_cell(tab):
    tab.python("board.drop(['s0']); board.wait()")
    tab.command("notebook:clear-all-cell-outputs")
    source = f"{tab.PANEL}.content.activeCell.model.sharedModel"
    tab.page.evaluate(f"{source}.setSource('rn.Dashboard.reopen()')")
    tab.command("notebook:run-cell")
    tab.show("Groups")
    expect(tab.page.locator(".rn-rejected")).to_contain_text("dropped on request")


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
