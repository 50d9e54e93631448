"""One netCDF file a report: written whole or not at all, and checked when read."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import h5py
import numpy as np
import xarray as xr

from robust_nb.labelled.wording import free_name
from robust_nb.results.result import Result
from robust_nb.storage.arrays import read_arrays, text_attribute, write_arrays
from robust_nb.storage.format_1 import converting as format_1
from robust_nb.storage.format_1.reading import read_tree, read_variables
from robust_nb.storage.format_2 import converting as format_2
from robust_nb.storage.public import public_results
from robust_nb.storage.schema import FORMAT, from_arrays, to_arrays
from robust_nb.storage.writing import check_target, replace_file

GROUP = "robust_nb"
_VERSION = metadata.version("robust_nb")
_FORMAT_KEY, _VERSION_KEY = "robust_nb_format", "robust_nb_version"
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# What h5py and the schema raise on a file that is not as it was written.
_DAMAGE = (OSError, RuntimeError, LookupError, AttributeError, TypeError, ValueError)


def save_result(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the public results, and beside them all that `load_result` needs."""
    path = Path(path).expanduser().resolve()
    check_target(path)
    public = _without_clash(public_results(result))
    public.attrs |= {_FORMAT_KEY: FORMAT, _VERSION_KEY: _VERSION}
    # Built in memory, because HDF5 crashes the process when one of its own writes fails.
    image = io.BytesIO()
    public.to_netcdf(image, engine="h5netcdf")
    shown = {str(name): array.to_numpy() for name, array in public.data_vars.items()}
    with h5py.File(image, "r+") as file:
        write_arrays(file.create_group(GROUP), to_arrays(result), shown)
    replace_file(path, image.getbuffer())


def load_result(path: str | os.PathLike[str]) -> Result:
    """Read a whole result into memory, and close the file."""
    path = Path(path).expanduser()
    _check_signature(path)
    # Given an open file, HDF5 takes no lock. The checksum catches a write in progress.
    with path.open("rb") as opened, _blaming(path), h5py.File(opened, "r") as file:
        written_in = int(np.squeeze(file.attrs.get(_FORMAT_KEY, 0)))
        if 1 <= written_in <= FORMAT:
            return _read(file, written_in)
        version = text_attribute(file, _VERSION_KEY) if _VERSION_KEY in file.attrs else ""
    if written_in > FORMAT:
        raise ValueError(
            f"{str(path)!r} has format {written_in}, from the newer robust_nb {version}. This is "
            f"robust_nb {_VERSION}, which reads formats up to {FORMAT}. Upgrade robust_nb."
        )
    raise _foreign(path)


def _without_clash(public: xr.Dataset) -> xr.Dataset:
    """Rename a label of the user's that is called like the group."""
    taken = {*public.dims, *public.variables}
    return public.rename({GROUP: free_name(GROUP, taken)}) if GROUP in taken else public


def _read(file: h5py.File, written_in: int) -> Result:
    if GROUP not in file:
        raise ValueError(f"the group {GROUP!r} is missing, as in a copy written by xarray")
    if written_in == 1:
        return format_1.convert(read_tree(read_variables(file[GROUP])))
    if written_in == 2:
        return format_2.convert(read_arrays(file[GROUP]))
    return from_arrays(read_arrays(file[GROUP]))


def _check_signature(path: Path) -> None:
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no file at path={str(path)!r}. Pass one that RobustReport.save wrote."
        )
    with path.open("rb") as file:
        # A file cut off within the signature is a damaged one, not a foreign one.
        if not _HDF5_SIGNATURE.startswith(file.read(len(_HDF5_SIGNATURE))):
            raise _foreign(path)


def _foreign(path: Path) -> ValueError:
    return ValueError(
        f"{str(path)!r} is not a saved report. Pass a file that RobustReport.save wrote; to fit "
        "data, read it with pandas or xarray and pass it to RobustReport."
    )


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(
            f"{str(path)!r} is truncated or damaged ({error}). Copy it again, or fit and save anew."
        ) from error
