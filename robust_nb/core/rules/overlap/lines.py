"""One projection as a Gaussian majority plus a group on one side or on both.

A group that overlaps the majority leaves no valley, but it does leave a shape that no single
Gaussian has. The likelihood of that shape both aims the direction and places the cut.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, xlogy

from robust_nb._types import Array
from robust_nb.core.rules.auto.directions import climb, kurtosis, search_directions
from robust_nb.core.rules.overlap import limits
from robust_nb.core.rules.theorems.quadrics import unit

_BINS = round(2 * limits.REACH / limits.BIN_WIDTH)
_GRID = (np.arange(_BINS) + 0.5) * limits.BIN_WIDTH - limits.REACH
_POWERS = _GRID[:, None] ** np.arange(3)
# A model is a (3, 3) array: the majority and two groups, each with share, mean and deviation.
_STARTS = np.array(
    [
        [[0.9, -0.2, 0.85], [0.1, 1.8, 0.6], [0.0, 0.0, 1.0]],
        [[0.9, 0.2, 0.85], [0.1, -1.8, 0.6], [0.0, 0.0, 1.0]],
        [[0.9, 0.0, 0.8], [0.05, 2.0, 0.5], [0.05, -2.0, 0.5]],
        # A group at the centre has no tail to cut, but must not pass for a narrow majority.
        [[0.85, 0.0, 1.1], [0.15, 0.0, 0.2], [0.0, 0.0, 1.0]],
    ]
)
_PRICES = np.array([0.0, 0.0, limits.SECOND_GROUP, 0.0])
_SAME_DIRECTION = 0.9


@dataclass(frozen=True, eq=False)
class Tail:
    """Rows to cut: those whose projection on `direction`, less `offset`, exceeds `limit`.

    The direction is scaled so that the majority has deviation 1, and `offset` is its mean.
    """

    direction: Array
    offset: float
    limit: float


@dataclass(frozen=True, eq=False)
class Line:
    """A unit direction, its evidence over the evidence needed, and the tails worth cutting."""

    direction: Array
    evidence: float
    tails: list[Tail]


def strongest_line(white: Array, hints: Array, rng: np.random.Generator) -> Line:
    """Find the direction in which a group is most evident. `hints` are columns to start from."""
    directions = _shortlist(white, _candidates(white, hints, rng))
    for _ in range(limits.POLISHES):
        directions, models, ratios = _polish(white, directions)
    needed = limits.EVIDENCE + limits.EVIDENCE_PER_DIMENSION * (white.shape[1] - 1)
    evidence = np.maximum(ratios, 0) / needed
    best = evidence.argmax()
    direction = directions[:, best]
    return Line(direction, float(evidence[best]), _tails(direction, models[best]))


def _polish(white: Array, directions: Array) -> tuple[Array, Array, Array]:
    """Choose each line's model afresh, and fit both in turn. Also give the log-likelihood ratio."""
    along = directions.T @ white.T
    counts = _counts(along)
    models = _fit(counts[:, None], np.tile(_STARTS, (len(counts), 1, 1, 1)), limits.COLD_STEPS)
    chosen = (_log_ratio(counts[:, None], models) - _PRICES).argmax(axis=1)
    models = models[np.arange(len(chosen)), chosen]
    for _ in range(limits.POLISH_STEPS):
        directions = _turn(white, directions, along, models)
        along = directions.T @ white.T
        counts = _counts(along)
        models = _fit(counts, models, limits.WARM_STEPS)
    return directions, models, _log_ratio(counts, models) - _PRICES[chosen]


def _candidates(white: Array, hints: Array, rng: np.random.Generator) -> Array:
    """Add many random starts to the usual search, for groups too faint for it.

    The third moment shows a group on one side, and the other two contrasts a pair.
    """
    rows = white.astype(np.float32)
    found: list[np.ndarray] = [search_directions(white, hints, rng)]
    for contrast, count in zip((_near_skewness, kurtosis, _ripple), limits.STARTS, strict=True):
        starts = unit(rng.standard_normal((white.shape[1], count))).astype(np.float32)
        for _ in range(limits.CLIMBS):
            starts = climb(rows, starts, contrast)
        found.append(starts)
    return unit(np.hstack(found))


def _near_skewness(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    np.clip(t, -limits.SKEW_CLIP, limits.SKEW_CLIP, out=t)
    slope = 2 * t.sum(axis=1)
    return np.square(t, out=t), slope


def _ripple(t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give a periodic contrast, for pairs of groups that the third and fourth moments miss."""
    t *= limits.RIPPLE
    return np.sin(t), limits.RIPPLE * np.cos(t).sum(axis=1)


def _shortlist(white: Array, directions: Array) -> Array:
    """Keep the distinct directions whose histograms are furthest from a Gaussian's."""
    counts = _counts(directions.T @ white.T).reshape(-1, _BINS // 4, 4).sum(axis=2)
    # Half a row in every bin keeps one far row from outranking a group.
    expected = len(white) * _gaussian().reshape(-1, 4).sum(axis=1) + 0.5
    directions = directions[:, np.argsort(-xlogy(counts, counts / expected).sum(axis=1))]
    repeated = np.tril(np.abs(directions.T @ directions) > _SAME_DIRECTION, -1).any(axis=1)
    return directions[:, ~repeated][:, : limits.POLISHED]


def _bins(along: Array) -> np.ndarray:
    return np.clip((along + limits.REACH) / limits.BIN_WIDTH, 0, _BINS - 1).astype(np.intp)


def _counts(along: Array) -> Array:
    return np.array([np.bincount(bins, minlength=_BINS) for bins in _bins(along)], dtype=float)


def _gaussian() -> Array:
    return _parts(np.array([[1.0, 0.0, 1.0]]))[0]


def _parts(models: Array) -> Array:
    """Give each part's share of the rows in each bin."""
    share, mean, spread = np.moveaxis(models, -1, 0)[..., None]
    bell = np.exp(-0.5 * np.minimum(((_GRID - mean) / spread) ** 2, 400))
    return share * limits.BIN_WIDTH / np.sqrt(2 * np.pi) / spread * bell


def _fit(counts: Array, models: Array, steps: int) -> Array:
    """Take EM steps."""
    for _ in range(steps):
        parts = _parts(models)
        owned = parts * (counts / parts.sum(axis=-2))[..., None, :]
        size, first, second = np.moveaxis(owned @ _POWERS, -1, 0)
        mean, square = np.array([first, second]) / np.maximum(size, 1e-100)
        spread = np.sqrt(np.maximum(square - mean**2, limits.BIN_WIDTH**2))
        share = np.where(size > 1e-9, size, 0) / size.sum(axis=-1, keepdims=True)
        models = np.stack([share, mean, spread], axis=-1)
    return models


def _log_ratio(counts: Array, models: Array) -> Array:
    return np.sum(counts * np.log(_parts(models).sum(axis=-2) / _gaussian()), axis=-1)


def _turn(white: Array, directions: Array, along: Array, models: Array) -> Array:
    """Take one step of Fisher scoring on the directions."""
    parts = _parts(models)
    pulls = (models[..., 1:2] - _GRID) / models[..., 2:] ** 2
    # The slope of the log density, less a Gaussian's.
    slopes = np.sum(parts * pulls, axis=1) / parts.sum(axis=1) + _GRID
    scores = np.take_along_axis(slopes, _bins(along), axis=1)
    steps = (scores @ white).T
    steps -= directions * np.sum(steps * directions, axis=0)
    # Adding the dimension keeps the step short where the line is all but Gaussian.
    return unit(directions + steps / (np.sum(scores**2, axis=1) + white.shape[1]))


def _tails(direction: Array, model: Array) -> list[Tail]:
    """Place a cut on each side where it removes more of the groups than it costs."""
    (share, mean, spread), *groups = model[np.argsort(-model[:, 0])]
    cuts = np.arange(limits.NEAREST_CUT, limits.REACH, 0.01)
    tails = []
    for side in (1.0, -1.0):
        bad = sum(s * ndtr((side * (m - mean) - cuts * spread) / w) for s, m, w in groups)
        gain = bad - limits.HONEST_COST * share * ndtr(-cuts)
        if share > 0.5 and gain.max() > limits.LEAST_GAIN:
            limit = float(cuts[gain.argmax()])
            tails.append(Tail(side * direction / spread, side * mean / spread, limit))
    return tails
