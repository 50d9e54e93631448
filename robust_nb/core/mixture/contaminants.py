"""Telling contaminants of junk from populations and their subgroups, among the modes.

*Width* is relative to that of the median row's mode. For *separation* see that module.
"""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.mixture.em import State
from robust_nb.core.mixture.separation import (
    WELL_SEPARATED,
    components_apart,
    separations,
    stands_out,
)

# A mode of less than this width is suspect. The tightest growing areas of the olive oil table
# have 0.48, and the species of the iris and penguin tables more.
TIGHT = 0.4
# A mode with less than this share of the rows is no population, unless the count needs it.
TINY_SHARE = 0.02
# A mode with less than this part of an even share, 1/k, is suspect if it is remote.
MINOR = 0.5
# A mode is remote if it is further from the others than those are from one another. The
# separation that this takes is held between 8 and 16 deviations of equally wide modes.
REMOTE = (4.0, 8.0)


def suspects(modes: State, k: int | None, total: int) -> Index:
    """List the modes that may be junk and fit the budget, the most junk-like first."""
    widths, sizes, budget = modes.components.relative_widths, modes.sizes, modes.problem.budget
    # In a sample of the `total` rows, a contaminant may exceed its share by three deviations.
    budget += 3 * np.sqrt(budget * (1 - budget) * (1 / len(modes.problem) - 1 / total))
    apart, tight = separations(modes.components), widths < TIGHT
    others, found = ~tight & (sizes >= TINY_SHARE), list[int]()
    for j in np.lexsort((sizes, ~tight))[:-1].tolist():
        rivals = np.flatnonzero(others & (np.arange(len(modes)) != j))
        nearest = apart[j, rivals].min(initial=np.inf)
        divided = all(components_apart(modes, i, j) for i in rivals.tolist())
        if tight[j]:
            suspect = (divided and nearest > WELL_SEPARATED) or stands_out(modes, j)
        elif sizes[j] < TINY_SHARE:
            suspect = divided and nearest > REMOTE[0]
        else:
            unwanted = k is not None and (len(rivals) >= k or sizes[j] < MINOR / k)
            suspect = unwanted and divided and nearest > _remote(apart[np.ix_(rivals, rivals)])
        if suspect and round(sizes[[*found, j]].sum(), 12) <= budget:
            found.append(j)
            others[j] = False
    return np.array(found, dtype=np.intp)


def _remote(among: Array) -> float:
    return float(np.clip(among.max(initial=0), *REMOTE))
