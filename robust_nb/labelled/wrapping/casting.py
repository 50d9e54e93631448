"""New values for some cells of one column or array, in its own storage type."""

import decimal
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Array, Mask
from robust_nb.labelled.numbers import loses_digits, with_nan


def nearest(values: Array, dtype: np.dtype) -> np.ndarray:
    """Give the nearest values that a type holds. In a type without NaN, a blank becomes 0."""
    if dtype.kind == "b":
        return values >= 0.5
    if dtype.kind == "f":
        largest = np.finfo(dtype).max
        return np.clip(values, -largest, largest).astype(dtype)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        # The largest 64-bit integer rounds up to a float that would overflow.
        top = np.floor(np.nextafter(float(limits.max + 1), 0))
        return np.clip(np.rint(np.nan_to_num(values)), limits.min, top).astype(dtype)
    return values.astype(object)


def into_array(stored: np.ndarray, values: Array, changed: Mask, dtype: np.dtype) -> np.ndarray:
    """Copy an array to `dtype` and replace cells. Blanks that `dtype` cannot hold are skipped."""
    if dtype.kind == "f" and loses_digits(stored):
        # Only lazy data gets here, whose type was chosen before its values were known.
        raise ValueError(
            "Blanking a cell needs floats, which would round the integers beyond 2**53 in this "
            "lazy data. Load it first, or leave those features out."
        )
    out = stored.astype(dtype)
    blank = changed & np.isnan(values)
    filled = changed & ~blank
    out[filled] = nearest(values[filled], stored.dtype)
    if isinstance(out, np.ma.MaskedArray):
        out[blank] = np.ma.masked
    elif dtype.kind in "fO":
        out[blank] = np.nan
    return out


def array_type(stored: Any, blanks: bool) -> np.dtype:
    """Give the type that a NumPy or dask array needs, which is its own unless it lacks NaN."""
    masked = isinstance(getattr(stored, "_meta", stored), np.ma.MaskedArray)
    widened = blanks and stored.dtype.kind in "biu" and not masked
    if widened and loses_digits(stored):
        return np.dtype(object)
    return with_nan(stored.dtype) if widened else stored.dtype


def packable(values: Any, encoding: dict[Any, Any]) -> Any:
    """Give the nearest values that a file with this integer `encoding` holds. Others would wrap."""
    stored = np.dtype(encoding["dtype"])
    unsigned = str(encoding.get("_Unsigned")).lower() == "true"
    meant = np.dtype(f"u{stored.itemsize}") if unsigned else stored
    scale, offset = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
    low, high = float(np.iinfo(meant).min), float(np.iinfo(meant).max)
    counts = np.clip(np.rint((values - offset) / scale), low, high)
    fills = [encoding.get(key) for key in ("_FillValue", "missing_value")]
    codes = {
        int(c) % 2 ** (8 * stored.itemsize) if unsigned else c
        for f in fills
        if f is not None
        for c in np.ravel(f)
    }
    # Move values that equal a fill value one step towards the middle, the outermost fill first.
    middle = (low + high) / 2
    for code in sorted(codes, key=lambda code: -abs(code - middle)):
        counts = counts + (counts == code) * np.sign(middle - code)
    return counts * scale + offset


def into_series(column: pd.Series, values: Array, changed: Mask) -> pd.Series:
    """Copy a pandas column and replace cells."""
    dtype, blank = column.dtype, changed & np.isnan(values)
    if isinstance(dtype, pd.SparseDtype):
        dense = into_series(column.sparse.to_dense(), values, changed)
        return dense.astype(pd.SparseDtype(dense.dtype, dtype.fill_value))
    own = dtype if isinstance(dtype, np.dtype) else getattr(dtype, "numpy_dtype", np.dtype("O"))
    if blank.any() and isinstance(dtype, np.dtype) and dtype.kind in "biu":
        # A float would round a large integer.
        nullable = dtype.kind == "b" or loses_digits(column.to_numpy())
        column = column.convert_dtypes() if nullable else column.astype(np.float64)
    new: Any = nearest(values[changed & ~blank], own)
    if pd.api.types.infer_dtype(column) == "decimal":
        new = _decimals(new, column)
    out = column.array.copy()
    if len(new):
        out[changed & ~blank] = new
    if blank.any():
        out[blank] = getattr(column.dtype, "na_value", np.nan)
    return pd.Series(out, column.index, column.dtype, column.name)


def _decimals(values: np.ndarray, column: pd.Series) -> list[decimal.Decimal]:
    places = max(-cell.as_tuple().exponent for cell in column.dropna() if cell.is_finite())
    return [decimal.Decimal(f"{value:.{max(places, 0)}f}") for value in values]


def into_foreign(column: Any, values: Array, changed: Mask) -> Any:
    """Copy a narwhals column and replace cells. A blank is null, in a column of any type."""
    import narwhals as nw

    new = np.where(changed, values, np.nan)
    plain = column.dtype.is_integer() or column.dtype == nw.Boolean
    if column.dtype in (nw.Int128, nw.UInt128):
        # NumPy has no such type.
        cells: Any = [None if np.isnan(value) else round(value) for value in new.tolist()]
    else:
        own = column.head(0).to_numpy().dtype if plain else np.dtype(np.float64)
        cells = np.ma.array(nearest(new, own), mask=np.isnan(new)).tolist()
    kind = column.dtype if plain else nw.Float64
    series = nw.new_series(column.name, cells, kind, backend=column.implementation)
    if column.dtype == nw.Decimal:
        series = series.round(column.dtype.scale)
    kept = nw.new_series("kept", ~changed, nw.Boolean, backend=column.implementation)
    return column.zip_with(kept, series.cast(column.dtype))
