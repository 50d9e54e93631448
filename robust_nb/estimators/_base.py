"""What the estimators share: scikit-learn's validation, the fit, and verdicts on new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from robust_nb._support import warn
from robust_nb._types import Array, Mask
from robust_nb.core.prepare.fitting import MIN_OBSERVED
from robust_nb.core.prepare.preparation import no_context
from robust_nb.labelled import read
from robust_nb.labelled.sample_weights import read_weights
from robust_nb.labelled.valid_ranges import stated_ranges
from robust_nb.labelled.wording import text
from robust_nb.pipeline.fit import fit
from robust_nb.results.options import Options
from robust_nb.results.result import Result
from robust_nb.rows import as_rows

# float32 is not copied, as the fit converts one block at a time.
FLOATS = (np.float64, np.float32)
_CELLS = {"dtype": FLOATS, "ensure_all_finite": False}
# `transform` is passed as `transforms`, since scikit-learn keeps that name for the method.
_SHARED_OPTIONS = (
    "max_contamination",
    "model",
    "sigma",
    "cells",
    "missing_values",
    "valid_range",
    "trusted",
)


class FilterEstimator(BaseEstimator):
    """Keeps the frozen model of a fit, and none of its data."""

    transforms: Any
    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def is_outlier(self, X: Any) -> Mask:
        """Give the filter's verdict on each row of `X`: True if it rejects the row."""
        return self._apply(X)["rejected"]

    def _options(self, **own: Any) -> Options:
        seed = self.random_state
        if seed is None or isinstance(seed, np.random.RandomState):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        given = self.get_params()
        shared = {name: given[name] for name in _SHARED_OPTIONS if name in given}
        return Options(random_state=seed, transform=self.transforms, **shared, **own)

    def _analyse(self, X: Any, options: Options, sample_weight: Any = None) -> Result:
        data = validate_data(self, X, ensure_min_samples=MIN_OBSERVED, **_CELLS)
        # With its labels, a column has the name in options and notes that a report gives it.
        if isinstance(X, xr.DataArray):
            data = X.copy(data=data)
        elif (names := _column_labels(self, X)) is not None:
            data = xr.DataArray(data, {"feature": names}, ("sample", "feature"))
        table = read(data)
        if sample_weight is not None:
            # By position, as everywhere in scikit-learn.
            weights = read_weights(np.asarray(sample_weight), table.layout)
            options = replace(options, sample_weight=weights)
        return fit(table, options, stated=stated_ranges(data, table.layout))

    def _adopt(self, result: Result) -> Result:
        self._model = result.model
        self.support_ = ~result.rejected & ~np.isnan(result.score)
        self.status_, self.notes_ = result.status, result.notes
        for message in result.warnings:
            warn(message)
        return result

    def _validated(self, X: Any) -> Array:
        check_is_fitted(self, "_model")
        return validate_data(self, X, reset=False, **_CELLS)

    def _apply(self, X: Any) -> dict[str, Any]:
        return self._judge(self._validated(X))

    def _judge(self, values: Array) -> dict[str, Any]:
        return as_rows(values).scan(self._model.apply, no_context(len(values))).each


def _column_labels(estimator: BaseEstimator, X: Any) -> Any:
    """scikit-learn keeps only labels that are text."""
    if isinstance(X, pd.DataFrame):
        return [text(label) for label in X.columns]
    return getattr(estimator, "feature_names_in_", None)


class FilterTransformer(TransformerMixin, FilterEstimator):
    """Gives float32 for float32."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
