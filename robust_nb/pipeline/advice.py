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
    populations: Populations, status: Status, wanted: float, options: Options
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
        found.append(_budget(wanted, options))
    return tuple(found)


def _budget(wanted: float, options: Options) -> Advice:
    sentence = (
        f"The budget ran out: the filter wanted to reject {wanted:.0%} of the samples or more, but "
        f"max_contamination={options.max_contamination:g}."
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


def suggestions(
    spared: Grouping, model: Model, layout: Layout, options: Options
) -> Iterator[Advice]:
    """Advise on what a converged fit leaves to the user."""
    groups = [group for group in spared.groups if group.reason != Sparing.LARGE]
    if groups:
        rows = counted(sum(group.size for group in groups), "sample")
        sentence = (
            f"Kept {rows} in {counted(len(groups), 'group')} that may be real subpopulations; see "
            "report.spared. If they are bad samples, call refit(drop_spared=True)."
        )
        yield Advice(sentence)
    projection = model.projection
    variances = model.gaussian.column_variances * projection.stretch**2
    plain = not options.scale and options.feature_weights is None
    if (
        plain
        and np.count_nonzero(variances) > 2
        and variances.max() > DOMINANT_SHARE * sum(variances)
    ):
        name = quote(layout.feature_names(model.preparation.used[[variances.argmax()]])[0])
        sentence = (
            f"{name} has {variances.max() / variances.sum():.0%} of the variance, so the PCA "
            "shows little else. If the features have different units, pass scale=True."
        )
        yield Advice(sentence, "Scale the features for the PCA", {"scale": True})
