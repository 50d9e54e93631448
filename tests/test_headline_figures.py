"""The README's headline figures agree with the tables that the benchmarks write.

A figure is a link, as in ``[0.1 to 0.3 s][time]``, whose definition says where it comes from::

    [time]: docs/performance.md "TABLE; ROWS; COLUMNS"

TABLE is the name in the page's ``<!-- table ... -->`` marker. ROWS lists cells that a row must
have, or after "not" must lack, and COLUMNS lists headings. Both lists are joined by " & ".
A range must give the least and the greatest of those cells, and a single figure all of them, to the
digits that it shows.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text("utf-8")
SECTION = README.partition("## Headline figures")[2].partition("\n## ")[0]
NUMBER = r"\d[\d,]*(?:\.\d+)?"
FIGURE = r"\[([^]]+)\]\[([\w-]+)\]"
SOURCES = {
    name: (page, *title.split("; "))
    for name, page, title in re.findall(r'^\[([\w-]+)\]: ([^\s#]+)\S* "(.*)"', SECTION, re.M)
}


def measured(page, table, rows, columns):
    text = (ROOT / page).read_text("utf-8").partition(f"<!-- table {table} -->")[2]
    lines = re.findall(r"^\| (.*) \|$", text.partition("<!-- end")[0], re.M)
    assert lines, f"{page} has no table {table}"
    headings, _, *body = (line.split(" | ") for line in lines)
    for wanted in rows.split(" & "):
        cell = wanted.removeprefix("not ")
        body = [row for row in body if (cell in row) == (cell == wanted)]
    assert body, f"{table} has no row with {rows}"
    return [row[headings.index(column)] for row in body for column in columns.split(" & ")]


def value(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize(("figure", "name"), re.findall(FIGURE, SECTION))
def test_a_figure_is_that_of_its_table(figure, name):
    cells = sorted(map(value, measured(*SOURCES[name])))
    stated = re.findall(NUMBER, figure)
    for text, cell in [(stated[0], cells[0]), (stated[-1], cells[-1])]:
        last_digit = 10.0 ** -len(text.partition(".")[2])
        assert value(text) == pytest.approx(cell, abs=0.501 * last_digit), f"The table has {cells}"


def test_every_figure_names_its_table():
    assert {name for _, name in re.findall(FIGURE, SECTION)} == set(SOURCES) != set()
    assert not re.findall(rf"{NUMBER}(?:%|\s(?:s|times)\b)", re.sub(FIGURE, "", SECTION))
