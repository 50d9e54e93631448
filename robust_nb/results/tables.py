"""The trace, the groups, an explanation and the verdicts as labelled tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb.core.filter.trace import LEADING_EIGENVALUES, Round
from robust_nb.labelled import FEATURE, Layout
from robust_nb.labelled.wording import free_name
from robust_nb.results.hints import blame_columns, cell_hints
from robust_nb.results.result import Explanation, Result
from robust_nb.results.summary import feature_list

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


def groups_table(result: Result, spared: bool = False) -> xr.Dataset:
    """Give one entry a rejected group, or a spared one."""
    groups = result.spared if spared else result.groups
    types = {"size": int, "stage": str, "round": int, "separation": float, "reason": str}
    columns: dict[str, np.ndarray] = {
        name: np.array([getattr(group, name) for group in groups], dtype=kind)
        for name, kind in types.items()
    }
    names = [feature_list(result, i, spared) for i in range(len(groups))]
    columns["features"] = np.array(names, dtype=str)
    columns["match"] = np.array([" = ".join(group.match or ()) for group in groups], dtype=str)
    return xr.Dataset(
        {name: ("group", values) for name, values in columns.items()},
        {"group": np.arange(len(groups))},
    )


def explanation_table(explanation: Explanation, result: Result, layout: Layout) -> xr.Dataset:
    """Label an explanation over the features of a `layout`, which may be that of new samples."""
    units = {"contribution": False, "observed": True, "expected": True, "deviation": False}
    variables = {
        name: layout.wrap(getattr(explanation, name), (FEATURE,), units=with_units)
        for name, with_units in (units | {"flagged": False}).items()
    }
    return gather(
        variables | {"hint": layout.wrap(cell_hints(explanation, result, True), (FEATURE,))}
    )


def transforms_table(result: Result) -> xr.DataArray:
    """Name the scale on which each feature was judged."""
    preparation = result.model.preparation
    names = np.full(preparation.width, "", dtype=object)
    names[preparation.used] = preparation.scale_names()
    return result.layout.wrap(names.astype(str), (FEATURE,), "transforms")


def sample_table(result: Result) -> pd.DataFrame:
    """Give one row a sample: the verdict and its reason, the measures, and set-aside columns."""
    reasons = np.array([*(group.reason for group in result.groups), ""], dtype=object)
    columns: dict[str, np.ndarray] = {
        "rejected": result.rejected,
        "score": result.score,
        "distance": result.distance,
        "group": result.group.astype(np.intp),
        "reason": reasons[result.group],
    }
    if result.clusters:
        columns["cluster"] = result.clusters.labels
    columns |= {f"pc{i + 1}": scores for i, scores in enumerate(result.pca.scores.T)}
    columns["score_distance"] = result.pca.score_distance
    columns["orthogonal_distance"] = result.pca.orthogonal_distance
    columns["spared"] = result.spared_group.astype(np.intp)
    columns |= blame_columns(result, True)
    for name, values in result.layout.extras.items():
        columns[free_name(name, columns)] = values
    return pd.DataFrame(columns, index=result.layout.sample_index, copy=True)
