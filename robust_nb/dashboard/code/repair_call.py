"""The Python that makes the table with the accepted changes."""

from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from robust_nb.dashboard.code.literals import MOST_LABELS, literal, plain, runs
from robust_nb.dashboard.review.decisions import Review, same
from robust_nb.labelled import Layout
from robust_nb.results.choosing import chosen_cells

Cells = list[tuple[int, int]]


def repair_call(review: Review) -> list[str]:
    """Write lines that give ``repaired`` from ``report``, or none if there is nothing to repair."""
    written, proposals, layout = review.written, review.proposals, review.source.result.layout
    if not written:
        return ["repaired = report.repair(only=[])  # No change is accepted."] * proposals.possible
    new, places = proposals.table.new.to_numpy(), proposals.places
    own = {c: v for c, v in written.items() if not (c in places and same(new[places[c]], v))}
    accepted = [cell for cell in written if cell not in own]
    if accepted and len(accepted) == len(places):
        lines = ["repaired = report.repair()"]
    elif (pairs := _pairs(accepted, layout)) is not None:
        lines = [f"repaired = report.repair(only={literal(pairs)})"]
    else:
        lines = [*_mask(accepted, layout), "repaired = report.repair(only=accepted)"]
    if own:
        pairs = _pairs(list(own), layout)
        values = [None if np.isnan(value) else float(value) for value in own.values()]
        cells = literal(dict(zip(pairs or own, values, strict=True)))
        lines += [
            "from robust_nb.dashboard import write_cells",
            f"repaired = write_cells(report, repaired, {cells}{', positions=True' * (not pairs)})",
        ]
    return lines


def _pairs(cells: Cells, layout: Layout) -> list[tuple[Any, Any]] | None:
    """Name cells by their labels, if those can be written down and select just these cells."""
    if len(cells) > MOST_LABELS:
        return None
    rows, columns = np.array(cells, dtype=np.intp).reshape(-1, 2).T
    labels = layout.sample_index[rows], layout.feature_labels(columns)
    pairs = [plain(pair) for pair in zip(*labels, strict=True)]
    try:
        found = chosen_cells(pairs, layout)
    except ValueError:
        return None
    exact = np.array_equal(found, rows * layout.n_features + columns)
    return pairs if exact and len(set(pairs)) == len(pairs) else None


def _mask(cells: Cells, layout: Layout) -> list[str]:
    shape = layout.n_samples, layout.n_features
    lines = ["import numpy as np", f"accepted = np.zeros({shape}, dtype=bool)"]
    for column, own in groupby(sorted(cells, key=itemgetter(1)), itemgetter(1)):
        lines.append(f"accepted[{runs([row for row, _ in own])}, {column}] = True")
    return lines
