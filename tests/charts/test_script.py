"""Keeping the packed Vega between kernels."""

from pathlib import Path
from unittest.mock import Mock

import pytest

from robust_nb.charts.display import script

packed = script.packed_vega.__wrapped__


@pytest.fixture
def pack(monkeypatch, tmp_path):
    pack = Mock(return_value="const π = 3;\r\n")
    monkeypatch.setattr(script, "convert", pack)
    monkeypatch.setattr(script.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return pack


@pytest.mark.parametrize("part", ["VEGA_LITE", "_HAND_OVER"])
def test_vega_is_packed_once_for_each_recipe(pack, monkeypatch, part):
    assert packed() == packed() == pack.return_value and pack.call_count == 1
    monkeypatch.setattr(script, part, "another")
    packed()
    assert pack.call_count == 2


@pytest.mark.parametrize("damage", [lambda b: b[:-4], lambda b: b"", lambda b: b + b"\xff"])
def test_a_damaged_file_is_replaced(pack, tmp_path, damage):
    packed()
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert packed() == packed() == pack.return_value and pack.call_count == 2


@pytest.mark.parametrize("found", [[Path("~/.cache")], RuntimeError, [Path(__file__) / "folder"]])
def test_vega_is_packed_with_no_home_folder(pack, tmp_path, monkeypatch, found):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(script.platformdirs, "user_cache_path", Mock(side_effect=found))
    assert packed() == pack.return_value and not list(tmp_path.iterdir())
