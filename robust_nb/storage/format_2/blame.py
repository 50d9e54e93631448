"""How reports of format 2 explain a bad cell: breached relations, slips and rival cells."""

from dataclasses import replace

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cuts import Cut, RelationCut
from robust_nb.core.mistakes.blame import CellVerdicts
from robust_nb.core.mistakes.changes import CHANGES, UNNAMED
from robust_nb.core.mistakes.written import Written
from robust_nb.storage.format_2.cell_cut import Assessment

# A slip is offered as the cause if undoing it leaves the cell within this many deviations.
SLIP_FITS = 2.5
# Another cell is as likely to be the bad one if setting it aside leaves a squared distance at most
# this much larger: a likelihood ratio of 20.
RIVAL_MARGIN = 6.0


def changes_of(slips: Array) -> Index:
    """Give the positions in `CHANGES` of signed powers of ten, and `UNNAMED` for anything else."""
    same = np.isclose(slips[:, None], [c.factor for c in CHANGES], rtol=1e-9, atol=0)
    same &= slips[:, None] != 1
    return np.where(same.any(axis=1), same.argmax(axis=1), UNNAMED)


def explained(
    found: Assessment,
    first: Array,
    written: Written,
    cuts: tuple[Cut, ...],
    limit: float,
    flags: bool,
) -> CellVerdicts:
    """Add the causes to an assessment. `first` holds the deviations before any cell was aside.

    `limit` is that of the cell cut, and `flags` says whether the fit flags cells at all.
    """
    first = first.astype(np.float64)
    for cut in cuts:
        if isinstance(cut, RelationCut):
            _blame_breaches(found, first, written, cut, limit, flags)
    found = replace(found, flagged=found.flagged & ~written.preparation.trusted)
    change = np.full(first.shape, UNNAMED, dtype=np.int8)
    change[found.flagged] = changes_of(_slips(found, written))
    unknown = np.full(first.shape, np.nan)
    rival = _rivals(found, first) & ~written.preparation.trusted
    return CellVerdicts(
        found.flagged, found.expected, found.error, found.deviation, unknown, change, rival
    )


def _blame_breaches(
    found: Assessment, first: Array, written: Written, cut: RelationCut, limit: float, flags: bool
) -> None:
    """Where no cell accounts for a breach, blame the worst of its terms, with all as rivals."""
    linear, scaler = written.rows.linear, written.preparation.linear
    rows, terms, residuals = cut.breaches(linear)
    open_ = ~found.flagged[rows].any(axis=1)
    rows, terms, residuals = rows[open_], terms[open_], residuals[open_]
    columns = np.where(terms != 0, np.abs(found.deviation[rows]), -1).argmax(axis=1)
    cell, weights = (rows, columns), terms[np.arange(len(rows)), columns]
    values = scaler.center[columns] + scaler.scale[columns] * (linear[cell] - residuals / weights)
    found.expected[cell] = written.place(*cell, values)[0]
    found.deviation[cell] = residuals * np.sign(weights) / cut.limit * limit
    excess = written.place(*cell, written.rows.values[cell])[0] - found.expected[cell]
    found.error[cell] = np.abs(excess / found.deviation[cell])
    found.aside[rows], first[rows] = False, terms != 0
    found.flagged[cell], found.aside[cell] = flags, True


def _slips(found: Assessment, written: Written) -> Array:
    """Give for each flagged cell the one signed power of ten by which it would fit, or NaN."""
    rows, columns = cell = np.nonzero(found.flagged)
    observed = written.rows.values[cell]
    with np.errstate(all="ignore"):
        ratio = written.preparation.restore(found.expected, written.rows)[cell] / observed
        factor = np.sign(ratio) * 10.0 ** np.rint(np.log10(np.abs(ratio)))
        # Near zero, or in a column that spans decades, some power of ten always fits.
        places = written.place(rows, columns, observed * factor * np.c_[[1, 0.1, 10]])[0]
        near = np.abs(places - found.expected[cell]) / found.error[cell] < SLIP_FITS
    return np.where(near[0] & ~near[1:].any(axis=0), factor, np.nan)


def _rivals(found: Assessment, first: Array) -> Mask:
    """Mark, in a row with one bad cell, the others that would account for it as well."""
    cell = np.arange(len(first)), found.aside.argmax(axis=1)
    alone = (np.count_nonzero(found.aside, axis=1) == 1) & found.flagged[cell]
    own = first[cell] ** 2
    least = np.where(alone & (own > 0), np.maximum(own - RIVAL_MARGIN, 0), np.inf)
    return (first**2 > least[:, None]) & ~found.aside
