"""What the sampler must know of a posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mmu_cli.arrays import Floats, Ints
from mmu_cli.sampling.priors import Prior


@dataclass(frozen=True)
class Target:
    """A compiled density over one vector, whose entries come in three sorts.

    `parameters` may have ridges and several modes. Each block of `nuisances` is cheap to change.
    Each block of `costly` entries is about `cost` times dearer, and nearly independent of the rest.

    `new_model` makes a model for one chain; `evaluate` and `sweep` are `chain`'s, compiled for it.
    `new_screen`, given typical points, makes a cheap model of nearly the same density.
    `idle` entries are those that the density feels only through their priors.
    The vector ends in `latents` more entries, which start at 0 and which the model moves itself.
    """

    priors: tuple[Prior, ...]
    new_model: Callable[[], Any]
    evaluate: Callable[[Any, Floats], Floats]
    sweep: Callable[..., Floats]
    parameters: Ints
    nuisances: tuple[Ints, ...] = ()
    costly: tuple[Ints, ...] = ()
    cost: float = 1.0
    guess: Floats | None = None  # a likely point, NaN where nothing is known
    new_screen: Callable[[Floats], Callable[[], Any]] | None = None
    latents: int = 0
    idle: tuple[int, ...] = ()
