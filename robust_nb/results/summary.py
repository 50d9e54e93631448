"""A result's findings in plain sentences, shared by every view."""

import textwrap

import numpy as np

from robust_nb.labelled.wording import counted
from robust_nb.results.episodes import episode_sentences, told_by_episodes
from robust_nb.results.result import Result

_LISTED_GROUPS = 8
_LISTED_SPARED = _LISTED_CELLS = 3
_WIDTH = 100


def headline(result: Result) -> str:
    """State in one sentence what was rejected."""
    total, rejected = result.layout.n_samples, int(result.rejected.sum())
    table = (
        f"{counted(total, 'sample')} with {counted(len(result.model.preparation.used), 'feature')}"
    )
    found = f"Kept all {table}"
    if rejected:
        share = f"{rejected / total:.1%}" if rejected >= 0.001 * total else "under 0.1%"
        found = (
            f"Rejected {rejected:,} ({share}) of {table}, in {counted(len(result.groups), 'group')}"
        )
    if result.clusters:
        found += f"; found {counted(len(result.clusters.weights), 'cluster')}"
    endings = {"converged": "", "budget": "; the budget ran out", "stalled": "; the filter stalled"}
    return f"{found}{endings[result.status]}."


def feature_list(result: Result, index: int, spared: bool = False) -> str:
    """Name a group's leading features. Semicolons part the cells of a grid, which hold commas."""
    names = result.layout.feature_names(
        (result.spared if spared else result.groups)[index].features
    )
    return ("; " if any("," in name for name in names) else ", ").join(names)


def describe_group(result: Result, index: int, spared: bool = False) -> str:
    """Say how large a group is, why it went or stayed, and which features set it apart."""
    group = (result.spared if spared else result.groups)[index]
    text = f"{counted(group.size, 'sample')}: {group.reason}"
    if np.isfinite(group.separation):
        text += f", {_rounded(group.separation)} deviations out"
    if len(group.features):
        text += f"; most in {feature_list(result, index, spared)}"
    return text


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def _cell_lines(result: Result) -> list[str]:
    """Show the first bad cells of rejected samples. Notes describe those of kept ones."""
    rows, cells, layout = result.blame.rows, result.blame.cells, result.layout
    places = np.flatnonzero(
        (cells.flagged > 0) & (result.rejected & ~told_by_episodes(result))[rows]
    )
    if not len(places):
        return []
    shown = places[np.argsort(-result.score[rows[places]], kind="stable")[:_LISTED_CELLS]]
    samples, features = layout.sample_names(rows[shown]), layout.feature_names(cells.feature[shown])
    examples = "; ".join(
        f"{feature} of {sample} is {cells.observed[i]:.6g}, not about {cells.expected[i]:.4g}"
        for i, sample, feature in zip(shown, samples, features, strict=True)
    )
    return [
        f"Bad cells in {counted(len(places), 'rejected sample')}: {examples}. "
        "See report.to_dataframe() and report.repair()."
    ]


def text_summary(result: Result) -> str:
    """Give the headline, the status, the groups and the notes."""
    pca = result.pca
    lines = [
        f"RobustReport: {headline(result)}",
        f"Status: {result.status} after {counted(len(result.rounds), 'round')} "
        f"(model={result.options.model!r}).",
        f"PCA: {pca.explained_variance_ratio.sum():.0%} of the variance in "
        f"{counted(len(pca.components), 'component')}.",
    ]
    listed = range(min(len(result.groups), _LISTED_GROUPS))
    lines += [f"Group {i}, {describe_group(result, i)}." for i in listed]
    if len(result.groups) > _LISTED_GROUPS:
        lines.append(f"See report.groups for {len(result.groups) - _LISTED_GROUPS} more.")
    lines += episode_sentences(result)
    lines += _cell_lines(result)
    listed = range(min(len(result.spared), _LISTED_SPARED))
    lines += [f"Spared group {i}, {describe_group(result, i, spared=True)}." for i in listed]
    lines += [f"Note: {note}" for note in result.notes]
    return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="  ") for line in lines)
