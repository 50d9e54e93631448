"""Per-row results that are joined in temporary files, and read from there when they are used."""

import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import IO

import numpy as np


def join_on_disk(pieces: Iterable[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Concatenate the arrays of each name, holding one piece at a time.

    The files have no names, so they go with their arrays, or with the process.
    """
    files: dict[str, IO[bytes]] = {}
    empty: dict[str, np.ndarray] = {}
    with ExitStack() as stack:
        for piece in pieces:
            for name, values in piece.items():
                if name not in files:
                    files[name] = stack.enter_context(tempfile.TemporaryFile())
                    empty[name] = values[:0].copy()
                files[name].write(values.astype(empty[name].dtype, casting="safe").tobytes())
        return {name: _mapped(file, empty[name]) for name, file in files.items()}


def _mapped(file: IO[bytes], empty: np.ndarray) -> np.ndarray:
    if not file.tell():
        return empty
    file.flush()
    return np.asarray(np.memmap(file, empty.dtype, mode="c")).reshape(-1, *empty.shape[1:])
