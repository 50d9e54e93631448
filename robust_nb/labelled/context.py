"""Each sample's context, from ``by=`` and ``given=``, as a matrix of numbers."""

import difflib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from robust_nb._types import Array, Index
from robust_nb.labelled import context_times as times
from robust_nb.labelled.context_arguments import Item, by_name_if_column, items_of, per_sample
from robust_nb.labelled.layout import Layout, Table, read
from robust_nb.labelled.numbers import from_objects
from robust_nb.labelled.reading import misreads
from robust_nb.labelled.reading.arrow import without_arrow
from robust_nb.labelled.wording import free_name, listing, quote, text

Kind = Literal["level", "number", "time"]
# What the samples' own labels are called, whatever other name they have.
INDEX = "index"
# The code of a level that the fit never saw, unlike a missing label's NaN.
UNSEEN = -1.0


@dataclass(frozen=True, eq=False)
class Covariate:
    """One column of the context.

    Attributes
    ----------
    name : str
    kind : {"level", "number", "time"}
        Levels come from ``by``, and the others from ``given``.
    named : bool
        Whether `name` finds it in the data. If not, the user passed its values.
    levels : tuple of str
        The labels, as text, for which the codes 0, 1, ... stand.
    calendar, zone : str
        Of a time, which is coded as days since 1970 on the zone's wall clock.
    """

    name: str
    kind: Kind
    named: bool = True
    levels: tuple[str, ...] = ()
    calendar: str = ""
    zone: str = ""

    @property
    def argument(self) -> str:
        """The argument that it came from."""
        return "by" if self.kind == "level" else "given"

    @property
    def year(self) -> float:
        """The days in a time's year."""
        return times.year_length(self.calendar)

    def encode(self, labels: pd.Index) -> Array:
        """Turn the user's values into numbers, with NaN for missing ones."""
        if labels.isna().all():
            return np.full(len(labels), np.nan)
        if self.kind == "level":
            codes, names = _levels(labels)
            known = pd.Index(self.levels, dtype=object).get_indexer(names)
            return np.append(np.where(known < 0, UNSEEN, known), np.nan)[codes]
        if self.kind == "number" and (numbers := _numbers(labels)) is not None:
            return numbers
        dates = times.as_times(labels)
        if dates is not None and times.clock_of(dates)[0] == self.calendar:
            return times.to_days(times.on_wall_clock(dates, self.zone))
        wanted = {"": "numbers", times.ELAPSED: "durations"}.get(
            self.calendar, f"dates of the {self.calendar} calendar"
        )
        raise ValueError(
            f"{quote(self.name)} was fitted as {wanted}, but now holds "
            f"{quote(misreads.first_non_number(pd.Series(labels)))}. Convert it to {wanted}."
        )

    def decode(self, values: Array) -> pd.Index:
        """Turn numbers back into level names, numbers, or times on the wall clock."""
        if self.kind == "level":
            codes = np.nan_to_num(values, nan=UNSEEN).astype(np.intp)
            return pd.Index(np.array([*self.levels, None], dtype=object)[codes], dtype=object)
        return times.from_days(values, self.calendar) if self.kind == "time" else pd.Index(values)


@dataclass(frozen=True, eq=False)
class Context:
    """The covariates, and their `values` of shape (n_samples, n_covariates). False if none."""

    covariates: tuple[Covariate, ...]
    values: Array

    @classmethod
    def empty(cls, n_samples: int) -> "Context":
        """Make the context of a fit without ``by`` or ``given``."""
        return cls((), np.empty((n_samples, 0)))

    def __bool__(self) -> bool:
        return bool(self.covariates)

    @property
    def columns(self) -> set[str]:
        """The names under which the data may hold it, and which are therefore no features."""
        return _with_stems([covariate.name for covariate in self.covariates if covariate.named])

    @property
    def level_columns(self) -> Index:
        """The positions of the covariates that came from ``by``."""
        return np.flatnonzero([covariate.kind == "level" for covariate in self.covariates])

    def names(self, argument: str) -> list[str]:
        """Name the covariates of ``"by"`` or ``"given"``."""
        return [covariate.name for covariate in self.covariates if covariate.argument == argument]


@dataclass(frozen=True, eq=False)
class _Found:
    name: str
    named: bool
    labels: pd.Index


def read_in_context(
    data: Any,
    sample_dim: Any = None,
    by: Any = None,
    given: Any = None,
    aside: Collection[str] = (),
) -> tuple[Table, Context]:
    """Read the data as `read` does, and its context. Columns named there are not features.

    `by` and `given` may also be the `Context` of an earlier fit to the same samples, whose
    covariates of that argument are then kept. Nor are the columns named in `aside` features.
    """
    arguments = {"by": by, "given": given}
    items = {
        argument: [by_name_if_column(item, data) for item in items_of(argument, value)]
        for argument, value in arguments.items()
        if not isinstance(value, Context)
    }
    kept = [
        (covariate, column)
        for argument, old in arguments.items()
        if isinstance(old, Context)
        for covariate, column in zip(old.covariates, old.values.T, strict=True)
        if covariate.argument == argument
    ]
    names = [item.name for group in items.values() for item in group if item.values is None]
    names += [covariate.name for covariate, _ in kept if covariate.named]
    table = read(data, sample_dim, _with_stems(names) | set(aside))
    for argument, group in items.items():
        for found in _gather(argument, group, table.layout):
            covariate = _describe(argument, found)
            if not found.named:
                covariate = replace(
                    covariate, name=free_name(found.name, [c.name for c, _ in kept])
                )
            kept.append((covariate, covariate.encode(found.labels)))
    if not kept:
        return table, Context.empty(table.layout.n_samples)
    covariates, columns = zip(*sorted(kept, key=lambda pair: pair[0].argument), strict=True)
    return table, Context(covariates, np.column_stack(columns))


def align_in_context(
    layout: Layout,
    fitted: Context,
    new: Any,
    by: Any = None,
    given: Any = None,
    aside: Collection[str] = (),
) -> tuple[Table, Context]:
    """Read new samples as `Layout.align` does, and code their context as the `fitted` one is."""
    items = {"by": items_of("by", by), "given": items_of("given", given)}
    names = [item.name for group in items.values() for item in group if item.values is None]
    features = set(layout.feature_names()) if fitted else set()
    aside = _with_stems(names) | fitted.columns | set(aside)
    table = layout.align(new, aside - features)
    columns: list[Array] = []
    for argument, group in items.items():
        own = [covariate for covariate in fitted.covariates if covariate.argument == argument]
        passed = list(_gather(argument, group, table.layout))
        if passed and len(passed) != len(own):
            raise ValueError(
                f"{argument} holds {len(passed)} covariates, but the fit used "
                f"{listing(fitted.names(argument)) or 'none'}. Pass the same ones, or leave it out."
            )
        if sorted(found.name for found in passed) == sorted(fitted.names(argument)):
            passed.sort(key=lambda found: fitted.names(argument).index(found.name))
        labels = [found.labels for found in passed] or [_find_again(c, table.layout) for c in own]
        columns += map(Covariate.encode, own, labels)
    if not columns:
        return table, Context.empty(table.layout.n_samples)
    return table, Context(fitted.covariates, np.column_stack(columns))


def choices(layout: Layout) -> dict[str, Kind]:
    """Give the set-aside columns, coordinates and indexes that could serve as context."""
    found: dict[str, Kind] = {}
    for key in layout.sample_keys:
        labels = layout.sample_values(key)
        # Row numbers, even with some left out, say nothing about a sample.
        numbered = key in layout.sample_dims and labels.dtype.kind in "iu"
        if numbered and key != "sample":
            numbered = labels.is_unique and 0 <= labels.min() <= labels.max() < 2 * len(labels)
        first = labels[:1]
        if numbered or (len(first) and not pd.api.types.is_hashable(first[0])):
            continue
        if times.as_times(labels) is not None:
            found[key] = "time"
        elif labels.dtype.kind != "f" and 1 < len(_levels(labels)[1]) <= len(labels) / 2:
            found[key] = "level"
        elif labels.dtype.kind in "iuf" and labels.nunique() > 1:
            found[key] = "number"
    return found


def context_of(layout: Layout, name: str, kind: Kind, positions: Index) -> Context:
    """Read one of `choices` at some rows. It is all NaN if they have no value."""
    found = _Found(name, True, layout.sample_values(name)[positions])
    if found.labels.isna().all():
        return Context((Covariate(name, kind),), np.full((len(positions), 1), np.nan))
    covariate = _describe("by" if kind == "level" else "given", found)
    return Context((covariate,), covariate.encode(found.labels)[:, None])


def _with_stems(names: list[Any]) -> set[str]:
    return {*names, *(name.rpartition(".")[0] for name in names if "." in name)}


def _gather(argument: str, items: list[Item], layout: Layout) -> Iterator[_Found]:
    """Find the labels of each item."""
    names = [str(item.name) for item in items if item.values is None]
    if len(names) == layout.n_samples > 1 and all(_look_up(n, layout) is None for n in names):
        items = [Item(None, np.array(names, dtype=object))]
    for item in items:
        if item.values is None:
            if (labels := _look_up(str(item.name), layout)) is None:
                raise _unknown(argument, str(item.name), layout)
            yield _Found(str(item.name), True, labels)
            continue
        columns = per_sample(argument, item.values, layout)
        for at, labels in enumerate(columns):
            name = item.name or (argument if len(columns) == 1 else f"{argument}[{at}]")
            yield _recognised(name, labels, layout) or _Found(name, False, labels)


def _recognised(name: str, labels: pd.Index, layout: Layout) -> _Found | None:
    """Name values such as ``data.index`` or ``data.time.dt.month``, to find them in new data."""
    keys = [name, *(f"{key}.{name}" for key in layout.sample_keys)]
    for key in keys + ([INDEX] if times.as_times(labels) is not None else []):
        try:
            own = _look_up(key, layout)
        except ValueError:
            continue
        if own is not None and own.equals(labels):
            return _Found(key, True, labels)
    return None


def _look_up(name: str, layout: Layout) -> pd.Index | None:
    if name in layout.sample_keys:
        return layout.sample_values(name)
    if name == INDEX and layout.sample_index.nlevels == 1:
        return layout.sample_index
    stem, _, part = name.rpartition(".")
    if not stem or (labels := _look_up(stem, layout)) is None:
        return None
    if (dates := times.as_times(labels)) is None:
        raise ValueError(
            f"{quote(name)} asks for a part of a date, but {quote(stem)} holds "
            f"{quote(labels[0])}. Convert it with pandas.to_datetime."
        )
    if (found := times.part_of(times.on_wall_clock(dates, ""), part)) is None:
        raise ValueError(
            f"{quote(name)} asks for {quote(part)}, which is no part of a date. Pass one such as "
            "'year', 'season', 'month', 'dayofweek' or 'hour'."
        )
    return found


def _find_again(covariate: Covariate, layout: Layout) -> pd.Index:
    """Look a fitted covariate up in new samples."""
    labels = _look_up(covariate.name, layout) if covariate.named else None
    # New rows without labels get row numbers under the fitted index's name. Those are no context.
    numbered = isinstance(labels, pd.RangeIndex) and labels.name is None and labels.start == 0
    if labels is None or (numbered and covariate.name in layout.sample_dims):
        remedy = "Add it, or pass" if covariate.named else "The fit got it as an array, so pass"
        raise ValueError(
            f"new lacks {quote(covariate.name)}, the context in which samples are judged. "
            f"{remedy} its values as {covariate.argument}=."
        )
    return labels


def _unknown(argument: str, name: str, layout: Layout) -> ValueError:
    known = layout.sample_keys
    if layout._features.kind == "frame":
        known += layout.feature_names()
    elif layout._features.kind == "dataset":
        known += [text(variable.name) for variable in layout._features.variables]
    folded = {key.strip().casefold(): key for key in known}
    close = difflib.get_close_matches(name.casefold(), folded, 1)
    hint = f"Did you mean {quote(folded[close[0]])}?" if close else f"Choose from {listing(known)}."
    return ValueError(
        f"{argument} names {quote(name)}, which is no column, index or coordinate along the "
        f"samples. {hint} An array with one value a sample also serves."
    )


def _describe(argument: str, found: _Found) -> Covariate:
    name, labels = found.name, found.labels
    if labels.isna().all():
        raise ValueError(f"{argument} names {quote(name)}, which has no values. Leave it out.")
    if argument == "by":
        return Covariate(name, "level", found.named, tuple(dict.fromkeys(_levels(labels)[1])))
    if (dates := times.as_times(labels)) is not None:
        return Covariate(name, "time", found.named, (), *times.clock_of(dates))
    if _numbers(labels) is None:
        raise ValueError(
            f"given takes numbers and times, but {quote(name)} holds "
            f"{quote(misreads.first_non_number(pd.Series(labels)))}. Pass labels as by=, or "
            "convert it with pandas.to_numeric or pandas.to_datetime."
        )
    return Covariate(name, "number", found.named)


def _numbers(labels: pd.Index) -> Array | None:
    """Give floats, with NaN for an infinite one, or None if the labels are not numbers."""
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "biuf":
        numbers = labels.to_numpy(dtype=np.float64)
    elif (numbers := from_objects(labels.to_numpy(dtype=object))) is None:
        return None
    return np.where(np.isinf(numbers), np.nan, numbers)


def _levels(labels: pd.Index) -> tuple[np.ndarray, list[str]]:
    """Give each row's code, -1 if it has no label, and the sorted levels as text.

    As text, a level is the same whether a gap has made floats of its column or not.
    """
    labels = without_arrow(labels)
    try:
        codes, levels = labels.factorize(sort=True)
    except TypeError:
        codes, levels = labels.map(text, na_action="ignore").factorize(sort=True)
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in levels)
    return codes, [text(level) for level in whole]
