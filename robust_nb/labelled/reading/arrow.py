"""What Arrow and Parquet add to a table: types of their own, and a stored index."""

import re
from typing import Any

import pandas as pd

# The names under which pandas and dask write an index that has none.
_STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


def without_arrow(labels: pd.Index) -> pd.Index:
    """Give Arrow-backed labels the type that pandas would have given them."""
    if not isinstance(labels.dtype, pd.ArrowDtype):
        return labels
    plain = labels.array.__arrow_array__().to_pandas()
    return pd.Index(plain, tupleize_cols=False).rename(labels.name)


def index_names(data: Any) -> list[str]:
    """Name the columns that an Arrow table's own metadata calls its index."""
    if not type(data).__module__.startswith("pyarrow"):
        return []
    metadata = getattr(getattr(data, "schema", None), "pandas_metadata", None) or {}
    return [name for name in metadata.get("index_columns", ()) if isinstance(name, str)]


def is_stored_index(name: Any) -> bool:
    """Say whether a column is a nameless index that was written to Parquet or Feather."""
    return isinstance(name, str) and bool(_STORED_INDEX.fullmatch(name))
