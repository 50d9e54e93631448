"""The paper's central claim: the medians' error grows like sqrt(d), and the filter's does not."""

import numpy as np
import pytest

from robust_nb import baselines, datasets
from robust_nb.filters import filter_mean

EPS = 0.1
DIMENSIONS = np.array([16, 48, 144])


def shifted(n, d, seed):
    """One deviation off in every feature: no single feature of a planted row looks odd."""
    sample = datasets.draw("gaussian", n, d, 0, seed)
    planted = np.arange(n) < EPS * n
    return datasets.Sample(sample.data + planted[:, None], planted, sample.mean, sample.covariance)


def papers(n, d, seed):
    return datasets.draw("paper_mean", n, d, EPS, seed)


@pytest.fixture(scope="module", params=[(papers, 0), (shifted, 1)], ids=["paper", "shifted"])
def samples(request):
    # With n proportional to d, the oracle's error is about 0.06 at every size.
    draw, seed = request.param
    return [draw(300 * d, d, seed) for d in DIMENSIONS]


def errors(method, samples):
    return np.array([sample.mean_error(method(sample.data, EPS).mean) for sample in samples])


def exponent(errors):
    return np.polyfit(np.log(DIMENSIONS), np.log(errors), 1)[0]


@pytest.mark.parametrize("median", [baselines.coordinate_median, baselines.geometric_median])
def test_a_medians_error_grows_like_the_root_of_the_dimension(median, samples):
    found = errors(median, samples)
    assert exponent(found) == pytest.approx(0.5, abs=0.1)
    assert found[-1] > 0.5 * EPS * np.sqrt(DIMENSIONS[-1])


def test_the_filters_error_does_not_grow_with_the_dimension(samples):
    found = errors(filter_mean, samples)
    assert exponent(found) < 0.15
    assert found.max() < EPS * np.sqrt(np.log(1 / EPS))
