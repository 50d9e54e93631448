"""Refits in a background thread, so that the notebook can show progress and hear Cancel."""

import contextvars
import threading
from collections.abc import Callable
from typing import Any

from robust_nb.core.progress import Callback, Progress


class _Cancelled(Exception):
    """Ends a fit that is no longer wanted, from within its progress callback."""


class Refitter:
    """Runs the latest request, and abandons earlier ones.

    Callbacks are called only for the latest request, with `lock` held.
    """

    def __init__(
        self,
        refit: Callable[..., Any],
        lock: Any,
        *,
        on_progress: Callback,
        on_report: Callable[[Any], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._refit, self._lock = refit, lock
        self._on_progress, self._on_report, self._on_error = on_progress, on_report, on_error
        self._wanted: threading.Thread | None = None
        self._requests: list[dict[str, Any]] = []

    @property
    def busy(self) -> bool:
        """Whether a refit is running."""
        return self._wanted is not None

    @property
    def pending(self) -> dict[str, Any]:
        """The options of the running refit. Requests add up, so that two quick clicks count."""
        return {name: value for request in self._requests for name, value in request.items()}

    def start(self, report: Any, options: dict[str, Any]) -> None:
        """Refit `report` with `options` and those still pending."""
        self._requests.append(options)
        # ipykernel 7.0 finds the notebook through context variables, which a bare thread lacks.
        job = (self._run, report, self.pending)
        self._wanted = threading.Thread(
            target=contextvars.copy_context().run, args=job, daemon=True
        )
        self._wanted.start()

    def withdraw(self, report: Any) -> None:
        """Take back the latest request, and go on with any before it."""
        self._requests.pop()
        if self._requests:
            self.start(report, self._requests.pop())
        else:
            self.cancel()

    def cancel(self) -> None:
        """Abandon the running refit. Its thread ends at its next step."""
        self._wanted, self._requests = None, []

    def wait(self, timeout: float | None) -> None:
        """Block until the running refit, and any that replaces it, has been reported."""
        while True:
            with self._lock:
                thread = self._wanted
            if thread is None:
                return
            thread.join(timeout)
            if thread.is_alive():
                raise TimeoutError(f"The refit is still running after timeout={timeout} seconds.")

    def _run(self, report: Any, options: dict[str, Any]) -> None:
        try:
            outcome, tell = self._refit(report, progress=self._step, **options), self._on_report
        except Exception as error:
            # Nothing that a thread raises or prints reaches the notebook.
            outcome, tell = error, self._on_error
        with self._lock:
            if self._wanted is threading.current_thread():
                self.cancel()
                tell(outcome)

    def _step(self, progress: Progress) -> None:
        with self._lock:
            if self._wanted is not threading.current_thread():
                raise _Cancelled
            self._on_progress(progress)
