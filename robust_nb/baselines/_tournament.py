"""A Scheffé tournament among spherical Gaussians whose means lie on a grid.

Of two such Gaussians, one has the greater density on its own side of their bisecting plane. The
match goes to the one whose probability of that side is nearer the share of rows on it. By symmetry
that is the one with most rows on its side, whatever the common variance. It wins by the distance
from the plane to the median row.

The candidate whose worst defeat is narrowest wins the tournament. A median errs by O(eps) along
every direction, so the candidate nearest the truth loses no match by more, and beats any that is
much further away by more.
"""

import numpy as np
from scipy.special import ndtri

from robust_nb._types import Array, Index
from robust_nb.baselines._arrays import Fit, SizeLimitError, column_medians, standardised

# Grid points each side of the centre. With 4 features that makes 7^4 = 2,401 candidates and
# 2.9 million matches; a fifth would make 141 million.
REACH = 3
MAX_FEATURES = 4
# Rows times the directions between candidates: about five seconds.
MAX_PROJECTIONS = 500_000_000
DIRECTIONS_AT_ONCE = 64


def winner(x: Array, eps: float) -> Fit:
    """Give the mean of the candidate whose worst defeat is narrowest."""
    n, d = x.shape
    if d > MAX_FEATURES or n * (4 * REACH + 1) ** d > MAX_PROJECTIONS:
        raise SizeLimitError(
            f"The tournament needs {2 * REACH + 1}^d candidates, so it takes at most "
            f"{MAX_FEATURES} features and {MAX_PROJECTIONS:,} / {4 * REACH + 1}^d rows, but data "
            f"has {n} rows and {d} features. Use filter_mean."
        )
    z, centre, scale = standardised(x)
    spacing = _median_error(n, eps) / REACH
    candidates = _lattice(REACH, d)
    defeats = worst_defeats(z / spacing, candidates)
    # Candidates that lose along one direction tie exactly, and rounding must not choose.
    best = candidates[np.isclose(defeats, defeats.min())].mean(axis=0)
    note = f"The best of {len(candidates):,} Gaussians on a grid around the coordinate-wise median."
    return Fit(centre + scale * spacing * best, notes=(note,))


def worst_defeats(z: Array, candidates: Index) -> Array:
    """Play every match among points of the integer grid within `REACH` of the origin."""
    d = z.shape[1]
    # On a grid many matches share a direction, and a median along it settles them all.
    steps = _lattice(2 * REACH, d)
    batches = np.array_split(steps, -(-len(steps) // DIRECTIONS_AT_ONCE))
    medians = np.concatenate([column_medians((batch @ z.T).T) for batch in batches])
    table = medians.reshape((4 * REACH + 1,) * d)

    def worst(own: Index) -> float:
        others = candidates[(candidates != own).any(axis=1)]
        towards = others - own
        beyond = table[tuple((towards + 2 * REACH).T)] - np.vecdot(towards, (others + own) / 2)
        return float(np.max(beyond / np.linalg.norm(towards, axis=1)))

    return np.array([worst(own) for own in candidates])


def _lattice(reach: int, d: int) -> Index:
    return np.indices((2 * reach + 1,) * d).reshape(d, -1).T - reach


def _median_error(n: int, eps: float) -> float:
    """Bound a Gaussian median's error in MADs: its worst bias, plus three standard errors."""
    return float((ndtri(0.5 / (1 - eps)) + 3 * np.sqrt(np.pi / 2 / n)) / ndtri(0.75))
