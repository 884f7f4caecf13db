"""Run self-tuning chains until they converge.

Chains advance in rounds. Within a round the proposals are fixed, so each round is a true Markov
chain; between rounds they are refitted to the draws of all chains.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.generics import Implementer
from mmu_cli.problem.results import Convergence
from mmu_cli.problem.streams import stream
from mmu_cli.sampling.chain import COLLAPSED, SCREEN, Schedule, evaluate
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.sampling.diagnostics import MOST_RHAT, diagnose
from mmu_cli.sampling.mixture import around, fit_knots, fit_mixture
from mmu_cli.sampling.modes import Start, box_of, first_start, start_given
from mmu_cli.sampling.plan import NOTHING, plan_for
from mmu_cli.sampling.priors import quantiles, table_of, values_of
from mmu_cli.sampling.proposals import SCORES, Proposals, scores_of
from mmu_cli.sampling.target import Target
from mmu_cli.sampling.threads import in_threads

CHAINS = 4
WARM_UP = (15, 30, 60, 120)  # iterations in each round whose draws are thrown away
ACCEPTANCE = 0.3  # the rate to which step sizes are tuned
GROWTH = (0.4, 1.5)  # the least and the most that a round adds, as a share of the draws so far
# Some steps stay local, for where the mixture has missed a tail. Costly entries have light tails,
# and do better if every step may be a fresh draw.
LONGEST_STEP, LONGEST_COSTLY_STEP = 0.9, 2.0
DECISIVE = 20.0  # the log density that latents must add, for the optima to be sought again
APART = 1.1  # the R-hat of chains that have not met
PATIENCE = 5000  # iterations that such chains always get
LUCK = 2  # the factor by which they may yet speed up
SLOW_LATENTS = 8  # iterations for each effective sample of them, from which chains jump too
LAUNCHES, MOST_JUMPED = 200, 150  # with more latents than this, a jump is seldom taken
FIRST_COLLAPSED = 2  # the first round with a collapsed model, which needs typical points
UNTRIED = 0.6  # how often its stage is then expected to be accepted
LEAST_ACCEPTED = 0.25  # the rate at which a cheap model's stage must pass, to be worth its cost
SLICE = 200  # iterations between two looks at whether the user has interrupted


@dataclass(frozen=True)
class Goal:
    ess: int = 400
    max_iterations: int = 200_000


def sample(
    target: Target,
    goal: Goal,
    seed: int,
    jobs: int = 1,
    resume: Checkpoint | None = None,
    on_round: Callable[[Checkpoint, float], None] = lambda state, share_done: None,
) -> tuple[Floats, Convergence]:
    """The values drawn, (chain, draw, entry), and how far they converged.

    The draws depend on the seed alone: not on `jobs`, nor on having been resumed from a state that
    `on_round` was given.
    """
    chains, table = Chains(target, seed, jobs), table_of(target.priors)
    state = resume or chains.start()
    while state.rounds < len(WARM_UP):
        state = chains.advance(state, WARM_UP[state.rounds], keep=0)
        on_round(state, 0.02 * state.rounds)
    if state.rounds == len(WARM_UP):
        state = chains.advance(state, min(goal.ess, 500, goal.max_iterations), keep=0)
    while True:
        values = values_of(table, np.concatenate(state.draws)).reshape(state.draws.shape)
        rhat, ess = diagnose(values[..., : len(table)])
        converged = bool(rhat.max() <= MOST_RHAT and ess.min() >= goal.ess)
        is_lost = rhat.max() > APART and _is_hopeless(ess.min(), state.iterations, goal)
        if converged or is_lost or state.iterations >= goal.max_iterations:
            return values, Convergence(rhat, ess, state.iterations, converged)
        shortfall = max(goal.ess / ess.min(), (rhat.max() - 1) / (MOST_RHAT - 1))
        on_round(state, max(0.1, 1 / shortfall))
        if state.draws.shape[1] > max(2000, goal.ess):
            state = replace(state, thin=2 * state.thin, draws=state.draws[:, ::-2][:, ::-1])
        held = state.draws.shape[1]
        room = max((goal.max_iterations - state.iterations) // state.thin, 1)
        more = min(int(held * np.clip(1.1 * shortfall - 0.8, *GROWTH)), room)
        # Early draws came from worse proposals, or from chains that had not yet met.
        share = 0.9 if rhat.max() < 1.03 or more < held // 2 else 0.5 if rhat.max() < APART else 0
        state = chains.advance(state, more, keep=int(share * held))


def _is_hopeless(ess: float, iterations: int, goal: Goal) -> bool:
    """Whether chains that gain effective samples at this rate would end far short of the goal."""
    return iterations >= PATIENCE and LUCK * ess * goal.max_iterations / iterations < goal.ess


class Chains:
    """A target's models, one for each thread, and the plan that moves them."""

    def __init__(self, target: Target, seed: int, jobs: int) -> None:
        self.target, self.seed = target, seed
        self.plan, self.box = plan_for(target), box_of(target.priors)
        self.models = [target.new_model() for _ in range(min(jobs, CHAINS))]

    def start(self) -> Checkpoint:
        """Begin at the optima, and again if the first rounds find latents that move them."""
        target, model, size = self.target, self.models[0], len(self.target.priors)
        start = first_start(target, self.models, self.box, self.seed)
        state = self._from(start)
        if not target.latents.size:
            return state
        for count in WARM_UP[:-1]:
            state = self.advance(state, count, keep=0)
        last, before = state.draws[:, -1].copy(), state.draws[:, -1].copy()
        before[:, size:] = start.points[0, size:]
        heights, plain = (evaluate(model, each) for each in (last, before))
        if (heights - plain).max() < DECISIVE:
            return state
        latents = last[heights.argmax(), size:]
        return self._from(start_given(latents, target, self.models, self.box, self.seed))

    def _from(self, start: Start) -> Checkpoint:
        points = start.spread_over(CHAINS, self.target.parameters)
        steps, screened = np.full(len(self.plan.blocks), 0.5), self.target.new_screen is not None
        modes = start.modes(partial(evaluate, self.models[0]), self.target.parameters)
        return Checkpoint(0, 0, 1, points[:, None], steps, start.laplace, screened, modes)

    def advance(self, state: Checkpoint, count: int, keep: int) -> Checkpoint:
        """Draw `count` more from each chain, and keep that many of its latest earlier draws."""
        if not self.target.new_collapsed:
            state = replace(state, collapsed=0.0)  # the chains may have warmed up on another target
        elif state.rounds == FIRST_COLLAPSED:
            state = replace(state, collapsed=UNTRIED)
        exploring = state.rounds < len(WARM_UP)
        schedule = self.plan.schedule(state.steps, state.screened, state.collapsed, exploring)
        modes = 1 if state.modes is None else len(state.modes)
        schedule = schedule._replace(modes=modes, launches=self._launches(state))
        draws, tally = self._draw(state, schedule, count)
        for entry in self.target.idle:
            shares = stream(self.seed, "idle", entry, state.rounds).random(draws.shape[:2])
            draws[..., entry] = quantiles(self.target.priors[entry], shares.clip(1e-9, 1 - 1e-9))
        longest = LONGEST_COSTLY_STEP if self.target.costly else LONGEST_STEP
        of_steps, of_stages = np.split((tally[:, 1] + 0.5) / (tally[:, 0] + 1), [len(state.steps)])
        collapses = state.collapsed and of_stages[COLLAPSED] > LEAST_ACCEPTED
        return replace(
            state,
            rounds=state.rounds + 1,
            iterations=state.iterations + count * state.thin,
            draws=np.concatenate([state.draws[:, state.draws.shape[1] - keep :], draws], axis=1),
            steps=np.minimum(list(map(_retuned, state.steps, of_steps)), longest),
            screened=state.screened
            and bool(state.rounds < 2 or of_stages[SCREEN] > LEAST_ACCEPTED),
            collapsed=float(of_stages[COLLAPSED]) if collapses else 0.0,
        )

    def _draw(self, state: Checkpoint, schedule: Schedule, count: int) -> tuple[Floats, Floats]:
        """The chains' next draws (chain, draw, entry), and the sum of `chain.sweep`'s tallies."""
        proposals, models = self._proposals(state), self._models(state, schedule.shares)
        points, stride = state.draws[:, -1].copy(), max(SLICE // state.thin, 1)
        draws = np.empty((CHAINS, count, points.shape[1]))

        def run(own: tuple[Implementer, ...], chain: int) -> Iterator[Floats]:
            rng = stream(self.seed, "chain", chain, state.rounds)
            for first in range(0, count, stride):
                rows = draws[chain, first : first + stride]
                yield self.target.sweep(
                    own, proposals, schedule, points[chain], state.thin, rng, rows
                )

        return draws, np.sum(in_threads(run, models, range(CHAINS)), axis=(0, 1))

    def _proposals(self, state: Checkpoint) -> Proposals:
        """Only nuisances get knots of their own. A bend would curve a thin ridge of parameters."""
        rng, mixtures = stream(self.seed, "mixture", state.rounds), []
        draws, box = state.draws[..., : len(state.laplace)], self.box
        knots = np.tile(SCORES, (len(state.laplace), 1))
        if state.rounds and len(bent := np.concatenate([NOTHING, *self.target.nuisances])):
            guess = state.laplace.diagonal()[bent]
            knots[bent] = fit_knots(draws[..., bent], guess, box.lower[bent], box.upper[bent])
        scale = (SCORES[-2] - SCORES[1]) / (knots[:, -2] - knots[:, 1])
        scores, scaled = scores_of(draws, knots), state.laplace * np.outer(scale, scale)
        for scope in self.plan.scopes:
            chains, laplace = scores[..., scope], scaled[np.ix_(scope, scope)]
            fitted = (
                fit_mixture(chains, laplace, rng) if state.rounds else around(chains[:, 0], laplace)
            )
            mixtures.append(fitted)
        return self.plan.proposals(mixtures, np.array(self.box), knots)

    def _launches(self, state: Checkpoint) -> Floats:
        """Earlier draws' latents, the fuller ones more often; or none if the latents mix well."""
        latents = state.draws[..., len(self.target.priors) :]
        if state.rounds > len(WARM_UP) and latents.shape[2] <= MOST_JUMPED and latents.any():
            ess = diagnose(latents.sum(axis=2, keepdims=True))[1].item()
            if SLOW_LATENTS * ess < latents[..., 0].size * state.thin:
                flat, rng = np.concatenate(latents), stream(self.seed, "launches", state.rounds)
                fullness = np.count_nonzero(flat, axis=1) ** 2
                return rng.choice(flat, LAUNCHES, p=fullness / fullness.sum())
        return np.zeros((0, 0))

    def _models(self, state: Checkpoint, shares: Floats) -> list[tuple[Implementer, ...]]:
        """Each thread's three. The exact one stands in for any whose stage has no share."""
        typical = np.concatenate(state.draws[:, :: -max(state.draws.shape[1] // 4, 1)])
        target = self.target
        makers: list[Callable[[], Implementer] | None] = [None, None]
        if target.new_screen and shares[SCREEN]:
            makers[0] = target.new_screen(typical)
        if target.new_collapsed and shares[COLLAPSED] and state.modes is not None:
            makers[1] = target.new_collapsed(typical, state.modes)
        return [(model, *(make() if make else model for make in makers)) for model in self.models]


def _retuned(step: float, accepted: float) -> float:
    """The step at which a random walk on a Gaussian would be accepted as often as is best."""
    ratio = NormalDist().inv_cdf(ACCEPTANCE / 2) / NormalDist().inv_cdf(accepted / 2)
    return float(step * np.clip(ratio, 0.25, 3))
