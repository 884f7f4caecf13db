"""Carry the entries that a collapsed model integrates out across that model's stage of a sweep.

Given the other entries, they have a mixture of normals q, with one normal for each mode. Before the
stage they are turned into standard scores, and after it back again, under the q that then holds.
"""

import math
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.compiled.decorators import lean
from mmu_cli.compiled.generics import Implementer, generic
from mmu_cli.compiled.linalg import back_substitute, dot
from mmu_cli.compiled.records import by_address
from mmu_cli.sampling.proposals import choose, normalise

FRESH = 0.7  # the share of stages that draw the scores afresh. The rest take a short step


@by_address
class Normals(NamedTuple):
    """q, and room to work. With LLᵀ a normal's precision and m its mean, its root is L and Lᵀm."""

    entries: Ints
    roots: Floats  # (mode, entry + 1, entry)
    log_weights: Floats  # (mode,), which are normalised
    shares: Floats  # (mode,)
    scores: Floats  # (mode, entry)
    carried: Floats  # (entry,)


@generic("none(f8[:, :, ::1], f8[::1])")
def conditional(model: Implementer, roots: Floats, log_weights: Floats) -> None:
    """Fill in a collapsed model's q, at the point where its density was last taken.

    Every model `implements` this, if only by doing nothing.
    """
    raise NotImplementedError


def new_normals(entries: Ints, modes: int) -> Normals:
    """Room for so many modes."""
    size = len(entries)
    roots, scores = np.empty((modes, size + 1, size)), np.empty((modes, size))
    return Normals(entries, roots, np.empty(modes), np.empty(modes), scores, np.empty(size))


@lean
def standardise(normals: Normals, x: Floats, rng: np.random.Generator) -> float:
    """Carry a Crank–Nicolson step from x's scores in one of the normals. Returns log q(x)."""
    total = _log_mixture(normals, x)
    scores = normals.scores[choose(normals.shares, rng.random())]
    step = 1.0 if rng.random() < FRESH else rng.random() / 2
    for i in range(len(scores)):
        normals.carried[i] = math.sqrt(1 - step * step) * scores[i] + step * rng.standard_normal()
    return total


@lean
def restore(normals: Normals, x: Floats, rng: np.random.Generator) -> float:
    """Give x the carried scores in one of the normals. Returns log q(x)."""
    for k in range(len(normals.shares)):
        normals.shares[k] = math.exp(normals.log_weights[k])
    root, carried = normals.roots[choose(normals.shares, rng.random())], normals.carried
    for i in range(len(carried)):
        carried[i] += root[-1, i]
    back_substitute(root, carried)
    for i in range(len(carried)):
        x[normals.entries[i]] = carried[i]
    return _log_mixture(normals, x)


@lean
def _log_mixture(normals: Normals, x: Floats) -> float:
    """log q(x), up to a constant. It leaves x's scores in each normal, and their shares."""
    for k in range(len(normals.shares)):
        root, scores, total = normals.roots[k], normals.scores[k], normals.log_weights[k]
        for i in range(len(scores)):
            scores[i] = -root[-1, i]
            for j in range(i, len(scores)):
                scores[i] += root[j, i] * x[normals.entries[j]]
            total += math.log(root[i, i])
        normals.shares[k] = total - dot(scores, scores) / 2
    return normalise(normals.shares)
