"""What the menus for ``by``, ``given`` and ``sample_weight`` offer."""

from typing import Any

import numpy as np

from robust_nb.charts.kit import safe
from robust_nb.dashboard.kit.feature_menu import LONGEST_ENTRY, MOST_LISTED
from robust_nb.dashboard.kit.parts import UNSET
from robust_nb.labelled.context import Context, choices
from robust_nb.labelled.context_times import as_times, on_wall_clock, part_of
from robust_nb.results.source import Source

DATE_PARTS = ("month", "dayofweek", "hour")
# A numeric column may hold labels if its first rows have as few values as a day has hours.
MOST_LEVELS, ROWS_LOOKED_AT = 24, 2000
# The entry for a context that was passed as an array, and so cannot be chosen by name.
AS_PASSED = "as passed"


def candidates(source: Source) -> dict[str, list[str]]:
    """Name what could serve as ``"by"`` and as ``"given"``."""
    layout = source.result.layout
    kinds = choices(layout)
    by = [name for name, kind in kinds.items() if kind == "level"]
    given = [name for name, kind in kinds.items() if kind != "level"]
    for name in given:
        if (times := as_times(layout.sample_values(name))) is not None:
            found = {part: part_of(on_wall_clock(times, ""), part) for part in DATE_PARTS}
            by += [f"{name}.{k}" for k, v in found.items() if v is not None and v.nunique() > 1]
    # Only a table's features are columns that can be set aside.
    if source.table and hasattr(source.data, "columns") and layout.n_features <= MOST_LISTED:
        names = layout.feature_names()
        given += names
        if isinstance(source.table.values, np.ndarray):
            first = source.table.values[:ROWS_LOOKED_AT]
            most = min(MOST_LEVELS, len(first) / 2)
            by += [n for n, v in zip(names, first.T, strict=True) if 1 < len(np.unique(v)) <= most]
    return {"by": by, "given": given}


def weight_candidates(source: Source) -> list[str]:
    """Name the numeric columns and coordinates that are never negative or missing."""
    layout = source.result.layout
    numeric = [name for name, kind in choices(layout).items() if kind != "time"]
    columns = {name: layout.sample_values(name) for name in numeric}
    found = {
        name: v.to_numpy(float, na_value=np.nan)
        for name, v in columns.items()
        if v.dtype.kind in "iuf"
    }
    if source.table and hasattr(source.data, "columns") and layout.n_features <= MOST_LISTED:
        # Lazy data is not read for a menu. A refit says if a column will not do.
        values = source.table.values
        first = (
            values[:ROWS_LOOKED_AT]
            if isinstance(values, np.ndarray)
            else np.ones((1, layout.n_features))
        )
        found |= zip(layout.feature_names(), first.T, strict=True)
    return [name for name, values in found.items() if (values >= 0).all()]


def weight_entries(names: list[str], used: Any) -> list[tuple[str, Any]]:
    """Give the entries of the menu of weights, the present one first."""
    names = list(dict.fromkeys([used, *names])) if isinstance(used, str) else names
    named = list(zip(safe.abbreviate(names, LONGEST_ENTRY), names, strict=True))
    if isinstance(used, str):
        return [named[0], ("nothing", UNSET), *named[1:]]
    return [("your array", AS_PASSED)] * (used is not None) + [("nothing", UNSET), *named]


def entries(argument: str, names: list[str], context: Context) -> list[tuple[str, Any]]:
    """Give a menu's entries, the present one first: each name alone, and added to those in use."""
    used = tuple(context.names(argument))
    others = [name for name in names if name not in context.names("by") + context.names("given")]
    short = dict(
        zip([*used, *others], safe.abbreviate([*used, *others], LONGEST_ENTRY), strict=True)
    )
    sets: list[tuple[str, ...]] = [(name,) for name in others]
    if any(not c.named for c in context.covariates if c.argument == argument):
        first: list[tuple[str, Any]] = [("your array", AS_PASSED)]
    else:
        first = [(" and ".join(map(short.__getitem__, used)), used)] if used else []
        sets += [(name,) for name in used if len(used) > 1]
        sets += [(*used, name) for name in others if used]
    return [*first, ("nothing", UNSET), *((" and ".join(short[n] for n in s), s) for s in sets)]
