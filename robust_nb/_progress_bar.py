"""The `progress` argument, and the bar that a long fit shows."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from robust_nb.core.progress import Callback, Progress, silent

# Quicker fits feel instant, and a bar would only flicker.
DELAY_SECONDS = 1.0
# The percentage at which each stage starts. Its rounds add up to 20 more.
_DONE_BEFORE = {"read": 0, "mixture": 10, "prune": 20, "filter": 30, "score": 60, "estimate": 75}


@contextmanager
def reporting(progress: Any) -> Iterator[Callback]:
    """Turn the `progress` argument into a callback, and clear any bar afterwards."""
    if callable(progress):
        yield progress
    elif progress is False or progress is None:
        yield silent
    elif progress is True or (isinstance(progress, str) and progress == "auto"):
        with ExitStack() as stack:
            yield _Bar(stack)
    else:
        raise ValueError(f'progress={progress!r} is unknown. Pass "auto", False or a function.')


class _Bar:
    """Opens a tqdm bar, a widget in a notebook, once the fit has lasted long enough.

    tqdm's own ``delay`` hides a bar but still builds it. Every quick fit would then leave ten
    widgets behind in a notebook, and take a lock that fixes multiprocessing's start method.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._due = time.monotonic() + DELAY_SECONDS
        self._bar: Any = None

    def __call__(self, progress: Progress) -> None:
        if self._bar is None:
            if time.monotonic() < self._due:
                return
            self._open()
        done = _DONE_BEFORE.get(progress.stage, 0) + 20 * progress.round / (progress.round + 2)
        self._bar.n = max(self._bar.n, done)
        self._bar.set_description_str(f"RobustReport: {progress.stage}")

    def _open(self) -> None:
        from tqdm.auto import tqdm

        # disable=None draws nothing on a stream that is no terminal, such as a log file.
        bar = tqdm(total=100, leave=False, bar_format="{desc} {bar} {elapsed}", disable=None)
        self._bar = self._stack.enter_context(bar)
        # A notebook's bar that closes short of its total stays on the screen, in red.
        self._stack.callback(setattr, bar, "n", bar.total)
