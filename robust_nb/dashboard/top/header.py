"""The top of the dashboard: what was found, how the estimates moved, and what to do next."""

from html import escape

import ipywidgets as widgets

from robust_nb.charts.kit import safe
from robust_nb.charts.kit.findings import findings
from robust_nb.dashboard.kit import parts
from robust_nb.dashboard.top.advice import AdviceButtons
from robust_nb.results.result import Result


class Header:
    """The findings in plain words, the `advice`, and the notes folded away."""

    def __init__(self, advice: AdviceButtons) -> None:
        self._words, self._notes, self.advice = parts.markup(), parts.markup(), advice
        self.widget = widgets.VBox([self._words, parts.bar(advice, self._notes, look="rn-next")])

    def load(self, result: Result) -> None:
        """Show another result."""
        said = findings(result)
        self._words.value = (
            parts.paragraph(said.headline, "rn-headline")
            + parts.paragraph(" ".join(said.found), "rn-found")
            + parts.paragraph(" ".join(said.moved), "rn-moved")
        )
        self._notes.value = _notes_html(result)


def _notes_html(result: Result) -> str:
    """Fold the notes away, warnings first, under a line that counts both."""
    notes = [note for note in result.notes if note not in result.warnings]
    counts = [safe.count(len(notes), "note")] if notes else []
    if result.warnings:
        counts.insert(0, f'<b class="rn-warning">{safe.count(len(result.warnings), "warning")}</b>')
    items = "".join(f"<li>{escape(text)}</li>" for text in [*result.warnings, *notes])
    return items and f"<details><summary>{' and '.join(counts)}</summary><ul>{items}</ul></details>"
