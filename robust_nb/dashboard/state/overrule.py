"""From "keep these rows" or "drop these rows" to the options of the refit."""

from typing import Any

import numpy as np

from robust_nb._types import Index
from robust_nb.results.result import Result


def forced(result: Result, pending: dict[str, Any]) -> dict[str, Any]:
    """Give the positions that are kept and dropped by force, counting a refit that is `pending`."""
    return {name: pending.get(name, getattr(result.options, name)) for name in ("keep", "drop")}


def overruling(result: Result, pending: dict[str, Any], rows: Index, keep: bool) -> dict[str, Any]:
    """Give the options that also force `rows`, or none if that would change nothing."""
    wanted, opposite = ("keep", "drop") if keep else ("drop", "keep")
    before, named = forced(result, pending), set(rows.tolist())
    if named <= set(before[wanted]):
        return {}
    options: dict[str, Any] = {
        wanted: tuple(sorted(set(before[wanted]) | named)),
        opposite: tuple(sorted(set(before[opposite]) - named)),
    }
    asked = pending.get("n_clusters", result.options.n_clusters)
    if result.clusters is not None and asked not in (None, "auto"):
        # Asked for as many clusters as before, the fit would split one of those that remain.
        labels = result.clusters.labels
        gone = _left(labels, before["drop"]) - _left(labels, options["drop"])
        options["n_clusters"] = max(asked - gone, 1)
    return options


def _left(labels: Index, dropped: tuple[int, ...]) -> int:
    """Count the clusters that still have a row."""
    rest = np.delete(labels, list(dropped))
    return len(np.unique(rest[rest >= 0]))
