"""Decide which of the separated groups are junk."""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.mixture.em import State
from robust_nb.core.mixture.limits import (
    FAR_TIGHTER,
    MINOR,
    TIGHTER,
    TINY_SHARE,
    WELL_SEPARATED,
)
from robust_nb.core.mixture.separation import components_apart, separation, stands_out
from robust_nb.core.mixture.survey import relative_widths


def choose_spares(groups: State, k: int | None, total: int) -> Index:
    """List the groups to set aside, the most junk-like first.

    Far tighter groups and tiny ones always go. Others go only while more than `k` remain, the
    tight before the light: weight alone would keep a 10% clump and drop a 5% population.
    """
    widths = relative_widths(groups.parts)
    n = groups.problem.shape[0]
    sizes = _sizes(groups)
    budget = groups.problem.budget
    # In a sample of the `total` rows, a clump may exceed its share by two deviations.
    budget += 2 * np.sqrt(budget * (1 - budget) * (1 / n - 1 / total))
    real = set(range(len(sizes)))
    surplus = len(real) - k if k else 0
    spares: list[int] = []
    for j in np.lexsort((sizes, widths >= TIGHTER, widths >= FAR_TIGHTER)).tolist():
        tight = widths[j] < FAR_TIGHTER
        unwanted = tight or sizes[j] < TINY_SHARE or surplus > 0
        if not unwanted or round(sizes[[*spares, j]].sum(), 12) > budget or len(real) == 1:
            continue
        # A group that is too near another to go will be merged with it.
        surplus -= 1
        others = [i for i in real - {j} if widths[i] >= FAR_TIGHTER]
        if (tight and stands_out(groups, j)) or all(_clear_of(groups, i, j) for i in others):
            spares.append(j)
            real.remove(j)
    return np.array(spares, dtype=np.intp)


def minor_group(groups: State, spares: Index, k: int) -> int | None:
    """Name the lightest real group, if it is small and clear enough to be set aside too."""
    sizes = _sizes(groups)
    lightest, *others = (j for j in np.argsort(sizes).tolist() if j not in spares)
    affordable = sizes[[*spares, lightest]].sum() <= groups.problem.budget
    if not others or not affordable or sizes[lightest] >= MINOR / k:
        return None
    return int(lightest) if all(_clear_of(groups, i, lightest) for i in others) else None


def _sizes(groups: State) -> Array:
    return np.bincount(groups.labels + 1, minlength=len(groups.parts) + 1)[1:] / len(groups.labels)


def _clear_of(groups: State, i: int, j: int) -> bool:
    return separation(groups.parts, i, j) > WELL_SEPARATED and components_apart(groups, i, j)
