"""One latent component of an emulator, as a likelihood sees it: a mean and a covariance."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.records import Records
from mmu_cli.sampling.memo import Memo, new_memo


class Probe(NamedTuple):
    """The settings at which a surface is needed, in its own columns, and where their θ is."""

    settings: Floats  # (setting, column), on the unit scale; θ's columns hold 0
    group: Ints  # (setting,): which row of `entries`
    entries: Ints  # (group, column): θ's entry of the sampled vector, or -1 for an input


class Component(NamedTuple):
    """A source of moments, and two slots for them."""

    source: Any  # `Records` of one
    memo: Memo
    mean: Floats  # (slot, setting)
    covariance: Floats  # (slot, setting, setting)
    evidence: Floats  # (slot,)


def new_component(source: Any, entries: Iterable[int], settings: int) -> Component:
    mean, covariance = np.zeros((2, settings)), np.zeros((2, settings, settings))
    return Component(Records([source]), new_memo(entries), mean, covariance, np.zeros(2))


def moments(
    sources: Any,
    x: Floats,
    current: Floats,
    values: Floats,
    mean: Floats,
    covariance: Floats,
    fully: bool,
) -> float:
    """Fill the mean at the probe's settings and, if `fully`, the whole covariance.

    θ is in `values`; x and `current` serve a memo. Returns the runs' log-likelihood, if it depends
    on what is sampled. A kind of emulator joins the calibrator by a source that `implements` this.
    """
    raise NotImplementedError
