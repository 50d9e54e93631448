"""The quickstart shows the dashboard to a reader who has only its folder."""

import re

import nbformat

from tests.dashboard.lab import ROOT


def test_its_links_and_its_screenshot_need_nothing_outside_the_folder():
    folder, attached = ROOT / "notebooks", 0
    for cell in nbformat.read(folder / "01_quickstart.ipynb", as_version=4).cells:
        for target in re.findall(r"\]\((?!http)([^)]+)\)", cell.source):
            if target.startswith("attachment:"):
                attached += 1
                assert "image/png" in cell.attachments[target.removeprefix("attachment:")]
            else:
                assert target in [path.name for path in folder.iterdir()]
    assert attached == 1
