"""What the notebook calls the objects that the dashboard's code refers to."""

from typing import Any

from IPython.core.getipython import get_ipython

from robust_nb.labelled.wording import free_name


class Names:
    """The variables of the running notebook, and comments on any that had to be added."""

    def __init__(self) -> None:
        shell = get_ipython()
        self._variables: dict[str, Any] | None = None if shell is None else shell.user_ns
        self.comments: list[str] = []

    def find(self, value: Any) -> str | None:
        """Give the first variable that holds this very object."""
        variables = list((self._variables or {}).items())
        # IPython's own ``_`` and ``_3`` mean something else after the next cell or a restart.
        held = (name for name, known in variables if known is value and not name.startswith("_"))
        return None if value is None else next(held, None)

    def of(self, value: Any, role: str) -> str:
        """Give a variable that holds `value`, making one if need be. Outside a notebook: `role`."""
        if self._variables is None or value is None:
            return role
        lent = f"dashboard_{role}"
        name = self.find(value) or free_name(lent, self._variables)
        if name.startswith(lent):
            self._variables[name] = value
            self.comments.append(f"# The dashboard made {name}. After a restart, pass your own.")
        return name
