from dataclasses import dataclass

import numpy as np
import pytest

from robust_nb.core.mixture.fit import MixtureFit, fit_mixture
from robust_nb.core.mixture.problem import Problem
from robust_nb.core.prepare.fitting import Steps, fit_preparation
from robust_nb.core.prepare.preparation import Prepared, no_context


@dataclass
class Fitted:
    """A fit of the core on linear scales, read back in the data's own units."""

    fit: MixtureFit
    rows: Prepared

    @property
    def labels(self):
        mixture = self.fit.mixture
        contaminated = mixture.contaminant_odds(self.rows.working) > 0
        return np.where(contaminated, -1, mixture.posterior(self.rows).argmax(axis=1))

    @property
    def means(self):
        preparation = self.fit.preparation
        return preparation.spread_out(preparation.linear.restore(self.fit.mixture.means))

    @property
    def covariances(self):
        return self.fit.preparation.covariances(self.fit.mixture.covariances)


@pytest.fixture
def fitted():
    def run(x, k, kind="auto", budget=0.25):
        x = np.asarray(x, dtype=float)
        preparation = fit_preparation(x, np.arange(x.shape[1]), Steps())[0]
        rows = preparation(x, no_context(len(x)))
        rows.working.flags.writeable = False
        problem = Problem.of(preparation, rows, budget, np.random.default_rng(0), lambda: None)
        free = np.zeros(x.shape[1], dtype=bool)
        return Fitted(fit_mixture(problem, None if k == "auto" else k, kind, free), rows)

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)
