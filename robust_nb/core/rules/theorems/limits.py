"""The constants of NaivePrune and of Theorems 3.1 to 3.3, each with its reason."""

import numpy as np
from scipy.special import ndtri

# An eigendecomposition of this order takes about ten seconds and 128 MB a matrix.
MAX_SPHERICAL_ORDER = 4000
# Each round of the polynomial filter costs some hundred products of 10 d x d by d x d.
MAX_POLYNOMIAL_FEATURES = 1000

# The proofs remove more bad rows than good, so at most twice the bad ones in all.
BUDGET_FACTOR = 2
# Likewise a tail is cut only where it holds twice the rows that honest data would.
TAIL_FACTOR = 2.0
# Removing more than this multiple of eps suggests a wrong model, since cuts seldom take over half
# as many honest rows as bad ones.
SUSPICIOUS_FACTOR = 1.5
# Candidate cuts, in deviations. Below 1.5 a quarter of all rows would be needed to double the
# tail; past 8 no sample has an honest row.
CUT_GRID = np.arange(1.5, 8.0, 0.02)
# Half-width, in deviations, of the window that defines the bulk of a projection. It holds 95%
# of a Gaussian and all of a uniform, and leaves out a group three deviations away.
BULK_WINDOW = 2.0
# That window starts from this share of the rows. With half, it would shrink onto one level of a
# column that has two equally common values.
BULK_START = 0.6
# The robust centre comes from this many rows. Its error adds d / 2048 to squared distances of about
# d.
CENTRE_SAMPLE = 2048
# Squared distances past this chi-square quantile are left out of the scale. The bias is under 1%.
SCALE_QUANTILE = 0.9995
# The pruning fence is this many times as wide as the MAD of the distances suggests. If one
# direction dominates, distances are half normal, with a MAD of 0.59 deviations; 1 / 0.59 is 1.7.
FENCE_FACTOR = 1.7
# Stands in for a scale of exactly zero, relative to the centre: far above rounding in a mean.
ZERO_SCALE = 1e-9

# Theorem 3.1 stops at 1 + C eps log(1 / eps). Pairs of groups just too close to cut, at 2.2
# deviations, add 3.8 eps, which C = 3 covers up to eps = 0.28.
STOP_CONSTANT = 3.0
# A cut on the Gaussian tail must leave this share of a truncated Gaussian's variance. Sums of
# two, three and four random signs, cut below their top level, leave 0, 0.50 and 0.74 of it.
VARIANCE_LEFT = 0.9
# Leading eigenvectors that one pass projects on, while the block is in the cache.
DIRECTIONS = 4
# Steps that turn a direction within those eigenvectors, and the rows that they look at.
TURN_STEPS, TURN_ROWS = 6, 50_000
# Trimming underestimates the scale of heavy-tailed rows; the median eigenvalue may raise it this
# much, which covers Student's t with 5 degrees of freedom and bounds what bad rows can add.
MAX_SCALE_RISE = 1.25
# Standard errors at which a count departs from what honest rows would give.
COUNT_ERRORS = 3.0

# Theorem 3.2 prunes where Markov's inequality leaves at most this share of honest rows.
MARKOV_SHARE = 0.01
# Theorem 3.2 stops at this multiple of clean data's top eigenvalue. Without slack it would fire on
# clean data about half the time.
BOUNDED_SLACK = 1.1
# If trimming either side would meet the bound, the filter cannot tell which side is bad, and a
# wrong cut doubles the error. It then tolerates this many times the variance, at which a group
# moves the mean by about sqrt(eps).
AMBIGUOUS_SLACK = 2.0
# Theorem 3.2 cuts no nearer than this many deviations of the bulk, unless the bound requires it.
BOUNDED_FLOOR = 3.0

# Theorem 3.3 first prunes rows beyond this many typical radii. Those that remain cost the whitening
# at most four digits.
GROSS_RADII = 100.0
# Correlation eigenvalues below this share of the largest are rounding, and have no direction.
RANK_TOLERANCE = 1e-12
# The bulk's least deviation in whitened units, for honest rows that lie in a hyperplane.
FLAT_SCALE = 1e-6
# After whitening, no row's squared length exceeds n, and an honest one has about d. With n / d
# under this, bad rows cannot be told from honest ones.
LEAST_ROWS_PER_FEATURE = 3
# The search's subsample: 2**21 cells, within these numbers of rows, and at least 10 a feature.
SEARCH_CELLS, SEARCH_ROWS, SEARCH_ROWS_PER_FEATURE = 2**21, 30_000, 10
# Log-likelihood ratio at which a fixed tail is too full: a chance of 6e-6 at each cut, and
# under 1% over all the cuts and polynomials of a round.
LOG_RATIO = 12.0
# A searched direction can point straight at one honest row, which then lies sqrt(d) out and adds d
# / 2 to the log-likelihood ratio. Allowing 1 for each fitted parameter covers that twice over, for
# the longest row and for errors in the scale.
LOG_RATIO_PER_PARAMETER = 1.0
# In a small table, a polynomial along one direction needs more evidence, by this many times d / n.
# The most seen on clean tables was 1.5 at 100 x 10 and 32 x 10, and 2.5 at 60 x 15.
SMALL_TABLE_DOUBT = 8.0


def check_spherical_size(n: int, d: int) -> None:
    """Refuse a table too wide for Theorems 3.1 and 3.2."""
    if d * min(n, d) > MAX_SPHERICAL_ORDER**2:
        raise ValueError(
            f"data has {d:,} features and {n:,} samples. The spherical filters take up to "
            f"{MAX_SPHERICAL_ORDER:,} features, or more if the table has at most "
            f"{MAX_SPHERICAL_ORDER**2:,} cells. Select or aggregate features first."
        )


def check_polynomial_size(d: int) -> None:
    """Refuse a table too wide for Theorem 3.3."""
    if d > MAX_POLYNOMIAL_FEATURES:
        raise ValueError(
            f"data has {d:,} features, and the polynomial filter takes up to "
            f"{MAX_POLYNOMIAL_FEATURES:,}. Select or aggregate features first."
        )


def budget(n: int, eps: float) -> int:
    """Give the most rows that a theorem's filter removes: twice eps, and under one half."""
    return min(int(np.ceil(BUDGET_FACTOR * eps * n)), (n - 1) // 2)


def deviation(n: int, tau: float) -> float:
    """Give the distance that none of n Gaussian deviates exceeds, except with chance tau."""
    return float(np.sqrt(2 * np.log(max(n, 2) / tau)))


def good_radius(n: int, d: int, nu: float, tau: float) -> float:
    """Give the radius of a good set over sigma, by Gaussian concentration and a union bound."""
    return float(np.sqrt(d) + np.sqrt(nu) * deviation(n, tau))


def clean_level(n: int, d: int) -> float:
    """Give the top eigenvalue of n clean rows' covariance: the Marchenko-Pastur edge."""
    return float((1 + np.sqrt(d / max(n - 1, 1))) ** 2)


def noise_level(n: int, d: int, nu: float, tau: float) -> float:
    """Give what that eigenvalue exceeds with chance tau at most (Davidson and Szarek's bound)."""
    return float((1 + (np.sqrt(d) + np.sqrt(-2 * np.log(tau))) * np.sqrt(nu / max(n - 1, 1))) ** 2)


def heavy_tail_ratio(d: int) -> float:
    """Give the factor by which Theorem 3.2's estimated sigma exceeds the bulk's deviation.

    The factor allows for heavy tails: an exponential column needs 1.65. It falls with d, because
    sigma is also at least the root mean square distance, which covers heavy tails in many features.
    """
    return float(1.15 + 0.5 / np.sqrt(d))


def scale_allowance(n: int, parameters: int) -> float:
    """Give the factor by which a bulk's deviation may be too small after a search.

    The root has the form of the Marchenko-Pastur edge, and the 9 is three standard errors,
    squared. The second term was calibrated on clean tables of 3 to 10 rows a feature.
    """
    ratio = (parameters + 9) / n
    return float(1 + np.sqrt(ratio) + ratio)


def half_normal_quantile(share: float) -> float:
    """Give the distance from its centre within which a Gaussian has `share` of its mass."""
    return float(ndtri((1 + share) / 2))
