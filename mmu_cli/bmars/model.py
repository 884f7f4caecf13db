"""The data and priors of Bayesian MARS, in the form of BASS (Francom and Sansó 2020).

values = Σ coefficient · function + noise. The coefficients are N(0, σ²G⁻¹/τ), G being the
functions' Gram matrix, so the scale of a function does not matter.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.records import by_address

MOST_INDICATORS = 3  # in one function
LEAST_NOISE = 1e-11  # of the values' variance: an exact fit must not be left to rounding error


@dataclass(frozen=True)
class Priors:
    """A gamma prior is (shape, rate). The defaults are those of BASS."""

    hinges: int = 3
    degrees: tuple[int, ...] = (1,)
    most_functions: int = 1000
    function_rate: tuple[float, float] = (10.0, 10.0)  # λ
    noise_precision: tuple[float, float] = (0.0, 0.0)  # 1/σ²
    coefficient_precision: tuple[float, float] = (0.5, 0.5)  # τ, times the number of runs


@by_address
class Model(NamedTuple):
    """What compiled code needs of the data and the priors."""

    points: Floats  # (column, run)
    levels: Ints  # of each column; 0 if it is continuous
    values: Floats
    sum_of_squares: float
    orders: Ints  # (shape, 2): how many hinges and indicators a function may have
    degrees: Ints
    most_functions: int
    least_support: int
    function_rate: tuple[float, float]
    noise_precision: tuple[float, float]
    coefficient_precision: tuple[float, float]
    prior_only: bool = False  # ignore the data, which is how the sampler is checked


def model_of(points: Floats, levels: Ints, values: Floats, priors: Priors) -> Model:
    """`points` is (run, column), and `values` are centred, with a variance near 1."""
    runs = len(values)
    hinges = min(priors.hinges, int(np.sum(levels == 0)))
    indicators = min(MOST_INDICATORS, int(np.sum(levels > 0)))
    orders = list(product(range(hinges + 1), range(indicators + 1)))[1:]
    noise_shape, noise_rate = priors.noise_precision
    shape, rate = priors.coefficient_precision
    return Model(
        points=np.array(points.T, dtype=float, order="C"),
        levels=np.array(levels, dtype=np.int64),
        values=np.array(values, dtype=float),
        sum_of_squares=float(values @ values),
        orders=np.array(orders, dtype=np.int64).reshape(-1, 2),
        degrees=np.array(priors.degrees, dtype=np.int64),
        most_functions=priors.most_functions,
        least_support=min(20, math.ceil(runs / 10)),
        function_rate=priors.function_rate,
        noise_precision=(noise_shape, noise_rate + LEAST_NOISE * runs / 2),
        coefficient_precision=(shape, rate * runs),
    )
