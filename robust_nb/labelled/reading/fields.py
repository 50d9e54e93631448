"""Read a DataArray or a Dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._support import warn
from robust_nb.labelled import numbers
from robust_nb.labelled.features import Features, Kind, Parts, Variable
from robust_nb.labelled.grid import Coord, Grid, as_labels
from robust_nb.labelled.reading import misreads
from robust_nb.labelled.wording import free_name, listing, quote, text

# CF attributes that xarray moves to ``encoding`` once it has applied them.
CF_PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset")
# CF attributes of a variable whose numbers are labels for conditions.
CF_FLAGS = ("flag_values", "flag_masks", "flag_meanings")


def choose_dims(sample_dim: Any, dims: Sequence[Any]) -> tuple[Any, ...]:
    """Check `sample_dim` against the dimensions there are. None means the first."""
    if not dims:
        raise ValueError("data is a single value with no dimension. Pass one row for each sample.")
    if sample_dim is None:
        return (dims[0],)
    several = pd.api.types.is_list_like(sample_dim)
    chosen = tuple(sample_dim) if several else (sample_dim,)
    if not chosen or any(dim not in dims for dim in chosen) or len(set(chosen)) < len(chosen):
        raise ValueError(
            f"sample_dim={sample_dim!r} must name dimensions of data, each once. "
            f"Choose from {listing(dims)}."
        )
    return chosen


def units_of(array: xr.DataArray) -> str:
    """Give the ``units`` attribute, or an empty string."""
    units = array.attrs.get("units")
    return "" if units is None else text(units)


def _called(array: xr.DataArray, argument: str) -> str:
    return argument if array.name is None else f"{argument} variable {quote(array.name)}"


def matrix_of(array: xr.DataArray, samples: Sequence[Any], rest: Sequence[Any], of: str) -> Any:
    """Flatten an array, or give None if it does not hold numbers. `of` names the argument."""
    values = numbers.as_real(array.variable.transpose(*samples, *rest).data, _called(array, of))
    return None if values is None else numbers.flatten(values, len(samples))


def storage_notes(arrays: Sequence[xr.DataArray], argument: str) -> list[str]:
    """Say where the stored numbers are not the values meant."""
    notes = []
    packed = [
        (array, key)
        for array in arrays
        for key in CF_PACKING
        if key in array.attrs and not np.all(pd.isna(array.attrs[key]))
    ]
    if packed:
        array, key = packed[0]
        notes.append(
            f"The attribute {key}={quote(array.attrs[key])} of {_called(array, argument)} has not "
            "been applied, and the stored numbers were used as they are. "
            "Decode them first with xarray.decode_cf."
        )
        warn(notes[-1])
    if large := [array.name or argument for array in arrays if numbers.loses_digits(array.data)]:
        notes.append(numbers.digits_note(listing(large)))
    return notes


def _is_time(array: xr.DataArray, dim: Any) -> bool:
    return dim == "time" or isinstance(array.indexes.get(dim), pd.DatetimeIndex | xr.CFTimeIndex)


def _default_note(array: xr.DataArray) -> list[str]:
    """Point out a time dimension that the default passed over."""
    times = [dim for dim in array.dims if _is_time(array, dim)]
    if not times or times[0] == array.dims[0]:
        return []
    return [
        f"Samples were taken along the first dimension, {quote(array.dims[0])}. "
        f"Pass sample_dim={times[0]!r} to compare times instead."
    ]


def _crossing_note(obj: xr.DataArray | xr.Dataset, dims: Sequence[Any]) -> list[str]:
    sample = set(dims)
    names = [n for n, c in obj.coords.items() if set(c.dims) & sample and set(c.dims) - sample]
    if not names:
        return []
    return [f"Coordinates along both samples and features are left off results: {listing(names)}."]


def read_dataarray(array: xr.DataArray, sample_dim: Any, kind: Kind = "dataarray") -> Parts:
    """Flatten the sample dimensions into rows and the others into columns."""
    dims = choose_dims(sample_dim, array.dims)
    rest = [dim for dim in array.dims if dim not in dims]
    if (values := matrix_of(array, dims, rest, "data")) is None:
        raise no_numbers(array.dtype, "data")
    variable = Variable(array.name, Grid.of_xarray(array, rest, scalars=True), units_of(array))
    notes = _default_note(array) if sample_dim is None else []
    notes += storage_notes([array], "data") + _crossing_note(array, dims)
    return Parts(values, Grid.of_xarray(array, dims), Features(kind, (variable,)), {}, tuple(notes))


def no_numbers(dtype: Any, argument: str) -> ValueError:
    """Make the error for an array of text or dates."""
    return ValueError(
        f"{argument} has no numeric column: its type is {dtype}. Convert it with astype(float)."
    )


def read_dataset(data: xr.Dataset, sample_dim: Any) -> Parts:
    """Put the numeric variables that have the sample dimensions side by side."""
    bounds = _bounds_variables(data)
    arrays = [array for name, array in data.data_vars.items() if name not in bounds]
    if not arrays:
        raise ValueError("data has no numeric column: the Dataset has no data variables.")
    flags = [array for array in arrays if _is_flag(array)]
    measured = [array for array in arrays if not _is_flag(array)]
    # Flag variables are set aside only if some other numeric variable remains.
    if any(array.ndim and array.dtype.kind in "biuf" for array in measured):
        arrays = measured
    else:
        flags = []
    # The variable with most dimensions decides the samples, not a mask or an area listed first.
    main = max(arrays, key=lambda array: (array.dtype.kind in "biuf", array.ndim))
    dims = choose_dims(sample_dim, list(dict.fromkeys([*main.dims, *data.dims])))
    order = [dim for dim in dict.fromkeys([*main.dims, *data.dims]) if dim not in dims]
    variables, matrices, lacking, wordy = [], [], [], []
    for array in arrays:
        rest = [dim for dim in order if dim in array.dims]
        if not set(dims) <= set(array.dims):
            lacking.append(array)
        elif (matrix := matrix_of(array, dims, rest, "data")) is None:
            wordy.append(array)
        else:
            grid = Grid.of_xarray(array, rest, scalars=True)
            variables.append(Variable(array.name, grid, units_of(array)))
            matrices.append(matrix)
    notes = _aside_notes(dims, lacking, wordy, flags, bounds)
    doubts = _numbers_as_text(wordy)
    if not variables:
        raise ValueError(
            f"data has no numeric column along {listing(dims)}. {' '.join(notes + doubts)} "
            "Convert a variable to numbers, or pass another sample_dim."
        )
    for doubt in doubts:
        warn(doubt)
    used = [data[variable.name] for variable in variables]
    notes += doubts + storage_notes(used, "data") + _crossing_note(data, dims)
    notes += _default_note(main) if sample_dim is None else []
    shared = len({variable.grid.dims for variable in variables}) == 1
    dim = free_name("variable" if shared else "feature", {*data.dims, *data.coords})
    samples = Grid.of_xarray(used[0], dims)
    features = Features("dataset", tuple(variables), dim)
    extras = extras_of(lacking + wordy + flags, samples)
    return Parts(numbers.side_by_side(matrices), samples, features, extras, tuple(notes))


def _is_flag(array: xr.DataArray) -> bool:
    standard = str(array.attrs.get("standard_name", "")).strip()
    named = standard.endswith(("status_flag", "quality_flag"))
    return named or any(key in array.attrs for key in CF_FLAGS)


def _bounds_variables(data: xr.Dataset) -> list[Any]:
    named = {
        str(source[key])
        for variable in data.variables.values()
        for source in (variable.attrs, variable.encoding)
        for key in ("bounds", "climatology")
        if key in source
    }
    # Arithmetic and selection often lose the attribute, and the conventional name remains.
    named |= {f"{name}_{suffix}" for name in data.coords for suffix in ("bnds", "bounds")}
    return [name for name in data.data_vars if name in named]


def _aside_notes(
    dims: Sequence[Any],
    lacking: list[xr.DataArray],
    wordy: list[xr.DataArray],
    flags: list[xr.DataArray],
    bounds: list[Any],
) -> list[str]:
    reasons = {
        f"for not lying along {listing(dims)}": [array.name for array in lacking],
        "as text, dates or categories": [array.name for array in wordy],
        "as flags, by their CF attributes": [array.name for array in flags],
        "as cell bounds": bounds,
    }
    return [f"Set aside {why}: {listing(names)}." for why, names in reasons.items() if names]


def _numbers_as_text(wordy: list[xr.DataArray]) -> list[str]:
    found = [
        (array.name, value)
        for array in wordy
        if array.dtype.kind in "OUT" and not array.chunks
        if (value := misreads.offending_value(pd.Series(array.to_numpy().ravel()))) is not None
    ]
    return [misreads.numbers_as_text(found)] if found else []


def extras_of(arrays: Sequence[xr.DataArray], samples: Grid) -> dict[str, Coord]:
    """Take the variables that have one value a sample. Lazy ones stay lazy."""
    extras: dict[str, Coord] = {}
    for array in arrays:
        if array.dims and set(array.dims) <= set(samples.dims):
            variable = array.variable
            values = (
                variable if variable.dims == samples.dims else variable.set_dims(samples.sizes)
            ).data
            name = free_name(text(array.name), extras)
            extras[name] = Coord(samples.dims, values if array.chunks else as_labels(values))
    return extras
