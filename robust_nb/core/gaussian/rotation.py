"""The varimax rotation."""

from itertools import combinations

import numpy as np

from robust_nb._types import Array

# Sweeps end when no plane turns by this many radians. Ten or twenty are usual.
_SETTLED, _MOST_SWEEPS = 1e-9, 500


def varimax(loadings: Array) -> Array:
    """Give the orthogonal matrix that maximises the variance of each column's squared loadings.

    Rows are first given unit length, as Kaiser advises. Each plane in turn gets its best angle,
    which unlike a gradient step also leaves a symmetric start.
    """
    lengths = np.linalg.norm(loadings, axis=1)
    columns = (loadings[lengths > 0] / lengths[lengths > 0, None]).T.copy()
    turn = np.eye(len(columns))
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for pair in map(list, combinations(range(len(columns)), 2)):
            squares = (columns[pair[0]] + 1j * columns[pair[1]]) ** 2
            gain = squares @ squares - squares.sum() ** 2 / len(squares)
            angle = np.angle(gain) / 4 if abs(gain) > _SETTLED * len(squares) else 0.0
            plane = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
            columns[pair], turn[pair] = plane @ columns[pair], plane @ turn[pair]
            largest = max(largest, abs(angle))
        if largest < _SETTLED:
            break
    return turn.T
