"""A result's episodes as a table, and in words."""

from collections.abc import Container

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mistakes.changes import IN_EPISODE
from robust_nb.core.series.episodes import Kind
from robust_nb.labelled.context import Covariate
from robust_nb.labelled.wording import counted, free_name
from robust_nb.results.result import Result

MOST_TOLD = 5


def _ends(result: Result) -> tuple[Index, Index, Array]:
    """Give each episode's first and last entry, and its median excess in the data's units."""
    episodes = result.model.boundaries.episodes
    members, excess = episodes.members(), episodes.observed - episodes.expected
    first, last = (np.array([own[end] for own in members], np.intp) for end in (0, -1))
    return first, last, np.array([np.median(excess[own]) for own in members])


def episodes_table(result: Result) -> xr.Dataset | None:
    """Give one entry an episode, or None if the fit did not look for any."""
    episodes, memory = result.model.boundaries.episodes, result.model.memory
    if memory is None:
        return None
    first, last, sizes = _ends(result)
    time, *levels = (result.context.covariates[at] for at in memory.columns)
    places = episodes.places.reshape(len(episodes), len(memory.columns))
    columns = {
        "feature": np.array(result.layout.feature_names(episodes.feature[first]), dtype=str),
        "kind": np.array([Kind(kind).name.lower() for kind in episodes.kind[first]], dtype=str),
        "start": time.decode(places[first, 0]).to_numpy(),
        "end": time.decode(places[last, 0]).to_numpy(),
        "size": sizes,
    }
    for level, codes in zip(levels, places[first, 1:].T, strict=True):
        columns[free_name(level.name, [*columns, "episode"])] = level.decode(codes).to_numpy(str)
    return xr.Dataset(
        {name: ("episode", values) for name, values in columns.items()},
        {"episode": np.arange(len(first))},
    )


def told_by_episodes(result: Result) -> Mask:
    """Mark the samples whose only bad cell lies in an episode, if sentences tell of all."""
    cells, told = result.blame.cells, np.zeros(result.layout.n_samples, dtype=bool)
    if result.model.boundaries.episodes.episode.max(initial=0) >= MOST_TOLD:
        return told
    told[result.blame.rows] = (cells.change <= IN_EPISODE) & (cells.flagged == 1)
    return told


def episode_sentences(
    result: Result, hidden: Container[str] = (), feature: int | None = None
) -> list[str]:
    """Tell of the longest episodes in order of time, with no value of the `hidden` covariates.

    They are those of one `feature`, if it is given.
    """
    episodes = result.model.boundaries.episodes
    if not episodes:
        return []
    first, _, _ = _ends(result)
    order = np.lexsort((-episodes.log_odds[first], -np.bincount(episodes.episode)))
    order = order if feature is None else order[episodes.feature[first[order]] == feature]
    sentences = describe_episodes(result, np.sort(order[:MOST_TOLD]), hidden)
    if len(order) > MOST_TOLD:
        sentences.append(f"See report.episodes for {len(order) - MOST_TOLD:,} more.")
    return sentences


def describe_episodes(result: Result, numbers: Index, hidden: Container[str] = ()) -> list[str]:
    """Give a sentence for each of these episodes, with no value of the `hidden` covariates."""
    episodes = result.model.boundaries.episodes
    first, last, sizes = _ends(result)
    time, *levels = (result.context.covariates[at] for at in episodes.columns)
    lengths, sentences = np.bincount(episodes.episode), []
    for i in numbers:
        [subject] = result.layout.feature_names(episodes.feature[first[[i]]])
        for level, code in zip(levels, episodes.places[first[i], 1:], strict=True):
            if level.name not in hidden:
                subject += f" at {level.name} {level.levels[int(code)]}"
        size = f"{abs(sizes[i]):,.0f}" if 100 <= abs(sizes[i]) < 1e6 else f"{abs(sizes[i]):.3g}"
        what = {
            Kind.SPIKE: f"spiked {'up' if sizes[i] > 0 else 'down'} by {size}",
            Kind.STUCK: "was stuck",
            Kind.SHIFT: f"read {size} too {'high' if sizes[i] > 0 else 'low'}",
        }[Kind(episodes.kind[first[i]])]
        when = f"for {counted(lengths[i], 'reading')}"
        if time.name not in hidden:
            when = _when(time, *episodes.places[[first[i], last[i]], 0])
        sentences.append(f"{subject} {what} {when}.")
    return sentences


def _when(time: Covariate, start: float, end: float) -> str:
    """Give a moment or a span, with the time of day only if it is under two days."""
    one, other = time.decode(np.array([start, end]))
    if isinstance(one, pd.Timedelta):
        return f"at {one}" if start == end else f"from {one} to {other}"
    days = [[str(each.day), each.strftime("%B"), str(each.year)] for each in (one, other)]
    if end - start < 2 and (start % 1 or end % 1):
        seconds = one.second or other.second
        clock = [each.strftime("%H:%M:%S" if seconds else "%H:%M") for each in (one, other)]
        if start == end:
            return f"at {clock[0]} on {' '.join(days[0])}"
        earlier = f" on {' '.join(days[0][:2])}" * (days[0] != days[1])
        return f"from {clock[0]}{earlier} to {clock[1]} on {' '.join(days[1])}"
    if start == end:
        return f"on {' '.join(days[0])}"
    shown = 1 if days[0][1:] == days[1][1:] else 2 if days[0][2] == days[1][2] else 3
    return f"from {' '.join(days[0][:shown])} to {' '.join(days[1])}"
