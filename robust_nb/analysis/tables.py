"""The trace and the groups as labelled tables."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from robust_nb.core.trace import LEADING_EIGENVALUES, Round
from robust_nb.labelled import FEATURE, Layout

_ROUND_FIELDS = ("stage", "test", "statistic", "threshold", "cut", "removed", "cluster")


def trace_table(rounds: Sequence[Round], layout: Layout) -> xr.Dataset:
    """Give one entry a round: eigenvalues, the stopping test, the direction and the cut."""
    spectra = [round_.spectrum for round_ in rounds]
    width = max((len(s.leading) for s in spectra if s), default=LEADING_EIGENVALUES)
    eigenvalues = np.full((len(rounds), width), np.nan)
    directions = np.full((len(rounds), layout.n_features), np.nan)
    for i, round_ in enumerate(rounds):
        if round_.spectrum:
            eigenvalues[i, : len(round_.spectrum.leading)] = round_.spectrum.leading
        if round_.direction is not None:
            directions[i] = round_.direction
    direction = layout.wrap(directions, ("round", FEATURE))
    columns = {name: [getattr(round_, name) for round_ in rounds] for name in _ROUND_FIELDS}
    columns["smallest_eigenvalue"] = [s.smallest if s else np.nan for s in spectra]
    columns["clean_level"] = [s.clean_level if s else np.nan for s in spectra]
    table = {name: layout.wrap(np.array(values), ("round",)) for name, values in columns.items()}
    table["eigenvalues"] = layout.wrap(eigenvalues, ("round", "rank"))
    return gather(table | {"direction": direction})


def gather(variables: dict[str, xr.DataArray]) -> xr.Dataset:
    """Make a Dataset, setting aside any of the user's coordinates that a variable's name hides."""
    clashes = {
        name: f"{name}_label"
        for array in variables.values()
        for name in (*array.coords, *array.dims)
        if name in variables
    }
    return xr.Dataset(
        {
            key: array.rename(
                {a: b for a, b in clashes.items() if a in (*array.coords, *array.dims)}
            )
            for key, array in variables.items()
        }
    )
