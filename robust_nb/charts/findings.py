"""What a fit found, in words for a reader who does not know the method.

The sentences are plain text. They hold names of features, but no value of a set-aside column.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robust_nb._types import Array
from robust_nb.charts import safe
from robust_nb.charts.naming import short_names
from robust_nb.results.result import Result

# The smallest changes worth a sentence: of a mean, in standard deviations (half of what is by
# custom a small effect); of a correlation; and of the first component, in degrees.
LEAST_SHIFT = 0.1
LEAST_CORRELATION_CHANGE = 0.1
LEAST_TURN = 15
MOST_NAMED = 3
LONGEST_NAME = 40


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


def findings(result: Result) -> Findings:
    """Say what was found and how the estimates moved."""
    moved = tuple(_moved(result))
    if result.rejected.any() and not moved:
        moved = ("Leaving them out barely moves the means and correlations.",)
    return Findings(_headline(result), tuple(_found(result)), moved, bool(result.warnings))


def _headline(result: Result) -> str:
    total, rejected = result.layout.n_samples, int(result.rejected.sum())
    if not rejected:
        return f"All {total:,} rows were kept."
    share = f"{rejected / total:.1%}" if rejected >= 0.001 * total else "under 0.1%"
    return f"{rejected:,} of {total:,} rows ({share}) {_were(rejected)} rejected."


def _were(count: int) -> str:
    return "was" if count == 1 else "were"


def _found(result: Result) -> Iterator[str]:
    if result.status == "budget":
        limit = result.options.max_contamination
        yield f"More rows look unusual, but at most {100 * limit:g}% may be rejected."
    if result.status == "stalled":
        yield "The data does not fit the chosen model, so bad rows may remain."
    yield from _groups(result)
    if result.clusters is not None:
        shares = [f"{weight:.0%}" for weight in result.clusters.weights]
        of = f", with {_joined(shares)} of them" if len(shares) > 1 else ""
        yield f"The kept rows form {safe.count(len(shares), 'cluster')}{of}."


def _groups(result: Result) -> Iterator[str]:
    """Describe the largest groups, merging those with one reason."""
    by_reason: dict[str, list[int]] = {}
    for i in np.argsort([-group.size for group in result.groups], kind="stable"):
        by_reason.setdefault(result.groups[i].reason, []).append(i)
    for reason, members in list(by_reason.items())[:MOST_NAMED]:
        size = sum(result.groups[i].size for i in members)
        times = f" in {len(members)} groups" if len(members) > 1 else ""
        names = _names(result, result.groups[members[0]].features[:MOST_NAMED])
        where = f", most of all in {_joined(names)}" if names else ""
        yield f"{safe.count(size, 'row')}{times}: {reason}{where}."


def _moved(result: Result) -> Iterator[str]:
    if not result.rejected.any():
        return
    before, after = result.classical_pca.center, result.mean
    with np.errstate(all="ignore"):
        shift = np.nan_to_num(np.abs(after - before) / _deviations(result))
    if count := int(np.sum(shift > LEAST_SHIFT)):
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
        yield f"The correlation of {_joined(names)} goes from {old} to {new}."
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
