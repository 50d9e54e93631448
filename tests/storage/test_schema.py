import dataclasses
import re
from pathlib import Path

from robust_nb.core.filter.cuts import Cut
from robust_nb.core.gaussian.shapes import Gaussian
from robust_nb.storage.fields import Converted, Many, OneOf, Record
from robust_nb.storage.file import load_result
from robust_nb.storage.schema import FORMAT, REPORT, to_arrays

HERE = Path(__file__).parent


def walk(field=REPORT, name="report"):
    """Give each record, each of its keys, and the name under which that is stored."""
    match field:
        case Converted(stored=inner) | Many(item=inner):
            yield from walk(inner, name)
        case OneOf():
            for kind, record in field.kinds.items():
                yield from walk(record, f"{name}.{kind}")
        case Record():
            for key, (_, inner) in field.fields.items():
                yield field, key, f"{name}.{key}"
                yield from walk(inner, f"{name}.{key}")


RECORDS = {record for record, _, _ in walk()}


def descendants(cls):
    for child in cls.__subclasses__():
        yield child
        yield from descendants(child)


def test_every_cut_and_gaussian_can_be_saved():
    found = {*descendants(Cut), *descendants(Gaussian)}
    own = {cls for cls in found if cls.__module__.startswith("robust_nb.")}
    assert own <= {record.build for record in RECORDS}


def test_no_attribute_is_left_out_of_the_file():
    for record in RECORDS:
        stored = {attribute for attribute, _ in record.fields.values()}
        assert stored == {field.name for field in dataclasses.fields(record.build)}, record.build


def test_the_frozen_files_use_every_part_of_the_format():
    filled = {
        name
        for path in HERE.glob(f"fixtures/format_{FORMAT}/*.nc")
        for name, array in to_arrays(load_result(path)).items()
        if array.size
    }
    used = {
        (record, key)
        for record, key, name in walk()
        if any(each == name or each.startswith(f"{name}.") for each in filled)
    }
    assert not [name for record, key, name in walk() if (record, key) not in used]


def test_the_manual_names_every_part_of_the_format():
    page = (HERE.parents[1] / "docs" / "saved-format.md").read_text(encoding="utf-8")
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page))))
    assert not {key for _, key, _ in walk()} - named
