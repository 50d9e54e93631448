"""Downloads, against a server on this machine."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from robust_nb import datasets
from robust_nb.datasets import real
from robust_nb.datasets.download import Remote, fetch

CONTENT = b"1 2 3\n"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUST_NB_DATA", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def served(tmp_path):
    path = tmp_path / "table.txt"
    path.write_bytes(CONTENT)
    return path


@pytest.fixture
def remote(served, cache, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=served.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        folder = f"http://127.0.0.1:{server.server_port}"
        yield Remote(folder, served.name, hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_a_file_is_downloaded_once_and_then_read_from_a_read_only_cache(remote, served, cache):
    (path,) = fetch(remote)
    assert path == cache / "table.txt"
    served.unlink()
    cache.chmod(0o555)
    assert fetch(remote)[0].read_bytes() == CONTENT


def test_a_damaged_copy_is_replaced(remote):
    fetch(remote)[0].write_bytes(b"1 2")
    assert fetch(remote)[0].read_bytes() == CONTENT


def test_a_changed_download_is_refused_and_not_kept(remote, served, cache):
    served.write_bytes(b"4 5 6\n")
    with pytest.raises(datasets.DataUnavailableError, match="SHA256"):
        fetch(remote)
    assert list(cache.iterdir()) == []


def test_a_cache_that_is_no_folder_is_named(remote, cache):
    cache.write_text("")
    with pytest.raises(datasets.DataUnavailableError, match="folder that you can write to"):
        fetch(remote)


@pytest.mark.parametrize("load", [datasets.load_europe, datasets.load_sea_temperature])
def test_with_no_network_and_no_cache_a_loader_says_what_to_do(load, remote, cache, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no network")

    monkeypatch.setattr("pooch.HTTPDownloader.__call__", offline)
    monkeypatch.setattr(real, "EUROPE_FILES", (remote,) * 3)
    monkeypatch.setattr(real, "SEA_FILE", remote)
    with pytest.raises(datasets.DataUnavailableError) as caught:
        load()
    for part in ("ROBUST_NB_DATA", str(cache), remote.url, "no network"):
        assert part in str(caught.value)
