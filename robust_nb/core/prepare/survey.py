"""The first look at a table: its gaps, its usable columns, and a sample of its rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.thresholds import filter as limits
from robust_nb.rows import Part, Rows


@dataclass(frozen=True, eq=False)
class Columns:
    """Takes a block of the user's matrix to the standardised features that the fit uses."""

    used: Index
    width: int
    scaler: Scaler

    def __call__(self, block: Array) -> Array:
        """Select and standardise."""
        return self.scaler(block if len(self.used) == self.width else block[:, self.used])

    def spread_out(self, values: Array, axes: int = 1) -> Array:
        """Put NaN for the unused features along the last `axes` axes."""
        if len(self.used) == self.width:
            return values
        full = np.full(values.shape[:-axes] + (self.width,) * axes, np.nan)
        cells: Any = (..., *np.ix_(*[self.used] * axes))
        full[cells] = values
        return full


@dataclass(frozen=True, eq=False)
class Survey:
    """What two reads show.

    Attributes
    ----------
    infinite, blank : ndarray of bool
        Rows with an infinite cell, and rows with no cell in any used column.
    gaps : int
        Missing cells in the other rows and the used columns.
    positions, sample : ndarray
        A random choice among those other rows, or all of them, and their standardised cells.
    """

    columns: Columns
    infinite: Mask
    blank: Mask
    gaps: int
    positions: Index
    sample: Array

    @property
    def usable(self) -> Mask:
        """The rows that can be scored."""
        return ~(self.infinite | self.blank)


def survey(rows: Rows, rng: np.random.Generator) -> Survey:
    """Count the gaps, draw the sample and find the columns' scales."""
    count, width = rows.shape
    if width > limits.MAX_FEATURES:
        raise ValueError(
            f"data has {width:,} features, and the limit is {limits.MAX_FEATURES:,}. "
            "Coarsen the grid or select fewer features."
        )
    found = rows.scan(_census)
    infinite, blank = found.each["infinite"], found.each["blank"]
    positions = np.flatnonzero(~(infinite | blank))
    usable = len(positions)
    size = np.clip(limits.PILOT_CELLS // width, limits.MIN_PILOT_ROWS, limits.PILOT_ROWS)
    if usable > size:
        positions = np.sort(rng.choice(positions, size, replace=False))
    sample = rows.take(positions)
    missing = np.count_nonzero(np.isnan(sample), axis=0) if found.total["gaps"].any() else 0
    used = np.flatnonzero(np.broadcast_to(len(sample) - missing >= limits.MIN_OBSERVED, width))
    if not len(used):
        raise ValueError(
            f"data has no feature with {limits.MIN_OBSERVED} finite values: of {count:,} samples, "
            f"{blank.sum():,} are wholly missing and {infinite.sum():,} have an infinite cell. "
            "Pass more samples, or repair those cells."
        )
    if len(used) < width:
        sample = sample[:, used]
        if (found.total["gaps"] < usable).sum() > len(used):
            blank = rows.scan(partial(_blank_in, used)).each["blank"] & ~infinite
            sample, positions = sample[~blank[positions]], positions[~blank[positions]]
    scaler = Scaler.fit(sample)
    gaps = int(
        found.total["gaps"][used].sum() - (blank.sum() - found.each["blank"].sum()) * len(used)
    )
    return Survey(Columns(used, width, scaler), infinite, blank, gaps, positions, scaler(sample))


def odd_rows(block: Array, used: Index | slice = slice(None)) -> tuple[Mask, Mask]:
    """Mark the rows with an infinite cell, and the others with nothing in the used columns."""
    infinite, blank = np.zeros((2, len(block)), dtype=bool)
    if not _all_finite(block):
        infinite |= np.isinf(block).any(axis=1)
        blank = np.isnan(block[:, used]).all(axis=1) & ~infinite
    return infinite, blank


def _all_finite(block: Array) -> bool:
    """Check at the speed of BLAS. Overflow only sends a block down the slow path."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(np.sum(block @ np.ones(block.shape[1]))))


def _census(block: Array) -> Part:
    infinite, blank = np.zeros((2, len(block)), dtype=bool)
    gaps = np.zeros(block.shape[1], dtype=np.int64)
    if not _all_finite(block):
        infinite, blank = odd_rows(block)
        gaps += np.count_nonzero(np.isnan(block)[~(infinite | blank)], axis=0)
    return Part({"infinite": infinite, "blank": blank}, {"gaps": gaps})


def _blank_in(used: Index, block: Array) -> Part:
    return Part({"blank": odd_rows(block, used)[1]})
