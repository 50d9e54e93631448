"""Photograph the dashboard for the manual and the quickstart: ``python -m docs.make_screenshots``.

Each picture shows what the code of its own page gives.
"""

import re
import tempfile
from base64 import b64encode
from io import BytesIO
from pathlib import Path

import nbformat
from PIL import Image

from tests.dashboard.lab import Notebook, jupyterlab, launch

DOCS = Path(__file__).parent
QUICKSTART = DOCS.parent / "notebooks" / "01_quickstart.ipynb"
ATTACHMENT = "dashboard.png"
MARGIN = 10


def photograph(tab: Notebook, setup: str) -> bytes:
    """Open the dashboard of the `report` that `setup` makes, and explain its worst row."""
    tab.command("notebook:clear-all-cell-outputs")
    tab.canvas.wait_for(state="detached")
    tab.python(setup)
    tab.command("notebook:run-cell")
    tab.page.wait_for_selector(".rn-canvas[data-view]")
    tab.page.locator(".rn-rows tbody tr").first.click()
    tab.page.wait_for_selector(".rn-canvas[data-view='Why this row']")
    return picture_of(tab, ".rn-dashboard")


def photograph_review(tab: Notebook) -> bytes:
    """Accept the first two changes of the dashboard on show."""
    tab.show("Changes")
    lines = tab.page.locator(".rn-changes tbody tr")
    for line in (lines.nth(0), lines.nth(1)):
        line.get_by_role("button", name="Accept").click()
        line.get_by_text("accepted").wait_for()
    return picture_of(tab, ".widget-vbox:has(> .rn-changes)")


def picture_of(tab: Notebook, selector: str) -> bytes:
    """Give a part of the page as a small PNG with a margin."""
    tab.page.mouse.move(0, 0)
    shot = Image.open(BytesIO(tab.page.locator(selector).screenshot())).convert("RGB")
    framed = Image.new("RGB", (shot.width + 2 * MARGIN, shot.height + 2 * MARGIN), "white")
    framed.paste(shot, (MARGIN, MARGIN))
    file = BytesIO()
    framed.quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png", optimize=True)
    return file.getvalue()


def main() -> None:
    """Store the pictures."""
    example = re.findall(r"```python\n(.*?)```", (DOCS / "dashboard.md").read_text("utf-8"), re.S)
    notebook = nbformat.read(QUICKSTART, as_version=4)
    at = next(i for i, cell in enumerate(notebook.cells) if ATTACHMENT in cell.source)
    sources = [cell.source for cell in notebook.cells[:at] if cell.cell_type == "code"]
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyterlab(Path(folder)) as lab,
        launch() as browser,
    ):
        cells = [nbformat.v4.new_code_cell("report.dashboard()")]
        tab = lab.open(browser, "pictures", cells, device_scale_factor=1.5)
        tab.python("pass")
        tab.command("application:toggle-left-area")
        (DOCS / "images" / "dashboard.png").write_bytes(photograph(tab, example[0]))
        (DOCS / "images" / "review.png").write_bytes(photograph_review(tab))
        picture = b64encode(photograph(tab, "\n".join(sources))).decode()
    # A link would be dead wherever Jupyter is started in the folder of the notebooks.
    notebook.cells[at].attachments = {ATTACHMENT: {"image/png": picture}}
    nbformat.write(notebook, QUICKSTART)


if __name__ == "__main__":
    main()
