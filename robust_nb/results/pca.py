"""A result's PCA under the user's labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from robust_nb._types import Array
from robust_nb.core.gaussian.rotation import varimax
from robust_nb.core.model import Model
from robust_nb.core.monitoring import Monitor
from robust_nb.labelled import FEATURE, SAMPLE, Layout
from robust_nb.labelled.numbers import is_lazy
from robust_nb.labelled.wording import counted
from robust_nb.results.result import Pca, Result
from robust_nb.results.views import Labelled, check_level, frozen

# Variances this far below the largest are rounding error.
_RESOLUTION = 1e-14


class PcaResult:
    """Principal components of the kept samples. Get one from `RobustReport.pca`.

    Unless ``pca_space="data"``, a feature that was judged on a logarithmic scale enters on that
    scale, with a slope of 1 at its median. With ``scale=True`` or `feature_weights`, the
    components, scores and variances are those of the standardised or weighted features. Under `by`
    or `given`, all here describes the samples less their baseline.
    """

    def __init__(
        self,
        pca: Pca,
        layout: Layout,
        plain_units: bool,
        monitor: Callable[[], Monitor],
        model: Model,
        rotated: bool = False,
    ) -> None:
        self._pca, self._layout, self._plain_units = pca, layout, plain_units
        self._monitor, self._model, self._rotated = monitor, model, rotated

    def _wrap(self, name: str, *dims: Any) -> xr.DataArray:
        return self._layout.wrap(frozen(getattr(self._pca, name)), dims, name)

    def _in_units(self, array: xr.DataArray) -> xr.DataArray:
        units = set(self._layout.feature_units()) if self._plain_units else {""}
        return array if len(units) > 1 or "" in units else array.assign_attrs(units=units.pop())

    @property
    def center(self) -> Labelled:
        """The sample whose scores are zero, in the data's units: the mean, if nothing is bent."""
        return self._layout.wrap_own(frozen(self._pca.center), (FEATURE,), "center", units=True)

    @property
    def components(self) -> Labelled:
        """The orthonormal axes, ``component`` first. The largest loading of each is positive."""
        axes = frozen(self._pca.components)
        return self._layout.wrap_own(axes, ("component", FEATURE), "components")

    @property
    def loadings(self) -> Labelled:
        """The correlation of each feature with each component, among the kept samples.

        It is NaN for a feature that is constant or has no weight.
        """
        values = feature_loadings(self._model, self._pca)
        return self._layout.wrap_own(values, ("component", FEATURE), "loadings")

    def rotated(self) -> "PcaResult":
        """Give the varimax rotation, with Kaiser's normalisation, as R's ``varimax`` finds it.

        It has the same attributes, and rebuilds the same samples. Its scores are uncorrelated, and
        its components have unit length but are not orthogonal. They are ordered by variance.
        """
        pca = self._pca if self._rotated else rotate(self._model, self._pca)
        return PcaResult(pca, self._layout, self._plain_units, self._monitor, self._model, True)

    @property
    def scores(self) -> xr.DataArray:
        """The place of every sample, rejected or not, along each component."""
        return self._in_units(self._wrap("scores", SAMPLE, "component"))

    @property
    def explained_variance(self) -> xr.DataArray:
        """The variance of the kept samples along each component."""
        return self._wrap("explained_variance", "component")

    @property
    def explained_variance_ratio(self) -> xr.DataArray:
        """Each component's share of the total variance."""
        return self._wrap("explained_variance_ratio", "component")

    @property
    def score_distance(self) -> xr.DataArray:
        """Each sample's Mahalanobis distance within the components."""
        return self._wrap("score_distance", SAMPLE)

    @property
    def orthogonal_distance(self) -> xr.DataArray:
        """Each sample's Euclidean distance from the components."""
        return self._in_units(self._wrap("orthogonal_distance", SAMPLE))

    def limits(self, level: float = 0.99) -> xr.Dataset:
        """Give the control limits that a new honest sample stays under.

        Parameters
        ----------
        level : float, default 0.99
            The chance of staying under each limit.

        Returns
        -------
        Dataset
            ``score_distance`` and ``orthogonal_distance``. Their squares are the limits of
            Hotelling's T² and of Q.
        """
        check_level(level)
        laws = self._monitor().score_distance, self._monitor().orthogonal_distance
        inside, outside = (xr.DataArray(law.limit(1 - level)) for law in laws)
        limits = {"score_distance": inside, "orthogonal_distance": self._in_units(outside)}
        return xr.Dataset(limits, attrs={"level": level})

    def __repr__(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self._pca.explained_variance_ratio)
        kind = "Robust PCA, rotated by varimax" if self._rotated else "Robust PCA"
        return f"{kind}: {counted(len(self._pca.components), 'component')} explaining {shares}"

    def inverse_transform(self, scores: Any = None) -> Labelled:
        """Rebuild samples from their scores, in the data's units.

        Parameters
        ----------
        scores : DataArray or array_like, optional
            With a ``component`` dimension, which may hold only some of the components; or an
            array with all of them last. The default is the report's own scores.

        Returns
        -------
        DataArray or Dataset
            Over the scores' other dimensions and the features. Lazy scores give a lazy result.
        """
        pca, layout = self._pca, self._layout
        dim = layout.free_name("component")
        scores = self.scores if scores is None else scores
        if not isinstance(scores, xr.DataArray):
            values = np.asarray(scores, dtype=float)
            if values.ndim not in (1, 2) or values.shape[-1] != len(pca.components):
                raise ValueError(
                    f"scores has shape {values.shape}. Pass one row a sample, with "
                    f"{counted(len(pca.components), 'column')}, one a component."
                )
            scores = xr.DataArray(values, dims=(layout.sample_dims[0], dim)[-values.ndim :])
        if dim in scores.coords and dim not in scores.dims:
            scores = scores.expand_dims(dim)
        if dim not in scores.dims:
            raise ValueError(f"scores has the dimensions {scores.dims}. Name one {dim!r}.")
        every = np.arange(len(pca.components))
        if dim in scores.coords:
            scores = scores.reindex({dim: every}, fill_value=0)
        elif scores.sizes[dim] != len(every):
            raise ValueError(
                f"scores has {counted(scores.sizes[dim], 'component')} of {len(every)}, and no "
                f"coordinate {dim!r} to say which. Add one, or pass them all."
            )
        return self._samples_at(scores.transpose(..., dim))

    def _samples_at(self, scores: xr.DataArray) -> Labelled:
        model, places = self._model, scores.isel({scores.dims[-1]: 0}, drop=True)
        work = partial(
            _rebuild, model, model.patterns(self._pca.components[:, model.preparation.used])
        )
        flat = scores.data.reshape(-1, scores.shape[-1])
        if is_lazy(flat):
            flat = flat.rechunk({1: -1})
            rows = flat.map_blocks(
                work, chunks=(flat.chunks[0], self._layout.n_features), dtype=float
            )
        else:
            rows = work(flat)
        rebuilt = self._layout.wrap_own(rows, ("row", FEATURE), units=True)

        def unfold(array: xr.DataArray) -> xr.DataArray:
            coords = places.coords.merge(array.drop_vars(array.dims[:1]).coords).coords
            values = array.data.reshape(places.shape + array.shape[1:])
            return xr.DataArray(values, coords, places.dims + array.dims[1:], attrs=array.attrs)

        if isinstance(rebuilt, xr.Dataset):
            return xr.Dataset({name: unfold(array) for name, array in rebuilt.items()})
        return unfold(rebuilt)


def has_plain_units(result: Result) -> bool:
    """Say whether the scores have the units of the features."""
    options = result.options
    return not (options.scale or result.model.bends_pca) and options.feature_weights is None


def feature_loadings(model: Model, pca: Pca) -> Array:
    """Give the correlation of each feature with each component of the kept rows, as (k, d)."""
    projection = model.projection
    variances = projection.column_variances
    variances = model.pca_fit.gaussian.column_variances if variances is None else variances
    spread = model.preparation.spread_out(
        np.sqrt(variances / (projection.total or 1.0)) * projection.stretch
    )
    shared = pca.components * np.sqrt(pca.explained_variance_ratio)[:, None]
    return np.clip(shared / np.where(spread > 0, spread, np.nan), -1, 1)


def rotate(model: Model, pca: Pca) -> Pca:
    """Turn the standardised scores so that each feature loads on few components."""
    real = pca.explained_variance_ratio > _RESOLUTION * pca.explained_variance_ratio[0]
    sizes, turn = np.sqrt(np.where(real, pca.explained_variance_ratio, 1)), np.eye(len(real))
    turn[np.ix_(real, real)] = varimax(np.nan_to_num(feature_loadings(model, pca)[real].T))
    # The axes are orthonormal, so these are the lengths of the turned ones.
    turn = turn[:, np.argsort(-((sizes * real) ** 2 @ turn**2), kind="stable")]
    lengths = np.sqrt(sizes**2 @ turn**2)
    axes = (turn * sizes[:, None] / lengths).T @ pca.components
    largest = np.take_along_axis(axes, np.nan_to_num(np.abs(axes)).argmax(axis=1)[:, None], 1)
    signs = np.where(largest[:, 0] < 0, -1.0, 1.0)
    shares = pca.explained_variance_ratio @ turn**2
    return replace(
        pca,
        components=axes * signs[:, None],
        scores=pca.scores @ (turn / sizes[:, None] * (lengths * signs)),
        explained_variance=pca.explained_variance @ turn**2,
        explained_variance_ratio=shares,
    )


def _rebuild(model: Model, patterns: Array, scores: Array) -> Array:
    return model.rebuild(scores @ patterns)
