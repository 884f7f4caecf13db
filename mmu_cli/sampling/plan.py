"""Which blocks of a target move, how often, and guided by which mixture."""

import math
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.sampling.chain import Schedule
from mmu_cli.sampling.mixture import Mixture
from mmu_cli.sampling.proposals import CRANK_NICOLSON, SINGLE_SITE, UNIFORM, Proposals
from mmu_cli.sampling.target import Target

NOTHING = np.zeros(0, dtype=np.int64)


class Moves(NamedTuple):
    """How many of each kind a block makes in a sweep, on average. The kinds are in their order."""

    crank_nicolson: float = 0.0
    independent: float = 0.0
    single_site: float = 0.0
    uniform: float = 0.0


NO_MOVES = Moves()
# Of all the cheap entries together; of the parameters, whose local moves grow with their number;
# and of a block of nuisances, for each entry. They were chosen for the most effective samples a
# second over configs/. Few move θ, since an emulator costs several times the rest of a likelihood.
MOVES = Moves(0.2, 1.0), Moves(0.5, 0.3, 0.12, 0.12), Moves(0.15, 0.3, 0.08)
BESIDE_COSTLY = Moves(1, 1), Moves(0.5, 1, 1, 1), Moves(0.4, 0.4, 0.3)
OF_COSTLY = Moves(crank_nicolson=3, single_site=1)
# On the collapsed model: of all the nuisances together, and of a block of them for each entry.
COLLAPSED_MOVES = Moves(2.5, 1.5), Moves(0.15, 0.3, 0.08)
# The share of sweeps that make the ordinary moves falls from 1 to 0.2, as the rate at which the
# collapsed stage is accepted rises from 0.3 to 0.8.
ACCEPTED, ORDINARY_SHARE = (0.3, 0.8), (1.0, 0.2)
AFTER_SCREEN = 0.5  # exact moves, which keep a chain going where the screen misleads
MOST_TOGETHER = 30  # entries. A proposal for more is seldom taken, so blocks then move only apart
MOST_REPEATS = 8  # of the cheap moves, for each turn of the costly ones
LEAST_FREEDOM = 3  # of the mixtures' t. Each entry adds one, since heavy tails waste proposals


@dataclass(frozen=True)
class Block:
    """Entries that move together, given others that their mixture also covers."""

    mixture: int
    given: Ints
    moved: Ints
    moves: Moves
    collapsed: Moves = NO_MOVES  # those on the collapsed model


@dataclass(frozen=True)
class Plan:
    """`scopes` are the sorted entries of each mixture. The first `cheap` blocks repeat."""

    scopes: tuple[Ints, ...]
    blocks: tuple[Block, ...]
    cheap: int
    repeats: int
    integrated: Ints
    integrates_all: bool  # of the parameters

    def schedule(
        self, steps: Floats, screened: bool, collapsed: float, exploring: bool
    ) -> Schedule:
        """One sweep's moves. `collapsed` is the rate at which that stage is accepted, or 0.

        While exploring, more uniform draws look for modes that the searches missed. Only the
        ordinary moves can find those, or change a parameter that is not integrated out.
        """
        moves = _listed([block.moves for block in self.blocks])
        cheap = [move for move in moves if move[0] < self.cheap]
        costly = moves[len(cheap) :]
        cheap += [move for move in cheap if move[1] == UNIFORM] * (7 * exploring // self.repeats)
        cheap *= self.repeats
        exact = [(0, CRANK_NICOLSON, AFTER_SCREEN)] if screened else cheap + costly
        stages = exact, cheap * screened, _listed([block.collapsed for block in self.blocks])
        is_needed = exploring or not self.integrates_all
        ordinary = 1.0 if is_needed else np.interp(collapsed, ACCEPTED, ORDINARY_SHARE)
        block, kind, chance = map(np.array, zip(*chain(*stages), strict=True))
        shares = np.array([ordinary, ordinary * screened, collapsed > 0])
        starts = np.cumsum([0, *map(len, stages)])
        return Schedule(block, kind, chance, starts, shares, steps, self.integrated)

    def proposals(self, mixtures: list[Mixture], box: Floats, knots: Floats) -> Proposals:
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
            entries,
            sizes,
            moved,
            counts,
            log_weight,
            mean,
            root,
            inverse,
            log_root,
            box,
            knots,
            LEAST_FREEDOM + sizes.astype(float),
        )


def plan_for(target: Target) -> Plan:
    """The blocks of a target, and each one's moves in a sweep.

    Nuisances are proposed without regard to θ. Its tails are heavy, and a mixture's guess at the
    nuisances that go with a far θ is so poor that chains would stick there.
    """
    parameters, nuisances = target.parameters, [each for each in target.nuisances if len(each)]
    others = np.concatenate([NOTHING, *nuisances])
    cheap = np.sort(np.concatenate([parameters, others]))
    together = len(cheap) <= MOST_TOGETHER
    # Beside costly moves the cheap ones hardly count, so there are more of them.
    of_all, of_parameters, of_each_nuisance = BESIDE_COSTLY if target.costly else MOVES
    scopes, blocks = [cheap if together else parameters] if len(cheap) else [], []
    if len(cheap) and together:
        blocks.append(Block(0, NOTHING, cheap, of_all))
    if len(parameters):
        moves = np.add(of_parameters, NO_MOVES if together else of_all)
        moves[[CRANK_NICOLSON, SINGLE_SITE]] *= max(len(parameters) - 1, 1)
        blocks.append(Block(0, others if together else NOTHING, parameters, Moves(*moves)))
    for entries in nuisances:
        moves = np.multiply(of_each_nuisance, len(entries))
        given = np.setdiff1d(others, entries) if together else NOTHING
        collapsed = Moves(*np.multiply(COLLAPSED_MOVES[1], len(entries)))
        mixture = 0 if together else len(scopes)
        blocks.append(Block(mixture, given, entries, Moves(*moves), collapsed))
        scopes += [] if together else [np.sort(entries)]
    if together and len(others) and target.new_collapsed:
        blocks.append(Block(0, NOTHING, others, NO_MOVES, COLLAPSED_MOVES[0]))
    count = len(blocks)
    for entries in target.costly:
        blocks.append(Block(len(scopes), NOTHING, entries, OF_COSTLY))
        scopes.append(np.sort(entries))
    repeats = int(np.clip(target.cost / 4, 1, MOST_REPEATS))
    integrates_all = len(target.integrated) == len(parameters)
    return Plan(tuple(scopes), tuple(blocks), count, repeats, target.integrated, integrates_all)


def _listed(moves: list[Moves]) -> list[tuple[int, int, float]]:
    """Each block's moves, one at a time: the block, the kind, and the chance that it is made."""
    return [
        (block, kind, min(count - done, 1.0))
        for block, own in enumerate(moves)
        for done in range(math.ceil(max(own)))
        for kind, count in enumerate(own)
        if count > done
    ]
