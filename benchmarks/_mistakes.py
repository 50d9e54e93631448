"""Known damage to plant in real tables, for the benchmark and for the tests."""

from collections.abc import Callable

import numpy as np
import pandas as pd

# A numeric column with fewer different values may be a code or a rating, and is not damaged.
FEWEST_VALUES = 20
# Pounds a kilogram, centimetres an inch, feet a metre.
UNITS = (2.2046, 2.54, 3.281)


def measurements(table: pd.DataFrame) -> pd.DataFrame:
    """Give the columns that may be damaged."""
    numbers = table.select_dtypes("number")
    return numbers.loc[:, numbers.nunique() >= FEWEST_VALUES]


def filled(numbers: pd.DataFrame) -> np.ndarray:
    """Put each column's median in its gaps."""
    return numbers.fillna(numbers.median()).to_numpy(float)


def with_group(numbers: pd.DataFrame, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Move 8% of the rows into a tight group, seven of the columns' deviations out."""
    x = filled(numbers)
    planted = rng.permutation(len(x)) < round(0.08 * len(x))
    direction, centre = rng.normal(size=x.shape[1]), x.mean(axis=0)
    shift = 7 * x.std(axis=0) * direction / np.linalg.norm(direction)
    moved = centre + shift + 0.3 * (x - centre)
    return np.where(planted[:, None], moved, numbers.to_numpy(float)), planted


def _borrowed(value: float, column: np.ndarray, rng: np.random.Generator) -> float:
    """Take the value of a row that ranks about half the column away."""
    rank = np.mean(column < value) + rng.uniform(0.35, 0.65)
    return float(np.quantile(column, rank % 1, method="nearest"))


MISTAKES: dict[str, Callable[[float, np.ndarray, np.random.Generator], float]] = {
    "slip": lambda value, _, rng: value * rng.choice([0.1, 10]),
    "unit": lambda value, _, rng: value * rng.choice(UNITS) ** rng.choice([-1, 1]),
    "borrowed": _borrowed,
}


def with_mistakes(
    numbers: pd.DataFrame, rng: np.random.Generator, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """Make one of the `MISTAKES` in one cell of 5% of the rows. Also marks those cells."""
    truth = numbers.to_numpy(float)
    x, usable = truth.copy(), np.isfinite(truth) & (truth != 0)
    for row in rng.choice(np.flatnonzero(usable.any(axis=1)), round(0.05 * len(x)), replace=False):
        j = rng.choice(np.flatnonzero(usable[row]))
        x[row, j] = MISTAKES[kind](truth[row, j], truth[np.isfinite(truth[:, j]), j], rng)
    return x, usable & (x != truth)
