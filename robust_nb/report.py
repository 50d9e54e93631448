"""`RobustReport`, the thin front over every other part."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from robust_nb._progress_bar import reporting
from robust_nb._support import warn
from robust_nb.core.progress import Callback
from robust_nb.labelled import FEATURE, FEATURE_OTHER, SAMPLE, Table
from robust_nb.labelled.context import Context, read_in_context
from robust_nb.labelled.sample_weights import name_or_values, weight_columns
from robust_nb.labelled.valid_ranges import stated_ranges
from robust_nb.pipeline.fit import fit
from robust_nb.pipeline.monitoring import NewSamples
from robust_nb.results import cleaning, tables
from robust_nb.results.baseline import baseline_values
from robust_nb.results.episodes import episodes_table
from robust_nb.results.intervals import Intervals
from robust_nb.results.options import Options, for_features, revised, seed_of
from robust_nb.results.pca import PcaResult, has_plain_units
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.results.summary import text_summary
from robust_nb.results.views import Labelled, MixtureResult, check_level, frozen
from robust_nb.storage.data import reunite

if TYPE_CHECKING:
    from robust_nb.charts.plots import Plots
    from robust_nb.dashboard import Dashboard

_NO_LABEL: Any = object()


class RobustReport:
    """Reject the bad samples of a table or field, estimate from the rest, and say why.

    The fit runs at once. It needs no knowledge of the mean, the covariance or the share of bad
    samples. Results are xarray objects with the data's own dimensions, labels and units.
    The report never changes `data` and holds no copy of it: `clean`, `explain` and `refit` read it
    again.

    Parameters
    ----------
    data : ndarray, DataFrame, DataArray or Dataset
        pandas or polars, in memory or backed by dask. Text, date and category columns are set
        aside. Missing cells are allowed.
    sample_dim : str or sequence of str, optional
        The dimensions along which the samples lie. The default is the first.
    max_contamination : float, default 0.25
        The largest share of samples that may be rejected, below 0.5. It is a bound, never a quota.
    model : {"auto", "gaussian", "subgaussian", "bounded"}, default "auto"
        What the honest samples are assumed to be. ``"auto"`` assumes one mode and no wide gaps.
        ``"gaussian"`` also trims contamination that overlaps them, and eats into data that is not
        Gaussian. The other two run the filters of `filter_mean`.
    sigma : float, optional
        For ``"subgaussian"`` and ``"bounded"``: the honest samples' deviation in any direction, or
        a bound on it. By default it is estimated.
    n_components : int, float or "auto", optional
        For the PCA: a number, a share of the variance to explain such as 0.9, or ``"auto"`` for as
        many as stand out from the noise. By default the fewest that explain 80%, from 2 to 10.
    n_clusters : int or "auto", optional
        Fit a Gaussian mixture and filter within each component. By default there is one population.
    covariance_type : {"auto", "spherical", "diag", "tied", "full"}, default "auto"
        Of the mixture's components.
    transform : "auto", None, str or mapping, default "auto"
        The scale on which features are judged. ``"auto"`` takes a logarithm of the clearly skewed
        ones, and None judges all as they are. ``"log"``, ``"degrees"`` and ``"radians"`` apply to
        all, or in a mapping such as ``{"price": "log", "share": None}`` to those named. So does
        ``"clr"``, centred log-ratios, for shares and for counts of unequal depth. `mean` and
        `covariance` stay in the data's units. Models other than ``"auto"`` transform only what is
        named.
    cells : "auto", "repair" or False, default "auto"
        What becomes of a cell that does not fit its sample. With ``"auto"`` the sample is rejected,
        unless too many would be. With ``"repair"`` it stays, and the cell counts as missing.
        Missing-value codes such as -999 always count as missing. False judges only whole samples,
        as does ``"auto"`` under the other models.
    missing_values : "auto", None, number, list or mapping, default "auto"
        Values that stand for no reading. ``"auto"`` takes a value such as -999 only if no honest
        reading is plausible, and notes the doubtful ones. None takes none. A list holds for all
        features. ``{"insulin": [0]}`` holds for those named, and leaves the rest automatic.
    valid_range : pair or mapping, optional
        The values that a feature can hold, as in ``{"rate": (0, 100), "age": (0, None)}``. Cells
        outside count as missing. For a variable that is not named, the CF attributes
        ``valid_range``, ``valid_min`` and ``valid_max`` count.
    trusted : str or list, optional
        Features that inform the fit, but whose cells are never flagged or changed.
    by : str, array_like or list of them, optional
        Judge each sample among those with its label: a column or coordinate such as ``"site"``, a
        part of a date such as ``"time.month"``, or one label a sample. See `baseline`.
    given : str, array_like or list of them, optional
        Judge each sample against a smooth curve along numeric or time columns, coordinates,
        ``"index"``, or arrays. Along a time, the trend and any daily, weekly and yearly cycle are
        found, and so are `episodes`. Columns named in `by` or `given` are not features.
    shrinkage : "auto" or float, optional
        Make `covariance` safe to invert. A weight from 0 to 1 multiplies every correlation by one
        less that weight. ``"auto"`` chooses it, and also allows for heavy tails.
    scale : bool, default False
        Take the PCA of features divided by their robust deviations.
    pca_space : {"judged", "data"}, default "judged"
        With ``"judged"``, a feature that is judged on a logarithmic scale enters the PCA on it,
        with a slope of 1 at its median. ``"data"`` makes the PCA a linear map of the data.
    feature_weights : array_like, mapping or DataArray, optional
        Multiply each feature's variance in the PCA. For area weights pass ``cos(latitude)``,
        not its square root. Like `scale`, they do not change the verdicts.
    sample_weight : str or array_like, optional
        A column or coordinate, which is then no feature, or one weight a sample. Weights shape the
        mean, covariance, PCA and mixture, but not the verdicts. Only their ratios matter.
    random_state : int or None, default 0
        Seeds mixtures and the other models; the default fit draws by the data's content instead.
        None draws a fresh seed, which `refit` and `save` keep.
    progress : "auto", False or callable, default "auto"
        Show a bar if the fit lasts over a second. A function is called with a `Progress` instead,
        and may raise to cancel.

    Warns
    -----
    RobustWarning
        If `status` is not ``"converged"``, or the data looks misread.

    Examples
    --------
    >>> import robust_nb as rn
    >>> sample = rn.datasets.draw("tight_cluster", 2000, 20, 0.1)
    >>> report = rn.RobustReport(sample.data)
    >>> int(report.rejected.sum()), report.status
    (200, 'converged')
    """

    _result: Result
    _source: Source

    def __init__(
        self,
        data: Any,
        *,
        sample_dim: Any = None,
        max_contamination: float = 0.25,
        model: str = "auto",
        sigma: float | None = None,
        n_components: float | Literal["auto"] | None = None,
        n_clusters: int | Literal["auto"] | None = None,
        covariance_type: str = "auto",
        transform: str | Mapping[Any, str | None] | None = "auto",
        cells: Literal["auto", "repair", False] = "auto",
        missing_values: Any = "auto",
        valid_range: Any = None,
        trusted: Any = None,
        by: Any = None,
        given: Any = None,
        shrinkage: float | Literal["auto"] | None = None,
        scale: bool = False,
        pca_space: Literal["judged", "data"] = "judged",
        feature_weights: Any = None,
        sample_weight: Any = None,
        random_state: int | None = 0,
        progress: Literal["auto"] | bool | Callback = "auto",
    ) -> None:
        options = Options(
            max_contamination=max_contamination,
            model=model,
            sigma=sigma,
            n_components=n_components,
            n_clusters=n_clusters,
            covariance_type=covariance_type,
            cells=cells,
            missing_values=missing_values,
            valid_range=valid_range,
            trusted=trusted,
            shrinkage=shrinkage,
            scale=scale,
            pca_space=pca_space,
            random_state=seed_of(random_state),
        )
        weights = name_or_values(sample_weight, data)
        table, context = read_in_context(data, sample_dim, by, given, weight_columns(weights))
        labelled = {"feature_weights": feature_weights, "sample_weight": weights}
        options = revised(options, table.layout, labelled | {"transform": transform})
        self._fit(data, table, context, options, progress)
        self._warn()

    def _fit(
        self, data: Any, table: Table, context: Context, options: Options, progress: Any
    ) -> Self:
        with reporting(progress) as callback:
            result = fit(table, options, callback, context, stated_ranges(data, table.layout))
        return self._hold(result, Source.of(result, data, table))

    def _hold(self, result: Result, source: Source) -> Self:
        vars(self).update(_result=result, _source=source)
        return self

    def _warn(self) -> None:
        for message in self._result.warnings:
            warn(message)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A report is immutable, so {name!r} cannot be set. Use refit().")

    def __repr__(self) -> str:
        return text_summary(self._result)

    def _repr_html_(self) -> str:
        from robust_nb.charts.summary import summary_html

        return summary_html(self._result)

    def _per_sample(self, name: str) -> xr.DataArray:
        return self._result.layout.wrap(frozen(getattr(self._result, name)), (SAMPLE,), name)

    @property
    def mean(self) -> Labelled:
        """The mean of the kept samples; a Dataset if the data was one."""
        return self._result.layout.wrap_own(frozen(self._result.mean), (FEATURE,), "mean", True)

    @property
    def covariance(self) -> xr.DataArray:
        """The covariance of the kept samples, whose second dimensions end in ``_other``.

        It is regularised with fewer than two samples a feature or more than 2,000 features, and
        refused above 10,000 features. Under `by` or `given` it describes the samples less their
        `baseline`.
        """
        dims = (FEATURE, FEATURE_OTHER)
        return self._result.layout.wrap(frozen(self._covariance), dims, "covariance", units=True)

    @cached_property
    def _covariance(self) -> np.ndarray:
        return self._result.model.covariance()

    @cached_property
    def correlation(self) -> xr.DataArray:
        """The correlations of the kept samples, on the scale on which each feature was judged.

        It has the dimensions and the limits of `covariance`, but is never shrunk on request.
        A constant feature has NaN.
        """
        model = self._result.model
        values = frozen(model.preparation.spread_out(model.correlation(), axes=2))
        return self._result.layout.wrap(values, (FEATURE, FEATURE_OTHER), "correlation")

    @property
    def baseline(self) -> Labelled | None:
        """What is ordinary for each sample's context, in the data's units and dimensions.

        It is None without `by` and `given`. Lazy data gives a lazy result.
        """
        if not self._result.context:
            return None
        values = baseline_values(self._source)
        return self._result.layout.wrap_own(values, (SAMPLE, FEATURE), "baseline", units=True)

    @property
    def rejected(self) -> xr.DataArray:
        """The verdict on each sample."""
        return self._per_sample("rejected")

    @property
    def distance(self) -> xr.DataArray:
        """Each sample's robust Mahalanobis distance; with a mixture, from its own cluster."""
        return self._per_sample("distance")

    @property
    def score(self) -> xr.DataArray:
        """How strange each sample is: below 1 if the fit keeps it, above 1 if it rejects it.

        It rises with the odds that the sample holds a mistake. To rank rare but honest samples, use
        `distance`. A wholly missing sample has NaN. Forcing a verdict does not change the score's
        side.
        """
        return self._per_sample("score")

    @property
    def groups(self) -> xr.Dataset:
        """Each rejected group: size, stage, round, separation, reason and leading features.

        ``match`` names the level of a set-aside column that the group coincides with, if any.
        `to_dataframe` gives each sample's group.
        """
        return tables.groups_table(self._result)

    @property
    def spared(self) -> xr.Dataset:
        """Like `groups`, for those that stand apart but were kept, with the reason for that.

        `to_dataframe` names their members, and ``refit(drop_spared=True)`` drops them.
        """
        return tables.groups_table(self._result, spared=True)

    @property
    def episodes(self) -> xr.Dataset | None:
        """Each stretch in which one feature went wrong. It is None without a time in `given`.

        ``kind`` is ``"spike"``, ``"stuck"`` or ``"shift"``. ``start`` and ``end`` are the times of
        the first and last bad reading of the ``feature``, and ``size`` is their median excess over
        the expected values, in the data's units. Each label of `by` adds the episode's level.
        """
        return episodes_table(self._result)

    @property
    def transforms(self) -> xr.DataArray:
        """The scale on which each feature was judged, such as ``"linear"`` or ``"log"``."""
        return tables.transforms_table(self._result)

    @cached_property
    def cells(self) -> xr.Dataset:
        """Each cell against its sample's other, unflagged cells. Lazy data gives a lazy result.

        ``flagged`` marks the bad cells. ``expected`` is the prediction, in the data's units.
        ``deviation`` is the signed excess over it, on the feature's scale, allowing for its tail.
        ``probability`` is the chance of a mistake: 1 for a cell that holds no reading, and NaN
        where the fit gives none.
        """
        layout, found = self._result.layout, self._source.all_cells("report.cells")
        return tables.gather(
            {
                name: layout.wrap(frozen(values), (SAMPLE, FEATURE), units=name == "expected")
                for name, values in found.items()
            }
        )

    @property
    def trace(self) -> xr.Dataset:
        """Each round: eigenvalues, the test that stops the filter, direction, cut, rows removed."""
        return tables.trace_table(self._result.rounds, self._result.layout)

    @property
    def status(self) -> str:
        """Why the fit stopped: ``"converged"``, ``"budget"`` or ``"stalled"``."""
        return self._result.status

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on all that was set aside, assumed or doubted."""
        return self._result.notes

    @property
    def pca(self) -> PcaResult:
        """The principal components of the kept samples."""
        result = self._result
        plain = has_plain_units(result)
        return PcaResult(
            result.pca, result.layout, plain, partial(getattr, result, "monitor"), result.model
        )

    @property
    def mixture(self) -> MixtureResult | None:
        """The Gaussian mixture, or None if `n_clusters` was not given."""
        clusters = self._result.clusters
        return MixtureResult(clusters, self._result.layout) if clusters else None

    @property
    def plot(self) -> "Plots":
        """Altair charts, such as ``report.plot.pca()``."""
        from robust_nb.charts.plots import Plots

        return Plots(self._result, self._source)

    def intervals(
        self,
        level: float = 0.95,
        *,
        correlation: bool | None = None,
        progress: Literal["auto"] | bool | Callback = "auto",
    ) -> xr.Dataset:
        """Give confidence intervals for the estimates. This reads the data once.

        They allow for weights, gaps, and memory along a time in `given`, and assume no law for the
        samples. They take these to be otherwise independent, and the rejected ones to be bad.

        Parameters
        ----------
        level : float, default 0.95
            The chance that each interval, taken alone, holds its true value.
        correlation : bool, optional
            Whether to include the correlations. By default, for up to 500 features.
        progress
            As for `RobustReport`.

        Returns
        -------
        Dataset
            ``mean``, ``explained_variance``, ``components`` and ``correlation``, each with a first
            dimension ``bound`` of ``"lower"`` and ``"upper"``. The coordinate ``distinct`` is false
            for a component that is too close to a neighbour to be told from it, and the attribute
            ``notes`` then says so.
        """
        check_level(level)
        if correlation:
            self._result.model.check_square("correlation")
        with reporting(progress) as callback:
            return Intervals(self._source, float(level), callback).to_dataset(correlation)

    def explain(
        self,
        label: Any = _NO_LABEL,
        *,
        position: int | None = None,
        data: Any = None,
        by: Any = None,
        given: Any = None,
    ) -> xr.Dataset:
        """Say which features make one sample strange.

        Parameters
        ----------
        label
            The sample's label; a tuple for several sample dimensions.
        position : int, optional
            Its position instead, for labels that repeat.
        data, by, given : optional
            New samples, as for `apply`, among which to find it. The fitted data is not needed.

        Returns
        -------
        Dataset
            Over the features: ``contribution`` (which sums to the squared `distance`),
            ``observed``, ``expected`` from the sample's other, unflagged cells, and their
            difference in standard deviations, ``deviation``. ``flagged`` marks the fewest cells
            that account for the sample. ``hint`` names a slip, such as a power of ten, after which
            a cell would fit, and any other cell that is as likely to be the bad one.
        """
        if data is None and not (by is None and given is None):
            raise TypeError("by= and given= describe new samples. Pass those as data=.")
        new = None if data is None else NewSamples.of(self._result, data, by, given)
        layout = new.table.layout if new else self._result.layout
        if new and layout.n_samples == 1 and label is _NO_LABEL and position is None:
            position = 0
        if (label is _NO_LABEL) == (position is None):
            raise TypeError("explain needs either a label or position=, and not both.")
        found = layout.position(label) if position is None else operator.index(position)
        if not -layout.n_samples <= found < layout.n_samples:
            raise IndexError(
                f"position={found} is out of range. Pass one below {layout.n_samples}."
            )
        explanation = (new or self._source).explain(found % layout.n_samples)
        notes = {"notes": " ".join(new.notes)} if new and new.notes else {}
        return tables.explanation_table(explanation, self._result, layout).assign_attrs(notes)

    def apply(self, new: Any, *, by: Any = None, given: Any = None) -> xr.Dataset:
        """Judge new samples with the frozen fit.

        A sample's result does not depend on its batch, except along a time in `given`. There the
        batch is read once at the call and searched for `episodes`, which show in ``reason``.

        Parameters
        ----------
        new : ndarray, DataFrame, DataArray or Dataset
            Features are matched by name and coordinate. Dask-backed data gives a lazy result.
        by, given : optional
            The new samples' context, if the fit got it as arrays and not by name.

        Returns
        -------
        Dataset
            For each sample ``rejected`` with its ``reason``, ``score``, ``distance``,
            ``pca_scores``, ``score_distance`` and ``orthogonal_distance``; ``p_value``, the chance
            that an honest new sample lies as far out; and the ``leading_feature``, whose cell fits
            worst. ``flagged`` marks the bad cells. A mixture adds ``cluster``. Context adds
            ``extrapolated``, true where it is missing, unseen or beyond the fitted range. The
            attribute ``notes`` says so too, and lists anything that was set aside.
        """
        samples = NewSamples.of(self._result, new, by, given)
        dims: dict[str, Any] = {"pca_scores": (SAMPLE, "component"), "flagged": (SAMPLE, FEATURE)}
        variables = {
            name: samples.table.layout.wrap(values, dims.get(name, (SAMPLE,)))
            for name, values in samples.judge().items()
        }
        notes = " ".join(samples.notes)
        return tables.gather(variables).assign_attrs({"notes": notes} if notes else {})

    def clean(self) -> Any:
        """Give the data without its rejected samples, in its own type. Lazy data stays lazy.

        A bad cell in a kept sample, such as a missing-value code, is made missing. Readings that
        `repair` would leave stay.
        """
        return cleaning.clean(self._source)

    def repair(
        self,
        fill: Literal["auto", "expected", "nan"] = "auto",
        missing: bool = False,
        only: Any = None,
    ) -> Any:
        """Give a copy of the data, in its own type, with every sample and its bad cells replaced.

        A new value is one that its column can hold: its sign, bounds, levels and digits. Left as
        they are: groups that merely stand apart, identifiers, values that a note asks about, and
        samples kept or dropped on request. `changes` lists the rest. Lazy data is read once to
        learn its columns, and stays lazy.

        Parameters
        ----------
        fill : {"auto", "expected", "nan"}, default "auto"
            ``"auto"`` undoes a slip such as a misplaced decimal point, and otherwise acts as
            ``"expected"``, which writes what the sample's other cells predict. ``"nan"`` makes the
            cell missing.
        missing : bool, default False
            Also fill the cells that were missing, unless a whole level of a label lacks them.
        only : list of (label, feature) pairs, rows of `changes`, or boolean mask, optional
            Make only the changes in these cells.
        """
        return cleaning.repair(self._source, fill, missing, only)

    def changes(
        self,
        fill: Literal["auto", "expected", "nan"] = "auto",
        missing: bool = False,
        only: Any = None,
    ) -> pd.DataFrame:
        """List what `repair` would change with the same arguments.

        Returns
        -------
        DataFrame
            One row a cell: its ``sample`` and ``feature``, its ``old`` and ``new`` values, the
            ``reason``, and the ``probability`` of a mistake, as in `cells`.
        """
        return cleaning.changes(self._source, fill, missing, only)

    def to_dataframe(self) -> pd.DataFrame:
        """Give one row a sample: verdict, reason, group, measures and the set-aside columns.

        ``spared`` is the sample's position in `spared`, or -1. For a sample that the filter
        rejected or that has a flagged cell, ``leading_feature`` names its worst cell, with its
        ``observed`` and ``expected`` values and any ``hint``, as in `explain`.
        """
        return tables.sample_table(self._result)

    def refit(
        self,
        *,
        keep: Any = None,
        drop: Any = None,
        keep_positions: Any = None,
        drop_positions: Any = None,
        drop_spared: bool | int | Sequence[int] = False,
        progress: Literal["auto"] | bool | Callback = "auto",
        **options: Any,
    ) -> Self:
        """Make a new report with some verdicts forced or some options changed.

        Forced samples take no part in the filter and do not count against its budget. Verdicts
        forced earlier stay, unless this call reverses them.

        Parameters
        ----------
        keep, drop : labels or boolean mask, optional
        keep_positions, drop_positions : sequence of int, optional
            The same by position, for labels that repeat.
        drop_spared : bool, int or sequence of int, default False
            Drop all the groups in `spared`, or those at some positions.
        progress, **options
            As for `RobustReport`, except `sample_dim`.
        """
        layout, old = self._result.layout, self._result.options
        kept = _chosen(layout, keep, keep_positions, "keep_positions")
        dropped = _chosen(layout, drop, drop_positions, "drop_positions")
        dropped |= _spared(self._result, drop_spared) - kept
        if kept & dropped:
            name = layout.sample_names([min(kept & dropped)])[0]
            raise ValueError(f"keep and drop both name the sample {name!r}. Choose one.")
        kept, dropped = kept | set(old.keep) - dropped, dropped | set(old.drop) - kept
        report = self._refit(keep=kept, drop=dropped, progress=progress, **options)
        report._warn()
        return report

    def _refit(self, *, keep: Any, drop: Any, progress: Any, **changes: Any) -> Self:
        """Refit without warnings, given all the forced positions."""
        table = self._source.current("refit()")
        options, context = self._result.options, self._result.context
        if "sample_weight" in changes:
            changes["sample_weight"] = name_or_values(changes["sample_weight"], self._source.data)
        if {"by", "given", "sample_weight"} & changes.keys():
            aside = weight_columns(changes.get("sample_weight", options.sample_weight))
            by, given = changes.pop("by", context), changes.pop("given", context)
            old = table.layout
            table, context = read_in_context(self._source.data, old.sample_dims, by, given, aside)
            options = for_features(options, old, table.layout)
        options = revised(options, table.layout, changes)
        keep, drop = (tuple(sorted(map(int, positions))) for positions in (keep, drop))
        options = replace(options, keep=keep, drop=drop)
        return object.__new__(type(self))._fit(self._source.data, table, context, options, progress)

    def dashboard(self) -> "Dashboard":
        """Open linked views in which to inspect the verdicts and overrule them."""
        from robust_nb.dashboard import Dashboard

        result, source = operator.attrgetter("_result"), operator.attrgetter("_source")
        return Dashboard(self, result, source, RobustReport._refit)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file, which `load` restores and plain xarray opens.

        It holds the results, the labels and the set-aside columns, but not the numeric data,
        apart from some bad cells and all those of `episodes`.
        If saving fails, a file that was at `path` stays whole.
        """
        from robust_nb.storage.file import save_result

        save_result(self._result, path)

    @classmethod
    def load(cls, path: str | PathLike[str], data: Any = None) -> Self:
        """Read a report that `save` wrote. It plots, applies and exports without the data.

        Parameters
        ----------
        path : str or path-like
        data : ndarray, DataFrame, DataArray or Dataset, optional
            The data that was fitted, which `explain`, `clean` and `refit` need. Labelled features
            may come in another order.

        Raises
        ------
        ValueError
            If the file is damaged, is no saved report or comes from a newer format; or if the
            labels, shape or scores of `data` differ from the fitted ones.
        """
        from robust_nb.storage.file import load_result

        result = load_result(path)
        source = Source(result) if data is None else reunite(result, data)
        return object.__new__(cls)._hold(result, source)

    def to_html(
        self, path: str | PathLike[str], title: str | None = None, columns: Any = None
    ) -> None:
        """Write one page with the findings, the rejected rows and interactive charts.

        It makes no network request, and shows only those set-aside columns that `columns` names.
        """
        from robust_nb.charts.page import page_html

        page = page_html(self._result, self._source, title, columns)
        Path(path).expanduser().write_text(page, encoding="utf-8")


def _spared(result: Result, which: Any) -> set[int]:
    known = range(len(result.spared))
    if which is None or isinstance(which, bool | np.bool_):
        which = known if which else []
    chosen = np.ravel(which).tolist()
    # A mask would otherwise pass for the positions 0 and 1.
    if unknown := [i for i in chosen if type(i) is not int or i not in known]:
        raise ValueError(
            f"drop_spared holds {unknown[0]!r}, but there are {len(known)} spared groups. "
            "Pass True, or positions in report.spared."
        )
    return set(np.flatnonzero(np.isin(result.spared_group, chosen)).tolist())


def _chosen(layout: Any, labels: Any, positions: Any, argument: str) -> set[int]:
    chosen = set() if labels is None else set(layout.positions(labels).tolist())
    for position in np.ravel([] if positions is None else positions).tolist():
        if type(position) is not int or not 0 <= position < layout.n_samples:
            raise ValueError(
                f"{argument} holds {position!r}. Pass whole numbers below {layout.n_samples}."
            )
        chosen.add(position)
    return chosen
