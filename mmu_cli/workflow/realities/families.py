"""The families of model error that drawn realities have. A new one is a function and an entry.

A family gives features (candidate, site, feature), and an error is their sum with standard normal
weights. Each candidate has hyperparameters of its own, which the family takes from `Choices`.
The families are meant to be wider than any method's assumptions, and share no code with a method.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Floats, Ints

# Hyperparameters are log-normal: a median, and the sd of the logarithm. Lengths are shares of the
# span of the measured and wanted settings.
SMOOTH_LENGTH, ROUGH_LENGTH, SLOW_LENGTH = 0.5, 1.0, 1.0
LENGTH_SPREAD = 0.6  # over all coordinates, and as much again for each
WARP = 1.0, 1.5  # the strength with which a coordinate is bent towards its logarithm
LEVEL_DISTANCE = 0.7, 0.8  # between two levels, in lengths
RELEVANCE = 1.0, 1.2  # of one coordinate or parameter, so that a few stand out
BUMP_WIDTH = 0.1, 0.5
CURVATURE = 0.3  # of a trend or a drift, beside its slope
# An onset is about a quarter of the measured span inside the edge, and one time in five past it.
ONSET_MEAN, ONSET_SD, ONSET_TOE = -0.25, 0.3, 0.08
ONSET_POWERS = 1.0, 3.0
# An edge is picked for the onset by the distance that is predicted past it, plus this.
ONSET_WITHIN = 0.05
# No real error is of one pure kind, so each has a lesser smooth part: this share of its size.
BACKGROUND = 0.1, 1.2
FAINTEST = 0.25  # an error that hardly shows at any site is not scaled up by more than 1 / this


@dataclass(frozen=True)
class ScaledSites:
    """One output's sites, as the families see them.

    `coordinates` are the inputs that have ranges, and a curve's index, scaled so that the measured
    and wanted sites span 0 to 1. `simulated` is the simulator at its best fit, and `sensitivity`
    its slope in each parameter; both are scaled to a root mean square of 1 over those sites.
    """

    coordinates: Floats  # (site, coordinate)
    levels: Ints  # (site, input with levels)
    simulated: Floats  # (site,)
    sensitivity: Floats  # (site, parameter)
    level_counts: Sequence[int]
    measured: Floats  # (2, coordinate): the least and the greatest that was measured


@dataclass
class Choices:
    """Hands out the hyperparameters of some candidates, from their standard normal `scores`.

    The same calls in the same order give the same functions, whatever the sites. `waves` is the
    number of random Fourier features for a Gaussian process, whose frequencies `seed` fixes.
    """

    scores: Floats  # (candidate, at least as many as are asked for)
    seed: int
    waves: int
    used: int = 0
    rng: np.random.Generator = field(init=False)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)

    def normal(self, count: int = 1) -> Floats:
        """The next scores, as (candidate, 1, count), which broadcasts over the sites."""
        self.used += count
        return self.scores[:, None, self.used - count : self.used]

    def log_normal(self, median: float, spread: float, count: int = 1) -> Floats:
        """The next `count` hyperparameters, log-normal with the log's sd `spread`."""
        return median * np.exp(spread * self.normal(count))

    def one_of(self, weights: Floats) -> Ints:
        """For each candidate, a position drawn with these weights."""
        edges = np.cumsum(weights)[:-1] / weights.sum()
        return np.searchsorted(edges, ndtr(self.normal()[:, 0, 0]))


@dataclass(frozen=True)
class Family:
    """`words` complete "a model error that is…". Some families need a coordinate to vary along."""

    name: str
    words: str
    shape: Callable[[ScaledSites, Choices], Floats]
    needs_coordinate: bool = True
    has_more_blunders: bool = False

    def features(
        self, scaled: ScaledSites, domain: ScaledSites, choose: Callable[[], Choices]
    ) -> Floats:
        """The error's features (candidate, site, feature) at the `scaled` sites.

        The error has a root mean square of 1 over the `domain`. `choose` gives the same choices
        afresh each time.
        """
        shape = self.shape if scaled.coordinates.size or not self.needs_coordinate else _smooth
        own = shape(scaled, choices := choose())
        on_domain = own if scaled is domain else shape(domain, choose())
        size = np.sqrt((on_domain**2).sum(axis=2, keepdims=True).mean(axis=1, keepdims=True))
        share = np.minimum(choices.log_normal(*BACKGROUND), 1)
        background = share * _process(scaled, choices, SMOOTH_LENGTH, choices.waves // 2)
        return _joined(own / np.maximum(size, FAINTEST), background)


def _smooth(at: ScaledSites, choices: Choices) -> Floats:
    return _process(at, choices, SMOOTH_LENGTH, choices.waves)


def _rough(at: ScaledSites, choices: Choices) -> Floats:
    return _process(at, choices, ROUGH_LENGTH, choices.waves, rough=True)


def _proportional(at: ScaledSites, choices: Choices) -> Floats:
    return at.simulated[:, None] * _process(at, choices, SLOW_LENGTH, choices.waves // 2)


def _trend(at: ScaledSites, choices: Choices) -> Floats:
    slopes = _lines(at, choices)
    return _joined(np.ones_like(slopes[..., :1]), slopes)


def _drift(at: ScaledSites, choices: Choices) -> Floats:
    """To first order, a parameter that changes along a coordinate adds its slope times that."""
    slopes = at.sensitivity * choices.log_normal(*RELEVANCE, at.sensitivity.shape[1])
    lines = _lines(at, choices)
    return (slopes[..., None] * lines[..., None, :]).reshape(*lines.shape[:2], -1)


def _onset(at: ScaledSites, choices: Choices) -> Floats:
    """It sets in towards one edge of the measurements, most often one that is predicted past."""
    low, high = at.measured
    edge = choices.one_of(ONSET_WITHIN + np.append(low, 1 - high))
    past = np.hstack([low - at.coordinates, at.coordinates - high])
    span = np.tile(np.where(high > low, high - low, 1), 2)
    distance = (past / span).T[edge, :, None] - ONSET_MEAN - ONSET_SD * choices.normal()
    power = np.interp(ndtr(choices.normal()), [0, 1], ONSET_POWERS)
    return _plain_or_relative(at, (ONSET_TOE * np.logaddexp(0, distance / ONSET_TOE)) ** power)


def _local(at: ScaledSites, choices: Choices) -> Floats:
    along = at.coordinates.T[choices.one_of(np.ones(at.coordinates.shape[1])), :, None]
    distance = (along - ndtr(choices.normal())) / choices.log_normal(*BUMP_WIDTH)
    return _plain_or_relative(at, np.exp(-(distance**2) / 2))


FAMILIES = (
    Family("smooth", "is smooth", _smooth, needs_coordinate=False),
    Family("rough", "is rough", _rough),
    Family("proportional", "is a share of the output", _proportional, needs_coordinate=False),
    Family("trend", "grows steadily with an input", _trend),
    Family("drift", "comes of a parameter that drifts with an input", _drift),
    Family("onset", "sets in near or past the edge of the measurements", _onset),
    Family("local", "is confined to a narrow stretch", _local),
    Family(
        "blunders",
        "is smooth, with twice the blunders seen",
        _smooth,
        needs_coordinate=False,
        has_more_blunders=True,
    ),
)


def _process(
    at: ScaledSites, choices: Choices, length: float, count: int, rough: bool = False
) -> Floats:
    """A Gaussian process of variance 1, as random Fourier features (Rahimi and Recht, 2007).

    Its covariance is the squared exponential or, if `rough`, the exponential.
    """
    rng, dimensions = choices.rng, at.coordinates.shape[1]
    frequencies = rng.standard_normal((dimensions, count))
    if rough:
        frequencies /= np.abs(rng.standard_normal(count))
    lengths = choices.log_normal(length * np.sqrt(dimensions), LENGTH_SPREAD)
    if dimensions > 1:
        lengths = lengths * choices.log_normal(1, LENGTH_SPREAD, dimensions)
    warp = choices.log_normal(*WARP, dimensions)
    warped = np.arcsinh(warp * at.coordinates) / np.arcsinh(warp)
    phase = warped / lengths @ frequencies + rng.uniform(0, 2 * np.pi, count)
    for level, levels in zip(at.levels.T, at.level_counts, strict=True):
        shifts = rng.standard_normal((levels, count))[level % levels]
        phase = phase + choices.log_normal(*LEVEL_DISTANCE) * shifts
    return np.sqrt(2 / count) * np.cos(phase.astype(np.float32))


def _lines(at: ScaledSites, choices: Choices) -> Floats:
    """A slope and a slight curvature along each coordinate."""
    centred = 2 * at.coordinates - 1
    relevance = choices.log_normal(*RELEVANCE, centred.shape[1])
    return _joined(relevance * centred, relevance * CURVATURE * centred**2)


def _plain_or_relative(at: ScaledSites, shape: Floats) -> Floats:
    return _joined(shape, shape * at.simulated[:, None])


def _joined(*features: Floats) -> Floats:
    return np.concatenate(features, axis=-1)
