"""What floating-point arithmetic can resolve, in deviations of a standardised column."""

# Cells are clipped here: squares and their sums still fit a float64.
LARGEST_CELL = 1e100
# Added to each variance. Float32 rounding breaks an exact relation by about 1e-7 deviations and
# this forgives 1e-5, while Cholesky factors keep six digits.
VARIANCE_FLOOR = 1e-10
# A relation counts as exact when it holds to ten times what is forgiven.
EXACT_RELATION = 1e-4
