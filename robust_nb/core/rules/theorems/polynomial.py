"""Theorem 3.3: the degree-2 polynomial filter, for Gaussian rows of unknown mean and covariance."""

from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.special import betaincinv, ndtr

from robust_nb._types import Array, Mask
from robust_nb.core.filter.cuts import QuadricCut
from robust_nb.core.filter.loop import Finding
from robust_nb.core.filter.reasons import Reason
from robust_nb.core.rules.theorems import limits, quadrics, tails
from robust_nb.core.rules.theorems.sphere import lengths, subsample
from robust_nb.rows import Moments, Part, Rows

POLISH_STEPS = 3


@dataclass(frozen=True, eq=False)
class Trial:
    """The tail test of one polynomial: the squared length of ``y @ basis - shift``.

    Attributes
    ----------
    low, high : float
        The lengths between which rows stay.
    gain : float
        Bad rows less good rows outside them, as a share of all.
    evidence : float
        The tail's log-likelihood ratio over what chance and the search give. Above 1 it is cut.
    unit : float
        The length of one deviation of the bulk.
    """

    basis: Array
    shift: float
    unit: float
    low: float
    high: float
    gain: float
    evidence: float


class PolynomialRule:
    """Cut where a quadratic has too full a tail. `filter_covariance` lists the departures."""

    def __init__(self, rows: Rows, eps: float, rng: np.random.Generator) -> None:
        d = rows.shape[1]
        limits.check_polynomial_size(d)
        self.rows, self.eps, self.rng = rows, eps, rng
        size = min(limits.SEARCH_CELLS // d, limits.SEARCH_ROWS)
        self.sample_size = max(size, limits.SEARCH_ROWS_PER_FEATURE * d)
        self.pruned = False

    def inspect(self, kept: Mask, budget: int) -> Finding:
        """Prune gross rows on the first look; then cut the polynomial with the fullest tail."""
        positions = subsample(kept, self.sample_size, self.rng)
        sample = self.rows.take(positions)
        if not self.pruned:
            self.pruned = True
            finding = self._prune(sample, kept)
            if finding.statistic > finding.threshold:
                return finding
        moments = self.rows.scan(_moments, kept).total["moments"]
        whitener = whitening(moments)
        radii = self.rows.scan(partial(_radii, moments.mean, whitener)).each["radius"]
        rank = whitener.shape[1]
        best = Trial(np.eye(rank), 0.0, 1.0, 0.0, np.inf, 0.0, 0.0)
        if 0 < limits.LEAST_ROWS_PER_FEATURE * rank <= moments.count:
            centred = sample - moments.mean
            axes = quadrics.unwhitened_axes(centred, moments.covariance, whitener)
            trials = self._search(centred @ whitener, axes)
            if rank > 1:
                trials.append(_test_lengths(radii[kept], best.basis))
            best = _strongest(trials)
        return self._report(best, moments, whitener, radii)

    def _prune(self, sample: Array, kept: Mask) -> Finding:
        """Remove rows so far out that whitening by a covariance that holds them would fail."""
        center = np.median(sample, axis=0)
        offsets = np.abs(sample - center)
        # Zeros are skipped, so that a rare level sets its own column's scale.
        scales = np.array([np.median(c[c > 0]) if c.any() else np.inf for c in offsets.T])
        form = np.diag(scales**-2.0 / len(center))
        cut = QuadricCut(limits.GROSS_RADII**2, center, form, 0.0)
        values = self._measure(cut)
        return Finding(
            stage="prune",
            reason=Reason.GROSS,
            test="largest squared distance from the median",
            statistic=values[kept].max(),
            threshold=cut.limit,
            axis="squared distance from the median, in typical squared distances",
            values=values,
            cut=cut,
        )

    def _search(self, white: Array, axes: Array) -> list[Trial]:
        """Test the subspaces of the top polynomial, and polish the most promising line."""
        bases = quadrics.candidate_subspaces(white, axes, self.rng)
        lines = [_test_line(white, basis) for basis in bases if basis.shape[1] == 1]
        line = _strongest(lines)
        for _ in range(POLISH_STEPS):
            along = white @ line.basis[:, 0] - line.shift
            far = np.abs(along) > min(line.high, limits.BULK_WINDOW * line.unit)
            direction = quadrics.unit(white.T @ (far * np.sign(along))[:, None])
            if not direction.any():
                break
            line = _test_line(white, direction)
            lines.append(line)
        return lines + [_test_lengths(lengths(white @ b), b) for b in bases if b.shape[1] > 1]

    def _report(self, trial: Trial, moments: Moments, whitener: Array, radii: Array) -> Finding:
        finding = Finding(
            stage="filter",
            test="excess in a polynomial's tail, over what chance allows",
            statistic=trial.evidence,
            threshold=1.0,
            axis="Mahalanobis distance from the kept rows",
            values=radii,
        )
        if not trial.gain:
            return finding
        factor = whitener @ trial.basis / trial.unit
        low, high = (trial.low / trial.unit) ** 2, (trial.high / trial.unit) ** 2
        offset = (low + high) / 2 if low else 0.0
        center, direction = moments.mean, None
        threshold = 1.0
        axis = f"squared deviations in {factor.shape[1]} whitened directions"
        if factor.shape[1] == 1:
            center = center + trial.shift * moments.covariance @ whitener @ trial.basis[:, 0]
            axis, direction = "squared deviations along the direction", quadrics.unit(factor)[:, 0]
            threshold += limits.SMALL_TABLE_DOUBT * len(trial.basis) / moments.count
        cut = QuadricCut(high - offset, center, factor @ factor.T, offset)
        axis += f", distance from {offset:.3g}" if offset else ""
        return replace(
            finding,
            threshold=threshold,
            axis=axis,
            values=self._measure(cut),
            cut=cut,
            direction=direction,
        )

    def _measure(self, cut: QuadricCut) -> Array:
        return self.rows.scan(partial(_measured, cut)).each["size"]


def whitening(moments: Moments) -> Array:
    """Give W, of shape (d, rank), with W'CW = I, whatever the features' units."""
    scales = np.sqrt(np.diag(moments.covariance))
    # A constant column's deviation is the rounding of its mean.
    varies = scales > 64 * np.spacing(np.abs(moments.mean))
    inverse = varies / np.where(varies, scales, 1.0)
    values, vectors = np.linalg.eigh(moments.covariance * inverse * inverse[:, None])
    real = values > limits.RANK_TOLERANCE * values[-1]
    return inverse[:, None] * vectors[:, real] / np.sqrt(values[real])


def measure(cut: QuadricCut, block: Array) -> Array:
    """Apply a cut to complete rows. A size that overflows becomes the largest there is."""
    with np.errstate(over="ignore", invalid="ignore"):
        sizes = cut.measure(SimpleNamespace(filled=block))
    return np.nan_to_num(sizes, nan=1e300, posinf=1e300)


def _needed(rank: int, width: int) -> float:
    """Give the log-likelihood ratio that a search among subspaces could reach on clean rows."""
    return limits.LOG_RATIO + limits.LOG_RATIO_PER_PARAMETER * width * (rank - width)


def _strongest(trials: list[Trial]) -> Trial:
    """Prefer the tail that is fullest and furthest out, whose cut costs the fewest honest rows.

    Rows at the centre go first: they shrink the bulk, and so make honest tails look too full.
    """
    return max(trials, key=lambda t: (t.low > 0, (t.evidence - 1) * _needed(*t.basis.shape)))


def _test_line(white: Array, basis: Array) -> Trial:
    along = white @ basis[:, 0]
    centre, spread = tails.bulk(along, limits.FLAT_SCALE)
    grid, needed = limits.CUT_GRID, _needed(*basis.shape)
    cuts = grid * spread * limits.scale_allowance(*white.shape)
    found = tails.find_overflow(np.sort(np.abs(along - centre)), cuts, 2 * ndtr(-grid), needed)
    gain, evidence = found.gain / len(along), found.log_ratio / needed
    return Trial(basis, centre, spread, 0.0, found.limit, gain, evidence)


def _test_lengths(radii: Array, basis: Array) -> Trial:
    """Test both tails of the length in a subspace: rows at the centre shrink every variance."""
    n, width = len(radii), basis.shape[1]
    # Cube roots of squared lengths are nearly Gaussian (Wilson and Hilferty).
    ordered = np.sort(radii) ** (2 / 3)
    tail = ndtr(-limits.CUT_GRID)
    # Whitened by their own covariance, squared lengths follow a beta law.
    a, b = width / 2, (n - width - 1) / 2
    below, middle, above = np.cbrt(betaincinv(a, b, ndtr([-1.0, 0.0, 1.0])))
    centre, spread = tails.bulk(ordered, limits.FLAT_SCALE)
    stretch = max(centre / middle, 2 * spread / (above - below))
    stretch *= limits.scale_allowance(n, len(basis) - width)
    outer = centre + stretch * (np.cbrt(1 - betaincinv(b, a, tail)) - middle)
    inner = centre + stretch * (np.cbrt(betaincinv(a, b, tail)) - middle)
    needed = _needed(*basis.shape)
    low = tails.find_overflow(-ordered[::-1], -inner, tail, needed)
    found = low if low.gain else tails.find_overflow(ordered, outer, tail, needed)
    return Trial(
        basis=basis,
        shift=0.0,
        unit=float(np.sqrt(centre**3 / width)),
        low=max(-low.limit, 0.0) ** 1.5,
        # A cut of the inner tail also needs an outer limit. Put it beyond every honest row.
        high=(outer[-1] if low.gain else found.limit) ** 1.5,
        gain=found.gain / n,
        evidence=found.log_ratio / needed,
    )


def _moments(block: Array, kept: Mask) -> Part:
    return Part(total={"moments": Moments.of(block[kept])})


def _radii(mean: Array, whitener: Array, block: Array) -> Part:
    with np.errstate(over="ignore"):
        return Part({"radius": np.nan_to_num(lengths((block - mean) @ whitener))})


def _measured(cut: QuadricCut, block: Array) -> Part:
    return Part({"size": measure(cut, block)})
