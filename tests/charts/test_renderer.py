"""A renderer that dies, as under a limit on address space, costs only the pictures."""

import pickle
from unittest.mock import Mock

import pytest

import robust_nb as rn
from robust_nb.charts.display import renderer, script

EMPTY = {"width": 7}


@pytest.fixture
def dying(monkeypatch):
    monkeypatch.setattr(renderer, "_running", {})
    monkeypatch.setattr(renderer, "_SERVE", "import os; os._exit(134)")
    monkeypatch.setattr(script, "packed_vega", lambda: renderer.convert("javascript_bundle", ""))


def test_the_summary_the_charts_and_the_dashboard_say_why_they_have_no_picture(table, dying):
    html = table._repr_html_()
    assert "Rejected 20" in html and "ulimit -v" in html and "<img" not in html
    assert "ulimit -v" in table.plot.scree()._repr_mimebundle_()["text/plain"]
    with pytest.warns(rn.RobustWarning, match="cannot be drawn"):
        assert "ulimit -v" in table.dashboard()._views.canvas._esm


def test_saving_a_picture_raises_in_place_of_aborting(table, dying, tmp_path):
    with pytest.raises(RuntimeError, match="could not run"):
        table.plot.scree().save(tmp_path / "scree.png")
    table.plot.scree().save(tmp_path / "scree.json")
    assert [path.name for path in tmp_path.iterdir()] == ["scree.json"]


def test_an_interrupt_or_a_bad_chart_does_not_spoil_the_next_picture(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pickle, "load", Mock(side_effect=KeyboardInterrupt))
        renderer.convert("vega_to_svg", {"width": 99})
    with pytest.raises(ValueError):
        renderer.convert("vega_to_svg", "no chart")
    assert 'width="7"' in renderer.convert("vega_to_svg", EMPTY)
