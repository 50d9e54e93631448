"""Which modes are contaminants, and which are populations or their subgroups.

A mode's *width* is its geometric mean deviation over that of the median row's mode. *Separation* is
defined in `separation.py`.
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

# A mode narrower than this may be a contaminant. Real populations are wider: the tightest growing
# areas of the olive oil table have 0.48, and the species of the iris and penguin tables more.
TIGHT = 0.4
# A mode with a smaller share of the rows counts as a population only if n_clusters requires it.
TINY_SHARE = 0.02
# With k clusters, a remote mode may be a contaminant if it holds under MINOR / k of the rows.
MINOR = 0.5
# A mode is remote if it is further from the others than those are from one another. The separation
# needed is clipped to this range, which is 8 to 16 deviations for modes of equal width.
REMOTE = (4.0, 8.0)


def suspects(modes: State, k: int | None, total: int) -> Index:
    """List the modes that may be junk and fit the budget, the most junk-like first."""
    widths, sizes, budget = modes.components.relative_widths, modes.sizes, modes.problem.budget
    # The modes come from a subsample of the `total` rows, in which a contaminant may be
    # overrepresented. So the budget gains three standard errors.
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
