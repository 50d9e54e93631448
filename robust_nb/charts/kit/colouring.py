"""What the colour of a sample stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Index
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.naming import feature_title
from robust_nb.charts.kit.scales import BENT_REACH, bend_of
from robust_nb.charts.kit.verdicts import group_names
from robust_nb.results.result import Group, Result
from robust_nb.results.source import Source

VERDICTS = {"kept": style.KEPT, "rejected": style.REJECTED}
GROUP_COLOURS = (style.VERMILION, style.GREEN, style.PURPLE, style.ORANGE, style.OLIVE, style.BLUE)
SHAPES = {"kept": "circle", "rejected": "cross"}
OTHER = "(other)"
MISSING = "(missing)"
LONGEST_LEVEL = 20
MOST_SPARED = 3
# Steps of a colour scale that follows a skewed column.
SHADES = 9


@dataclass(frozen=True, eq=False)
class Colouring:
    """One value a sample, and the scale that colours it.

    Attributes
    ----------
    values : ndarray
        Names or numbers.
    colours : dict or None
        The colour of each name; None for numbers.
    kept : tuple of str
        The names that kept samples have, where a name tells the verdict.
    stops : tuple of float
        For numbers, the values at even steps of the colour scale, from end to end.
    """

    title: str
    values: np.ndarray
    colours: dict[str, str] | None
    kept: tuple[str, ...] = ()
    stops: tuple[float, ...] = (0.0, 1.0)

    @property
    def remark(self) -> str:
        """Say so if the colour scale leaves values out."""
        if self.colours is not None:
            return ""
        beyond = (self.values < self.stops[0]) | (self.values > self.stops[-1])
        return "Values past the colour scale take the colour of its end." if beyond.any() else ""

    def cells(self, rows: Index) -> list[Any]:
        """List some samples' values."""
        return safe.cells(self.values[rows])

    def shape(self, name: str) -> alt.Shape:
        """Shape marks by their verdict. If the field `name` tells it, one legend does for both."""
        if self.kept and self.colours:
            shapes = [SHAPES["kept" if key in self.kept else "rejected"] for key in self.colours]
            scale = alt.Scale(domain=list(self.colours), range=shapes)
            return alt.Shape(f"{name}:N", title=self.title, scale=scale, legend=_legend())
        scale = alt.Scale(domain=list(SHAPES), range=list(SHAPES.values()))
        legend = _legend(symbolFillColor=style.GREY)
        return alt.Shape("verdict:N", title=None, scale=scale, legend=legend)

    def colour(self, name: str) -> Any:
        """Colour marks by the field `name`."""
        legend = _legend(labelLimit=0, gradientThickness=10, tickCount=4)
        if self.colours is not None:
            scale = style.colour_scale(self.colours)
            return alt.Color(f"{name}:N", title=self.title, scale=scale, legend=legend)
        legend["format"] = rulers.tick_format(self.stops[0], self.stops[-1]).get("format", "")
        scale = alt.Scale(scheme=style.SEQUENTIAL, domain=self.stops, clamp=True)
        shade = alt.Color(f"{name}:Q", title=self.title, scale=scale, legend=legend)
        return alt.when(f"!isValid(datum.{name})").then(alt.value(style.GREY)).otherwise(shade)


def by_verdict(result: Result) -> Colouring:
    """Tell rejected samples from kept ones."""
    names = np.array(list(VERDICTS))[result.rejected.astype(int)]
    return Colouring("Verdict", names, VERDICTS, kept=("kept",))


def by_group(result: Result) -> Colouring:
    """Give the largest rejected and spared groups a colour each."""
    spared = [f"spared {i}" for i in largest_groups(result.spared, MOST_SPARED)]
    rejected = map(str, largest_groups(result.groups, len(GROUP_COLOURS) - len(spared)))
    # Vermilion, the first, always goes to a rejected group.
    first, *others = GROUP_COLOURS
    hues = [first, *others[len(spared) :]]
    colours = {"kept": style.SLATE} | dict(zip(rejected, hues, strict=False))
    colours |= zip(spared, others, strict=False)
    names = group_names(result)
    rest = ~pd.Series(names).isin(colours).to_numpy()
    names[rest] = np.where(result.rejected[rest], OTHER, "kept")
    if (rest & result.rejected).any():
        colours[OTHER] = style.GREY
    return Colouring("Group", names, colours, kept=("kept", *spared))


def largest_groups(groups: Sequence[Group], most: int) -> list[int]:
    """List the numbers of the `most` largest groups, in their own order."""
    by_size = np.argsort([-group.size for group in groups], kind="stable")
    return sorted(by_size[:most].tolist())


def by_cluster(result: Result) -> Colouring:
    """Give each component of the mixture a colour. Past six they repeat; charts number them."""
    if result.clusters is None:
        raise ValueError(
            'This report has no mixture. Fit one with report.refit(n_clusters="auto"), '
            "or give the number of clusters."
        )
    palette = style.CATEGORIES[:-1]
    colours = {str(i): palette[i % len(palette)] for i in range(len(result.clusters.weights))}
    names = np.array([*colours, "rejected"])[result.clusters.labels]
    return Colouring("Cluster", names, colours | {"rejected": style.REJECTED}, kept=tuple(colours))


OWN = {"verdict": by_verdict, "group": by_group, "cluster": by_cluster}


def by_feature(result: Result, source: Source, position: int) -> Colouring:
    """Colour by one of the fitted columns."""
    even = by_values(result, source.column(position), feature_title(result.layout, position))
    bend = bend_of(result, position)
    if bend is None or even.colours is not None:
        return even
    kept = bend(even.values[~result.rejected])
    stops = bend.undo(np.linspace(*rulers.reach(kept, np.isfinite(kept), BENT_REACH), SHADES))
    return replace(even, stops=tuple(stops.tolist()))


def by_labelled(result: Result, values: Any) -> Colouring:
    """Colour by one value a sample: matched by label if the values have labels, else in order."""
    title, index = getattr(values, "name", None) or "Colour", result.layout.sample_index
    if isinstance(values, xr.DataArray):
        values = values.transpose(*result.layout.sample_dims, missing_dims="ignore").to_series()
    if isinstance(values, pd.Series) and not values.index.equals(index):
        if not (values.index.is_unique and index.isin(values.index).all()):
            raise ValueError(
                "color has other labels than the samples. Give it the data's own index, "
                "or pass color.to_numpy() to match by position."
            )
        values = values.reindex(index)
    return by_values(result, np.asarray(values).ravel(), title)


def by_values(result: Result, values: Any, name: object) -> Colouring:
    """Colour by one of the user's columns: shades for measurements, hues for a few levels."""
    column, title = pd.Series(values), safe.text(name)
    if column.dtype.kind not in "iufM" or column.nunique() <= len(style.CATEGORIES):
        return _by_level(column, title)
    if column.dtype.kind == "M":
        start = column.min().normalize()
        column, title = (
            (column - start) / pd.Timedelta(days=1),
            f"{title} [days from {start.date()}]",
        )
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    kept = numbers[~result.rejected]
    return Colouring(title, numbers, None, stops=rulers.reach(kept, np.isfinite(kept)))


def _legend(**properties: Any) -> alt.Legend:
    return alt.Legend(
        orient="bottom",
        titleOrient="left",
        symbolOpacity=1,
        columns=8,
        titleLimit=240,
        **properties,
    )


def _by_level(column: pd.Series, title: str) -> Colouring:
    codes, levels = pd.factorize(column.astype(str).where(column.notna()), sort=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    common = np.sort(np.argsort(-counts, kind="stable")[: len(style.CATEGORIES)])
    names = np.array([OTHER] * len(levels) + [MISSING], dtype=object)
    names[common] = safe.distinct(levels[common], LONGEST_LEVEL)
    colours = dict(zip(names[common], style.CATEGORIES, strict=False))
    colours |= {name: style.GREY for name in (OTHER, MISSING) if name in names[codes]}
    return Colouring(title, names[codes], colours)
