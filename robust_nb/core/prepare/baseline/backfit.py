"""A sum of terms, fitted one term at a time to what the others leave."""

from collections.abc import Sequence

import numpy as np

from robust_nb._types import Array, Index
from robust_nb.core.prepare.baseline.model import Effect
from robust_nb.core.prepare.baseline.smoother import Smoother


class FittedTerm:
    """The current fit of one term. A feature that leaves the term out has a `prior` of 0."""

    def __init__(self, smoother: Smoother, width: int) -> None:
        self.smoother = smoother
        groups, size = smoother.term.shape
        self.coordinates = np.zeros((width, groups, size))
        self.prior = np.zeros(width)
        self.variances = np.zeros((groups * size, width))

    def values(self, coordinates: Array) -> Array:
        """Give the term's value in each row, for any coordinates."""
        return self.smoother.design @ self.smoother.coefficients(coordinates)

    def effect(self) -> Effect:
        """Freeze the fit."""
        coefficients = self.smoother.coefficients(self.coordinates)
        return Effect(self.smoother.term, coefficients, self.variances * (self.prior > 0))


class Backfit:
    """Terms whose sum, `total`, follows a target."""

    def __init__(self, smoothers: Sequence[Smoother], shape: tuple[int, ...]) -> None:
        self.parts = [FittedTerm(smoother, shape[1]) for smoother in smoothers]
        self.total = np.zeros(shape)

    def sweep(
        self, target: Array, weights: Array, freedom: float, order: float, least: Array
    ) -> None:
        """Refit every term, and offer those up to this `order` to the features that lack them.

        `least` is a floor under the prior variance of the user's own levels.
        """
        before = [part.coordinates.copy() for part in self.parts]
        left = weights * (target - self.total)
        for part in self.parts:
            term = part.smoother.term
            floor = least * term.is_label
            wanted = (part.prior > 0) | (floor > 0) | (term.order == 0)
            if term.order <= order and not wanted.all():
                wanted |= (
                    part.smoother.rough_gain(left, weights, freedom) > part.smoother.evidence / 2
                )
            if wanted.any():
                chosen = slice(None) if wanted.all() else np.flatnonzero(wanted)
                self._refit(part, chosen, left, weights[:, chosen], freedom, floor[chosen])
        self._accelerate(before, left, weights)

    def _refit(
        self,
        part: FittedTerm,
        chosen: Index | slice,
        left: Array,
        weights: Array,
        freedom: float,
        floor: Array,
    ) -> None:
        old, smoother = part.coordinates[chosen], part.smoother
        fit = smoother.solve(left[:, chosen] + weights * part.values(old), weights, freedom, floor)
        earned = (fit.gain > smoother.evidence) | (floor > 0) | (smoother.term.order == 0)
        new = fit.coordinates * earned[:, None, None]
        change = part.values(new - old)
        self.total[:, chosen] += change
        left[:, chosen] -= weights * change
        part.coordinates[chosen], part.prior[chosen] = new, fit.variance * earned
        part.variances[:, chosen] = smoother.variances(fit) * earned

    def _accelerate(self, before: list[Array], left: Array, weights: Array) -> None:
        """Go on along each term's latest change, by the lengths that together fit best.

        Terms of correlated columns hand an effect to one another only slowly. This finishes
        the handover in one step.
        """
        moving = [(p, old) for p, old in zip(self.parts, before, strict=True) if p.prior.any()]
        if len(moving) < 3:
            return
        steps = [(p.coordinates - old) * (p.prior > 0)[:, None, None] for p, old in moving]
        changes = np.array([p.values(step).T for (p, _), step in zip(moving, steps, strict=True)])
        changes = changes.swapaxes(0, 1)
        gram = (changes * weights.T[:, None]) @ changes.mT
        pulls = (changes @ left.T[..., None])[..., 0]
        for at, ((part, _), step) in enumerate(zip(moving, steps, strict=True)):
            prior = np.where(part.prior > 0, part.prior, np.inf)
            gram[:, at, at] += np.sum(step**2, axis=(1, 2)) / prior
            pulls[:, at] -= np.sum(step * part.coordinates, axis=(1, 2)) / prior
        # The ridge stills a term whose change is rounding error or repeats another's.
        ridge = 1e-9 * np.maximum(gram.max(axis=(1, 2)), 1)[:, None, None] * np.eye(len(moving))
        lengths = np.linalg.solve(gram + ridge, pulls[..., None])[..., 0]
        for (part, _), step, length in zip(moving, steps, lengths.T, strict=True):
            part.coordinates += length[:, None, None] * step
        self.total += (lengths[:, None] @ changes)[:, 0].T

    def error(self) -> Array:
        """Give the sampling variance of `total`."""
        terms = (p.smoother.design @ p.variances for p in self.parts if p.prior.any())
        return sum(terms, np.zeros(self.total.shape))
