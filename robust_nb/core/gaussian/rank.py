"""How many components stand out from the noise.

The largest eigenvalue of pure noise follows Tracy and Widom's law. Eigenvalues are tested against
it in turn, each with the noise that the smaller ones show. That assumes equal noise in all columns,
so the test is repeated with each column's own noise, from a factor analysis. The smaller count
stands.
"""

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.gaussian.fitting import principal_axes
from robust_nb.core.gaussian.shapes import DenseGaussian

# The upper 0.1% point of that law for real matrices.
TRACY_WIDOM = 3.27
# Eigenvalues this far below the largest are exact relations, and no sample of the noise.
_RESOLUTION = 1e-11
# A factor analysis ends when no column's noise moves by this share, far inside the test's margin;
# or after this many steps, or this many multiplications.
_SETTLED, _MOST_STEPS, _MOST_WORK = 1e-3, 200, 2e10
# A column keeps this share of its variance as noise, so that whitening stays finite.
_LEAST_NOISE = 1e-6


def noise_edge(rest: Array | float, rank: Index | int, rows: float, columns: int) -> Array:
    """Give the largest variance that noise reaches, if `rank` components leave it `rest` in all."""
    down, across = np.maximum(rows - 1.5 - rank, 0.5), np.maximum(columns - 0.5 - rank, 0.5)
    roots = np.sqrt(down) + np.sqrt(across)
    edge = roots**2 + TRACY_WIDOM * roots * np.cbrt(down**-0.5 + across**-0.5)
    return np.asarray(rest * edge / ((down + 0.5) * (across + 0.5)))


def standing_out(variances: Array, total: float, rows: float, columns: int) -> int:
    """Count the leading `variances` that equal noise in all columns would not give."""
    rest = total - np.r_[0, np.cumsum(variances)[:-1]]
    above = variances > noise_edge(rest, np.arange(len(variances)), rows, columns)
    # Two equal components can each pass for the other's noise, so the last that stands out counts.
    # Near the end too few are left to show the noise.
    above[max(int(min(rows - 1, columns)) - 1, 0) :] = False
    return int(np.flatnonzero(above).max(initial=-1)) + 1


def covariance_root(gaussian: DenseGaussian) -> Array:
    """Give a square matrix R whose ``R.T @ R`` is the covariance, as `find_rank` takes it."""
    values, vectors = np.linalg.eigh(gaussian.covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))).T * ~gaussian.constant


def find_rank(root: Array, rows: float) -> int:
    """Give the rank, at least 1, of the covariance ``root.T @ root`` of this many `rows`."""
    root = root[:, root.any(axis=0)]
    if root.shape[1] < 2:
        return 1
    standard = root / np.abs(root).max(axis=0)
    standard /= np.linalg.norm(standard, axis=0)
    shared = _variances(standard)
    real, width = int(np.count_nonzero(shared > _RESOLUTION * shared[0])), root.shape[1]
    full = min(len(root) - 1 if len(root) < width else width, width)
    if 2 * real <= full:
        return real
    columns = width - max(full - real, 0)
    variances = _variances(root / np.abs(root).max())[:real]
    most = standing_out(variances, variances.sum(), rows, columns)
    rank = int(np.count_nonzero(shared > noise_edge(width, 0, rows, columns)))
    while rank < most:
        rest = _whitened_variances(standard, rank)[rank:real]
        if not (more := np.count_nonzero(rest > noise_edge(rest.sum(), rank, rows, columns))):
            break
        # Factors that are still missing distort the noise, so not all that stand out are real.
        rank += max(int(more) // 3, 1)
    return max(min(rank, most), 1)


def _variances(root: Array) -> Array:
    gram = root @ root.T if len(root) < root.shape[1] else root.T @ root
    return np.maximum(np.linalg.eigvalsh(gram)[::-1], 0)


def _whitened_variances(standard: Array, rank: int) -> Array:
    """Give the eigenvalues once each column is divided by the noise that `rank` factors leave."""
    noise = np.ones(standard.shape[1])
    steps = np.clip(_MOST_WORK / (standard.size * min(standard.shape)), 3, _MOST_STEPS)
    for _ in range(int(steps) if rank else 0):
        white = standard / np.sqrt(noise)
        variances, axes = principal_axes(white, rank)
        variances *= max(len(white) - 1, 1)
        level = (np.sum(1 / noise) - variances.sum()) / (len(noise) - rank)
        left = np.maximum(1 - noise * (axes**2 @ np.maximum(variances - level, 0)), _LEAST_NOISE)
        noise, last = left, noise
        if np.abs(noise / last - 1).max() < _SETTLED:
            break
    return _variances(standard / np.sqrt(noise))
