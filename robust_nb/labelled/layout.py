"""A matrix, and the labels that turn its results back into the user's terms."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array, Index
from robust_nb.labelled.aligning import lookup, matching
from robust_nb.labelled.aligning.new_samples import align_parts
from robust_nb.labelled.aligning.weights import per_feature
from robust_nb.labelled.features import Features, Parts
from robust_nb.labelled.grid import Coord, Grid
from robust_nb.labelled.reading.dispatch import read_parts
from robust_nb.labelled.saving import encoding
from robust_nb.labelled.wording import free_name, listing, quote, text
from robust_nb.labelled.wrapping.results import (
    FEATURE,
    FEATURE_OTHER,
    SAMPLE,
    Dims,
    Labeller,
    as_array,
)


@dataclass(frozen=True, eq=False, repr=False)
class Layout:
    """The labels of a matrix's rows and columns. It holds none of the data."""

    _samples: Grid
    _features: Features
    _extras: dict[str, Coord] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Layout(samples={self._samples.sizes}, features={self._features.grid.sizes})"

    @property
    def n_samples(self) -> int:
        """The number of rows."""
        return self._samples.size

    @property
    def n_features(self) -> int:
        """The number of columns."""
        return self._features.grid.size

    @property
    def sample_dims(self) -> tuple[str, ...]:
        """The dimensions that `SAMPLE` stands for."""
        return self._samples.dims

    @property
    def feature_dims(self) -> tuple[str, ...]:
        """The dimensions that `FEATURE` stands for. A one-dimensional DataArray has none."""
        return self._features.grid.dims

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """The lengths of `sample_dims`."""
        return self._samples.shape

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """The lengths of `feature_dims`."""
        return self._features.grid.shape

    @property
    def sample_index(self) -> pd.Index:
        """The label of each row: a MultiIndex for several dimensions, positions for none."""
        index = self._samples.index.copy()
        unnamed = index.nlevels == 1 and not self._samples.is_labelled(self.sample_dims[0])
        return index.rename(self.sample_dims[0]) if unnamed else index

    @property
    def extras(self) -> dict[str, np.ndarray]:
        """The columns that were set aside and the samples' other coordinates, one value a row."""
        found = {text(name): self._samples.flat(name) for name in self._samples.auxiliary}
        for name, extra in self._extras.items():
            found[free_name(name, found)] = extra.labels
        return {name: labels.to_numpy(copy=True) for name, labels in found.items()}

    @property
    def sample_keys(self) -> list[str]:
        """The names of all that has one value a sample: `extras`, dimensions and index levels."""
        grid = self._samples
        return list(dict.fromkeys([*self._extras, *map(text, grid.auxiliary + grid.keys)]))

    def sample_values(self, key: str) -> pd.Index:
        """Give each row's value of one of `sample_keys`, in its own type."""
        if key in self._extras:
            return self._extras[key].labels
        return self._samples.flat(next(name for name in self._samples.names if text(name) == key))

    @property
    def feature_coordinates(self) -> dict[str, np.ndarray]:
        """Each column's value of every dimension, MultiIndex level and other coordinate.

        Dimensions and levels come first. A dimension without labels gives positions.
        """
        grid = self._features.grid
        return {text(key): grid.flat(key).to_numpy(copy=True) for key in grid.keys + grid.auxiliary}

    @property
    def coordinate_units(self) -> dict[str, str]:
        """The units of each of `feature_coordinates`, empty if unknown."""
        grid = self._features.grid
        units = {key: coord.attrs.get("units", "") for key, coord in grid.coords.items()}
        return {text(key): text(units.get(key, "")) for key in grid.keys + grid.auxiliary}

    def sample_names(self, positions: Any) -> list[str]:
        """Name some rows, such as ``"2001-01-08"`` or ``"member=2, time=2001-01-08"``."""
        bare = len(self.sample_dims) == 1
        return self._samples.describe(_checked(positions, self.n_samples), bare)

    def feature_names(self, positions: Any = None) -> list[str]:
        """Name some columns or all, such as ``"mass"`` or ``"temp[lat=10, lon=200]"``."""
        return self._features.describe(_checked(positions, self.n_features))

    def feature_labels(self, positions: Index) -> pd.Index:
        """Give the labels of some columns, or their names where one label does not say which."""
        features = self._features
        if features.kind == "frame" or (
            features.kind != "dataset" and len(features.grid.keys) == 1
        ):
            return features.grid.index[positions].to_flat_index()
        return pd.Index(self.feature_names(positions), dtype=object)

    def features_of(self, variable: str) -> list[int]:
        """Give the columns of the xarray variable with this name, if there is one."""
        features = self._features
        named = [v.name is not None and text(v.name) == variable for v in features.variables]
        return np.flatnonzero(np.repeat(named, np.diff(features.bounds))).tolist()

    def feature_units(self, positions: Any = None) -> list[str]:
        """Give the units of some columns or all, empty if unknown."""
        owners = self._features.owners(_checked(positions, self.n_features))
        return [self._features.variables[owner].units for owner in owners]

    def free_name(self, name: str) -> str:
        """Give `name`, with underscores added if the user's labels already use it."""
        return free_name(name, self._labeller.taken)

    @property
    def _labeller(self) -> Labeller:
        return Labeller(self._samples, self._features)

    def wrap(self, values: Any, dims: Dims, name: Any = None, units: bool = False) -> xr.DataArray:
        """Label a result.

        Parameters
        ----------
        values : array_like
            Not copied. A dask array stays lazy.
        dims : sequence
            For each axis `SAMPLE`, `FEATURE`, `FEATURE_OTHER` or the name of a new dimension,
            which is numbered from 0 and goes through `free_name`.
        name : str, optional
            The name of the result.
        units : bool
            Attach the data's units, squared if both feature axes are there. Where a Dataset's
            variables differ in units, they become the coordinate ``units``.
        """
        return self._labeller.joined(values, dims, name, units)

    def wrap_own(
        self, values: Any, dims: Dims, name: Any = None, units: bool = False
    ) -> xr.DataArray | xr.Dataset:
        """Label as `wrap` does, but split one feature axis into a Dataset's own variables."""
        if self._features.kind != "dataset" or FEATURE not in dims or FEATURE_OTHER in dims:
            return self.wrap(values, dims, name, units)
        return self._labeller.separate(as_array(values), dims, units)

    def flatten_features(self, obj: Any, argument: str) -> Array:
        """Give one float a column.

        Parameters
        ----------
        obj : array_like, mapping, Series, DataArray or Dataset
            An array is read by position and the others by label. A DataArray is broadcast.
        argument : str
            What errors call `obj`.
        """
        return per_feature(obj, self._features, argument)

    def flatten_cells(self, obj: Any) -> np.ndarray:
        """Give the matrix of an object with one value a cell, such as a mask over the data."""
        shape = (self.n_samples, self.n_features)
        if isinstance(obj, np.ndarray) and obj.shape == shape:
            return obj
        if isinstance(obj, xr.DataArray) and self._features.kind == "dataset":
            # Results that cover all variables have them along one dimension.
            like = self.wrap(np.broadcast_to(False, shape), (SAMPLE, FEATURE))
            return obj.reindex_like(like).transpose(*like.dims).to_numpy().reshape(shape)
        table = self.align(obj)
        values, labels = np.asarray(table.values), table.layout.sample_index
        labelled = isinstance(obj, pd.DataFrame | pd.Series | xr.DataArray | xr.Dataset)
        if labelled and not labels.equals(self.sample_index):
            return values[matching.match_all(self.sample_index, labels, "It", "samples")]
        if values.shape != shape:
            raise ValueError(f"It has {len(values):,} samples, not {self.n_samples:,}.")
        return values

    def positions(self, selection: Any) -> Index:
        """Give the increasing positions of the rows that labels or a boolean mask select.

        A repeated label, a partial date or the first level of a MultiIndex selects every row
        that it fits. A labelled mask is aligned by label. An unknown label raises an error that
        is both a `KeyError` and a `ValueError`.
        """
        return lookup.find(selection, self._samples)

    def position(self, label: Any) -> int:
        """Give the position of the one row with this label."""
        found = lookup.locate(label, self._samples)
        if len(found) > 1:
            raise ValueError(
                f"The label {quote(label)} names {len(found)} samples, at the positions "
                f"{listing(found.tolist())}. Choose one with position=."
            )
        return int(found[0])

    def align(self, new: Any, aside: Collection[str] = ()) -> "Table":
        """Read new samples, or a single one, with their columns in the fitted order.

        Labels are matched by name and coordinate, and an unlabelled array by position. Every
        dimension that is not a fitted feature dimension counts as samples. `aside` is as for
        `read`.
        """
        return _table(align_parts(new, self._samples, self._features, aside))

    def reread(self, data: Any) -> Any:
        """Give the matrix of the fitted object as it is now, which must have the fitted shape."""
        try:
            parts = align_parts(data, self._samples, self._features)
        except ValueError as error:
            raise ValueError("A fitted feature is gone, renamed or not numeric.") from error
        if parts.samples.size != self.n_samples:
            raise ValueError(f"It has {parts.samples.size:,} samples, not {self.n_samples:,}.")
        return _table(parts).values

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Encode the layout as numeric arrays, whose names start with ``layout``."""
        return encoding.encode(self._samples, self._features, self._extras)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Layout":
        """Undo `to_arrays`. Arrays of other names are ignored."""
        return cls(*encoding.decode(arrays))


def _checked(positions: Any, size: int) -> Index:
    if positions is None:
        return np.arange(size)
    positions = np.asarray(positions, dtype=np.intp).ravel()
    if ((positions < -size) | (positions >= size)).any():
        raise IndexError(f"positions must be below {size}, but are {listing(positions.tolist())}.")
    return np.where(positions < 0, positions + size, positions)


@dataclass(frozen=True, eq=False)
class Table:
    """The user's data as a matrix.

    Attributes
    ----------
    values : ndarray or dask array of shape (n_samples, n_features)
        Real numbers in their stored type, with NaN for missing cells. Where possible it is a
        read-only view of the user's data.
    layout : Layout
        The labels.
    notes : tuple of str
        Sentences on all that was set aside or assumed.
    """

    values: Any
    layout: Layout
    notes: tuple[str, ...] = ()


def _table(parts: Parts) -> Table:
    values = parts.values
    if isinstance(values, np.ndarray):
        values = values.view()
        values.flags.writeable = False
    return Table(values, Layout(parts.samples, parts.features, parts.extras), parts.notes)


def read(data: Any, sample_dim: Any = None, aside: Collection[str] = ()) -> Table:
    """Turn the user's data into a matrix and its labels, without computing lazy data.

    Parameters
    ----------
    data : array_like, DataFrame, Series, DataArray or Dataset
        Columns and variables that are not numbers are set aside. Booleans count as 0 and 1.
    sample_dim : str or sequence of str, optional
        The dimensions along which the samples lie. The default is the first; for a Dataset,
        the first of the numeric variable that has most dimensions.
    aside : collection of str, optional
        Columns to set aside whatever they hold. Names that the data lacks are passed over.

    Raises
    ------
    TypeError
        For complex numbers, a sparse matrix, a path or a lazy frame.
    ValueError
        For fewer than two rows, no numeric column or an unknown `sample_dim`.

    Warns
    -----
    RobustWarning
        If the data looks misread, as when a column of text is mostly numbers.
    """
    return _table(read_parts(data, sample_dim, aside))
