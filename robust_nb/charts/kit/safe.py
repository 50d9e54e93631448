"""Users' text and numbers, in forms that Vega draws faithfully.

Field names are always the library's own, since Vega reads dots, brackets and quotes in them as
syntax. Users' names go into data values and titles, through `text`. They never title a tooltip,
where "image" and "title" are commands.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LONGEST_TEXT = 80
# Four digits take no comma, since they may be a year.
GROUPED_FROM = 10_000
# Fewer characters than this would not tell two names apart.
_SHORTEST_REST = 8
# A number smaller than this is taken for the rounding error of a zero.
_SPECK = 1e-12

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
# Places where an invisible character stops text from being read as code.
_SYNTAX = re.compile(
    # Altair's HTML export puts the data in a script element, which these would end.
    r"(?<=<)(?=/(?i:script)|!--)"
    # Vega-Lite pastes titles into expressions without escaping backslashes.
    r"|(?<=\\)"
    # Vega looks names up in objects that inherit these.
    r"|^(?=(constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf"
    r"|propertyIsEnumerable|__\w+__)$)"
)


def shorten(value: object, longest: int = LONGEST_TEXT) -> str:
    """Turn any label into one line of at most `longest` characters, keeping both its ends."""
    line = _CONTROL.sub(" ", str(value))
    tail = longest // 2
    return line if len(line) <= longest else f"{line[: longest - tail - 1]}…{line[-tail:]}"


def abbreviate(labels: Iterable[object], longest: int) -> list[str]:
    """Shorten labels. Those that would then look alike keep the part in which they differ."""
    lines = [_CONTROL.sub(" ", str(label)) for label in labels]
    alike = defaultdict(set)
    for line in lines:
        alike[shorten(line, longest)].add(line)
    names: dict[str, str] = {}
    for name, group in alike.items():
        names |= _differences(group, longest) if len(group) > 1 else dict.fromkeys(group, name)
    return [names[line] for line in lines]


def _differences(lines: set[str], longest: int) -> dict[str, str]:
    """Shorten similar lines to their common start, followed by the words in which they differ."""
    shared, head = commonprefix(list(lines)), longest // 4  # noqa: RUF071  (these are no paths)
    word = re.search(rf"[^\W_]{{0,{head}}}$", shared)
    start = word.start() if word else len(shared)
    room = longest - head - 1
    if start <= head or room < _SHORTEST_REST:
        return {line: shorten(line, longest) for line in lines}
    # An ending that all share tells none apart.
    ending = commonprefix([line[start:][::-1] for line in lines])  # noqa: RUF071
    cut = max(len(ending) - len(re.split(r"[\W_]", ending)[-1]), 0)
    rests = [line[start:] for line in lines]
    if cut > 1 and max(map(len, rests)) > room:
        rests = [f"{rest[:-cut]}…" for rest in rests]
    rests = abbreviate(rests, room)
    return {line: f"{shared[:head]}…{rest}" for line, rest in zip(lines, rests, strict=True)}


def text(value: object, longest: int = LONGEST_TEXT) -> str:
    """Shorten a label, and make sure that a chart takes it for text."""
    return _SYNTAX.sub("\N{WORD JOINER}", shorten(value, longest))


def distinct(labels: Iterable[object], longest: int = LONGEST_TEXT) -> list[str]:
    """Abbreviate labels as `text`, and number repeats, which would share a place on an axis."""
    seen: Counter[str] = Counter()
    names = []
    for name in map(text, abbreviate(labels, longest)):
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def with_unit(name: object, unit: object) -> str:
    """Title an axis."""
    return f"{text(name)} [{text(unit)}]" if unit else text(name)


def number(value: float, digits: int = 3) -> str:
    """Write a number for a reader: few digits, and no exponent where it is easy to avoid."""
    if np.isnan(value):
        return "\N{EN DASH}"
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:{_grouping(value)}.0f}"
    return f"{value:.{digits}g}"


def reading(value: float) -> str:
    """Write a cell as it stands in the data. Seven digits show a float32 as it was typed."""
    if np.isnan(value):
        return "\N{EN DASH}"
    return f"{value:,.0f}" if 1e7 <= abs(value) < 1e15 else f"{value:{_grouping(value)}.7g}"


def _grouping(value: float) -> str:
    return "," if abs(value) >= GROUPED_FROM else ""


def apart(first: float, second: float) -> tuple[str, str]:
    """Write two numbers with the fewest digits, from three on, that show how they differ."""
    with np.errstate(all="ignore"):
        shared = np.log10(np.abs(np.float64(first) / (np.float64(first) - second)))
    digits = int(np.clip(np.ceil(shared) + 1, 3, 15)) if np.isfinite(shared) else 3
    # A computed zero comes out as a rounding error such as 2e-15.
    speck = min(_SPECK, _SPECK * max(abs(first), abs(second)))
    first, second = (0.0 if abs(value) < speck else value for value in (first, second))
    return number(first, digits), number(second, digits)


def count(n: int, noun: str) -> str:
    """Write "1 row" or "1,200 rows"."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def cells(values: ArrayLike, digits: int = 6) -> list[Any]:
    """List values for JSON. Floats keep `digits` digits; NaN and infinities become null."""
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return list(array.tolist())
    finite = np.isfinite(array).tolist()
    pairs = zip(array.tolist(), finite, strict=True)
    return [float(f"{value:.{digits}g}") if ok else None for value, ok in pairs]


def table(**columns: ArrayLike | list[Any]) -> dict[str, Any]:
    """Make a chart's data from columns of one length.

    Unlike a DataFrame it needs no change to Altair's global row limit. Encodings must state
    their types. Lists are taken as they are, so pass one to keep every digit.
    """
    lists = [c if isinstance(c, list) else cells(c) for c in columns.values()]
    return {"values": [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]}
