"""Fit a Gaussian mixture to the chains so far, to guide their next proposals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from mmu_cli.arrays import Floats, Ints
from mmu_cli.sampling.proposals import SCORES

MOST_GAUSSIANS = 8
MOST_POINTS = 2000
KNOT_DRAWS = 20  # effective draws, at which their quantiles count as much as a normal's
TAIL = 1.9  # the gap between the outermost knots, over the next: a fifth more than a normal's
WIDE_WEIGHT, WIDE_VARIANCE = 0.05, 1.5  # of the one Gaussian that covers the tails


@dataclass(frozen=True)
class Mixture:
    weight: Floats
    mean: Floats  # (Gaussian, entry)
    covariance: Floats  # (Gaussian, entry, entry)

    def over(self, entries: Ints) -> "Mixture":
        """The marginal of these entries, in this order."""
        return Mixture(
            self.weight, self.mean[:, entries], self.covariance[:, entries][..., entries]
        )


def around(centres: Floats, covariance: Floats) -> Mixture:
    """Equal Gaussians at the given points."""
    count = len(centres)
    return Mixture(np.full(count, 1 / count), centres, np.tile(covariance, (count, 1, 1)))


def fit_mixture(chains: Floats, laplace: Floats, rng: np.random.Generator) -> Mixture:
    """From (chain, draw, entry). It has as many Gaussians as the draws can support."""
    size, effective = chains.shape[2], _effective_draws(chains)
    points = chains.reshape(-1, size)[:: 1 + chains[..., 0].size // MOST_POINTS]
    centre = points.mean(axis=0)
    centred = points - centre
    trust = effective / (effective + size)
    whole = trust * centred.T @ centred / len(points) + (1 - trust) * laplace
    root = np.linalg.cholesky(whole)
    count = int(np.clip(effective / (3 + 0.25 * size * (size + 3)), 1, MOST_GAUSSIANS))
    white = _cluster(centred @ np.linalg.inv(root).T, count, effective, rng)
    return Mixture(
        np.append((1 - WIDE_WEIGHT) * white.weight, WIDE_WEIGHT),
        np.vstack([centre + white.mean @ root.T, centre]),
        np.concatenate([root @ white.covariance @ root.T, [WIDE_VARIANCE * whole]]),
    )


def fit_knots(chains: Floats, laplace: Floats, lower: Floats, upper: Floats) -> Floats:
    """The values (entry, score) that stand for `SCORES`, from draws (chain, draw, entry).

    They are the draws' quantiles, as far as there are draws to show them, and else a normal's.
    `laplace` holds a guess at each entry's variance, and `lower` and `upper` its bounds.
    """
    points, effective = chains.reshape(-1, len(laplace)), _effective_draws(chains)
    trust = effective / (effective + KNOT_DRAWS)
    sd = np.sqrt(trust * points.var(axis=0) + (1 - trust) * laplace)
    normal = points.mean(axis=0) + sd * SCORES[1:-1, None]
    inner = trust * np.quantile(points, ndtr(SCORES[1:-1]), axis=0) + (1 - trust) * normal
    ends = inner[[0, -1]] + TAIL * (inner[[0, -1]] - inner[[1, -2]])
    knots = np.vstack([ends[0], inner, ends[1]]).clip(lower, upper)
    return (knots + 0.01 * sd * SCORES[:, None]).T  # so that no two are equal


def _effective_draws(chains: Floats) -> float:
    """A quick, hopeful count: from how far a typical entry moves between draws."""
    jumps = (np.diff(chains, axis=1) ** 2).mean(axis=(0, 1))
    spread = chains.var(axis=1).mean(axis=0)
    share = np.median(jumps / np.maximum(4 * spread - jumps, jumps + 1e-300))
    return float(max(share * chains[..., 0].size, len(chains)))


def _cluster(points: Floats, count: int, effective: float, rng: np.random.Generator) -> Mixture:
    """Expectation–maximisation on whitened points, each Gaussian shrunk towards their average."""
    size = points.shape[1]
    if count == 1:
        return around(np.zeros((1, size)), np.eye(size))
    mixture = around(rng.choice(points, count, replace=False), np.eye(size))
    for _ in range(8):
        shares = _shares(mixture, points)
        shares = shares[shares.sum(axis=1) > 1]
        mass = shares.sum(axis=1)
        mean = shares @ points / mass[:, None]
        second = (shares[:, None, :] * points.T) @ points / mass[:, None, None]
        own = second - mean[:, :, None] * mean[:, None, :]
        weight = mass / mass.sum()
        average = np.tensordot(weight, own, 1) + np.eye(size) / effective**2
        trust = (weight * effective / (weight * effective + size))[:, None, None]
        mixture = Mixture(weight, mean, trust * own + (1 - trust) * average)
    return mixture


def _shares(mixture: Mixture, points: Floats) -> Floats:
    """(Gaussian, point)."""
    root = np.linalg.cholesky(mixture.covariance)
    white = np.linalg.inv(root) @ (points.T - mixture.mean[:, :, None])
    scale = np.log(mixture.weight) - np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
    logs = scale[:, None] - np.einsum("kij,kij->kj", white, white) / 2
    shares = np.exp(logs - logs.max(axis=0))
    return shares / shares.sum(axis=0)
