"""The densities of rows under all their accounts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.mistakes.accounts import IMPOSSIBLE, Accounts, Scene

NO_PAIR = -1
_PER_ROW = ("honest", "anything", "pair", "swap")


@dataclass(frozen=True, eq=False)
class Evidence:
    """Log densities of n rows, and of m of their cells.

    The cells that are `aside` were each predicted without all the others that are, which is right
    if those are mistakes. Of a row's other listed cells at most one is odd, so they compete.

    Attributes
    ----------
    honest, anything : ndarray, shape (n,)
        Of the cells that are not aside, if the row is honest and if it could be anything.
    pair, swap : ndarray, shape (n,)
        Where just two cells are aside: their columns as in `Rates`, and their density if swapped.
    rows, columns, aside : ndarray, shape (m,)
    """

    honest: Array
    anything: Array
    pair: Index
    swap: Array
    rows: Index
    columns: Index
    aside: Mask
    accounts: Accounts
    width: int

    @classmethod
    def of(cls, scene: Scene, rows: Index, columns: Index, size: int) -> Self:
        """Weigh some cells, and all that the scene sets aside. `size` is that of `Odds`."""
        count, width = len(scene.rows), scene.width
        gone = np.empty((2, 0), np.intp) if scene.aside is None else np.nonzero(scene.aside)
        rows, columns = np.concatenate([gone[0], rows]), np.concatenate([gone[1], columns])
        predicted = scene.cells(rows, columns)
        accounts, columns = (
            scene.accounts(rows, columns, predicted, size),
            scene.features(rows, columns),
        )
        pair, swap = np.full(count, NO_PAIR), np.full(count, IMPOSSIBLE)
        cells = np.flatnonzero(np.bincount(gone[0], minlength=count)[gone[0]] == 2)
        if len(cells):
            cell = scene.positions[rows[cells]], columns[cells]
            values = scene.written.rows.cells(*cell)
            places, slopes = scene.written.place(*cell, values.reshape(-1, 2)[:, ::-1].ravel())
            logs = predicted.log_density(places, cells) + slopes
            logs -= scene.written.place(*cell, values)[1]
            logs[scene.written.preparation.trusted[columns[cells]]] = IMPOSSIBLE
            swap[rows[cells[::2]]] = np.fmax(logs[::2] + logs[1::2], IMPOSSIBLE)
            pair[rows[cells[::2]]] = columns[cells[::2]] * width + columns[cells[1::2]]
        aside = np.arange(len(rows)) < len(gone[0])
        return cls(scene.honest, scene.anything, pair, swap, rows, columns, aside, accounts, width)

    def part(self, rows: Mask, cells: Mask) -> "Evidence":
        """Keep some rows, and some of their cells."""
        cells, places = cells & rows[self.rows], np.cumsum(rows) - 1
        found = {name: getattr(self, name)[rows] for name in _PER_ROW}
        found |= {name: getattr(self, name)[cells] for name in ("columns", "aside", "accounts")}
        return replace(self, rows=places[self.rows[cells]], **found)

    def revised(self, places: Index, other: "Evidence", which: Mask) -> Self:
        """Take `which` rows of some other evidence, whose rows stand at `places` here."""
        if not which.any():
            return self
        outdated = np.zeros(len(self.honest), dtype=bool)
        outdated[places[which]] = True
        per_row = {name: getattr(self, name).copy() for name in _PER_ROW}
        for name, values in per_row.items():
            values[places[which]] = getattr(other, name)[which]
        old, new = ~outdated[self.rows], which[other.rows]
        return replace(
            self,
            **per_row,
            rows=np.concatenate([self.rows[old], places[other.rows[new]]]),
            columns=np.concatenate([self.columns[old], other.columns[new]]),
            aside=np.concatenate([self.aside[old], other.aside[new]]),
            accounts=self.accounts[old] + other.accounts[new],
        )
