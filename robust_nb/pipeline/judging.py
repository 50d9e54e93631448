"""The second read: every row's verdict, and the moments of the kept rows and of the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.boundaries import Boundaries, Judged
from robust_nb.core.filter.boundary import Verdicts
from robust_nb.core.filter.budget import budget_of, within_budget
from robust_nb.core.filter.cuts import Cut
from robust_nb.core.gaussian.fitting import expected_moments
from robust_nb.core.gaussian.shapes import DenseGaussian
from robust_nb.core.prepare.preparation import Preparation, Prepared
from robust_nb.core.prepare.space import Space
from robust_nb.rows import Moments, Part, Rows
from robust_nb.rows.moments import Span

# What the user asked for each row.
FREE, KEEP, DROP = 0, 1, 2
# For each space, what fills gaps for the moments, or None if there are none. Empty for no moments.
Fillers = Sequence[DenseGaussian | None]


@dataclass(frozen=True, eq=False)
class Reader:
    """A table's rows with their context and weights, and the maps that they pass through.

    `spaces` are the linear one, and then the judged one if that differs.
    """

    rows: Rows
    context: Array
    preparation: Preparation
    spaces: Sequence[Space]
    weights: Array | None

    def weights_of(self, which: Mask | Index) -> Array | None:
        """Give the weights of some rows, if the table has any."""
        return None if self.weights is None else self.weights[which]


@dataclass(frozen=True, eq=False)
class Judgement:
    """The verdicts on a whole table. Fields shared with `Judged` mean the same.

    Attributes
    ----------
    filtered, kept, repaired : ndarray of bool
        The rows that the filter rejects; those that the estimates use; and those of the latter
        with flagged cells that count as gaps. Forced verdicts are allowed for.
    coded : ndarray of int
        The number of cells that hold each of the preparation's codes.
    repaired_cells : ndarray of int
        The number of flagged cells that count as gaps, for each used feature.
    saved : int
        Rows that the sample's boundaries rejected, but the table's budget saved.
    moments : list of dict
        In each space, of the ``"kept"`` rows and of ``"all"`` with their flagged cells.
        Weighted, if the rows are. Empty for a wide table.
    span : Span or None
        Of the used features in the data's units, if gaps may have been filled.
    usual : ndarray or float
        The weighted sum of the kept rows' baselines, in the data's units; 0 without context.
    """

    reader: Reader
    boundaries: Boundaries
    infinite: Mask
    blank: Mask
    filtered: Mask
    kept: Mask
    repaired: Mask
    score: Array
    ratio: Array
    cut: Index
    cluster: Index
    marker: Index
    probabilities: Array | None
    coded: Index
    repaired_cells: Index
    saved: int
    moments: list[dict[str, Moments]]
    span: Span | None
    usual: Array | float

    @property
    def usable(self) -> Mask:
        """The rows that can be scored."""
        return ~(self.infinite | self.blank)

    @property
    def kept_weights(self) -> Array:
        """Each row's weight in the estimates."""
        return np.where(self.kept, 1.0 if self.reader.weights is None else self.reader.weights, 0.0)

    def scan(self, work: Callable[..., Part], *vectors: Any) -> Part:
        """Read again, calling ``work(rows, *vectors)`` on prepared rows with their repairs."""
        step = partial(_with_repairs, self.reader.preparation, self.boundaries, work)
        return self.reader.rows.scan(step, self.reader.context, self.repaired, *vectors)

    def prepare(self, block: Array, positions: Index) -> tuple[Prepared, Prepared]:
        """Give rows of the table as they are, and with their repairs."""
        rows = self.reader.preparation(block, self.reader.context[positions])
        return rows, self.boundaries.repair(self.reader.preparation, rows, self.repaired[positions])


def judge_rows(
    reader: Reader,
    boundaries: Boundaries,
    markers: Sequence[Sequence[Cut]],
    forced: np.ndarray,
    budget: int,
    fillers: Fillers,
    known: Verdicts | None,
) -> Judgement:
    """Judge every row, again if the sample's boundaries reject more than the `budget`.

    The verdicts of the one boundary on all rows may be `known`.
    """

    def judge(trial: Boundaries) -> tuple[Array, Part]:
        extras = {"weights": reader.weights, "known": known if trial is boundaries else None}
        extras = {name: values for name, values in extras.items() if values is not None}
        work = partial(
            _judge, reader.preparation, trial, markers, reader.spaces, fillers, [*extras]
        )
        found = reader.rows.scan(work, reader.context, forced, *extras.values())
        return found.each["ratio"][found.each["filtered"]], found

    final, found, saved = within_budget(boundaries, judge, budget)
    total, each = found.total, found.each
    each.setdefault("probabilities", None)
    moments = [
        {
            "kept": total[i, "whole"] + total[i, "repaired"],
            "all": total[i, "whole"] + total[i, "rest"],
        }
        for i in range(len(fillers))
    ]
    return Judgement(
        reader,
        final,
        **each,
        coded=total["coded"],
        repaired_cells=total["cells"],
        saved=saved,
        moments=moments,
        span=total.get("span"),
        usual=total.get("usual", 0.0),
    )


def table_budget(share: float, usable: Mask, forced: np.ndarray) -> int:
    """Give the most rows that the filter may reject. Forced verdicts do not count against it."""
    return budget_of(share, int(usable.sum()), int(np.count_nonzero(usable & (forced != DROP))))


def _judge(
    preparation: Preparation,
    boundaries: Boundaries,
    markers: Sequence[Sequence[Cut]],
    spaces: Sequence[Space],
    fillers: Fillers,
    names: list[str],
    block: Array,
    context: Array,
    forced: np.ndarray,
    *extras: Any,
) -> Part:
    weights, known = map(dict(zip(names, extras, strict=True)).get, ("weights", "known"))
    rows = preparation(block, context)
    judged = boundaries.judge(preparation, rows, markers, known)
    usable = ~(rows.infinite | rows.blank)
    filtered = judged.rejected & usable & (forced == FREE)
    kept = usable & ~filtered & (forced != DROP)
    flagged = np.zeros((0, rows.linear.shape[1]), dtype=bool)
    repaired = np.zeros(len(block), dtype=bool)
    if judged.flagged is not None:
        repaired = judged.flagged.any(axis=1) & kept & (forced == FREE)
        flagged = judged.flagged[repaired]
    total: dict[Any, Any] = {
        "coded": preparation.code_hits(block).sum(axis=0),
        "cells": flagged.sum(axis=0),
    }
    if not fillers or fillers[0]:
        total["span"] = Span.of(rows.values[usable] if rows.infinite.any() else rows.values)
    if preparation.baseline:
        usual = preparation.usual(context, rows.centre)[kept]
        total["usual"] = usual.sum(axis=0) if weights is None else weights[kept] @ usual
    # The sides are summed apart, so that gross rows cost the kept ones no digits.
    whole = kept & ~repaired
    for i, (space, filler) in enumerate(zip(spaces, fillers, strict=False)):
        cells = space.rows(preparation, rows)
        for name, side in {"whole": whole, "rest": usable & ~whole, "repaired": repaired}.items():
            if filler is None:
                total[i, name] = Moments.of(cells, side, weights)
                continue
            own = np.where(flagged, np.nan, cells[side]) if name == "repaired" else cells[side]
            shares = None if weights is None else weights[side]
            total[i, name] = expected_moments(filler, own, weights=shares)
    each = {"infinite": rows.infinite, "blank": rows.blank, "filtered": filtered, "kept": kept}
    return Part(each | {"repaired": repaired} | _per_row(judged, boundaries), total)


def _per_row(judged: Judged, boundaries: Boundaries) -> dict[str, Any]:
    """Give what the client holds for every row, in the smallest types that will do."""
    each = {
        "score": judged.score,
        "ratio": judged.ratio,
        "cut": judged.cut.astype(np.int16),
        "marker": judged.marker.astype(np.int8),
        "cluster": judged.cluster.astype(np.min_scalar_type(-len(boundaries.each))),
    }
    return each | ({"probabilities": judged.probabilities} if boundaries.mixture else {})


def _with_repairs(
    preparation: Preparation,
    boundaries: Boundaries,
    work: Callable[..., Part],
    block: Array,
    context: Array,
    repaired: Mask,
    *vectors: Any,
) -> Part:
    return work(boundaries.repair(preparation, preparation(block, context), repaired), *vectors)
