"""Arrays with named dimensions, laid out in HDF5 as netCDF-4 does, so that xarray opens them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5ds, h5s, h5t

NO_COORDINATE = "This is a netCDF dimension but not a netCDF variable."

Lengths = Mapping[str, int]  # of dimensions, by name


@dataclass(frozen=True)
class Labelled:
    """An array with its dimensions' names. One named for its only dimension is a coordinate."""

    dimensions: tuple[str, ...]
    values: Any
    attributes: Mapping[str, str] = field(default_factory=dict)


def write_arrays(
    group: h5py.Group, arrays: Mapping[str, Labelled], above: Lengths | None = None
) -> Lengths:
    """Write a group's arrays, once any groups that it holds have been created.

    In xarray a group inherits the dimensions of those that hold it, which are `above`. Returns them
    with its own. A dimension whose name is taken, or has another length, gains an underscore.
    """
    datasets = {name: _dataset(group, name, array) for name, array in arrays.items()}
    scales = {name: datasets[name] for name, it in arrays.items() if it.dimensions == (name,)}
    for name, coordinate in scales.items():
        h5ds.set_scale(coordinate, name.encode())
    lengths = {**(above or {}), **{name: each.shape[0] for name, each in scales.items()}}
    taken = set(group) - scales.keys()
    for own in [name for name in arrays if name not in scales]:
        used: list[str] = []
        for name, length in zip(arrays[own].dimensions, datasets[own].shape, strict=True):
            while name in taken or name in used or lengths.get(name, length) != length:
                name += "_"
            if name not in scales:
                scales[name], lengths[name] = _dimension(group, name, length), length
            h5ds.attach_scale(datasets[own], scales[name], len(used))
            used.append(name)
    return lengths


def _dataset(group: h5py.Group, name: str, array: Labelled) -> h5d.DatasetID:
    values = np.asarray(array.values)
    if values.dtype.kind in "UO":
        dataset = group.create_dataset(name, data=values.astype(object), dtype=h5py.string_dtype())
    else:
        dataset = group.create_dataset(name, data=values, fletcher32=values.size > 0)
    if array.attributes:
        dataset.attrs.update(array.attributes)
    return dataset.id


def _dimension(group: h5py.Group, name: str, length: int) -> h5d.DatasetID:
    """One with no coordinates. An emulator has thousands, so h5py's slow wrappers are skipped."""
    scale = h5d.create(group.id, name.encode(), h5t.NATIVE_FLOAT, h5s.create_simple((length,)))
    h5ds.set_scale(scale, f"{NO_COORDINATE}{length:10}".encode())
    return scale
