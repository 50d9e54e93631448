"""What the columns of the matrix are, and what every reader returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.labelled.grid import Coord, Grid, as_labels
from robust_nb.labelled.wording import free_name, text

Kind = Literal["array", "frame", "dataarray", "dataset"]


@dataclass(frozen=True, eq=False)
class Variable:
    """Consecutive columns that share a grid and units. Only a Dataset has more than one."""

    name: Any
    grid: Grid
    units: str = ""


@dataclass(frozen=True, eq=False)
class Features:
    """The columns of the matrix.

    Attributes
    ----------
    kind : str
        The type of the fitted input. The labels of an ``"array"`` are mere positions.
    variables : tuple of Variable
        In column order.
    dim : str
        The dimension along which a Dataset's variables are joined.
    """

    kind: Kind
    variables: tuple[Variable, ...]
    dim: str = ""

    @cached_property
    def bounds(self) -> Index:
        """The first column of each variable, then the number of columns."""
        return np.cumsum([0, *(variable.grid.size for variable in self.variables)])

    @property
    def share_dims(self) -> bool:
        """Whether all variables lie on one grid."""
        return len({variable.grid.dims for variable in self.variables}) == 1

    @cached_property
    def grid(self) -> Grid:
        """The one grid on which all columns lie."""
        first = self.variables[0].grid
        if self.kind != "dataset":
            return first
        names = pd.Index([variable.name for variable in self.variables], tupleize_cols=False)
        if self.share_dims:
            return first.prepend(self.dim, names)
        keys = dict.fromkeys(key for v in self.variables for key in v.grid.keys + v.grid.auxiliary)
        coords = {
            self.dim: Coord((self.dim,), pd.RangeIndex(self.bounds[-1])),
            free_name("variable", keys): Coord((self.dim,), names.repeat(np.diff(self.bounds))),
            **{key: self._joined(key) for key in keys},
        }
        return Grid((self.dim,), (int(self.bounds[-1]),), coords)

    def _joined(self, key: Any) -> Coord:
        """Run a coordinate over all columns, missing where a variable lacks it."""
        pieces, attrs = [], {}
        for variable, start in zip(self.variables, self.bounds, strict=False):
            grid = variable.grid
            if key in grid.names:
                pieces.append(pd.Series(grid.flat(key), index=start + np.arange(grid.size)))
                attrs = grid.coords[key].attrs if key in grid.coords else {}
        joined = pd.concat(pieces).reindex(range(self.bounds[-1]))
        return Coord((self.dim,), as_labels(joined), attrs)

    def owners(self, positions: Index) -> Index:
        """Give the number of the variable that each column belongs to."""
        return np.searchsorted(self.bounds, positions, side="right") - 1

    def describe(self, positions: Index) -> list[str]:
        """Name some columns."""
        if self.kind != "dataset":
            return self._describe_single(positions)
        names = np.empty(len(positions), dtype=object)
        owners = self.owners(positions)
        for owner in np.unique(owners):
            variable, own = self.variables[owner], owners == owner
            cells = variable.grid.describe(positions[own] - self.bounds[owner])
            names[own] = [text(variable.name) + (f"[{cell}]" if cell else "") for cell in cells]
        return names.tolist()

    def _describe_single(self, positions: Index) -> list[str]:
        grid, name = self.grid, self.variables[0].name
        if not grid.dims:
            return ["value" if name is None else text(name)] * len(positions)
        if self.kind == "array" and len(grid.dims) == 1:
            return [f"feature {label}" for label in grid.describe(positions, bare=True)]
        worded = len(grid.keys) == 1 and grid.index.inferred_type == "string"
        return grid.describe(positions, bare=worded or self.kind == "frame")


@dataclass(frozen=True, eq=False)
class Parts:
    """A matrix, its labels, and what there is to say about the reading."""

    values: Any
    samples: Grid
    features: Features
    extras: dict[str, Coord] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
