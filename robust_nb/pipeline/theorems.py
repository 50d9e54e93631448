"""Run NaivePrune or one theorem's filter on a plain matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from robust_nb._types import Array, Index, Mask
from robust_nb.core.filter.cuts import QuadricCut
from robust_nb.core.filter.loop import KEPT, Filtered, Status, run_filter
from robust_nb.core.filter.spectra import with_spectra
from robust_nb.core.filter.trace import Histogram, Round
from robust_nb.core.precision import LARGEST_CELL
from robust_nb.core.rules.theorems import limits
from robust_nb.core.rules.theorems.ball import BallRule
from robust_nb.core.rules.theorems.bounded import BoundedRule, bounded_rules
from robust_nb.core.rules.theorems.naive_prune import far_from_many
from robust_nb.core.rules.theorems.polynomial import PolynomialRule, whitening
from robust_nb.core.rules.theorems.restore import restore_tails
from robust_nb.core.rules.theorems.sphere import Sphere, lengths, subsample
from robust_nb.core.rules.theorems.subgaussian import SubgaussianRule, subgaussian_rules
from robust_nb.rows import Moments, Part, Rows, as_rows

# Typical sizes that leave room for gross rows above, and for their ratios below.
SMALLEST_TYPICAL, LARGEST_TYPICAL = 1e-40, 1e80


class MissingCellError(ValueError):
    """Some rows have gaps. The arguments are their count, and the first gap's row and column."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a filter found, without labels. `FilterResult` documents the fields."""

    mean: Array
    rejected: Mask
    rounds: tuple[Round, ...]
    status: Status
    notes: tuple[str, ...]
    sigma: float | None = None
    covariance: Array | None = None


def prune(matrix: Any, eps: float, sigma: float | None, nu: float, tau: float) -> Outcome:
    """Apply NaivePrune by its pairwise definition."""
    limits.check_spherical_size(*matrix.shape)
    rows, finite = _screen(matrix, each_column=False)
    sphere = Sphere(rows, eps, sigma)
    sphere.locate(finite)
    diameter = 2 * sphere.sigma * limits.good_radius(*rows.shape, nu, tau)
    far = far_from_many(sphere, finite, diameter)
    n, wanted = int(finite.sum()), int(far.sum())
    notes = _infinite_note(finite) + _sigma_note(sphere)
    status: Status = "converged"
    if wanted > limits.budget(n, eps):
        status = "budget"
        notes += (
            f"{wanted:,} of {n:,} samples are far from many others, more than eps={eps:g} "
            "explains, so none was pruned. Raise eps or sigma.",
        )
        far[:] = False
    kept = finite & ~far
    mean = sphere.center + rows.scan(partial(_sum, sphere.center), kept).total["sum"] / kept.sum()
    round_ = Round(
        stage="prune",
        test=f"samples further than {diameter:.4g} from many others",
        statistic=wanted,
        threshold=0.0,
        axis="distance from the centre, in the data's units",
        cut=np.nan,
        two_sided=False,
        removed=int(far.sum()),
        histogram=Histogram.of(sphere.distances[finite], far[finite], diameter),
        spectrum=None,
        direction=None,
    )
    return Outcome(mean, ~kept, (round_,), status, notes, sphere.sigma)


def estimate_mean(
    matrix: Any, eps: float, model: str, sigma: float | None, nu: float, tau: float, seed: int
) -> Outcome:
    """Run the filter of Theorem 3.1 or 3.2."""
    limits.check_spherical_size(*matrix.shape)
    rows, finite = _screen(matrix, each_column=False)
    rules: Sequence[BallRule | BoundedRule | SubgaussianRule]
    if model == "bounded":
        rules = bounded_rules(rows, eps, sigma, np.random.default_rng(seed))
        remedy = "Raise eps or sigma, or use RobustReport, which estimates the covariance."
    else:
        rules = subgaussian_rules(rows, eps, sigma, nu, tau)
        remedy = (
            'If the covariance is not sigma^2 I or the tails are heavy, pass model="bounded" '
            "or use RobustReport; otherwise raise eps or sigma."
        )
    outcome = run_filter(rules, finite, limits.budget(int(finite.sum()), eps))
    sphere = rules[-1].sphere
    notes = _infinite_note(finite) + _sigma_note(sphere) + _status_note(outcome, eps, remedy)
    mean = sphere.shape(outcome.kept).mean
    return Outcome(mean, ~outcome.kept, outcome.rounds, outcome.status, notes, sphere.sigma)


def estimate_covariance(matrix: Any, eps: float, seed: int) -> Outcome:
    """Run the filter of Theorem 3.3."""
    limits.check_polynomial_size(matrix.shape[1])
    rows, finite = _screen(matrix, each_column=True)
    rng = np.random.default_rng(seed)
    rule = PolynomialRule(rows, eps, rng)
    outcome = run_filter([rule], finite, limits.budget(int(finite.sum()), eps))
    by_round = rows.scan(_moments_by_round, outcome.removed_in, finite).total
    cuts = cast(list[QuadricCut], list(outcome.cuts.values()))
    final = restore_tails(by_round[KEPT], cuts, rng)
    whitener = whitening(final)
    d, rank = whitener.shape
    status, notes = outcome.status, _infinite_note(finite)
    if rank < d:
        notes += (f"The covariance is singular: the kept samples span {rank} of {d} dimensions.",)
    remedy = "If the honest samples are not Gaussian, use RobustReport; otherwise raise eps."
    notes += _status_note(outcome, eps, remedy)
    if status == "converged" and rank and final.count < limits.LEAST_ROWS_PER_FEATURE * rank:
        status = "stalled"
        notes += (
            f"{final.count} samples in {rank} dimensions are too few for the polynomial filter, "
            f"which needs {limits.LEAST_ROWS_PER_FEATURE} a dimension, so bad ones may remain. "
            "Use RobustReport.",
        )
    rounds = with_spectra(outcome.rounds, by_round[KEPT], by_round, whitener)
    return Outcome(final.mean, ~outcome.kept, rounds, status, notes, None, final.covariance)


def _screen(matrix: Any, each_column: bool) -> tuple[Rows, Mask]:
    """Refuse gaps and extreme units, clip gross cells, and mark the rows without an infinity."""
    rows = as_rows(matrix)
    found = rows.scan(_inspect_cells).each
    if (gaps := np.flatnonzero(found["missing"])).size:
        column = np.isnan(rows.take(gaps[:1])[0]).argmax()
        raise MissingCellError(len(gaps), int(gaps[0]), int(column))
    finite = ~found["infinite"]
    if finite.sum() < 2:
        raise ValueError(
            f"data has {finite.sum()} samples without an infinite cell. Pass at least 2."
        )
    sample = rows.take(subsample(finite, limits.CENTRE_SAMPLE // 8, np.random.default_rng(0)))
    typical = np.quantile(np.abs(sample), 0.5, axis=0, method="lower")
    for size in typical if each_column else [typical.max()]:
        if size > LARGEST_TYPICAL or 0 < size < SMALLEST_TYPICAL:
            raise ValueError(
                f"data has a feature whose typical size is {size:.1e}, outside "
                f"[{SMALLEST_TYPICAL:g}, {LARGEST_TYPICAL:g}]. Rescale it to other units."
            )
    return (rows.map(_clip) if found["gross"].any() else rows), finite


def _inspect_cells(block: Array) -> Part:
    with np.errstate(over="ignore", invalid="ignore"):
        gross = ~(lengths(block) < LARGEST_CELL)
    missing, infinite = np.zeros((2, len(block)), dtype=bool)
    missing[gross] = np.isnan(block[gross]).any(axis=1)
    infinite[gross] = np.isinf(block[gross]).any(axis=1)
    return Part({"gross": gross, "missing": missing, "infinite": infinite})


def _clip(block: Array) -> Array:
    return block.clip(-LARGEST_CELL, LARGEST_CELL)


def _sum(center: Array, block: Array, kept: Mask) -> Part:
    return Part(total={"sum": (block[kept] - center).sum(axis=0)})


def _moments_by_round(block: Array, removed_in: Index, finite: Mask) -> Part:
    rounds = np.unique(removed_in[finite])
    return Part(total={int(i): Moments.of(block[finite & (removed_in == i)]) for i in rounds})


def _infinite_note(finite: Mask) -> tuple[str, ...]:
    count = int((~finite).sum())
    return (f"Samples rejected for an infinite cell: {count:,}.",) if count else ()


def _sigma_note(sphere: Sphere) -> tuple[str, ...]:
    return () if sphere.known else (f"sigma was estimated from the data as {sphere.sigma:.4g}.",)


def _status_note(outcome: Filtered, eps: float, remedy: str) -> tuple[str, ...]:
    """Say why the estimate is in doubt."""
    last = outcome.rounds[-1]
    reasons = {
        "budget": f"The filter used up its budget for eps={eps:g} and wanted to remove "
        f"{outcome.wanted:,} more samples",
        "stalled": f"The filter stalled with the {last.test} at {last.statistic:.3g}, "
        f"above {last.threshold:.3g}",
    }
    if outcome.status in reasons:
        return (f"{reasons[outcome.status]}, so the estimate may be far off. {remedy}",)
    removed = int((outcome.removed_in != KEPT).sum())
    share = removed / (removed + outcome.kept.sum())
    if share > limits.SUSPICIOUS_FACTOR * eps:
        return (f"The filter removed {share:.0%} of the samples, well above eps={eps:g}. {remedy}",)
    return ()
