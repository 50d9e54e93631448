"""Giving a loaded result its data back, after checking that it is the fitted data."""

from contextlib import suppress
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.labelled import Layout, Table, read
from robust_nb.labelled.sample_weights import weight_columns
from robust_nb.results.fingerprint import Fingerprint, Marks
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.rows import as_rows

# Rows whose hashes differ are scored again, up to this many cells: 32 MB.
CHECKED_CELLS = 2**22
# Far above the rounding of another BLAS, even on collinear columns.
_TOLERANCE = 1e-5


def reunite(result: Result, data: Any) -> Source:
    """Read `data` as it was fitted. Refuse it if its labels, shape or values differ."""
    layout = result.layout
    aside = result.context.columns | weight_columns(result.options.sample_weight)
    try:
        table = read(data, layout.sample_dims, aside)
        if table.layout.n_features < layout.n_features:
            # The fit may have used columns that reading now sets aside, such as flags.
            with suppress(ValueError):
                table = layout.align(data, aside)
        _check_samples(layout, table.layout)
        values = _in_fitted_order(layout, table, data)
        table = Table(values, layout, table.notes)
        fingerprint = Fingerprint.of(data, table)
        source = Source(result, data, table, fingerprint)
        _check_values(source, fingerprint.marks)
    except ValueError as error:
        raise ValueError(
            f"data is not the data that was fitted. {error} Pass the original data, or load "
            "without data= and judge other samples with apply()."
        ) from error
    return source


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


def _check_values(source: Source, marks: Marks) -> None:
    """Refuse rows that differ by more than rounding, as when the data is computed again."""
    result = source.result
    doubted = np.arange(len(marks))
    if result.marks is not None:
        doubted = doubted[marks != result.marks]
    if not len(doubted):
        return
    scored = min(len(doubted), max(CHECKED_CELLS // result.layout.n_features, 2))
    positions = doubted[np.linspace(0, len(doubted) - 1, scored).round().astype(np.intp)]
    changed = _changed(result, source.rows(positions), source.context[positions], positions)
    if changed.any():
        name = result.layout.sample_names(positions[changed][:1])[0]
        checked = len(marks) - len(doubted) + scored
        raise ValueError(
            f"It has other values in {changed.sum():,} of {checked:,} samples checked, "
            f"such as {name!r}."
        )


def _changed(result: Result, block: Array, context: Array, positions: Index) -> Mask:
    model, places = result.model, result.pca.scores[positions]
    found = as_rows(block).scan(model.apply, context).each
    typical = model.projection.unit * np.sqrt(model.projection.variances[0])
    slack = _TOLERANCE * np.fmax(np.abs(places).max(axis=1, keepdims=True), typical)
    with np.errstate(over="ignore", invalid="ignore"):
        moved = (np.abs(found["pca_scores"] - places) > slack).any(axis=1)
    rescored = ~np.isclose(
        found["score"], result.score[positions], _TOLERANCE, _TOLERANCE, equal_nan=True
    )
    if rescored.any():
        # The score is steep at the limit, where rounding alone can move it far.
        rows = model.preparation(block[rescored], context[rescored])
        ratio = model.boundaries.judge(model.preparation, rows).ratio
        rescored[rescored.copy()] = ~np.isclose(ratio, 1, 1e-9, 0)
    return moved | rescored
