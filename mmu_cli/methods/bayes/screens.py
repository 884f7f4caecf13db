"""Build the posterior's density for a chain, and two cheaper likenesses that screen its moves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.generics import Implementer
from mmu_cli.compiled.records import Records
from mmu_cli.methods.bayes import blunders
from mmu_cli.methods.bayes.assembly import BlockRows, Components
from mmu_cli.methods.bayes.density import EVERY_BLOCK, Density, Parameters
from mmu_cli.methods.bayes.likelihood import Component
from mmu_cli.methods.bayes.linearised import Linearised, new_linearised
from mmu_cli.methods.bayes.stacks import emulator_moments
from mmu_cli.sampling.memo import settled_memo
from mmu_cli.sampling.priors import LEVEL, LOWER, UPPER, Prior, quantiles, table_of, values_of

NUDGE = 0.02  # of a prior's sd, for the emulator's slopes
NOT_LINEARISED = new_linearised(np.zeros((0, 0)), [np.zeros((0, 1, 0))], *np.zeros((2, 0)))


@dataclass(frozen=True)
class Densities:
    """Each density that is made has its own room to work. `latents` entries follow the priors'."""

    priors: tuple[Prior, ...]
    parameters: Parameters
    blocks: Sequence[BlockRows]
    latents: int

    @cached_property
    def continuous(self) -> Ints:
        """The entries of θ that have no levels."""
        entries = np.unique(self.parameters.entries)
        return entries[[self.priors[each].kind != LEVEL for each in entries]]

    def exact(self) -> Implementer:
        """The posterior itself."""
        surfaces = (
            surface
            for block in self.blocks
            for output in block.outputs
            for surface in output.model.part.surfaces
        )
        return self._density(self._new_components(), not all(each.is_exact for each in surfaces))

    def frozen(self, typical: Floats) -> Callable[[], Implementer]:
        """Densities whose emulator covariances are held at their average over these vectors."""
        values = values_of(self._table, typical)
        held = [_mean_covariance(each, values) for each in _flat(self._new_components())]

        def new_density() -> Implementer:
            components = self._new_components()
            for component, covariance in zip(_flat(components), held, strict=True):
                component.covariance[:] = covariance
            return self._density(components, follows_theta=False)

        return new_density

    def collapsed(self, typical: Floats, modes: Floats) -> Callable[[], Implementer]:
        """Frozen ones whose emulator is also linear in θ within each mode, with θ integrated out.

        See `linearised.py`.
        """
        low, mean, high = self._prior_quantiles
        sd, components = (high - low) / 2, self._new_components()
        centres = _centres(typical, modes, self.continuous, sd)
        slopes = self._slopes(components, centres, NUDGE * sd)
        values, first = values_of(self._table, typical), values_of(self._table, centres[:1])

        def pinned(component: Component) -> Component:
            component.covariance[:] = _mean_covariance(component, values)
            component.mean[:] = emulator_moments(component, first, fully=False)[0]
            return component._replace(memo=settled_memo())

        fixed = [[list(map(pinned, output)) for output in block] for block in components]
        linear = centres[:, self.continuous], slopes, mean, sd
        return lambda: self._density(fixed, False, new_linearised(*linear))

    def _slopes(self, components: list[Components], centres: Floats, steps: Floats) -> list[Floats]:
        """Each block's `Linearised.slopes`, by central differences within the priors."""
        entries, count = self.continuous, len(steps)
        lower, upper = self._table[entries, LOWER], self._table[entries, UPPER]
        middle = centres[:, entries].clip(lower + steps, upper - 2 * steps)
        ahead, behind = np.tile(centres[:, None], (2, 1, count + 1, 1))
        ahead[:, range(count), entries] = middle + steps
        behind[:, range(count), entries], behind[:, -1] = middle - steps, centres[0]
        values = values_of(self._table, np.vstack([*ahead, *behind]))
        found = []
        for block, own in zip(self.blocks, components, strict=True):
            means = block.means(own, values).reshape(2, *ahead.shape[:2], len(block.values))
            found.append((means[0] - means[1]) / np.append(2 * steps, 1)[:, None])
        return found

    @cached_property
    def _prior_quantiles(self) -> Floats:
        """Of θ: the median, between what would be an sd either side of it."""
        shares = np.array([0.16, 0.5, 0.84])
        return np.column_stack([quantiles(self.priors[each], shares) for each in self.continuous])

    @cached_property
    def _table(self) -> Floats:
        return table_of(self.priors)

    def _new_components(self) -> list[Components]:
        return [block.new_components() for block in self.blocks]

    def _density(
        self, components: list[Components], follows_theta: bool, linear: Linearised = NOT_LINEARISED
    ) -> Implementer:
        pairs, size = zip(self.blocks, components, strict=True), len(self.priors)
        felt_by = np.full(size + self.latents, EVERY_BLOCK)
        for b, block in enumerate(self.blocks):
            felt_by[block.first_latent :][: blunders.WIDTH * block.capacity] = b
            felt_by[np.concatenate([each.model.nuisances for each in block.outputs])] = b
        density = Density(
            self._table,
            max(each.parts for each in self.priors),
            np.ones(size + 1),
            self.parameters,
            Records([block.new_block(own, follows_theta) for block, own in pairs]),
            int(follows_theta),
            linear,
            felt_by,
            seen=np.full(len(felt_by), np.nan),
            log_priors=np.zeros(size),
            log_likelihoods=np.full(len(self.blocks), np.nan),
        )
        return Implementer(density)


def _centres(typical: Floats, modes: Floats, entries: Ints, sd: Floats) -> Floats:
    """For each mode, the most central of the typical vectors that are nearest to it; or itself."""
    apart = (typical[:, None, entries] - modes[:, entries]) / sd
    nearest, centres = np.linalg.norm(apart, axis=2).argmin(axis=1), modes.copy()
    for mode in np.unique(nearest):
        own = typical[nearest == mode]
        theta = own[:, entries]
        scores = (theta - np.median(theta, axis=0)) / theta.std(axis=0).clip(1e-12)
        centres[mode] = own[np.linalg.norm(scores, axis=1).argmin()]
    return centres


def _mean_covariance(component: Component, values: Floats) -> Floats:
    return emulator_moments(component, values, fully=True)[1].mean(axis=0)


def _flat(components: Sequence[Components]) -> list[Component]:
    return [each for block in components for output in block for each in output]
