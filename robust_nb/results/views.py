"""A result's PCA and mixture under the user's labels."""

from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from robust_nb.core.monitoring import Monitor
from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, Layout
from robust_nb.labelled.wording import counted
from robust_nb.results.result import Clusters, Pca

Labelled = xr.DataArray | xr.Dataset


def frozen(values: Any) -> Any:
    """Give a read-only view, so that no edit of a returned array can change a report."""
    if not isinstance(values, np.ndarray):
        return values
    view = values.view()
    view.flags.writeable = False
    return view


class PcaResult:
    """Principal components of the kept samples. Get one from `RobustReport.pca`.

    With ``scale=True`` or `feature_weights`, the components, scores and variances are those of
    the standardised or weighted features. Under `by` or `given`, all here describes the samples
    less their baseline.
    """

    def __init__(self, pca: Pca, layout: Layout, plain_units: bool, monitor: Monitor) -> None:
        self._monitor = monitor
        self._pca, self._layout, self._plain_units = pca, layout, plain_units

    def _wrap(self, name: str, *dims: Any) -> xr.DataArray:
        return self._layout.wrap(frozen(getattr(self._pca, name)), dims, name)

    def _in_units(self, array: xr.DataArray) -> xr.DataArray:
        units = set(self._layout.feature_units()) if self._plain_units else {""}
        return array if len(units) > 1 or "" in units else array.assign_attrs(units=units.pop())

    @property
    def center(self) -> Labelled:
        """The robust mean."""
        return self._layout.wrap_own(frozen(self._pca.center), (FEATURE,), "center", units=True)

    @property
    def components(self) -> Labelled:
        """The orthonormal axes, ``component`` first. The largest loading of each is positive."""
        axes = frozen(self._pca.components)
        return self._layout.wrap_own(axes, ("component", FEATURE), "components")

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
        laws = self._monitor.score_distance, self._monitor.orthogonal_distance
        inside, outside = (xr.DataArray(law.limit(1 - level)) for law in laws)
        limits = {"score_distance": inside, "orthogonal_distance": self._in_units(outside)}
        return xr.Dataset(limits, attrs={"level": level})

    def __repr__(self) -> str:
        shares = ", ".join(f"{share:.1%}" for share in self._pca.explained_variance_ratio)
        return f"Robust PCA: {counted(len(self._pca.components), 'component')} explaining {shares}"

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
        # A feature with no weight or no variance has no loading, and is rebuilt as its mean.
        divisor = np.where(pca.multiplier > 0, pca.multiplier, np.inf)
        center = self.center
        patterns = layout.wrap_own(pca.components / divisor, ("component", FEATURE))

        def rebuild(pattern: xr.DataArray, center: xr.DataArray) -> xr.DataArray:
            return (xr.dot(scores, pattern, dim=dim) + center).assign_attrs(center.attrs)

        if isinstance(patterns, xr.Dataset):
            return xr.Dataset({name: rebuild(patterns[name], center[name]) for name in patterns})
        assert isinstance(center, xr.DataArray)
        return rebuild(patterns, center).rename(None)


class MixtureResult:
    """The populations among the kept samples. Get one from `RobustReport.mixture`.

    Attributes
    ----------
    labels : DataArray
        Each sample's cluster; -1 if it is rejected or wholly missing.
    probabilities : DataArray
        Over samples and ``cluster``, given that the sample belongs to one.
    weights, means, covariances : DataArray
        In the data's units. Covariances are full matrices whatever their type.
    covariance_type : str
    criterion : DataArray
        The BIC of each number of clusters that was tried; lower is better.
    """

    def __init__(self, clusters: Clusters, layout: Layout) -> None:
        def wrap(name: str, *dims: Any, units: bool = False) -> xr.DataArray:
            return layout.wrap(frozen(getattr(clusters, name)), dims, name, units)

        self.labels = wrap("labels", SAMPLE)
        self.probabilities = wrap("probabilities", SAMPLE, "cluster")
        self.weights = wrap("weights", "cluster")
        self.means = layout.wrap_own(frozen(clusters.means), ("cluster", FEATURE), "means", True)
        self.covariances = wrap("covariances", "cluster", FEATURE, FEATURE_OTHER, units=True)
        self.covariance_type = clusters.covariance_type
        self.criterion = xr.DataArray(
            frozen(clusters.criterion), {"n_clusters": clusters.tried}, name="criterion"
        )

    def __repr__(self) -> str:
        shares = ", ".join(f"{weight:.1%}" for weight in self.weights.values)
        count = counted(self.weights.size, "cluster")
        return f"Gaussian mixture: {count} ({self.covariance_type}) with weights {shares}"


def check_level(level: float) -> None:
    """Refuse a level that cannot be that of a control limit."""
    if not (isinstance(level, Real) and 0.5 <= level < 1):
        raise ValueError(
            f"level={level!r} is not in [0.5, 1). Pass 0.99 for one false alarm in a hundred."
        )
