"""What to do about a fit: each piece of advice is a likely cause, and a refit that addresses it."""

import math
from collections.abc import Iterator

import numpy as np

from robust_nb.core.filter.loop import Status
from robust_nb.core.filter.reasons import Sparing
from robust_nb.core.model import Model
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import counted, quote
from robust_nb.pipeline.grouping import Grouping
from robust_nb.pipeline.populations import Populations
from robust_nb.results.options import Options
from robust_nb.results.result import Advice

# The advised budget is this far above the share that the filter asked for, up to the largest.
BUDGET_MARGIN, LARGEST_BUDGET = 0.02, 0.49
# One feature is said to dominate the PCA when it has this share of all the variance.
DOMINANT_SHARE = 0.9


def doubts(
    populations: Populations, status: Status, wanted: float, spared: Grouping, options: Options
) -> tuple[Advice, ...]:
    """Advise on a fit that did not converge. `wanted` is the share that it would reject."""
    found = []
    if populations.mixture_fit and not populations.mixture_fit.converged:
        found.append(
            Advice(
                "The mixture did not converge, so its clusters may overlap too much to be told "
                "apart. Try fewer clusters or a simpler covariance_type."
            )
        )
    if status == "stalled":
        sentence = (
            f"The filter stalled: the data does not fit model={options.model!r}, yet no cut helps. "
            'Bad samples may remain. Try model="auto", or n_clusters="auto".'
        )
        found.append(Advice(sentence, "Assume less of the data", {"model": "auto"}))
    if status == "budget":
        found.append(_budget(wanted, spared, options))
    return tuple(found)


def _budget(wanted: float, spared: Grouping, options: Options) -> Advice:
    sentence = (
        f"The budget ran out: the filter wanted to reject {wanted:.0%} of the samples or more, but "
        f"max_contamination={options.max_contamination:g}."
    )
    large = [group for group in spared.groups if group.reason == Sparing.LARGE]
    if any(group.match for group in large):
        return Advice(f"{sentence} They match a label, so they are likely a real population.")
    if options.cells == "auto" and large:
        sentence += (
            ' If only one feature is wrong in them, as with another unit, pass cells="repair".'
        )
    more = min(math.floor(100 * (wanted + BUDGET_MARGIN) + 0.5) / 100, LARGEST_BUDGET)
    if raises := more > options.max_contamination:
        sentence += f" Raise max_contamination to about {more:.2f} if those are bad samples."
    if options.n_clusters is None:
        sentence += ' If they may be a real population, pass n_clusters="auto".'
    if options.model != "auto":
        sentence += f' If they do not fit model={options.model!r}, pass model="auto".'
    if raises:
        return Advice(sentence, f"Allow {more:.0%} to be rejected", {"max_contamination": more})
    return Advice(sentence)


def spared_advice(spared: Grouping, layout: Layout, options: Options) -> Iterator[Advice]:
    """Say what can be done about the groups that were kept by choice."""
    groups = [group for group in spared.groups if group.reason != Sparing.LARGE]
    if not groups:
        return
    size = sum(group.size for group in groups)
    sentence = (
        f"Kept {counted(size, 'sample')} in {counted(len(groups), 'group')} apart from the rest, "
        "as possible subpopulations; see report.spared."
    )
    # Once some are dropped, the search peels the next layer, and the same advice would return.
    if not options.drop and size < layout.n_samples / 2:
        sentence += " If they are bad samples, call refit(drop_spared=True)."
    if options.n_clusters is None:
        sentence += ' To fit each its own centre and shape, pass n_clusters="auto".'
    yield Advice(sentence)


def scale_advice(model: Model, layout: Layout, options: Options) -> Iterator[Advice]:
    """Point out a feature whose units swamp the PCA."""
    variances = model.pca_fit.gaussian.column_variances * model.projection.stretch**2
    if options.scale or options.feature_weights is not None or np.count_nonzero(variances) <= 2:
        return
    if (share := variances.max() / variances.sum()) > DOMINANT_SHARE:
        name = quote(layout.feature_names(model.preparation.used[[variances.argmax()]])[0])
        sentence = (
            f"{name} has at least {math.floor(100 * share)}% of the variance, so the PCA "
            "shows little else. If the features have different units, pass scale=True."
        )
        yield Advice(sentence, "Scale the features for the PCA", {"scale": True})
