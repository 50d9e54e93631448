"""The counterpart of scikit-learn's GaussianMixture."""

from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from robust_nb._types import Array, Index
from robust_nb.estimators._base import FilterEstimator
from robust_nb.estimators._density import Density


class RobustGaussianMixture(DensityMixin, FilterEstimator):
    """A Gaussian mixture that junk can neither capture nor inflate.

    As in scikit-learn, `predict` gives every row a component. `is_outlier` says which rows belong
    to none.

    Parameters
    ----------
    n_components : int or "auto", default 1
    covariance_type : {"auto", "spherical", "diag", "tied", "full"}, default "auto"
    max_contamination, model, sigma, cells
        As for `RobustReport`.
    transforms : "auto", None, str or mapping, default "auto"
        `RobustReport`'s ``transform``.
    missing_values, valid_range, trusted
        As for `RobustReport`. Keys are column labels, which for an array are positions.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    n_components_ : int
    covariance_type_ : str
        What was given or chosen.
    weights_ : ndarray of shape (n_components,)
    means_ : ndarray of shape (n_components, n_features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        In the shapes that GaussianMixture has for `covariance_type_`.
    converged_ : bool
        Whether both EM and the filters ended with nothing to warn of.
    support_, status_, notes_
        As on `FilterCovariance`.
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = 1,
        *,
        covariance_type: str = "auto",
        max_contamination: float = 0.25,
        model: str = "auto",
        sigma: float | None = None,
        transforms: Any = "auto",
        cells: Literal["auto", "repair", False] = "auto",
        missing_values: Any = "auto",
        valid_range: Any = None,
        trusted: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.max_contamination = max_contamination
        self.model = model
        self.sigma = sigma
        self.transforms = transforms
        self.cells = cells
        self.missing_values = missing_values
        self.valid_range = valid_range
        self.trusted = trusted
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the populations among the rows of `X`, which may have NaN.

        `sample_weight` shapes the estimates, and not the verdicts.
        """
        count = self.n_components
        if count != "auto":
            _check_count("n_components", count, ', or "auto"')
        options = self._options(n_clusters=count, covariance_type=self.covariance_type)
        result = self._adopt(self._analyse(X, options, sample_weight))
        clusters = result.clusters
        assert clusters is not None
        self.n_components_, self.covariance_type_ = len(clusters.weights), clusters.covariance_type
        self.weights_, self.means_ = clusters.weights, clusters.means
        self.converged_ = not result.warnings
        self._matrices = clusters.covariances
        self._density = Density(self._model.preparation, self.weights_, self.means_, self._matrices)
        self.covariances_ = self._compact(self._matrices)
        self.precisions_ = self._compact(self._density.precisions())
        self.precisions_cholesky_ = self._compact(self._density.factors())
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Index:
        """Fit, and give each row its likeliest component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Index:
        """Give each row its likeliest component, even if it is an outlier."""
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: Any) -> Array:
        """Give each row's probabilities over the components, given that it belongs to one."""
        return self._evaluate(X)["probabilities"]

    def score_samples(self, X: Any) -> Array:
        """Give each row's log-likelihood, over the cells that it has."""
        return self._evaluate(X)["log_density"]

    def score(self, X: Any, y: Any = None) -> float:
        """Give the mean of `score_samples`, outliers included."""
        return float(np.nanmean(self.score_samples(X)))

    def bic(self, X: Any) -> float:
        """Give the Bayesian information criterion on all rows of `X`; lower is better.

        Outliers in `X` can dominate it. ``n_components="auto"`` uses one that allows for them.
        """
        logs = self.score_samples(X)
        penalty = self._n_parameters() * np.log(np.count_nonzero(~np.isnan(logs)))
        return float(penalty - 2 * np.nansum(logs))

    def aic(self, X: Any) -> float:
        """Give Akaike's information criterion on all rows of `X`; lower is better."""
        return float(-2 * np.nansum(self.score_samples(X)) + 2 * self._n_parameters())

    def sample(self, n_samples: int = 1) -> tuple[Array, Index]:
        """Draw rows from the components, and give the component of each."""
        check_is_fitted(self, "_model")
        _check_count("n_samples", n_samples)
        rng, columns = check_random_state(self.random_state), self._model.preparation
        labels = np.repeat(np.arange(self.n_components_), rng.multinomial(n_samples, self.weights_))
        rows = rng.standard_normal((n_samples, len(columns.used)))
        for i, factor in enumerate(self._density.factors()):
            factor = factor[np.ix_(columns.used, columns.used)]
            rows[labels == i] = np.linalg.solve(factor.T, rows[labels == i].T).T
        return columns.spread_out(rows) + self.means_[labels], labels

    def _evaluate(self, X: Any) -> dict[str, Array]:
        values = self._validated(X)
        return self._density.evaluate(values)

    def _compact(self, matrices: Array) -> Array:
        """Give one matrix a component in scikit-learn's shape for the covariance type."""
        diagonals = np.einsum("kii->ki", matrices).copy()
        shapes = {"full": matrices, "tied": matrices[0], "diag": diagonals}
        return (shapes | {"spherical": np.nanmean(diagonals, axis=1)})[self.covariance_type_]

    def _n_parameters(self) -> int:
        k, d = self.n_components_, len(self._model.preparation.used)
        triangle = d * (d + 1) // 2
        shapes = {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}
        return shapes[self.covariance_type_] + k * d + k - 1


def _check_count(name: str, value: Any, rest: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name}={value!r} is not allowed. Pass a whole number from 1 up{rest}.")
