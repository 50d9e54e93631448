"""Sphinx's settings. The source folder is the repository, so the pages' relative links hold."""

import json
from typing import Any

from sphinx.application import Sphinx

import robust_nb

project = "robust_nb"
release = robust_nb.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "notebooks/*.ipynb"]
exclude_patterns = [".*", "build"]

# The tutorials are stored with their outputs, which the tests keep current.
nb_execution_mode = "off"
myst_heading_anchors = 3
myst_enable_extensions = ["html_image"]
# Smart quotes would turn the dashes of command-line options into other characters.
smartquotes = False

# In a docstring, `name` is set as code, and links to that name if the reference has it.
default_role = "py:obj"
autodoc_member_order = "bysource"
# The docstrings give the types in words.
autodoc_typehints = "none"
autosummary_generate = False
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"robust_nb {release}"
html_static_path = ["theme"]
html_css_files = ["manual.css"]
# Excerpts in search results need a server, and the site is also read from files.
html_show_search_summary = False
html_copy_source = False
html_show_copyright = False


def inline_attachments(app: Sphinx, name: str, source: list[str]) -> None:
    """Turn a notebook's attached pictures, which MyST-NB cannot read, into data URLs."""
    if not name.startswith("notebooks/"):
        return
    for cell in json.loads(source[0])["cells"]:
        for file, forms in cell.get("attachments", {}).items():
            [(kind, data)] = forms.items()
            source[0] = source[0].replace(f"attachment:{file}", f"data:{kind};base64,{data}")


def hide_sentinels(*event: Any) -> tuple[str | None, str | None]:
    """Write a default that only marks an argument as not given as ``...``."""
    *_, signature, returns = event
    return signature and signature.replace("<object object>", "..."), returns


def setup(app: Sphinx) -> None:
    """Connect the hooks above."""
    app.connect("source-read", inline_attachments)
    app.connect("autodoc-process-signature", hide_sentinels)
