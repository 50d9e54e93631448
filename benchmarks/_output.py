"""Write a benchmark's table and chart, and keep the manual's copy of the table current.

A page in docs/ marks the place of the table called NAME with two lines::

    <!-- table NAME -->
    <!-- end NAME -->
"""

import argparse
import os
import platform
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from robust_nb.charts import picture, safe

RESULTS = Path(__file__).parent / "results"
DOCS = Path(__file__).parent.parent / "docs"


def is_quick(description: str | None) -> bool:
    """Read the command line, whose one option is ``--quick``."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="use small sizes; leave docs/ alone")
    return bool(parser.parse_args().quick)


def timed(work: Callable[[], Any], runs: int = 3) -> tuple[float, Any]:
    """Give the median seconds of some runs, and the last result."""
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def publish(
    name: str, table: pd.DataFrame, chart: alt.TopLevelMixin | None, *, page: str, quick: bool
) -> None:
    """Print the table, and write NAME.csv and NAME.png to benchmarks/results/.

    A full run also rewrites the table in ``docs/<page>``. A quick run adds ``_quick`` to the file
    names. The table's index is not written.
    """
    text = markdown(table)
    print(text)
    RESULTS.mkdir(exist_ok=True)
    stem = RESULTS / (f"{name}_quick" if quick else name)
    table.to_csv(stem.with_suffix(".csv"), index=False)
    if chart is not None:
        stem.with_suffix(".png").write_bytes(picture.png(picture.specification(chart))[0])
    if not quick:
        rewrite(DOCS / page, name, f"{text}\n\n{_machine()}")
    print(f"\nWrote {stem}.*" + ("" if quick else f" and docs/{page}"))


def markdown(table: pd.DataFrame) -> str:
    """Lay a table out with three digits a number, and numbers to the right."""
    rules = ["---:" if pd.api.types.is_numeric_dtype(kind) else "---" for kind in table.dtypes]
    rows = [table.columns, rules, *table.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(_cell, row))} |" for row in rows)


def rewrite(page: Path, name: str, text: str) -> None:
    """Replace what stands between a page's two markers for `name`."""
    start, end = f"<!-- table {name} -->", f"<!-- end {name} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"{page} has no place for the table. Add the lines {start} and {end}.")
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", encoding="utf-8")


def _cell(value: object) -> str:
    return safe.number(value) if isinstance(value, float) else str(value).replace("|", r"\|")


def _machine() -> str:
    return (
        f"Measured on {platform.system()} {platform.machine()} with {os.cpu_count()} cores, "
        f"Python {platform.python_version()} and NumPy {np.__version__}."
    )
