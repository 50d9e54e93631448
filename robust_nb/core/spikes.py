"""Directions that owe most of their variance to a minority of rows, with no valley before them."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.core.fences import log_fence
from robust_nb.core.groups import Cloud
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


def find_spike(cloud: Cloud, directions: Array) -> Spike:
    """Take the direction with the narrowest body, and sharpen it."""
    step = max(len(cloud.white) // _SCREEN_ROWS, 1)
    ordered = np.sort(directions.T.astype(np.float32) @ cloud.single[::step].T, axis=1)
    quarter = ordered.shape[1] // 4
    blur = np.linalg.norm(cloud.blur @ directions, axis=0)
    direction = directions[:, np.argmin(ordered[:, -1 - quarter] - ordered[:, quarter] + 2 * blur)]
    spike, tail = _measure(cloud, direction)
    for _ in range(_POLISH_STEPS):
        if spike.inflation < np.sqrt(limits.TAIL_INFLATION):
            break
        # Every direction has variance 1, so the body is thinnest where the tail is widest.
        direction = (tail @ spike.direction) @ tail
        spike, tail = _measure(cloud, direction / np.linalg.norm(direction))
    return spike


def _measure(cloud: Cloud, direction: Array) -> tuple[Spike, Array]:
    """Also give the rows beyond the fence."""
    values = cloud.white @ direction + np.sqrt(cloud.noise(direction)[0]) * cloud.jitter
    middle = float(np.median(values))
    sizes = np.abs(values - middle)
    fence = np.inf
    for _ in range(limits.PRUNE_STEPS):
        fence = min(fence, max(log_fence(sizes[sizes <= fence], 1), limits.EXACT_RELATION))
    body = sizes <= fence
    spread = float(np.sqrt(np.mean(sizes[body] ** 2))) + limits.EXACT_RELATION / 10
    inflation = (
        np.mean(sizes**2) / spread**2 if np.count_nonzero(~body) >= limits.MIN_GROUP else 1.0
    )
    # The body's thinnest direction has this variance by chance (Marchenko and Pastur).
    thinnest = max(1 - np.sqrt(len(direction) / max(np.count_nonzero(body), 1)), 1e-9) ** 2
    # Few rows also make a heavy tail's own variance erratic.
    needed = limits.TAIL_INFLATION / thinnest * (1 + limits.TAIL_NOISE / np.sqrt(len(body)))
    return Spike(direction, middle, spread, fence, inflation, needed), cloud.white[~body]
