"""Format 1 as a tree of plain nodes: a JSON document that points into a few flat arrays."""

import json
import math
from functools import partial
from types import SimpleNamespace
from typing import Any

import h5py
import numpy as np

from robust_nb.labelled import Layout
from robust_nb.labelled.saving.tagging import untag
from robust_nb.storage.arrays import check_digest, digest, text_attribute
from robust_nb.storage.fields import Arrays


class Node(SimpleNamespace):
    """A stored object. Its fields are attributes, and `kind` is the stored name of its class."""

    def fields(self) -> dict[str, Any]:
        """Give the fields by name."""
        return {name: value for name, value in vars(self).items() if name != "kind"}


def read_variables(group: h5py.Group) -> Arrays:
    """Read and check the variables. A name that starts with a slash is that of a public result."""
    variables = {}
    for name in sorted(text_attribute(group, "variables").split()):
        stored = group[name]
        dtype = text_attribute(stored, "dtype") if "dtype" in stored.attrs else stored.dtype
        variables[name] = stored[...].astype(dtype, copy=False)
    check_digest(group, digest(variables.values()))
    return variables


def read_tree(variables: Arrays) -> Node:
    """Give the node of the whole result."""
    return _value(variables, json.loads(variables["document"].tobytes()))


def _value(variables: Arrays, entry: Any) -> Any:
    value = partial(_value, variables)
    match entry:
        case list():
            return tuple(map(value, entry))
        case {"class": kind, "fields": fields}:
            return Node(kind=kind, **{name: value(field) for name, field in fields.items()})
        case {"array": name, "start": start, "shape": shape}:
            flat = variables[name].ravel()[start : start + math.prod(shape)]
            array = flat.reshape(shape, order="F" if entry["transposed"] else "C")
            return np.asarray(array, dtype=entry["dtype"], order=entry["order"])
        case {"scalar": tagged}:
            return untag(tagged)
        case {"layout": _}:
            return Layout.from_arrays(variables)
    return entry
