"""Many drawn splines, stored and evaluated together. A function that they share is held once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.bmars.chain import Draw
from mmu_cli.bmars.factors import FIELDS, UNUSED, evaluate
from mmu_cli.problem.arrays import Floats, Ints
from mmu_cli.problem.compiled import compiled_in_place

BLOCK = 128  # points at a time, so that all the draws at them stay in the cache


@dataclass(frozen=True)
class Ensemble:
    """A term is a coefficient of one function in one draw. Terms are sorted by function."""

    knots: Annotated[Floats, "column", "run"]
    functions: Annotated[Ints, "function", "factor", "field"]
    term_function: Annotated[Ints, "term"]
    term_draw: Annotated[Ints, "term"]
    coefficients: Annotated[Floats, "term"]
    noise_variance: Annotated[Floats, "draw"]

    def __len__(self) -> int:
        return len(self.noise_variance)

    def at(self, points: Floats, chosen: Ints | None = None) -> Floats:
        """The values of the chosen draws, or of all, at (point, column): (draw, point)."""
        wanted, back = np.unique(
            np.arange(len(self)) if chosen is None else chosen, return_inverse=True
        )
        values = np.empty((len(back), len(points)))
        for rows, block in self._blocks(points, wanted):
            values[:, rows] = block[back]
        return values

    def paired(self, points: Floats, chosen: Ints) -> Floats:
        """Each chosen draw at points of its own, (draw, point, column): (draw, point)."""
        values = np.empty(points.shape[:2])
        for draw in np.unique(chosen):
            own = points[chosen == draw]
            flat = self.at(own.reshape(-1, own.shape[-1]), draw[None])
            values[chosen == draw] = flat.reshape(own.shape[:2])
        return values

    def moments(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new run at each point, over the draws and their noise."""
        mean, variance = np.empty((2, len(points)))
        for rows, block in self._blocks(points, np.arange(len(self))):
            mean[rows], variance[rows] = block.mean(axis=0), block.var(axis=0)
        return mean, variance + self.noise_variance.mean()

    def _blocks(self, points: Floats, wanted: Ints) -> Iterator[tuple[slice, Floats]]:
        row_of = np.full(len(self), -1)
        row_of[wanted] = np.arange(len(wanted))
        kept = np.flatnonzero(row_of[self.term_draw] >= 0)
        terms = self.term_function[kept], row_of[self.term_draw[kept]], self.coefficients[kept]
        step = max(BLOCK, 8 * BLOCK // len(wanted))
        for start in range(0, len(points), step):
            block = np.array(points[start : start + step].T, dtype=float, order="C")
            values, scratch = np.zeros((len(wanted), block.shape[1])), np.empty(block.shape[1])
            _add_terms(self.functions, self.knots, *terms, block, scratch, values)
            yield slice(start, start + step), values


def pool(knots: Floats, draws: Sequence[Draw], centre: float, scale: float) -> Ensemble:
    """Draws of (values - centre) / scale, as an ensemble for the values themselves."""
    every = np.concatenate([draw.functions for draw in draws])
    as_bytes = every.reshape(len(every), -1).view(f"V{every[0].nbytes}").ravel()
    _, first, function = np.unique(as_bytes, return_index=True, return_inverse=True)
    owner = np.repeat(np.arange(len(draws)), [len(draw.coefficients) for draw in draws])
    coefficients = scale * np.concatenate([draw.coefficients for draw in draws])
    coefficients[(every == UNUSED).all(axis=(1, 2))] += centre
    order = np.argsort(function, kind="stable")
    noise = scale**2 * np.array([draw.variance for draw in draws])
    return Ensemble(knots, every[first], function[order], owner[order], coefficients[order], noise)


def flat(knots: Floats, value: float) -> Ensemble:
    """The ensemble of one constant."""
    return pool(knots, [Draw(np.full((1, 1, FIELDS), UNUSED), np.zeros(1), 0.0)], value, 0.0)


@compiled_in_place
def _add_terms(
    functions: Ints,
    knots: Floats,
    term_function: Ints,
    term_row: Ints,
    coefficients: Floats,
    points: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    for term in range(len(coefficients)):
        if term == 0 or term_function[term] != term_function[term - 1]:
            evaluate(functions[term_function[term]], knots, points, scratch)
        row, coefficient = out[term_row[term]], coefficients[term]
        for point in range(len(scratch)):
            row[point] += coefficient * scratch[point]
