"""The data behind a result, for the questions that the result alone cannot answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_nb._types import Array
from robust_nb.core.gaussian.shapes import as_if_complete
from robust_nb.core.model import Model
from robust_nb.core.thresholds.filter import GROSS_RATIO
from robust_nb.labelled import Table
from robust_nb.results.result import Explanation
from robust_nb.rows import as_rows


@dataclass(frozen=True, eq=False)
class Source:
    """The user's object and its matrix, which a loaded report may lack. Neither is a copy."""

    model: Model
    data: Any = None
    table: Table | None = None

    @property
    def available(self) -> bool:
        """Whether the data is at hand."""
        return self.table is not None

    def require(self, purpose: str) -> Table:
        """Give the table, or say how to supply it."""
        if self.table is None:
            raise ValueError(
                f"{purpose} needs the original data, which a saved report does not hold. "
                "Supply it with RobustReport.load(path, data=...)."
            )
        return self.table

    def column(self, feature: int) -> Array:
        """Read one feature of every sample."""
        return np.asarray(self.require("Reading a column").values[:, feature], dtype=np.float64)

    def explain(self, position: int) -> Explanation:
        """Split one sample's squared distance among its features."""
        rows = as_rows(self.require("Explaining a sample").values[position : position + 1])
        return explain_row(self.model, rows.take(np.array([0]))[0], position)


def explain_row(model: Model, observed: Array, position: int) -> Explanation:
    """Explain a row of the user's matrix. An infinite cell predicts nothing, and is blamed."""
    columns = model.columns
    infinite = np.isinf(observed)
    row = columns(np.where(infinite, np.nan, observed)[None])
    gaps = np.isnan(row)
    gaussian = model.gaussian_of(int(model.panel.weigh(row).each["cluster"][0]))
    view = gaussian.view(row)
    # A gross cell is no guide to the others, so it is predicted like a gap.
    hidden = gaps | (
        np.abs(row - gaussian.mean) > GROSS_RATIO * (1 + gaussian.column_variances**0.5)
    )
    guides = gaussian.fill(np.where(hidden, np.nan, row))
    expected = guides - np.where(hidden, 0.0, gaussian.predict(guides, hidden)[0])
    deviation = (row - expected) / gaussian.predict(view.filled, gaps)[1]
    parts = np.where(gaps, 0.0, gaussian.attribute(view.filled))[0]
    whole = as_if_complete(gaussian.squared_distance(view.filled), view.missing, row.shape[1])
    parts = parts / (parts.sum() or 1.0) * whole

    def over_features(values: Array, if_infinite: Array) -> Array:
        return np.where(
            infinite, if_infinite, columns.spread_out(np.where(gaps[0], np.nan, values))
        )

    return Explanation(
        position=position,
        contribution=over_features(parts, np.abs(observed)),
        observed=observed.copy(),
        expected=columns.spread_out(columns.scaler.restore(expected[0])),
        deviation=over_features(deviation[0], observed),
    )
