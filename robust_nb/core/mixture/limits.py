"""Thresholds of the mixture fit.

*Separation* is the distance between two groups' centres over the sum of their deviations,
along the line that best tells them apart: half the gap of two unit Gaussians. *Width* is a
component's geometric mean deviation, the d-th root of its volume.
"""

from math import exp, log, sqrt

# Full covariances cost d^3 a component and step, and need many times d rows each.
MAX_FEATURES = 500
# Cells are clipped here, so that products of squares stay finite in any units.
FARTHEST = 1e12
# So are the logs of the columns' relative units, whose fourth powers spherical components need.
LOG_UNIT = log(1e30)

# The search sees this many rows: 40 of a 2% group, and enough a feature for a direction
# found by its shape alone. The cap bounds the cost on wide data.
SEARCH_ROWS = 2000
SEARCH_ROWS_A_FEATURE = 50
SEARCH_ROWS_A_CLUSTER = 100
MAX_SEARCH_ROWS = 8000
# Below this many rows a feature, a sample covariance is too noisy to whiten with: its extreme
# eigenvalues, (1 +- sqrt(d/n))^2, differ sevenfold.
ROWS_TO_WHITEN = 5
# Separated groups sought beyond those asked for, and the most that "auto" looks for.
MAX_SPARES = 12
MAX_AUTO_CLUSTERS = 20
# "auto" compares this many counts past the number of separated groups.
AUTO_LOOKAHEAD = 3

# Added to every variance, in robust column scales, so that collinear columns can be factored.
RIDGE = 1e-8
# Expanded squares lose 1e-16 of the squared mean; this floor keeps the loss at 0.1% of a variance.
ROUNDING = 1e-13
# No component's variance falls below this share of the typical one's: a hundredth of the width.
COLLAPSE = 1e-4
# A column is discrete when its values occur this often on average.
TIES_A_LEVEL = 4
# The tail's share never falls below this, or EM could not bring it back.
MIN_TAIL = 1e-3
# Degrees of freedom of the background. Against a Cauchy tail it gains a factor r^0.8 / 5 at
# radius r, so it takes over from about ten column scales out.
BACKGROUND_FREEDOM = 0.2
# Rows with less weight than this in a component are left out of its moments.
NEGLIGIBLE = 1e-4

# EM stops when the log-likelihood a row moves by less than this. A parameter one standard error
# off costs 1/(2n) a row, so the final tolerance is a few standard errors in all at n = 20000.
TOLERANCE = 1e-4
SEARCH_TOLERANCE = 1e-3
MAX_STEPS = 300
SEARCH_STEPS = 25
SURVEY_STEPS = 4

# A dip in density is real at this many Poisson deviations. The second holds where the cut
# was searched for, unless the sides are also this separated: on single Gaussians from 30 x 3 to
# 2000 x 50 and 60 x 300, the cuts of 380 searches reached depth 4.4 and separation 2.4.
VALLEY = 3.0
SEARCHED_VALLEY = 5.0
SEARCHED_SEPARATION = 2.7
# A dip must leave this share of each group on its own side, or it divides something else.
OWN_SIDE = 0.9
# Two equal Gaussians have one mode up to this separation.
ONE_MODE = 1.0
# From here the dip between them is 13% deep.
TWO_MODES = 1.25
# Groups too small for a significant dip count as apart from this separation. Cutting one
# population in two gives 1.3 (Gaussian) to 1.7 (uniform).
WIDE_GAP = 5.0
MIN_GROUP = 4
# A clump is judged against at least this many nearest rows; a handful can bunch up by chance.
MIN_SURROUNDINGS = 20
# A spare component must be this separated from every real one, so that it takes under 1% of
# a Gaussian neighbour's rows.
WELL_SEPARATED = 2.4
# Widths relative to the typical group's. Below the first a group is a clump unless the requested
# count needs it. Below the second it goes first when there are more groups than requested.
# The species of the iris and penguin tables, and the wine cultivars, are all above 0.6.
FAR_TIGHTER = 0.4
TIGHTER = 0.6
# Any few rows of gross scatter look like a group off to one side. One this many times wider than
# the typical group must show a wide gap.
FAR_WIDER = 8.0
# Groups below this share of the rows are treated as clumps are.
TINY_SHARE = 0.02
# A group below this part of an even share, 1/k, gives up its component if the other rows hold k
# heavier populations. Those must show a dip: separation alone also divides a flat population.
MINOR = 0.5
# A component this much wider than another, at less than this separation, describes the other's
# tails or the scatter around it.
ENGULFING_WIDTH = 1.3
ENGULFING_SEPARATION = 0.75

# Pairwise separation takes up to log2(n) passes of n^2 d operations.
MAX_PAIRWISE_ROWS = 50_000


def annulus_bound(beta: float) -> float:
    """Bound the mass of a unit Gaussian farther than `beta` from radius sqrt(d).

    Chernoff's bound on the chi-square gives exp(-beta^2 / 2) on each side, in any dimension.
    This is the lecture's 3 exp(-c beta^2) with c = 1/2, and 2 for 3.
    """
    return min(1.0, 2 * exp(-(beta**2) / 2))


def pairwise_gap(n: int, d: int, failure: float) -> float:
    """Give a gap at which all distances within unit Gaussians are below all those between.

    Half a squared distance is chi-square with d degrees of freedom, and between Gaussians it
    has noncentrality s = gap^2 / 2. By Chernoff's bound, except with probability exp(-t),
    the first is below d + a with a = 2 sqrt(d t) + 2 t, and the second is above
    d + s - 2 sqrt((d + 2 s) t). A union bound over the pairs sets t; equating the two gives s.
    """
    t = log(n * (n - 1) / 2) - log(failure)
    a = 2 * sqrt(d * t) + 2 * t
    return sqrt(2 * (a + 4 * t + 2 * sqrt(t * (2 * a + 4 * t + d))))
