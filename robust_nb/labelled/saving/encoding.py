"""A layout as numeric arrays, without loss and without pickle.

The array ``layout`` holds the bytes of a JSON document. It has the structure, all names and
all text, and refers to the arrays ``layout_0``, ``layout_1`` and so on.
"""

import contextlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.labelled.features import Features, Variable
from robust_nb.labelled.grid import Coord, Grid
from robust_nb.labelled.saving.tagging import tag, untag, zone_name

Spec = dict[str, Any]


@dataclass
class _Writer:
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def array(self, values: Any) -> str:
        name = f"layout_{len(self.arrays)}"
        self.arrays[name] = np.array(values)
        return name

    def index(self, index: pd.Index) -> Spec:
        return {"names": [tag(name) for name in index.names], **self._labels(index)}

    def _labels(self, index: pd.Index) -> Spec:
        if isinstance(index, pd.RangeIndex):
            return {"type": "range", "range": [index.start, index.stop, index.step]}
        if isinstance(index, pd.MultiIndex):
            levels, codes = map(self.index, index.levels), map(self.array, index.codes)
            return {"type": "multi", "levels": list(levels), "codes": list(codes)}
        if isinstance(index, pd.CategoricalIndex):
            parts = {"categories": self.index(index.categories), "codes": self.array(index.codes)}
            return {"type": "category", "ordered": bool(index.ordered), **parts}
        if isinstance(index, pd.IntervalIndex):
            ends = [self.index(index.left), self.index(index.right)]
            return {"type": "interval", "ends": ends, "closed": index.closed}
        if isinstance(index, pd.PeriodIndex):
            return {"type": "period", "values": self.array(index.asi8), "freq": index.freqstr}
        if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
            dtype, zone = f"{index.dtype.kind}8[{index.unit}]", getattr(index, "tz", None)
            about = {"dtype": dtype, "zone": zone_name(zone), "freq": index.freqstr}
            return {"type": "time", "values": self.array(index.asi8), **about}
        if isinstance(index.dtype, np.dtype) and index.dtype.kind in "biuf":
            return {"type": "number", "values": self.array(index)}
        values = [tag(label) for label in index.astype(object)]
        kind = "cftime" if isinstance(index, xr.CFTimeIndex) else "object"
        return {"type": kind, "values": values, "dtype": str(index.dtype)}

    def coords(self, coords: dict[Any, Coord]) -> list[Spec]:
        return [
            {"about": tag((name, coord.dims, coord.attrs)), "labels": self.index(coord.labels)}
            for name, coord in coords.items()
        ]

    def grid(self, grid: Grid) -> Spec:
        return {"dims": tag(grid.dims), "shape": grid.shape, "coords": self.coords(grid.coords)}


@dataclass
class _Reader:
    arrays: Mapping[str, np.ndarray]

    def array(self, name: str) -> np.ndarray:
        return self.arrays[name].copy()

    def index(self, spec: Spec) -> pd.Index:
        index = self._labels(spec)
        index.names = [untag(name) for name in spec["names"]]
        return index

    def _labels(self, spec: Spec) -> pd.Index:
        match spec["type"]:
            case "range":
                return pd.RangeIndex(*spec["range"])
            case "multi":
                levels, codes = map(self.index, spec["levels"]), map(self.array, spec["codes"])
                return pd.MultiIndex(list(levels), list(codes))
            case "category":
                dtype = pd.CategoricalDtype(self.index(spec["categories"]), spec["ordered"])
                return pd.Index(pd.Categorical.from_codes(self.array(spec["codes"]), dtype=dtype))
            case "interval":
                return pd.IntervalIndex.from_arrays(*map(self.index, spec["ends"]), spec["closed"])
            case "period":
                return pd.PeriodIndex.from_ordinals(self.array(spec["values"]), freq=spec["freq"])
            case "time":
                return self._times(spec)
            case "number":
                return pd.Index(self.array(spec["values"]))
            case "cftime":
                return xr.CFTimeIndex([untag(label) for label in spec["values"]])
        labels = np.fromiter(map(untag, spec["values"]), dtype=object)
        index = pd.Index(labels, dtype=object, tupleize_cols=False)
        # The labels are whole even where their storage type, such as pyarrow's, is not at hand.
        with contextlib.suppress(ImportError, TypeError, ValueError, NotImplementedError):
            typed = index.astype(spec["dtype"])
            # Before pandas 3, the type "str" turns a missing label into the text "nan".
            return typed if typed.hasnans == index.hasnans else index
        return index

    def _times(self, spec: Spec) -> pd.Index:
        times = pd.Index(self.array(spec["values"]).view(spec["dtype"]))
        if spec["zone"]:
            times = times.tz_localize("UTC").tz_convert(spec["zone"])
        # The name of a frequency leaves out its holidays, so the dates may not fit it.
        with contextlib.suppress(ValueError):
            return type(times)(times, freq=spec["freq"])
        return times

    def coords(self, specs: list[Spec]) -> dict[Any, Coord]:
        coords = {}
        for spec in specs:
            name, dims, attrs = untag(spec["about"])
            coords[name] = Coord(dims, self.index(spec["labels"]), attrs)
        return coords

    def grid(self, spec: Spec) -> Grid:
        return Grid(untag(spec["dims"]), tuple(spec["shape"]), self.coords(spec["coords"]))


def encode(samples: Grid, features: Features, extras: dict[str, Coord]) -> dict[str, np.ndarray]:
    """Give the arrays that hold a layout."""
    writer = _Writer()
    document = {
        "kind": features.kind,
        "dim": features.dim,
        "samples": writer.grid(samples),
        "variables": [
            {
                "name": tag(variable.name),
                "grid": writer.grid(variable.grid),
                "units": variable.units,
            }
            for variable in features.variables
        ],
        "extras": writer.coords(extras),
    }
    return {"layout": np.frombuffer(json.dumps(document).encode(), np.uint8), **writer.arrays}


def decode(arrays: Mapping[str, np.ndarray]) -> tuple[Grid, Features, dict[str, Coord]]:
    """Undo `encode`."""
    reader = _Reader(arrays)
    try:
        document = json.loads(reader.array("layout").tobytes())
        variables = tuple(
            Variable(untag(spec["name"]), reader.grid(spec["grid"]), spec["units"])
            for spec in document["variables"]
        )
        features = Features(document["kind"], variables, document["dim"])
        return reader.grid(document["samples"]), features, reader.coords(document["extras"])
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f"The stored labels are missing or damaged: {error!r}.") from error
