"""Exact linear relations in a sample with gaps, each shown by the rows that have its columns."""

from dataclasses import dataclass, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.gaps import observed_moments
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.core.precision import EXACT_RELATION, VARIANCE_FLOOR
from robust_nb.rows.moments import Span

# Any k rows obey a relation among k columns, and a few more may if the values are coarse.
SPARE_ROWS = 8
# Without enough complete rows, the search starts from the columns that the others explain best:
# at most this many, which have less than this share of their variance left.
MOST_SUSPECTS, SUSPECT_SHARE = 40, 0.25
# Each is tried with its closest partners, in sets of these sizes.
SET_SIZES = (2, 3, 5, 8, 16, 32)
# Rows a column that propose a relation. All rows must then obey it.
_PROPOSING_ROWS = 10


@dataclass(frozen=True, eq=False)
class Relations:
    """Rows obey ``row / spread @ normals == offsets``. The normals are orthonormal."""

    spread: Array
    normals: Array
    offsets: Array

    @classmethod
    def none(cls, width: int) -> "Relations":
        """Make those of a table that has none."""
        return cls(np.ones(width), np.empty((width, 0)), np.empty(0))

    def imposed_on(self, gaussian: DenseGaussian) -> DenseGaussian:
        """Condition a Gaussian on the relations, which keeps any others that it obeys."""
        if not len(self.offsets):
            return gaussian
        # Through a root, since a difference of covariances may not be positive semi-definite.
        spread = np.sqrt(gaussian.column_variances + VARIANCE_FLOOR)
        values, axes = np.linalg.eigh(gaussian.covariance / np.outer(spread, spread))
        root = (axes * np.sqrt(values.clip(0))).T * spread
        normals = self.normals / self.spread[:, None]
        # The floor's rows let a Gaussian that has no variance across the plane move onto it.
        jittered = np.vstack([root, np.diag(np.sqrt(VARIANCE_FLOOR) * self.spread)])
        slopes = np.linalg.lstsq(jittered @ normals, jittered)[0]
        root -= root @ normals @ slopes
        mean = gaussian.mean - (gaussian.mean @ normals - self.offsets) @ slopes
        return replace(gaussian, mean=mean, covariance=root.T @ root)


def find_relations(sample: Array, missing: Mask, guide: DenseGaussian, span: Span) -> Relations:
    """Find the relations that no row breaches, and that fill no gap outside the `span`.

    The `guide`, a rough fit, says where to look.
    """
    variances = observed_moments(sample, missing)[1]
    spread, varying = (
        np.sqrt(variances + VARIANCE_FLOOR),
        np.flatnonzero(variances > VARIANCE_FLOOR),
    )
    found: list[Array] = []

    def shared(columns: Index, most: int | None = None) -> Array:
        rows = np.flatnonzero(~missing[:, columns].any(axis=1))[:most]
        return sample[np.ix_(rows, columns)] / spread[columns]

    def search(columns: Index) -> bool:
        """Note the relations among some columns, and say whether they can have no other."""
        rows = shared(columns, _PROPOSING_ROWS * len(columns) + SPARE_ROWS)
        if len(rows) < len(columns) + SPARE_ROWS:
            return False
        # A list, since every proposal is to be tried.
        return all([confirm(columns[terms]) for terms in _supports(_null_space(rows))])

    def confirm(columns: Index) -> bool:
        rows = shared(columns)
        null = _null_space(rows)
        supports = _supports(null)
        if len(null) == 1 and supports[0].all():
            weights, offset = null[0] / spread[columns], rows.mean(axis=0) @ null[0]
            if _is_within_reach(sample[:, columns], weights, offset, span, columns):
                found.append(np.zeros(len(spread) + 1))
                found[-1][columns], found[-1][-1] = null[0], offset
            return True
        # Fewer columns are shared by more rows, and the relation must hold in those too.
        return bool(len(null)) and all([confirm(columns[terms]) for terms in supports])

    if len(varying) > 1 and not search(varying):
        for columns in suspect_sets(guide, varying):
            search(columns)
    if not found:
        return Relations.none(len(spread))
    left, sizes, right = np.linalg.svd(np.array(found)[:, :-1], full_matrices=False)
    # A relation found twice differs from itself by rounding, which is no further relation.
    real = sizes > 100 * EXACT_RELATION
    return Relations(spread, right[real].T, (np.array(found)[:, -1] @ left)[real] / sizes[real])


def _is_within_reach(
    cells: Array, weights: Array, offset: float, span: Span, columns: Index
) -> bool:
    """Say whether each row with gaps could obey a relation, with cells from within their span."""
    missing = np.isnan(cells)
    ends = np.sort([span.low[columns] * weights, span.high[columns] * weights], axis=0)
    owed = offset - np.where(missing, 0, cells) @ weights
    possible = (missing @ ends[0] <= owed) & (owed <= missing @ ends[1])
    return bool(possible[missing.any(axis=1)].all())


def suspect_sets(guide: DenseGaussian, varying: Index) -> list[Index]:
    """Give the sets of `varying` columns in which a relation may hold, the smallest first."""
    precision = guide.precision[np.ix_(varying, varying)]
    variances = guide.column_variances[varying] + VARIANCE_FLOOR
    unexplained = 1 / (np.diag(precision) * variances)
    sets: set[tuple[int, ...]] = set()
    for j in np.argsort(unexplained)[:MOST_SUSPECTS]:
        if unexplained[j] < SUSPECT_SHARE:
            partners = varying[np.argsort(-np.abs(precision[j]) / np.sqrt(np.diag(precision)))]
            sets |= {tuple(sorted(partners[:size].tolist())) for size in SET_SIZES}
    return [np.array(each) for each in sorted(sets, key=lambda each: (len(each), each))]


def _null_space(rows: Array) -> Array:
    """Give, one to a row, the directions in which rows vary by less than the variance floor."""
    centred = rows - rows.mean(axis=0)
    values, vectors = np.linalg.eigh(centred.T @ centred / len(rows))
    return vectors.T[values < VARIANCE_FLOOR]


def _supports(basis: Array) -> Mask:
    """Mark the columns of each relation, in the echelon form that parts them from one another."""
    basis = basis.copy()
    for i in range(len(basis)):
        pivot = np.abs(basis[i]).argmax()
        row = basis[i] / basis[i, pivot]
        basis -= np.outer(basis[:, pivot], row)
        basis[i] = row
    return np.abs(basis) > EXACT_RELATION
