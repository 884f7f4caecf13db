"""One Markov chain over sets of basis functions."""

import math
from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.bmars.model import Model
from mmu_cli.bmars.moves import State, Workspace, advance
from mmu_cli.bmars.proposals import no_usage
from mmu_cli.bmars.span import blank_candidate, constant_span, widened
from mmu_cli.compiled.decorators import compiled_in_place
from mmu_cli.compiled.linalg import back_substitute


@dataclass(frozen=True)
class Draw:
    """One spline from the posterior."""

    functions: Ints  # (function, factor, field)
    coefficients: Floats
    variance: float


class Chain:
    """It starts from the constant alone."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        span = constant_span(model)
        self.model, self.rng = model, rng
        self.work = Workspace(span, no_usage(model), blank_candidate(span))
        self.state = State(size=1, precision=1 / len(model.values), variance=1.0)

    def advance(self, iterations: int) -> None:
        while iterations:
            if self.state.size == len(self.work.span.slots):
                self.work = self.work._replace(span=widened(self.work.span))
            done, *state = advance(self.work, self.model, self.state, iterations, self.rng)
            self.state = State._make(state)
            iterations -= done

    def draw(self) -> Draw:
        """The present functions, with coefficients from N(G⁻¹Bᵀy, σ²(1 + τ)G⁻¹) / (1 + τ)."""
        span, (size, precision, variance) = self.work.span, self.state
        noise = math.sqrt(variance * (1 + precision)) * self.rng.standard_normal(size)
        coefficients = (span.fit[:size] + noise) / (1 + precision)
        _back_substitute(span.lower, coefficients)
        return Draw(span.functions[span.slots[:size]], coefficients, variance)


@compiled_in_place
def _back_substitute(lower: Floats, vector: Floats) -> None:
    back_substitute(lower, vector)


def run_chain(model: Model, iterations: int, keep: int, rng: np.random.Generator) -> list[Draw]:
    """`keep` draws, evenly spaced over the second half of a chain."""
    chain = Chain(model, rng)
    stops = np.linspace(iterations // 2, iterations, keep + 1).astype(int)[1:]
    draws = []
    for steps in np.diff(stops, prepend=0):
        chain.advance(int(steps))
        draws.append(chain.draw())
    return draws
