"""One line for each episode in the table of rows, in place of a line for each of its rows."""

import numpy as np
import pandas as pd

from robust_nb.charts.kit import safe
from robust_nb.core.mistakes.changes import IN_EPISODE
from robust_nb.dashboard.kit.paged_table import Fold
from robust_nb.results.episodes import describe_episodes
from robust_nb.results.result import Result


def episode_folds(result: Result) -> list[Fold]:
    """Fold each episode of several rows. A row that has another bad cell keeps its own line."""
    episodes, blame = result.model.boundaries.episodes, result.blame
    if not episodes:
        return []
    blamed = blame.cells.change <= IN_EPISODE
    rows = blame.rows[blamed]
    # A row and an episode's cell meet where their time and their levels are the same.
    bad_rows = pd.DataFrame(result.context.values[rows][:, episodes.columns])
    bad_rows = bad_rows.assign(row=rows, flagged=blame.cells.flagged[blamed])
    cells = pd.DataFrame(episodes.places).assign(episode=episodes.episode).drop_duplicates()
    met = bad_rows.merge(cells)
    met = met[met.flagged <= met.groupby("row").episode.transform("size")]
    members = {number: own for number, own in met.groupby("episode").row if len(own) > 1}
    sentences = describe_episodes(result, np.array(list(members), dtype=np.intp))
    return [
        Fold(np.sort(own.to_numpy()), safe.count(len(own), "row"), sentence)
        for own, sentence in zip(members.values(), sentences, strict=True)
    ]
