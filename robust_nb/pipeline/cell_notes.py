"""Plain sentences on repaired cells, lone spikes and rows of one value."""

from collections.abc import Iterator

import numpy as np

from robust_nb.core.robust_scale import sorted_columns
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import counted, listing
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.notes import feature_listing
from robust_nb.results.options import Options

_STUCK_VALUES = 5
# A column is otherwise constant when at most this share of its cells, or one, differ.
SPIKE_SHARE = 0.005
# Under this many rows, one cell that differs may well be an ordinary level.
SPIKE_ROWS = 20
# Rows of one value are noted when they are this many times as common as independent columns give.
STUCK_EXCESS = 10


def cell_notes(
    census: Census, judged: Judgement, layout: Layout, options: Options
) -> Iterator[str]:
    """Describe all that was found about single cells."""
    preparation = judged.reader.preparation
    codes, used = preparation.codes, preparation.used
    if judged.repaired.any():
        why = "" if options.cells == "repair" else ", too many to reject within the budget"
        yield (
            f"Flagged {counted(judged.repaired_cells.sum(), 'cell')} in "
            f"{counted(judged.repaired.sum(), 'sample')}{why}. The samples are kept and the cells "
            "count as missing; see report.cells and report.repair()."
        )
    if options.cells and len(spiked := np.setdiff1d(_spiked(census), used[codes.columns])):
        yield (
            f"Constant but for a lone spike or two: {feature_listing(layout, spiked)}. With no "
            "spread to judge by, such a cell may be kept; check it."
        )
    if options.cells and len(census.stuck) > _stuck_by_chance(census):
        yield (
            f"Found {counted(len(census.stuck), 'sample')} with one value in every feature, as "
            "from a stuck logger or a careless answer, first "
            f"{listing(layout.sample_names(census.stuck[:3]))}."
        )


def _spiked(census: Census) -> np.ndarray:
    """Give the columns that are constant but for a few cells, unless they hold only 0 and 1."""
    if len(census.places) < SPIKE_ROWS:
        return np.empty(0, dtype=np.intp)
    # Most columns are ruled out by their first cells.
    first = census.drawn.take(census.places[:SPIKE_ROWS])
    varied = np.count_nonzero((first[1:] > first[:-1]) | (first[1:] < first[:-1]), axis=0)
    columns = np.flatnonzero(varied <= 4)
    if not len(columns):
        return columns
    ordered = sorted_columns(census.sample[:, columns])
    seen = np.count_nonzero(~np.isnan(ordered), axis=1)
    usual = ordered[np.arange(len(columns)), seen // 2]
    others = seen - np.count_nonzero(ordered == usual[:, None], axis=1)
    binary = (np.isin(ordered, [0, 1]) | np.isnan(ordered)).all(axis=1)
    rare = (others > 0) & (others <= np.maximum(SPIKE_SHARE * seen, 1)) & (seen >= SPIKE_ROWS)
    return columns[rare & ~binary]


def _stuck_by_chance(census: Census) -> float:
    """Give the most rows of one value that independent columns would explain."""
    if not len(census.stuck):
        return 0.0
    sample = census.sample
    values = np.unique(sample[np.isin(census.positions, census.stuck), 0])[:_STUCK_VALUES]
    chance = sum(np.prod(np.mean(sample == value, axis=0)) for value in values)
    return float(STUCK_EXCESS * chance * len(census.usable))
