"""Checks and advice on features that are parts of a whole."""

from collections.abc import Iterator

import numpy as np

from robust_nb.labelled import Layout
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.notes import feature_listing
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.results.options import Options, asked_transforms
from robust_nb.results.result import Advice

# More negative cells than this in a part are no stray mistakes.
MOST_NEGATIVE = 0.1
# Rows sum to a constant if four in five are within this share of it, which allows for rounding,
# and their sums vary by under this share of what independent columns would give.
SUM_TOLERANCE, SUM_SPREAD = 0.01, 0.1
# Counts differ mostly in depth if that gives this share of their logs' variance. In fewer columns
# than this, one strong factor is usual in any table.
DEPTH_SHARE, LEAST_COUNTED = 0.5, 20
_LEAST_DEPTH_SPREAD = 0.25
_CHECKED_ROWS, _LEAST_ROWS = 500, 8


def check_parts(census: Census, layout: Layout, options: Options) -> None:
    """Refuse log-ratios of features that cannot be parts."""
    asked = [j for j, name in asked_transforms(options, layout).items() if name == "clr"]
    if not asked:
        return
    parts = np.intersect1d(asked, census.used)
    if len(parts) < 2:
        raise ValueError(
            f'transform="clr" takes ratios among features, but holds for {len(parts)} with data. '
            'Name all the parts, as in dict.fromkeys(["sand", "silt", "clay"], "clr").'
        )
    cells = census.sample[:, parts]
    levels = np.count_nonzero(np.diff(np.sort(np.fmin(cells, 0), axis=0), axis=0), axis=0)
    # One negative value, however frequent, may be a code.
    if (signed := (levels > 1) & (np.mean(cells < 0, axis=0) > MOST_NEGATIVE)).any():
        raise ValueError(
            f'transform="clr" needs counts or shares, but many values are negative in '
            f"{feature_listing(layout, parts[signed])}. Name only the parts in a mapping, or pass "
            "the values from before any logarithm or centring."
        )


def composition_advice(sample: PilotSample, options: Options) -> Iterator[Advice]:
    """Point out a table that looks like shares, or like counts of unequal depth."""
    if sample.rows[:1].values.min() < 0:
        return
    values = sample.rows[:_CHECKED_ROWS].values
    values = values[np.isfinite(values).all(axis=1)]
    count, width = values.shape
    if options.transform != "auto" or count < _LEAST_ROWS or width < 3 or values.min() < 0:
        return
    scaled = values / (values.max() or 1.0)
    low, middle, high = np.quantile(scaled.sum(axis=1), [0.1, 0.5, 0.9])
    apart = np.linalg.norm(np.ptp(np.quantile(scaled, [0.1, 0.9], axis=0), axis=0))
    if high - low < min(2 * SUM_TOLERANCE * middle, SUM_SPREAD * apart):
        found = f"The features of most samples sum to about {middle * values.max():.4g}"
    elif width >= LEAST_COUNTED and (values % 1 == 0).all() and _depth_share(values) > DEPTH_SHARE:
        found = "The features look like counts whose samples differ mostly in their totals"
    else:
        return
    sentence = f'{found}. If only their ratios matter, pass transform="clr".'
    yield Advice(sentence, "Take log-ratios", {"transform": "clr"})


def _depth_share(counts: np.ndarray) -> float:
    logs = np.log1p(counts)
    logs -= logs.mean(axis=0)
    depth = logs.mean(axis=1)
    # Depths that differ by a few percent, as a spectrum's level does, are no reason for ratios.
    return float(depth.var() / logs.var()) if depth.std() > _LEAST_DEPTH_SPREAD else 0.0
