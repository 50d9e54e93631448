"""Thresholds of ``model="gaussian"``, each with its reason."""

# --- Sizes ---

# Below this many rows a feature, a search finds two modes in a clean Gaussian table.
LINE_ROWS_PER_FEATURE = 10
# Fewer rows cannot fit the model of a projection, which has up to eight parameters.
LEAST_LINE_ROWS = 50

# A column with ties takes part if their nugget is under this share of its variance: its levels are
# then a fifth of a bin apart.
FINE_ROUNDING = 1e-4

# --- The search ---

# Random starts for the third moment and for the two contrasts that find pairs of groups, and the
# number of climbs, of 8 steps each. About the faintest group that the third moment shows is a tenth
# of the rows at 2.5 deviations, in 10000 x 50. One start in five reaches it in 24 steps, and one in
# twenty on unlucky samples.
STARTS, CLIMBS = (64, 32, 32), 3
# The third moment clips projections here: overlapping groups lie near, and far rows add noise.
SKEW_CLIP = 2.25
# The frequency of the cosine contrast, in radians a standard deviation. It is tuned to two groups
# near +-1.8 deviations, where they leave the kurtosis that of a Gaussian.
RIPPLE = 2.25
# Directions that are not Gaussian yet have no tail to cut are set aside, up to this many. More
# say that the table is not Gaussian at all.
MOST_SET_ASIDE = 5
# The least Gaussian directions that are fitted and turned, and the steps that turn them.
POLISHED, POLISH_STEPS = 6, 4
# A poorly aimed direction blurs the projection, so its model is chosen again after aiming.
POLISHES = 2

# --- The model of a line ---

# Projections of variance 1 are counted in bins this wide, out to this reach. No part of the model
# is narrower than a bin, which bounds the likelihood.
BIN_WIDTH, REACH = 0.1, 8.0
# EM steps from a cold start, and after each turn of the direction.
COLD_STEPS, WARM_STEPS = 30, 15
# Log-likelihood ratio over one Gaussian that a line needs: a fixed part, and a part for each
# dimension searched. Clean Gaussian tables from 50 x 1 to 20000 x 100 reach 0.95 of it at most.
EVIDENCE, EVIDENCE_PER_DIMENSION = 21.0, 1.7
# A second group must add this much: 3 parameters at the BIC's price for 10000 rows.
SECOND_GROUP = 14.0

# --- The cut ---

# The cut maximises bad rows removed less this many times the honest ones. Under 1, because the
# estimates get the honest rows back, while a bad row that stays biases them.
HONEST_COST = 0.5
# No cut is nearer the centre than this many deviations, where it takes a tenth of the honest rows.
NEAREST_CUT = 1.25
# The polynomial's cut is preferred only if it removes this many times as many bad rows as the
# line's. A line's cut loses fewer honest rows, so it is worth an extra round.
POLYNOMIAL_ADVANTAGE = 2.0
# Filling gaps draws a row to the centre. With more than this share missing, that alone could take
# it inside a cut on the inner tail, so such a cut spares it.
MOST_MISSING = 0.2
# A side is cut only if that gains this share of the rows. Single far rows are left to the limit on
# the distance.
LEAST_GAIN = 1e-3
