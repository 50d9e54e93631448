"""The Python call that reproduces a report."""

from dataclasses import fields
from itertools import compress
from typing import Any

import numpy as np
import xarray as xr

from robust_nb.dashboard.code.literals import MOST_LABELS, literal, plain, runs
from robust_nb.dashboard.code.names import Names
from robust_nb.labelled import Layout
from robust_nb.labelled.context import Context
from robust_nb.results.options import Options
from robust_nb.results.result import Result

# What the code calls an option whose value is an array, if not by the option's own name.
_ROLES = {"feature_weights": "weights"}
_NO_LITERAL = (np.ndarray, Context)


def python_call(result: Result, data: Any, origin: Any, origin_result: Result) -> str:
    """Write code that fits this result again, in terms of the notebook's own variables.

    It starts from `data`. Where that or an array among the options has no name, as after
    ``RobustReport(frame.dropna())``, it starts from `origin`, the report that was opened.
    """
    names, options, layout = Names(), result.options, result.layout
    verdicts = {"keep": options.keep, "drop": options.drop}
    forced = [_forced(name, rows, layout) for name, rows in verdicts.items() if rows]
    chosen = _changes(Options(), options) | _context_changes(Context.empty(0), result.context)
    nameless = not names.find(data) or any(isinstance(v, _NO_LITERAL) for v in chosen.values())
    if nameless and (start := names.find(origin)):
        changes = _changes(origin_result.options, options)
        changes |= _context_changes(origin_result.context, result.context)
        arguments = [*_arguments(changes, names), *forced]
        lines = [f"report = {start}.refit({', '.join(arguments)})"]
    else:
        chosen = _sample_dim(data, layout) | chosen
        arguments = [names.of(data, "data"), *_arguments(chosen, names)]
        lines = ["import robust_nb as rn", f"report = rn.RobustReport({', '.join(arguments)})"]
        lines += [f"report = report.refit({', '.join(forced)})"] if forced else []
    return "\n".join([*names.comments, *lines])


def _sample_dim(data: Any, layout: Layout) -> dict[str, Any]:
    """Give ``sample_dim``, unless the samples are the rows of a table or a plain array."""
    dims = layout.sample_dims
    if not isinstance(data, xr.DataArray | xr.Dataset | None) and (
        hasattr(data, "columns") or dims == ("sample",)
    ):
        return {}
    return {"sample_dim": dims[0] if len(dims) == 1 else dims}


def _changes(old: Options, new: Options) -> dict[str, Any]:
    """Give the options that differ, other than the forced verdicts."""
    values = {field.name: getattr(new, field.name) for field in fields(Options)}
    return {
        name: value
        for name, value in values.items()
        if name not in ("keep", "drop") and not np.array_equal(value, getattr(old, name))
    }


def _context_changes(old: Context, new: Context) -> dict[str, Any]:
    """Give ``by`` and ``given`` where they differ: as names, or else as the context itself."""
    changes: dict[str, Any] = {}
    for argument in ("by", "given"):
        before, after = ([c.argument == argument for c in x.covariates] for x in (old, new))
        names = new.names(argument)
        if names == old.names(argument) and (
            not names or np.array_equal(old.values[:, before], new.values[:, after], equal_nan=True)
        ):
            continue
        if all(covariate.named for covariate in compress(new.covariates, after)):
            changes[argument] = names[0] if len(names) == 1 else names or None
        else:
            changes[argument] = new
    return changes


def _arguments(options: dict[str, Any], names: Names) -> list[str]:
    return [
        f"{name}={names.of(value, _ROLES.get(name, name))}"
        if isinstance(value, _NO_LITERAL)
        else f"{name}={literal(value)}"
        for name, value in options.items()
    ]


def _forced(name: str, rows: tuple[int, ...], layout: Layout) -> str:
    """Name rows by their labels, if those can be written down and select just these rows."""
    positions = sorted(map(int, rows))
    if len(positions) <= MOST_LABELS:
        labels = [plain(label) for label in layout.sample_index[positions]]
        try:
            if layout.positions(labels).tolist() == positions:
                return f"{name}={labels!r}"
        except ValueError:
            pass
    return f"{name}_positions={runs(positions)}"
