"""Plain sentences on all that a fit set aside, assumed or doubted."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from robust_nb._types import Index
from robust_nb.core.gaussian.shapes import DenseGaussian, LowRankGaussian
from robust_nb.core.model import Model
from robust_nb.core.precision import EXACT_RELATION
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.core.prepare.repeats import Repeats
from robust_nb.core.prepare.transforms import TURNS
from robust_nb.core.rules.auto.body import MIN_FILTER_ROWS
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import cell_text, count_level, counted, quote
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.grouping import Grouping
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.populations import Populations
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.results.options import Options, asked_transforms

_LISTED = 6
# A float holds 308 decimal places either way, and a variance needs twice those of a deviation.
_SQUARABLE_DIGITS = 150
# Finer rounding than this share of a variance changes no verdict.
_NOTED_NUGGET = 0.05
_LISTED_RELATIONS = 5
# One turn, with room for rounding, as of 2π to 6.3.
_MOST_TURNS = 1.01


def feature_listing(layout: Layout, features: Index) -> str:
    """Name the first few features, in the user's order."""
    features = np.sort(features)
    listed = ", ".join(repr(name) for name in layout.feature_names(features[:_LISTED]))
    return listed + (f" and {len(features) - _LISTED:,} more" if len(features) > _LISTED else "")


def input_notes(census: Census, judged: Judgement, layout: Layout) -> Iterator[str]:
    """Describe the gaps, the infinite cells and the sample."""
    preparation, usable = judged.reader.preparation, int(judged.usable.sum())
    used = preparation.used
    gaps = max(census.gaps[used].sum() - (census.usable.sum() - usable) * len(used), 0)
    unused = np.setdiff1d(np.arange(preparation.width), used)
    if len(unused):
        yield (
            f"Set aside {counted(len(unused), 'feature')} as wholly or almost wholly missing; "
            f"results hold NaN there: {feature_listing(layout, unused)}."
        )
    if judged.blank.any():
        yield (
            f"Left out {counted(judged.blank.sum(), 'wholly missing sample')}, with a NaN score "
            "and no rejection."
        )
    if judged.infinite.any():
        yield f"Rejected {counted(judged.infinite.sum(), 'sample')} for an infinite cell."
    if gaps:
        yield (
            f"Found {counted(gaps, 'missing cell')} "
            f"({gaps / usable / len(used):.1%}). Their samples are fitted and scored from "
            "the cells they have, assuming that a cell's value did not cause it to go missing."
        )
    extreme = np.abs(np.log10(preparation.linear.scale)) > _SQUARABLE_DIGITS
    if extreme.any():
        yield (
            f"The units of {feature_listing(layout, used[extreme])} are so extreme that "
            "variances may overflow to inf or round to 0. Verdicts, means and distances are not "
            "affected."
        )
    if len(census.positions) < census.usable.sum():
        yield (
            f"The cuts were learnt on {len(census.positions):,} samples drawn at random, then "
            f"applied to all {usable:,}."
        )


def scale_notes(model: Model, layout: Layout) -> Iterator[str]:
    """Describe the columns that were judged on another scale, and their heaps."""
    preparation = model.preparation
    # A heap that may be a code gets advice instead.
    used, heaps = (
        preparation.used,
        preparation.heaps[~preparation.heaps.among(preparation.doubtful)],
    )
    parts = preparation.composition.parts if preparation.composition else used[:0]
    if len(parts):
        yield (
            f"Judged by their log-ratios, whatever each sample's total: "
            f"{feature_listing(layout, used[parts])}. A zero counts as about half of the smallest "
            f"readings. The {'PCA and the ' * model.bends_pca}correlations are those of the "
            "centred log-ratios; the mean and covariance are in the data's units."
        )
    if len(bent := np.setdiff1d(preparation.transforms.bent, parts)):
        yield (
            f"Judged on a logarithmic scale: {feature_listing(layout, used[bent])}. The "
            f"{'PCA and the ' * model.bends_pca}correlations are on that scale too; the mean and "
            "covariance are in the data's units. See report.transforms."
        )
    if len(heaps):
        order = np.argsort(used[heaps.columns], kind="stable")[:_LISTED]
        names = layout.feature_names(used[heaps.columns[order]])
        pairs = zip(heaps.values[order], names, strict=True)
        listed = ", ".join(f"{cell_text(value)} in {quote(name)}" for value, name in pairs)
        rest = f" and {len(heaps) - _LISTED:,} more" if len(heaps) > _LISTED else ""
        yield (
            f"Many cells share one value, as at a zero, a limit or a cap: {listed}{rest}. They "
            "count in the estimates, and are no reason for rejection. If such a value stands for "
            "no reading, name it in missing_values."
        )


def named_scale_notes(
    census: Census, preparation: Preparation, layout: Layout, options: Options
) -> Iterator[str]:
    """Point out values that do not suit the scale that the user named for them."""
    if not (asked := asked_transforms(options, layout)):
        return
    used = preparation.used
    values = preparation.codes.blank(preparation.select(census.sample))
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    scales = np.array([asked.get(j) for j in used.tolist()])
    turn = preparation.transforms.turn
    doubts = {
        "Zero or negative values have no logarithm in {}. The scale runs straight through zero "
        "instead, and such cells may lie far from the rest.": (scales == "log") & (low <= 0),
        "The angles in {} span more than a full turn, and were wrapped. Check their unit, and "
        "look for impossible values.": (turn > 0) & (high - _MOST_TURNS * turn > low),
        'The angles in {} are all within 2π of zero. If they are not degrees, pass "radians".': (
            (scales == "degrees") & (np.fmax(high, -low) <= _MOST_TURNS * TURNS["radians"])
        ),
    }
    for sentence, columns in doubts.items():
        if columns.any():
            yield sentence.format(feature_listing(layout, used[columns]))


def shape_notes(model: Model, layout: Layout) -> Iterator[str]:
    """Describe constant, tied and collinear features, and a regularised covariance."""
    gaussian, used = model.gaussian, model.preparation.used
    constant = gaussian.constant
    if constant.any():
        names = feature_listing(layout, used[constant])
        variance = "a borrowed variance" if model.shrunk and model.shrunk.weight else "variance 0"
        yield f"Constant among the kept samples, with {variance}: {names}."
        levels = Repeats(used, model.preparation.linear.restore(gaussian.mean))[constant]
        # A constant 9 or 98 is likelier to be a month or a year.
        if len(nines := levels[levels.nines & ((levels.values < 0) | (levels.values > 100))]):
            yield (
                f"The only value of {feature_listing(layout, nines.columns)} looks like a "
                f"missing-value code, such as {cell_text(nines.values[0])}. With no other to "
                "compare, it was taken as a true value; if it is a code, drop the feature."
            )
    gaussians = [boundary.gaussian for boundary in model.boundaries.each]
    tied = np.any([f.nugget > _NOTED_NUGGET * f.column_variances for f in gaussians], axis=0)
    tied &= ~constant
    if tied.any():
        yield (
            f"Most values are tied in {feature_listing(layout, used[tied])}. Taking a rarer "
            "level there is not by itself a reason for rejection."
        )
    if model.shrunk:
        yield (
            f"The covariance was shrunk towards uncorrelated features, with a weight of "
            f"{model.shrunk.weight:.2g}. Verdicts, distances and the PCA are not affected."
        )
    if model.shrunk and model.shrunk.weight:
        return
    if isinstance(gaussian, LowRankGaussian):
        yield (
            f"With {counted(gaussian.count, 'sample')} fitted for {counted(len(used), 'feature')}, "
            f"the covariance is regularised: "
            f"{counted(gaussian.axes.shape[1], 'principal component')} "
            "plus independent noise in each feature. The PCA is not affected."
        )
    elif isinstance(gaussian, DenseGaussian):
        relations = _relations(gaussian, np.flatnonzero(~constant))
        for related in relations[:_LISTED_RELATIONS]:
            yield (
                "The kept samples obey an exact linear relation among "
                f"{feature_listing(layout, used[related])}, so the covariance is singular."
            )
        if len(relations) > _LISTED_RELATIONS:
            yield f"There are {len(relations) - _LISTED_RELATIONS} more exact linear relations."


def _relations(gaussian: DenseGaussian, varying: Index) -> list[Index]:
    """Give the sets of features that the covariance's null space ties together."""
    variances = gaussian.column_variances[varying]
    predictable = varying[np.diag(gaussian.precision)[varying] * variances > 1 / EXACT_RELATION]
    spread = np.sqrt(gaussian.column_variances[predictable])
    values, vectors = np.linalg.eigh(gaussian.covariance_of(predictable) / np.outer(spread, spread))
    null = vectors[:, values < EXACT_RELATION**2]
    links = np.abs(null @ null.T) > EXACT_RELATION
    if not links.any():
        return []
    labels = connected_components(links, directed=False)[1]
    return [predictable[labels == i] for i in np.unique(labels[links.diagonal()])]


def option_notes(populations: Populations, sample: PilotSample, options: Options) -> Iterator[str]:
    """Describe what was estimated or forced."""
    sigmas = [f"{s.sigma:.4g}" for s in populations.screenings if s.sigma is not None]
    if sigmas and options.sigma is None:
        yield f"sigma was estimated from the data as {', '.join(sigmas)}."
    if min(populations.sizes) < MIN_FILTER_ROWS:
        yield f"Under {MIN_FILTER_ROWS} samples are too few to search for groups among them."
    if sample.without_copies:
        yield "Most samples are there more than once, so the cuts were learnt on one copy of each."
    if options.keep:
        yield f"Kept {counted(len(options.keep), 'sample')} on request."
    if options.drop:
        yield f"Dropped {counted(len(options.drop), 'sample')} on request."


def match_notes(rejected: Grouping, spared: Grouping, layout: Layout) -> Iterator[str]:
    """Say which groups coincide with a level of a set-aside column."""
    for verdict, grouping in (("rejected", rejected), ("spared", spared)):
        for i, group in enumerate(grouping.groups):
            if group.match:
                name, level = group.match
                count = count_level(layout.extras[name][grouping.group == i], level)
                yield (
                    f"Of the {counted(group.size, 'sample')} in {verdict} group {i}, "
                    f"{'all' if count == group.size else f'{count:,}'} have {name} = {level}."
                )
