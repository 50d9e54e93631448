"""The dimensions and coordinates of one side of the matrix."""

import copy
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Index
from robust_nb.labelled.wording import free_name, texts


def as_labels(values: Any) -> pd.Index:
    """Copy values of any shape and type into a flat index."""
    if isinstance(values, pd.Index):
        return values.copy(deep=True)
    if not isinstance(values, pd.Series | pd.api.extensions.ExtensionArray):
        values = np.asarray(values).ravel()
    # An index cannot hold these types.
    if values.dtype == np.float16:
        values = values.astype(np.float32)
    elif isinstance(values.dtype, np.dtype):
        kind = values.dtype.kind
        values = values.astype(object if kind in "SVT" else values.dtype.newbyteorder("="))
    dtype = object if values.dtype == object else None
    return pd.Index(values, dtype=dtype, copy=True, tupleize_cols=False).rename(None)


@dataclass(frozen=True, eq=False)
class Coord:
    """One coordinate. `source` is a flat index, or a dask array until the labels are needed."""

    dims: tuple[Any, ...]
    source: Any
    attrs: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def labels(self) -> pd.Index:
        """The values, flattened in the order of `dims`."""
        return self.source if isinstance(self.source, pd.Index) else as_labels(self.source)


@dataclass(frozen=True, eq=False)
class Grid:
    """Named dimensions whose cells, in C order, are the rows or the columns of the matrix."""

    dims: tuple[Any, ...]
    shape: tuple[int, ...]
    coords: dict[Any, Coord] = field(default_factory=dict)

    @classmethod
    def of_index(cls, index: pd.Index, default: str, taken: Container[Any] = ()) -> "Grid":
        """Make one dimension from an axis of a frame, avoiding the names in `taken`."""
        index = as_labels(index)
        dim = free_name(default if index.name is None else str(index.name), taken)
        if isinstance(index, pd.MultiIndex):
            while dim in index.names or dim in taken:
                dim += "_"
        return cls((dim,), (len(index),), {dim: Coord((dim,), index)})

    @classmethod
    def of_xarray(cls, obj: xr.DataArray, dims: Sequence[Any], scalars: bool = False) -> "Grid":
        """Copy the coordinates that lie along `dims`, and if asked those with no dimension."""
        coords = {}
        for name, coord in obj.coords.items():
            if not set(coord.dims) <= set(dims) or not (coord.dims or scalars):
                continue
            if name in obj.indexes and isinstance(obj.indexes[name], pd.MultiIndex):
                if name not in dims:
                    # A level: its values are in the index, and only its attributes are kept.
                    coords[name] = Coord(coord.dims, pd.Index([]), copy.deepcopy(coord.attrs))
                    continue
                source = as_labels(obj.indexes[name])
            elif name in dims and name in obj.indexes:
                source = as_labels(obj.indexes[name])
            else:
                source = coord.data if coord.chunks else as_labels(coord.data)
            coords[name] = Coord(coord.dims, source, copy.deepcopy(coord.attrs))
        return cls(tuple(dims), tuple(obj.sizes[dim] for dim in dims), coords)

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    @property
    def sizes(self) -> dict[Any, int]:
        """The length of each dimension."""
        return dict(zip(self.dims, self.shape, strict=True))

    def is_labelled(self, dim: Any) -> bool:
        """Say whether a dimension has a coordinate of its own."""
        return dim in self.coords and self.coords[dim].dims == (dim,)

    def axis(self, dim: Any) -> pd.Index:
        """Give the labels along a dimension, or its positions if it has none."""
        return self.coords[dim].labels if self.is_labelled(dim) else pd.RangeIndex(self.sizes[dim])

    @cached_property
    def levels(self) -> dict[Any, tuple[Any, int]]:
        """The dimension and number of each MultiIndex level, under a name that xarray takes."""
        found: dict[Any, tuple[Any, int]] = {}
        for dim in self.dims:
            if isinstance(index := self.axis(dim), pd.MultiIndex):
                for level, name in enumerate(index.names):
                    name = f"{dim}_level_{level}" if name is None else str(name)
                    found[free_name(name, found)] = dim, level
        return found

    @property
    def names(self) -> list[Any]:
        """Every name that the grid takes up in an xarray object."""
        return list(dict.fromkeys([*self.dims, *self.levels, *self.coords]))

    @property
    def auxiliary(self) -> list[Any]:
        """The names of coordinates that vary from cell to cell but index nothing."""
        indexing = {*self.dims, *self.levels}
        return [name for name, coord in self.coords.items() if coord.dims and name not in indexing]

    @cached_property
    def keys(self) -> list[Any]:
        """The dimensions, each MultiIndex replaced by its levels."""
        return [
            key
            for dim in self.dims
            for key in [name for name, at in self.levels.items() if at[0] == dim] or [dim]
        ]

    def flat(self, name: Any, positions: Index | None = None) -> pd.Index:
        """Give the value of a dimension, level or coordinate at each cell, or at some."""
        if name in self.levels:
            dim, level = self.levels[name]
            dims, labels = (dim,), self.axis(dim).get_level_values(level)
        elif name in self.dims:
            dims, labels = (name,), self.axis(name)
        else:
            dims, labels = self.coords[name].dims, self.coords[name].labels
        if dims == self.dims:
            return labels if positions is None else labels[positions]
        cells = np.arange(self.size) if positions is None else positions
        along = dict(zip(self.dims, np.unravel_index(cells, self.shape), strict=True))
        shape = [self.sizes[dim] for dim in dims]
        return labels[np.ravel_multi_index([along[dim] for dim in dims], shape)]

    @cached_property
    def index(self) -> pd.Index:
        """One label a cell."""
        if len(self.dims) == 1:
            return self.axis(self.dims[0])
        if not self.dims:
            return pd.RangeIndex(1)
        return pd.MultiIndex.from_arrays([self.flat(key) for key in self.keys], names=self.keys)

    def describe(self, positions: Index, bare: bool = False) -> list[str]:
        """Name cells as ``lat=10, lon=200``, or by their labels alone."""
        columns = [
            [("" if bare else f"{key}=") + label for label in texts(self.flat(key, positions))]
            for key in self.keys
        ]
        if not columns:
            return [""] * len(positions)
        return [", ".join(parts) for parts in zip(*columns, strict=True)]

    def to_xarray(self, rename: Mapping[Any, Any], lazy: bool) -> xr.Dataset:
        """Build fresh coordinates under the names that `rename` gives for each of `names`.

        With `lazy`, coordinates that came as dask arrays are not computed.
        """
        out = xr.Dataset()
        for name, coord in self.coords.items():
            if name in self.levels:
                continue
            labels = coord.source if lazy else coord.labels
            dims = [rename[dim] for dim in coord.dims]
            new: Any
            if not isinstance(labels, pd.Index):
                new = {rename[name]: (dims, labels)}
            elif isinstance(labels, pd.MultiIndex):
                levels = [rename[level] for level, at in self.levels.items() if at[0] == name]
                new = xr.Coordinates.from_pandas_multiindex(labels.set_names(levels), rename[name])
            elif coord.dims == (name,):
                new = {rename[name]: labels.rename(rename[name])}
            else:
                values = labels.to_numpy(copy=True).reshape([self.sizes[d] for d in coord.dims])
                new = {rename[name]: (dims, values)}
            out = out.assign_coords(new)
        for name, coord in self.coords.items():
            out.variables[rename[name]].attrs = copy.deepcopy(coord.attrs)
        return out

    def prepend(self, dim: str, labels: pd.Index) -> "Grid":
        """Add a leading dimension."""
        coords = {dim: Coord((dim,), labels), **self.coords}
        return replace(
            self, dims=(dim, *self.dims), shape=(len(labels), *self.shape), coords=coords
        )
