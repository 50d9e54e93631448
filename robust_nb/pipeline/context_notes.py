"""Plain sentences on a baseline, on contexts that it does not know, and on the lack of one."""

from collections.abc import Iterator

import numpy as np

from robust_nb._types import Mask
from robust_nb.core.prepare.baseline import Baseline
from robust_nb.core.prepare.baseline.candidates import LEAST_CYCLES, LEVEL_ROWS, WEEK
from robust_nb.core.prepare.baseline.dependence import explained
from robust_nb.core.prepare.preparation import Preparation
from robust_nb.labelled import Layout
from robust_nb.labelled.context import INDEX, UNSEEN, Context, Covariate, choices, context_of
from robust_nb.labelled.wording import counted, listing, quote
from robust_nb.pipeline.grouping import Grouping
from robust_nb.pipeline.notes import feature_listing
from robust_nb.pipeline.preparing import PilotSample
from robust_nb.results.result import Advice

# Below this many rows, a level's own spread is uncertain by over a quarter, and is mostly borrowed.
SMALL_LEVEL = 8
# Dependence that is strong shows in this many rows and features.
TESTED_ROWS, TESTED_FEATURES = 2_000, 100

_LOOSELY = "against the usual baseline, with a spread wide enough for the differences between"


def check_context(context: Context) -> None:
    """Refuse labels that no two samples share."""
    for covariate, column in zip(context.covariates, context.values.T, strict=True):
        if covariate.kind == "level" and len(covariate.levels) == np.sum(~np.isnan(column)):
            raise ValueError(
                f"by names {quote(covariate.name)}, in which no two samples share a level. If it "
                "is a number or a time, pass it as given=."
            )


def context_notes(preparation: Preparation, context: Context, layout: Layout) -> Iterator[str]:
    """Say what the baseline follows, and for which samples it could not be fitted."""
    if (baseline := preparation.baseline) is None:
        return
    yield (
        f"Samples were judged against a baseline for their {_names(context)}; see "
        "report.baseline. The covariance and the PCA describe what it leaves."
    )
    for at, covariate in enumerate(context.covariates):
        column, name = context.values[:, at], quote(covariate.name)
        if covariate.kind == "level":
            yield from _level_notes(baseline, context, at)
        elif covariate.kind == "time":
            yield _time_note(baseline, covariate, at, float(np.nanmax(column) - np.nanmin(column)))
        elif (shaped := baseline.shaped_by(at)).any():
            yield f"These depend on {name}: {feature_listing(layout, preparation.used[shaped])}."
        else:
            yield f"No feature's centre was found to depend on {name}."
    yield from _missing_notes(context, layout)


def new_context_notes(baseline: Baseline, context: Context, layout: Layout) -> Iterator[str]:
    """Describe the new samples whose context is missing, unseen or beyond the fitted range."""
    beyond = baseline.extrapolates(context.values)
    for at, covariate in enumerate(context.covariates):
        column, name = context.values[:, at], quote(covariate.name)
        if covariate.kind == "level":
            unknown = (column == UNSEEN) | (~np.isnan(column) & ~baseline.knows(context.values, at))
            if unknown.any():
                found = _samples(unknown, layout)
                if covariate.name in layout.sample_keys:
                    found += f", {listing(layout.sample_values(covariate.name)[unknown].unique())},"
                yield (
                    f"The level of {name} in {found} is new: the fit saw it once or never. Such "
                    f"samples are judged {_LOOSELY} levels."
                )
        elif beyond[:, at].any():
            low, high = map(quote, covariate.decode(baseline.range_of(at)))
            yield (
                f"The baseline extrapolates for {_samples(beyond[:, at], layout)}, where {name} "
                f"is outside the fitted range of {low} to {high}. A steady trend goes "
                "on in a straight line, and the spread grows with the doubt."
            )
    yield from _missing_notes(context, layout)


def _names(context: Context) -> str:
    return " and ".join(
        quote(each.name) if each.named or each.name != each.argument else f"{each.name}= value"
        for each in context.covariates
    )


def _samples(marked: Mask, layout: Layout) -> str:
    first = layout.sample_names([int(marked.argmax())])[0]
    return f"{counted(int(marked.sum()), 'sample')} (first {first!r})"


def _missing_notes(context: Context, layout: Layout) -> Iterator[str]:
    for covariate, column in zip(context.covariates, context.values.T, strict=True):
        if (missing := np.isnan(column)).any():
            yield (
                f"{quote(covariate.name)} is missing in {_samples(missing, layout)}. Such samples "
                f"are judged {_LOOSELY} its values."
            )


def _level_notes(baseline: Baseline, context: Context, at: int) -> Iterator[str]:
    covariate, column = context.covariates[at], context.values[:, at]
    labelled = ~np.isnan(column)
    sizes = np.bincount(column[labelled].astype(np.intp), minlength=len(covariate.levels))
    unknown = np.zeros(len(sizes), dtype=bool)
    unknown[column[labelled & ~baseline.knows(context.values, at)].astype(np.intp)] = True
    loosely = f"judged {_LOOSELY} levels"
    for which, what in (
        (sizes < LEVEL_ROWS, f"with only one sample are {loosely}"),
        (unknown & (sizes >= LEVEL_ROWS), f"with too few samples in the fit are {loosely}"),
        (
            ~unknown & (sizes < SMALL_LEVEL),
            f"with under {SMALL_LEVEL} samples borrow from the rest",
        ),
    ):
        if which.any():
            levels = listing([covariate.levels[i] for i in np.flatnonzero(which)])
            yield f"Levels of {quote(covariate.name)} {what}: {levels}."


def _time_note(baseline: Baseline, covariate: Covariate, at: int, days: float) -> str:
    periods = {"a trend": 0, "a daily cycle": 1, "a weekly cycle": WEEK}
    found = []
    for what, period in (periods | {"a yearly cycle": covariate.year}).items():
        if count := int(np.count_nonzero(baseline.shaped_by(at, period))):
            everywhere = count == len(baseline.unit)
            found.append(what if everywhere else f"{what} in {counted(count, 'feature')}")
    *others, last = found or ["no trend and no daily, weekly or yearly cycle"]
    sentence = (
        f"Along {quote(covariate.name)}, found {', '.join(others)}{' and ' * bool(others)}{last}."
    )
    if covariate.year / 2 < days < LEAST_CYCLES * covariate.year:
        sentence += " A yearly cycle needs two years of data, so any seasons count as trend."
    if covariate.zone:
        sentence += f" Times were read on the clock of {covariate.zone}."
    return sentence


def context_advice(
    sample: PilotSample, groupings: list[Grouping], layout: Layout
) -> Iterator[Advice]:
    """Name the time, and the set-aside column, on which a fit without context depends most."""
    rows, positions = sample.rows.working[:TESTED_ROWS], sample.positions[:TESTED_ROWS]
    rows = rows[:, :: -(-rows.shape[1] // TESTED_FEATURES)]
    best: dict[str, tuple[float, str]] = {}
    offered = choices(layout)
    for name, kind in offered.items():
        share = _explained(rows, context_of(layout, name, kind, positions))
        argument = "by" if kind == "level" else "given"
        if share > best.get(argument, (0.0, ""))[0]:
            best[argument] = share, name
    for argument, (share, name) in best.items():
        cause = f"{quote(name)} explains {share:.0%} of the variance in some features."
        yield refit_advice(cause, argument, name, layout)
    matched = [group.match[0] for each in groupings for group in each.groups if group.match]
    if matched and "by" not in best and offered.get(matched[0]) == "level":
        yield refit_advice(
            f"A group matches a level of {quote(matched[0])}.", "by", matched[0], layout
        )


def _explained(rows: np.ndarray, context: Context) -> float:
    [covariate] = context.covariates
    return explained(rows, context.values[:, 0], covariate.kind, covariate.year)


def refit_advice(
    cause: str, argument: str, name: str, layout: Layout, why: str = "If that is as it should be,"
) -> Advice:
    """Give the call that judges samples in a context, after its `cause` and `why` to make it."""
    if layout.sample_dims == (name,) == ("sample",):
        name, cause = INDEX, cause.replace("'sample'", "The index")
    return Advice(
        f"{cause} {why} judge each sample in its context with refit({argument}={name!r}).",
        f"Judge in the context of {name}",
        {argument: name},
    )
