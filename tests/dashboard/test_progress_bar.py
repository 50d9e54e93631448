"""The bar of a long fit, on a terminal, in a log file and in a notebook."""

import io
import sys

import pytest
import tqdm.notebook

import robust_nb as rn
from tests.charts import inputs


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "drawn"),
    [(Terminal, 0, True), (Terminal, 1e9, False), (io.StringIO, 0, False)],
)
def test_only_a_long_fit_on_a_terminal_writes_a_bar(stream, delay, drawn, monkeypatch):
    monkeypatch.setattr("robust_nb._progress_bar.DELAY_SECONDS", delay)
    monkeypatch.setattr(sys, "stderr", stream())
    rn.RobustReport(inputs.table())
    written = sys.stderr.getvalue()
    assert "filter" in written if drawn else written == ""


def test_the_bar_of_a_notebook_goes_when_the_fit_ends(monkeypatch):
    shown = []

    def bar(**options):
        shown.append(tqdm.notebook.tqdm(display=False, **options))
        return shown[-1]

    monkeypatch.setattr("robust_nb._progress_bar.DELAY_SECONDS", 0)
    monkeypatch.setattr("tqdm.auto.tqdm", bar)
    rn.RobustReport(inputs.table())
    (widget,) = (each.container for each in shown)
    assert widget.comm is None and widget.children[1].bar_style != "danger"
