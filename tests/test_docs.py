"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import robust_nb as rn

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs


@each_page
def test_benchmark_tables_are_filled_in(page):
    for table in re.findall(r"<!-- table \w+ -->(.*?)<!-- end", page.read_text("utf-8"), re.DOTALL):
        assert "Measured on" in table


def test_the_reference_lists_every_public_name():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.rst"))
    listed = re.findall(r"\.\. auto\w+:: (?:robust_nb\.)?(\w+)", pages)
    assert set(listed) >= set(rn.__all__)


def test_the_gallery_shows_every_chart():
    gallery = (ROOT / "docs" / "gallery.md").read_text("utf-8")
    shown = re.findall(r"\.plot\.(\w+)\(.*\n```\n\n!\[", gallery)
    assert set(shown) == {name for name in vars(rn.Plots) if not name.startswith("_")}


def test_docstring_examples_run():
    sources = (ROOT / "robust_nb").rglob("*.py")
    paths = [path.relative_to(ROOT) for path in sources if ">>> " in path.read_text("utf-8")]
    assert paths
    for path in paths:
        name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        assert not doctest.testmod(importlib.import_module(name), extraglobs={"rn": rn}).failed
