"""The counterparts of MinCovDet and EllipticEnvelope."""

from functools import cached_property, partial
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from robust_nb._types import Array, Index, Mask
from robust_nb.core.gaussian.shapes import Gaussian, LowRankGaussian
from robust_nb.core.precision import VARIANCE_FLOOR
from robust_nb.core.prepare.preparation import no_context
from robust_nb.estimators._base import FilterEstimator
from robust_nb.estimators._density import Density
from robust_nb.results.options import check_choice, check_share
from robust_nb.results.result import Result
from robust_nb.rows import Part, as_rows


class _Ellipsoid(FilterEstimator):
    """The location and shape of the kept rows. Matrices are built on first use."""

    def _adopt(self, result: Result) -> Result:
        for stale in ("covariance_", "precision_"):
            self.__dict__.pop(stale, None)
        self.location_ = result.mean
        with np.errstate(over="ignore"):
            self.dist_ = result.distance**2
        return super()._adopt(result)

    @cached_property
    def covariance_(self) -> Array:
        """The covariance of the kept rows."""
        check_is_fitted(self, "_model")
        return self._model.covariance()

    @cached_property
    def precision_(self) -> Array:
        """The inverse of `covariance_`, with a tiny ridge in case that is singular."""
        return self._density().precisions()[0]

    @property
    def raw_location_(self) -> Array:
        """The same as `location_`, since no reweighting follows the filter."""
        return self.location_

    @property
    def raw_covariance_(self) -> Array:
        """The same as `covariance_`."""
        return self.covariance_

    @property
    def raw_support_(self) -> Mask:
        """The same as `support_`."""
        return self.support_

    def get_precision(self) -> Array:
        """Give `precision_`."""
        return self.precision_

    def mahalanobis(self, X: Any) -> Array:
        """Give squared robust distances. A row with gaps gets that of an equally rare whole row."""
        rows = as_rows(self._validated(X))
        return rows.scan(partial(self._squared_distances, self._gaussian())).each["squares"]

    def error_norm(
        self,
        comp_cov: Any,
        norm: Literal["frobenius", "spectral"] = "frobenius",
        scaling: bool = True,
        squared: bool = True,
    ) -> float:
        """Measure ``comp_cov - covariance_``. `scaling` divides its square by the feature count."""
        check_choice("norm", norm, ("frobenius", "spectral"))
        error = np.asarray(comp_cov) - self.covariance_
        size = np.linalg.norm(error, 2 if norm == "spectral" else None)
        size = size / np.sqrt(len(error)) if scaling else size
        return float(size**2 if squared else size)

    def _density(self) -> Density:
        covariance = self.covariance_
        return Density.single(self._model.preparation, self.location_, covariance)

    def _gaussian(self) -> Gaussian:
        """Give the Gaussian whose covariance is `covariance_`."""
        fitted, shrunk = self._model.gaussian, self._model.shrunk
        if shrunk is None:
            return fitted
        noise, ones = np.maximum(shrunk.noise, VARIANCE_FLOOR), np.ones(shrunk.loadings.shape[1])
        return LowRankGaussian(
            fitted.mean, fitted.count, fitted.nugget, shrunk.loadings, ones, noise
        )

    def _squared_distances(self, gaussian: Gaussian, block: Array) -> Part:
        rows = self._model.preparation(block, no_context(len(block)))
        rows = self._model.boundaries.repair(self._model.preparation, rows, ~rows.blank)
        with np.errstate(over="ignore"):
            squares = gaussian.view(rows.linear).distance ** 2
        squares[rows.infinite], squares[rows.blank] = np.inf, np.nan
        return Part({"squares": squares})


class FilterCovariance(_Ellipsoid):
    """Robust mean and covariance, in place of `sklearn.covariance.MinCovDet`.

    Parameters
    ----------
    max_contamination, model, sigma, cells, shrinkage
        As for `RobustReport`.
    transforms : "auto", None, str or mapping, default "auto"
        `RobustReport`'s ``transform``.
    missing_values, valid_range, trusted
        As for `RobustReport`. Keys are column labels, which for an array are positions.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    location_ : ndarray of shape (n_features,)
    covariance_, precision_ : ndarray of shape (n_features, n_features)
        Built on first use, and refused above 10,000 features.
    support_ : ndarray of bool, shape (n_samples,)
        The rows behind the estimates.
    dist_ : ndarray of shape (n_samples,)
        Squared Mahalanobis distances of the training rows.
    shrinkage_ : float
        The weight that was given or chosen, or 0. The matrices, distances and `score` use it.
    raw_location_, raw_covariance_, raw_support_
        The same as the final ones, since no reweighting follows the filter.
    status_, notes_
        As on a `RobustReport`.

    Examples
    --------
    >>> import robust_nb as rn
    >>> sample = rn.datasets.draw("tight_cluster", 2000, 20, 0.1)
    >>> rn.estimators.FilterCovariance().fit(sample.data).covariance_.shape
    (20, 20)
    """

    def __init__(
        self,
        *,
        max_contamination: float = 0.25,
        model: str = "auto",
        sigma: float | None = None,
        transforms: Any = "auto",
        cells: Literal["auto", "repair", False] = "auto",
        shrinkage: float | Literal["auto"] | None = None,
        missing_values: Any = "auto",
        valid_range: Any = None,
        trusted: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.max_contamination = max_contamination
        self.model = model
        self.sigma = sigma
        self.transforms = transforms
        self.cells = cells
        self.shrinkage = shrinkage
        self.missing_values = missing_values
        self.valid_range = valid_range
        self.trusted = trusted
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Filter the rows of `X`, which may have NaN, and estimate from the rest.

        `sample_weight` shapes the estimates, and not the verdicts.
        """
        result = self._adopt(
            self._analyse(X, self._options(shrinkage=self.shrinkage), sample_weight)
        )
        shrunk = result.model.shrunk
        self.shrinkage_ = shrunk.weight if shrunk else 0.0
        if shrunk:
            self.dist_ = self.mahalanobis(X)
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """Give the mean Gaussian log-likelihood of the rows of `X`, outliers included."""
        values = self._validated(X)
        return float(np.nanmean(self._density().evaluate(values)["log_density"]))


class FilterOutlierDetector(OutlierMixin, _Ellipsoid):
    """Outlier detection, in place of `sklearn.covariance.EllipticEnvelope`.

    It also finds tight groups and rows too near the centre, which no envelope can.

    Parameters
    ----------
    contamination : "auto" or float, default "auto"
        ``"auto"`` follows the filter's verdicts, and may flag nothing. A share flags that much of
        the training rows, as EllipticEnvelope does. It moves `offset_` and no estimate.
    max_contamination, model, sigma, cells
        As for `RobustReport`.
    transforms : "auto", None, str or mapping, default "auto"
        `RobustReport`'s ``transform``.
    missing_values, valid_range, trusted
        As for `RobustReport`. Keys are column labels, which for an array are positions.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    offset_ : float
        `decision_function` is `score_samples` less this: -1 for ``contamination="auto"``.
    location_, covariance_, precision_, support_, dist_, status_, notes_
        As on `FilterCovariance`, and so are the ``raw_`` attributes.
    """

    def __init__(
        self,
        *,
        contamination: float | Literal["auto"] = "auto",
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
        self.contamination = contamination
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
        """Learn the cuts from the rows of `X`, which may have NaN.

        `sample_weight` shapes the estimates, and not the verdicts.
        """
        if self.contamination not in ("auto", 0.5):
            check_share("contamination", self.contamination)
        result = self._adopt(self._analyse(X, self._options(), sample_weight))
        self.offset_ = -1.0
        if self.contamination != "auto":
            scores = np.maximum(-result.score, np.finfo(float).min)
            self.offset_ = float(np.nanquantile(scores, self.contamination))
        return self

    def score_samples(self, X: Any) -> Array:
        """Give minus the report's `score`: lower is stranger, and NaN is a wholly missing row."""
        return -self._apply(X)["score"]

    def decision_function(self, X: Any) -> Array:
        """Give a score that is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Index:
        """Give -1 for outliers and 1 for the other rows."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def is_outlier(self, X: Any) -> Mask:
        """Give True where `predict` gives -1."""
        return self.predict(X) == -1

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy of `predict` against the labels `y`, which are -1 or 1."""
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
