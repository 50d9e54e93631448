"""Plain sentences on all that a fit set aside, assumed or doubted."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from robust_nb._types import Index
from robust_nb.core.filter.loop import Status
from robust_nb.core.gaussian.shapes import DenseGaussian, Gaussian, LowRankGaussian
from robust_nb.core.prepare.survey import Survey
from robust_nb.core.thresholds import filter as limits
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import counted
from robust_nb.pipeline.populations import Populations
from robust_nb.results.options import Options

_LISTED = 6
# A float holds 308 decimal places either way, and a variance needs twice those of a deviation.
_SQUARABLE_DIGITS = 150
# Finer rounding than this share of a variance changes no verdict.
_NOTED_BLUR = 0.05
_LISTED_RELATIONS = 5


def _names(layout: Layout, features: Index) -> str:
    listed = ", ".join(repr(name) for name in layout.feature_names(features[:_LISTED]))
    return listed + (f" and {len(features) - _LISTED:,} more" if len(features) > _LISTED else "")


def input_notes(survey: Survey, layout: Layout) -> Iterator[str]:
    """Describe the gaps, the infinite cells and the sample."""
    used, usable = survey.columns.used, int(survey.usable.sum())
    unused = np.setdiff1d(np.arange(survey.columns.width), used)
    if len(unused):
        yield (
            f"Set aside {counted(len(unused), 'feature')} as wholly or almost wholly missing; "
            f"results hold NaN there: {_names(layout, unused)}."
        )
    if survey.blank.any():
        yield (
            f"Left out {counted(survey.blank.sum(), 'wholly missing sample')}, with a NaN score "
            "and no rejection."
        )
    if survey.infinite.any():
        yield f"Rejected {counted(survey.infinite.sum(), 'sample')} for an infinite cell."
    if survey.gaps:
        yield (
            f"Found {counted(survey.gaps, 'missing cell')} "
            f"({survey.gaps / usable / len(used):.1%}). Their samples are fitted and scored from "
            "the cells they have, assuming that a cell's value did not cause it to go missing."
        )
    extreme = np.abs(np.log10(survey.columns.scaler.scale)) > _SQUARABLE_DIGITS
    if extreme.any():
        yield (
            f"The units of {_names(layout, used[extreme])} are so extreme that variances may "
            "overflow to inf or round to 0. Verdicts, means and distances are not affected."
        )
    if len(survey.sample) < usable:
        yield (
            f"The cuts were learnt on {len(survey.sample):,} samples drawn at random, then applied "
            f"to all {usable:,}."
        )


def shape_notes(
    populations: Populations, gaussian: Gaussian, used: Index, layout: Layout
) -> Iterator[str]:
    """Describe constant, tied and collinear features, and a regularised covariance."""
    constant = gaussian.constant
    if constant.any():
        yield f"Constant among the kept samples, with variance 0: {_names(layout, used[constant])}."
    gaussians = [screening.judge.gaussian for screening in populations.screenings]
    tied = np.any([f.blur > _NOTED_BLUR * f.column_variances for f in gaussians], axis=0)
    if tied.any():
        yield (
            f"Most values are tied in {_names(layout, used[tied])}. Taking a rarer level there is "
            "not by itself a reason for rejection."
        )
    if isinstance(gaussian, LowRankGaussian):
        yield (
            f"With {counted(gaussian.count, 'sample')} fitted for {counted(len(used), 'feature')}, "
            f"the covariance is regularised: {counted(gaussian.axes.shape[1], 'principal component')} "
            "plus independent noise in each feature. The PCA is not affected."
        )
    elif isinstance(gaussian, DenseGaussian):
        relations = _relations(gaussian, np.flatnonzero(~constant))
        for related in relations[:_LISTED_RELATIONS]:
            yield (
                "The kept samples obey an exact linear relation among "
                f"{_names(layout, used[related])}, so the covariance is singular."
            )
        if len(relations) > _LISTED_RELATIONS:
            yield f"There are {len(relations) - _LISTED_RELATIONS} more exact linear relations."


def _relations(gaussian: DenseGaussian, varying: Index) -> list[Index]:
    """Give the sets of features that the covariance's null space ties together."""
    variances = gaussian.column_variances[varying]
    predictable = varying[
        np.diag(gaussian.precision)[varying] * variances > 1 / limits.EXACT_RELATION
    ]
    spread = np.sqrt(gaussian.column_variances[predictable])
    values, vectors = np.linalg.eigh(gaussian.covariance_of(predictable) / np.outer(spread, spread))
    null = vectors[:, values < limits.EXACT_RELATION**2]
    links = np.abs(null @ null.T) > limits.EXACT_RELATION
    if not links.any():
        return []
    labels = connected_components(links, directed=False)[1]
    return [predictable[labels == i] for i in np.unique(labels[links.diagonal()])]


def option_notes(populations: Populations, options: Options) -> Iterator[str]:
    """Describe what was estimated or forced."""
    sigmas = [f"{s.sigma:.4g}" for s in populations.screenings if s.sigma is not None]
    if sigmas and options.sigma is None:
        yield f"sigma was estimated from the data as {', '.join(sigmas)}."
    if any(len(positions) < limits.MIN_FILTER_ROWS for positions in populations.positions):
        yield f"Under {limits.MIN_FILTER_ROWS} samples are too few to search for groups among them."
    if populations.without_copies:
        yield "Most samples are there more than once, so the cuts were learnt on one copy of each."
    if options.keep:
        yield f"Kept {counted(len(options.keep), 'sample')} on request."
    if options.drop:
        yield f"Dropped {counted(len(options.drop), 'sample')} on request."
    if populations.mixture_fit:
        yield from populations.mixture_fit.notes


def doubts(
    populations: Populations, status: Status, wanted: float, options: Options
) -> Iterator[str]:
    """Say what to do about a fit that did not converge. `wanted` is the share it would reject."""
    if populations.mixture_fit and not populations.mixture_fit.converged:
        yield (
            "The mixture did not converge, so its clusters may overlap too much to be told apart. "
            "Try fewer clusters or a simpler covariance_type."
        )
    if status == "stalled":
        yield (
            f"The filter stalled: the data does not fit model={options.model!r}, yet no cut helps. "
            'Bad samples may remain. Try model="auto", or n_clusters="auto".'
        )
    if status == "budget":
        more = f"Raise max_contamination to about {min(wanted + 0.02, 0.49):.2f}"
        yield (
            f"The budget ran out: the filter wanted to reject {wanted:.0%} of the samples or more, "
            f"but max_contamination={options.max_contamination:g}. {more} if those are bad "
            'samples. If they may be a real population, pass n_clusters="auto".'
        ) + (' If they are not Gaussian, pass model="auto".' if options.model == "gaussian" else "")
