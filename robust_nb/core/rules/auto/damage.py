"""The test for a table in which bad cells touch too many rows to be rejected with them."""

import numpy as np

from robust_nb._types import Mask
from robust_nb.core.filter.cell_cut import MOST_FLAGGED
from robust_nb.core.rules.auto.body import fit_body
from robust_nb.core.rules.auto.cells import column_outliers
from robust_nb.core.rules.auto.gross import gross_cut
from robust_nb.core.rules.auto.pilot import Pilot

# Fitting without the flagged cells and flagging again alternate this often.
REPAIR_STEPS = 2
# A bad cell left in a small table's fit hides itself, so the first fit is without all cells this
# many deviations from their column's median. The good ones come back.
FIRST_GAPS = 3.0


def stray_cells(pilot: Pilot) -> Mask:
    """Mark the cells that are strange in their own column, in rows that are mostly not."""
    return _few(column_outliers(pilot.sample, pilot.blur, pilot.total))


def _few(cells: Mask) -> Mask:
    return cells & (cells.mean(axis=1, keepdims=True) <= MOST_FLAGGED)


def is_riddled(strays: Mask, room: int) -> bool:
    """Say whether stray cells touch more rows than may go, and not as a group in one column."""
    return bool(np.count_nonzero(strays.any(axis=1)) > room >= strays.sum(axis=0).max())


def without_bad_cells(pilot: Pilot, strays: Mask, among: Mask, heavy_tails: bool) -> Pilot:
    """Give the pilot with gaps for its bad cells, starting from the stray ones."""
    flagged = strays | _few(np.abs(pilot.sample) > FIRST_GAPS * np.sqrt(1 + pilot.blur))
    nobody = np.zeros_like(among)
    for _ in range(REPAIR_STEPS):
        trial = pilot.without(flagged)
        gross, lengths = gross_cut(trial.sample)
        rows = among & (lengths <= gross.limit)
        body = fit_body(trial, rows, rows, nobody, heavy_tails=heavy_tails, cells=True)
        assert body.cells is not None
        before, flagged = flagged, body.cells.flag(body.view.gaussian.view(pilot.sample))
        if np.array_equal(flagged, before):
            return trial
    return pilot.without(flagged)
