"""Learning a preparation from a sample of rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.fitting import is_tall
from robust_nb.core.prepare.alike import shared_skew, without_lone_bends
from robust_nb.core.prepare.ordering import canonical_order
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.repeats import NO_REPEATS, find_repeats
from robust_nb.core.prepare.rounding import DIGIT_ROWS, last_digits
from robust_nb.core.prepare.scaling import Scaler
from robust_nb.core.prepare.transforms import (
    TURNS,
    Transforms,
    central_skew,
    choose_transforms,
    clear_skew,
    lasting_skew,
)
from robust_nb.core.robust_scale import sorted_columns

# A column needs this many finite cells to have a centre and a spread.
MIN_OBSERVED = 2


@dataclass(frozen=True)
class Steps:
    """Which steps a preparation may take.

    Attributes
    ----------
    codes, heaps, transforms : bool
        Whether to look for each.
    asked : mapping
        The scales that the user named, by position among the features.
    settled : mapping
        The features in which no code is taken, each with whether to point out likely ones.
    heap_levels : int
        A column with fewer distinct values has no heaps.
    """

    codes: bool = False
    heaps: bool = False
    transforms: bool = False
    asked: Mapping[int, str | None] = field(default_factory=dict)
    settled: Mapping[int, bool] = field(default_factory=dict)
    heap_levels: int = 0


def fit_preparation(
    sample: Array, used: Index, steps: Steps, whole: Array | None = None
) -> tuple[Preparation, Index]:
    """Fit on rows of the user's matrix, none with an infinite cell, and its `used` columns.

    If the sample is part of a `whole`, codes are sought in that: a code is one whichever rows the
    user has ruled on.

    Also gives an order for the rows. It looks random but depends only on their content, so that
    the first rows in that order are a fair sample.
    """
    width = sample.shape[1]
    sample = sample if len(used) == width else sample[:, used]
    ordered = sorted_columns(sample)
    scaler = Scaler.fit(ordered)
    rows, columns = canonical_order(sample, scaler)
    rows = rows[np.random.default_rng(0).permutation(len(rows))]
    found = find_repeats(sample, ordered) if steps.codes or steps.heaps else (NO_REPEATS,) * 3
    if steps.codes and whole is not None:
        coded = find_repeats(whole[:, used], sorted_columns(whole[:, used]))
        found = coded[0], found[1][~found[1].among(coded[0])], coded[2]
    codes, heaps, doubtful = (repeats.moved(np.argsort(columns)) for repeats in found)
    used = used[columns]
    settled = np.isin(used[codes.columns], list(steps.settled))
    doubtful += codes[settled]
    asking = [steps.codes and steps.settled.get(j, True) for j in used[doubtful.columns].tolist()]
    angles = [j for j, name in steps.asked.items() if name in TURNS]
    levels = 1 + np.count_nonzero(np.diff(ordered[columns[heaps.columns]]) > 0, axis=1)
    heaps = heaps[levels >= steps.heap_levels]
    scaler = Scaler(scaler.center[columns], scaler.scale[columns])
    plain = Preparation(
        width,
        used,
        codes[~settled & steps.codes],
        heaps[~np.isin(used[heaps.columns], angles) & steps.heaps],
        Transforms.none(len(used)),
        None,
        scaler,
        scaler,
        doubtful=doubtful[np.array(asking, dtype=bool)],
    )
    if len(plain.codes) or len(plain.heaps):
        return _with_scales(plain, np.take(sample[rows], columns, axis=1), steps, clear_skew), rows
    skew = clear_skew(ordered)[columns] if steps.transforms else np.zeros(len(used))
    if not (skew.any() or steps.asked):
        return plain, rows
    first = np.take(sample[rows[:DIGIT_ROWS]], columns, axis=1)
    return _with_scales(plain, first, steps, lambda _: skew, ordered[columns]), rows


def rescaled(
    preparation: Preparation, sample: Array, without: Mask | bool, steps: Steps
) -> Preparation:
    """Choose the scales again from a sample of the user's matrix, `without` some used cells.

    A column stays bent only if it is still skewed, and no other becomes so.
    """
    values = preparation.select(sample)

    def skew_of(ordered: Array) -> Array:
        readings = preparation.heaps.blank(preparation.codes.blank(values))
        earlier, bent = np.zeros(len(ordered)), preparation.transforms.bent
        earlier[bent] = central_skew(sorted_columns(readings[:, bent]))
        return lasting_skew(earlier, ordered)

    return _with_scales(
        preparation, np.where(without, np.nan, values), steps, skew_of, cleaned=True
    )


def _with_scales(
    preparation: Preparation,
    values: Array,
    steps: Steps,
    skew_of: Callable[[Array], Array],
    ordered: Array | None = None,
    cleaned: bool = False,
) -> Preparation:
    """Fit the transforms and both scalers.

    Without repeats, `ordered` may hold the sorted columns, and `values` just the first rows.
    Columns are compared with one another only once they are `cleaned` of far rows, which would
    make any two look related.
    """
    values = preparation.codes.blank(values)
    readings = preparation.heaps.blank(values)
    first = readings[:DIGIT_ROWS]
    if ordered is None:
        ordered = sorted_columns(readings)
    else:
        values = readings = ordered.T
    place = {feature: j for j, feature in enumerate(preparation.used.tolist())}
    asked = {place[j]: name for j, name in steps.asked.items() if j in place}
    linear = Scaler.fit(ordered)
    skew = skew_of(ordered) if steps.transforms else np.zeros(len(ordered))
    wide = steps.transforms and not is_tall(*ordered.shape[::-1])
    skew, alike = shared_skew(skew, ordered, preparation.transforms) if wide else (skew, False)
    digits, needed = np.zeros(len(skew)), np.union1d(np.flatnonzero(skew), list(asked)).astype(int)
    digits[needed] = last_digits(first[:, needed], linear.scale[needed])
    transforms = choose_transforms(ordered, digits, asked, skew, preparation.transforms, alike)
    if wide and cleaned:
        free = np.setdiff1d(transforms.bent, list(asked)).astype(np.intp)
        transforms = without_lone_bends(transforms, readings, free)
    if len(preparation.heaps) or len(transforms.angles):
        linear = Scaler.fit(sorted_columns(transforms.unroll(values)))
    preparation = replace(preparation, transforms=transforms, linear=linear, working=linear)
    if preparation.is_linear:
        return preparation
    bent = transforms(transforms.unroll(readings))
    return replace(preparation, working=Scaler.fit(sorted_columns(bent)))


def rounding_steps(preparation: Preparation, rows: Prepared) -> Array:
    """Give the size of each column's last digit: in the working space at its median, and linear."""
    digits = last_digits(
        preparation.heaps.blank(rows[:DIGIT_ROWS].values), preparation.linear.scale
    )
    center, scale, least = preparation.working.center, preparation.working.scale, 0.0 * digits
    if (baseline := preparation.baseline) and rows.spread is not None:
        center, scale = baseline.origin, scale * np.median(rows.spread, axis=0)
        # Residuals are no longer tied, so the step between a column's levels comes from here.
        least = 2 * baseline.floor * baseline.unit
    middle = preparation.transforms.restore(center)
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = preparation.transforms(np.array([middle - digits / 2, middle + digits / 2]))
        working = np.fmax(high - low, least) / scale
        return np.nan_to_num([working, digits / preparation.linear.scale])
