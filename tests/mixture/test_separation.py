import numpy as np
import pytest

from robust_nb.core.mixture.separation import apart
from robust_nb.core.mixture.splits import splits


def any_cut_holds(x, rng):
    return any(apart(x[side], x[~side]) for side in splits(x, rng))


@pytest.mark.parametrize("shape", [(30, 3), (400, 2), (100, 20), (300, 20), (60, 300)])
@pytest.mark.parametrize("law", ["normal", "uniform", "exponential"])
def test_searched_cuts_of_one_population_seldom_hold(rng, law, shape):
    assert sum(any_cut_holds(getattr(rng, law)(size=shape), rng) for _ in range(20)) <= 1


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_a_gap_along_the_thinnest_direction_is_found(rng, share):
    x = rng.standard_normal((1000, 10))
    x[:, 0] += 6 * (rng.uniform(size=1000) < share)
    basis = np.linalg.qr(rng.standard_normal((10, 10)))[0]
    assert any_cut_holds(x * np.geomspace(0.01, 10, 10) @ basis, rng)


def test_a_dip_inside_both_groups_does_not_set_them_apart(rng):
    x = rng.standard_normal((2000, 1))
    x[:, 0] += 8 * (rng.uniform(size=2000) < np.repeat([0.3, 0.7], 1000))
    assert not apart(x[:1000], x[1000:])
    assert apart(x[x[:, 0] < 4], x[x[:, 0] >= 4])
