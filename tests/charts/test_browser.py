"""The exported page and a notebook's charts, in a browser that can reach no network."""

import nbformat
import pytest
from playwright.sync_api import expect

import robust_nb as rn
from tests.charts import inputs
from tests.dashboard.lab import BROWSER, Tab

on_a_phone = pytest.mark.skipif(
    BROWSER == "firefox", reason="Playwright gives a stock Firefox no touch and no dark setting"
)

# The share of a chart's pixels that are painted nearly white.
PALE = """(host) => {
  const canvas = host.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let pale = 0;
  for (let i = 0; i < data.length; i += 4) {
    pale += data[i + 3] > 200 && Math.min(data[i], data[i + 1], data[i + 2]) > 200;
  }
  return pale / (data.length / 4);
}"""


# The pairs of an axis's labels that are printed over one another.
OVERPRINTED = """(host) => {
  const found = [];
  const walk = (mark) => {
    if (mark.marktype === "group") return mark.items.forEach((item) => item.items.forEach(walk));
    const labels = mark.role === "axis-label" ? mark.items.filter((item) => item.opacity) : [];
    labels.slice(1).forEach((b, i) => {
      const a = labels[i], turn = ((a.angle ?? 0) * Math.PI) / 180;
      const across = Math.abs((b.x - a.x) * Math.sin(turn) - (b.y - a.y) * Math.cos(turn));
      if (across < 0.9 * a.fontSize && a.bounds.intersects(b.bounds)) found.push([a.text, b.text]);
    });
  };
  walk(host.querySelector(".vega-embed").vega.scenegraph().root);
  return found;
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    data = inputs.table(columns=["a", "b", inputs.MARKUP]).rename(index={"s3": inputs.MARKUP})
    data.loc["s50", "b"] = 33_000
    path = tmp_path_factory.mktemp("page") / "report.html"
    rn.RobustReport(data).to_html(path, title=inputs.MARKUP, columns="site")
    return path.as_uri()


def visit(browser, address, **options):
    tab = Tab(browser, address, **options)
    tab.page.goto(address)
    tab.page.wait_for_selector("body[data-drawn]")
    return tab


def test_the_page_is_interactive_and_keeps_markup_as_text(browser, address):
    tab = visit(browser, address)
    page = tab.page
    assert all(len(tab.marks(figure)) > 3 for figure in page.locator("figure").all())

    scores, pca = page.locator("#rows figure").first, page.locator("#estimates figure").nth(1)
    points = [mark for mark in tab.marks(scores) if mark["layer"].startswith("samples0")]
    tab.drag_around([point for point in points if point["row"] < 20])
    points = [mark for mark in tab.marks(pca) if mark["layer"].startswith("samples")]
    bright = {point["row"] for point in points if point["opacity"] > 0.5}
    assert bright == set(range(20))
    expect(page.locator("#rows tr.chosen")).to_have_count(20)

    replay = page.locator("#method figure").first
    replay.get_by_role("slider").press("ArrowRight")
    assert any(str(mark["text"]).startswith("Round 1") for mark in tab.marks(replay))

    labels = page.locator("#rows tbody tr:visible td:first-child")
    page.locator("#rows").get_by_role("button", name="Sample").click()
    assert labels.all_inner_texts()[:3] == [inputs.MARKUP, "s0", "s1"]
    page.get_by_role("searchbox").first.fill("SOUTH")
    expect(labels).to_have_count(10)
    for typed in ("33000", "33 000", "3.3e4"):
        page.get_by_role("searchbox").first.fill(typed)
        expect(labels).to_have_text(["s50"])
    assert tab.errors == tab.blocked == []
    assert page.title() == inputs.MARKUP
    page.close()


@on_a_phone
def test_the_page_reads_on_a_dark_phone(browser, address):
    tab = visit(browser, address, viewport={"width": 390, "height": 800}, color_scheme="dark")
    boxes = tab.page.locator("html, figure, .scroll")
    assert boxes.evaluate_all("(all) => all.filter((e) => e.scrollWidth > e.clientWidth)") == []
    assert all(f.evaluate(PALE) < 0.03 for f in tab.page.locator("figure").all())
    point = tab.marks(tab.page.locator("#rows figure"))[0]
    tab.page.mouse.move(point["x"], point["y"])
    # The rule that turns the page's rows into cards must spare the tooltip's.
    expect(tab.page.locator("#vg-tooltip-element tr").first).to_have_css("display", "table-row")
    tab.page.get_by_role("link", name="About").click()
    expect(tab.page.get_by_role("heading", name="About this page")).to_be_in_viewport()
    assert tab.errors == []
    tab.page.close()


@on_a_phone
def test_a_phone_has_legible_labels_and_a_tooltip_for_a_tap(browser, tmp_path):
    names = [f"measurement {i}" for i in range(24)]
    rn.RobustReport(inputs.table(120, 6, names)).to_html(tmp_path / "wide.html")
    phone = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
    tab = visit(browser, (tmp_path / "wide.html").as_uri(), **phone)
    figures, tip = tab.page.locator("figure"), tab.page.locator("#vg-tooltip-element")
    assert [pair for figure in figures.all() for pair in figure.evaluate(OVERPRINTED)] == []
    points = [m for m in tab.marks(figures.first) if m["layer"].startswith("samples0")]
    point = max(points, key=lambda mark: mark["x"])
    tab.page.touchscreen.tap(point["x"] + 8, point["y"])
    expect(tip).to_be_visible()
    expect(tip).to_contain_text("s119")
    tab.page.get_by_role("heading", name="Rows", exact=True).tap()
    expect(tip).to_be_hidden()
    assert tab.errors == []
    tab.page.close()


def test_a_chart_lives_with_its_kernel_and_is_saved_as_a_picture(browser, lab):
    code = (
        "import robust_nb as rn\nfrom tests.charts import inputs\n"
        "rn.RobustReport(inputs.grid(), progress=False).plot.loadings(0)"
    )
    tab = lab.open(browser, "chart", [nbformat.v4.new_code_cell(code)])
    tab.python("pass")
    tab.command("notebook:run-all-cells")
    chart, picture = tab.page.locator(".rn-live"), tab.page.locator(".jp-RenderedImage img")
    chart.wait_for()
    expect(picture).to_be_hidden()
    cell = tab.marks(chart.locator(".."))[0]
    tab.page.mouse.move(cell["x"] + 9, cell["y"] + 9)
    expect(tab.page.locator("#vg-tooltip-element")).to_contain_text("lat 10, lon 15")

    assert chart.evaluate(PALE) > 0.05
    tab.command("apputils:change-theme", theme="JupyterLab Dark")
    tab.page.wait_for_function(f"({PALE})(document.querySelector('.rn-live')) < 0.03")

    (output,) = tab.page.evaluate(f"{tab.PANEL}.model.toJSON()")["cells"][0]["outputs"]
    assert set(output["data"]) == {"image/png", "text/plain"}
    assert tab.blocked == []
    tab.page.close()
