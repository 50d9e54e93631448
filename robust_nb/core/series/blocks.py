"""Seeing the rows of a series with memory as new rows will be seen: without their neighbours."""

import numpy as np

from robust_nb._types import Array, Index, Mask

# A block must be far longer than the memory, and leave most rows to the fit.
BLOCKS = 10
# A correlation with the last row counts from this many of its errors, which chance gives once in
# 30,000 features.
SURE = 4.0
# Neighbours flatter a row if they shrink its squared distance by about this share.
FLATTERY = 0.02
# A series moves this much farther over this many rows than over one, at the median. A table that is
# sorted by a label does not, though its rows are like their neighbours too.
DRIFTING, LAG = 1.25, 8
# A path that forgets itself fewer times than this has no shape that new rows will share.
CLUSTERING = 15
# Steps up to this many times the median are ordinary: 99% of those of three Gaussian features.
ORDINARY = 2.2
# With more features than this, a fit to each block takes too long.
MOST_FEATURES = 300
# Directions with less than this share of the largest variance are exact relations.
_FLAT = 1e-10


def block_folds(count: int) -> Index:
    """Give the block of each of some rows in order."""
    return np.arange(count) * BLOCKS // count


def _persistent(rows: Array) -> tuple[Array, float]:
    """Give the whitened directions that have memory, and how much it flatters a fit."""
    count, width = rows.shape
    white = (rows - rows.mean(axis=0)) @ _root(rows, -0.5)
    lagged = white[1:].T @ white[:-1] / count
    memories, axes = np.linalg.eigh((lagged + lagged.T) / 2)
    # The most persistent directions are found in noise too, more so among many features.
    sure = memories > (SURE + np.sqrt(2 * width)) / np.sqrt(count)
    along, memories = white @ axes[:, sure], np.minimum(memories[sure], 1 - 1 / count)
    near, far = (np.median(np.abs(along[k:] - along[:-k]), axis=0) for k in (1, LAG))
    if not (far > DRIFTING * near).any():
        return axes[:, :0], 0.0
    return axes[:, sure], float(np.sum(2 * memories / (1 - memories)) / count)


def has_memory(rows: Array) -> bool:
    """Say whether complete rows, in order, are so like their neighbours as to flatter a fit."""
    count, width = rows.shape
    if width > MOST_FEATURES or count < max(2 * width, 5 * BLOCKS):
        return False
    return _persistent(rows)[1] > FLATTERY


def as_if_new(rows: Array) -> Array:
    """Move each block of rows as far out under the fit of all as it is under that of the others.

    A slow path also leaves clusters that a density learns and new rows miss, so those are jittered.
    """
    folds, white = block_folds(len(rows)), np.empty_like(rows)
    for fold in range(BLOCKS):
        own, others = rows[folds == fold], rows[folds != fold]
        white[folds == fold] = (own - others.mean(axis=0)) @ _root(others, -0.5)
    axes, flattery = _persistent(rows)
    if not flattery:
        return rows
    # The path forgets itself this often, and knows its variance from 1 to 2 times as many rows.
    lives, along = axes.shape[1] / flattery, white @ axes
    share, rng = min(CLUSTERING / lives, 1) ** 2, np.random.default_rng(0)
    noise = along.std(axis=0) * rng.standard_t(max(1.5 * lives, 3), along.shape)
    white += ((np.sqrt(1 - share) - 1) * along + np.sqrt(share) * noise) @ axes.T
    return np.asarray(white @ _root(rows, 0.5) + rows.mean(axis=0))


def wandered_into(rows: Array, rejected: Mask) -> Mask:
    """Mark the runs of rejected rows that a series enters and leaves by ordinary steps.

    Without the order of rows, a long excursion looks like a group apart. A fault has an edge.
    """
    white = rows @ _root(rows[~rejected], -0.5)
    steps = np.diff(white, axis=0)
    sizes = np.linalg.norm(steps @ _root(steps[~(rejected[1:] | rejected[:-1])], -0.5), axis=1)
    # The step into the first row of each run, and that out of its last.
    edges = np.diff(np.r_[0, rejected, 0]).nonzero()[0].reshape(-1, 2)
    abrupt = np.r_[False, sizes > ORDINARY * np.median(sizes), False][edges].any(axis=1)
    smooth = np.zeros(len(rows), dtype=bool)
    for start, stop in edges[~abrupt]:
        smooth[start:stop] = True
    return smooth


def _root(rows: Array, power: float) -> Array:
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(rows.T)))
    varied = variances > _FLAT * variances.max()
    return np.asarray(axes[:, varied] * variances[varied] ** power @ axes[:, varied].T)
