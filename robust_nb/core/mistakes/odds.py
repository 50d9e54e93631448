"""The frozen odds of one population, and the search for each row's likeliest account."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.density.density import Density, within_reach
from robust_nb.core.density.shortlist import Shortlist
from robust_nb.core.mistakes.accounts import WEIGHED_CELLS, Scene, ShortScene
from robust_nb.core.mistakes.chances import Chances
from robust_nb.core.mistakes.evidence import Evidence
from robust_nb.core.mistakes.rarity import Rarity
from robust_nb.core.mistakes.rates import Rates
from robust_nb.core.mistakes.written import Written

# A row is searched for several bad cells while some account has these log odds.
SUSPECT = -2.0
# Bad cells hide one another, so the search sets aside this many more that gain nothing. After as
# many single cells it takes half as many again at each step, so that a long bad stretch costs few.
PATIENCE = 3
# A step also gains if it leaves less than this share of the row's excess squared distance.
PROGRESS = 0.9
# Several bad cells must explain a row this much better, in logs, than any one does.
MARGIN = np.log(3)
# Bad cells that agree can outvote a good one. So a second search starts without all cells this
# many deviations from their column's centre, or only the zeros among them if those are several.
STRAY = 3.5
# A row with more bad cells than this share, and than two, is strange as a whole. The search also
# ends at the second figure, since a step costs the cube of their number.
MOST_BLAMED, MOST_SEARCHED = 0.5, 256
# Steps enough to get there.
MOST_STEPS = 15
# A wide row is searched among this many of its worst cells.
SHORTLIST = 3 * MOST_SEARCHED // 2

# Gives the scene of the rows at some positions, with some cells set aside.
See = Callable[[Index, Mask | None], Scene]


@dataclass(frozen=True, eq=False)
class Odds:
    """The density of the honest rows, the rates of mistakes, and what ranks ordinary rows.

    `size` is the number of cells in the table that they were learnt from.
    """

    density: Density
    rates: Rates
    size: int
    rarity: Rarity | None = None

    def ranked(self, log_odds: Array, written: Written) -> Array:
        """Give some rows' log odds with their rarity, if there is any."""
        return self.rarity.raised(log_odds, written.rows.straight) if self.rarity else log_odds

    def scene(self, written: Written, positions: Index, aside: Mask | None = None) -> Scene:
        """See some of the written rows, without some of their cells."""
        rows = written.rows.working
        rows = rows if len(positions) == len(rows) else rows[positions]
        return Scene(self.density, written, positions, within_reach(rows), aside)

    def weigh(
        self,
        written: Written,
        settled: Mask | bool = False,
        cells: int = WEIGHED_CELLS,
        scene: Scene | None = None,
    ) -> Chances:
        """Find the likeliest account of each row. The `settled` ones get at most one bad cell.

        So many of each row's worst `cells` are weighed. The `scene` of all rows may be known.
        """
        count, width = written.rows.working.shape
        see: See = partial(self.scene, written)
        if self.density.is_low_rank and width > SHORTLIST:
            listed = Shortlist.of(self.density, written.rows.working, np.arange(count), SHORTLIST)
            see = partial(ShortScene, self.density, written, listed)
        scene = scene or see(np.arange(count), None)
        first = Chances(Evidence.of(scene, *scene.worst(cells), self.size), self.rates)
        suspect = _is_suspect(first) & np.logical_not(settled)
        if not len(suspects := np.flatnonzero(suspect)):
            return first
        most = np.clip(MOST_BLAMED * scene.seen, 2, MOST_SEARCHED)
        search = _Search(see, self, first, most, cells)
        search.run(suspects, _next_cells(scene, first, 1, suspect)[suspects], False)
        strays = np.abs(scene.rows[suspects]) > STRAY
        rows, columns = np.nonzero(zeros := strays.copy())
        cell = suspects[rows], scene.features(suspects[rows], columns)
        zeros[rows, columns] = written.rows.cells(*cell) == 0
        strays = np.where(np.count_nonzero(zeros, axis=1, keepdims=True) > 1, zeros, strays)
        several = np.count_nonzero(strays, axis=1) > 1
        search.run(suspects[several], strays[several], True)
        return first if search.evidence is first.evidence else Chances(search.evidence, self.rates)


class _Search:
    """The best evidence so far on each row, and the density that other evidence must beat."""

    def __init__(self, see: See, odds: Odds, first: Chances, most: Array, cells: int) -> None:
        self.see, self.odds, self.most, self.cells = see, odds, most, cells
        self.evidence, self.mark = first.evidence, first.log_density + MARGIN

    def run(self, rows: Index, aside: Mask, guessed: bool) -> None:
        """Set more and more cells of some rows aside, while that may explain them better.

        If the first ones are only `guessed`, those of them that prove honest are put back.
        """
        waited, step = np.zeros(len(rows), dtype=np.intp), 0
        going, squares = np.ones(len(rows), dtype=bool), np.zeros(len(rows))
        while (going := going & (np.count_nonzero(aside, axis=1) <= self.most[rows])).any():
            rows, aside, waited, step = rows[going], aside[going], waited[going], step + 1
            count = 1 if step < PATIENCE else int(1.5 ** (step - 1))
            scene = self.see(rows, aside)
            evidence = Evidence.of(scene, *scene.worst(max(count, self.cells)), self.odds.size)
            chances = Chances(evidence, self.odds.rates)
            better = chances.log_density > self.mark[rows]
            self.evidence = self.evidence.revised(rows, evidence, better)
            self.mark[rows[better]] = chances.log_density[better] + MARGIN
            before, squares = (
                squares[going],
                scene.conditioned.squares[0] / scene.density.stretch - scene.seen,
            )
            waited = np.where(
                better | ((squares > 0) & (squares < PROGRESS * before)), 0, waited + 1
            )
            suspect, honest = _is_suspect(chances), evidence.aside & chances.fits_alone
            # Only once the rest of a row is ordinary can it clear a cell that was wrongly taken.
            back = honest & np.logical_or(~suspect, guessed and step == 1)[evidence.rows]
            returning = np.bincount(evidence.rows, back, len(rows))
            # The other half of a swapped pair may be only mildly odd.
            more = _next_cells(scene, chances, count, suspect | ((step == 1) & (not guessed)))
            back &= (more.sum(axis=1) == 0)[evidence.rows] | guessed
            aside = aside | more
            own = evidence.rows[back]
            aside[own, scene.columns(own, evidence.columns[back])] = False
            going = (
                (waited < PATIENCE)
                & (step < MOST_STEPS)
                & (more.any(axis=1) | ((returning > 0) & (aside.sum(axis=1) > 1)))
            )


def _is_suspect(chances: Chances) -> Mask:
    """Mark the rows that are odd in the cells that they have left."""
    evidence, suspect = chances.evidence, chances.whole > SUSPECT
    suspect[evidence.rows[(chances.oddness > SUSPECT) & ~evidence.aside]] = True
    return suspect


def _next_cells(scene: Scene, chances: Chances, count: int, wanted: Mask) -> Mask:
    """Mark the oddest cell that `wanted` rows have left, and up to `count` that are suspect."""
    evidence, oddness = chances.evidence, chances.oddness
    order = np.flatnonzero(wanted[evidence.rows] & ~evidence.aside)
    order = order[np.lexsort((-oddness[order], evidence.rows[order]))]
    rows = evidence.rows[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    chosen = order[(ranks == 0) | ((ranks < count) & (oddness[order] > SUSPECT))]
    cells, rows = np.zeros(scene.rows.shape, dtype=bool), evidence.rows[chosen]
    cells[rows, scene.columns(rows, evidence.columns[chosen])] = True
    return cells
