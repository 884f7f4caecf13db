import math
from dataclasses import dataclass
from typing import Annotated

import h5py
import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.errors import BadInput
from mmu_cli.problem.space import Output
from mmu_cli.store import hdf5
from mmu_cli.store.files import safe_name
from mmu_cli.store.fingerprint import fingerprint


@dataclass(frozen=True)
class Square:
    similarity: Annotated[Floats, "level", "level"]
    level: Annotated[Floats, "row", "level"]


@dataclass(frozen=True)
class Line:
    count: Annotated[Ints, "row"]
    flags: Annotated[Flags, "row"]


@dataclass(frozen=True)
class Longer(Line):
    more: float


@dataclass(frozen=True)
class Everything:
    text: str
    count: int
    share: float
    flag: bool
    absent: int | None
    present: int | None
    outputs: tuple[Output, ...]
    table: dict[str, float]
    shapes: tuple[Square | Line, ...]
    maybe: Line | None
    pair: tuple[Annotated[Floats, "a"], Annotated[Floats, "a"]]
    optional: Annotated[Floats, "row"] | None
    empty: Annotated[Floats, "none", "b"]


LINE = Line(np.arange(3), np.array([True, False, True]))
EVERYTHING = Everything(
    'θ/"<$',
    7,
    math.nan,
    True,
    None,
    np.int64(0),
    (Output("a/b"), Output("c", low=0.1)),
    {"x": 1e-300},
    (Square(np.eye(2), np.ones((1, 2))), LINE),
    None,
    (np.zeros(2), np.ones(3)),
    np.ones(4),
    np.zeros((0, 4)),
)


@pytest.fixture
def path(tmp_path):
    hdf5.write(tmp_path / "record.h5", EVERYTHING, {})
    return tmp_path / "record.h5"


def test_a_record_comes_back_as_it_was(path):
    back = hdf5.read(path, Everything)
    assert fingerprint(back) == fingerprint(EVERYTHING)
    assert back.outputs == EVERYTHING.outputs
    assert [type(each) for each in back.shapes] == [Square, Line]


def test_a_subclass_reads_as_itself_or_as_its_base(tmp_path):
    hdf5.write(tmp_path / "longer.h5", Longer(LINE.count, LINE.flags, 2.5), {})
    assert type(hdf5.read(tmp_path / "longer.h5", Line)) is Line
    assert hdf5.read(tmp_path / "longer.h5", Line | Longer).more == 2.5


def test_every_axis_has_a_name_in_xarray(path):
    with xarray.open_datatree(path) as tree:
        assert tree["empty"].dims == ("none", "b")
        assert (tree["optional"].dims, tree["shapes/1/flags"].dims) == (("row",), ("row_",))
    assert xarray.load_dataset(path, group="shapes/0")["similarity"].dims == ("level_", "level__")


@pytest.mark.parametrize("share", [0.0, 0.1, 0.5, 0.99])
def test_a_truncated_file_is_named(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.raises(hdf5.Damaged, match=r"record\.h5 is truncated"):
        hdf5.read(path, Everything)


def test_a_flipped_bit_in_an_array_is_caught(path):
    with h5py.File(path) as file:
        offset = file["optional"].id.get_chunk_info(0).byte_offset
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)
    with pytest.raises(hdf5.Damaged):
        hdf5.read(path, Everything)


def test_a_newer_format_is_named(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = hdf5.FORMAT_VERSION + 1
    with pytest.raises(BadInput, match=r"record\.h5 is in format 3, from a newer mmu"):
        hdf5.read(path, Everything)


def test_a_file_that_hdf5_has_locked_is_still_read(path):
    with h5py.File(path, "r+", locking=True):
        assert hdf5.read(path, Everything).count == 7


@given(st.text(min_size=1), st.text(min_size=1))
def test_a_safe_name_is_one_visible_step_and_stays_distinct(one, other):
    safe = safe_name(one)
    assert "/" not in safe and "\0" not in safe and not safe.startswith(".")
    assert (safe == safe_name(other)) == (one == other)
