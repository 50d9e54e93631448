"""Rows far out along a searched direction, with no valley before them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from robust_nb._types import Array, Mask
from robust_nb.core.rules.auto.fences import log_fence
from robust_nb.core.rules.auto.groups import IQR, Cloud
from robust_nb.core.thresholds import filter as limits

_SCREEN_ROWS = 2_000
_POLISH_STEPS = 4


@dataclass(frozen=True, eq=False)
class Spike:
    """A direction, its projection's body, and its variance over the body's: found and needed."""

    direction: Array
    middle: float
    spread: float
    fence: float
    inflation: float
    needed: float


def _bodies(cloud: Cloud, directions: Array) -> tuple[Array, Array]:
    """Give each projection's median, and its deviation as the quartiles and the blur show it."""
    step = max(len(cloud.white) // _SCREEN_ROWS, 1)
    ordered = np.sort(directions.T.astype(np.float32) @ cloud.single[::step].T, axis=1)
    count = ordered.shape[1]
    middle = (ordered[:, count // 2] + ordered[:, (count - 1) // 2]) / 2
    spread = (ordered[:, -1 - count // 4] - ordered[:, count // 4]) / IQR
    return middle, spread + np.linalg.norm(cloud.blur @ directions, axis=0)


def outlying(cloud: Cloud, directions: Array) -> Mask:
    """Mark the rows that stand out along a direction, and hold enough of its variance to hide."""
    middle, spread = _bodies(cloud, directions)
    reach = max(-ndtri(limits.SUSPECTS / len(cloud.white) / len(middle)), limits.LEAST_SUSPECT)
    # Rows that hold this much of a variance of 1 leave the body narrower than that.
    narrow = spread**2 < 1 - limits.MASKING_SHARE / 2
    sizes = np.abs(cloud.single @ directions[:, narrow].astype(np.float32) - middle[narrow])
    out = sizes > reach * np.maximum(spread[narrow], limits.EXACT_RELATION)
    masking = np.einsum("ij,ij->j", sizes * out, sizes) > limits.MASKING_SHARE * len(sizes)
    return np.asarray(out[:, masking].any(axis=1))


def find_spike(cloud: Cloud, directions: Array) -> Spike:
    """Take the direction with the narrowest body, and sharpen it."""
    spike, tail = _measure(cloud, directions[:, np.argmin(_bodies(cloud, directions)[1])])
    for _ in range(_POLISH_STEPS):
        if spike.inflation < np.sqrt(limits.TAIL_INFLATION):
            break
        # Every direction has variance 1, so the body is thinnest where the tail is widest.
        direction = (tail @ spike.direction) @ tail
        spike, tail = _measure(cloud, direction / np.linalg.norm(direction))
    return spike


def _measure(cloud: Cloud, direction: Array) -> tuple[Spike, Array]:
    """Also give the rows beyond the fence."""
    values = cloud.project(direction) + np.sqrt(cloud.noise(direction)[0]) * cloud.jitter
    middle = float(np.median(values))
    sizes = np.abs(values - middle)
    body = np.ones(len(sizes), dtype=bool)
    for _ in range(limits.PRUNE_STEPS):
        fence = max(log_fence(sizes[body], 1), limits.EXACT_RELATION)
        before, body = body, sizes <= fence
        if np.array_equal(before, body):
            break
    spread = float(np.sqrt(np.mean(sizes[body] ** 2))) + limits.EXACT_RELATION / 10
    inside = int(body.sum())
    inflation = np.mean(sizes**2) / spread**2 if len(body) - inside >= limits.MIN_GROUP else 1.0
    # The body's thinnest direction has this variance by chance (Marchenko and Pastur).
    thinnest = max(1 - (len(direction) / inside) ** 0.5, 1e-9) ** 2
    # Few rows also make a heavy tail's own variance erratic.
    needed = limits.TAIL_INFLATION / thinnest * (1 + limits.TAIL_NOISE / len(body) ** 0.5)
    return Spike(direction, middle, spread, fence, inflation, needed), cloud.white[~body]
