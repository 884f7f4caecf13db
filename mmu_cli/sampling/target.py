"""What the sampler must know of a posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.generics import Implementer
from mmu_cli.sampling import chain
from mmu_cli.sampling.priors import Prior


class Latents(NamedTuple):
    """Entries that are mostly 0, and whose prior the density leaves out.

    `log_mass` is roughly that prior's about a whole vector. `guess` gives likely latents, from
    values (draw, entry) that the other entries might have.
    """

    size: int = 0
    log_mass: Callable[[Floats], float] = lambda x: 0.0
    guess: Callable[[Floats], Floats] | None = None


@dataclass(frozen=True)
class Target:
    """A compiled density over one vector, whose entries come in three sorts.

    `parameters` may have ridges and several modes. Each block of `nuisances` is cheap to change.
    Each block of `costly` entries is about `cost` times dearer, and nearly independent of the rest.

    `new_model` makes a model for one chain, which implements `chain`'s generic functions.
    `new_screen`, given typical points, makes a cheap model of nearly the same density.
    `new_collapsed`, given those and a point in each mode, makes one whose density is about the
    nuisances' marginal one, and in which the `integrated` parameters have a `conditional`.
    `idle` entries are those that the density feels only through their priors.
    The vector may end in `latents`, which the model moves itself.
    `sweep` advances one chain.
    """

    priors: tuple[Prior, ...]
    new_model: Callable[[], Implementer]
    parameters: Ints
    nuisances: tuple[Ints, ...] = ()
    costly: tuple[Ints, ...] = ()
    cost: float = 1.0
    guess: Floats | None = None  # a likely point, NaN where nothing is known
    hints: Floats | None = None  # (hint, entry): others, beside which a narrow mode may lie
    new_screen: Callable[[Floats], Callable[[], Implementer]] | None = None
    new_collapsed: Callable[[Floats, Floats], Callable[[], Implementer]] | None = None
    integrated: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    latents: Latents = field(default_factory=Latents)
    idle: tuple[int, ...] = ()
    sweep: Callable[..., Floats] = chain.sweep
