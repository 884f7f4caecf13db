"""The sensitivity of either emulator, with inputs and parameters uniform over their ranges."""

import math

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.emulator import Emulator, Part, from_unit
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.results import Influence, Sensitivity
from mmu_cli.problem.space import Space
from mmu_cli.scoring.sobol import main_effects, sobol_indices

DRAWS = 100  # of the emulator
EVALUATIONS = 2**17  # points times components in one draw, unless the fewest base points need more
FEWEST_POINTS, MOST_POINTS = 256, 4096
EFFECT_STEPS, EFFECT_POINTS = 21, 64


def analyse(
    space: Space, emulator: Emulator, rng: np.random.Generator, runtime: Runtime
) -> Sensitivity:
    """The Sobol indices and main effects of each output of the emulator."""
    influences = []
    for done, part in enumerate(emulator.as_linear):
        runtime.progress("Sobol indices", done / len(emulator.parts))
        influences.append(_influence(space, part, rng))
    return Sensitivity(tuple(influences))


def _influence(space: Space, part: Part, rng: np.random.Generator) -> Influence:
    levels = np.array([len(each.levels) for each in space.variables])
    to_orthonormal = np.linalg.qr(part.basis.vectors).R.T

    def to_emulator(cube: Floats) -> Floats:
        return np.where(levels > 0, np.minimum(np.floor(cube * levels), levels - 1), cube)

    def orthonormal(cube: Floats) -> Floats:
        return part.sample(to_emulator(cube), DRAWS, rng) @ to_orthonormal

    def latent(cube: Floats) -> Floats:
        return part.sample(to_emulator(cube), DRAWS, rng)

    indices = sobol_indices(orthonormal, len(levels), _base_points(part, len(levels)), rng)
    steps = np.linspace(0, 1, max(EFFECT_STEPS, levels.max() + 1))
    grids = np.tile(steps, (len(levels), 1))
    effects = part.basis.expand(main_effects(latent, grids, EFFECT_POINTS, rng)).mean(axis=-1)
    return Influence(
        part.output,
        part.group,
        _statistics(indices.main),
        _statistics(indices.total),
        _statistics(indices.pairs),
        from_unit(space.variables, to_emulator(grids.T)).T,
        _statistics(effects),
    )


def _base_points(part: Part, variables: int) -> int:
    affordable = EVALUATIONS / (2 * (variables + 1) * len(part.surfaces))
    return min(max(2 ** math.floor(math.log2(affordable)), FEWEST_POINTS), MOST_POINTS)


def _statistics(draws: Floats) -> Floats:
    return np.stack([draws.mean(axis=0), *np.quantile(draws, (0.05, 0.95), axis=0)])
