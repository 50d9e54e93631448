"""Rows as they are written, and where other values in their cells would lie."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.precision import LARGEST_CELL
from robust_nb.core.prepare.preparation import Preparation, Prepared


@dataclass(frozen=True, eq=False)
class Written:
    """Some prepared rows, with the preparation that made them."""

    preparation: Preparation
    rows: Prepared

    def __getitem__(self, which: Mask | Index | slice) -> "Written":
        return Written(self.preparation, self.rows[which])

    def without(self, cells: Mask) -> "Written":
        """Give the same rows with gaps in some cells."""
        return Written(self.preparation, self.rows.without(cells))

    def place(self, rows: Index, columns: Index, values: Array) -> tuple[Array, Array]:
        """Give the working values of other `values` in some cells, and the logs of their slopes.

        The three arguments broadcast.
        """
        transforms, scaler = self.preparation.transforms, self.preparation.working
        origin, width = transforms.origin[columns], transforms.width[columns]
        with np.errstate(all="ignore"):
            slopes = np.broadcast_to(-np.log(scaler.scale[columns]), values.shape)
            if self.rows.sizes is not None:
                sizes = self.rows.sizes[rows, columns]
                values, slopes = values / sizes, slopes - np.log(sizes)
            if len(transforms.bent):
                widths = np.arcsinh((values - origin) / width)
                # An infinite cell keeps a finite slope, so that slopes can be subtracted.
                steps = np.minimum(np.hypot(values - origin, width), np.finfo(float).max)
                slopes = slopes - np.where(width > 0, np.log(steps), 0)
                values = np.where(width > 0, widths, values)
            if self.rows.centre is not None and self.rows.spread is not None:
                spread = self.rows.spread[rows, columns]
                values = (values - self.rows.centre[rows, columns]) / spread
                slopes = slopes - np.log(spread)
            working = (values - scaler.center[columns]) / scaler.scale[columns]
        return np.clip(working, -LARGEST_CELL, LARGEST_CELL), slopes

    def values_at(self, rows: Index, columns: Index, working: Array) -> Array:
        """Undo `place`, which is increasing. The arguments broadcast."""
        transforms, scaler = self.preparation.transforms, self.preparation.working
        with np.errstate(all="ignore"):
            values = scaler.center[columns] + working * scaler.scale[columns]
            if self.rows.centre is not None and self.rows.spread is not None:
                values = self.rows.centre[rows, columns] + values * self.rows.spread[rows, columns]
            if len(transforms.bent):
                width = transforms.width[columns]
                straight = transforms.origin[columns] + width * np.sinh(values)
                values = np.where(width > 0, straight, values)
            return values if self.rows.sizes is None else values * self.rows.sizes[rows, columns]
