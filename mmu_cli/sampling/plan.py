"""Which blocks of a target move, how often, and guided by which mixture."""

import math
from dataclasses import dataclass

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.sampling.chain import Schedule
from mmu_cli.sampling.mixture import Mixture
from mmu_cli.sampling.proposals import CRANK_NICOLSON, INDEPENDENT, SINGLE_SITE, UNIFORM, Proposals
from mmu_cli.sampling.target import Target

NOTHING = np.zeros(0, dtype=np.int64)
FEW_ENTRIES = 16


@dataclass(frozen=True)
class Block:
    """Entries that move together, given others that their mixture also covers."""

    mixture: int
    given: Ints
    moved: Ints
    moves: tuple[int, ...]


@dataclass(frozen=True)
class Plan:
    """`scopes` are the sorted entries of each mixture. The first `cheap` blocks repeat."""

    scopes: tuple[Ints, ...]
    blocks: tuple[Block, ...]
    cheap: int
    repeats: int

    def schedule(self, steps: Floats, screened: bool, exploring: bool) -> Schedule:
        """While exploring, more uniform draws look for modes that the searches missed."""
        moves = [(b, kind) for b, block in enumerate(self.blocks) for kind in block.moves]
        cheap = [move for move in moves if move[0] < self.cheap]
        exact = [(0, CRANK_NICOLSON)] if screened else moves[len(cheap) :]
        cheap += [move for move in cheap if move[1] == UNIFORM] * (7 * exploring // self.repeats)
        block, kind = np.array(cheap * self.repeats + exact, dtype=np.int64).T.copy()
        return Schedule(block, kind, screened * self.repeats * len(cheap), steps)

    def proposals(self, mixtures: list[Mixture], box: Floats) -> Proposals:
        orders = [np.concatenate([block.given, block.moved]) for block in self.blocks]
        sizes = np.array([len(order) for order in orders])
        counts = np.array([len(mixtures[block.mixture].weight) for block in self.blocks])
        shape = len(orders), counts.max(), sizes.max()
        entries, log_weight, mean = np.zeros(shape[::2], int), np.zeros(shape[:2]), np.zeros(shape)
        root, inverse = np.zeros((2, *shape, shape[2]))
        log_root = np.zeros((*shape[:2], 2))
        for b, (block, order, k, n) in enumerate(
            zip(self.blocks, orders, counts, sizes, strict=True)
        ):
            mixture = mixtures[block.mixture].over(
                np.searchsorted(self.scopes[block.mixture], order)
            )
            own = np.linalg.cholesky(mixture.covariance)
            logs = np.log(np.diagonal(own, axis1=1, axis2=2))
            entries[b, :n], log_weight[b, :k], mean[b, :k, :n] = (
                order,
                np.log(mixture.weight),
                mixture.mean,
            )
            root[b, :k, :n, :n], inverse[b, :k, :n, :n] = own, np.tril(np.linalg.inv(own))
            log_root[b, :k] = np.column_stack([logs[:, : len(block.given)].sum(1), logs.sum(1)])
        moved = np.array([len(block.moved) for block in self.blocks])
        return Proposals(
            entries, sizes, moved, counts, log_weight, mean, root, inverse, log_root, box
        )


def plan_for(target: Target) -> Plan:
    parameters, nuisances = target.parameters, [each for each in target.nuisances if len(each)]
    others = np.concatenate([NOTHING, *nuisances])
    cheap = np.sort(np.concatenate([parameters, others]))
    # In few dimensions a fresh draw is often taken, and is worth more than any other move.
    small = len(cheap) <= FEW_ENTRIES and not target.costly
    together = (
        (INDEPENDENT, CRANK_NICOLSON, INDEPENDENT) * 2 if small else (CRANK_NICOLSON, INDEPENDENT)
    )
    blocks = [Block(0, NOTHING, cheap, together)] if len(cheap) else []
    if len(parameters):
        moves = (CRANK_NICOLSON,) * math.ceil(len(parameters) / 2) + (INDEPENDENT,) * (not small)
        blocks.append(Block(0, others, parameters, (*moves, SINGLE_SITE, UNIFORM)))
    for entries in nuisances:
        moves = (
            (CRANK_NICOLSON, INDEPENDENT)
            + (INDEPENDENT,) * small
            + (SINGLE_SITE,) * (1 + len(entries) // 4)
        )
        blocks.append(Block(0, parameters, entries, moves))
    scopes, count = [cheap] if len(cheap) else [], len(blocks)
    for entries in target.costly:
        blocks.append(
            Block(
                len(scopes),
                NOTHING,
                entries,
                (CRANK_NICOLSON, SINGLE_SITE, CRANK_NICOLSON, CRANK_NICOLSON),
            )
        )
        scopes.append(np.sort(entries))
    repeats = int(np.clip(target.cost / 4, 1, 8))
    return Plan(tuple(scopes), tuple(blocks), count, repeats)
