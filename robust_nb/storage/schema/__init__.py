"""Format 3: the name and type of everything that a saved report holds.

The keywords of each record are the stored names, which docs/saved-format.md defines and which never
change. When an attribute is renamed, pair its stored name with the new one:
``limit=("bound", REAL)``. A new field must be `added`, `optional` or `Many`, so that older files
still load.
"""

from robust_nb.results.result import Result
from robust_nb.storage.fields import Arrays
from robust_nb.storage.schema.report import REPORT

FORMAT = 3


def to_arrays(found: Result) -> Arrays:
    """Give the named arrays that hold a result."""
    return REPORT.write("report", [found])


def from_arrays(arrays: Arrays) -> Result:
    """Undo `to_arrays`."""
    return REPORT.read("report", 1, arrays)[0]
