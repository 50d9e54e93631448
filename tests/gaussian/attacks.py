"""Standard Gaussian tables with bad rows that overlap the honest ones."""

import numpy as np


def attacked(name, n=4000, d=12, eps=0.1, seed=0):
    """Give the rows, and the mask of the bad ones. The truth is mean 0 and covariance I."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, d))
    m = round(eps * n)
    if name == "shifted":
        x[:m, 0] += 3
    elif name == "spike":
        x[:m, 0] = rng.normal(2.5, 0.05, m)
    elif name == "pair":
        x[:m, 0] = rng.choice([-1, 1], m) * rng.normal(3, 0.5, m)
    elif name == "three_shifts":
        x[np.arange(m), np.arange(m) % 3] += 3.5
    elif name == "flat":
        x[:m, : d // 4] *= 2
        x[:m, d // 4 :] = 0
    else:
        assert name == "central"
        x[:m, 0] = rng.normal(0, 0.05, m)
    return x @ np.linalg.qr(rng.standard_normal((d, d)))[0], np.arange(n) < m


def over_oracle(mean, covariance, x, bad):
    """Give the worse of the two errors over that of the honest rows' own moments."""
    identity = np.eye(x.shape[1])
    return max(
        np.linalg.norm(mean) / np.linalg.norm(x[~bad].mean(axis=0)),
        np.linalg.norm(covariance - identity) / np.linalg.norm(np.cov(x[~bad].T) - identity),
    )


def with_gaps(x, share, seed=0):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)
