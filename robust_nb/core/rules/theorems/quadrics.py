"""The search for degree-2 polynomials with too much variance, on whitened rows."""

import numpy as np

from robust_nb._types import Array
from robust_nb.core.rules.theorems.sphere import lengths

# The tail test needs only a rough eigenvector, and a small Krylov space finds one soonest.
LANCZOS_TOLERANCE, LANCZOS_VECTORS = 0.03, 10
SKEW_STEPS = 5
# Eigenvectors from each end of the polynomial's matrix that are tried one at a time.
SINGLE_AXES = 2


def top_polynomial(white: Array, rng: np.random.Generator) -> Array:
    """Give the traceless symmetric M for which y'My varies most.

    The d^2 x d^2 fourth-moment matrix is never formed: applied to M it is the mean of
    (y'My) yy'. The identity is left out because the radius has a test of its own.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    n, d = white.shape
    # At n < d^2 one long honest row would otherwise be the top eigenvector.
    radii = lengths(white)
    cap = max(float(np.median(radii)), np.sqrt(2 * np.log(n)))
    rows = (white * (cap / np.maximum(radii, cap))[:, None]).astype(np.float32)

    def weighted(weights: Array) -> Array:
        form = (rows.T @ (rows * weights.astype(np.float32)[:, None])).astype(np.float64) / n
        return (form - np.eye(d) * np.trace(form) / d).ravel()

    def fourth_moment(flat: Array) -> Array:
        form = flat.reshape(d, d)
        form = (form - np.eye(d) * np.trace(form) / d).astype(np.float32)
        values: Array = np.einsum("ij,ij->i", rows @ form, rows)
        # The shift changes no eigenvector, and keeps the operator from vanishing on two-level data.
        return weighted(values - values.mean()) + flat

    operator = LinearOperator((d * d, d * d), fourth_moment, dtype=np.float64)
    start = weighted(rng.normal(size=(n,))) + np.eye(d).ravel() / n
    size = min(LANCZOS_VECTORS, d * d)
    form = eigsh(operator, 1, which="LA", v0=start, ncv=size, tol=LANCZOS_TOLERANCE)[1]
    return form.reshape(d, d)


def candidate_subspaces(white: Array, axes: Array, rng: np.random.Generator) -> list[Array]:
    """Give orthonormal bases, as columns, in which the squared length is worth a tail test.

    A polynomial is a sum of squared lengths in its nested eigenspaces, so a heavy tail in it
    shows in one of them, where the honest distribution is known and few parameters were fitted.
    `axes` are further single directions to try.
    """
    d = white.shape[1]
    if d == 1:
        return [np.eye(1)]
    vectors = np.linalg.eigh(top_polynomial(white, rng))[1]
    ends = (vectors, vectors[:, ::-1])
    singles = np.hstack([*(end[:, :SINGLE_AXES] for end in ends), unit(axes)])
    skewness = white.T @ lengths(white) ** 2
    skewed = _most_skewed(white, np.column_stack([skewness, singles]))
    ranks = np.unique(np.geomspace(2, max(d // 2, 2), int(np.log2(d)) + 1).round().astype(int))
    lines = [line[:, None] for line in np.hstack([singles, skewed]).T if line.any()]
    # The skewness points at a tight group. In the subspace across that direction, the group sits at
    # the centre, where the test of the inner tail finds it.
    others = [np.linalg.qr(v[:, None], "complete")[0][:, 1:] for v in (skewness, skewed[:, 0])]
    return lines + others + [end[:, :rank] for end in ends for rank in ranks if rank < d]


def unwhitened_axes(centred: Array, covariance: Array, whitener: Array) -> Array:
    """Give, in whitened coordinates, the principal axes and the least Gaussian features.

    Whitening shrinks a far group to a few deviations, which the search misses when n is a small
    multiple of d. These are the only starts that an affine map of the data would change.
    """
    standard = unit(centred) * np.sqrt(len(centred))
    squares = standard**2
    skew = (squares * standard).mean(axis=0)
    # The Jarque-Bera statistic.
    oddness = skew**2 + ((squares * squares).mean(axis=0) - 3) ** 2 / 4
    features = np.eye(len(covariance))[:, np.argsort(oddness)[-SINGLE_AXES:]]
    principal = np.linalg.eigh(covariance)[1][:, -SINGLE_AXES:]
    # The whitener's own last columns are the principal axes of the correlations.
    correlated = np.eye(whitener.shape[1])[:, -SINGLE_AXES:]
    return np.hstack([whitener.T @ covariance @ np.hstack([features, principal]), correlated])


def unit(columns: Array) -> Array:
    """Scale each non-zero column to length one."""
    sizes = np.linalg.norm(columns, axis=0)
    return columns / np.where(sizes > 0, sizes, 1.0)


def _most_skewed(white: Array, starts: Array) -> Array:
    """Climb the third moment: a one-sided group of a fifth has a Gaussian's fourth moment."""
    directions = unit(starts)
    for _ in range(SKEW_STEPS):
        directions = unit(white.T @ (white @ directions) ** 2)
    return directions
