"""The buttons that answer "what now?": the fit's own advice, and what there is to review."""

from collections.abc import Callable
from functools import partial
from typing import Any

import anywidget
import traitlets

from robust_nb.charts.display.script import asset
from robust_nb.charts.kit import safe
from robust_nb.dashboard.review.decisions import Review
from robust_nb.dashboard.tabs.views import CHANGES, GROUPS
from robust_nb.results.result import Advice

REVIEW_CHANGES = "See what a repair proposes. Nothing changes until you accept it."
REVIEW_SPARED = Advice(
    "These rows stand apart, but were kept. Drop a group if you know it to be bad.",
    "Review the spared rows",
)


class AdviceButtons(anywidget.AnyWidget):
    """A button for each advised action.

    Parameters
    ----------
    refit : callable
        Gets the changed options as keywords.
    open_tab : callable
        Gets the name of a tab to turn to.
    guard : callable
        Wraps the handler of the user's actions.
    """

    _esm = asset(__package__, "advice.js")
    offers = traitlets.List[dict[str, str]]().tag(sync=True)

    def __init__(
        self, refit: Callable[..., None], open_tab: Callable[[str], None], guard: Callable[..., Any]
    ) -> None:
        super().__init__()
        self._refit, self._open_tab = refit, open_tab
        self._follow: dict[str, Callable[[], None]] = {}
        self.on_msg(guard(self._receive))

    def _receive(self, _: Any, message: dict[str, str], buffers: Any) -> None:
        if follow := self._follow.get(message["label"]):
            follow()

    def load(self, review: Review) -> None:
        """Show the advice on a result, and count the changes that are still open."""
        result, editable = review.source.result, review.source.available
        offered = [
            (a, partial(self._refit, **a.changes)) for a in result.advice if a.label and editable
        ]
        if label := _review_label(review):
            offered.append((Advice(REVIEW_CHANGES, label), partial(self._open_tab, CHANGES)))
        if result.spared:
            offered.append((REVIEW_SPARED, partial(self._open_tab, GROUPS)))
        # Advice on `by` or `given` comes first, as it may explain the other findings. Advice on
        # `scale` comes last, as it changes no verdict.
        offered.sort(key=lambda o: ("scale" in o[0].changes, not {"by", "given"} & {*o[0].changes}))
        self._follow = {advice.label: follow for advice, follow in offered}
        self.offers = [{"label": a.label, "sentence": a.sentence} for a, _ in offered]


def with_pending_codes(changes: dict[str, Any], pending: dict[str, Any]) -> dict[str, Any]:
    """Merge a running refit's `missing_values` into advised `changes`, which predate that refit."""
    earlier, codes = (options.get("missing_values") for options in (pending, changes))
    if not (isinstance(earlier, dict) and isinstance(codes, dict)):
        return changes
    both = {
        name: earlier[name] + values
        for name, values in codes.items()
        if isinstance(values, list) and isinstance(earlier.get(name), list)
    }
    return changes | {"missing_values": earlier | codes | both}


def _review_label(review: Review) -> str:
    if not review.proposals.quick:
        return "Review the proposed changes"
    try:
        count = len(review.find(None))
    except (ValueError, OSError):
        # The table of rows says why the data cannot be read.
        return ""
    return f"Review {safe.count(count, 'proposed change')}" if count else ""
