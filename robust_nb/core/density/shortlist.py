"""Wide rows, reduced to their worst cells and a few sums over the others.

A row's cells meet only in its factors. So any of the listed cells can be set aside, and the rest
predicted again, without another pass over the row.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.density import FARTHEST, Density
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.density.shapes import Conditioned
from robust_nb.core.gaussian.shapes import squared_lengths

# The cells are ranked against factors in which none counts for more than this many deviations, so
# that a gross one cannot make all the others look bad.
_MOST_PULL = 20.0
# Rows are read this many cells at a time, but enough together to pay for reading the loadings.
_PIECE_CELLS, _LEAST_ROWS = 2**16, 8
_OF_COLUMNS = ("noise", "doubt", "variances", "stiffness")


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The k worst cells of each of n rows, under components of up to q factors.

    Attributes
    ----------
    features, cells : ndarray, shape (n, k)
        The increasing columns, and the cells there. They are gaps only in a row with few others.
    noise, doubt, variances, stiffness : ndarray, shape (n, k)
        As in `LowRankShape`.
    errors, loadings : ndarray, shape (n, k) and (n, k, q)
        What some first factors leave of those cells, and their loadings. Both are standardised.
    squares, pulls : ndarray, shape (n,) and (n, q)
        What the other cells and the factors' prior add to the squared distance at those factors,
        and how they pull on them.
    precisions, log_noise, seen : ndarray, shape (n, q, q), (n,) and (n,)
        Over all the cells that a row has: its factors' precision, the sum of the logs of the
        noise, and their number.
    """

    features: Index
    cells: Array
    noise: Array
    doubt: Array
    variances: Array
    stiffness: Array
    errors: Array
    loadings: Array
    squares: Array
    pulls: Array
    precisions: Array
    log_noise: Array
    seen: Index

    @classmethod
    def of(cls, density: Density, rows: Array, positions: Index, size: int) -> Self:
        """List `size` cells of the `rows` at some `positions`, each under its fold's fit."""
        shapes = [shape for shape in density.folds if isinstance(shape, LowRankShape)]
        count, rank = len(positions), max(shape.loadings.shape[1] for shape in shapes)
        found = cls(
            np.empty((count, size), np.intp),
            **{name: np.empty((count, size)) for name in ("cells", "errors", *_OF_COLUMNS)},
            loadings=np.zeros((count, size, rank)),
            squares=np.empty(count),
            pulls=np.zeros((count, rank)),
            precisions=np.tile(np.eye(rank), (count, 1, 1)),
            log_noise=np.empty(count),
            seen=np.empty(count, np.intp),
        )
        height = max(_PIECE_CELLS // rows.shape[1], min(rank, _LEAST_ROWS))
        for fold, shape in enumerate(shapes):
            own = np.flatnonzero(positions % len(shapes) == fold)
            white = shape.loadings / np.sqrt(shape.noise)[:, None]
            for start in range(0, len(own), height):
                places = own[start : start + height]
                found._enter(places, rows[positions[places]], shape, white)
        return found

    def _enter(self, places: Index, cells: Array, shape: LowRankShape, white: Array) -> None:
        """Fill in some rows from their `cells`, which are overwritten."""
        (count, width), rank, size = cells.shape, white.shape[1], self.cells.shape[1]
        gross = max(np.fmax.reduce(cells, None), -np.fmin.reduce(cells, None)) > _MOST_PULL
        if gross:
            np.clip(cells, -FARTHEST, FARTHEST, out=cells)
        errors = cells - shape.mean
        errors *= shape.inverse_deviations
        precisions = np.tile(shape.factor_precision, (count, 1, 1))
        self.seen[places], self.log_noise[places] = width, shape.log_noise.sum()
        gaps = {
            row: np.flatnonzero(np.isnan(cells[row]))
            for row in np.flatnonzero(np.isnan(squared_lengths(errors))).tolist()
        }
        for row, holes in gaps.items():
            errors[row, holes], lost = 0, white.take(holes, axis=0)
            precisions[row] -= lost.T @ lost
            self.seen[places[row]] -= len(holes)
            self.log_noise[places[row]] -= shape.log_noise[holes].sum()
        reach = _MOST_PULL * np.sqrt(shape.variances / shape.noise) if gross else None
        pulls = (errors if reach is None else np.clip(errors, -reach, reach)) @ white
        factors = np.linalg.solve(precisions, pulls[..., None])[..., 0]
        errors -= factors @ white.T
        for row, holes in gaps.items():
            errors[row, holes] = 0
        if size:
            # Predicted without itself, a cell errs by more. Single precision halves the sorting.
            sizes = np.multiply(errors, shape.error_stretch, dtype=np.float32)
            np.abs(sizes, out=sizes)
            for row, holes in gaps.items():
                sizes[row, holes] = -1
            features = np.array([_largest(each, size) for each in sizes])
            listed = np.arange(count)[:, None], features
            self.features[places], self.cells[places] = features, cells[listed]
            for name in _OF_COLUMNS:
                getattr(self, name)[places] = getattr(shape, name)[features]
            self.errors[places], self.loadings[places, :, :rank] = errors[listed], white[features]
            errors[listed] = 0
        self.squares[places] = squared_lengths(errors) + squared_lengths(factors)
        self.pulls[places, :rank] = errors @ white - factors
        self.precisions[places, :rank, :rank] = precisions

    def condition(self, which: Index, aside: Mask | None, width: int) -> Conditioned:
        """See the listed cells of some rows of this `width`, as if those `aside` were gaps."""
        errors, loadings, noise = self.errors[which], self.loadings[which], self.noise[which]
        precisions, log_noise, left = self.precisions[which], self.log_noise[which], errors
        if aside is not None:
            left = np.where(aside, 0.0, errors)
            precisions -= (loadings * aside[..., None]).mT @ loadings
            log_noise -= np.sum(np.log(noise) * aside, axis=1)
        pulls = self.pulls[which] + (left[:, None] @ loadings)[:, 0]
        moves = np.linalg.solve(precisions, pulls[..., None])
        squares = self.squares[which] + squared_lengths(left) - np.vecdot(pulls, moves[..., 0])
        residuals = (errors - (loadings @ moves)[..., 0]) * np.sqrt(noise)
        stiffness = self.stiffness[which]
        excess = residuals / (noise * stiffness)
        if aside is not None:
            lacking = width / np.maximum(self.seen[which] - aside.sum(axis=1), 1)
            variances = noise + lacking[:, None] * self.doubt[which]
            stiffness = np.where(aside, 1 / np.minimum(variances, self.variances[which]), stiffness)
            excess = np.where(aside, residuals - self.cells[which], excess)
        log_dets = np.linalg.slogdet(precisions)[1] + log_noise
        return Conditioned(
            np.maximum(squares, 0)[None], log_dets[None], excess[None], stiffness[None]
        )


def _largest(sizes: np.ndarray, count: int) -> Index:
    """Give the increasing positions of the largest sizes, and of the first ones among equals."""
    least = np.partition(sizes, -count)[-count]
    found = np.flatnonzero(sizes >= least)
    if len(found) > count:
        found = np.sort(found[np.argsort(-sizes[found], kind="stable")[:count]])
    return found
