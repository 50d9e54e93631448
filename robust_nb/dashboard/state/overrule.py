"""From "keep these rows" or "drop these rows" to the options of the refit."""

from typing import Any

import numpy as np

from robust_nb._types import Index
from robust_nb.results.result import Result


def forced(result: Result, pending: dict[str, Any]) -> dict[str, Any]:
    """Give the positions that are kept and dropped by force, counting a refit that is `pending`."""
    return {name: pending.get(name, getattr(result.options, name)) for name in ("keep", "drop")}


class Overruler:
    """Gives the options that force verdicts, and remembers the clusters that were dropped whole."""

    def __init__(self) -> None:
        self._clusters: set[frozenset[int]] = set()

    def options(
        self, result: Result, pending: dict[str, Any], rows: Index, keep: bool
    ) -> dict[str, Any]:
        """Give the options that also force `rows`, or none if that would change nothing."""
        before, named = forced(result, pending), set(rows.tolist())
        kept, dropped = set(before["keep"]), set(before["drop"])
        if named <= (kept if keep else dropped):
            return {}
        if keep:
            # Forced rows take no part in the mixture. So a dropped cluster that is put back is
            # released, and not forced to stay, which lets the fit find it again.
            back = {each for each in self._clusters if each <= named & dropped}
            kept, dropped, change = kept | named.difference(*back), dropped - named, len(back)
        else:
            gone = {each for each in _members(result) if each <= named | dropped}
            gone = {each for each in gone if not each <= dropped}
            self._clusters = {old for old in self._clusters if old.isdisjoint(named)} | gone
            kept, dropped, change = kept - named, dropped | named, -len(gone)
        options: dict[str, Any] = {"keep": tuple(sorted(kept)), "drop": tuple(sorted(dropped))}
        asked = pending.get("n_clusters", result.options.n_clusters)
        if asked not in (None, "auto"):
            # Follow the number of clusters, or the fit would split another to replace a dropped
            # one.
            options["n_clusters"] = max(asked + change, 1)
        return options


def _members(result: Result) -> list[frozenset[int]]:
    if (clusters := result.clusters) is None:
        return []
    labels = clusters.labels
    return [frozenset(np.flatnonzero(labels == k).tolist()) for k in np.unique(labels[labels >= 0])]
