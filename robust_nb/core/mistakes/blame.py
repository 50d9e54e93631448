"""What a row's likeliest account says of each of its cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.low_rank import LowRankShape
from robust_nb.core.mistakes.accounts import ANYTHING, log_anything_cell
from robust_nb.core.mistakes.chances import Chances
from robust_nb.core.mistakes.changes import NO_READING, SWAPPED, UNNAMED
from robust_nb.core.mistakes.odds import Odds
from robust_nb.core.mistakes.written import Written

# Another cell is a rival for the blame if it is at least this likely to be the bad one.
RIVAL_CHANCE = 0.05
# The density is only roughly right far out, so log odds beyond this many grow as their logarithm.
# They level off at the second figure, where a float can still tell a probability from 1.
TRUSTED_LOG_ODDS, MOST_LOG_ODDS = 4.0, 30.0


@dataclass(frozen=True, eq=False)
class CellVerdicts:
    """What a population's boundary says of each cell of some rows, in the working space.

    Attributes
    ----------
    flagged : ndarray of bool
    expected, error : ndarray
        What the row's sound cells predict, and the scale of that prediction.
    deviation : ndarray
        The signed excess over it in that scale; 0 for a gap.
    probability : ndarray
        The chance that the cell is a mistake; NaN if the boundary gives none.
    change : ndarray of int
        For a flagged cell, the position of its mistake in `CHANGES`, or what stands in its place.
    rival : ndarray of bool
        The cells that could be the bad one in place of the row's worst.
    """

    flagged: Mask
    expected: Array
    error: Array
    deviation: Array
    probability: Array
    change: np.ndarray
    rival: Mask

    @classmethod
    def joined(
        cls, shape: tuple[int, ...], parts: list[tuple[Mask | slice, "CellVerdicts"]]
    ) -> "CellVerdicts":
        """Put together the verdicts on the rows of several populations, or of none."""
        if len(parts) == 1:
            return parts[0][1]
        kinds = (bool, float, float, float, float, np.int8, bool)
        arrays: list[Any] = [np.zeros(shape, kind) for kind in kinds]
        for own, part in parts:
            for array, values in zip(arrays, vars(part).values(), strict=True):
                array[own] = values
        return cls(*arrays)


def blame(
    odds: Odds, written: Written, chances: Chances, flagged: Mask, changes: Index
) -> CellVerdicts:
    """Describe every cell. Only the `flagged` are shown as bad, with their `changes`."""
    evidence, (count, width) = chances.evidence, flagged.shape
    listed, everyone = (evidence.rows, evidence.columns), np.arange(count)
    scene = odds.scene(written, everyone, chances.bad_cells(flagged.shape))
    predicted = scene.cells(everyone[:, None], np.arange(width))
    log_odds = log_anything_cell(scene.rows) - predicted.log_density(scene.rows)
    log_odds += odds.rates.table[odds.rates.kinds(np.arange(width)), ANYTHING]
    # The cells that were not weighed are no likelier to be bad than any that was.
    least = np.zeros(count)
    np.minimum.at(least, evidence.rows, chances.cell_log_odds)
    log_odds = np.fmin(log_odds, least[:, None])
    log_odds[np.isnan(scene.rows)] = -np.inf
    log_odds[listed] = chances.cell_log_odds
    change = np.full(flagged.shape, UNNAMED, dtype=np.int8)
    change[listed] = np.where(flagged[listed], changes, UNNAMED)
    change[(change == SWAPPED) & (np.count_nonzero(change == SWAPPED, axis=1) != 2)[:, None]] = (
        UNNAMED
    )
    change[flagged & (change == UNNAMED) & (written.rows.values == 0)] = NO_READING
    rival = (expit(log_odds) > RIVAL_CHANCE) & ~flagged
    # Only cells that are not set aside compete for the blame.
    alone = np.bincount(evidence.rows, evidence.aside, count) == 0
    rival &= (chances.mistaken & alone)[:, None]
    rival[everyone, log_odds.argmax(axis=1)] = False
    tempered = TRUSTED_LOG_ODDS * np.arcsinh(log_odds / TRUSTED_LOG_ODDS)
    expected = predicted.expected
    if isinstance(shape := odds.density.folds[0], LowRankShape):
        # A strange row's few factors can predict anything. Where they err by more than a column
        # varies, its mean is the better guess.
        trust = np.minimum(shape.variances / predicted.error**2, 1)
        expected = shape.mean + trust * (expected - shape.mean)
    return CellVerdicts(
        flagged,
        expected,
        predicted.error,
        np.nan_to_num((written.rows.working - expected) / predicted.error),
        expit(np.where(tempered > 0, MOST_LOG_ODDS * np.tanh(tempered / MOST_LOG_ODDS), log_odds)),
        change,
        rival,
    )
