"""How often a column sits on its heap in each context: a zero is usual at night, not at noon."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.prepare.baseline.backfit import Backfit
from robust_nb.core.prepare.baseline.candidates import offered
from robust_nb.core.prepare.baseline.model import Effect
from robust_nb.core.prepare.baseline.smoother import Smoother

# A heap is out of place where it is this many times rarer than where its cells mostly are.
RARER = 5
# Least squares settles in a few sweeps. Interactions are offered from the second on.
SWEEPS = 4


@dataclass(frozen=True, eq=False)
class Shares:
    """Each heap's share of its column as a sum of `effects`, and the `least` at which it fits."""

    effects: tuple[Effect, ...]
    least: Array

    def at(self, context: Array) -> Array:
        """Give the shares, of shape (n, heaps)."""
        total = np.zeros((len(context), len(self.least)))
        for effect in self.effects if len(context) else ():
            total += effect.at(context)[0]
            total[~effect.term.knows(context)] += effect.typical
        return total


def fit_shares(hits: Mask, context: Array, kinds: Sequence[str], years: Sequence[float]) -> Shares:
    """Fit to one column of `hits` a heap. No trend is offered, since it would excuse an outage."""
    terms = [
        term
        for term in offered(context, kinds, years, spread=False)
        if all(curve.period or kinds[curve.column] != "time" for curve in term.curves)
    ]
    fit, target = (
        Backfit([Smoother(term, context) for term in terms], hits.shape),
        hits.astype(np.float64),
    )
    for sweep in range(SWEEPS):
        variance = np.maximum(np.var(target - fit.total, axis=0), 1 / len(hits))
        weights = np.broadcast_to(1 / variance, hits.shape)
        fit.sweep(target, weights, np.inf, np.inf if sweep else 1, 0 * variance)
    usual = np.sum(fit.total * hits, axis=0) / np.maximum(hits.sum(axis=0), 1)
    return Shares(tuple(part.effect() for part in fit.parts if part.prior.any()), usual / RARER)
