"""A result as a JSON document plus a few flat arrays, and back.

Arrays are packed end to end into one variable a type, since HDF5 is slow with many small objects.
Equal arrays are stored once, and those among the public results are not stored again.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from robust_nb.labelled import Layout
from robust_nb.labelled.saving.tagging import tag, untag
from robust_nb.results.result import Result
from robust_nb.storage.schema import CLASSES, build

Node = dict[str, Any]
# Variables by name. A name that starts with a slash is that of a public result.
Variables = dict[str, np.ndarray]

DOCUMENT = "document"


def encode(result: Result, public: xr.Dataset) -> Variables:
    """Give every variable that `decode` needs, the public ones that it borrows included."""
    shown = {f"/{name}": array.to_numpy() for name, array in public.data_vars.items()}
    writer = _Writer(shown)
    document = json.dumps(writer.node(result), separators=(",", ":"))
    labels = result.layout.to_netcdf_form()
    return {
        DOCUMENT: np.frombuffer(document.encode(), np.uint8),
        **{str(name): array.to_numpy() for name, array in labels.data_vars.items()},
        **{name: np.concatenate(pieces) for name, pieces in writer.pieces.items()},
        **{name: shown[name] for name in sorted(writer.borrowed & shown.keys())},
    }


def decode(variables: Variables, written_in: int) -> Result:
    """Undo `encode`."""
    form = xr.Dataset(
        {name: (f"{name}_size", v) for name, v in variables.items() if name.startswith("layout")}
    )
    reader = _Reader(variables, Layout.from_netcdf_form(form), written_in)
    return reader.value(json.loads(variables[DOCUMENT].tobytes()))


def checksum(variables: Variables) -> str:
    """Give the SHA-256 of the variables' bytes, taken in the order of their names."""
    return _digest(variables[name] for name in sorted(variables))


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).ravel().data)
    return digest.hexdigest()


def _key(array: np.ndarray) -> tuple[str, str]:
    return array.dtype.name, _digest([array])


class _Writer:
    def __init__(self, shown: Mapping[str, np.ndarray]) -> None:
        self.pieces: dict[str, list[np.ndarray]] = {}
        self.borrowed: set[str] = set()
        self._ends: dict[str, int] = {}
        self._names = {cls: name for name, cls in CLASSES.items()}
        self._places = {_key(v): (name, 0) for name, v in shown.items() if v.dtype.kind in "if"}

    def node(self, value: Any) -> Any:
        if type(value) in self._names:
            stored = {f.name: self.node(getattr(value, f.name)) for f in fields(value)}
            return {"class": self._names[type(value)], "fields": stored}
        if isinstance(value, Layout):
            return {"layout": "layout"}
        if isinstance(value, tuple):
            return [self.node(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return self._array(value)
        if isinstance(value, np.generic) and isinstance(value.item(), int | float):
            return {"scalar": tag(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Real):
            return float(value)
        raise TypeError(f"A {type(value).__name__} cannot be saved: add it to storage_schema.py.")

    def _array(self, array: np.ndarray) -> Node:
        key = _key(array)
        flipped = key not in self._places and array.ndim == 2 and _key(array.T) in self._places
        if flipped:
            key = _key(array.T)
        elif key not in self._places:
            self._places[key] = self._append(array)
        name, start = self._places[key]
        self.borrowed.add(name)
        # BLAS rounds differently for the two memory orders, so the order is kept.
        order = "F" if np.isfortran(array) else "C"
        about = {"shape": array.shape, "dtype": array.dtype.name, "order": order}
        return {"array": name, "start": start, "transposed": flipped, **about}

    def _append(self, array: np.ndarray) -> tuple[str, int]:
        # netCDF has no truth values.
        flat = array.ravel().view(np.uint8) if array.dtype == bool else array.ravel()
        name = f"packed_{flat.dtype.name}"
        start = self._ends.get(name, 0)
        self._ends[name] = start + flat.size
        self.pieces.setdefault(name, []).append(flat)
        return name, start


class _Reader:
    def __init__(self, variables: Variables, layout: Layout, written_in: int) -> None:
        self._variables, self._layout, self._written_in = variables, layout, written_in

    def value(self, node: Any) -> Any:
        match node:
            case list():
                return tuple(map(self.value, node))
            case {"class": name, "fields": stored}:
                loaded = {field: self.value(item) for field, item in stored.items()}
                return build(name, loaded, self._written_in)
            case {"array": _}:
                return self._array(node)
            case {"scalar": tagged}:
                return untag(tagged)
            case {"layout": _}:
                return self._layout
        return node

    def _array(self, node: Node) -> np.ndarray:
        shape, start = node["shape"], node["start"]
        flat = self._variables[node["array"]].ravel()[start : start + math.prod(shape)]
        array = flat.reshape(shape, order="F" if node["transposed"] else "C")
        return np.asarray(array, dtype=node["dtype"], order=node["order"])
