"""The one measure of a row: its log odds, as a score that passes through 1, and as a p-value."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.mistakes.chances import ROW_LIMIT
from robust_nb.core.monitoring import Law

# A group ten deviations out, cut halfway, gains 50 in log odds between the centre and its cut. Few
# lie so far, and half of that still leaves the rows near the centre to the odds.
CUT_SLOPE = 24.0
# The tail is the upper half of few rows. Of many it is this many, or this share if that is more.
TAIL_ROWS, TAIL_SHARE = 40, 0.02
# If the density is right, honest rows pass any log odds with a chance that falls by e for each
# unit. That counts as this many rows of the tail.
PRIOR_ROWS = 2
_BODY_KNOTS = 40
_TAIL_KNOTS = np.geomspace(0.1, 1e6, 80)


def score_of(log_odds: Array) -> Array:
    """Give a positive score that is 1 at the limit, and far past it grows as a distance does."""
    return np.exp(np.arcsinh((log_odds - ROW_LIMIT) / 2) / 2)


def log_odds_of(scores: Array) -> Array:
    """Undo `score_of`."""
    return ROW_LIMIT + 2 * np.sinh(2 * np.log(scores))


def cut_log_odds(ratios: Array) -> Array:
    """Put a cut's measures, over its limit, on the scale of the log odds."""
    return ROW_LIMIT + CUT_SLOPE * (ratios - 1)


def score_law(log_odds: Array) -> Law:
    """Learn the law of a new honest row's score from the log odds of unseen ones.

    In the body it is the rank among them. The tail is exponential, with the doubt about its rate.
    """
    ordered = np.sort(log_odds[np.isfinite(log_odds)])
    ordered = ordered if len(ordered) else np.full(1, -ROW_LIMIT)
    count = len(ordered)
    tail = int(min(count // 2, max(TAIL_ROWS, TAIL_SHARE * count)))
    above = np.geomspace(tail + 1, count, _BODY_KNOTS).round().astype(np.intp)
    body = np.unique(ordered[-above])
    chances = np.log((count - np.searchsorted(ordered, body)) / (count + 1))
    excess = np.sum(ordered[count - tail :] - body[-1]) + PRIOR_ROWS
    beyond = chances[-1] - (tail + PRIOR_ROWS) * np.log1p(_TAIL_KNOTS / excess)
    return Law(np.log(score_of(np.r_[body, body[-1] + _TAIL_KNOTS])), np.r_[chances, beyond])
