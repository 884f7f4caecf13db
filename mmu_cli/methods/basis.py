"""The linear map from an emulator's latent components to an output. A scalar has one component."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.methods.emulators import BasisTable, EmulatorOptions

MOST_COMPONENTS = 12  # unless the spec asks for more


@dataclass(frozen=True)
class Basis:
    """output = mean + scale · vectors · weights, and a truncation error of sd scale · `missed`."""

    grid: Annotated[Floats, "index"]
    mean: Annotated[Floats, "index"]
    scale: float
    vectors: Annotated[Floats, "index", "component"]
    missed: Annotated[Floats, "index"]

    def at(self, index: Floats) -> "Basis":
        """The same basis at other values of the index, by linear interpolation.

        Past the grid it goes straight on, and all that it gains there counts as missed.
        """
        columns = np.column_stack([self.mean, self.missed, self.vectors])
        here = np.column_stack([regrid(self.grid, each, index) for each in columns.T])
        mean, missed, vectors = here[:, 0], here[:, 1], here[:, 2:]
        if len(self.grid) > 1:
            past = index - index.clip(self.grid[0], self.grid[-1])
            slopes = np.gradient(columns, self.grid, axis=0)[np.where(past > 0, -1, 0)]
            rise, turns = past * slopes[:, 0], past[:, None] * slopes[:, 2:]
            doubts = np.column_stack([missed, rise / self.scale, turns, past / np.ptp(self.grid)])
            mean, vectors, missed = mean + rise, vectors + turns, np.linalg.norm(doubts, axis=1)
        return Basis(index, mean, self.scale, vectors, missed)

    def expand(self, weights: Floats) -> Floats:
        """(..., component) to (..., index), in the user's units."""
        return self.mean + self.scale * weights @ self.vectors.T

    def spread(self, variances: Floats) -> Floats:
        """The sd of the output, from the variances of independent weights."""
        return self.scale * np.sqrt(variances @ self.vectors.T**2 + self.missed**2)

    def variances_of_weights(self, sd: Floats) -> Floats:
        """Those (run, component) that independent errors in the outputs (run, index) give."""
        return (sd / self.scale) ** 2 @ np.linalg.pinv(self.vectors).T ** 2


def regrid(grid: Floats, values: Floats, index: Floats) -> Floats:
    return np.full(len(index), values[0]) if len(grid) == 1 else np.interp(index, grid, values)


def vectors_at(table: BasisTable, index: Floats) -> Floats:
    """A user's basis at the given values of the index: (index, vector)."""
    return np.column_stack([np.interp(index, table.grid, each) for each in table.vectors])


def reduce(
    grid: Floats, values: Floats, output: str, options: EmulatorOptions
) -> tuple[Basis, Floats]:
    """The basis of runs' outputs (run, index), and each run's weights on it (run, component)."""
    mean = values.mean(axis=0)
    constant = (values == values[0]).all()
    scale = float(np.abs(mean).max() or 1.0) if constant else float((values - mean).std(ddof=1))
    scaled = np.zeros_like(values) if constant else (values - mean) / scale
    if output in options.basis:
        vectors = vectors_at(options.basis[output], grid)
    elif len(grid) == 1 or constant:
        vectors = np.ones((len(grid), 1))
    else:
        vectors = _principal_components(scaled, options)
    weights = np.linalg.lstsq(vectors, scaled.T)[0].T
    missed = np.sqrt(((scaled - weights @ vectors.T) ** 2).mean(axis=0))
    return Basis(grid, mean, scale, vectors, missed), weights


def _principal_components(scaled: Floats, options: EmulatorOptions) -> Floats:
    """Scaled so that each component's weights have unit variance, with signs fixed."""
    _, singular, rows = np.linalg.svd(scaled, full_matrices=False)
    held = np.cumsum(singular**2) / np.sum(singular**2)
    needed = min(int(np.searchsorted(held, options.variance)) + 1, MOST_COMPONENTS)
    count = min(options.components or needed, int((singular > 1e-10 * singular[0]).sum()))
    vectors = rows[:count].T * singular[:count] / np.sqrt(len(scaled))
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
