"""Draw the pictures of gallery.md: ``python -m docs.make_gallery``.

The page's examples run in turn. A picture that follows one shows the value of its last line.
"""

import re
from pathlib import Path
from typing import Any

from robust_nb.charts import picture

PAGE = Path(__file__).with_name("gallery.md")
EXAMPLE = re.compile(r"```python\n(.*?)\n```(?:\n\n!\[[^]]*\]\(([^)]*)\))?", re.DOTALL)


def main() -> None:
    """Store the pictures."""
    names: dict[str, Any] = {}
    for code, file in EXAMPLE.findall(PAGE.read_text("utf-8")):
        setup, _, last = code.rpartition("\n")
        exec(setup if file else code, names)
        if file:
            drawn, *_ = picture.png(picture.specification(eval(last, names)))
            (PAGE.parent / file).write_bytes(drawn)


if __name__ == "__main__":
    main()
