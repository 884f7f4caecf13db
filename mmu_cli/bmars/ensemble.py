"""Many drawn splines, stored and evaluated together. A function that they share is held once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.chain import Draw
from mmu_cli.bmars.factors import FIELDS, UNUSED, evaluate
from mmu_cli.compiled.decorators import compiled_in_place

BLOCK = 128  # points at a time, so that all the draws at them stay in the cache
MOST_VALUES = 40  # of a column in a grid of runs. With more, its gaps are too narrow to matter

Mean = Callable[[Floats], Floats]  # at each of (point, column)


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

    @property
    def mean_coefficients(self) -> Floats:
        """Of each function, over the draws."""
        return np.bincount(self.term_function, self.coefficients) / len(self)

    def mean(self, points: Floats) -> Floats:
        each = np.arange(len(self.functions))
        terms = each, np.zeros_like(each), self.mean_coefficients
        return _sums(self.functions, self.knots, terms, 1, points)[0]

    def at(self, points: Floats, chosen: Ints | None = None) -> Floats:
        """The values of the chosen draws, or of all, at (point, column): (draw, point)."""
        wanted, back = np.unique(
            np.arange(len(self)) if chosen is None else chosen, return_inverse=True
        )
        values = np.empty((len(back), len(points)))
        for rows, block in self._blocks(points, wanted):
            values[:, rows] = block[back]
        return values

    def moments(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of a new run at each point, over the draws and their noise."""
        mean, variance = np.empty((2, len(points)))
        for rows, block in self._blocks(points, np.arange(len(self))):
            mean[rows], variance[rows] = block.mean(axis=0), block.var(axis=0)
        return mean, variance + self.noise_variance.mean()

    def sample(self, points: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Draws in random order, none twice before all have been used: (draw, point)."""
        return self.at(points, np.resize(rng.permutation(len(self)), count))

    def _blocks(self, points: Floats, wanted: Ints) -> Iterator[tuple[slice, Floats]]:
        row_of = np.full(len(self), -1)
        row_of[wanted] = np.arange(len(wanted))
        kept = np.flatnonzero(row_of[self.term_draw] >= 0)
        terms = self.term_function[kept], row_of[self.term_draw[kept]], self.coefficients[kept]
        step = max(BLOCK, 8 * BLOCK // len(wanted))
        for start in range(0, len(points), step):
            rows = slice(start, start + step)
            yield rows, _sums(self.functions, self.knots, terms, len(wanted), points[rows])


def pool(knots: Floats, draws: Sequence[Draw], centre: float, scale: float) -> Ensemble:
    """Draws of (values - centre) / scale, as an ensemble for the values themselves."""
    every = np.concatenate([draw.functions for draw in draws])
    functions, function = distinct(every)
    owner = np.repeat(np.arange(len(draws)), [len(draw.coefficients) for draw in draws])
    coefficients = scale * np.concatenate([draw.coefficients for draw in draws])
    coefficients[(every == UNUSED).all(axis=(1, 2))] += centre
    order = np.argsort(function, kind="stable")
    noise = scale**2 * np.array([draw.variance for draw in draws])
    return Ensemble(knots, functions, function[order], owner[order], coefficients[order], noise)


def flat(knots: Floats, value: float) -> Ensemble:
    """The ensemble of one constant."""
    return pool(knots, [Draw(np.full((1, 1, FIELDS), UNUSED), np.zeros(1), 0.0)], value, 0.0)


def distinct(functions: Ints) -> tuple[Ints, Ints]:
    """The functions without repeats, and the position among them of each."""
    as_bytes = functions.reshape(len(functions), -1).view(f"V{functions[0].nbytes}").ravel()
    _, first, position = np.unique(as_bytes, return_index=True, return_inverse=True)
    return functions[first], position


def values_of(functions: Ints, knots: Floats, points: Floats) -> Floats:
    """Each function at each of (point, column): (function, point)."""
    each = np.arange(len(functions))
    return _sums(functions, knots, (each, each, np.ones(len(each))), len(each), points)


def gap_variance(
    ensemble: Ensemble, levels: Ints, points: Floats, mean: Mean | None = None
) -> Floats:
    """The error at each point between the few values at which a grid of runs holds a column.

    Knots lie only at those values, so between two of them all the draws agree on a straight line.
    Held-out runs cannot show that error either, since other runs share each of their values.
    `mean` is a quicker way to the ensemble's mean at such points, if there is one.
    """
    variance = np.zeros(len(points))
    for column in np.flatnonzero(levels == 0).tolist():
        nodes = np.unique(ensemble.knots[column])
        if 3 <= len(nodes) <= min(MOST_VALUES, ensemble.knots.shape[1] // 2):
            variance += _squared_sag(mean or ensemble.mean, column, nodes, points)
    return variance


def _squared_sag(mean: Mean, column: int, nodes: Floats, points: Floats) -> Floats:
    """From the chord to the parabolas through one more node on either side, in mean square."""
    x = points[:, column]
    cell = np.clip(np.searchsorted(nodes, x) - 1, 0, len(nodes) - 2)
    span = (x - nodes[cell]) * (x - nodes[cell + 1])
    first = np.clip([cell - 1, cell], 0, len(nodes) - 3)
    at = nodes[first + np.arange(3)[:, None, None]]  # (node, parabola, point)
    moved = np.where(np.arange(points.shape[1]) == column, at[..., None], points)
    values = mean(moved.reshape(-1, points.shape[1])).reshape(at.shape)
    slopes = np.diff(values, axis=0) / np.diff(at, axis=0)
    bend = (slopes[1] - slopes[0]) / (at[2] - at[0])
    return np.mean((bend * span) ** 2, axis=0)


def _sums(
    functions: Ints, knots: Floats, terms: tuple[Ints, Ints, Floats], rows: int, points: Floats
) -> Floats:
    """Each term is a function, the row that it is added to, and a coefficient."""
    if points.ndim != 2 or points.shape[1] != len(knots):
        raise ValueError(f"points of shape {points.shape} do not have {len(knots)} columns")
    values, by_column = np.zeros((rows, len(points))), np.array(points.T, dtype=float, order="C")
    _add_terms(functions, knots, *terms, by_column, np.empty(len(points)), values)
    return values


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
