"""The counterpart of scikit-learn's PCA."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils.validation import check_array, check_is_fitted

from robust_nb._types import Array
from robust_nb.estimators._base import FLOATS, FilterTransformer
from robust_nb.estimators._density import Density
from robust_nb.labelled.wrapping.casting import nearest


class RobustPCA(ClassNamePrefixFeaturesOutMixin, FilterTransformer):
    """Principal components of the rows that the filter keeps.

    It guards against bad rows. It is not the split into a low-rank and a sparse matrix that goes
    by the same name.

    Parameters
    ----------
    n_components : int, float or "auto", optional
        As for `RobustReport`.
    whiten : bool, default False
        Give the kept rows' scores unit variance.
    scale, pca_space, max_contamination, model, sigma, cells
        As for `RobustReport`.
    transforms : "auto", None, str or mapping, default "auto"
        `RobustReport`'s ``transform``.
    missing_values, valid_range, trusted
        As for `RobustReport`. Keys are column labels, which for an array are positions.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The row whose scores are zero: the mean, if no feature is bent.
    scale_ : ndarray of shape (n_features,)
        The kept rows' standard deviations under ``scale=True``, and ones otherwise or where a
        feature is constant. If no feature is bent, as under ``pca_space="data"``, scores are
        ``(X - mean_) / scale_ @ components_.T``.
    components_ : ndarray of shape (n_components, n_features)
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray
    n_components_, n_samples_ : int
        The second counts the kept rows.
    noise_variance_ : float
        The mean variance along the other components.
    support_, status_, notes_
        As on `FilterCovariance`.
    """

    def __init__(
        self,
        n_components: float | Literal["auto"] | None = None,
        *,
        whiten: bool = False,
        scale: bool = False,
        pca_space: Literal["judged", "data"] = "judged",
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
        self.whiten = whiten
        self.scale = scale
        self.pca_space = pca_space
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
        """Filter the rows of `X`, which may have NaN, and decompose the rest.

        `sample_weight` shapes the estimates, and not the verdicts.
        """
        own = {"n_components": self.n_components, "scale": self.scale, "pca_space": self.pca_space}
        result = self._adopt(self._analyse(X, self._options(**own), sample_weight))
        pca, projection, count = result.pca, result.model.projection, len(result.pca.components)
        self.n_components_ = self._n_features_out = count
        self.n_samples_ = int(self.support_.sum())
        self.mean_, self.components_ = pca.center, pca.components
        self.explained_variance_ = pca.explained_variance
        self.explained_variance_ratio_ = pca.explained_variance_ratio
        self._deviations = np.sqrt(projection.variances[:count]) * projection.unit
        self.singular_values_ = self._deviations * np.sqrt(self.n_samples_ - 1)
        others = min(len(projection.mean), self.n_samples_) - count
        rest = float(max(projection.total - projection.variances[:count].sum(), 0))
        self.noise_variance_ = rest / others * projection.unit * projection.unit if others else 0.0
        self.scale_ = 1 / np.where(pca.multiplier > 0, pca.multiplier, 1.0)
        # A feature with no variance has no loading, and is rebuilt as its mean.
        self._spreads = np.where(pca.multiplier > 0, self.scale_, 0.0)
        return self

    def transform(self, X: Any) -> Array:
        """Give the scores of all rows, outliers included. Gaps are filled from the other cells."""
        values = self._validated(X)
        scores = self._judge(values)["pca_scores"] / self._score_units()
        return nearest(scores, values.dtype)

    def inverse_transform(self, X: Any) -> Array:
        """Rebuild rows from their scores, in the data's units."""
        check_is_fitted(self, "_model")
        scores = check_array(X, dtype=FLOATS, ensure_all_finite="allow-nan")
        if scores.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {scores.shape[1]} columns. Pass {self.n_components_}, one a component."
            )
        patterns = self._model.patterns(self.components_[:, self._model.preparation.used])
        return nearest(self._model.rebuild(scores * self._score_units() @ patterns), scores.dtype)

    def get_covariance(self) -> Array:
        """Give the covariance of probabilistic PCA: the components plus spherical noise.

        A bent feature is bent here too, as in the components.
        """
        check_is_fitted(self, "_model")
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        covariance = self.components_.T * excess @ self.components_
        covariance[np.diag_indices_from(covariance)] += self.noise_variance_
        return covariance * self._spreads * self._spreads[:, None]

    def get_precision(self) -> Array:
        """Give the inverse of `get_covariance`."""
        return self._density().precisions()[0]

    def score_samples(self, X: Any) -> Array:
        """Give each row's log-likelihood under probabilistic PCA."""
        return self._density().evaluate(self._validated(X))["log_density"]

    def score(self, X: Any, y: Any = None) -> float:
        """Give the mean of `score_samples`, outliers included."""
        return float(np.nanmean(self.score_samples(X)))

    def _density(self) -> Density:
        covariance = self.get_covariance()
        return Density.single(
            self._model.preparation, self.mean_, covariance, self._model.pca_fit.space
        )

    def _score_units(self) -> Array | float:
        return np.where(self._deviations > 0, self._deviations, 1.0) if self.whiten else 1.0
