"""What a fit found, in words for a reader who does not know the method.

The sentences are plain text, which holds the user's names.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.charts.kit import safe
from robust_nb.charts.kit.naming import short_names
from robust_nb.charts.kit.verdicts import (
    LONGEST_NAME,
    bad_cell_counts,
    blamed_features,
    kept_with_bad_cells,
    match,
    matching,
)
from robust_nb.core.mistakes.changes import SWAPPED
from robust_nb.results.episodes import episode_sentences
from robust_nb.results.result import Result

# The smallest changes worth a sentence: of a mean, in standard deviations (half of what is by
# custom a small effect); of a correlation; and of the first component, in degrees.
LEAST_SHIFT = 0.1
LEAST_CORRELATION_CHANGE = 0.1
LEAST_TURN = 15
MOST_NAMED = 3
# Features are named if they hold the worst cell of this share of the rows in question.
MOSTLY = 0.7
# The verb, for one row and for several, that suits a reason which starts in this way.
_VERBS = {
    r"an? (\w+ )?(group|clump)": ("forms", "form"),
    r"(a )?tails? ": ("lies in", "lie in"),
    r"an? ": ("has", "have"),
    r"(grossly|far|too|off) ": ("is", "are"),
    r"dropped ": ("was", "were"),
}


@dataclass(frozen=True)
class Findings:
    """A headline, and sentences with the most important first.

    Attributes
    ----------
    found : tuple of str
        What is wrong with the data, and what was done about it.
    moved : tuple of str
        How that changed the estimates.
    doubtful : bool
        Whether the fit carries a warning.
    """

    headline: str
    found: tuple[str, ...]
    moved: tuple[str, ...]
    doubtful: bool


def findings(result: Result, hidden: Container[str] = ()) -> Findings:
    """Say what was found and how the estimates moved, with no value of the `hidden` columns."""
    moved: tuple[str, ...] = ()
    if result.rejected.any() or kept_with_bad_cells(result).any():
        estimates = "correlations" if result.context else "means and correlations"
        moved = tuple(_moved(result)) or (f"Cleaning barely moves the {estimates}.",)
    return Findings(_headline(result), tuple(_found(result, hidden)), moved, bool(result.warnings))


def _headline(result: Result) -> str:
    total, rejected = result.layout.n_samples, int(result.rejected.sum())
    mended = int(kept_with_bad_cells(result).sum())
    cells = f"{mended:,} {'has' if mended == 1 else 'have'} bad cells"
    if not rejected:
        return f"All {total:,} rows were kept{f', but {cells}' if mended else ''}."
    share = f"{rejected / total:.1%}" if rejected >= 0.001 * total else "under 0.1%"
    more = f", and another {cells}" if mended else ""
    return f"{rejected:,} of {total:,} rows ({share}) {_were(rejected)} rejected{more}."


def _were(count: int) -> str:
    return "was" if count == 1 else "were"


def _found(result: Result, hidden: Container[str]) -> Iterator[str]:
    if result.status == "budget":
        limit = result.options.max_contamination
        yield f"More rows look unusual, but at most {100 * limit:g}% may be rejected."
    if result.status == "stalled":
        yield "The data does not fit the chosen model, so bad rows may remain."
    yield from episode_sentences(result, hidden)
    yield from _groups(result, hidden)
    yield from _cells(result)
    yield from _spared(result, hidden)
    if result.context:
        names = [each.name if each.named else "context" for each in result.context.covariates]
        listed = _joined(safe.abbreviate(dict.fromkeys(names), LONGEST_NAME))
        yield f"Each row was compared with what is usual for its {listed}."
    if result.clusters is not None:
        shares = [f"{weight:.0%}" for weight in result.clusters.weights]
        of = f", with {_joined(shares)} of them" if len(shares) > 1 else ""
        yield f"The kept rows form {safe.count(len(shares), 'cluster')}{of}."


def _groups(result: Result, hidden: Container[str]) -> Iterator[str]:
    """Describe the rejected rows by reason, the commonest first."""
    reasons = np.array([*(str(group.reason) for group in result.groups), ""])[result.group]
    told = [group.reason for group in result.groups if group.stage == "series"]
    untold = result.rejected & ~np.isin(reasons, told)
    counts = Counter(reasons[untold].tolist()).most_common()
    for reason, size in counts[:MOST_NAMED]:
        blamed = _most_blamed(result, reasons == reason)
        where = blamed and f" {'Its' if size == 1 else 'Their'} worst {blamed}."
        numbers = [i for i, group in enumerate(result.groups) if group.reason == reason]
        yield f"{_statement(size, reason)}.{where}{_matches(result, False, numbers, hidden)}"
    if rest := sum(size for _, size in counts[MOST_NAMED:]):
        yield f"{safe.count(rest, 'more row')} {_were(rest)} rejected for other reasons."


def _statement(size: int, reason: str) -> str:
    """Make a sentence of a count of rows and the phrase that gives their reason."""
    rows = safe.count(size, "row")
    for start, (singular, plural) in _VERBS.items():
        if re.match(start, reason):
            if size > 1:
                reason = reason.replace("its row", "the rest of the row")
            return f"{rows} {singular if size == 1 else plural} {reason}"
    return f"{rows} {_were(size)} rejected ({reason})"


def _cells(result: Result) -> Iterator[str]:
    mended = kept_with_bad_cells(result)
    if count := int(bad_cell_counts(result)[mended].sum()):
        blamed = _most_blamed(result, mended)
        where = blamed and f" The worst {blamed}."
        verb = "counts" if count == 1 else "count"
        yield f"In the kept rows, {safe.count(count, 'bad cell')} {verb} as missing.{where}"
    cells = result.blame.cells
    if slips := int(
        np.sum(((cells.change >= 0) | (cells.change == SWAPPED)) & (cells.flagged > 0))
    ):
        yield (
            f"In {safe.count(slips, 'row')}, the worst cell would fit with another decimal point, "
            "sign, unit or column."
        )


def _spared(result: Result, hidden: Container[str]) -> Iterator[str]:
    if not result.spared:
        return
    size, count = sum(group.size for group in result.spared), len(result.spared)
    groups = "a group that stands" if count == 1 else f"{count} groups that stand"
    yield (
        f"{safe.count(size, 'row')} in {groups} apart {_were(size)} kept, since they may be real."
        f"{_matches(result, True, range(count), hidden)}"
    )


def _matches(result: Result, spared: bool, numbers: Sequence[int], hidden: Container[str]) -> str:
    """Say how many rows of each group have the label that the group coincides with."""
    groups = result.spared if spared else result.groups
    levels: Counter[str] = Counter()
    for i in numbers:
        if level := match(groups[i], hidden):
            levels[level] += matching(result, spared, i)
    if list(levels.values()) == [sum(groups[i].size for i in numbers)]:
        return f" All of them have {next(iter(levels))}."
    counts = [f"{count:,} have {level}" for level, count in levels.most_common(MOST_NAMED)]
    return f" Of these, {_joined(counts)}." if counts else ""


def _most_blamed(result: Result, rows: Mask) -> str:
    """Say which few features hold the worst cell of most of these rows, if a few do."""
    size = int(rows.sum())
    top = Counter(blamed_features(result, rows).tolist()).most_common(MOST_NAMED)
    covered = np.cumsum([count for _, count in top])
    enough = covered >= MOSTLY * size
    if not enough.any():
        return ""
    names = _joined(_names(result, [feature for feature, _ in top[: enough.argmax() + 1]]))
    mostly = "mostly " * bool(covered[enough.argmax()] < size)
    return f"{'cell is' if size == 1 else 'cells are'} {mostly}in {names}"


def _moved(result: Result) -> Iterator[str]:
    before, after = result.classical_pca.center, result.mean
    with np.errstate(all="ignore"):
        shift = np.nan_to_num(np.abs(after - before) / _deviations(result))
    # With `by` or `given` the estimates describe residuals, whose shift would mislead.
    if not result.context and (count := int(np.sum(shift > LEAST_SHIFT))):
        j = int(shift.argmax())
        old, new = safe.apart(before[j], after[j])
        unit = safe.shorten(result.layout.feature_units([j])[0])
        others = f", and {safe.count(count - 1, 'other mean')} by less" if count > 1 else ""
        yield (
            f"Cleaning moves the mean of {_names(result, [j])[0]} from {old} to "
            f"{f'{new} {unit}'.rstrip()}{others}."
        )
    pairs = result.correlations
    change = np.nan_to_num(np.abs(pairs.robust - pairs.classical))
    if change.max(initial=0) > LEAST_CORRELATION_CHANGE:
        at = np.unravel_index(change.argmax(), change.shape)
        old, new = (f"{matrix[at]:z.2f}" for matrix in (pairs.classical, pairs.robust))
        names = _names(result, pairs.features[list(at)])
        within = "Within a context, the" if result.context else "The"
        yield f"{within} correlation of {_joined(names)} goes from {old} to {new}."
    if (turn := _turn(result)) > LEAST_TURN:
        yield f"The main direction of variation (PC1) turns by {turn:.0f} degrees."


def _deviations(result: Result) -> Array:
    """Give each feature's standard deviation among the kept rows."""
    preparation, variances = result.model.preparation, result.model.gaussian.column_variances
    return preparation.spread_out(preparation.linear.scale * variances**0.5)


def _turn(result: Result) -> float:
    """Give the angle between the classical and the robust first component."""
    first = [pca.components[:1] for pca in (result.classical_pca, result.pca)]
    if not all(map(len, first)):
        return 0.0
    return float(np.degrees(np.arccos(min(abs(np.nansum(first[0] * first[1])), 1))))


def _names(result: Result, features: object) -> list[str]:
    """Name features. A bare number would not read as a name."""
    names = short_names(result.layout, features, LONGEST_NAME)
    return [f"column {name}" if name.replace(".", "").isdigit() else name for name in names]


def _joined(words: list[str]) -> str:
    *first, last = words
    return f"{('; ' if ',' in ''.join(words) else ', ').join(first)} and {last}" if first else last
