"""One netCDF file a report: written whole or not at all, and checked when read."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import xarray as xr

from robust_nb.labelled.wording import free_name, text
from robust_nb.results.result import Result
from robust_nb.storage.public import public_results
from robust_nb.storage.schema import FORMAT
from robust_nb.storage.tree import Variables, checksum, decode, encode
from robust_nb.storage.writing import check_target, replace_file

GROUP = "robust_nb"
_VERSION = metadata.version("robust_nb")
_FORMAT_KEY, _VERSION_KEY = "robust_nb_format", "robust_nb_version"
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# A compressed variable carries an index of about 2 kB, which smaller ones do not earn back.
_COMPRESSED_BYTES = 4096
# What h5py, h5netcdf and the decoder raise on a file that is not as it was written.
_DAMAGE = (OSError, RuntimeError, LookupError, AttributeError, TypeError, ValueError)


def save_result(result: Result, path: str | os.PathLike[str]) -> None:
    """Write the public results, and beside them all that `load_result` needs."""
    path = Path(path).expanduser().resolve()
    check_target(path)
    public = _without_clash(public_results(result))
    variables = encode(result, public)
    public.attrs |= {_FORMAT_KEY: FORMAT, _VERSION_KEY: _VERSION}
    # Built in memory, because HDF5 crashes the process when one of its own writes fails.
    image = io.BytesIO()
    public.to_netcdf(image, engine="h5netcdf")
    with h5netcdf.File(image, "r+") as file:
        _write(file.create_group(GROUP), variables)
    replace_file(path, image.getbuffer())


def load_result(path: str | os.PathLike[str]) -> Result:
    """Read a whole result into memory, and close the file."""
    path = Path(path).expanduser()
    _check_signature(path)
    # Given an open file, HDF5 takes no lock. The checksum catches a write in progress.
    with path.open("rb") as opened, _blaming(path), h5py.File(opened, "r") as file:
        written_in = int(np.squeeze(file.attrs.get(_FORMAT_KEY, 0)))
        version = _text(file.attrs.get(_VERSION_KEY, ""))
        variables = _read(file) if 1 <= written_in <= FORMAT else None
    if written_in > FORMAT:
        raise ValueError(
            f"{str(path)!r} has format {written_in}, from the newer robust_nb {version}. This is "
            f"robust_nb {_VERSION}, which reads formats up to {FORMAT}. Upgrade robust_nb."
        )
    if variables is None:
        raise _foreign(path)
    with _blaming(path):
        return decode(variables, written_in)


def _without_clash(public: xr.Dataset) -> xr.Dataset:
    """Rename a label of the user's that is called like the group."""
    taken = {*public.dims, *public.variables}
    return public.rename({GROUP: free_name(GROUP, taken)}) if GROUP in taken else public


def _write(group: h5netcdf.Group, variables: Variables) -> None:
    for name, values in variables.items():
        if name.startswith("/"):
            continue
        # netCDF has no truth values, and floats hardly shrink.
        stored = values.view("u1") if values.dtype == bool else values
        shrink = values.dtype.kind != "f" and values.nbytes > _COMPRESSED_BYTES
        packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True} if shrink else {}
        group.dimensions[f"{name}_size"] = len(values)
        variable = group.create_variable(name, (f"{name}_size",), data=stored, **packing)
        variable.attrs["dtype"] = values.dtype.name
    group.attrs["variables"] = " ".join(variables)
    group.attrs["sha256"] = checksum(variables)


def _read(file: h5py.File) -> Variables:
    if GROUP not in file:
        raise ValueError(f"the group {GROUP!r} is missing, as in a copy written by xarray")
    group, variables = file[GROUP], {}
    for name in _text(group.attrs["variables"]).split():
        values = group[name][...]
        dtype = _text(group[name].attrs.get("dtype", values.dtype.name))
        variables[name] = values.astype(dtype, copy=False)
    if checksum(variables) != _text(group.attrs["sha256"]):
        raise ValueError("its checksum does not match")
    return variables


def _text(attribute: object) -> str:
    """Read text as any netCDF tool writes it: a string, bytes, or an array of one."""
    return text(np.asarray(attribute).item())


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
