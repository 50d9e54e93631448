"""The changes that a report proposes, and the user's decision on each."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from robust_nb._types import Index
from robust_nb.charts.kit.verdicts import with_flagged_cells
from robust_nb.labelled.wording import counted, quote
from robust_nb.results import cleaning
from robust_nb.results.choosing import chosen_cells
from robust_nb.results.fingerprint import guarded
from robust_nb.results.source import Source

OPEN, ACCEPTED, TYPED, DECLINED = "open", "accepted", "typed", "declined"
# Up to this many cells, listing the changes does not hold up the first screen.
QUICK_CELLS = 200_000
_TYPES = {
    "row": np.intp,
    "column": np.intp,
    "old": float,
    "new": float,
    "reason": object,
    "probability": float,
}

# A cell is a row's position and a feature's name, with a count that tells equal names apart. The
# feature's position would not do, since it changes when another column becomes context.
Cell = tuple[int, tuple[str, int]]


@dataclass(frozen=True)
class Decision:
    """The user's decision on a cell, with the values they saw, so that a refit cannot alter it."""

    state: str
    old: float
    new: float
    reason: str
    probability: float


class Proposals:
    """The changes of one report's ``repair()``. They are found when they are first needed."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @cached_property
    def possible(self) -> bool:
        """Whether there may be any. This reads no data."""
        result = self.source.result
        flagged = with_flagged_cells(result)
        flagged[[*result.options.keep, *result.options.drop]] = False
        return self.source.available and bool(flagged.any())

    @property
    def quick(self) -> bool:
        """Whether `table` is at hand, or takes only a moment."""
        table = self.source.table
        small = table and isinstance(table.values, np.ndarray) and table.values.size <= QUICK_CELLS
        return bool(small) or not self.possible or "table" in vars(self)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows of ``changes()``, with positions in place of labels, which may repeat."""
        found: Mapping[str, Any] = {name: [] for name in _TYPES}
        if self.possible:
            rows, plan, vectors = cleaning.plan_repair(
                self.source, "The review", "auto", False, None
            )
            found = rows.scan(guarded(plan.listed), *vectors).each
        return pd.DataFrame({name: found[name] for name in _TYPES}).astype(_TYPES)

    @cached_property
    def features(self) -> list[tuple[str, int]]:
        """Name each feature as a `Cell` does."""
        seen, found = Counter[str](), []
        for name in self.source.result.layout.feature_names():
            found.append((name, seen[name]))
            seen[name] += 1
        return found

    @cached_property
    def columns(self) -> dict[tuple[str, int], int]:
        """The position of each of `features`."""
        return {feature: j for j, feature in enumerate(self.features)}

    @cached_property
    def places(self) -> dict[tuple[int, int], int]:
        """The place in `table` of each row and column."""
        cells = zip(self.table.row.tolist(), self.table.column.tolist(), strict=True)
        return {cell: i for i, cell in enumerate(cells)}


class Review:
    """A report's proposed changes, with the user's decisions on them.

    A value that was accepted stays as it is, even if a later fit proposes another or none. It is
    held back only while its row is dropped, or its column is no feature.
    """

    def __init__(self, proposals: Proposals, decisions: Mapping[Cell, Decision]) -> None:
        self.proposals, self.source = proposals, proposals.source
        dropped = set(self.source.result.options.drop)
        self._decided = {
            (row, proposals.columns[feature]): decision
            for (row, feature), decision in decisions.items()
            if decision.state != OPEN and row not in dropped and feature in proposals.columns
        }

    @cached_property
    def written(self) -> dict[tuple[int, int], float]:
        """The new value of each row and column that is to change."""
        return {cell: d.new for cell, d in sorted(self._decided.items()) if d.state != DECLINED}

    @cached_property
    def table(self) -> pd.DataFrame:
        """The proposals with their ``state`` and their ``value``, and then the earlier changes."""
        table, places = self.proposals.table, dict(self.proposals.places)
        if earlier := [cell for cell in self.written if cell not in places]:
            seen = [self._decided[cell] for cell in earlier]
            lines = [
                (*c, d.old, d.new, d.reason, d.probability)
                for c, d in zip(earlier, seen, strict=True)
            ]
            more = pd.DataFrame(lines, columns=list(_TYPES)).astype(_TYPES)
            places |= {cell: len(table) + i for i, cell in enumerate(earlier)}
            table = pd.concat([table, more], ignore_index=True) if len(table) else more
        state, value = np.full(len(table), OPEN, dtype=object), table.new.to_numpy(copy=True)
        for cell, decision in self._decided.items():
            if (i := places.get(cell)) is not None:
                state[i], value[i] = decision.state, self.written.get(cell, value[i])
        return table.assign(state=state, value=value)

    def labelled(self) -> pd.DataFrame:
        """Give `table` in the form of ``changes()``, with a column ``decision``."""
        table, layout = self.table, self.source.result.layout
        places = {
            "sample": layout.sample_index[table.row.to_numpy()].to_flat_index(),
            "feature": layout.feature_labels(table.column.to_numpy()),
        }
        own = {"old": table.old, "new": table.value, "reason": table.reason}
        return pd.DataFrame(
            places | own | {"probability": table.probability, "decision": table.state}
        )

    def find(self, only: Any) -> Index:
        """Give the places in `table` that ``only`` names, as for ``repair``; or the open ones."""
        table, layout = self.table, self.source.result.layout
        if only is None:
            return np.flatnonzero(table.state == OPEN)
        named = chosen_cells(only, layout)
        listed = (table.row * layout.n_features + table.column).to_numpy()
        found = np.flatnonzero(np.isin(listed, named))
        if isinstance(only, list | tuple) and len(found) < len(only):
            unknown = np.setdiff1d(named, listed)
            if len(unknown):
                row, column = divmod(int(unknown[0]), layout.n_features)
                raise ValueError(
                    f"only names {counted(len(unknown), 'cell')} with no proposed change, first "
                    f"{quote(layout.feature_names([column])[0])} of "
                    f"{quote(layout.sample_names([row])[0])}. See dashboard.changes."
                )
        return found

    def deciding(self, places: Index, state: str, value: float = np.nan) -> dict[Cell, Decision]:
        """Give the decisions that put some `places` in a state, leaving out those already in it."""
        found = {}
        for line in self.table.iloc[places].itertuples():
            new = value if state == TYPED else line.new
            # To type the old value is to leave the cell alone.
            own = DECLINED if state == TYPED and new == line.old else state
            if own != line.state or (own == TYPED and not same(new, line.value)):
                cell = line.row, self.proposals.features[line.column]
                found[cell] = Decision(own, line.old, new, line.reason, line.probability)
        return found


def same(first: float, second: float) -> bool:
    """Compare two values, of which a blank equals a blank."""
    return bool(first == second or (np.isnan(first) and np.isnan(second)))
