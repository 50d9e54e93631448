"""The page that ``report.to_html`` writes."""

from robust_nb.charts.page.document import page_html

__all__ = ["page_html"]
