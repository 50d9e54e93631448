"""Every estimator on one sample whose truth is known."""

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from robust_nb import baselines
from robust_nb._support import RobustWarning
from robust_nb._types import Array
from robust_nb.datasets import Sample
from robust_nb.filters import filter_covariance, filter_mean
from robust_nb.report import RobustReport
from robust_nb.results.options import Options, check_choice, check_share, seed_of

if TYPE_CHECKING:
    import altair as alt

# Methods that need a share of bad rows are told this one when none was planted.
LEAST_EPS = 0.01
# Rows and features past which a rival takes more than a few seconds, and runs only if named.
SLOW_BEYOND = {
    "lrv_covariance": (20_000, 50),
    "ransac_covariance": (np.inf, 150),
}

Method = Callable[[Array], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The errors and times of several estimators on one sample.

    Attributes
    ----------
    table : DataFrame
        One row a method. A method that estimates only the mean has NaN in the two columns that
        need a covariance.

        - ``kind``: ``"oracle"``, ``"rival"``, ``"filter"`` or ``"extra"``.
        - ``mean_error``, ``covariance_error``, ``total_variation``: see `datasets.Sample`.
        - ``mean_total_variation``: the total variation when the true covariance is given.
        - ``seconds``: the wall time of one run.
    left_out : dict of str
        Why each of the other methods did not run.
    notes : dict of str
        What methods said of their own result: that it is approximate, or a warning.
    caption : str
        The sample's size, and the eps that methods were told.
    """

    table: pd.DataFrame
    left_out: dict[str, str]
    notes: dict[str, str]
    caption: str

    def plot(self) -> "alt.HConcatChart":
        """Draw the errors and the times side by side, as an Altair chart."""
        from robust_nb.charts.comparison import comparison

        return comparison(self.table, self.caption, list(self.left_out))

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:.3g}".format, na_rep="")
        return "\n".join([self.caption, table, *self._remarks()])

    def _repr_html_(self) -> str:
        table = self.table.to_html(float_format="{:.3g}".format, na_rep="", border=0)
        remarks = "".join(f"<li>{escape(remark)}</li>" for remark in self._remarks())
        return f"<p>{escape(self.caption)}</p>{table}<ul>{remarks}</ul>"

    def _remarks(self) -> list[str]:
        left_out = [f"{name} was left out. {why}" for name, why in self.left_out.items()]
        return left_out + [f"{name}: {note}" for name, note in self.notes.items()]


def compare(
    sample: Sample,
    methods: Iterable[str] | None = None,
    *,
    extra: Mapping[str, Method] | None = None,
    eps: float | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Measure the filters and their rivals against a sample's known truth.

    The first row is always the oracle: the mean and covariance of the rows that were not planted.

    Parameters
    ----------
    sample : datasets.Sample
        From `datasets.draw`.
    methods : list of str, optional
        Names of functions in `baselines`, or ``"filter_mean"``, ``"filter_mean (bounded)"``,
        ``"filter_covariance"``, ``"RobustReport"`` and ``"RobustReport (gaussian)"``.
        By default, all that take no more than seconds at this size. None is told the true scale.
    extra : dict of callable, optional
        Your own methods by name. Each takes a read-only array of the data, and returns a mean or
        a tuple ``(mean, covariance)``.
    eps : float, optional
        The share of bad rows that methods are told; by default the true one, or 0.01 if that is
        more. `RobustReport` keeps its default budget unless that is under ``1.25 * eps``.
    random_state : int or None, default 0

    Returns
    -------
    Comparison
        With `table`, `left_out` and ``plot()``.
    """
    if not isinstance(sample, Sample):
        raise TypeError(
            f"sample has type {type(sample).__name__}, which carries no true mean and covariance "
            "to measure against. Pass the result of rn.datasets.draw, or build an "
            "rn.datasets.Sample(data, planted, mean, covariance)."
        )
    eps = float(np.clip(sample.planted.mean(), LEAST_EPS, 0.49)) if eps is None else eps
    check_share("eps", eps)
    chosen, left_out = _choose(_catalogue(eps, seed_of(random_state)), methods, sample.data.shape)
    kinds = {name: "rival" if name in baselines.METHODS else "filter" for name in chosen}
    baselines.sample_mean(np.eye(2))  # Keeps xarray's late imports out of the first timing.
    rows, notes = {"oracle": _row(sample, "oracle", *sample.oracle, np.nan)}, {}
    for name, method in (chosen | _checked_extra(extra, chosen)).items():
        try:
            rows[name], notes[name] = _measure(sample, kinds.get(name, "extra"), method)
        except ValueError as refusal:
            if name not in kinds:
                raise
            left_out[name] = str(refusal)
    n, d = sample.data.shape
    return Comparison(
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("method"),
        left_out,
        {name: note for name, note in notes.items() if note},
        f"{n:,} rows, {d:,} features, {sample.planted.sum():,} planted; eps = {eps:.3g}",
    )


def _catalogue(eps: float, seed: int) -> dict[str, Method]:
    budget = min(max(Options.max_contamination, 1.25 * eps), 0.49)
    # Checked here, so that a bad seed is not mistaken for each method's refusal of the data.
    report = partial(RobustReport, max_contamination=budget, random_state=seed, progress=False)
    told: dict[str, Callable[..., Any]] = {
        **baselines.METHODS,
        "filter_mean": filter_mean,
        "filter_mean (bounded)": partial(filter_mean, model="bounded"),
        "filter_covariance": filter_covariance,
    }
    return {
        **{name: partial(method, eps=eps, random_state=seed) for name, method in told.items()},
        "RobustReport": report,
        "RobustReport (gaussian)": partial(report, model="gaussian"),
    }


def _choose(
    catalogue: dict[str, Method], names: Iterable[str] | None, shape: tuple[int, ...]
) -> tuple[dict[str, Method], dict[str, str]]:
    """Give the methods to run, and the reasons for skipping the rest."""
    if names is None:
        slow = {
            name: f"It is slow at this size; pass methods=[{name!r}] to try it anyway."
            for name, limits in SLOW_BEYOND.items()
            if np.greater(shape, limits).any()
        }
        return {name: method for name, method in catalogue.items() if name not in slow}, slow
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        check_choice("methods", name, tuple(catalogue))
    return {name: catalogue[name] for name in names}, {}


def _checked_extra(extra: Mapping[str, Method] | None, taken: Iterable[str]) -> dict[str, Method]:
    methods = dict(extra or {})
    for name, method in methods.items():
        if name in ("oracle", *taken) or not callable(method):
            raise ValueError(
                f"extra[{name!r}] must be a function of the data, under a name that no other "
                "method in this comparison has."
            )
    return methods


def _measure(sample: Sample, kind: str, method: Method) -> tuple[dict[str, Any], str]:
    """Run one method. Gives its row of the table, and what it said."""
    data = sample.data.view()
    data.flags.writeable = False
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RobustWarning)
        start = time.perf_counter()
        fit = method(data)
        if kind == "extra":
            mean, covariance = fit if isinstance(fit, tuple) else (fit, None)
        else:
            mean, covariance = fit.mean, getattr(fit, "covariance", None)
        seconds = time.perf_counter() - start
    said = [*(fit.notes if kind == "rival" else ()), *(str(each.message) for each in caught)]
    return _row(sample, kind, mean, covariance, seconds), " ".join(said)


def _row(sample: Sample, kind: str, mean: Any, covariance: Any, seconds: float) -> dict[str, Any]:
    return {
        "kind": kind,
        "mean_error": sample.mean_error(mean),
        "covariance_error": np.nan if covariance is None else sample.covariance_error(covariance),
        "total_variation": (
            np.nan if covariance is None else sample.total_variation(mean, covariance)
        ),
        "mean_total_variation": sample.total_variation(mean),
        "seconds": seconds,
    }
