"""Searching whitened rows for directions that are far from Gaussian.

After whitening every direction has variance 1, so the top eigenvector says nothing. A group of
rows still shows in the higher moments, and Newton steps on them (as in FastICA) lead to it.
"""

from collections.abc import Callable

import numpy as np

from robust_nb._types import Array

# Rows that the search reads: enough a feature for the steps to converge, and few enough to be fast.
_ROWS_PER_FEATURE = 40
_MIN_ROWS = 3_000
# Rows tried as starts; a group of 1% is among them with probability 0.95.
_TRIED_ROWS = 300
# Rows projected on those at a time, which keeps the projections in the cache.
_TRIED_HEIGHT = 512
_ROW_STARTS = 12
_STEPS = 8
# Projections are clipped here, so that single rows of a heavy tail do not attract the search.
_CLIP = 4.0
# A clean row projects past this on another's direction less than once in 150 times.
_HINGE = 2.5

_Contrast = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def search_directions(white: np.ndarray, axes: Array, rng: np.random.Generator) -> Array:
    """Give unit vectors, one a column. `axes` are the caller's own starting directions."""
    count, width = white.shape
    if width == 1:
        return np.ones((1, 1))
    size = max(_MIN_ROWS, _ROWS_PER_FEATURE * width)
    sample = white[rng.choice(count, size, replace=False)] if count > size else white
    sample = sample.astype(np.float32, copy=False)
    squares = np.einsum("ij,ij->i", sample, sample)
    lean = np.minimum(squares, 4 * np.median(squares)) - width
    rows = _popular_rows(sample, rng)
    broad = _unit(np.c_[sample.T @ lean, axes, rows[:, ::3]].astype(np.float32))

    def contrasts(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Climb all four at once, so that each step reads the rows twice and not eight times."""
        parts = np.split(t, broad.shape[1] * np.arange(1, 4))
        each = zip((_skewness, kurtosis, _shoulders, _tail), parts, strict=True)
        pulls, slopes = zip(*(contrast(part) for contrast, part in each), strict=True)
        return np.vstack(pulls), np.concatenate(slopes)

    found = climb(sample, np.c_[broad, broad, broad, rows], contrasts)
    return _unit(np.c_[found, axes].astype(np.float64))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-30)


def _popular_rows(sample: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pick the rows in whose direction most other rows lie far out."""
    tried = rng.choice(len(sample), min(_TRIED_ROWS, len(sample)), replace=False)
    starts = _unit(sample[tried].T)
    crowds = np.zeros(len(tried))
    for first in range(0, len(sample), _TRIED_HEIGHT):
        far = sample[first : first + _TRIED_HEIGHT] @ starts
        own = np.flatnonzero((tried >= first) & (tried < first + len(far)))
        far[tried[own] - first, own] = 0
        np.clip(far, _HINGE, 1.5 * _CLIP, out=far)
        far -= _HINGE
        crowds += np.einsum("ij,ij->j", far, far)
    order = np.argsort(-crowds, kind="stable")
    return starts[:, order[:_ROW_STARTS]]


def climb(sample: np.ndarray, directions: np.ndarray, contrast: _Contrast) -> np.ndarray:
    """Take Newton steps from each column towards an extreme of the contrast."""
    for _ in range(_STEPS):
        pull, slope = contrast(directions.T @ sample.T)
        moved = (pull @ sample).T - directions * slope
        directions = _unit(moved + 1e-6 * directions)
    return directions


# Each contrast gives its derivative at the projections, and the sum of its second derivative.


def _skewness(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    np.clip(t, -_CLIP, _CLIP, out=t)
    return t * t, 2 * t.sum(axis=1)


def kurtosis(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sees heavy tails and symmetric pairs of groups."""
    np.clip(t, -_CLIP, _CLIP, out=t)
    squares = t * t
    return squares * t, 3 * (squares * (squares < _CLIP**2)).sum(axis=1)


def _shoulders(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sees a symmetric pair of groups at the share where its kurtosis is Gaussian."""
    squares = t * t
    bell = np.exp(-0.5 * np.minimum(squares, 40))
    return t * bell, np.einsum("ij,ij->i", 1 - squares, bell)


def _tail(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points at the rows beyond the hinge. It needs no Newton term: so few clean rows count."""
    np.clip(t, _HINGE, 1.5 * _CLIP, out=t)
    t -= _HINGE
    return t, np.zeros(len(t), dtype=t.dtype)
