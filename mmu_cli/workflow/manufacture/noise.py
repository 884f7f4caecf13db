"""Measurement errors. Standard draws are scaled last, so a swept sd moves no random number."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mmu_cli.arrays import Flags, Floats
from mmu_cli.grouping import distinct
from mmu_cli.methods.measurement_errors import correlated
from mmu_cli.problem.data import Sites
from mmu_cli.problem.space import Space
from mmu_cli.problem.streams import stream
from mmu_cli.spec.experiments import Noise
from mmu_cli.workflow.tables.points import TRAIN, of_trial


@dataclass(frozen=True)
class Instruments:
    """The errors with which one trial measures its reality.

    `output_correlation` is (output, output).
    """

    space: Space
    noise: Sequence[Noise]  # of each output
    seed: int
    trial: int | None = None
    output_correlation: Floats | None = None

    def measure(
        self, sites: Sites, exact: Floats, key: str, correlation: Floats | None = None
    ) -> Floats:
        """Measurements (replicate, site) of exact values. `key` names the set of sites.

        Where noise is a covariance, the sites hold its sds, and `correlation` the rest. An output's
        bias is the same in training and in testing.
        """
        errors = np.empty_like(exact)
        for name, noise, here in self._by_output(sites):
            own = _standard(noise, exact[:, here].shape, self._stream(key, "noise", name))
            length = np.where(np.isnan(sites.index[here]), 0.0, noise.correlation_length)
            errors[:, here] = correlated(own, replace(sites.take(here), correlation_length=length))
        errors = jointly(errors, sites, correlation, self.output_correlation)
        measured = exact.copy()
        for name, noise, here in self._by_output(sites):
            own = errors[:, here]
            if noise.blunders and key == TRAIN:
                own += _blunders(noise, own.shape, self._stream("blunders", name))
            size = noise.relative * np.abs(exact[:, here]) if noise.relative else noise.sd or 0
            bias = noise.bias * self._stream("bias", name).standard_normal()
            measured[:, here] += (sites.sd[here] if noise.covariance else size) * own + bias
        return measured

    def _by_output(self, sites: Sites) -> Iterator[tuple[str, Noise, Flags]]:
        for position, (output, noise) in enumerate(
            zip(self.space.outputs, self.noise, strict=True)
        ):
            yield output.name, noise, sites.output == position

    def _stream(self, *purpose: str) -> np.random.Generator:
        return stream(self.seed, *of_trial(self.trial, *purpose))


def jointly(
    errors: Floats, sites: Sites, correlation: Floats | None, output_correlation: Floats | None
) -> Floats:
    """Give independent standard errors (draw, site) a correlation, and return them.

    It is the `correlation` of every pair of sites or else, between the outputs of one experiment,
    the `output_correlation`. With neither they stay as they are.
    """
    if correlation is not None:
        return errors @ np.linalg.cholesky(correlation).T
    if output_correlation is None:
        return errors
    together = distinct(np.column_stack([sites.experiment, sites.index]))[1]
    site_of = np.full((together.max() + 1, len(output_correlation)), -1)
    site_of[together, sites.output] = np.arange(len(sites))
    patterns, pattern = np.unique(site_of >= 0, axis=0, return_inverse=True)
    for number, present in enumerate(patterns):
        own = site_of[pattern == number][:, present]
        root = np.linalg.cholesky(output_correlation[np.ix_(present, present)])
        errors[:, own] = errors[:, own] @ root.T
    return errors


def _standard(noise: Noise, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    if noise.distribution == "uniform":
        return rng.uniform(-math.sqrt(3), math.sqrt(3), shape)
    if noise.distribution == "student-t":
        freedom = noise.degrees_of_freedom
        return rng.standard_t(freedom, shape) * math.sqrt((freedom - 2) / freedom)
    return rng.standard_normal(shape)


def _blunders(noise: Noise, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """In standard deviations: 0 for most measurements, and log-uniform in size for the rest."""
    happens, signs = rng.random(shape) < noise.blunders, rng.choice([-1.0, 1.0], shape)
    return happens * signs * noise.blunder_size * 2 ** rng.uniform(-1, 1, shape)
