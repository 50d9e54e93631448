import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
import xarray as xr

import robust_nb as rn
from tests.storage.inputs import fitted

load = rn.RobustReport.load


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "report.nc"
    fitted("array")[1].save(path)
    return path.read_bytes()


@pytest.fixture
def path(tmp_path, saved):
    path = tmp_path / "report.nc"
    path.write_bytes(saved)
    return path


@pytest.mark.parametrize("failure", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(failure, path, saved, monkeypatch):
    def fail(*args, **kwargs):
        raise failure

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(type(failure)):
        fitted("frame")[1].save(path)
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


def test_the_draft_lies_in_the_folder_of_its_target(tmp_path, monkeypatch):
    moves, move = [], os.replace
    monkeypatch.setattr("os.replace", lambda old, new: (moves.append(old), move(old, new)))
    fitted("frame")[1].save(path := tmp_path / ("n" * 100 + ".nc"))
    assert [draft.parent for draft in moves] == [path.resolve().parent]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_permissions_and_links_are_as_with_any_file(path):
    report, fresh, link = fitted("frame")[1], path.with_name("new.nc"), path.with_name("link.nc")
    report.save(fresh)
    assert fresh.stat().st_mode == path.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    report.save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o640
    assert load(path).score.dims == ("id",)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_full_disk_raises_and_leaves_the_old_file(path, saved):
    import resource

    report, limits = fitted("frame")[1], resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            report.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX groups")
def test_saving_over_a_file_keeps_its_group_and_renews_its_time(path):
    own = path.stat().st_gid
    groups = [own + 1] if os.geteuid() == 0 else [g for g in os.getgroups() if g != own]
    if not groups:
        pytest.skip("needs a user with two groups")
    os.chown(path, -1, groups[0])
    os.utime(path, (0, 0))
    fitted("frame")[1].save(path)
    assert path.stat().st_gid == groups[0]
    assert path.stat().st_mtime > 0


def test_a_file_that_another_process_has_locked_loads(path):
    hold = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, path], **pipes) as holder:
        holder.stdout.readline()
        try:
            assert load(path).score.equals(fitted("array")[1].score)
        finally:
            holder.communicate(b"\n")


@pytest.mark.parametrize(
    "form", [lambda text: np.array([text], h5py.string_dtype()), lambda t: np.bytes_(t.encode())]
)
def test_text_attributes_load_as_other_netcdf_tools_write_them(form, path):
    def rewrite(_, node):
        for name, value in list(node.attrs.items()):
            if isinstance(value, str):
                node.attrs[name] = form(value)

    with h5py.File(path, "r+") as file:
        rewrite("", file)
        file.visititems(rewrite)
    assert load(path).score.equals(fitted("array")[1].score)


def test_a_path_that_cannot_be_used_is_named(tmp_path):
    report = fitted("array")[1]
    with pytest.raises(FileNotFoundError, match=r"nowhere.*does not exist"):
        report.save(tmp_path / "nowhere" / "report.nc")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        report.save(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"no file at.*absent\.nc"):
        load(tmp_path / "absent.nc")


def test_the_file_is_closed_after_loading(path):
    report = load(path)
    # HDF5 refuses to truncate a file that this process has open.
    h5py.File(path, "w").close()
    assert report.rejected.sum() == 24


def test_a_file_that_xarray_has_open_loads(path):
    with xr.open_dataset(path) as plain:
        np.testing.assert_array_equal(load(path).score, plain["score"])


@pytest.mark.parametrize("length", [0, 5, 500, 20_000, -1])
def test_a_truncated_file_is_refused(length, path, saved):
    path.write_bytes(saved[:length])
    with pytest.raises(ValueError, match=r"report\.nc' is truncated or damaged"):
        load(path)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_text("a,b\n1,2\n"),
        lambda path: xr.Dataset({"score": ("x", [1.0])}).to_netcdf(path, engine="h5netcdf"),
        lambda path: xr.Dataset({"score": ("x", [1.0])}).to_netcdf(path, engine="scipy"),
    ],
)
def test_a_foreign_file_is_refused(write, path):
    write(path)
    with pytest.raises(ValueError, match="is not a saved report"):
        load(path)


@pytest.mark.parametrize("name", ["score", "status", "labels.layout", "model.projection.axes"])
def test_a_changed_value_is_noticed(name, path):
    with h5py.File(path, "r+") as file:
        file[f"robust_nb/report.{name}"][-1] += 1
    with pytest.raises(ValueError, match=r"damaged.*checksum"):
        load(path)


def test_a_copy_written_by_xarray_says_what_it_lacks(path):
    xr.load_dataset(path).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match="the group 'robust_nb' is missing"):
        load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    with h5py.File(path, "r+") as file:
        file.attrs.update(robust_nb_format=99, robust_nb_version="7.0")
    with pytest.raises(ValueError, match=r"format 99, from the newer robust_nb 7\.0.*Upgrade"):
        load(path)
