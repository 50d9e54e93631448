from dataclasses import dataclass

import numpy as np
import pytest

from robust_nb.core.mixture import MixtureFit, fit_mixture


@dataclass
class Fitted:
    """A fit of the core, read back in the data's own units."""

    fit: MixtureFit
    z: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @property
    def labels(self):
        mixture = self.fit.mixture
        clumped = mixture.clump_odds(self.z) > 0
        return np.where(clumped, -1, mixture.posterior(self.z).argmax(axis=1))

    @property
    def means(self):
        return self.fit.mixture.means * self.scale + self.centre

    @property
    def covariances(self):
        return self.fit.mixture.covariances * np.outer(self.scale, self.scale)


@pytest.fixture
def fitted():
    def run(x, k, kind="auto", budget=0.25, **options):
        x = np.asarray(x, dtype=float)
        centre = np.nanmedian(x, axis=0)
        scale = 1.4826 * np.nanmedian(np.abs(x - centre), axis=0)
        scale = np.where(scale > 0, scale, np.nanstd(x, axis=0))
        z = (x - centre) / scale
        z.flags.writeable = False
        fit = fit_mixture(z, k, kind, budget, np.random.default_rng(0), scale=scale, **options)
        return Fitted(fit, z, centre, scale)

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)
