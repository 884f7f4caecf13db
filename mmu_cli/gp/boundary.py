"""Where a jump lies: the zero of a quadratic, given the side that each run is on.

This is Bayesian probit regression with almost no noise, solved by expectation propagation (Minka
2001), with each coefficient's prior variance learned (automatic relevance determination).
"""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np
from scipy.special import log_ndtr, ndtr

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.gp.source import BoundaryArrays, boundary_scores

BLURS = (
    0.003,
    0.1,
)  # sds of the noise to try: for a boundary that a quadratic fits, and for others
SWEEPS, DAMPING = 40, 0.4  # of the propagation, whose sites are all updated at once
CROSSED_COLUMNS = 4  # the most relevant columns, whose products are terms too
CURVATURE = 0.1  # the first prior variance of a square or a product, where a slope's is 1
LEAST_VARIANCE = 3e-4  # of a coefficient, so that no column is ever ruled out
# A real boundary is seldom a quadratic. With its variance so widened, curved and cornered ones had
# about 1% of new points at most confidently on the wrong side; without, up to 6%.
WIDENING = 3.0


@dataclass(frozen=True)
class Boundary:
    """A term is a product of two of: 1, and each column on its own scale from -1 to 1."""

    log_spans: Annotated[Floats, "column"]
    terms: Annotated[Ints, "term", "factor"]
    coefficients: Annotated[Floats, "term"]
    covariance: Annotated[Floats, "term", "other_term"]
    blur: float

    @property
    def arrays(self) -> BoundaryArrays:
        room = np.ones(1 + len(self.log_spans)), np.empty(len(self.terms))
        fields = self.log_spans, self.terms, self.coefficients, self.covariance, self.blur
        return BoundaryArrays(*fields, *room)

    def chance(self, points: Floats) -> Floats:
        """That each point lies on the second side."""
        scores = np.empty(len(points))
        points = np.ascontiguousarray(points, dtype=float).reshape(len(points), len(self.log_spans))
        boundary_scores(self.arrays, points, scores)
        return ndtr(scores)


def fit_boundary(scaled: Floats, log_spans: Floats, second: Flags) -> tuple[Boundary, Floats]:
    """The boundary, and each run's chance of the second side given the other runs' sides.

    `scaled` (run, column) are the runs on the unit scale, in the logarithm where `log_spans` says.
    """
    columns = np.column_stack([np.ones(len(scaled)), 2 * scaled - 1])
    sign, each = np.where(second, 1.0, -1.0), range(1, columns.shape[1])
    terms = np.array([(0, 0), *((0, c) for c in each), *((c, c) for c in each)])
    first = _propagate(columns, terms, sign, BLURS[-1])[0]
    relevance = np.bincount(terms[:, 1], first**2)[1:]
    crossed = 1 + np.argsort(-relevance, kind="stable")[:CROSSED_COLUMNS]
    terms = np.array([*terms, *combinations(crossed, 2)])
    fits = [(blur, *_propagate(columns, terms, sign, blur)) for blur in BLURS]
    blur, coefficients, covariance, scores = max(fits, key=lambda fit: log_ndtr(fit[3]).sum())
    # All multiples of the quadratic have one zero, so doubt about its size is none about that.
    size = coefficients @ np.linalg.solve(covariance, coefficients)
    covariance = covariance - np.outer(coefficients, coefficients) / size
    coefficients, scores = (each / math.sqrt(WIDENING) for each in (coefficients, scores))
    return Boundary(log_spans, terms, coefficients, covariance, blur), ndtr(sign * scores)


def _propagate(
    columns: Floats, terms: Ints, sign: Floats, blur: float
) -> tuple[Floats, Floats, Floats]:
    """The coefficients' mean and covariance, and each run's left-out score for its own side."""
    design = sign[:, None] * columns[:, terms].prod(axis=2)
    prior = np.where(terms[:, 0] == 0, 1.0, CURVATURE)
    precision, pull = np.zeros((2, len(sign)))  # each run's normal stand-in
    for sweep in range(SWEEPS):
        covariance = np.linalg.inv(np.diag(1 / prior) + design.T * precision @ design)
        mean = covariance @ (design.T @ pull)
        variance = (design @ covariance * design).sum(axis=1)
        cavity_variance = 1 / np.maximum(1 / variance - precision, 1e-6 / variance)
        cavity_mean = cavity_variance * (design @ mean / variance - pull)
        sd = np.sqrt(cavity_variance + blur**2)
        score = (cavity_mean / sd).clip(-8, 30)
        ratio = np.exp(-(score**2) / 2 - log_ndtr(score)) / math.sqrt(2 * math.pi)
        shrinkage = ratio * (ratio + score) / sd**2
        new = shrinkage / (1 - shrinkage * cavity_variance)
        precision += DAMPING * (new - precision)
        pull += DAMPING * (new * cavity_mean + ratio / sd * (1 + new * cavity_variance) - pull)
        if SWEEPS // 4 <= sweep < 3 * SWEEPS // 4:
            prior = mean**2 + covariance.diagonal()
            prior = np.maximum(prior / prior.max(), LEAST_VARIANCE)
    return mean, covariance, score
