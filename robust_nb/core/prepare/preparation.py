"""The one map from the user's columns to the spaces in which a fit works, and back.

Rows are judged in the *working* space: codes and heaps are gaps, each column is on its own scale,
and the baseline of the row's context is taken off. They are estimated in the *linear* space, which
only takes off that baseline and standardises, so that moments can return to the data's units.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.baseline import Baseline
from robust_nb.core.prepare.baseline.shares import Shares
from robust_nb.core.prepare.composition import Composition
from robust_nb.core.prepare.declared import NOTHING_DECLARED, Declared
from robust_nb.core.prepare.picked import Picked
from robust_nb.core.prepare.repeats import NO_REPEATS, Repeats
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.prepare.transforms import Transforms


@dataclass(frozen=True, eq=False)
class Prepared:
    """Some rows in both spaces.

    Attributes
    ----------
    source : ndarray or Picked
        The `values`, or where to find them.
    centre, spread : ndarray or None
        The baseline of each cell, on its column's scale.
    infinite, blank : ndarray of bool
        The rows with an infinite cell, and the others with no reading at all.
    sizes : ndarray or None
        Under a composition, what each cell is divided by before it is bent.
    """

    source: Array | Picked
    linear: Array
    working: Array
    centre: Array | None
    spread: Array | None
    infinite: Mask
    blank: Mask
    context: Array
    sizes: Array | None = None

    def __len__(self) -> int:
        return len(self.working)

    @property
    def values(self) -> Array:
        """The used columns in the data's units, with angles unrolled and NaN for no reading."""
        return self.source.copy() if isinstance(self.source, Picked) else self.source

    def cells(self, rows: Index, columns: Index) -> Array:
        """Give some of the `values`, without reading the others."""
        source = self.source
        return source.cells(rows, columns) if isinstance(source, Picked) else source[rows, columns]

    @property
    def straight(self) -> Array:
        """The rows for tests that want no transform. Only working rows compare across contexts."""
        return self.linear if self.centre is None and self.sizes is None else self.working

    def __getitem__(self, which: Mask | Index | slice) -> Self:
        part: dict[str, Any] = {name: v[which] for name, v in vars(self).items() if v is not None}
        if self.working is self.linear:
            part["working"] = part["linear"]
        return replace(self, **part)

    def without(self, cells: Mask | None) -> Self:
        """Give the same rows with gaps in some cells of both spaces."""
        if cells is None or not cells.any():
            return self
        linear = np.where(cells, np.nan, self.linear)
        working = linear if self.working is self.linear else np.where(cells, np.nan, self.working)
        return replace(self, linear=linear, working=working)


@dataclass(frozen=True, eq=False)
class Preparation:
    """The frozen map. All but `width` and `declared` run over the `used` columns, in that order."""

    width: int
    used: Index
    codes: Repeats
    heaps: Repeats
    transforms: Transforms
    baseline: Baseline | None
    linear: Scaler
    working: Scaler
    heap_shares: Shares | None = None
    declared: Declared = NOTHING_DECLARED
    doubtful: Repeats = NO_REPEATS
    composition: Composition | None = None

    def __call__(self, block: Array, context: Array, fitted: bool = False) -> Prepared:
        """Map rows of the user's matrix, given their context. For `fitted` see `Baseline.at`."""
        block = self.declared.blank(block)
        # First, since reading in order brings the block into the cache faster than `select` does.
        infinite, blank = odd_rows(block)
        values = self.transforms.unroll(self.codes.blank(self.select(block)))
        if len(self.used) < self.width or len(self.codes):
            blank = odd_rows(values)[1] & ~infinite
        centre, spread = self.baseline.at(context, fitted) if self.baseline else (None, None)
        linear = self.linear(values if centre is None else values - self.usual(context, centre))
        sizes = self.composition.sizes(values) if self.composition else None
        working = (
            linear
            if self.is_linear
            else self.working(self.residuals(values, centre, spread, context, sizes))
        )
        return Prepared(values, linear, working, centre, spread, infinite, blank, context, sizes)

    @cached_property
    def is_linear(self) -> bool:
        """Whether the two spaces are one."""
        return not (self.baseline or len(self.heaps) or len(self.transforms.bent))

    def scale_names(self) -> list[str]:
        """Name each used column's scale, such as ``"log"`` or ``"clr"``."""
        parts = set(self.composition.parts.tolist() if self.composition else ())
        return ["clr" if j in parts else name for j, name in enumerate(self.transforms.names())]

    def select(self, block: Array) -> Array:
        """Take the used columns from rows of the user's matrix."""
        return np.take(block, self.used, axis=-1)

    @cached_property
    def trusted(self) -> Mask:
        """Which of the used columns are never flagged or changed."""
        return np.isin(self.used, self.declared.trusted)

    def no_reading(self, block: Array) -> Mask:
        """Mark the cells of the user's matrix that hold a number, yet are gaps in both spaces.

        They hold a code, a value that was declared missing, or one outside its valid range.
        """
        return self._by_feature(self.codes).cells(block) | self.declared.cells(block)

    def doubted(self, block: Array) -> Mask:
        """Mark the cells of the user's matrix that may hold a code, but count as readings."""
        return self._by_feature(self.doubtful).cells(block)

    def heaped(self, block: Array) -> Mask:
        """Mark the cells of the user's matrix that lie on a heap."""
        return self._by_feature(self.heaps).cells(block)

    def _by_feature(self, repeats: Repeats) -> Repeats:
        return replace(repeats, columns=self.used[repeats.columns])

    def code_hits(self, block: Array) -> Mask:
        """Give one column for each code, true in the rows of the user's matrix that hold it."""
        return self._by_feature(self.codes).hits(block)

    def usual(self, context: Array, centre: Array | None = None) -> Array:
        """Give the baseline in the data's units: its `centre`, or a heap where most cells are."""
        assert self.baseline
        usual = self.transforms.restore(self.baseline.at(context)[0] if centre is None else centre)
        if self.heap_shares:
            usual, (rows, which) = usual.copy(), np.nonzero(self.heap_shares.at(context) > 0.5)
            usual[rows, self.heaps.columns[which]] = self.heaps.values[which]
        return usual

    def residuals(
        self,
        values: Array,
        centre: Array | None,
        spread: Array | None,
        context: Array | None = None,
        sizes: Array | None = None,
    ) -> Array:
        """Give working rows that are not yet standardised. Heaps are gaps where they are usual."""
        shares = self.heap_shares
        usual = shares.at(context) >= shares.least if shares and context is not None else True
        bent = self.transforms(self.levelled(self.heaps.blank(values, usual), sizes))
        with np.errstate(over="ignore"):
            return bent if centre is None or spread is None else (bent - centre) / spread

    def levelled(self, values: Array, sizes: Array | None = None) -> Array:
        """Divide the parts of any composition by their rows' `sizes`, which may be known."""
        if not self.composition:
            return values
        with np.errstate(over="ignore"):
            return values / (self.composition.sizes(values) if sizes is None else sizes)

    def restore(self, working: Array, rows: Prepared) -> Array:
        """Take working cells back to the data's units, in the context of `rows`."""
        bent = self.working.restore(working)
        if rows.centre is not None and rows.spread is not None:
            bent = rows.centre + bent * rows.spread
        values = self.transforms.roll(self.transforms.restore(bent))
        return values if rows.sizes is None else values * rows.sizes

    def spread_out(self, values: np.ndarray, axes: int = 1, fill: Any = np.nan) -> np.ndarray:
        """Put the last `axes` axes in the user's order, with `fill` for the unused features."""
        if axes == 1 and len(self.used) == self.width:
            placed = np.take(values, np.argsort(self.used), axis=-1)
            return placed.astype(np.asarray(fill).dtype, copy=False)
        full = np.full(values.shape[:-axes] + (self.width,) * axes, fill)
        cells: Any = (..., *np.ix_(*[self.used] * axes))
        full[cells] = values
        return full

    def covariances(self, linear: Array) -> Array:
        """Take covariances from the linear space to the user's units and features."""
        with np.errstate(over="ignore"):
            scaled = linear * self.linear.scale * self.linear.scale[:, None]
            return self.spread_out(scaled / 2 + scaled.swapaxes(-1, -2) / 2, axes=2)


def odd_rows(block: Array) -> tuple[Mask, Mask]:
    """Mark the rows with an infinite cell, and those with nothing but gaps."""
    if all_finite(block):
        return np.zeros(len(block), dtype=bool), np.zeros(len(block), dtype=bool)
    return np.asarray(np.isinf(block).any(axis=1)), np.asarray(np.isnan(block).all(axis=1))


def all_finite(block: Array) -> bool:
    """Check at the speed of BLAS. Overflow only sends a block down the slow path."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(np.vdot(block, block)))


def no_context(count: int) -> Array:
    """Give the context of rows that have none."""
    return np.empty((count, 0))
