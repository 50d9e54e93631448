"""Numbers as people type them."""

import re
from contextlib import suppress
from math import isfinite


def typed_numbers(typed: str) -> list[float]:
    """Give the numbers that a text may stand for. "3,400" is 3400 or 3.4, but "3.400" is 3.4."""
    bare = re.sub(r"[\s'_]", "", typed).replace("\N{MINUS SIGN}", "-")
    forms = [bare]
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", bare):
        forms.append(bare.replace(",", ""))
    if re.fullmatch(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+", bare):
        forms.append(bare.replace(".", "").replace(",", "."))
    found = []
    for form in forms:
        with suppress(ValueError):
            found.append(float(form))
    return [number for number in dict.fromkeys(found) if isfinite(number)]


def typed_number(typed: str, remedy: str) -> float:
    """Read one number, or raise an error that starts with the `remedy`."""
    if not (numbers := typed_numbers(typed)):
        raise ValueError(f"{remedy}, not {typed!r}.")
    return numbers[0]
