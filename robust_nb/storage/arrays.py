"""Named arrays in a group of an HDF5 file, with a table of contents and a checksum."""

import hashlib
import json
from collections.abc import Iterable

import h5py
import numpy as np

from robust_nb.labelled.wording import text
from robust_nb.storage.fields import Arrays

# A compressed variable carries an index of about 2 kB, which smaller ones do not earn back.
# Smaller ones are not worth sharing either.
_LARGE_BYTES = 4096


def write_arrays(group: h5py.Group, arrays: Arrays, shown: Arrays) -> None:
    """Store the arrays. A large one that equals another, or one `shown` at the root, is shared."""
    places = {_identity(array): f"/{name}" for name, array in shown.items() if _is_large(array)}
    contents = {}
    for name, array in arrays.items():
        place = places.setdefault(_identity(array), name) if _is_large(array) else name
        contents[name] = {"at": place, "dtype": array.dtype.name, "shape": array.shape}
        if place == name and array.size:
            _write_array(group, name, array)
    group.attrs["contents"] = listed = json.dumps(contents, separators=(",", ":"))
    group.attrs["sha256"] = digest(arrays.values(), listed)


def read_arrays(group: h5py.Group) -> Arrays:
    """Undo `write_arrays`, and check the result."""
    listed, arrays = text_attribute(group, "contents"), {}
    for name, entry in json.loads(listed).items():
        stored = group[entry["at"]][...] if all(entry["shape"]) else []
        arrays[name] = np.asarray(stored, entry["dtype"]).reshape(entry["shape"])
    check_digest(group, digest(arrays.values(), listed))
    return arrays


def digest(arrays: Iterable[np.ndarray], prefix: str = "") -> str:
    """Give the SHA-256 of some text and then the arrays' little-endian bytes."""
    found = hashlib.sha256(prefix.encode())
    for array in arrays:
        found.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).ravel().data)
    return found.hexdigest()


def check_digest(group: h5py.Group, found: str) -> None:
    """Refuse a group whose content is not what was written."""
    if found != text_attribute(group, "sha256"):
        raise ValueError("its checksum does not match")


def text_attribute(node: h5py.HLObject, name: str) -> str:
    """Read text as any netCDF tool writes it: a string, bytes, or an array of one."""
    return text(np.asarray(node.attrs[name]).item())


def _is_large(array: np.ndarray) -> bool:
    return array.dtype.kind in "iuf" and array.nbytes > _LARGE_BYTES


def _identity(array: np.ndarray) -> str:
    return digest([array], array.dtype.name)


def _write_array(group: h5py.Group, name: str, array: np.ndarray) -> None:
    # Floats hardly shrink, and netCDF has no truth values.
    shrink = array.dtype.kind != "f" and array.nbytes > _LARGE_BYTES
    packing = {"compression": "gzip", "compression_opts": 1, "shuffle": True} if shrink else {}
    group.create_dataset(name, data=array.view("u1") if array.dtype == bool else array, **packing)
