import numpy as np

import robust_nb as rn


def test_the_annulus_chart_is_valid_and_shows_in_a_notebook():
    x = np.random.default_rng(0).normal(size=(300, 20))
    bundle, _ = rn.mixtures.annulus(x).plot()._repr_mimebundle_()
    assert bundle["image/png"].startswith(b"\x89PNG")
