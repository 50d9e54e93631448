import io
from dataclasses import dataclass

import h5py
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from robust_nb.storage.arrays import read_arrays, write_arrays
from robust_nb.storage.fields import REAL, REALS, TEXT, TRUTH, Many, OneOf, Record, optional
from tests.storage.inputs import assert_same_tree


@dataclass
class Disc:
    radius: float
    labels: tuple[str, ...]


@dataclass
class Plate:
    heights: np.ndarray | None
    flat: bool


DISC = Record(Disc, size=("radius", REAL), labels=Many(TEXT))
SHAPES = Many(OneOf(disc=DISC, plate=Record(Plate, heights=optional(REALS), flat=TRUTH)))

texts = st.lists(st.sampled_from(["a", "é", "\0", "\n", "\ud800", "🐧"]), max_size=3).map("".join)
discs = st.builds(Disc, st.floats(), st.lists(texts, max_size=3).map(tuple))
heights = arrays(np.float64, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=3))
plates = st.builds(Plate, st.none() | heights, st.booleans())


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(discs | plates, max_size=4).map(tuple), min_size=1, max_size=3))
def test_any_nesting_of_values_comes_back_from_a_file(values):
    with h5py.File(io.BytesIO(), "w") as file:
        write_arrays(file, SHAPES.write("shapes", values), {})
        stored = read_arrays(file)
    assert_same_tree(tuple(SHAPES.read("shapes", len(values), stored)), tuple(values))


def test_a_field_has_its_stored_name_and_one_entry_a_record():
    stored = SHAPES.write("shapes", [(Disc(2.0, ()), Plate(None, True), Disc(3.0, ()))])
    assert stored["shapes.disc.size"].tolist() == [2, 3]
    assert stored["shapes_count"].tolist() == [3]
    assert not [name for name in stored if "labels" in name or "heights" in name]
