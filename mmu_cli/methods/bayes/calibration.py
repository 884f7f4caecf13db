"""Sample the posterior of a joint or a modular calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mmu_cli.arrays import Floats, Ints
from mmu_cli.methods.bayes import blunders, modular
from mmu_cli.methods.bayes.assembly import BlockRows, OutputRows, assemble, reduce_output
from mmu_cli.methods.bayes.best_fit import best_fit, best_sets
from mmu_cli.methods.bayes.curve_errors import learned_curve_errors, split_with
from mmu_cli.methods.bayes.density import Parameters
from mmu_cli.methods.bayes.error_models import (
    ErrorModel,
    Independent,
    learned_errors,
    stated_errors,
)
from mmu_cli.methods.bayes.joint import joint_model
from mmu_cli.methods.bayes.joint_priors import priors_of
from mmu_cli.methods.bayes.record import BayesPosterior, CurveErrors, Shifts
from mmu_cli.methods.bayes.relative_errors import with_sds_of_reality
from mmu_cli.methods.bayes.screens import Densities
from mmu_cli.methods.bayes.suspects import may_hide_blunders, suspects
from mmu_cli.methods.bayes.terms import OutputData, OutputModel, split_by_output
from mmu_cli.methods.bayes.unknowns import Layout, add_parameters, unit_ends
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.sampling.priors import Prior, draw_values, encode, uniform
from mmu_cli.sampling.sampler import Goal, sample
from mmu_cli.sampling.target import Latents, Target

OVERHEAD = 30_000  # the flops that any evaluation is worth, whatever its size
MOVES_IN_A_SWEEP = 4  # roughly, of those that change θ
SCREEN_FROM = 30  # the ratio of a sweep's work on the emulator to that of one cheap move
MOST_INTEGRATED = 60  # entries of θ. Each one adds a triangular solve to every collapsed move
MOST_OF_KERNEL = 10  # entries in a block
PRIOR_DRAWS = 1000  # kept for the report's figures


class Assumptions(NamedTuple):
    """What tells one Bayesian calibrator from another."""

    flat_prior: Prior  # of a parameter that is given none
    group_precision: Prior
    output_model: Callable[[Layout, OutputData, Floats], OutputModel]
    errors: ErrorModel
    approximates: bool = False  # whether many measurements may be reduced with a slight loss
    rescales_relative_sds: bool = False  # see `relative_errors.py`
    learns_curve_errors: bool = False  # see `curve_errors.py`


def _modular(task: Task) -> Assumptions:
    runs_sd = np.ones(len(task.space.outputs))
    for part in task.emulator.parts:
        runs_sd[part.output] = part.basis.scale
    errors = learned_errors(task.observations, runs_sd)
    model = uniform(), modular.GROUP_PRECISION, modular.modular_model, errors
    return Assumptions(
        *model,
        approximates=True,
        rescales_relative_sds=True,
        learns_curve_errors=True,
    )


def _joint(task: Task) -> Assumptions:
    priors = priors_of(task.method)
    errors = stated_errors(task.observations) if priors.heeds_stated_noise else Independent()
    return Assumptions(
        priors.theta, priors.group_precision, lambda *given: joint_model(*given[:2]), errors
    )


ASSUMPTIONS = {"modular": _modular, "joint": _joint}


@dataclass(frozen=True)
class Calibration:
    """A task's unknowns, its error model, and the blocks of its likelihood."""

    task: Task
    layout: Layout
    parameters: Parameters
    errors: ErrorModel
    blocks: Sequence[BlockRows]
    best_fit: Floats
    curve_errors: CurveErrors | None

    @property
    def outputs(self) -> list[OutputRows]:
        return [output for block in self.blocks for output in block.outputs]

    @property
    def latents(self) -> int:
        """The entries that the lists of blunders add to the sampled vector."""
        return blunders.WIDTH * sum(block.capacity for block in self.blocks)

    def draws_of(self, posterior: BayesPosterior, count: int) -> tuple[Floats, sparse.csr_array]:
        """`count` draws, spaced evenly over the chains, as the likelihood reads them.

        Returns their values (draw, entry), with θ on the unit scale and a last column of 1; and
        their blunders (draw, measurement), in the user's units.
        """
        if posterior.unknowns != tuple(self.layout.unknowns):
            raise ValueError("the posterior is not of this method and these measurements")
        flat = posterior.values.reshape(-1, len(posterior.unknowns))
        chosen = np.arange(count) * len(flat) // count
        low, high = unit_ends(self.parameters, flat.shape[1])
        values = np.column_stack([(flat[chosen] - low) / (high - low), np.ones(count)])
        shape, found = (len(flat), len(self.task.observations)), posterior.blunders
        if found is None:
            return values, sparse.csr_array((count, shape[1]))
        return values, sparse.csr_array((found.shift, (found.draw, found.measurement)), shape)[
            chosen
        ]


def set_up(
    task: Task, best: Floats | None = None, curve_errors: CurveErrors | None = None
) -> Calibration:
    """Build a task's model.

    `best` is a θ that fits roughly, on the unit scale. It and `curve_errors` may be known.
    """
    assumed = ASSUMPTIONS[task.method.calibrator](task)
    best = best_fit(split_by_output(task)) if best is None else best
    task = with_sds_of_reality(task, best) if assumed.rescales_relative_sds else task
    if curve_errors is None and assumed.learns_curve_errors:
        curve_errors = learned_curve_errors(task, best)
    (task, data), layout = split_with(task, curve_errors), Layout(task.method.priors)
    parameters = add_parameters(
        layout, task.space, assumed.flat_prior, assumed.group_precision, best
    )
    errors = assumed.errors.structure(task.observations)
    is_exact = any(each.is_exact for part in task.emulator.parts for each in part.surfaces)
    near = best if assumed.approximates and not is_exact else None
    outputs = [
        reduce_output(each, assumed.output_model(layout, each, best), errors, near) for each in data
    ]
    blocks = assemble(outputs, errors, parameters.entries, len(layout))
    return Calibration(task, layout, parameters, assumed.errors, blocks, best, curve_errors)


def set_up_again(task: Task, posterior: BayesPosterior) -> Calibration:
    """The very model that the posterior was drawn from."""
    return set_up(task, posterior.best_fit, posterior.curve_errors)


def calibrate(task: Task, rng: np.random.Generator, runtime: Runtime) -> BayesPosterior:
    """Run the chains until they converge. Parameters are returned in the user's units."""
    calibration = set_up(task)
    return sample_posterior(calibration, target_of(calibration), rng, runtime)


def sample_posterior(
    calibration: Calibration, target: Target, rng: np.random.Generator, runtime: Runtime
) -> BayesPosterior:
    """The draws of a target that is this calibration's posterior."""
    layout, method = calibration.layout, calibration.task.method

    def on_round(state: Checkpoint, share: float) -> None:
        runtime.save(state)
        runtime.progress("sampling", share)

    runtime.progress("sampling", 0.0)
    goal, seed = Goal(method.ess, method.max_iterations), int(rng.integers(2**63))
    draws, convergence = sample(target, goal, seed, runtime.jobs, runtime.resume, on_round)
    prior_draws = [draw_values(each, rng.random(PRIOR_DRAWS)) for each in layout.priors]
    low, high = unit_ends(calibration.parameters, len(layout))
    return BayesPosterior(
        tuple(layout.unknowns),
        low + (high - low) * draws[..., : len(layout)],
        np.full(draws.shape[:2], 1 / draws[..., 0].size),
        convergence,
        prior_draws=low + (high - low) * np.column_stack(prior_draws),
        best_fit=calibration.best_fit,
        curve_errors=calibration.curve_errors,
        blunders=shifts_in(calibration, draws.reshape(-1, draws.shape[2])),
    )


def shifts_in(calibration: Calibration, draws: Floats) -> Shifts | None:
    """The blunders that sampled vectors (draw, entry) list, if the error model has any."""
    found = []
    for block in calibration.blocks:
        listed = block.listed(draws)
        draw, place = np.nonzero(listed[..., blunders.SIZE])
        own = listed[draw, place, blunders.MEASUREMENT].astype(np.int64)
        shift = listed[draw, place, blunders.SHIFT] * block.scales[own]
        found.append((draw, block.measurements[own], shift))
    return Shifts(*map(np.concatenate, zip(*found, strict=True))) if calibration.latents else None


def target_of(calibration: Calibration) -> Target:
    """The posterior as the sampler sees it, with the cost of each kind of move."""
    layout, models = calibration.layout, [output.model for output in calibration.outputs]
    blocks = [
        block
        for block in calibration.blocks
        if len(block.values) or any(output.model.costly for output in block.outputs)
    ]
    costly = tuple(entries for model in models for entries in model.costly)
    hyperparameters = np.concatenate([*(model.nuisances for model in models), *costly])
    active = [entry for block in blocks for each in block.outputs for entry in each.active_entries]
    nuisances = tuple(each for output in calibration.outputs for each in _blocks_of(output, active))
    runs, emulator, rows = _flops(blocks).clip(1)
    parameters = np.setdiff1d(np.arange(len(layout)), hyperparameters)
    worth_screening = not costly and emulator * (2 + len(parameters)) > SCREEN_FROM * rows
    idle = np.setdiff1d(hyperparameters, [*chain(*nuisances, *costly)])
    priors = layout.sampled_priors(idle)
    densities = Densities(priors, calibration.parameters, blocks, calibration.latents)
    collapses = 0 < len(densities.continuous) <= MOST_INTEGRATED and not costly
    return Target(
        priors,
        densities.exact,
        parameters,
        nuisances,
        costly,
        cost=runs / (emulator + rows) if costly else emulator / rows / MOVES_IN_A_SWEEP,
        guess=np.array(layout.guesses),
        hints=_hints(calibration),
        new_screen=densities.frozen if worth_screening else None,
        new_collapsed=densities.collapsed if collapses else None,
        integrated=densities.continuous,
        latents=_blunders_of(calibration),
        idle=tuple(idle.tolist()),
    )


def _hints(calibration: Calibration) -> Floats:
    """The θ of `best_sets`, as sampled vectors whose other entries are NaN."""
    sets, priors = best_sets(split_by_output(calibration.task)), calibration.layout.priors
    hints = np.full((len(sets), len(priors)), np.nan)
    for (_, column), entry in np.ndenumerate(calibration.parameters.entries):
        hints[:, entry] = [encode(priors[entry], each) for each in sets[:, column]]
    return hints


def _blunders_of(calibration: Calibration) -> Latents:
    def log_mass(x: Floats) -> float:
        return sum(
            blunders.log_prior_mass(each.listed(x), len(each.measurements)) for each in blocks
        )

    def guess(values: Floats) -> Floats:
        values = np.column_stack([values, np.ones(len(values))])
        return np.concatenate([suspects(each, values).ravel() for each in blocks])

    blocks = calibration.blocks
    return Latents(
        calibration.latents, log_mass, guess if any(map(may_hide_blunders, blocks)) else None
    )


def _blocks_of(output: OutputRows, active: list[int]) -> list[Ints]:
    """An output's nuisances that the likelihood feels, in blocks that are proposed apart.

    Its terms' sizes trade off against each other, and its kernel's numbers hardly do.
    """
    felt = np.intersect1d(output.model.nuisances, active).astype(np.int64)
    if output.model.costly:
        return [felt]
    of_kernel = np.isin(felt, list(output.kernel_entries))
    return [
        felt[~of_kernel],
        *np.array_split(felt[of_kernel], 1 + of_kernel.sum() // MOST_OF_KERNEL),
    ]


def _flops(blocks: Sequence[BlockRows]) -> Floats:
    """Roughly: of factoring the runs' covariance, of the emulator's covariance, and of the rest."""
    total = np.zeros(3)
    for block in blocks:
        sizes = np.bincount(block.first_column)
        total[2] += OVERHEAD + (10 * sizes**2 + sizes**3 / 3).sum()
        for output in block.outputs:
            for surface in output.model.part.surfaces:
                total[:2] += surface.flops(len(output.settings[0]))
    return total
