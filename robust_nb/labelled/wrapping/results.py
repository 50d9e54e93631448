"""Put the user's labels on plain results."""

import enum
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.labelled.features import Features
from robust_nb.labelled.grid import Coord, Grid
from robust_nb.labelled.numbers import is_lazy
from robust_nb.labelled.wording import free_name


class Axis(enum.Enum):
    """An axis of a result that stands for the user's own dimensions."""

    SAMPLE = enum.auto()
    FEATURE = enum.auto()
    FEATURE_OTHER = enum.auto()


SAMPLE, FEATURE, FEATURE_OTHER = Axis.SAMPLE, Axis.FEATURE, Axis.FEATURE_OTHER
Dims = Sequence[Axis | str]


@dataclass(frozen=True, eq=False)
class Labeller:
    """Labels results for one pair of samples and features."""

    samples: Grid
    features: Features

    @property
    def taken(self) -> set[Any]:
        """The names that the user's labels take up."""
        own = (name for variable in self.features.variables for name in variable.grid.names)
        return {*self.samples.names, *self.features.grid.names, *own}

    def joined(self, values: Any, dims: Dims, name: Any, units: bool) -> xr.DataArray:
        """Label a result that covers all features."""
        features = self.features
        array = self._label(values, dims, features.grid, name)
        symbols = [variable.units for variable in features.variables]
        if units and len(set(symbols)) == 1:
            array.attrs.update(_units(symbols[0], dims))
        elif units:
            repeats = 1 if features.share_dims else np.diff(features.bounds)
            for axis, suffix in ((FEATURE, ""), (FEATURE_OTHER, "_other")):
                if axis in dims:
                    along = self._rename(axis, features.grid)[features.dim]
                    key = free_name(f"units{suffix}", self.taken)
                    array.coords[key] = along, np.repeat(symbols, repeats)
        return array

    def separate(self, values: Any, dims: Dims, units: bool) -> xr.Dataset:
        """Label a result with one variable for each of the user's."""
        self._check(values, dims, self.features.grid)
        bounds, arrays = self.features.bounds, {}
        for variable, start, stop in zip(self.features.variables, bounds, bounds[1:], strict=False):
            own = tuple(slice(start, stop) if dim is FEATURE else slice(None) for dim in dims)
            array = self._label(values[own], dims, variable.grid, variable.name)
            array.attrs.update(_units(variable.units, dims) if units else {})
            arrays[variable.name] = array
        # A variable named like one of the result's own dimensions cannot keep its name.
        plain = {dim for array in arrays.values() for dim in array.dims}
        return xr.Dataset({free_name(name, plain): array for name, array in arrays.items()})

    def _check(self, values: Any, dims: Dims, features: Grid) -> None:
        sizes = {SAMPLE: self.samples.size, FEATURE: features.size, FEATURE_OTHER: features.size}
        if len(dims) != values.ndim or any(
            isinstance(dim, Axis) and sizes[dim] != size
            for dim, size in zip(dims, values.shape, strict=True)
        ):
            raise ValueError(
                f"values of shape {values.shape} do not fit dims={tuple(dims)} for "
                f"{self.samples.size} samples and {features.size} features."
            )

    def _rename(self, axis: Axis, grid: Grid) -> dict[Any, Any]:
        """Give each name of a grid its name in results."""
        if axis is SAMPLE:
            return {name: name for name in grid.names}
        if axis is FEATURE:
            clash = set(self.samples.names)
            return {n: free_name(n, self.taken) if n in clash else n for n in grid.names}
        return {name: free_name(f"{name}_other", self.taken) for name in grid.names}

    def _label(self, values: Any, dims: Dims, features: Grid, name: Any) -> xr.DataArray:
        values = as_array(values)
        self._check(values, dims, features)
        sizes: dict[Any, int] = {}
        parts = []
        for axis, (dim, size) in enumerate(zip(dims, values.shape, strict=True)):
            if isinstance(dim, Axis):
                grid = self.samples if dim is SAMPLE else features
                grid = _without_scalars(grid) if dim is FEATURE_OTHER else grid
                rename = self._rename(dim, grid)
            else:
                own = free_name(f"{dim}_other" if dim in dims[:axis] else dim, self.taken)
                grid = Grid((own,), (size,), {own: Coord((own,), pd.RangeIndex(size))})
                rename = {own: own}
            sizes.update({rename[dim]: size for dim, size in grid.sizes.items()})
            parts.append(grid.to_xarray(rename, is_lazy(values)).coords)
        variable = xr.Variable(tuple(sizes), reshaped(values, tuple(sizes.values())))
        # Joined by hand: the parts share no dimension, and xarray's alignment takes milliseconds.
        coords = xr.Coordinates(
            {key: value for part in parts for key, value in part.variables.items()},
            {key: index for part in parts for key, index in part.xindexes.items()},
        )
        array = xr.DataArray(variable, coords=coords)
        array.name = name
        return array


def as_array(values: Any) -> Any:
    """Give a NumPy array, unless the values are lazy."""
    return values if is_lazy(values) else np.asarray(values)


def reshaped(values: Any, shape: tuple[int, ...]) -> Any:
    """Reshape an array. A lazy one gets even chunks, which Zarr needs."""
    values = values.reshape(shape)
    return values.rechunk(values.chunksize) if is_lazy(values) and values.size else values


def _without_scalars(grid: Grid) -> Grid:
    return Grid(grid.dims, grid.shape, {name: c for name, c in grid.coords.items() if c.dims})


def _units(symbol: str, dims: Dims) -> dict[str, str]:
    if symbol not in ("", "1") and FEATURE in dims and FEATURE_OTHER in dims:
        symbol = f"{symbol}^2" if re.fullmatch(r"[^\W\d]+", symbol) else f"({symbol})^2"
    return {"units": symbol} if symbol else {}
