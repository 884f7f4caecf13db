"""Sample the posterior of a joint or a modular calibration."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.compiled.records import Records
from mmu_cli.methods.bayes import model as compiled_model
from mmu_cli.methods.bayes import modular
from mmu_cli.methods.bayes.assembly import Assembly, Measured, assemble, measure
from mmu_cli.methods.bayes.best_fit import best_fit
from mmu_cli.methods.bayes.joint import joint_model
from mmu_cli.methods.bayes.joint_priors import priors_of
from mmu_cli.methods.bayes.model import Component, Model
from mmu_cli.methods.bayes.record import BayesPosterior
from mmu_cli.methods.bayes.terms import OutputModel, split_by_output
from mmu_cli.methods.bayes.unknowns import Layout, Parameters, add_parameters, unit_ends
from mmu_cli.methods.runtime import Runtime
from mmu_cli.methods.task import Task
from mmu_cli.sampling.checkpoint import Checkpoint
from mmu_cli.sampling.priors import draw_values, table_of, uniform
from mmu_cli.sampling.sampler import Goal, sample
from mmu_cli.sampling.target import Target

OVERHEAD = 30_000  # the flops that any evaluation is worth, whatever its size


@dataclass(frozen=True)
class Calibration:
    """A task's unknowns, and the model and measurements of each part of its emulator."""

    task: Task
    layout: Layout
    parameters: Parameters
    parts: tuple[tuple[OutputModel, Measured], ...]
    best_fit: Floats


def set_up(task: Task, best: Floats | None = None) -> Calibration:
    outputs, layout = split_by_output(task), Layout(task.method.priors)
    best = best_fit(outputs) if best is None else best
    if task.method.calibrator == "joint":
        priors = priors_of(task.method)
        parameters = add_parameters(layout, task.space, priors.theta, priors.group_precision, best)
        models = [joint_model(layout, data) for data in outputs]
    else:
        parameters = add_parameters(layout, task.space, uniform(), modular.GROUP_PRECISION, best)
        models = [modular.modular_model(layout, data, best) for data in outputs]
    parts = tuple(
        (model, measure(model, data.observations, data.name))
        for model, data in zip(models, outputs, strict=True)
    )
    return Calibration(task, layout, parameters, parts, best)


def calibrate(task: Task, rng: np.random.Generator, runtime: Runtime) -> BayesPosterior:
    calibration = set_up(task)
    layout, method = calibration.layout, task.method

    def on_round(state: Checkpoint, share: float) -> None:
        runtime.save(state)
        runtime.progress("sampling", share)

    runtime.progress("sampling", 0.0)
    goal, seed = Goal(method.ess, method.max_iterations), int(rng.integers(2**63))
    values, convergence = sample(
        target_of(calibration), goal, seed, runtime.jobs, runtime.resume, on_round
    )
    prior_draws = np.column_stack([draw_values(each, rng.random(1000)) for each in layout.priors])
    low, high = unit_ends(calibration.parameters, len(layout))
    return BayesPosterior(
        tuple(layout.unknowns),
        low + (high - low) * values,
        np.full(values.shape[:2], 1 / values[..., 0].size),
        convergence,
        prior_draws=low + (high - low) * prior_draws,
        best_fit=calibration.best_fit,
    )


def target_of(calibration: Calibration) -> Target:
    layout, models = calibration.layout, [model for model, _ in calibration.parts]
    assemblies = [
        assemble(calibration.task, model, calibration.parameters.entries, measured)
        for model, measured in calibration.parts
        if len(measured.data) or model.costly
    ]
    nuisances = tuple(model.nuisances for model in models)
    costly = tuple(entries for model in models for entries in model.costly)
    factoring, covariance = _work(assemblies)
    new_model = partial(_new_model, calibration, assemblies)
    worth_screening = not costly and covariance > 2 * OVERHEAD * len(assemblies)
    return Target(
        tuple(layout.priors),
        new_model,
        compiled_model.evaluate,
        compiled_model.sweep,
        np.setdiff1d(np.arange(len(layout)), np.concatenate([*nuisances, *costly])),
        nuisances,
        costly,
        cost=(factoring if costly else covariance * worth_screening)
        / (OVERHEAD + covariance * bool(costly)),
        guess=np.array(layout.guesses),
        new_screen=partial(_screen, calibration, assemblies) if worth_screening else None,
    )


def _work(assemblies: list[Assembly]) -> Floats:
    """Rough flops of factoring all the runs, and of a likelihood's covariance as θ moves."""
    total = np.zeros(2)
    for assembly in assemblies:
        total[1] += 10 * len(assembly.rows.data) ** 2 + len(assembly.rows.data) ** 3 / 3
        for surface in assembly.model.part.surfaces:
            total += surface.flops(len(assembly.query.settings))
    return total


def _new_model(
    calibration: Calibration, assemblies: list[Assembly], frozen: list[Floats] | None = None
) -> Records:
    """With `frozen` covariances, one for each component, θ changes only the mean."""
    components = [assembly.new_components() for assembly in assemblies]
    for component, covariance in zip(chain(*components), frozen or [], strict=False):
        component.covariance[:] = covariance
    return _model_of(calibration, assemblies, components, exact=not frozen)


def _model_of(
    calibration: Calibration,
    assemblies: list[Assembly],
    components: list[list[Component]],
    exact: bool,
) -> Records:
    blocks, first = [], 0
    for assembly, own in zip(assemblies, components, strict=True):
        watched = [entry for each in own for entry in each.memo.entries if exact]
        blocks.append(assembly.new_block(first, watched))
        first += len(own)
    priors = table_of(calibration.layout.priors)
    parts = len(blocks), Records(blocks), Records(list(chain(*components)))
    return Records(
        [Model(priors, np.ones(len(priors) + 1), calibration.parameters, *parts, int(exact))]
    )


def _screen(
    calibration: Calibration, assemblies: list[Assembly], typical: Floats
) -> Callable[[], Records]:
    """Models whose emulator covariances are held at their average over the typical points."""
    components = [assembly.new_components() for assembly in assemblies]
    model = _model_of(calibration, assemblies, components, exact=True)
    frozen = [np.zeros_like(each.covariance[0]) for each in chain(*components)]
    for point in typical:
        compiled_model.evaluate(model, point[None])  # a lone point always fills the first slot
        for total, component in zip(frozen, chain(*components), strict=True):
            total += component.covariance[0] / len(typical)
    return partial(_new_model, calibration, assemblies, frozen)
