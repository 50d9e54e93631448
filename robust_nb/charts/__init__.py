"""Altair charts and HTML views of a result. They read it, and compute no statistics."""

from robust_nb.charts.kit import safe, style

__all__ = ["safe", "style"]
