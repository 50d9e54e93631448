import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import robust_nb as rn
from robust_nb.core.gaussian.rotation import varimax

LOADINGS = np.array(
    [
        [0.83, 0.78, 0.65, 0.7, 0.4, 0.55],
        [0.31, 0.42, -0.51, -0.45, 0.1, 0.05],
        [-0.2, 0.1, 0.25, -0.15, 0.8, -0.6],
    ]
).T
# From R: varimax(LOADINGS, eps = 1e-14)$loadings.
FROM_R = [
    [0.869814, -0.257457, 0.046245],
    [0.810242, -0.143619, 0.343048],
    [0.127825, -0.803607, 0.288057],
    [0.314689, -0.781393, -0.073452],
    [0.135288, -0.174700, 0.872455],
    [0.619114, -0.287842, -0.445920],
]


def two_blocks(n=300, d=6):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n, 2)) + 0.5 * rng.normal(size=(n, 1))
    return (np.repeat(factors, d // 2, axis=1) + 0.5 * rng.normal(size=(n, d))) * rng.uniform(
        1, 2, d
    )


def test_varimax_agrees_with_r():
    assert_allclose(LOADINGS @ varimax(LOADINGS), FROM_R, atol=2e-6)


@pytest.mark.parametrize("shape", [(300, 6), (30, 80)])
@pytest.mark.parametrize("scale", [False, True])
def test_loadings_are_correlations_with_the_scores_before_and_after_rotation(shape, scale):
    x = two_blocks(*shape)
    report = rn.RobustReport(x, n_components=2, scale=scale, cells=False, transform=None)
    kept, turned = ~report.rejected.values, report.pca.rotated()
    for pca in (report.pca, turned):
        found = np.corrcoef(pca.scores[kept].T, x[kept].T)
        assert_allclose(pca.loadings, found[:2, 2:], atol=1e-7)
        assert_allclose(found[0, 1], 0, atol=1e-7)
        assert_allclose(pca.scores[kept].var("sample", ddof=1), pca.explained_variance)
    xr.testing.assert_allclose(turned.inverse_transform(), report.pca.inverse_transform())
    owner = abs(turned.loadings.values).argmax(axis=0).reshape(2, -1)
    assert (owner == owner[:, :1]).all()
    assert owner[0, 0] != owner[1, 0]
