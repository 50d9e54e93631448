"""Charts with one mark a sample."""

from collections.abc import Callable

import altair as alt
import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.charts.kit import rulers, safe, style
from robust_nb.charts.kit.panels import SamplePanels, guide
from robust_nb.charts.kit.rulers import Ruler
from robust_nb.charts.kit.scales import bent_remark, feature_ruler
from robust_nb.charts.kit.verdicts import with_flagged_cells
from robust_nb.labelled import Layout
from robust_nb.results.pca import has_plain_units
from robust_nb.results.result import Pca, Result

Pair = tuple[int, int]


def rejected_chart(panels: SamplePanels) -> alt.HConcatChart:
    """Draw score against label, and robust against classical distance."""
    return panels.finish(score_panel(panels), _distance_panel(panels))


def pca_chart(panels: SamplePanels, pair: Pair) -> alt.HConcatChart:
    """Draw classical beside robust principal components."""
    result = panels.result
    classical = component_rulers(result, result.classical_pca, pair)
    return panels.finish(
        panels.panel(*classical, "Classical PCA", "Fitted to all rows"),
        robust_panel(panels, pair),
        remark=bent_remark(result),
    )


def outlier_panel(panels: SamplePanels) -> alt.LayerChart:
    """Draw the outlier map: distance within the components' span against distance from it."""
    pca, unit = panels.result.pca, score_unit(panels.result)
    within = rulers.size(pca.score_distance, "Score distance [sd]", pca.score_cutoff)
    title = safe.with_unit("Orthogonal distance", unit)
    off = rulers.size(pca.orthogonal_distance, title, pca.orthogonal_cutoff)
    cutoffs = {"x": pca.score_cutoff, "y": pca.orthogonal_cutoff}
    guides = [guide(**{axis: at}) for axis, at in cutoffs.items() if np.isfinite(at)]
    remark = "Right: far along the components. Up: far from them. Dashes: 97.5%"
    return panels.panel(within, off, "Outlier map", remark, guides=guides)


def columns_chart(panels: SamplePanels, columns: dict[int, Array], pair: Pair) -> alt.HConcatChart:
    """Draw two of the user's features against each other, given their values by position."""
    result = panels.result
    usual = ~result.rejected & ~with_flagged_cells(result)
    x, y = (feature_ruler(result, j, columns[j], usual) for j in pair)
    return panels.finish(panels.panel(x, y, "Two features", width=2 * style.PANEL_HEIGHT))


def score_panel(panels: SamplePanels) -> alt.LayerChart:
    """Draw each sample's score over its label."""
    score = rulers.size(panels.result.score, "Score", 1.0)
    remark = "The fit rejects rows above the dashed line"
    x = label_ruler(panels.result.layout)
    return panels.panel(x, score, "Score of each sample", remark, guides=[guide(y=1)])


def robust_panel(panels: SamplePanels, pair: Pair) -> alt.LayerChart:
    """Draw the samples on two robust components."""
    x, y = component_rulers(panels.result, panels.result.pca, pair)
    return panels.panel(x, y, "Robust PCA", "Fitted to the kept rows")


def component_rulers(
    result: Result, pca: Pca, pair: Pair, make: Callable[[Array, Mask, str], Ruler] = rulers.linear
) -> tuple[Ruler, Ruler]:
    """Give the axes of two components. The sample labels stand in for one that does not exist."""
    unit = score_unit(result)

    def ruler(k: int) -> Ruler:
        if k >= pca.scores.shape[1]:
            return label_ruler(result.layout)
        share = pca.explained_variance_ratio[k]
        title = safe.with_unit(f"PC{k + 1}", unit)
        title += f", {share:.0%} of variance" if np.isfinite(share) else ""
        return make(pca.scores[:, k], ~result.rejected, title)

    return ruler(pair[0]), ruler(pair[1])


def _distance_panel(panels: SamplePanels) -> alt.LayerChart:
    result = panels.result
    x = rulers.size(result.classical_distance, "Classical distance [sd]")
    y = rulers.size(result.distance, "Robust distance [sd]")
    # Many steps, since the line bends when only one axis is logarithmic.
    steps = min(x.domain[1], y.domain[1]) * np.linspace(0, 1, 40) ** 3
    line = alt.Chart(safe.table(equal=steps)).mark_line(
        color=style.GUIDE, strokeDash=style.DASH, strokeWidth=1
    )
    diagonal = line.encode(x.encode(alt.X, "equal"), y.encode(alt.Y, "equal"))
    remark = "Rows far above the dashed line hide from a classical fit"
    return panels.panel(x, y, "Robust against classical distance", remark, guides=[diagonal])


def label_ruler(layout: Layout) -> Ruler:
    """Make an axis of the samples' labels."""
    return rulers.labels(layout.sample_index, ", ".join(map(str, layout.sample_dims)))


def score_unit(result: Result) -> str:
    """Give the unit of the component scores, or "" if they have none."""
    units = set(result.layout.feature_units())
    return units.pop() if has_plain_units(result) and len(units) == 1 else ""
