import pandas as pd
import pytest

from benchmarks import _output

PAGE = "before\n<!-- table t -->\nold\n<!-- end t -->\nafter\n"
TABLE = pd.DataFrame({"name": ["a|b"], "d": [100], "error": [0.123456]})


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(_output, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(_output, "DOCS", tmp_path)
    path = tmp_path / "page.md"
    path.write_text(PAGE)
    return path


def test_a_full_run_rewrites_only_its_own_table(page):
    for _ in range(2):
        _output.publish("t", TABLE, None, page=page.name, quick=False)
    text = page.read_text()
    assert text.startswith("before\n<!-- table t -->")
    assert text.endswith("<!-- end t -->\nafter\n")
    assert text.count(r"| a\|b | 100 | 0.123 |") == 1
    assert "old" not in text
    pd.testing.assert_frame_equal(pd.read_csv(page.parent / "results" / "t.csv"), TABLE)


def test_a_quick_run_leaves_the_manual_and_the_full_results_alone(page):
    _output.publish("t", TABLE, None, page=page.name, quick=True)
    assert page.read_text() == PAGE
    assert [path.name for path in (page.parent / "results").iterdir()] == ["t_quick.csv"]


def test_a_page_without_markers_is_left_alone(page):
    with pytest.raises(ValueError, match="table other"):
        _output.rewrite(page, "other", "text")
    assert page.read_text() == PAGE
