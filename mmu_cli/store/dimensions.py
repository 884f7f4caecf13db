"""Arrays with named dimensions, laid out in HDF5 as netCDF-4 does, so that xarray opens them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import h5py
import numpy as np

NO_COORDINATE = "This is a netCDF dimension but not a netCDF variable."


@dataclass(frozen=True)
class Labelled:
    """An array with its dimensions' names. One named for its only dimension is a coordinate."""

    dimensions: tuple[str, ...]
    values: Any
    attributes: Mapping[str, str] = field(default_factory=dict)


def write_arrays(group: h5py.Group, arrays: Mapping[str, Labelled]) -> None:
    datasets = {name: _dataset(group, name, array) for name, array in arrays.items()}
    coordinates = [name for name, array in arrays.items() if array.dimensions == (name,)]
    for name in coordinates:
        datasets[name].make_scale(name)
    for name, dataset in datasets.items():
        if name in coordinates:
            continue
        used: list[h5py.Dataset] = []
        for axis, wanted in zip(dataset.dims, arrays[name].dimensions, strict=True):
            used.append(_scale(group, wanted, dataset.shape[len(used)], used))
            axis.attach_scale(used[-1])


def _dataset(group: h5py.Group, name: str, array: Labelled) -> h5py.Dataset:
    values = np.asarray(array.values)
    if values.dtype.kind in "UO":
        dataset = group.create_dataset(name, data=values.astype(object), dtype=h5py.string_dtype())
    else:
        dataset = group.create_dataset(name, data=values, fletcher32=values.size > 0)
    dataset.attrs.update(array.attributes)
    return dataset


def _scale(group: h5py.Group, name: str, length: int, used: list[h5py.Dataset]) -> h5py.Dataset:
    """The dimension of that name and length. A name that is taken gains an underscore."""
    if name not in group and not _means_otherwise_above(group, name, length):
        group.create_dataset(name, (length,), "f4").make_scale(f"{NO_COORDINATE}{length:10}")
    found = group.get(name)
    if _length(found) == length and found not in used:
        return found
    return _scale(group, f"{name}_", length, used)


def _means_otherwise_above(group: h5py.Group, name: str, length: int) -> bool:
    """In xarray, a group inherits the dimensions of those that hold it."""
    above = (group.get(str(path / name)) for path in PurePosixPath(group.name).parents)
    return any(_length(each) not in (None, length) for each in above)


def _length(entry: Any) -> int | None:
    return len(entry) if getattr(entry, "is_scale", False) else None
