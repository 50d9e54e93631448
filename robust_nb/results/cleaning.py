"""The user's data given back in its own type, without its bad samples or its bad cells."""

from typing import Any

import numpy as np
import pandas as pd

from robust_nb._support import warn
from robust_nb.labelled import replace_cells, subset
from robust_nb.labelled.wording import counted
from robust_nb.results.choosing import chosen_cells
from robust_nb.results.fingerprint import guarded
from robust_nb.results.repairing import Repair, check_fill, learn_repairer, level_labels
from robust_nb.results.source import Source
from robust_nb.rows import Rows, as_rows


def clean(source: Source) -> Any:
    """Leave out the rejected samples, and blank the bad cells of the others."""
    result, data = source.result, source.data
    kept = ~result.rejected
    if kept[result.blame.rows[result.blame.cells.flagged > 0]].any():
        rows, plan, vectors = _plan(source, "clean()", "nan", False, np.flatnonzero(~kept))
        changed = rows.defer(guarded(plan.values), *vectors)["changed"]
        data = replace_cells(data, result.layout, np.nan, changed)
    else:
        source.current("clean()")
    return subset(data, result.layout, kept)


def repair(source: Source, fill: str, missing: bool, only: Any) -> Any:
    """Replace the bad cells, and the missing ones if asked."""
    rows, plan, vectors = plan_repair(source, "repair()", fill, missing, only)
    found = rows.defer(guarded(plan.values), *vectors)
    named = plan.only if isinstance(only, list | tuple) and rows.in_memory else None
    if named is not None and (left := len(named) - int(found["changed"].sum())):
        warn(f"only names {counted(left, 'cell')} that repair() leaves; see changes().")
    blanks = fill == "nan" or plan.repairer.may_blank
    layout = source.result.layout
    return replace_cells(source.data, layout, found["new"], found["changed"], blanks=blanks)


def changes(source: Source, fill: str, missing: bool, only: Any) -> pd.DataFrame:
    """List what `repair` would change."""
    rows, plan, vectors = plan_repair(source, "changes()", fill, missing, only)
    found, layout = rows.scan(guarded(plan.listed), *vectors).each, source.result.layout
    places = {
        "sample": layout.sample_index[found.pop("row")].to_flat_index(),
        "feature": layout.feature_labels(found.pop("column")),
    }
    return pd.DataFrame(places | found)


def plan_repair(
    source: Source, purpose: str, fill: str, missing: bool, only: Any
) -> tuple[Rows, Repair, tuple[Any, ...]]:
    """Check the arguments of a repair, and give the rows, the plan and what each row needs."""
    check_fill(fill, missing)
    result, options = source.result, source.result.options
    chosen = None if only is None else chosen_cells(only, result.layout)
    planned = _plan(source, purpose, fill, missing, (*options.keep, *options.drop), chosen)
    if not (options.judges_cells or missing or result.model.preparation.declared.makes_gaps):
        warn(
            f"This fit judged only whole samples (model={options.model!r}, "
            f"cells={options.cells!r}), so repair() changes no finite cell. "
            'Call refit(cells="repair") first, or use clean().'
        )
    return planned


def _plan(
    source: Source, purpose: str, fill: str, missing: bool, untouched: Any, only: Any = None
) -> tuple[Rows, Repair, tuple[Any, ...]]:
    """Give the data, the work on it, and the per-row vectors that the guarded work takes."""
    result, rows = source.result, as_rows(source.current(purpose).values)
    assert source.fingerprint is not None
    marks, count = source.fingerprint.marks, result.layout.n_samples
    # Labels only say where a cell must not be filled.
    labels = np.empty((count, 0)) if fill == "nan" else level_labels(result)
    repairer = learn_repairer(result, rows, marks, labels)
    plan = Repair(result.model, repairer, fill, missing, result.options.keep, untouched, only)
    return rows, plan, (marks, source.context, labels, np.arange(count))
