"""What a compiled likelihood asks of an emulator: a mean and a covariance at fixed settings."""

import itertools
import warnings
import weakref
from collections.abc import Callable
from typing import NamedTuple

import numba
import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import inner
from mmu_cli.compiled.generics import Implementer, generic, implements
from mmu_cli.compiled.records import by_address


@by_address
class Query(NamedTuple):
    """The settings at which a surface is needed, in its own columns, and where their θ is."""

    settings: Floats  # (setting, column), on the unit scale; θ's columns hold 0
    group: Ints  # (setting,): which row of `entries`
    entries: Ints  # (group, column): θ's entry of the sampled vector, or -1 for an input

    def checked(self) -> "Query":
        """The same in contiguous arrays, unless compiled code would read out of their bounds."""
        settings = np.ascontiguousarray(self.settings, dtype=float)
        group, entries = (np.ascontiguousarray(each, dtype=np.int64) for each in self[1:])
        fits = group.shape == settings.shape[:1] and entries.shape[1:] == settings.shape[1:]
        if not (fits and ((group >= 0) & (group < len(entries))).all()):
            raise ValueError("a query's settings, groups and entries do not match")
        return Query(settings, group, entries)

    def points(self, values: Floats) -> Floats:
        """The settings with their θ, given the sampled vector's values: (setting, column)."""
        entries = self.entries[self.group]
        return np.where(entries >= 0, values[entries], self.settings)


@by_address
class Sampled(NamedTuple):
    """Which entries of the sampled vector belong to a surface.

    The joint calibrator samples a Gaussian process's hyperparameters, and its nugget is then
    Σ weight / precision. The modular one samples only where a jump's boundary lies, in sds.
    """

    betas: Ints
    precision: int
    nugget_precisions: Ints
    nugget_weights: Floats
    boundary_shift: int = -1

    @property
    def entries(self) -> list[int]:
        if len(self.betas):
            return [*self.betas, self.precision, *self.nugget_precisions]
        return [self.boundary_shift] if self.boundary_shift >= 0 else []


FIXED = Sampled(np.zeros(0, np.int64), 0, np.zeros(0, np.int64), np.zeros(0))


@generic("f8(f8[::1], f8[::1], f8[::1], f8[::1], f8[:, ::1], boolean)")
def moments(
    source: Implementer,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    """Fill the mean at a query's settings and, if `fully`, the whole covariance.

    `source` holds the record that `Surface.source(query, sampled)` gave. θ is in `values`; x
    and `current` serve a memo. Returns the runs' log-likelihood if it depends on what is sampled,
    and else 0. Each kind of source `implements` this.
    """
    raise NotImplementedError


@by_address
class PythonSource(NamedTuple):
    """A source whose moments Python works out, in these arrays, when it is called by its key."""

    key: Ints  # one number; the call is forgotten when this array is
    values: Floats
    mean: Floats
    covariance: Floats


_CALLS: dict[int, Callable[[bool], None]] = {}
_KEYS = itertools.count()
warnings.filterwarnings("ignore", "Code running in object mode", numba.NumbaWarning)


def python_source(
    query: Query,
    mean_at: Callable[[Floats], Floats],
    covariance_at: Callable[[Floats, Floats], Floats],
) -> PythonSource:
    """A source for any mean and covariance of points. Their exceptions end the sampling."""
    key, size = next(_KEYS), len(query.settings)
    values = np.zeros(query.entries.max(initial=0) + 1)
    mean, covariance = np.zeros(size), np.zeros((size, size))

    def fill(fully: bool) -> None:
        points = query.points(values)
        mean[:] = mean_at(points)
        if fully:
            covariance[:] = covariance_at(points, points)

    source, _CALLS[key] = PythonSource(np.array([key]), values, mean, covariance), fill
    weakref.finalize(source.key, _CALLS.pop, key)
    return source


def _call(key: int, fully: bool) -> None:
    _CALLS[key](fully)


@inner
def _call_python(key: int, fully: bool) -> None:
    with numba.objmode():
        _call(key, fully)


@implements(moments, PythonSource)
def _moments(
    source: PythonSource,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    for entry in range(len(source.values)):
        source.values[entry] = values[entry]
    _call_python(source.key[0], fully)
    for s in range(len(mean)):
        mean[s] = source.mean[s]
        for t in range(len(mean) if fully else 0):
            covariance[s, t] = source.covariance[s, t]
    return 0.0
