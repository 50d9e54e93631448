"""The verdict on each cell in the user's units and features, and the likely cause of a bad one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries
from robust_nb.core.caching import cached_property
from robust_nb.core.levels import NO_LEVEL
from robust_nb.core.mistakes.blame import CellVerdicts
from robust_nb.core.mistakes.changes import (
    IN_EPISODE,
    SWAPPED,
    UNNAMED,
    mistake_names,
    rounds,
    undo,
)
from robust_nb.core.mistakes.written import Written
from robust_nb.core.prepare.preparation import Preparation, Prepared

NO_FEATURE = -1
# Chances from this one on tie. Between two sure mistakes they differ only by noise.
SURE = 0.99


@dataclass(frozen=True, eq=False)
class Leading:
    """The worst cell of each of some rows.

    Attributes
    ----------
    feature, rival : ndarray of int
        The cell's feature; and that of the cell which could be the bad one instead, or with which
        it was swapped, or `NO_FEATURE`.
    flagged : ndarray of int
        How many of the row's cells are flagged.
    change, level : ndarray of int
        As in `Cells`.
    """

    feature: Index
    observed: Array
    expected: Array
    flagged: Index
    change: Index
    rival: Index
    level: Index


class Cells:
    """The cells of some rows of the user's matrix, each against its row's unflagged cells.

    Infinite cells and those that hold no reading are flagged. In the `vouched` rows, which the
    user kept, nothing else is. In a trusted column nothing is.

    `level` is, for a row whose label under ``by`` is likelier to be wrong than any cell, the
    position of its likeliest level; and `NO_LEVEL` for the others.
    """

    def __init__(
        self,
        preparation: Preparation,
        boundaries: Boundaries,
        block: Array,
        context: Array,
        vouched: Mask | bool = False,
    ) -> None:
        self._preparation, self._block = preparation, block
        self._observed = preparation.select(block)
        self._no_reading, self._infinite = preparation.no_reading(block), np.isinf(block)
        self._unusable = (self._no_reading | self._infinite)[:, preparation.used]
        usable = np.where(self._infinite, np.nan, block) if self._infinite.any() else block
        self._rows = preparation(usable, context)
        self._found = found = _with_episodes(preparation, boundaries, self._rows)
        self.level = np.full(len(block), NO_LEVEL)
        if boundaries.levels:
            self.level = boundaries.judge(preparation, self._rows).level
        excused = np.broadcast_to(vouched, len(block)) | (self.level != NO_LEVEL)
        found.flagged[excused], found.rival[excused], found.change[excused] = False, False, UNNAMED
        found.probability[excused] *= 0
        self._flagged = (found.flagged | self._unusable) & ~preparation.trusted
        rows, columns = cell = np.nonzero(self._unusable)
        observed = preparation.transforms.unroll(self._observed)[cell]
        excess = (
            Written(preparation, self._rows).place(rows, columns, observed)[0]
            - found.expected[cell]
        )
        found.deviation[cell] = np.where(np.isinf(observed), observed, excess / found.error[cell])
        found.deviation[np.isnan(self._observed)] = np.nan

    @cached_property
    def flagged(self) -> Mask:
        """The bad cells."""
        flagged = self._preparation.spread_out(self._flagged, fill=False)
        flagged |= self._no_reading | self._infinite
        flagged[:, self._preparation.declared.trusted] = False
        return flagged

    @property
    def probability(self) -> Array:
        """The chance that a cell is a mistake. NaN for a gap, or if the fit gives none."""
        chances = self._preparation.spread_out(self._found.probability)
        chances[np.isnan(self._block)] = np.nan
        chances[self.flagged & (self._no_reading | self._infinite)] = 1
        return chances

    @property
    def coded(self) -> Mask:
        """Those of the bad cells that hold no reading, such as a missing-value code."""
        return self._no_reading & self.flagged

    @property
    def expected(self) -> Array:
        """What each cell's row predicts for it."""
        return self._preparation.spread_out(
            self._preparation.restore(self._found.expected, self._rows)
        )

    @property
    def deviation(self) -> Array:
        """The signed excess over `expected`, on the column's scale. NaN for a gap."""
        spread = self._preparation.spread_out(self._found.deviation)
        np.copyto(spread, self._block, where=self._infinite)
        return spread

    @cached_property
    def change(self) -> Index:
        """A flagged cell's named mistake: a position in `CHANGES`, or what stands in its place."""
        return self._preparation.spread_out(self._found.change, fill=np.int8(UNNAMED))

    @property
    def undone(self) -> Array:
        """For a cell with a named mistake, its value without it; otherwise NaN."""
        values, named, swapped = (
            np.full(self._block.shape, np.nan),
            self.change >= 0,
            self.change == SWAPPED,
        )
        values[named] = undo(self._block[named], self.change[named])
        values[swapped] = self._block[swapped].reshape(-1, 2)[:, ::-1].ravel()
        return values

    @property
    def in_episode(self) -> Mask:
        """The flagged cells that only an episode accounts for."""
        return self.change <= IN_EPISODE

    @property
    def converted(self) -> Mask:
        """Where `undone` converts a unit, and so gives more digits than were measured."""
        return rounds(self.change)

    @property
    def slip_names(self) -> np.ndarray:
        """Each cell's named mistake or kind of episode, in words; empty if it has none."""
        return mistake_names(self.change)

    @cached_property
    def rivals(self) -> Mask:
        """The cells that could be the bad one in place of their row's worst."""
        return self._preparation.spread_out(self._found.rival, fill=False)

    @property
    def leading_feature(self) -> Index:
        """The feature of each row's worst cell: a flagged one if there is any."""
        flagged, chances = self.flagged, self._preparation.spread_out(self._found.probability)
        sizes = np.fmax(np.abs(self.deviation), -1.0)
        # Where the fit gives chances they decide, and the deviation only between tied ones.
        lesser = chances < np.minimum(np.fmax.reduce(chances, axis=1, keepdims=True), SURE)
        sizes[lesser & ~(self._no_reading | self._infinite) & ~np.isnan(self._block)] = -0.5
        sizes[flagged.any(axis=1, keepdims=True) & ~flagged] = -2
        if self._no_reading.any():
            # A code is never why a row is rejected, so any other bad cell comes first.
            coded = self.coded
            sizes[coded & (flagged & ~coded).any(axis=1, keepdims=True)] = -1
        return sizes.argmax(axis=1)

    def leading(self) -> Leading:
        """Describe each row's worst cell."""
        flagged = self.flagged
        cell = np.arange(len(flagged)), self.leading_feature
        others = np.where(
            self.change[cell][:, None] == SWAPPED, self.change == SWAPPED, self.rivals
        )
        others[cell] = False
        rival = np.where(others.any(axis=1), others.argmax(axis=1), NO_FEATURE)
        found = (
            self._block[cell],
            self.expected[cell],
            flagged.sum(axis=1),
            self.change[cell].astype(np.intp),
        )
        return Leading(cell[1], *found, rival, self.level)


def _assessed(preparation: Preparation, boundaries: Boundaries, rows: Prepared) -> CellVerdicts:
    parts = boundaries.parts(preparation, rows)
    return CellVerdicts.joined(
        rows.working.shape, [(own, j.assess(part)) for j, own, part in parts]
    )


def _with_episodes(
    preparation: Preparation, boundaries: Boundaries, rows: Prepared
) -> CellVerdicts:
    """Judge the cells of episodes by their series, and the rest of their rows without them."""
    episodes = boundaries.episodes
    own, columns, entries = episodes.find(rows.values, preparation.used, rows.context)
    if not len(own):
        return _assessed(preparation, boundaries, rows)
    cell, gaps = (own, columns), np.zeros(rows.working.shape, dtype=bool)
    gaps[cell] = True
    found = _assessed(preparation, boundaries, rows.without(gaps))
    # A decimal point that slips makes a spike too, and undoing it beats any prediction.
    alone = _assessed(preparation, boundaries, rows[own])
    named = alone.change[np.arange(len(own)), columns]
    paired = ((alone.change == SWAPPED) & gaps[own]).sum(axis=1) == 2
    keeps = (named >= 0) | ((named == SWAPPED) & paired)
    found.change[cell] = np.where(keeps, named, IN_EPISODE - episodes.kind[entries])
    expected = np.full(rows.values.shape, np.nan)
    expected[cell] = episodes.expected[entries]
    expected = preparation.transforms.unroll(expected)[cell]
    placed = Written(preparation, rows).place(own, columns, expected)[0]
    found.expected[cell] = np.where(np.isnan(placed), found.expected[cell], placed)
    found.flagged[cell], found.rival[cell] = True, False
    found.deviation[cell] = episodes.deviation[entries]
    found.probability[cell] = expit(episodes.log_odds[entries])
    return found
