"""Keeping the packed Vega between kernels."""

from unittest.mock import Mock

import pytest

from robust_nb.charts.display import script


@pytest.fixture
def pack(monkeypatch):
    pack = Mock(return_value="const π = 3;\n")
    monkeypatch.setattr(script.vl_convert, "javascript_bundle", pack)
    return pack


def test_vega_is_packed_once_for_each_version(pack, tmp_path, monkeypatch):
    folder = tmp_path / "new"
    assert script.packed_vega(folder) == script.packed_vega(folder) == pack.return_value
    assert pack.call_count == len(list(folder.iterdir())) == 1
    monkeypatch.setattr(script, "VEGA_LITE", "v99.0")
    script.packed_vega(folder)
    assert pack.call_count == 2


def test_vega_is_packed_where_no_folder_can_be_made(pack, tmp_path):
    (tmp_path / "file").touch()
    assert script.packed_vega(tmp_path / "file" / "folder") == pack.return_value
