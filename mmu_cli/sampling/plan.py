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

# The moves of a sweep: of all the cheap entries together, of the parameters, and of each block of
# nuisances. They were chosen for the most effective samples a second over configs/.
MOVES = (
    (INDEPENDENT, CRANK_NICOLSON),
    (SINGLE_SITE, UNIFORM),
    (INDEPENDENT, INDEPENDENT, CRANK_NICOLSON) * 2,
)
BESIDE_COSTLY = (
    (CRANK_NICOLSON, INDEPENDENT),
    (INDEPENDENT, SINGLE_SITE, UNIFORM),
    (CRANK_NICOLSON, INDEPENDENT),
)
OF_COSTLY = (CRANK_NICOLSON, SINGLE_SITE, CRANK_NICOLSON, CRANK_NICOLSON)
ENTRIES_A_SINGLE_SITE = 8  # of a block of nuisances, for each such move
MOST_TOGETHER = 30  # entries. A proposal for more is seldom taken, so blocks then move only apart
MOST_REPEATS = 8  # of the cheap moves, for each turn of the costly ones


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
    """The blocks of a target, and each one's moves in a sweep."""
    parameters, nuisances = target.parameters, [each for each in target.nuisances if len(each)]
    others = np.concatenate([NOTHING, *nuisances])
    cheap = np.sort(np.concatenate([parameters, others]))
    together = len(cheap) <= MOST_TOGETHER or len(nuisances) < 2
    # Beside costly moves the cheap ones hardly count, so there are more of them.
    of_all, of_parameters, of_nuisances = BESIDE_COSTLY if target.costly else MOVES
    scopes, blocks = [cheap if together else parameters] if len(cheap) else [], []
    if len(cheap) and together:
        blocks.append(Block(0, NOTHING, cheap, of_all))
    if len(parameters):
        moves = (CRANK_NICOLSON,) * math.ceil(len(parameters) / 2) + of_parameters
        moves += () if together else of_all
        blocks.append(Block(0, others if together else NOTHING, parameters, moves))
    for entries in nuisances:
        moves = of_nuisances + (SINGLE_SITE,) * (1 + len(entries) // ENTRIES_A_SINGLE_SITE)
        blocks.append(Block(0 if together else len(scopes), parameters, entries, moves))
        scopes += [] if together else [np.sort(np.concatenate([parameters, entries]))]
    count = len(blocks)
    for entries in target.costly:
        blocks.append(Block(len(scopes), NOTHING, entries, OF_COSTLY))
        scopes.append(np.sort(entries))
    return Plan(tuple(scopes), tuple(blocks), count, int(np.clip(target.cost / 4, 1, MOST_REPEATS)))
