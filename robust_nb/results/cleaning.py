"""The user's data given back in its own type, without its bad samples or its bad cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from robust_nb._support import warn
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
    check_fill(fill, missing)
    cells, options = source.all_cells("repair()"), source.result.options
    if not (options.judges_cells or missing or source.result.model.preparation.declared.makes_gaps):
        warn(
            f"This fit judged only whole samples (model={options.model!r}, "
            f"cells={options.cells!r}), so repair() changes no finite cell. "
            'Call refit(cells="repair") first, or use clean().'
        )
    values, changed = np.nan if fill == "nan" else cells["expected"], to_replace(cells, missing)
    return replace_cells(source.data, source.result.layout, values, changed, blanks=fill == "nan")


def check_fill(fill: str, missing: bool) -> None:
    """Refuse arguments of `repair` that are unknown or contradict each other."""
    check_choice("fill", fill, ("expected", "nan"))
    if missing and fill == "nan":
        raise ValueError('missing=True fills the gaps, so it needs fill="expected".')


def to_replace(cells: Mapping[str, Any], missing: bool) -> Any:
    """Mark the flagged cells and, if asked, the gaps."""
    if not missing:
        return cells["flagged"]
    # A feature that was set aside has no expected value either.
    return cells["flagged"] | (np.isnan(cells["deviation"]) & ~np.isnan(cells["expected"]))
