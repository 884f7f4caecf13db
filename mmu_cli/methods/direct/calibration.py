"""The exact posterior from few calls of the simulator, by delayed acceptance.

1. `search.py` finds where θ is likely to be.
2. In rounds, the chains warm up on a surrogate (`surrogate.py`), and the simulator is called at
   some of their draws. These join the surrogate's points, until it foretells them well.
3. Each iteration then makes many moves on the surrogate's posterior, calls the simulator once at
   their end, and accepts or rejects them all by the ratio of the two posteriors (Christen and Fox,
   2005). The chains therefore sample the exact posterior, and not the surrogate's.
   If no surrogate will do, as for a simulator with jumps, every move calls the simulator.

The likelihood, the priors and the predictions are the modular calibrator's.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from mmu_cli.arrays import Floats
from mmu_cli.errors import ModelFailed
from mmu_cli.methods.bayes.calibration import Calibration, sample_posterior, set_up, target_of
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.direct.search import Explored, search
from mmu_cli.methods.direct.simulator import (
    NEGLIGIBLE,
    DirectOutput,
    DirectSimulator,
    cached_weights,
    spanning,
)
from mmu_cli.methods.direct.surrogate import Interpolant, TabledSurface, Tables, interpolate
from mmu_cli.methods.emulator import Emulator, Part
from mmu_cli.methods.options import Method
from mmu_cli.methods.parameter_priors import unit_prior
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.steps import check_task
from mmu_cli.methods.task import Task
from mmu_cli.sampling import priors
from mmu_cli.sampling.chain import SCREEN, Schedule, evaluate, sweep
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.sampling.diagnostics import diagnose
from mmu_cli.sampling.sampler import WARM_UP, Chains
from mmu_cli.sampling.target import Target

MOST_ROUNDS = 6
DRAWS, DRAWS_A_PARAMETER = 20, 10  # simulated in each round
# A surrogate's error is the sd of the log ratio of the two posteriors. At the first, four in five
# iterations are accepted. Past the second it is of no use, and its chains may have gone astray.
FAITHFUL, MISLEADING = 0.35, 1.0
TAIL_ERROR = 2.5  # the log ratio at a likely point beyond its draws that also makes it misleading
REACH = 1.5  # of the gap between two draws, by which a third is moved to give such a point
LENIENCE = 0.02  # the share of its distance from the likely ones by which a run may be missed
TUNING = 500  # iterations on the last surrogate, which fit the proposals and time their mixing
# Between two calls, the surrogate's moves are repeated for about this many effective draws.
WANTED_EFFICIENCY, MOST_REPEATS = 0.4, 64


def calibrate(
    method: Method, given: Given, rng: np.random.Generator, runtime: Runtime
) -> BayesPosterior:
    """Draws from the posterior in which the simulator stands for itself."""
    with runtime.simulator() as simulate:
        simulator = DirectSimulator(given, simulate)
        outline = tuple(each.part for each in simulator.outputs)
        task = Task(method, given.space, Emulator(outline, given.runs().points), given.observations)
        check_task(task)
        runtime.progress("searching", 0.0)
        calibration, target, state = _warmed_up(
            task, simulator, search(simulator, rng), rng, runtime
        )
        in_one_thread = replace(runtime, jobs=1, resume=runtime.resume or state)
        posterior = sample_posterior(calibration, target, rng, in_one_thread)
    note = f"calibrating called the simulator {simulator.calls:,} times, beside its design"
    return replace(posterior, notes=(*posterior.notes, note))


def _warmed_up(
    task: Task,
    simulator: DirectSimulator,
    explored: Explored,
    rng: np.random.Generator,
    runtime: Runtime,
) -> tuple[Calibration, Target, Checkpoint | None]:
    """The model, its delayed-acceptance target, and chains that have warmed up on the surrogate;
    or, if that misleads, the plain target and no chains."""
    best, state = explored.likely[0], None
    calibration, exact, cheap = _targets(task, simulator, explored, best)
    for done in range(MOST_ROUNDS):
        runtime.progress("building a surrogate", done / MOST_ROUNDS)
        chains = Chains(cheap, int(rng.integers(2**63)), jobs=1)
        state = state or chains.start()
        for count in WARM_UP[min(state.rounds, len(WARM_UP) - 1) :]:
            state = chains.advance(state, count, keep=0)
        draws, beyond = _test_points(calibration, cheap, state, rng)
        theta = _theta_in(calibration, np.vstack([draws, beyond]))
        explored = _extended(explored, theta, simulator)
        error = _error(exact, cheap, draws, beyond)
        calibration, exact, cheap = _targets(task, simulator, explored, best)
        state = state if error < MISLEADING else None
        if error < FAITHFUL:
            break
    if state is None:
        return calibration, replace(exact, sweep=partial(_sweep, simulator, 1)), None
    cheap = replace(cheap, new_collapsed=None)  # as the screened moves will be made
    state = Chains(cheap, int(rng.integers(2**63)), jobs=1).advance(state, TUNING, keep=0)
    ess = diagnose(state.draws[..., : len(exact.priors)])[1]
    efficiency = np.quantile(ess, 0.1) / state.draws[..., 0].size  # the least is too noisy
    repeats = min(math.ceil(WANTED_EFFICIENCY / efficiency), MOST_REPEATS)
    target = replace(
        exact,
        sweep=partial(_sweep, simulator, repeats),
        new_screen=lambda typical: cheap.new_model,
    )
    _start_where_it_runs(exact, state.draws)
    rounds = len(WARM_UP) - (error >= FAITHFUL)
    return calibration, target, replace(state, rounds=rounds, iterations=0, screened=True)


def _start_where_it_runs(exact: Target, chains: Floats) -> None:
    """The surrogate does not know where the simulator fails. A chain that has ended there is moved
    to the latest draw, of its own or else of another chain, that has not."""
    model = exact.new_model()
    for at, chain in enumerate(chains):
        draws = np.concatenate(np.roll(chains, -at, axis=0)[:, ::-1])
        runs = (each for each in draws if np.isfinite(evaluate(model, each[None])[0]))
        if (start := next(runs, None)) is None:
            raise ModelFailed("the simulator fails wherever the measurements put the parameters")
        chain[-1] = start


def _sweep(
    simulator: DirectSimulator,
    repeats: int,
    models: Any,
    proposals: Any,
    schedule: Schedule,
    *rest: Any,
) -> Floats:
    """The screened moves are repeated, and the others left out, since each would cost a call.

    If too few iterations are accepted, the sampler stops screening, and the schedule stands.
    """
    simulator.forget()
    if schedule.shares[SCREEN]:
        moves = np.tile(np.arange(*schedule.starts[SCREEN:][:2]), repeats)
        schedule = schedule._replace(
            block=schedule.block[moves],
            kind=schedule.kind[moves],
            chance=schedule.chance[moves],
            starts=np.array([0, 0, len(moves), len(moves)]),
            launches=schedule.launches[:0],
        )
    return sweep(models, proposals, schedule, *rest)


def _test_points(
    calibration: Calibration, cheap: Target, state: Checkpoint, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A few of the chains' vectors; and some with θ moved further out, where the prior allows."""
    entries, (chains, length, _) = calibration.parameters.entries, state.draws.shape
    count = max((DRAWS + DRAWS_A_PARAMETER * entries.shape[1]) // len(entries), DRAWS // 2)
    chain = np.arange(count) % chains
    draws, one, other = state.draws[chain, rng.integers(length, size=(3, count))]
    beyond = draws.copy()
    beyond[:, entries] += REACH * (one - other)[:, entries]
    beyond = beyond[: count // 2]
    return draws, beyond[np.isfinite(evaluate(cheap.new_model(), beyond))]


def _theta_in(calibration: Calibration, vectors: Floats) -> Floats:
    """Each distinct θ that a group has in the sampled vectors."""
    values = priors.values_of(priors.table_of(calibration.layout.priors), vectors)
    return np.unique(np.concatenate(values[:, calibration.parameters.entries]), axis=0)


def _error(exact: Target, cheap: Target, draws: Floats, beyond: Floats) -> float:
    """The surrogate's error at its own draws. A surrogate that is too narrow would pass that test,
    and then keep the chains from the rest of the posterior, so it is also tried `beyond` them."""
    points = np.vstack([draws, beyond])
    heights = evaluate(exact.new_model(), points)
    ratios = heights - evaluate(cheap.new_model(), points)
    own = np.flatnonzero(np.isfinite(heights[: len(draws)]))
    if not len(own):
        return math.inf
    likely = heights >= heights[own].min()
    is_too_narrow = ratios[likely].max() - np.median(ratios[own]) > TAIL_ERROR
    return math.inf if is_too_narrow else float(ratios[own].std())


def _extended(explored: Explored, theta: Floats, simulator: DirectSimulator) -> Explored:
    """With the latest draws as the likely ones. They are simulated now, in one batch."""
    for each in simulator.outputs:
        each.at_measured_settings(theta)
    return Explored(theta, explored.theta)


def _targets(
    task: Task, simulator: DirectSimulator, explored: Explored, best: Floats
) -> tuple[Calibration, Target, Target]:
    """The model, and its posterior with the simulator and with a surrogate of what is explored."""
    fitted = _surrogates(task, simulator, explored)

    def built(is_exact: bool) -> tuple[Calibration, Target]:
        parts = tuple(_tabled_part(each, *fitted[each], is_exact) for each in simulator.outputs)
        calibration = set_up(replace(task, emulator=replace(task.emulator, parts=parts)), best)
        return calibration, target_of(calibration)

    (calibration, exact), (_, cheap) = built(is_exact=True), built(is_exact=False)
    return calibration, replace(exact, new_collapsed=None), cheap


def _surrogates(
    task: Task, simulator: DirectSimulator, explored: Explored
) -> dict[DirectOutput, tuple[Floats, Interpolant]]:
    """Each output's basis directions and surrogate. Both are closest near the likely values."""
    space, fitted = task.space, {}
    for group in dict.fromkeys(each.part.group for each in simulator.outputs):
        outputs = [each for each in simulator.outputs if each.part.group == group]
        taken = [at for at in outputs[0].part.columns - len(space.inputs) if at >= 0]
        rows = np.sort(np.unique(explored.theta[:, taken], axis=0, return_index=True)[1])
        curves = [each.at_measured_settings(explored.theta[rows]) for each in outputs]
        flat = np.hstack(list(map(_flat, curves)))
        ran = np.isfinite(flat).all(axis=1)
        near = flat[ran & (rows < len(explored.likely))]
        distance = cdist(flat[ran], near if len(near) else flat[ran]).min(axis=1)
        allowed = NEGLIGIBLE + LENIENCE * distance

        bases = [spanning(np.concatenate(it[ran]), allowed.repeat(it.shape[1])) for it in curves]
        values = [_flat(it[ran] @ own) for it, own in zip(curves, bases, strict=True)]
        unit_priors = [unit_prior(space.parameters[at], priors.uniform()) for at in taken]
        whole = interpolate(
            unit_priors, explored.theta[rows][ran][:, taken], np.hstack(values), allowed
        )
        ends = np.cumsum([each.shape[1] for each in values])
        for each, basis, own in zip(
            outputs, bases, np.split(whole.coefficients, ends[:-1]), strict=True
        ):
            fitted[each] = basis, whole._replace(coefficients=own * each.weight_of_a_resolution)
    return fitted


def _flat(curves: Floats) -> Floats:
    """From (θ, setting, index) to (θ, value)."""
    return curves.reshape(len(curves), curves[0].size)


def _tabled_part(
    output: DirectOutput, directions: Floats, interpolant: Interpolant, is_exact: bool
) -> Part:
    tables = Tables(partial(output.weights, directions), interpolant, is_exact)
    weights = cached_weights(output, directions)
    return output.as_part(directions, lambda k: TabledSurface(weights, k, tables))
