"""Thresholds of the default filter.

"Calibrated" marks a value that has no derivation. It was chosen by trial, to lose little from clean
tables and still find the attacks of `robust_nb.datasets`. After changing one, rerun
``benchmarks/calibration.py`` and ``tests/report``, which check those two things.
"""

# --- Arithmetic ---

# Standardised cells are clipped here: squares and their sums still fit a float64.
LARGEST_CELL = 1e100
# Added to each standardised variance. Float32 rounding breaks an exact relation by about 1e-7
# deviations and this forgives 1e-5, while Cholesky factors keep six digits.
VARIANCE_FLOOR = 1e-10
# A relation is named as exact when it holds to this many deviations, ten times what is forgiven.
EXACT_RELATION = 1e-4

# From this many rows and features on, whitening takes most of a fit and runs in float32, provided
# that no variance inflation factor exceeds the third figure. Distances then keep five digits.
SINGLE_ROWS = 10_000
SINGLE_FEATURES = 128
SINGLE_VIF = 1e3

# --- Sizes ---

# The filter learns its cuts on at most this many rows: 50 a feature at the paper's largest width,
# where a group of 0.2% still has 40 members.
PILOT_ROWS = 20_000
# ... and on at most this many cells (320 MB), though never on fewer rows than the next figure.
PILOT_CELLS = 40_000_000
MIN_PILOT_ROWS = 100
# The most features a fit takes: the smallest pilot then needs 1.6 GB.
MAX_FEATURES = 2_000_000
# The widest table with a full covariance: one eigendecomposition takes about a second.
MAX_DENSE_FEATURES = 2_000
# With fewer rows a feature than this, a left-out row's squared distance is more than doubled
# (by n / (n - d)), so the fit moves to a subspace and the distance from it.
DENSE_ROWS_PER_FEATURE = 2
# Rows a subspace dimension, and the most dimensions: the usual n >= 5 d advice for the MCD.
SUBSPACE_ROWS_PER_AXIS = 5
MAX_SUBSPACE_AXES = 20
# Under this many rows a feature the search also runs in the leading principal subspace, because
# a direction fitted in all dimensions is too noisy to show a valley. Calibrated.
SEARCH_ROWS_PER_FEATURE = 10
# Fewer rows than this have no quartiles to speak of, and are not searched for groups.
MIN_FILTER_ROWS = 6

# --- Tied columns ---

# A column is discrete when at least half of its cells repeat another: a minority cannot fake that.
TIED_SHARE = 0.5
# Levels are blurred by this share of their spacing. Two Gaussians at most two deviations apart
# have one mode whatever their weights, so no valley is left between neighbouring levels.
LEVEL_BLUR = 0.5
# A column with one majority value and more levels than any rating scale holds amounts. Their upper
# quartile stands in for the spacing, since amounts are often very skewed.
MANY_LEVELS = 11
AMOUNT_QUANTILE = 0.75

# --- Pruning ---

# Rows this many times further from the medians than the typical row go before any covariance is
# formed. Nearer ones cost it at most six digits.
GROSS_RATIO = 1e3
# The chance that a clean Gaussian table loses any row to one test.
FALSE_ALARM = 0.01
# Heavy tails get a fence on log distance, this many median-to-upper-quartile steps past that
# quartile. Student rows with 5 degrees of freedom in 30 dimensions have 1% beyond 3.1 steps.
FENCE_STEPS = 3.1
# Outliers that reach the upper quartile would push that fence out for good, so it stops where
# Student rows with this many degrees of freedom, the fewest with a variance, lose this share.
HEAVIEST_TAIL = 3
HEAVIEST_TAIL_LOSS = 0.015
# A tail that turns heavy past the quartiles, as real ones do, is read at this quantile in this many
# steps. It can stretch the limit to this many median distances, just short of the Student fence.
# Calibrated on one real table, the genetic map of Europe.
TAIL_QUANTILE = 0.975
STRETCH_STEPS = 3
WIDEST_STRETCH = 2.5
# Distances from a subspace are so concentrated in wide data that estimating each column's scale
# shifts new rows past any fence; the shift is of order 1 / n. Calibrated.
RESIDUAL_MARGIN = 5.0
# Rows that hide one another are left out on trial when they stand out along a searched direction:
# by enough that a Gaussian table has this many such rows, and by this many deviations at least.
SUSPECTS = 0.3
LEAST_SUSPECT = 3.5
# With under this share of the direction's variance, they shrink no distance by more than 5%.
MASKING_SHARE = 0.1
# Pruning refits and prunes again until nothing changes, or this often.
PRUNE_STEPS = 8

# --- The tight core ---

# A tail is heavy when its `tail_weight` is this; a Gaussian's is 1, give or take 2 / sqrt(n).
HEAVY_TAIL = 1.3
# The core holds this share of the rows, found in this many steps. Calibrated, like the next
# two figures, on four public anomaly tables; neighbouring values move their mean AUC by 0.005.
CORE_SHARE = 0.75
CORE_STEPS = 4
# The thinnest directions of real data are mostly noise; ranking adds this share of each variance.
RANKING_SHRINKAGE = 0.5
# No variance in the core is under this share of the kept rows'.
CORE_FLOOR = 0.01

# --- Groups ---

# Log-likelihood ratio that a valley needs against a density that only falls. About 2000 windows
# are tried on 100 projections, and log(2000 * 100) is 12.2. A group of k rows needs
# sqrt(k) if that is more: a real one has it to spare, and flat densities then raise no alarm.
VALLEY_EVIDENCE = 12.0
# The tail starts this many median-to-quartile steps from the median: 2 deviations in a Gaussian.
# From there on an honest density falls at least as this power of the distance. At that point the
# exponential, a lognormal with sigma 0.75 and the Cauchy all fall with a power of 1.6 or more.
TAIL_START = 3.0
SLOWEST_DECAY = 1.5
# In heavy tails a few rows steer the search, and false valleys come easier. The evidence needed
# grows with `tail_weight` from the first figure on, up to the second times as much. Calibrated.
DOUBTED_TAIL = 2.0
MOST_DOUBT = 2.0
# The valley's density is at most this share of the density on either side. A 10% Gaussian group
# passes from about 4.5 deviations on; nearer in, a cut takes too many honest rows.
VALLEY_DEPTH = 0.5
# An empty gap is also weighed against a power-law tail of this index, the heaviest with a finite
# skewness: k rows beyond a gap from a to b have the log-odds k * index * log(b / a).
GAP_TAIL_INDEX = 3.0
# ... and needs this much, plus 2 log d for the choice of direction, and b / a at least as below.
# Small groups in small tables can reach that. Calibrated.
GAP_EVIDENCE = 6.0
WIDE_GAP = 1.7
# A narrower gap will do when the other rows reach about equally far on both sides, within this
# ratio. Skewed tails, which make most false gaps, do not. Calibrated.
SYMMETRIC_REACH = 0.7
WIDE_SYMMETRIC_GAP = 1.3
# Larger groups have rows enough to show a valley.
LARGEST_GAP_GROUP = 12
# Smaller groups are left to pruning.
MIN_GROUP = 3
# A cut that also uses the radius must have this many times the evidence of a plain direction.
MIX_ADVANTAGE = 1.1
# A group up to this many times the remaining budget loses its outermost rows; a larger one stays
# whole. A user who states the true share must not see the group survive for a few border rows.
BUDGET_OVERSHOOT = 1.1
# While a group too large for the budget stands apart, the data has populations of its own. A
# smaller group then goes only if it is more separated than that one, or than this: half of it
# is three deviations, where two Gaussians no longer overlap.
CLEAR_SEPARATION = 6.0
# A cut refitted in the final gaussian may let this share of its group back in. More suggests that
# the group was several, and the first cut stays. 3% of a 10% group moves the mean 0.02 deviations.
REFIT_SLIP = 0.03
# Rows past a group's cut are listed with it up to this many times its furthest member's distance.
GROUP_REACH = 1.2

# --- Long tails ---

# A tail with no valley is cut at its fence when it multiplies a direction's variance by this much.
# Honest tails stay below: a lognormal with sigma 1 has 2.3, and the curved relations of real
# tables (an area beside a radius) reach about 6.
TAIL_INFLATION = 7.0
# ... times 1 + this / sqrt(n). Calibrated.
TAIL_NOISE = 8.0
# Such a tail is cut rather than a group in it when rows lie between the group's cut and the edge of
# a Gaussian body, in deviations, that number this share of the group.
BODY_EDGE = 4.0
TRAIL_SHARE = 0.01

# --- Gaps ---

# Filling gaps and refitting alternate until no entry of the correlation matrix moves by more
# than this, far under its sampling error at `PILOT_ROWS`, or for this many steps.
GAP_TOLERANCE = 1e-3
GAP_STEPS = 40
# Up to this share of a column, filled cells narrow its quartiles by at most a quarter, and
# expectations keep groups sharp. Beyond it the tests see random draws instead.
GAPPY_SHARE = 0.2
# A column needs this many finite cells to have a centre and a spread.
MIN_OBSERVED = 2
# Wide fits stop early: further steps only fit the noise axes to the filled cells.
SUBSPACE_GAP_STEPS = 3

# --- Results ---

# Unless told otherwise, PCA keeps the fewest components that explain this share of the variance,
# as rrcov's PcaHubert does, but two for a picture and no more than the next figure.
EXPLAINED_SHARE = 0.8
MOST_COMPONENTS = 10
# The widest covariance that is built on request: 800 MB.
MAX_COVARIANCE_FEATURES = 10_000
