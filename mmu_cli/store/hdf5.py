"""A record as one HDF5 file.

The file is built in memory and read through a plain file object. So HDF5 takes no locks, which fail
on some shared file systems, and never meets a full disk, from which it does not recover.
"""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import h5py
import numpy as np

from mmu_cli import __version__
from mmu_cli.errors import BadInput, NotReady
from mmu_cli.store.dimensions import Labelled, write_arrays
from mmu_cli.store.files import SIGNATURE, refuse_foreign, write_file
from mmu_cli.store.format import FORMAT_VERSION, header_of_format_1
from mmu_cli.store.records import read_record, write_record

Record = TypeVar("Record")
View = Mapping[str, Mapping[str, Labelled]]  # groups, each of arrays by name


class Damaged(NotReady):
    """A file of ours that cannot be read, such as one cut short by a copy."""


def write(
    path: Path, record: object, attributes: Mapping[str, str], view: View | None = None
) -> None:
    """Write a record and its `attributes` to a file, whole or not at all.

    `view` is the same content, labelled for other programs. The record then moves to a group.
    """
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs["creator"] = np.bytes_(SIGNATURE)  # of fixed length, so kept at the file's head
        file.attrs.update(format_version=FORMAT_VERSION, package_version=__version__, **attributes)
        groups = dict(view or {})
        own = file.create_group("record") if groups else file
        lengths = write_arrays(file, groups.pop("/", {}))
        for name, arrays in groups.items():
            write_arrays(file.create_group(name), arrays, lengths)
        write_record(own, record, lengths)
    write_file(path, image.getbuffer())


def read(path: Path, kind: type[Record]) -> Record:
    """The record of class `kind` in a file. Raises `Damaged` if it cannot be read."""
    return read_with_attributes(path, kind)[0]


def read_with_attributes(path: Path, kind: type[Record]) -> tuple[Record, dict[str, Any]]:
    """A file's record and attributes, which agree even if the file is being replaced."""
    with _opened(path) as file:
        return cast(Record, read_record(_record_group(file), kind)), _header(file)


def attributes(path: Path) -> dict[str, Any]:
    """A file's attributes, as the present format has them. Its arrays are not read."""
    with _opened(path) as file:
        return _header(file)


def _record_group(file: h5py.File) -> h5py.Group:
    return file if "record_type" in file.attrs else file["record"]


def _header(file: h5py.File) -> dict[str, Any]:
    if file.attrs["format_version"] == 1:
        return header_of_format_1(file.attrs, _record_group(file).attrs)
    return dict(file.attrs)


@contextmanager
def _opened(path: Path) -> Iterator[h5py.File]:
    refuse_foreign(path)
    with path.open("rb") as stream:
        try:
            with h5py.File(stream, "r") as file:
                if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                    raise BadInput(
                        f"{path} is in format {version}, from a newer mmu, and this one reads up "
                        f"to format {FORMAT_VERSION}; upgrade mmu, or choose another --run-dir"
                    )
                yield file
        except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
            raise Damaged(f"{path} is truncated or damaged") from error
