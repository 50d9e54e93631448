"""Small seeded inputs of kinds that break other robust-statistics libraries.

Each ``case_*`` returns the input ``X``, the positions ``bad`` of planted rows and
whatever else its docstring needs in ``truth``. The docstring gives the right result.
"""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr


@dataclass
class Case:
    X: object
    bad: np.ndarray = field(default_factory=lambda: np.array([], dtype=int))
    truth: dict = field(default_factory=dict)


def _shifted(seed, n=400, d=5, k=20, shift=8.0):
    """Standard normal rows, the first k moved by `shift` in every column."""
    X = np.random.default_rng(seed).normal(size=(n, d))
    X[:k] += shift
    return X, np.arange(k)


def _field(seed, n=120):
    """(time, lat, lon) field: one pattern plus noise; 4 noisy time steps."""
    rng = np.random.default_rng(seed)
    pattern = np.outer(np.hanning(6)[1:-1], np.linspace(-1, 1, 5))
    pattern /= np.linalg.norm(pattern)
    v = 5 * rng.normal(size=(n, 1, 1)) * pattern + 0.2 * rng.normal(size=(n, 4, 5))
    bad = np.array([7, 30, 61, 100])
    v[bad] += 6 * rng.normal(size=(4, 4, 5))
    coords = {
        "time": pd.date_range("2001-01-01", periods=n),
        "lat": [10.0, 20.0, 30.0, 40.0],
        "lon": np.arange(5.0),
    }
    da = xr.DataArray(
        v, dims=("time", "lat", "lon"), coords=coords, name="temp", attrs={"units": "K"}
    )
    return da, bad, pattern


def case_one_column_mostly_tied(seed=0):
    """One column, 70 of 100 values equal to 2.5, three values near 500.

    Right: no exception; |mean - 2.5| < 0.3; `bad` flagged; no NaN score;
    the report says that most values are tied.
    """
    x = np.full(100, 2.5)
    x[:30] += np.random.default_rng(seed).normal(size=30)
    x[:3] += 500
    return Case(x[:, None], np.arange(3))


def case_all_rows_identical(seed=0):
    """12 copies of one row.

    Right: mean equals that row, covariance is 0 (atol 1e-12), nothing
    flagged, no NaN, no numpy RuntimeWarning.
    """
    return Case(np.tile(np.random.default_rng(seed).normal(size=3), (12, 1)))


def case_exact_linear_relation(seed=0):
    """Column 2 = column 0 + column 1, except in 10 rows where it is off by 0.5.

    Right: all of `bad` flagged and the 10 highest scores are theirs; the
    report names the three related columns.
    """
    X = np.random.default_rng(seed).normal(size=(300, 4))
    X[:, 2] = X[:, 0] + X[:, 1]
    X[:10, 2] += 0.5 * (-1.0) ** np.arange(10)
    return Case(X, np.arange(10), {"normal": np.array([1, 1, -1, 0]) / 3**0.5})


def case_one_hot_columns(seed=0):
    """4 continuous columns plus a 4-level one-hot block (rarest level 8%).

    Right: `bad` flagged; at most 10% of the other rows of any level flagged;
    every covariance returned is positive semi-definite to 1e-10.
    """
    X, bad = _shifted(seed, d=4)
    level = np.random.default_rng(seed + 1).choice(4, 400, p=[0.62, 0.2, 0.1, 0.08])
    df = pd.DataFrame(X, columns=list("abcd"))
    return Case(df.join(pd.get_dummies(level, prefix="site")), bad, {"level": level})


def case_more_columns_than_rows(seed=0):
    """40 x 200, rank 2 plus noise; 4 rows carry a bump outside that plane.

    Right: PCA(k=2) flags `bad` and at most 2 others; its plane is within 10
    degrees of truth['basis']. Covariance regularises or refuses, naming n and d.
    """
    rng = np.random.default_rng(seed)
    basis = np.linalg.qr(rng.normal(size=(200, 2)))[0].T
    X = rng.normal(size=(40, 2)) * [6, 4] @ basis + 0.05 * rng.normal(size=(40, 200))
    X[:4, 150:170] += 3
    return Case(X, np.arange(4), {"basis": basis})


def case_clean_gaussian(seed=0):
    """Clean 4000 x 2 normal data.

    Right: trace(cov) / trace(sample cov) within 0.97..1.03; at most 1% of the
    rows flagged.
    """
    cov = np.array([[1.0, 0.6], [0.6, 4.0]])
    X = np.random.default_rng(seed).multivariate_normal([0, 0], cov, 4000)
    return Case(X, truth={"cov": cov})


def case_small_clean_table(seed=0):
    """Clean 32 x 10 normal data. Right: at most 2 rows flagged."""
    return Case(np.random.default_rng(seed).normal(size=(32, 10)))


def case_unknown_share(seed=0):
    """1000 x 5 with 3 gross rows; the user does not know how many.

    Right: with defaults `bad` is flagged and at most 30 rows in all; passing
    an upper bound of 0.2 does not force 200 flags.
    """
    return Case(*_shifted(seed, n=1000, k=3))


def case_off_axis_point(seed=0):
    """Two columns correlated 0.99; row 0 is ordinary in each but breaks the link.

    Right: row 0 has the top score and is flagged; its explanation names
    columns 0 and 1 first, not the four unrelated columns.
    """
    X = np.random.default_rng(seed).normal(size=(300, 6))
    X[:, 1] = 0.99 * X[:, 0] + 0.141 * X[:, 1]
    X[0] = [0.9, -0.9, 1.2, -1.2, 1.1, -1.1]
    return Case(X, np.array([0]))


def case_score_alone_or_in_batch(seed=0):
    """Clean training rows; truth['batch'] is 500 copies of one far row.

    Right: that row gets the same score (rtol 1e-10) and is flagged, whether
    scored alone or in the batch; scoring leaves the fitted object unchanged.
    """
    X = np.random.default_rng(seed).normal(size=(300, 3))
    return Case(X, truth={"batch": np.full((500, 3), 6.0)})


def case_mixture_unequal_units(seed=0):
    """Clusters 8 sd apart in a unit-scale column; the other is noise of sd 1000.

    Right: at least 99% of labels right up to renaming, under any column scaling.
    """
    y = np.repeat([0, 1], 300)
    X = np.random.default_rng(seed).normal(size=(600, 2)) * [1, 1000]
    X[:, 0] += 8 * y
    return Case(X, truth={"labels": y})


def case_field_with_gaps(seed=0):
    """Field with one always-missing cell and 3% scattered NaN.

    Right: it fits and all 120 times get a score; `bad` flagged; loadings are
    (lat, lon), NaN only at [0, 0], |cosine| with truth['pattern'] > 0.95.
    """
    da, bad, pattern = _field(seed)
    da = da.where(np.random.default_rng(seed + 1).random(da.shape) > 0.03)
    da[:, 0, 0] = np.nan
    return Case(da, bad, {"pattern": pattern})


def case_new_sample_labels(seed=0):
    """Fit on 80 days; truth['new'] holds the next 40.

    Right: 40 finite scores labelled with the new dates; position 20 flagged.
    """
    da, bad, _ = _field(seed)
    return Case(da[:80], bad[:3], {"new": da[80:]})


def case_stacked_dims_round_trip(seed=0):
    """Field whose (lat, lon) the user already stacked into a MultiIndex.

    Right: the result saves to netCDF and loads back; the loaded model gives
    the same scores; loadings unstack to (lat, lon).
    """
    da, bad, _ = _field(seed)
    return Case(da.stack(cell=("lat", "lon")), bad)


def case_awkward_column_names(seed=0):
    """Names with a dot, brackets, a colon, a quote.

    Right: a scatter of any two columns, rendered to SVG, has 60 points and
    shows the names unchanged.
    """
    X, bad = _shifted(seed, n=60, k=3)
    return Case(
        pd.DataFrame(X, columns=["plain", "1100.5", "mass [kg]", "ratio a:b", "o'clock"]), bad
    )


def case_too_many_rows_to_chart(seed=0):
    """20000 rows, 25 bad.

    Right: chart.to_dict() works with Altair's global settings untouched; all
    of `bad` is in the chart data; the spec is under 2 MB; thinning is stated.
    """
    X, bad = _shifted(seed, n=20000, k=25)
    return Case(pd.DataFrame(X, columns=list("abcde")), bad)


def case_mixed_column_scales(seed=0):
    """Column sds 1e9, 1, 1e-3; 10 rows are 12 sd off in the smallest column.

    Right: `bad` flagged, and the same flags as for truth['unit'].
    """
    X = np.random.default_rng(seed).normal(size=(400, 3))
    X[:10, 2] += 12
    return Case(X * [1e9, 1, 1e-3], np.arange(10), {"unit": X})


def case_pca_centre_under_shift(seed=0):
    """10% of rows moved by 100 in every column.

    Right: the PCA centre has norm < 1; `bad` flagged; at most 10% of the rest.
    """
    X, bad = _shifted(seed, n=200, k=20, shift=0)
    X *= [5, 3, 1, 1, 1]
    X[bad] += 100
    return Case(X, bad)


def case_reordered_columns(seed=0):
    """truth['new'] is X with its columns reversed. Right: identical scores."""
    X, bad = _shifted(seed)
    df = pd.DataFrame(X * [1, 10, 100, 3, 30], columns=list("abcde"))
    return Case(df, bad, {"new": df[df.columns[::-1]]})
