"""Axes for a feature, on the scale on which it was judged."""

from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.charts.kit import rulers, safe
from robust_nb.charts.kit.naming import feature_title, short_names
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.results.result import Result

# As `rulers.REACH`, but shorter: on a logarithmic scale, a zero lies very far from all else.
BENT_REACH = 3
TICKS = 7
NAMED_BENT, LONGEST_BENT = 3, 20


@dataclass(frozen=True)
class Bend:
    """Vega's symmetric logarithm around `origin`, which is linear within `width` of it."""

    origin: float
    width: float

    def __call__(self, values: Array) -> Array:
        """Give places on the scale."""
        with np.errstate(over="ignore"):
            widths = (values - self.origin) / self.width
        return np.asarray(np.sign(widths) * np.log1p(np.abs(widths)))

    def undo(self, places: Array) -> Array:
        """Give values in the data's units."""
        return np.asarray(self.origin + self.width * np.sign(places) * np.expm1(np.abs(places)))


def bend_of(result: Result, feature: int) -> Bend | None:
    """Give the scale of a feature that was judged on a logarithmic one."""
    preparation = result.model.preparation
    transforms = preparation.transforms
    for j in transforms.bent[preparation.used[transforms.bent] == feature]:
        return Bend(float(transforms.origin[j]), float(transforms.width[j]))
    return None


def bent_remark(result: Result, pca: bool = True) -> str:
    """Name the features that are bent in the PCA, or else in the correlations."""
    model, preparation = result.model, result.model.preparation
    if not (model.bends_pca if pca else model.judged):
        return ""
    parts = preparation.composition.parts if preparation.composition else preparation.used[:0]
    scales = {
        "As centred log-ratios": parts,
        "On a log scale": np.setdiff1d(preparation.transforms.bent, parts),
    }
    return " ".join(
        f"{scale}: {_some_features(result, preparation.used[columns])}."
        for scale, columns in scales.items()
        if len(columns)
    )


def _some_features(result: Result, features: Index) -> str:
    if len(features) == result.layout.n_features:
        return "all features"
    names = short_names(result.layout, np.sort(features)[:NAMED_BENT], LONGEST_BENT)
    rest = f" and {len(features) - NAMED_BENT:,} more" if len(features) > NAMED_BENT else ""
    return ", ".join(map(safe.text, names)) + rest


def feature_ruler(
    result: Result, feature: int, values: Array, usual: Mask, allowance: float = rulers.REACH
) -> Ruler:
    """Make an axis for some `values` of a feature, labelled in the data's units."""
    title, bend = feature_title(result.layout, feature), bend_of(result, feature)
    if bend is None:
        return rulers.linear(values, usual, title, allowance)
    places = bend(values)
    low, high = rulers.reach(places, usual, min(allowance, BENT_REACH))
    if low == high:
        return rulers.linear(values, usual, title, allowance)
    # Vega's scale bends around zero, so the marks are shifted there and the labels shifted back.
    shifted, pinned = values - bend.origin, (places < low) | (places > high)
    start, end = (bend.undo(np.array([low, high])) - bend.origin).tolist()
    ticks = (_round_ticks(bend, low, high) - bend.origin).tolist()
    grouping = "," * (max(abs(start + bend.origin), abs(end + bend.origin)) >= safe.GROUPED_FROM)
    # Shifting back turns a zero into a rounding error, which the label must not show.
    back = f"(datum.value + {bend.origin!r})"
    label = f"format(abs{back} < {abs(bend.origin) * 1e-12!r} ? 0 : {back}, '{grouping}.8~g')"
    # A column with a long tail downwards is bent around its top, so its ticks spread upwards.
    mirrored = f" down from {safe.number(bend.origin, 4)}" if low + high < 0 else ""
    return Ruler(
        f"{title}, log scale{mirrored}",
        np.clip(shifted, start, end),
        pinned,
        (start, end),
        scale={"type": "symlog", "constant": bend.width},
        axis={"values": ticks, "tickCount": len(ticks), "labelExpr": label},
    )


def _round_ticks(bend: Bend, low: float, high: float) -> Array:
    """Spread ticks evenly, and round each as far as the room beside it allows."""
    start, end = bend.undo(np.array([low, high]))
    if bend.origin == 0 < start and end > 10 * start:
        return np.array(rulers.log_ticks(start, end))
    even = bend.undo(np.linspace(low, high, 2 * TICKS + 1))
    ticks, room = even[1::2], np.diff(even[::2])
    decade = 10 ** np.floor(np.log10(room))
    unit = decade * np.where(room >= 5 * decade, 5, 1)
    return np.unique(np.round(ticks / unit) * unit)
