"""The user's data given back in its own type, without its bad samples or its bad cells."""

from typing import Any

import numpy as np

from robust_nb.labelled import replace_cells, subset
from robust_nb.results.options import check_choice
from robust_nb.results.source import Source


def clean(source: Source) -> Any:
    """Leave out the rejected samples, and blank the flagged cells of the others."""
    result, data = source.result, source.data
    kept = ~result.rejected
    if kept[result.blame.rows[result.blame.cells.flagged > 0]].any():
        flagged = source.all_cells("clean()", ("flagged",))["flagged"]
        data = replace_cells(data, result.layout, np.nan, flagged & kept[:, None])
    else:
        source.current("clean()")
    return subset(data, result.layout, kept)


def repair(source: Source, fill: str, missing: bool) -> Any:
    """Replace the flagged cells, and the missing ones if asked."""
    check_choice("fill", fill, ("expected", "nan"))
    if missing and fill == "nan":
        raise ValueError('missing=True fills the gaps, so it needs fill="expected".')
    cells = source.all_cells("repair()")
    changed, expected = cells["flagged"], cells["expected"]
    if missing:
        # A feature that was set aside has no expected value either.
        changed = changed | (np.isnan(cells["deviation"]) & ~np.isnan(expected))
    values = np.nan if fill == "nan" else expected
    return replace_cells(source.data, source.result.layout, values, changed, blanks=fill == "nan")
