"""Notes on the choices that a mixture made, and on how to overrule them."""

from collections.abc import Iterator

from robust_nb.core.mixture.components import Components
from robust_nb.core.mixture.contaminants import MINOR, TIGHT
from robust_nb.core.mixture.fit import MAX_AUTO_CLUSTERS
from robust_nb.core.mixture.separation import FAR_APART, separation
from robust_nb.labelled.wording import counted
from robust_nb.pipeline.populations import Populations
from robust_nb.results.options import Options


def mixture_notes(populations: Populations, options: Options) -> Iterator[str]:
    """Say what was set aside, what was kept in doubt, and why the count is what it is."""
    if (fit := populations.mixture_fit) is None:
        return
    mixture, rows = fit.mixture, sum(populations.sizes)
    components = Components(mixture.weights, mixture.means, mixture.covariances)
    (k, width), contaminants = mixture.means.shape, len(mixture.contaminant_weights)
    if contaminants:
        share = max(1 - rows / len(fit.junk), 0)
        yield (
            f"The mixture set aside {counted(contaminants, 'contaminant group')} with "
            f"{share:.1%} of the rows. To keep such a group as a population, pass a larger "
            f"n_clusters than {k}."
        )
    if contaminants and (components.relative_widths < TIGHT).any():
        yield (
            "One component is far tighter than the others. If it is junk, it may be too large for "
            f"max_contamination={options.max_contamination:g}, and what was set aside may be real."
        )
    if mixture.weights[-1] < MINOR / k and all(
        separation(components, k - 1, j) > FAR_APART for j in range(k - 1)
    ):
        yield (
            f"A component far from the others holds only {mixture.weights[-1]:.1%} of the rows, "
            "and was kept as a population. If it is junk, pass its samples to refit(drop=), or "
            f"pass n_clusters={k - 1}."
        )
    if (lowest := fit.tried[fit.criterion.argmin()]) != k:
        yield (
            f"BIC is lowest at {lowest} components, but the density does not dip between some of "
            f"them, so the mixture has {k}. Pass n_clusters={lowest} to get that fit."
        )
    if options.n_clusters == "auto" and k + contaminants >= MAX_AUTO_CLUSTERS:
        yield (
            f'n_clusters="auto" stops looking at {MAX_AUTO_CLUSTERS} groups, and there may be '
            "more. Pass their number."
        )
    if rows < width * {"tied": 1, "full": k}.get(fit.covariance_type, 0):
        yield (
            f"There are too few rows for {fit.covariance_type} covariances of {width} features, so "
            "the components' correlations are shrunk strongly."
        )
