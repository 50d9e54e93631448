"""Write api.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import robust_nb as rn

PAGE = Path(__file__).with_name("api.md")
# Users get these from a report, and never build them.
PARTS = {
    "report.pca": rn.PcaResult,
    "report.mixture": rn.MixtureResult,
    "report.plot": rn.Plots,
    "dashboard": rn.Dashboard,
}


def signature(function: Any) -> str:
    """Give a signature without annotations, which the docstring states in words."""
    parameters = [
        p.replace(annotation=p.empty, default=None if type(p.default) is object else p.default)
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls")
    ]
    return str(inspect.Signature(parameters))


def docstring(thing: Any) -> str:
    """Give the prose as it is, and the numpydoc sections as preformatted text."""
    text = inspect.cleandoc(thing.__doc__ or "").replace("``", "`")
    prose, *sections = re.split(r"\n\n(?=[A-Z][\w ]+\n-{3,}\n)", text, maxsplit=1)
    return "\n\n".join([prose, *(f"```text\n{section}\n```" for section in sections)])


def members(name: str, kind: type) -> Iterator[str]:
    """Describe the methods and properties that the package itself gives a class."""
    ours = [base for base in kind.__mro__[::-1] if base.__module__.startswith("robust_nb")]
    for key, value in {k: v for base in ours for k, v in vars(base).items()}.items():
        value = getattr(value, "__func__", value)
        if key.startswith(("_", "set_")):
            continue
        if inspect.isfunction(value):
            yield f"#### `{name}.{key}{signature(value)}`\n\n{docstring(value)}"
        elif isinstance(value, property | cached_property):
            yield f"#### `{name}.{key}`\n\n{docstring(value)}"


def entries(module: Any, prefix: str) -> Iterator[str]:
    """Describe a module's public functions and classes."""
    for name in module.__all__:
        thing = getattr(module, name)
        if thing in PARTS.values():
            continue
        if inspect.isfunction(thing) or inspect.isclass(thing):
            error = inspect.isclass(thing) and issubclass(thing, Exception)
            yield f"### `{prefix}.{name}{'' if error else signature(thing)}`\n\n{docstring(thing)}"
        if inspect.isclass(thing):
            yield from members(name, thing)


def page() -> str:
    """Give the whole reference."""
    parts = ["# API reference", "Made from the docstrings by `python docs/make_api.py`."]
    parts += ["## `import robust_nb as rn`", *entries(rn, "rn"), "## Parts of a report"]
    for name, kind in PARTS.items():
        parts += [
            f"### `{name}`, an `rn.{kind.__name__}`\n\n{docstring(kind)}",
            *members(name, kind),
        ]
    for name in ("estimators", "mixtures", "baselines", "datasets"):
        module = getattr(rn, name)
        parts += [f"## `rn.{name}`\n\n{docstring(module)}", *entries(module, f"rn.{name}")]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
