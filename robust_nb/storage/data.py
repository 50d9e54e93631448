"""Giving a loaded result its data back, after checking that it is the fitted data."""

from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.labelled import Layout, Table, read
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.rows import as_rows

# Rows are scored again up to this many cells, 32 MB, which is all of a small table.
CHECKED_CELLS = 2**22
# Far above the rounding of another BLAS, even on collinear columns.
_TOLERANCE = 1e-5


def reunite(result: Result, data: Any) -> Source:
    """Read `data` as it was fitted. Refuse it if its labels, shape or scores differ."""
    layout = result.layout
    try:
        table = read(data, layout.sample_dims)
        _check_samples(layout, table.layout)
        values = _in_fitted_order(layout, table, data)
        _check_values(result, values)
    except ValueError as error:
        raise ValueError(
            f"data is not the data that was fitted. {error} Pass the original data, or load "
            "without data= and judge other samples with apply()."
        ) from error
    return Source.of(result, data, Table(values, layout, table.notes))


def _check_samples(fitted: Layout, offered: Layout) -> None:
    old, new = ((*side.sample_shape, side.n_features) for side in (fitted, offered))
    if old != new:
        raise ValueError(f"Its samples and numeric features have the shape {new}, not {old}.")
    if fitted.sample_index.equals(offered.sample_index):
        return
    # Labels of a type that cannot be stored come back as their text.
    names = zip(fitted.sample_names(None), offered.sample_names(None), strict=True)
    for position, (was, now) in enumerate(names):
        if was != now:
            raise ValueError(f"The sample at position {position} is {now!r}, not {was!r}.")


def _in_fitted_order(fitted: Layout, table: Table, data: Any) -> Any:
    if fitted.feature_names() == table.layout.feature_names():
        return table.values
    try:
        return fitted.align(data).values
    except ValueError as error:
        lost = sorted(set(fitted.feature_names()) - set(table.layout.feature_names()))
        raise ValueError(f"It lacks the feature {lost[0]!r}." if lost else error) from error


def _check_values(result: Result, values: Any) -> None:
    count, width = values.shape
    checked = min(count, max(CHECKED_CELLS // width, 2))
    positions = np.linspace(0, count - 1, checked).round().astype(np.intp)
    changed = _changed(result, as_rows(values).take(positions), positions)
    if changed.any():
        name = result.layout.sample_names(positions[changed][:1])[0]
        raise ValueError(
            f"It has other values in {changed.sum():,} of {checked:,} samples checked, "
            f"such as {name!r}."
        )


def _changed(result: Result, block: Array, positions: Index) -> Mask:
    model, places = result.model, result.pca.scores[positions]
    found = as_rows(block).scan(model.apply).each
    typical = model.projection.unit * np.sqrt(model.projection.variances[0])
    slack = _TOLERANCE * np.fmax(np.abs(places).max(axis=1, keepdims=True), typical)
    with np.errstate(over="ignore", invalid="ignore"):
        moved = (np.abs(found["pca_scores"] - places) > slack).any(axis=1)
    rescored = ~np.isclose(
        found["score"], result.score[positions], _TOLERANCE, _TOLERANCE, equal_nan=True
    )
    if rescored.any():
        # The score jumps at the limit, where rounding alone can move a row across.
        ratio = model.panel.weigh(model.columns(block[rescored])).each["ratio"]
        rescored[rescored.copy()] = ~np.isclose(ratio, model.leniency, 1e-9, 0)
    return moved | rescored
