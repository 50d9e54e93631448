"""Many like mistakes in one column, which would otherwise pass for a population of their own.

A density gives any sizeable group a component, so this test comes before it, and before the scales
are chosen. A group is a mistake if one named change lays it exactly over the other rows, or if it
holds one value that the rows' other cells contradict. Its size does not matter.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.caching import cached_property
from robust_nb.core.gaussian.gram import strips
from robust_nb.core.mistakes.changes import CLEAR_OF_ZERO, SCALINGS, WEIGHTS, true_values
from robust_nb.core.prepare.repeats import MANY_LEVELS, Repeats
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.robust_scale import center_and_spread, sorted_columns

# A column is examined if this many of its cells, and this share, lie three deviations out. A
# Gaussian column has a quarter of that share. Fewer like mistakes are left to the odds.
STRAY, LEAST_ROWS, LEAST_SHARE = 3.0, 5, 0.01
# Only the columns with the most such cells are examined, and each is predicted from a few others.
MOST_COLUMNS, PREDICTORS = 50, 5
# Those are sought among this many. The columns of a wider table have many like them.
MOST_COMPARED = 1_000
# A group lies this many errors of prediction from the other rows. A whole level needs less, and no
# valley, since its label says which rows belong to it.
DETACHED, LEVEL_DETACHED = 5.0, 3.0
# Between these multiples of the group's distance, the other rows are at most this share of its
# size.
NEARBY, OUTSIDERS = (0.35, 2.0), 0.15
# Rows with a mistake may truly differ from the others: in their centre by about this many errors,
# and in the log of their spread by about this much.
CENTRE_SLACK, SPREAD_SLACK = 0.1, 0.15
# The prior odds of a mistake, for a group that differs in one column alone; and the weight of a
# swap among the named changes.
PRIOR_ODDS, SWAP_WEIGHT = 10.0, 0.1
# An honest group's distance from the rest, and the log of its spread, are flat over these ranges:
# the first in multiples of that distance.
HONEST_SHIFTS, HONEST_SPREADS = 4.0, 2.0
# No other column sets the group apart by more than this many deviations, beyond chance. Rows
# without a reading are often a stretch of time, in which other columns may drift.
ALIKE, ALIKE_WITHOUT_READING = 1.0, 2.0
# Nor does it have gaps or heaps there in this much more of its rows.
LACKING = 0.4
# A value is contradicted if other columns explain this share of its column's variance, and predict
# something this many errors away, in the data's units.
EXPLAINED, CONTRADICTED = 0.75, 6.0
# It is also if it lies this many away, however it is predicted, and its rows lack no other cell:
# the zeros of a night or of an idle machine come in several columns at once.
REMOTE = 12.0
# A value in over this share of the rows, or beside fewer readings than this, is left to a note.
MOST_UNREAD, LEAST_READ = 0.25, 20


@dataclass(frozen=True, eq=False)
class _Mend:
    """The `values` that some `rows` of a column should have had. NaN is no reading.

    `fit` is their log likelihood over that of as many typical cells.
    """

    column: int
    rows: Mask
    values: Array
    log_odds: float
    fit: float = 0.0


def mended(values: Array, heaps: Repeats, levels: Index, trusted: Mask) -> Array:
    """Give rows in the data's units with such mistakes undone; `values` itself if it has none.

    `levels` holds a number for each row's label under ``by``.
    """
    # The oddest of more columns lies further out by chance, as the largest of Gaussian draws does.
    strictness = np.sqrt(np.log(max(values.shape[1], MOST_COLUMNS)) / np.log(MOST_COLUMNS))
    if values.shape[1] <= MOST_COMPARED:
        return _mended(values, heaps, levels, trusted, strictness)
    columns = _shortlist(values, heaps)
    own, heaps = values[:, columns], heaps[np.isin(heaps.columns, columns)]
    heaps = Repeats(np.searchsorted(columns, heaps.columns), heaps.values)
    if (found := _mended(own, heaps, levels, trusted[columns], strictness)) is own:
        return values
    values = values.copy()
    values[:, columns] = found
    return values


def _shortlist(values: Array, heaps: Repeats) -> Index:
    """Give the columns that will be examined, and an even choice of the others."""
    readings, levels = heaps.blank(values), np.zeros(len(values), np.intp)
    counts = [_Table(readings[:, strip], levels).stray_counts for strip in strips(values.shape)]
    suspects = _suspects(np.concatenate(counts), len(values))
    others = np.linspace(0, values.shape[1] - 1, MOST_COMPARED).astype(np.intp)
    return np.unique(np.r_[suspects, heaps.columns[:MOST_COLUMNS], others])


def _suspects(counts: Index, rows: int) -> Index:
    """Give the columns with enough stray cells."""
    order = np.argsort(-counts, kind="stable")[:MOST_COLUMNS]
    return order[counts[order] >= max(LEAST_ROWS, LEAST_SHARE * rows)]


def _mended(
    values: Array, heaps: Repeats, levels: Index, trusted: Mask, strictness: float
) -> Array:
    table = _Table(heaps.blank(values), levels, strictness)
    found = [
        mend
        for j in _suspects(table.stray_counts, len(values)).tolist()
        if not trusted[j] and len(np.unique(table.values[:, j])) >= MANY_LEVELS
        for mend in table.changed_groups(j)
    ]
    heaped = heaps.cells(values)
    for j, value in zip(heaps.columns[:MOST_COLUMNS], heaps.values, strict=False):
        rows = values[:, j] == value
        if not trusted[j] and table.contradicts(j, rows, value):
            found.append(_Mend(j, rows, np.full(len(rows), np.nan), np.inf))
    while found:
        trial = values.copy()
        for mend in found:
            trial[mend.rows, mend.column] = mend.values[mend.rows]
        scores = np.clip(table.scores_of(np.where(heaped, np.nan, trial)), -10, 10)
        lacking = np.isnan(values) | (heaped & ~np.isnan(trial))
        alike = [
            m for m in found if _is_alike(scores, m) and not _lack_together(lacking, m.rows).any()
        ]
        if len(alike) == len(found):
            return trial
        found = alike
    return values


def _lack_together(lacking: Mask, rows: Mask) -> Mask:
    """Mark the columns in which some rows mostly have a gap or a heap, and the others do not."""
    return np.asarray(lacking[rows].mean(axis=0) - lacking[~rows].mean(axis=0) > LACKING)


def _is_alike(scores: Array, mend: _Mend) -> bool:
    """Say whether a group's rows, with all mends made, are like the others in every column."""
    seen, scores = ~np.isnan(scores), np.nan_to_num(scores)
    inside, outside = (np.maximum(side @ seen.astype(float), 1) for side in (mend.rows, ~mend.rows))
    centre = ~mend.rows @ scores / outside
    spread = np.sqrt(np.maximum(~mend.rows @ scores**2 / outside - centre**2, 0))
    allowed = ALIKE if np.isfinite(mend.log_odds) else ALIKE_WITHOUT_READING
    allowed += np.sqrt(2 * np.log(20 * scores.shape[1]) / inside)
    apart = np.abs(mend.rows @ scores / inside - centre) > allowed * spread + 1e-9
    return not (apart & seen[mend.rows].any(axis=0)).any()


class _Table:
    """Columns as robust scores: of their logs if they are positive, so that a factor is a shift."""

    def __init__(self, values: Array, levels: Index, strictness: float = 1.0) -> None:
        self.values, self.levels, self.strictness = values, levels, strictness
        self.logged = np.fmin.reduce(values, initial=np.inf) > 0
        self.scaler = Scaler.fit(sorted_columns(self._bent(values)))
        self.scores = self.scores_of(values)
        self.strays = np.abs(self.scores) > STRAY

    def _bent(self, values: Array, columns: int | slice = slice(None)) -> Array:
        if not self.logged[columns].any():
            return values
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(values, out=values.copy(), where=self.logged[columns])

    def scores_of(self, values: Array, columns: int | slice = slice(None)) -> Array:
        """Score all columns, or other values of one."""
        scaler = Scaler(self.scaler.center[columns], self.scaler.scale[columns])
        return scaler(self._bent(values, columns))

    @property
    def stray_counts(self) -> Index:
        """The number of stray cells in each column."""
        return self.strays.sum(axis=0, dtype=np.int32)

    @cached_property
    def _predictors(self) -> tuple[Array, Array]:
        """The scores with 0 for a gap and no far cell, and their squares."""
        scores = np.clip(self.scores, -2 * STRAY, 2 * STRAY)
        scores[np.isnan(scores)] = 0
        return scores, np.square(scores)

    def _predict(self, j: int, odd: Mask) -> tuple[Array, Mask]:
        """Predict a column's scores without its `odd` rows, from columns that are not odd there.

        Also marks the rows that were fitted.
        """
        own, fitted = self.scores[:, j], ~odd & ~np.isnan(self.scores[:, j]) & ~self.strays[:, j]
        known = np.abs(self.scores[odd]) <= STRAY
        columns = np.setdiff1d(np.flatnonzero(known.mean(axis=0) > 0.5), j)
        (others, squares), count = self._predictors, np.count_nonzero(fitted)
        centred = np.where(fitted, own - own[fitted].sum() / max(count, 1), 0)
        (sums, links), sizes = np.array([fitted, centred]) @ others, fitted.astype(float) @ squares
        links = np.abs(links) / np.sqrt(np.maximum(sizes - sums**2 / max(count, 1), 0) + 1e-9)
        best = columns[np.argsort(-links[columns], kind="stable")[: min(PREDICTORS, count // 10)]]
        design = np.c_[np.ones(len(own)), others[:, best]]
        for _ in range(2):
            predicted = design @ np.linalg.lstsq(design[fitted], own[fitted])[0]
            middle, spread = center_and_spread((own - predicted)[fitted])
            fitted = fitted & (np.abs(own - predicted - middle) <= STRAY * spread + 1e-9)
        return predicted + middle, fitted

    def changed_groups(self, j: int) -> Iterator[_Mend]:
        """Give the groups of a column that a named change, or a swap, lays over the other rows."""
        predicted, fitted = self._predict(j, self.strays[:, j])
        excess, written = self.scores[:, j] - predicted, self.values[:, j]
        error = center_and_spread(excess[fitted])[1]
        # Half of a group lies this far out, and its errors are no smaller than the fitted rows'.
        least = (LEVEL_DETACHED if np.ptp(self.levels) else DETACHED) * error
        if 2 * np.count_nonzero(np.abs(excess) > least) < LEAST_ROWS:
            return
        shared = self.strays[self.strays[:, j]].mean(axis=0) > 0.5
        partners = np.setdiff1d(np.flatnonzero(shared), j)[:PREDICTORS]
        zero = np.median(np.abs(self.scores_of(np.zeros(1), j) - predicted))
        possible = (zero > CLEAR_OF_ZERO * error) | ~SCALINGS
        found, taken = [], np.zeros(len(written), dtype=bool)
        weights = np.r_[WEIGHTS * possible, [SWAP_WEIGHT] * len(partners)]
        # Only the rows that stand out can be brought nearer.
        odd = np.flatnonzero(np.abs(excess) > STRAY * error)
        tries = np.vstack([true_values(written[odd]).T, self.values[odd][:, partners].T])
        nearer = np.abs(self.scores_of(tries, j) - predicted[odd]) < np.abs(excess[odd]) / 2
        for i in np.flatnonzero((nearer.sum(axis=1) >= LEAST_ROWS) & (error * weights > 0)):
            swap = i - len(WEIGHTS)
            true = (
                self.values[:, partners[swap]]
                if swap >= 0
                else true_values(written, [int(i)])[:, 0]
            )
            rows, left = np.zeros_like(taken), self.scores_of(true, j) - predicted
            rows[odd] = nearer[i]
            rows, log_ratio = self._weigh(rows, excess, left)
            if (log_odds := np.log(PRIOR_ODDS * weights[i]) + log_ratio) > 0:
                fit = self._fit(j, rows, true, left / error)
                found.append(_Mend(j, rows, true, log_odds, fit))
        # Two changes can give a group the same centre, as pounds and °F do near 170.
        for mend in sorted(found, key=lambda mend: -mend.log_odds - mend.fit):
            if not (taken & mend.rows).any():
                taken |= mend.rows
                yield mend

    def _fit(self, j: int, rows: Mask, values: Array, errors: Array) -> float:
        """Give the `fit` of some rows' new `values`, which leave these `errors`."""
        old, new = (
            center_and_spread(self.scores_of(v[rows], j))[1] for v in (self.values[:, j], values)
        )
        squares = np.minimum((errors[rows] - np.median(errors[rows])) ** 2, STRAY**2)
        return float(np.sum(np.log(new / old if old * new > 0 else 1) + (1 - squares) / 2))

    def _weigh(self, rows: Mask, excess: Array, left: Array) -> tuple[Mask, float]:
        """Compare what is `left` of some rows' `excess` after a change with the others' excess.

        Gives the rows, widened to whole levels if they are most of those, and the log of how much
        likelier their centre and spread are under the change than for an honest group.
        """
        seen, detached, between = ~np.isnan(excess), DETACHED, 0.0
        levels = np.unique(self.levels[rows])
        whole = np.isin(self.levels, levels) & seen
        if 2 * np.count_nonzero(rows) > np.count_nonzero(whole):
            others = np.setdiff1d(self.levels[seen], levels)
            # Beside one other level, nothing says how far honest levels lie apart.
            if len(others) < 2:
                return rows, -np.inf
            centres = [np.median(excess[seen & (self.levels == i)]) for i in others[:MOST_COLUMNS]]
            rows, detached = whole & ~np.isnan(left), LEVEL_DETACHED
            between = float(np.std(centres, ddof=1))
        rest, count = seen & ~rows, np.count_nonzero(rows)
        if np.count_nonzero(rest) <= count:
            return rows, -np.inf
        (middle, error), (centre, spread) = map(center_and_spread, (excess[rest], left[rows]))
        shift = np.median(excess[rows] - middle)
        if not (
            abs(shift) > self.strictness * detached * max(error, between) and error * spread > 0
        ):
            return rows, -np.inf
        # Any stretch of a long tail is some factor away, but it has no valley and no end.
        places = (excess[rest] - middle) / shift
        nearby = np.count_nonzero((places > NEARBY[0]) & (places < NEARBY[1]))
        if detached == DETACHED and nearby > OUTSIDERS * count:
            return rows, -np.inf
        # A median has pi / 2 of a mean's variance, and the log of a range of quartiles 1.36 / n.
        chance = 1 / count + 1 / np.count_nonzero(rest)
        variances = np.array(
            [
                error**2 * (CENTRE_SLACK**2 + np.pi / 2 * chance) + between**2,
                SPREAD_SLACK**2 + 1.36 * chance,
            ]
        )
        misses = np.array([centre - middle, np.log(spread / error)])
        mistaken = -np.sum(misses**2 / variances + np.log(2 * np.pi * variances)) / 2
        return rows, float(mistaken + np.log(HONEST_SHIFTS * abs(shift) * HONEST_SPREADS))

    def contradicts(self, j: int, rows: Mask, value: float) -> bool:
        """Say whether the other cells of the `rows` that hold a heap rule its `value` out."""
        if (
            not 0 < rows.mean() < MOST_UNREAD
            or np.count_nonzero(~np.isnan(self.scores[:, j])) < LEAST_READ
        ):
            return False
        # A value that is usual in its levels is theirs.
        if 2 * np.count_nonzero(rows) > np.count_nonzero(np.isin(self.levels, self.levels[rows])):
            return False
        predicted, _ = self._predict(j, rows)
        seen = ~np.isnan(self.scores[:, j])
        error = center_and_spread((self.scores[:, j] - predicted)[seen])[1]
        explained = error**2 <= (1 - EXPLAINED) * center_and_spread(self.scores[seen, j])[1] ** 2
        alone = (
            np.count_nonzero(_lack_together(np.isnan(self.scores), rows)) == 1 < len(self.logged)
        )
        needed = CONTRADICTED if explained else REMOTE if alone else np.inf
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            usual = self.scaler.center[j] + self.scaler.scale[j] * predicted[rows]
            away = 1 - value / np.exp(usual) if self.logged[j] else usual - value
            return bool(np.median(np.abs(away)) > needed * error * self.scaler.scale[j])
