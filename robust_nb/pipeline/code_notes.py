"""Sentences on the cells that hold no reading, and advice on the values that may hold none."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from robust_nb._types import Array, Mask
from robust_nb.core.prepare.declared import as_single
from robust_nb.labelled import Layout
from robust_nb.labelled.wording import cell_text, counted, listing, quote
from robust_nb.pipeline.census import Census
from robust_nb.pipeline.declaring import missing_by_feature
from robust_nb.pipeline.judging import Judgement
from robust_nb.pipeline.notes import feature_listing
from robust_nb.results.declarations import plain_missing_values
from robust_nb.results.options import Options
from robust_nb.results.result import Advice

_LISTED = 5


def code_notes(census: Census, judged: Judgement, layout: Layout) -> Iterator[str]:
    """Count the cells that the user ruled out, and those that hold a code."""
    kinds = {
        "with a value named in missing_values": census.declared_missing,
        "outside the valid range": census.out_of_range,
    }
    for kind, counts in kinds.items():
        if counts.any():
            names = feature_listing(layout, np.flatnonzero(counts))
            yield f"Took as missing {counted(counts.sum(), 'cell')} {kind}, in {names}."
    codes, used = judged.reader.preparation.codes, judged.reader.preparation.used
    values = np.unique(codes.values)
    for value in values[:_LISTED]:
        own = codes.values == value
        yield (
            f"Took {cell_text(value)} for a missing-value code in "
            f"{feature_listing(layout, used[codes.columns[own]])}, since it recurs far from the "
            f"other values: {counted(judged.coded[own].sum(), 'cell')}, which count as missing. "
            "If it is a true value, pass missing_values=None."
        )
    if len(values) > _LISTED:
        yield f"Took these for missing-value codes too: {listing(values[_LISTED:].tolist())}."


def code_advice(
    census: Census, judged: Judgement, mean: Array, layout: Layout, options: Options
) -> Iterator[Advice]:
    """Ask about each value that may be a code, starting with those that pull a mean furthest."""
    preparation = judged.reader.preparation
    if not len(doubtful := preparation.doubtful):
        return
    values = preparation.codes.blank(preparation.select(census.sample))
    hits, features = doubtful.hits(values), preparation.used[doubtful.columns]
    seen = ~np.isnan(values[:, doubtful.columns])
    kept, repaired = (rows[census.positions, None] for rows in (judged.kept, judged.repaired))
    counting = seen & kept & ~(hits & repaired)
    now, whole = _share(hits, counting), _share(hits, counting | hits)
    with np.errstate(all="ignore"):
        without = mean[features] + now / (1 - now) * (mean[features] - doubtful.values)
        within = without + whole * (doubtful.values - without)
        pull = np.abs(within - without) / preparation.linear.scale[doubtful.columns]
    order = np.lexsort((features, -np.nan_to_num(pull)))
    scale = census.usable.sum() / len(census.positions)
    for i in order[:_LISTED].tolist():
        shown, name = cell_text(doubtful.values[i]), layout.feature_names([features[i]])[0]
        count = ("about " if scale > 1 else "") + counted(round(scale * hits[:, i].sum()), "cell")
        effect = "Without it the mean would move from {} to {}."
        ends = mean[features[i]], without[i]
        if not now[i]:
            effect = "The mean leaves those cells out, and with them would move from {} to {}."
            ends = mean[features[i]], within[i]
        codes = preparation.codes.values[preparation.codes.columns == doubtful.columns[i]]
        declared = _declaring([doubtful.values[i], *codes], features[i], layout, options)
        call = declared if len(declared) <= _LISTED else {name: declared[name]}
        yield Advice(
            f"{quote(name)} holds {shown} in {count}, apart from its other values, and it may "
            f"stand for no reading. {effect.format(*_told_apart(*ends))} If it is no true value, "
            f"pass missing_values={call!r}.",
            f"Take {shown} in {quote(name)} as missing",
            {"missing_values": declared},
        )
    if len(rest := order[_LISTED:]):
        yield Advice(
            f"Values that may stand for no reading also recur in "
            f"{feature_listing(layout, np.unique(features[rest]))}: "
            f"{listing(np.unique(doubtful.values[rest]).tolist())}. A list in missing_values= "
            "holds for all features."
        )


def _share(hits: Mask, among: Mask) -> Array:
    return np.asarray((hits & among).sum(axis=0) / np.maximum(among.sum(axis=0), 1))


def _told_apart(first: float, second: float) -> list[str]:
    """Write two numbers with digits enough to differ."""
    for digits in range(4, 9):
        texts = [f"{float(f'{value:.{digits}g}'):,.12g}" for value in (first, second)]
        if texts[0] != texts[1]:
            break
    return texts


def _declaring(values: list[float], feature: int, layout: Layout, options: Options) -> Any:
    """Give a ``missing_values`` that adds some values to all that is missing already."""
    earlier, name = options.missing_values, layout.feature_names([feature])[0]
    if not isinstance(earlier, dict):
        earlier = {} if earlier == "auto" else dict.fromkeys(layout.feature_names(), earlier)
    own = missing_by_feature(options, layout).get(feature) or []
    return plain_missing_values(earlier | {name: [*own, *map(_as_typed, values)]})


def _as_typed(value: float) -> float:
    """Shorten a float32's digits, if a declaration finds the cell by the short ones."""
    short = float(cell_text(value))
    return short if value in (short, as_single(np.array(short))) else value
