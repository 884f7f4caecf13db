"""What a compiled likelihood asks of an emulator: a mean and a covariance at fixed settings."""

from typing import Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints


class Query(NamedTuple):
    """The settings at which a surface is needed, in its own columns, and where their θ is."""

    settings: Floats  # (setting, column), on the unit scale; θ's columns hold 0
    group: Ints  # (setting,): which row of `entries`
    entries: Ints  # (group, column): θ's entry of the sampled vector, or -1 for an input


class Sampled(NamedTuple):
    """Which entries of the sampled vector hold a Gaussian process's hyperparameters.

    Its nugget is Σ weight / precision. Only the joint calibrator samples any.
    """

    betas: Ints
    precision: int
    nugget_precisions: Ints
    nugget_weights: Floats

    @property
    def entries(self) -> list[int]:
        return [*self.betas, self.precision, *self.nugget_precisions] if len(self.betas) else []


FIXED = Sampled(np.zeros(0, np.int64), 0, np.zeros(0, np.int64), np.zeros(0))


def moments(
    sources: Any,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    """Fill the mean at a query's settings and, if `fully`, the whole covariance.

    `sources` holds the one record that `Surface.source(query, sampled)` gave. θ is in `values`; x
    and `current` serve a memo. Returns the runs' log-likelihood if it depends on what is sampled,
    and else 0. Each kind of source `implements` this, and only compiled code can call it.
    """
    raise NotImplementedError
