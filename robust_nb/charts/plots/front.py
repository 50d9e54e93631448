"""The charts under ``report.plot``."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import altair as alt
import numpy as np

from robust_nb.charts.kit import colouring
from robust_nb.charts.kit.colouring import Colouring
from robust_nb.charts.kit.panels import SamplePanels
from robust_nb.charts.kit.verdicts import Subject, strangest
from robust_nb.charts.picture import finished
from robust_nb.charts.plots import rounds, samples
from robust_nb.charts.plots.baseline import baseline_chart, default_feature, quiet_verdicts
from robust_nb.charts.plots.biplot import biplot_chart
from robust_nb.charts.plots.cells import MOST_ROWS, ROWS, cell_chart, new_cell_chart
from robust_nb.charts.plots.components import loading_chart, scree_chart
from robust_nb.charts.plots.control import control_chart
from robust_nb.charts.plots.correlations import correlation_chart
from robust_nb.charts.plots.groups import group_chart
from robust_nb.charts.plots.mixture import mixture_chart
from robust_nb.charts.plots.series import series_chart
from robust_nb.charts.plots.why import why_chart
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import listing, quote, text
from robust_nb.pipeline.monitoring import NewSamples
from robust_nb.results.result import Result
from robust_nb.results.source import Source
from robust_nb.results.views import check_level


class Plots:
    """The charts of a report. Each is an Altair chart, which a notebook shows as a picture.

    Charts of the samples take `color`: ``"verdict"``, ``"group"``, ``"cluster"``, the name of any
    of the data's columns, or one value a sample. A column wins a clash of names;
    ``"report.group"`` always means the report's. Components count from 0, as in
    ``report.pca``; axes call the first "PC1".
    """

    def __init__(self, result: Result, source: Source) -> None:
        self._result, self._source = result, source

    def __repr__(self) -> str:
        methods = [f"{name}()" for name in vars(Plots) if not name.startswith("_")]
        return f"Charts of this report: {', '.join(methods)}"

    def groups(self) -> alt.LayerChart:
        """Show the size of each rejected and each spared group."""
        return finished(group_chart(self._result))

    def eigenvalues(self) -> alt.HConcatChart:
        """Show the eigenvalue trajectories by round, and the statistic that stops the filter."""
        return finished(rounds.eigenvalue_chart(self._result))

    def replay(self, round: int = 0) -> alt.HConcatChart:
        """Show one round's histogram, expected tail and cut, beside the trajectories so far.

        Parameters
        ----------
        round : int
            As in ``report.trace``, from 0. A live chart has a slider for it.
        """
        _check_range("round", round, 0, len(self._result.rounds) - 1, "")
        return finished(rounds.replay_chart(self._result, int(round), slider=True))

    def rejected(self, *, color: Any = None) -> alt.HConcatChart:
        """Show score against sample label, and robust against classical distance."""
        return finished(samples.rejected_chart(self._panels(color)))

    def pca(self, x: int = 0, y: int | None = None, *, color: Any = None) -> alt.HConcatChart:
        """Show classical beside robust PCA, with the rejected samples marked.

        Parameters
        ----------
        x, y : int
            The components on the two axes. By default 0 and 1; where the report has only one,
            the sample labels take the other axis.
        color : str or array_like, optional
            See `Plots`.
        """
        return finished(samples.pca_chart(self._panels(color), self._pair(x, y)))

    def biplot(
        self, x: int = 0, y: int | None = None, *, color: Any = None, rotated: bool = False
    ) -> alt.HConcatChart:
        """Show the samples' standardised scores, and an arrow for each feature's loadings.

        Of many features, it draws those that load most and in different directions.

        Parameters
        ----------
        x, y, color
            As in `pca`.
        rotated : bool, default False
            Show the components of ``report.pca.rotated()``.
        """
        pair = self._pair(x, y)
        self._component("y", pair[1])
        return finished(biplot_chart(self._panels(color), pair, rotated))

    def scree(self) -> alt.LayerChart:
        """Show each component's share of the variance, with its 95% interval.

        A dashed line follows the last component that ``n_components="auto"`` keeps. A wide table
        has that line only if it was fitted with this option.
        """
        return finished(scree_chart(self._result))

    def outlier_map(self, *, color: Any = None) -> alt.HConcatChart:
        """Show score distance against orthogonal distance."""
        panels = self._panels(color)
        return finished(panels.finish(samples.outlier_panel(panels)))

    def loadings(
        self, components: int | Sequence[int] | None = None, *, level: float | None = None
    ) -> alt.ConcatChart:
        """Show loadings: bars for a table, curves for spectra, maps for a grid.

        Parameters
        ----------
        components : int or sequence of int, optional
            By default the first two.
        level : float, optional
            A map has dots where a loading's interval at this level excludes zero. The default is
            0.95 for data in memory, and no dots for lazy data, which they would have to read.
        """
        if level is not None:
            check_level(level)
        asked = [] if components is None else np.atleast_1d(components).tolist()
        wanted = [self._component("components", k) for k in asked] or [0, 1]
        return finished(loading_chart(self._result, wanted, self._source, level))

    def covariance(self) -> alt.HConcatChart:
        """Show robust and classical correlations, and their difference."""
        return finished(correlation_chart(self._result))

    def mixture(self, x: int = 0, y: int | None = None, *, color: Any = None) -> alt.HConcatChart:
        """Show the mixture's components, the rejected samples and the choice of their number.

        The arguments are those of `pca`. The colour is the cluster, unless given.
        """
        panels = self._panels("report.cluster" if color is None else color)
        return finished(mixture_chart(panels, self._pair(x, y)))

    def scatter(self, x: Any, y: Any, *, color: Any = None) -> alt.HConcatChart:
        """Show two features against each other, with the rejected samples marked.

        Parameters
        ----------
        x, y : str or int
            A feature's name as the charts show it, or else its position.
        color : str or array_like, optional
            See `Plots`.
        """
        pair = self._feature("x", x), self._feature("y", y)
        columns = {j: self._source.column(j) for j in pair}
        return finished(samples.columns_chart(self._panels(color), columns, pair))

    def explain(
        self,
        label: Any = None,
        *,
        position: int | None = None,
        data: Any = None,
        by: Any = None,
        given: Any = None,
    ) -> alt.ConcatChart:
        """Show why one sample has its score: contributions, and observed against expected.

        Parameters
        ----------
        label : optional
            The sample's own label. By default, the strangest sample.
        position : int, optional
            Its position instead, for labels that repeat.
        data, by, given : optional
            New samples among which to find it, as for ``report.explain``.
        """
        result = self._result
        if new := self._new(data, by, given):
            position = _position(new.table.layout, label, position)
            if position is None:
                position = int(np.argsort(-np.asarray(new.judge()["score"]))[0])
            return finished(why_chart(result, new.explain(position), Subject.new(new, position)))
        position = _position(result.layout, label, position)
        if position is None:
            position = int(np.r_[strangest(result), np.argsort(-result.score)[0]][0])
        return finished(why_chart(result, self._source.explain(position)))

    def cells(
        self,
        label: Any = None,
        *,
        position: int | None = None,
        rows: int = ROWS,
        data: Any = None,
        by: Any = None,
        given: Any = None,
    ) -> alt.LayerChart | alt.HConcatChart:
        """Show which cells are too high or too low for their rows.

        A table is drawn as rows by columns, the strangest first. A grid is drawn as the map of one
        sample, and spectra as one curve with its flagged stretches: by default the strangest's.

        Parameters
        ----------
        label, position : optional
            One sample to show, as in `explain`.
        rows : int, default 25
            How many rows of a table to show, up to 200.
        data, by, given : optional
            New samples to show instead, as for ``report.apply``. The fitted data is not needed.
        """
        _check_range("rows", rows, 1, MOST_ROWS, "")
        if new := self._new(data, by, given):
            position = _position(new.table.layout, label, position)
            return finished(new_cell_chart(new, position, int(rows)))
        position = _position(self._result.layout, label, position)
        return finished(cell_chart(self._result, self._source, position, int(rows)))

    def baseline(
        self, feature: Any = None, over: str | None = None, *, color: Any = None
    ) -> alt.HConcatChart:
        """Show a feature over its context, with the baseline, its band and the rejected samples.

        Parameters
        ----------
        feature : str or int, optional
            As in `scatter`. By default, the one that is most often blamed.
        over : str, optional
            One of the fit's ``by`` or ``given``. By default a time, or else a number.
        color : str or array_like, optional
            See `Plots`.
        """
        result = self._result
        names = [covariate.name for covariate in result.context.covariates]
        if not names:
            raise ValueError(
                "This report has no baseline. Fit one with report.refit(by=...) for levels, or "
                "report.refit(given=...) for a time or a number."
            )
        if over is not None and text(over) not in names:
            raise ValueError(
                f"over={quote(over)} is unknown. The fit's context is {listing(names)}."
            )
        j = default_feature(result) if feature is None else self._feature("feature", feature)
        panels = SamplePanels(
            result, quiet_verdicts(result) if color is None else self._colouring(color)
        )
        covariate = None if over is None else names.index(text(over))
        return finished(baseline_chart(panels, j, self._source.column(j), covariate))

    def series(self, feature: Any = None) -> alt.LayerChart:
        """Show a feature along the time in ``given``, with its episodes and their expected values.

        Parameters
        ----------
        feature : str or int, optional
            As in `scatter`. By default, the one that is most often blamed.
        """
        result = self._result
        if result.model.memory is None:
            raise ValueError(
                "This report did not look for episodes. Name a time with report.refit(given=...), "
                'under model="auto" or cells="repair".'
            )
        j = default_feature(result) if feature is None else self._feature("feature", feature)
        return finished(series_chart(result, j, self._source.column(j)))

    def control(
        self, new: Any, *, level: float = 0.99, by: Any = None, given: Any = None
    ) -> alt.ConcatChart:
        """Show new samples' score distance and orthogonal distance (T² and Q), with their limits.

        A third panel shows small lasting shifts, by a moving average (EWMA) of each feature.
        A sample that is over a limit, or that ``report.apply`` rejects, is an alarm, and is
        labelled with its leading feature.

        Parameters
        ----------
        new, by, given
            As for ``report.apply``. The fitted data is not needed.
        level : float, default 0.99
            The chance that an honest sample stays under each limit, as in ``report.pca.limits``.
        """
        check_level(level)
        return finished(control_chart(NewSamples.of(self._result, new, by, given), level))

    def _new(self, data: Any, by: Any, given: Any) -> NewSamples | None:
        if data is None and not (by is None and given is None):
            raise TypeError("by= and given= describe new samples. Pass those as data=.")
        return None if data is None else NewSamples.of(self._result, data, by, given)

    def _panels(self, color: Any) -> SamplePanels:
        return SamplePanels(self._result, None if color is None else self._colouring(color))

    def _colouring(self, color: Any) -> Colouring:
        result, layout = self._result, self._result.layout
        if np.ndim(color):
            if np.size(color) != layout.n_samples:
                raise ValueError(
                    f"color has {np.size(color):,} values, but the report has "
                    f"{layout.n_samples:,} samples. Pass one a sample, or a column's name."
                )
            return colouring.by_labelled(result, color)
        name, extras = text(color), layout.extras
        if name in extras:
            return colouring.by_values(result, extras[name], name)
        own = colouring.OWN.get(name.removeprefix("report."))
        if own and name not in layout.feature_names():
            return own(result)
        others = f" Others are {listing([*colouring.OWN, *extras])}."
        return colouring.by_feature(result, self._source, self._feature("color", color, others))

    def _feature(self, argument: str, name: Any, others: str = "") -> int:
        names = self._result.layout.feature_names()
        labels = [text(name), *(f"{dim}={text(name)}" for dim in self._result.layout.feature_dims)]
        found = [j for j, known in enumerate(names) if known in labels]
        if len(found) > 1:
            raise ValueError(
                f"{argument}={quote(name)} names the features at {listing(found)}. "
                "Pass one of these positions."
            )
        if found:
            return found[0]
        if isinstance(name, Integral) and 0 <= int(name) < len(names):
            return int(name)
        raise ValueError(
            f"{argument}={quote(name)} is unknown. The features are {listing(names)}.{others}"
        )

    def _pair(self, x: int, y: int | None) -> samples.Pair:
        first = self._component("x", x)
        return first, int(first == 0) if y is None else self._component("y", y)

    def _component(self, argument: str, number: int) -> int:
        remedy = " For more components, refit with a larger n_components."
        _check_range(argument, number, 0, len(self._result.pca.components) - 1, remedy)
        return int(number)


def _position(layout: Layout, label: Any, position: int | None) -> int | None:
    if label is not None and position is not None:
        raise ValueError(f"Got both label={label!r} and position={position!r}. Pass only one.")
    if position is None:
        return None if label is None else layout.position(label)
    _check_range("position", position, -layout.n_samples, layout.n_samples - 1, "")
    return int(position) % layout.n_samples


def _check_range(argument: str, value: Any, low: int, high: int, remedy: str) -> None:
    if not (isinstance(value, Integral) and low <= int(value) <= high):
        raise ValueError(
            f"{argument}={value!r} is unknown. Pass a whole number from {low} to {high}.{remedy}"
        )
