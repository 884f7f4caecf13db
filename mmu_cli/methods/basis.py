"""The linear map from an emulator's latent components to an output. A scalar has one component."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.methods.emulators import BasisTable, EmulatorOptions

MOST_COMPONENTS = 12  # unless the spec asks for more
LOG_SPAN = 100.0  # a curve whose values differ by this factor is emulated in its logarithm too
ZERO_GAP = 10.0  # how far below the least of all other logarithms that of a zero is put


@dataclass(frozen=True)
class Basis:
    """output = mean + scale · vectors · weights, and a truncation error of sd scale · `missed`.

    With a `log_sign` of ±1, which is that of the curve's values, this gives their `to_log`.
    """

    grid: Annotated[Floats, "index"]
    mean: Annotated[Floats, "index"]
    scale: float
    vectors: Annotated[Floats, "index", "component"]
    missed: Annotated[Floats, "index"]
    log_sign: float = 0.0
    zeros: Annotated[Flags, "index"] | None = None  # where all the runs of such a curve are 0

    def at(self, index: Floats) -> "Basis":
        """The same basis at other values of the index, by linear interpolation.

        Past the grid it goes straight on, and all that it gains there counts as missed.
        """
        columns = np.column_stack([self.mean, self.missed, self.vectors])
        here = np.column_stack([regrid(self.grid, each, index) for each in columns.T])
        if self.zeros is not None:
            self._leave_zeros_straight(columns, index, here)
        mean, missed, vectors = here[:, 0], here[:, 1], here[:, 2:]
        if len(self.grid) > 1:
            past = index - index.clip(self.grid[0], self.grid[-1])
            slopes = np.gradient(columns, self.grid, axis=0)[np.where(past > 0, -1, 0)]
            rise, turns = past * slopes[:, 0], past[:, None] * slopes[:, 2:]
            doubts = np.column_stack([missed, rise / self.scale, turns, past / np.ptp(self.grid)])
            mean, vectors, missed = mean + rise, vectors + turns, np.linalg.norm(doubts, axis=1)
        return Basis(index, mean, self.scale, vectors, missed, self.log_sign)

    def expand(self, weights: Floats) -> Floats:
        """(..., component) to (..., index), in the user's units."""
        return self.unlinked(self.mean + self.scale * weights @ self.vectors.T)

    def spread(self, weights: Floats, variances: Floats) -> Floats:
        """The sd of the output, from the means and variances of independent weights."""
        sd = self.scale * np.sqrt(variances @ self.vectors.T**2 + self.missed**2)
        return sd * np.abs(self.expand(weights)) if self.log_sign else sd

    def unlinked(self, linear: Floats) -> Floats:
        """From what is linear in the weights to the user's units."""
        return from_log(self.log_sign, linear) if self.log_sign else linear

    def variances_of_weights(self, sd: Floats) -> Floats:
        """Those (run, component) that independent errors in the outputs (run, index) give."""
        return (sd / self.scale) ** 2 @ np.linalg.pinv(self.vectors).T ** 2

    def _leave_zeros_straight(self, columns: Floats, index: Floats, out: Floats) -> None:
        """Next to a zero a curve is a line, and not an exponential."""
        zeros = np.asarray(self.zeros)
        share = regrid(self.grid, 1.0 - zeros, index)
        near = (share > 0) & (share < 1)
        above = np.searchsorted(self.grid, index[near])
        other = np.where(zeros[above], above - 1, above)
        out[near] = columns[other]
        out[near, 0] += np.sign(self.mean[other] - self.mean[zeros][0]) * np.log(share[near])


def log_sign_of(values: Floats) -> float:
    """±1 for curves (run, index) of that sign which span decades, and else 0.

    They may be 0 where all the runs are, as at the start.
    """
    sizes = values[:, values.any(axis=0)]
    for sign in (1.0, -1.0) if sizes.shape[1] > 1 else ():
        if (sign * sizes).min() > 0 and np.abs(sizes).max() >= LOG_SPAN * np.abs(sizes).min():
            return sign
    return 0.0


def to_log(sign: float, values: Floats) -> Floats:
    """A logarithm that rises with values of this sign. That of a zero is finite."""
    least = (sign * values)[sign * values > 0].min()
    return sign * np.log(np.maximum(sign * values, least * np.exp(-ZERO_GAP)))


def from_log(sign: Any, logs: Floats) -> Floats:
    """The values that have these `to_log`."""
    return sign * np.exp(np.minimum(sign * logs, 300))


def regrid(grid: Floats, values: Floats, index: Floats) -> Floats:
    return np.full(len(index), values[0]) if len(grid) == 1 else np.interp(index, grid, values)


def vectors_at(table: BasisTable, index: Floats) -> Floats:
    """A user's basis at the given values of the index: (index, vector)."""
    return np.column_stack([np.interp(index, table.grid, each) for each in table.vectors])


def reduce(
    grid: Floats, values: Floats, output: str, options: EmulatorOptions, log_sign: float = 0.0
) -> tuple[Basis, Floats]:
    """The basis of runs' outputs (run, index), and each run's weights on it (run, component)."""
    if log_sign:
        basis, weights = reduce(grid, to_log(log_sign, values), output, options)
        zeros = ~np.any(values, axis=0)
        return replace(basis, log_sign=log_sign, zeros=zeros if zeros.any() else None), weights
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
