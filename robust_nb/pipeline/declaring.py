"""From the options and attributes that describe columns to the features that they concern."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.prepare.declared import Declared, Ranges, as_single
from robust_nb.core.prepare.repeats import Repeats
from robust_nb.labelled import Layout
from robust_nb.labelled.valid_ranges import StatedRange
from robust_nb.labelled.wording import cell_text, quote
from robust_nb.results.options import Options, by_feature
from robust_nb.rows import Rows

# Attributes outlive a change of units, or the taking of anomalies. A range that rules out this
# share of a variable's distinct values describes other data: true flags take only a few values.
STALE_SHARE = 0.25
# Fewer distinct values than this outside the range may all be flags.
LEAST_STALE = 10
# A share of a quarter shows clearly in this many cells.
_CHECKED_CELLS, _LEAST_ROWS = 200_000, 20


def declare(
    options: Options, layout: Layout, rows: Rows, stated: Sequence[StatedRange]
) -> tuple[Declared, list[str]]:
    """Also give a warning for each `stated` range that was not believed."""
    pairs = [
        (j, value)
        for j, values in missing_by_feature(options, layout).items()
        if isinstance(values, list)
        for value in values
    ]
    typed = Repeats.of(pairs)
    twins = zip(typed.columns.tolist(), as_single(typed.values).tolist(), strict=True)
    missing = Repeats.of(sorted({*pairs, *twins}))

    ends = np.full((layout.n_features, 2), [-np.inf, np.inf])
    named = _for_each("valid_range", options.valid_range, layout) if options.valid_range else {}
    stated = [each for each in stated if not all(j in named for j in each.features)]
    sample, warnings = _some_rows(rows) if stated else np.empty((0, 0)), []
    for each in stated:
        if _is_stale(each, sample[:, each.features]):
            warnings.append(
                f"Ignored the valid range in the attributes of {quote(each.name)}, "
                f"{cell_text(each.low)} to {cell_text(each.high)}: so many values lie outside "
                "that it seems meant for other units. Pass valid_range= to set one."
            )
        else:
            ends[each.features] = each.low, each.high
    for j, (low, high) in named.items():
        ends[j] = -np.inf if low is None else low, np.inf if high is None else high
    ranged = np.flatnonzero(np.isfinite(ends).any(axis=1))
    ranges = Ranges(ranged, ends[ranged, 0], ends[ranged, 1])
    return Declared(missing, ranges, np.flatnonzero(_trusted(options, layout))), warnings


def missing_by_feature(options: Options, layout: Layout) -> dict[int, list[float] | None]:
    """Give the declared values of the features that are not left to the automatic search."""
    if options.missing_values == "auto":
        return {}
    found = _for_each("missing_values", options.missing_values, layout)
    return {j: values for j, values in found.items() if values != "auto"}


def _for_each(argument: str, given: Any, layout: Layout) -> dict[int, Any]:
    if isinstance(given, dict):
        return by_feature(argument, given, layout)
    return dict.fromkeys(range(layout.n_features), given)


def _trusted(options: Options, layout: Layout) -> Mask:
    trusted = np.zeros(layout.n_features, dtype=bool)
    if options.trusted:
        # A column that is set aside is never changed, so naming it is no mistake.
        aside = set(layout.sample_keys) - set(layout.feature_names())
        names = dict.fromkeys(name for name in options.trusted if name not in aside)
        trusted[list(by_feature("trusted", names, layout))] = True
    return trusted


def _some_rows(rows: Rows) -> Array:
    count, width = rows.shape
    size = min(max(_CHECKED_CELLS // width, _LEAST_ROWS), count)
    return rows.take(np.linspace(0, count - 1, size).astype(np.intp))


def _is_stale(stated: StatedRange, cells: Array) -> bool:
    values = np.unique(cells[np.isfinite(cells)])
    outside = np.count_nonzero((values < stated.low) | (values > stated.high))
    everything = 0 < outside == len(values)
    return bool(everything or outside >= max(STALE_SHARE * len(values), LEAST_STALE))
