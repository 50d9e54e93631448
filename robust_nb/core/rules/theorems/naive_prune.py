"""NaivePrune by its pairwise definition, comparing only the pairs that matter."""

from functools import partial

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.rules.theorems import limits
from robust_nb.core.rules.theorems.sphere import Sphere, lengths
from robust_nb.rows import Part

# Rows compared with all others in one pass, and the side of each tile of distances.
BATCH_ROWS, TILE_ROWS = 2048, 256


def far_from_many(sphere: Sphere, eligible: Mask, diameter: float) -> Mask:
    """Mark the rows that lie further than `diameter` from more than 2 eps of the eligible rows.

    The share is capped at one half, past which a large far group would vouch for itself. The
    triangle inequality through the sphere's centre settles most rows without any pair.
    """
    radii = sphere.distances
    ordered = np.sort(radii[eligible])
    n = len(ordered)
    allowed = min(limits.BUDGET_FACTOR * sphere.eps, 0.5) * n
    at_most = n - ordered.searchsorted(diameter - radii, "right")
    at_least = n - ordered.searchsorted(radii + diameter, "right")
    at_least += ordered.searchsorted(radii - diameter, "left")
    far = eligible & (at_least > allowed)
    unsettled = np.flatnonzero(eligible & ~far & (at_most > allowed))
    for start in range(0, len(unsettled), BATCH_ROWS):
        batch = unsettled[start : start + BATCH_ROWS]
        probes = sphere.rows.take(batch) - sphere.center
        work = partial(_count_far, sphere.center, probes, diameter)
        far[batch] = sphere.rows.scan(work, eligible).total["far"] > allowed
    return far


def _count_far(center: Array, probes: Array, diameter: float, block: Array, eligible: Mask) -> Part:
    others = block[eligible] - center
    # |x - p| > D exactly when |x|^2 / 2 - x.p > (D^2 - |p|^2) / 2.
    bar = (diameter**2 - lengths(probes) ** 2) / 2
    counts = np.zeros(len(probes), dtype=np.intp)
    for start in range(0, len(others), TILE_ROWS):
        tile = others[start : start + TILE_ROWS]
        counts += (lengths(tile)[:, None] ** 2 / 2 - tile @ probes.T > bar).sum(axis=0)
    return Part(total={"far": counts})
