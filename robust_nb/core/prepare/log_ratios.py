"""Putting some columns of a preparation on the scale of log-ratios."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from robust_nb._types import Array
from robust_nb.core.prepare.composition import Composition
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.robust_scale import sorted_columns, sorted_quantiles

# Rounds of sizing the rows and centring the columns, as in a median polish.
_ROUNDS = 3
# Where no part is ever zero, the logarithm holds down to this share of the smallest.
_PLAIN_WIDTH = 1e-6
# A part's own small values show its detection limit once this share of its cells are zero. With
# fewer zeros, which may be mistakes, the limit moves towards that of the whole table.
_OWN_LIMIT_SHARE = 0.05
# Zeros are taken to lie below this lowest share of the readings.
_LIMIT_LEVEL = 0.05
# Zeros that adjoin the readings are small counts, and tell as much as any. A heap of them this many
# deviations below the usual reading would pass for a bad group, so it stays a heap.
_ZEROS_APART = 3.0
# No part weighs more in a row's size than if its spread were this share of the usual one.
_LEAST_SPREAD = 0.5


def with_log_ratios(
    preparation: Preparation, sample: Array, asked: Mapping[int, str | None]
) -> Preparation:
    """Make parts of the features `asked` to be "clr", given rows of the user's matrix."""
    parts = np.flatnonzero([asked.get(j) == "clr" for j in preparation.used.tolist()])
    if not len(parts):
        return preparation
    values = preparation.transforms.unroll(preparation.codes.blank(preparation.select(sample)))
    composition = _fit(values, parts)
    width = preparation.transforms.width.copy()
    width[parts] = _limits((values / composition.sizes(values, dither=False))[:, parts])
    heaps, depth = preparation.heaps, composition.center - np.log(width[parts] / 2)
    apart = np.isin(heaps.columns, parts[depth > _ZEROS_APART * composition.spread])
    preparation = replace(
        preparation,
        composition=composition,
        transforms=replace(preparation.transforms, width=width),
        heaps=heaps[~np.isin(heaps.columns, parts) | (apart & (heaps.values == 0))],
        linear=Scaler.fit(sorted_columns(values)),
    )
    working = Scaler.fit(sorted_columns(preparation.residuals(values, None, None)))
    return replace(preparation, working=working)


def _fit(values: Array, parts: np.ndarray) -> Composition:
    cells = values[:, parts]
    logs = np.log(np.where(cells > 0, cells, np.nan))
    seen = np.count_nonzero(cells > 0, axis=0)
    level, total = np.zeros(len(values)), float(np.median(np.nansum(cells, axis=1))) or 1.0
    for i in range(_ROUNDS):
        low, center, high = sorted_quantiles(
            sorted_columns(logs - level[:, None]), [0.16, 0.5, 0.84]
        )
        spread = np.nan_to_num(high - low) / 2
        usual = np.median(spread[spread > 0]) if spread.any() else 1.0
        # A part that is often zero shows only the top of its range.
        spread = np.maximum(spread, _LEAST_SPREAD * usual) * len(values) / np.maximum(seen, 1)
        composition = Composition(parts, np.nan_to_num(center), spread, total)
        if i < _ROUNDS - 1:
            level = np.log(composition.sizes(values, dither=False)[:, parts[0]])
    return composition


def _limits(cells: Array) -> Array:
    """Give the width of each part's logarithm. A zero then stands at half of it."""
    zeros = np.mean(cells == 0, axis=0)
    own = sorted_quantiles(sorted_columns(np.where(cells > 0, cells, np.nan)), [_LIMIT_LEVEL])[0]
    least = np.fmin.reduce(own, initial=np.inf)
    least = least if np.isfinite(least) else 1.0
    if not zeros.any():
        return np.full(len(own), _PLAIN_WIDTH * least)
    trust = np.minimum(zeros / _OWN_LIMIT_SHARE, 1)
    common = np.average(np.log(np.fmax(own, least)), weights=trust)
    # One stray zero among plain logarithms must not bend them all.
    common += np.log(_PLAIN_WIDTH) * (1 - trust.max()) ** 2
    own = np.log(np.fmax(own, least))
    return np.exp(trust * own + (1 - trust) * np.minimum(common, own))
