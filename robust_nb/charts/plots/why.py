"""The chart that explains one sample."""

from textwrap import wrap
from typing import Any

import altair as alt
import numpy as np

from robust_nb._types import Array, Index
from robust_nb.charts.kit import profiles, safe, style
from robust_nb.charts.kit.geometry import Geometry, geometry
from robust_nb.charts.kit.naming import short_names
from robust_nb.charts.kit.verdicts import LONGEST_NAME, Subject, against
from robust_nb.results.hints import cell_hints
from robust_nb.results.result import Explanation, Result

MOST_FEATURES = 10
MOST_TOLD = 3
# Deviations past this many standard deviations are drawn at it; the text beside them is exact.
FARTHEST = 1e4
MAP_WIDTH = 200
CURVE_WIDTH = 660


def why_chart(
    result: Result, explanation: Explanation, subject: Subject | None = None
) -> alt.ConcatChart:
    """Draw the features that make a sample's distance. The `subject` describes a new sample."""
    subject = subject or Subject.fitted(result, explanation.position)
    colour = style.REJECTED if subject.rejected else style.KEPT
    share = _shares(explanation)
    # A flagged cell leads, even where it counts as missing and so adds nothing to the distance.
    features = profiles.strongest(
        np.where(explanation.flagged, 2 + np.nan_to_num(share), share), MOST_FEATURES
    )
    shape = geometry(result, share)
    rows: list[Any] = []
    if len(shape.axes) == 1:
        rows.append(_curves(result, explanation, shape, share, colour))
    elif shape.axes:
        rows.append(_maps(result, explanation, shape))
    rows.append(_leading(result, explanation, share, features, colour))
    blame = _blame(result, explanation, features)
    if subject.rejected and not blame:
        blame = ["No single cell is to blame."]
    title = subject.title(*blame, shape.remark, profiles.thinning(shape))
    return alt.concat(*rows, title=title, spacing=24, columns=1).resolve_scale(color="independent")


def _shares(explanation: Explanation) -> Array:
    # An infinite cell is the whole reason for its row's verdict.
    infinite = np.isinf(explanation.observed)
    parts = (
        infinite.astype(float) if infinite.any() else np.minimum(explanation.contribution, 1e300)
    )
    return np.asarray(parts / (np.nansum(parts) or 1.0))


def _blame(result: Result, explanation: Explanation, features: Index) -> list[str]:
    """Say what is wrong with the flagged cells, or only how many they are."""
    count = int(explanation.flagged.sum())
    if count > MOST_TOLD:
        return [f"{count:,} cells do not fit the rest of the row."]
    bad, hints = features[:count], cell_hints(explanation, result)
    sentences = [
        f"{name} is {against(explanation.observed[j], explanation.expected[j])}"
        + (f": {hints[j]}." if hints[j] else ".")
        for j, name in zip(bad, short_names(result.layout, bad, LONGEST_NAME), strict=True)
    ]
    return [safe.text(line, style.LINE) for text in sentences for line in wrap(text, style.LINE)]


def _leading(
    result: Result, explanation: Explanation, share: Array, features: Index, plain: str
) -> alt.HConcatChart:
    layout = result.layout
    deviation = np.clip(explanation.deviation[features], -FARTHEST, FARTHEST)
    cells = zip(
        explanation.observed[features],
        explanation.expected[features],
        layout.feature_units(features),
        strict=True,
    )
    words = [safe.text(against(*cell)) for cell in cells]
    flagged = explanation.flagged[features]
    hues = np.where(flagged, style.REJECTED, style.GUIDE if flagged.any() else plain)
    x = alt.X(
        "value:Q", title="Share of the squared distance", axis=alt.Axis(format="%", tickCount=4)
    )
    base = profiles.bars(
        layout, features, share[features], x, deviation=deviation, cell=words, hue=hues
    )
    tips = [
        alt.Tooltip("name:N", title="feature"),
        alt.Tooltip("value:Q", title="share", format=".1%"),
        "cell:N",
    ]
    colour = alt.Color("hue:N", scale=None)
    used = len(result.model.preparation.used)
    of = f"The {len(features)} largest of {used:,}"
    contributions = base.mark_bar(size=13).encode(colour, tooltip=tips)
    contributions = contributions.properties(
        title=style.heading("Contributions", of if len(features) < used else "By feature"),
        width=230,
    )

    end = max(3.0, 1.1 * np.nanmax(np.abs(deviation), initial=0))
    scale = alt.Scale(domain=[-end, end], nice=False)
    capped = f", up to {FARTHEST:,.0f}" if end > FARTHEST else ""
    unlabelled = base.encode(
        alt.X("deviation:Q", title=f"Observed minus expected [sd{capped}]", scale=scale),
        base.encoding.y.axis(None),
    )
    comparison = alt.layer(
        unlabelled.mark_rule(strokeWidth=2).encode(colour, alt.X2Datum(0)),
        unlabelled.mark_tick(color=style.GUIDE, thickness=2, opacity=1).encode(alt.XDatum(0)),
        unlabelled.mark_circle(size=70, opacity=1).encode(colour, tooltip=tips),
        unlabelled.mark_text(align="left", dx=10).encode(alt.XValue("width"), text="cell:N"),
        title=style.heading(
            "Observed against expected", "Expected from the row's other, good cells"
        ),
        width=240,
    )
    return alt.hconcat(contributions, comparison, spacing=28)


def _curves(
    result: Result, explanation: Explanation, shape: Geometry, share: Array, colour: str
) -> Any:
    unit = result.layout.feature_units(shape.features[:1])[0]
    both = {"expected": explanation.expected, "observed": explanation.observed}
    lines = profiles.curves(shape, both, [style.GUIDE, colour], safe.with_unit("Value", unit))
    parts = profiles.curves(shape, {"observed": 100 * share}, [colour], "Contribution [%]")
    return alt.vconcat(
        lines.encode(lines.encoding.x.title(None)).properties(width=CURVE_WIDTH, height=150),
        parts.properties(width=CURVE_WIDTH, height=80),
        spacing=10,
    )


def _maps(result: Result, explanation: Explanation, shape: Geometry) -> Any:
    unit = result.layout.feature_units(shape.features[:1])[0]
    shades = profiles.sequential(
        explanation.expected[shape.features], explanation.observed[shape.features]
    )
    maps = {
        safe.with_unit("Observed", unit): (explanation.observed, shades),
        safe.with_unit("Expected", unit): (explanation.expected, shades),
        "Difference [sd]": (explanation.deviation, profiles.diverging(explanation.deviation)),
    }
    panels = [
        profiles.field(shape, cells, scale, MAP_WIDTH).properties(title=style.heading(title))
        for title, (cells, scale) in maps.items()
    ]
    panels[1:] = [panel.encode(panel.encoding.y.axis(None)) for panel in panels[1:]]
    return alt.hconcat(*panels, spacing=14).resolve_scale(color="independent")
