"""Writing the values that the user chose into a copy of their data."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.labelled import Layout, replace_cells
from robust_nb.labelled.wording import cell_text, quote
from robust_nb.results.choosing import chosen_cells
from robust_nb.rows import Part, as_rows

# A column holds a value if it comes back to within this share, which allows for a float32.
HELD_WITHIN = 1e-6


def write_cells(
    report: Any, data: Any, cells: Mapping[Any, float | None], *, positions: bool = False
) -> Any:
    """Give a copy of some data, in its own type, with new values in some cells.

    The dashboard's code calls this for the values that ``report.repair()`` would not write.

    Parameters
    ----------
    report : RobustReport
    data : ndarray, DataFrame, DataArray or Dataset
        The report's data, or what its ``repair`` returned.
    cells : mapping
        From a (label, feature) pair to a number, or to None for a missing value.
    positions : bool, default False
        Read the pairs as positions among the samples and features, for labels that repeat.
    """
    layout, found = report._result.layout, dict[tuple[int, int], float]()
    for pair, value in cells.items():
        if positions:
            flat = [np.ravel_multi_index(pair, (layout.n_samples, layout.n_features))]
        else:
            flat = list(chosen_cells([pair], layout))
        found |= {
            divmod(int(i), layout.n_features): np.nan if value is None else value for i in flat
        }
    return written(data, layout, found)


def written(data: Any, layout: Layout, cells: Mapping[tuple[int, int], float]) -> Any:
    """Do the same, given positions. Lazy data stays lazy."""
    rows, columns = np.array(list(cells), dtype=np.intp).reshape(-1, 2).T
    values = np.array(list(cells.values()), dtype=float)
    work = partial(_scatter, rows, columns, values)
    found = as_rows(layout.reread(data)).defer(work, np.arange(layout.n_samples))
    blanks = bool(np.isnan(values).any())
    return replace_cells(data, layout, found["new"], found["changed"], blanks=blanks)


def check_held(data: Any, layout: Layout, rows: Index, columns: Index, value: float) -> None:
    """Refuse a value that a column would round or clip, as one of integers would a fraction."""
    columns, first = np.unique(columns, return_index=True)
    cells = list(zip(rows[first].tolist(), columns.tolist(), strict=True))
    back = layout.reread(written(data, layout, dict.fromkeys(cells, value)))
    stored = np.asarray(back[rows[first]], dtype=float)[np.arange(len(columns)), columns]
    off = ~np.isclose(stored, value, rtol=HELD_WITHIN, atol=0, equal_nan=True)
    if off.any():
        raise ValueError(
            f"{quote(layout.feature_names(columns[off])[0])} cannot hold {cell_text(value)}. "
            f"The nearest value of its type is {cell_text(stored[off][0])}."
        )


def _scatter(rows: Index, columns: Index, values: Array, block: Array, positions: Index) -> Part:
    new, changed = np.zeros(block.shape), np.zeros(block.shape, dtype=bool)
    own = np.isin(rows, positions)
    cells = positions.searchsorted(rows[own]), columns[own]
    new[cells], changed[cells] = values[own], True
    return Part({"new": new, "changed": changed})
