"""What a calibrator adds to the emulator, as terms of a covariance between sites."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.moments import Sampled
from mmu_cli.gp.kernel import Kernel, plain_kernel
from mmu_cli.methods.bayes.layout import ONE
from mmu_cli.methods.emulator import Part
from mmu_cli.problem.data import Sites

EMULATOR, DISCREPANCY, ERROR = range(3)
Reach = Literal["site", "experiment", "all", "smooth"]


@dataclass(frozen=True)
class Term:
    """Independent normal weights on some vectors over sites, in standardised units.

    Their variance is the product of the two entries' values, to the `power`. `reach` says which
    sites share weights: each has its own, those of one experiment do, all do, or they vary
    smoothly with the inputs.
    """

    role: int
    reach: Reach
    loadings: Floats  # (site, vector)
    entries: tuple[int, int] = (ONE, ONE)
    power: float = 2.0

    def variance(self, values: Floats) -> Floats:
        return values[..., self.entries].prod(axis=-1) ** self.power


class Smoothness(NamedTuple):
    """The correlation of smooth terms, and the entries that change it."""

    kernel: Kernel
    betas: Ints  # (feature,)
    bends: Ints  # (feature,): added to the first bend; ONE where the feature is not bent
    bent: Floats  # (feature,): the first bend before that
    family: int  # ONE unless the family of the continuous features is sampled


def constant_smoothness() -> Smoothness:
    nothing = np.zeros(0, dtype=np.int64)
    return Smoothness(plain_kernel([], nothing), nothing, nothing, np.zeros(0), ONE)


@dataclass(frozen=True)
class PartModel:
    """All that a calibrator assumes about one part of the emulator and its measurements.

    `terms` is given sites, and whether they are the measured ones. Its first term is the error of
    a measurement, which is nowhere zero; along a curve, the other site terms take its shape.
    """

    part: Part
    terms: Callable[[Sites, bool], list[Term]]
    smoothness: Smoothness
    sampled: tuple[Sampled, ...]  # for each surface
    nuisances: Ints
    costly: tuple[Ints, ...] = ()
    heeds_stated_noise: bool = True
