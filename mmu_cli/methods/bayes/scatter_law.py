"""Learn how the scatter along a curve varies with the response, where no sd is stated.

Noise may be a share of the value, the root of a count, or of one size however far a curve decays.
Taken for the wrong kind, its larger errors are called blunders and its smaller ones are wasted. The
kind is read off the jaggedness of the residuals before the chains run, and they sample its size.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmu_cli.arrays import Floats, Ints
from mmu_cli.grouping import end_to_end
from mmu_cli.methods.bayes.best_fit import misses
from mmu_cli.methods.bayes.shapes import Shapes
from mmu_cli.methods.bayes.terms import OutputData, ScatterLaw
from mmu_cli.methods.measurement_errors import curves_of
from mmu_cli.scoring.summaries import MAD_TO_SD

STENCIL = 4  # readings in a difference, which is then blind to a parabola
OVERLAP = 2.3  # differences share readings, so this many are worth an independent one
MOST_DIFFERENCES = 3000
SIGNIFICANT = 3.0  # standard errors from an even scatter
BLUNDER_FLOOR = 0.01  # added to the density of a difference's logarithm, which bounds its say
LAWS = [
    ScatterLaw(sign * slope, power)
    for power in (1.0, 0.5)
    for slope in np.logspace(0, 6, 19).tolist()
    for sign in (1, -1)
]


def learned_law(data: OutputData, best: Floats, length: float) -> ScatterLaw:
    """The likeliest law, or an even scatter if that will do.

    `best` is a θ that fits, on the unit scale. `length` is the errors' correlation length, or 0.
    """
    seen, even = data.observations, ScatterLaw()
    if not (data.is_curve and np.isnan(seen.sd).all()):
        return even
    rows, weights = _differences(data)
    jags = np.abs((weights * misses(data, seen, best[None])[0][rows]).sum(axis=1))
    if not len(jags) or not np.median(jags):
        return even
    shapes, index = Shapes(data, best, seen), seen.index[rows]
    apart = np.abs(index[:, :, None] - index[:, None])
    correlation = np.exp(-apart / length) if length else apart == 0

    def log_likelihood(law: ScatterLaw) -> float:
        loading = weights * shapes.scatter(law, shapes)[rows, 0]
        sizes = jags / np.sqrt(np.einsum("di,dij,dj->d", loading, correlation, loading))
        z = sizes / (MAD_TO_SD * np.median(sizes))
        return float(np.log(np.sqrt(2 / np.pi) * z * np.exp(-(z**2) / 2) + BLUNDER_FLOOR).sum())

    law = max(LAWS, key=log_likelihood)
    gain = 2 * (log_likelihood(law) - log_likelihood(even)) / OVERLAP
    return law if gain > SIGNIFICANT**2 else even


def _differences(data: OutputData) -> tuple[Ints, Floats]:
    """The positions and the weights (difference, reading) of divided differences along curves."""
    curves = [rows for rows in curves_of(data.observations) if len(rows) >= STENCIL]
    windows = [sliding_window_view(rows, STENCIL) for rows in curves]
    rows = np.vstack([np.empty((0, STENCIL), dtype=np.int64), *windows])
    rows = rows[end_to_end(len(rows), MOST_DIFFERENCES)]
    rows = rows[np.diff(data.observations.index[rows]).all(axis=1)]
    index = data.observations.index[rows]
    apart = (index[:, :, None] - index[:, None]) / np.ptp(index, axis=1)[:, None, None]
    return rows, 1 / (apart + np.eye(STENCIL)).prod(axis=2)
