"""How the features lie: in a list, along a curve, or on a grid."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from robust_nb._types import Array, Index
from robust_nb.charts.kit import safe
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import listing
from robust_nb.results.result import Result

# Fewer features than this read better by name than as a curve.
SHORTEST_CURVE = 25
# A map needs this share of its grid filled. Scattered stations have two coordinates too, but fill
# almost none of the grid that those span.
EMPTIEST_GRID = 0.1
# A table of spectra may hold a few other measurements. This share of its columns makes it one.
CURVE_SHARE = 0.8
# Numbered features form a curve if the mean or the first component is smooth: the variance of its
# steps over that of its values is under this. The ratio is 2 for values in no order, and 0.5 for a
# correlation of 0.75 between neighbours.
ROUGHEST_CURVE = 0.5
_HEADER = r"^(\D*)(\d+(?:[.,]\d+)?)(\D*(?:-1)?\D*)$"


@dataclass(frozen=True, eq=False)
class Geometry:
    """The features to draw, and their coordinates.

    Attributes
    ----------
    features : ndarray of int
        All of them, or one slice where they have more dimensions than a chart.
    axes : dict
        From title to one value for each of `features`: none for a list, one axis for a curve, and
        for a map first the horizontal and then the vertical.
    remark : str
        Names the slice.
    """

    features: Index
    axes: dict[str, Array]
    remark: str = ""


def geometry(result: Result, strength: Array) -> Geometry:
    """Choose how to draw values over features. Of several slices, take that of most `strength`."""
    layout = result.layout
    keys = _keys(layout)
    numbers = {name: found for name in keys if (found := _numbers(keys[name])) is not None}
    names = list(numbers)[::-1][:2]
    if len(names) == 2 and names[1].lower().startswith(("lon", "x")):
        names.reverse()
    features, remark = _strongest_slice(keys.drop(columns=names), strength)
    cells = np.prod([len(np.unique(numbers[name][features])) for name in names])
    is_curve = len(names) == 1 and _is_curve(result, features, numbers[names[0]][features])
    is_map = len(names) == 2 and len(features) >= EMPTIEST_GRID * cells
    if not (is_curve or is_map):
        return _from_headers(result)
    units = layout.coordinate_units
    titles = safe.distinct(safe.with_unit(name, units[name]) for name in names)
    axes = {title: numbers[name][features] for title, name in zip(titles, names, strict=True)}
    return Geometry(features, axes, remark)


def _from_headers(result: Result) -> Geometry:
    """Read headers such as "nm1102" or "1102.5 nm" as a curve, even beside a few other columns."""
    layout = result.layout
    listed = Geometry(np.arange(layout.n_features), {})
    if len(layout.feature_dims) != 1 or layout.n_features < SHORTEST_CURVE:
        return listed
    names = pd.Series(layout.feature_names())
    parts = names.str.extract(_HEADER).dropna()
    if parts.empty:
        return listed
    (before, after), family = max(parts.groupby([0, 2]), key=lambda group: len(group[1]))
    features = family.index.to_numpy()
    along = family[1].str.replace(",", ".").to_numpy(dtype=float)
    steps = np.diff(along)
    enough = len(features) >= CURVE_SHARE * layout.n_features
    in_order = (steps > 0).all() or (steps < 0).all()
    if not (enough and in_order and _is_curve(result, features, along)):
        return listed
    others = safe.text(listing(names.drop(features).tolist()))
    title = safe.text(f"{before} {after}".strip(" _-.=()[]")) or "feature"
    remark = f"Not on the curve: {others}." if len(features) < len(names) else ""
    return Geometry(features, {title: along}, remark)


def _is_curve(result: Result, features: Index, along: Array) -> bool:
    """Tell a curve from a list. Channels and survey questions are both just counted from 0 or 1."""
    levels = np.unique(along)
    if len(levels) < SHORTEST_CURVE:
        return False
    if levels[0] not in (0, 1) or (np.diff(levels) != 1).any():
        return True
    profiles = np.nan_to_num(np.vstack([result.mean, *result.pca.components[:1]])[:, features])
    profiles /= np.abs(profiles).max(axis=1, keepdims=True).clip(1e-300)
    return bool(np.any(np.diff(profiles).var(axis=1) < ROUGHEST_CURVE * profiles.var(axis=1)))


def _keys(layout: Layout) -> pd.DataFrame:
    """Give the first coordinates that tell all features apart, or none if that cannot be done."""
    coordinates = layout.feature_coordinates
    keys = pd.DataFrame(index=range(layout.n_features))
    # A Dataset's variables, joined end to end, are only numbered.
    if "variable" in coordinates and "variable" not in layout.feature_dims:
        return keys
    for name, values in coordinates.items():
        keys[name] = values
        if not keys.duplicated().any():
            return keys
    return keys[[]]


def _numbers(labels: pd.Series) -> Array | None:
    """Read labels as numbers that vary. Spectra from a CSV file have such names as "1100.5"."""
    if labels.dtype.kind not in "iufO":
        return None
    values = pd.to_numeric(labels, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    return values if np.isfinite(values).all() and np.ptp(values) > 0 else None


def _strongest_slice(rest: pd.DataFrame, strength: Array) -> tuple[Index, str]:
    if rest.columns.empty:
        return np.arange(len(strength)), ""
    slices = rest.groupby(list(rest), sort=False, dropna=False).ngroup().to_numpy()
    totals = np.bincount(slices, np.nan_to_num(strength, posinf=1e100))
    features = np.flatnonzero(slices == totals.argmax())
    where = safe.text(", ".join(f"{name}={rest[name].iloc[features[0]]}" for name in rest))
    remark = f"Showing {where}, the strongest of {len(totals):,} slices."
    return features, remark if len(totals) > 1 else ""
