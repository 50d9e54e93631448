"""Counting a table's mistakes by EM, which gives their rates."""

import numpy as np
from scipy.special import expit

from robust_nb._types import Mask
from robust_nb.core.mistakes.accounts import ANYTHING, NAMED, TAIL
from robust_nb.core.mistakes.chances import Chances
from robust_nb.core.mistakes.evidence import NO_PAIR, Evidence
from robust_nb.core.mistakes.rates import Exposure, Rates

# The most steps of EM. They end sooner once no log rate moves by the second figure.
RATE_STEPS, SETTLED = 12, 0.05
# Each mistake counts this much towards the rate of its kind. Where the density errs, mistakes and
# tails explain the same cells, and the tails then prevail. Counted fully, mistakes cost real tables
# three times the honest rows, and catch only 2% more of the slipped cells.
SUPPORT = 0.4
# A long tail is counted where it is e times as dense as a cell that fits, since other cells may not
# have been weighed. A quarter of it lies there. It counts as a third, so that in a Gaussian table
# each step lowers its rate; otherwise chance would keep up a tail that excuses any bad cell.
TAIL_FROM, TAIL_SEEN = 1.0, 1 / 3
# Where a column's noise has at most this many degrees of freedom, a fit explains the nearer cells
# of a tail, so less of it is seen. With this share, real spectra and skewed counts lose as few rows
# as they do if their noise is taken as known.
DOUBTED_FREEDOM, DOUBTED_SEEN = 20, 1 / 5
# A cell or a row is counted only if some other account is e times as dense as the honest one. The
# rest are most of a table, and would only add a constant share of each rate to itself.
COUNTED_FROM = 1.0
# Past this many cells, a mistake's prior is so small that the limit grows with their logarithm, by
# up to the second figure.
MANY_CELLS, MOST_GROWTH = 100_000, 1.5


def settled_rates(
    evidence: Evidence, rates: Rates, exposure: Exposure, among: Mask, tailed: Mask, freedom: float
) -> Rates:
    """Take steps of EM from some rates, counting the mistakes of the rows `among`.

    Only the `tailed` rows count towards the long tails. `freedom` is that of the columns' noise.
    """
    growth = np.log(max(exposure.total * len(exposure.cells) / MANY_CELLS, 1))
    rows, cells = _odd(evidence, COUNTED_FROM + min(growth, MOST_GROWTH))
    evidence, tailed = evidence.part(rows & among, cells), tailed[rows & among]
    accounts, pairs = evidence.accounts, evidence.pair != NO_PAIR
    # The tail is not counted where anything is much likelier, or a few far mistakes would pass for
    # one.
    seen = TAIL_SEEN + (DOUBTED_SEEN - TAIL_SEEN) * min(DOUBTED_FREEDOM / freedom, 1)
    tails = expit(2 * (accounts.tail - accounts.anything)) / seen
    tails *= (accounts.tail > accounts.fit + TAIL_FROM) & tailed[evidence.rows]
    # A factor that could not be named is no evidence for others like it.
    unproven, count = accounts.unproven, len(tails)
    named, unnamed = accounts.named[~unproven], accounts.named.cells[unproven]
    columns = np.r_[evidence.columns, evidence.columns, evidence.columns[named.cells]]
    kinds = np.r_[np.repeat([TAIL, ANYTHING], count), NAMED + named.changes]
    for _ in range(RATE_STEPS):
        found, before = Chances(evidence, rates), rates
        changes = found.of_named
        anything = found.of_anything + np.bincount(unnamed, changes[unproven], count)
        chances = [found.of_tail * tails, SUPPORT * anything, SUPPORT * changes[~unproven]]
        swaps = evidence.pair[pairs], found.swapped[pairs]
        rates = exposure.rates(columns, kinds, np.concatenate(chances), *swaps, expit(found.whole))
        if _is_settled(before, rates):
            break
    return rates


def _odd(evidence: Evidence, least: float) -> tuple[Mask, Mask]:
    """Mark the rows and the cells that are counted."""
    accounts = evidence.accounts
    other = accounts.anything.copy()
    np.maximum.at(other, accounts.named.cells, accounts.named.logs)
    cells = evidence.aside | (other > accounts.fit + least)
    cells |= accounts.tail > accounts.fit + TAIL_FROM
    rows = evidence.anything > evidence.honest + COUNTED_FROM
    rows[evidence.rows[cells]] = True
    return rows, cells


def _is_settled(before: Rates, after: Rates) -> bool:
    if not (
        np.array_equal(before.columns, after.columns) and np.array_equal(before.pairs, after.pairs)
    ):
        return False
    moves = after.table - before.table, after.swaps - before.swaps, after.row - before.row
    return bool(np.abs(np.concatenate(moves, axis=None)).max() < SETTLED)
