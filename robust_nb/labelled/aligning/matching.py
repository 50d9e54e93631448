"""Find fitted labels among those of another object."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._types import Index
from robust_nb.labelled.grid import Grid
from robust_nb.labelled.wording import listing, quote

# Eight float32 roundings: a grid that was stored in single precision is still the same grid.
COORDINATE_RTOL = 1e-6


def match(wanted: pd.Index, offered: pd.Index) -> Index:
    """Give the position in `offered` of each wanted label, or -1. Repeats pair off in order."""
    if wanted.equals(offered):
        return np.arange(len(wanted))
    levels = set(wanted.names)
    if levels == set(offered.names) and len(levels) == wanted.nlevels == offered.nlevels > 1:
        offered = offered.reorder_levels([offered.names.index(name) for name in wanted.names])
    if wanted.nlevels == offered.nlevels > 1:
        offered = offered.set_levels(list(map(_snap, offered.levels, wanted.levels)))
    else:
        wanted, offered = wanted.to_flat_index(), offered.to_flat_index()
    if not (wanted.is_unique and offered.is_unique):
        return _numbered(offered).get_indexer(_numbered(wanted))
    found = offered.get_indexer(wanted)
    if (found < 0).any() and len(offered) and wanted.dtype.kind == offered.dtype.kind == "f":
        return np.where(found < 0, _nearly(wanted.to_numpy(float), offered.to_numpy(float)), found)
    return found


def _snap(offered: pd.Index, wanted: pd.Index) -> pd.Index:
    """Replace the floats that differ from wanted ones only by rounding."""
    if not wanted.dtype.kind == offered.dtype.kind == "f":
        return offered
    found, snapped = match(wanted, offered), offered.to_numpy(float, copy=True)
    snapped[found[found >= 0]] = wanted[found >= 0]
    return pd.Index(snapped)


def _numbered(labels: pd.Index) -> pd.Index:
    codes = pd.Series(labels.factorize()[0])
    return pd.Index(
        list(zip(labels, codes.groupby(codes).cumcount(), strict=True)), tupleize_cols=False
    )


def _nearly(wanted: np.ndarray, offered: np.ndarray) -> Index:
    order = np.argsort(offered)
    ranked = offered[order]
    found = order[np.searchsorted((ranked[1:] + ranked[:-1]) / 2, wanted)]
    # Never so loose that a grid with a large offset could slip by one cell.
    step = np.nanmin(np.diff(np.sort(wanted)), initial=np.inf)
    tolerance = min(COORDINATE_RTOL * np.nanmax(np.abs(wanted)), step / 10)
    return np.where(np.abs(offered[found] - wanted) <= tolerance, found, -1)


def match_all(wanted: pd.Index, offered: pd.Index, argument: str, noun: str) -> Index:
    """As `match`, but a label that is not offered is an error."""
    found = match(wanted, offered)
    if (found < 0).any():
        raise ValueError(
            f"{argument} lacks the fitted {noun} {listing(wanted[found < 0])}; it has "
            f"{listing(offered) or 'none'}. Rename, add or reindex them to match the fitted data."
        )
    return found


def unused(offered: pd.Index, found: Index) -> pd.Index:
    """Give the offered labels that nothing matched."""
    return offered.delete(found)


def conform(array: xr.DataArray, grid: Grid, argument: str) -> tuple[xr.DataArray, list[str]]:
    """Put the dimensions that an array shares with `grid` in its order, and note what is left."""
    notes = []
    for dim in grid.dims:
        if dim not in array.dims:
            continue
        if grid.is_labelled(dim) and dim in array.indexes:
            offered = array.indexes[dim]
            found = match_all(grid.axis(dim), offered, argument, f"{quote(dim)} labels")
            if len(extra := unused(offered, found)):
                notes.append(f"Ignored {quote(dim)} labels that were not fitted: {listing(extra)}.")
            array = array.isel({dim: _as_slice(found)})
        elif array.sizes[dim] != grid.sizes[dim]:
            raise ValueError(
                f"{argument} has {array.sizes[dim]} cells along {quote(dim)}, where the fitted "
                f"data has {grid.sizes[dim]}. Put it on the fitted grid."
            )
        elif grid.is_labelled(dim) or dim in array.indexes:
            notes.append(f"Matched {quote(dim)} by position, as one side has no labels for it.")
    return array, notes


def _as_slice(found: Index) -> Any:
    """Turn consecutive positions, in either direction, into a slice, which copies nothing."""
    steps = np.unique(np.diff(found)).tolist()
    if not len(found) or steps not in ([], [1], [-1]):
        return found
    step = steps[0] if steps else 1
    stop = int(found[-1]) + step
    return slice(int(found[0]), stop if stop >= 0 else None, step)


def restack(array: xr.DataArray, grid: Grid) -> xr.DataArray:
    """Stack the dimensions that are the levels of a MultiIndex in `grid`."""
    for dim in grid.dims:
        levels = [name for name, at in grid.levels.items() if at[0] == dim]
        if levels and set(levels) <= set(array.dims):
            array = array.stack({dim: levels})
    return array


def spread(array: xr.DataArray, grid: Grid, argument: str) -> np.ndarray:
    """Broadcast an array over a grid by label, giving one value a cell."""
    array = restack(array, grid)
    if array.ndim == 1 and (level := array.dims[0]) in grid.levels and level in array.indexes:
        codes, labels = grid.flat(level).factorize(use_na_sentinel=False)
        found = match_all(labels, array.indexes[level], argument, f"{quote(level)} labels")
        return array.to_numpy()[found][codes]
    if foreign := [dim for dim in array.dims if dim not in grid.dims]:
        raise ValueError(
            f"{argument} has the dimensions {listing(foreign)}, but may only have "
            f"{listing(grid.dims) or 'none'}. Select or rename them."
        )
    return conform(array, grid, argument)[0].variable.set_dims(grid.sizes).to_numpy().ravel()
