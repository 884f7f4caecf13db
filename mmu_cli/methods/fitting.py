"""Fit an emulator: split the runs by output and simulator, reduce each, and fit its components."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.designs.decades import log_spans
from mmu_cli.errors import BadInput
from mmu_cli.methods.basis import log_sign_of, reduce
from mmu_cli.methods.calibrators import built_in
from mmu_cli.methods.emulator import Emulator, ExpectedError, Part, to_unit
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.results import Check
from mmu_cli.problem.space import Space, Variable
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn
from mmu_cli.surface import Surface, Training

FEWEST_RUNS = 3
NEW_RUNS = 300  # at which an emulator's sd is averaged, for its expected error


def fit(
    method: Method, space: Space, runs: Runs, rng: np.random.Generator, runtime: Runtime
) -> Emulator:
    """The method's emulator of the runs: a part for each output of each simulator."""
    parts: list[Part] = []
    linear_parts: list[Part] = []
    for output in range(len(space.outputs)):
        own = [
            (group, _informative(method, it, output))
            for group, it in by_simulator(space, runs, output)
        ]
        fit_part = partial(_fit_part, method, space, output, rng, runtime)
        found = [fit_part(*each) for each in own]
        if sign := _log_sign(method, space, [it for _, it in own], output):
            logged = [fit_part(*each, sign) for each in own]
            if sum(map(_mean_log_error, logged)) < sum(map(_mean_log_error, found)):
                found, linear_parts = logged, linear_parts + found
        parts += found
    return Emulator(tuple(parts), runs.points, tuple(linear_parts))


def check_design(method: Method, space: Space, design: Floats) -> None:
    """Refuse one simulator's points (run, variable) if the method's emulator cannot take them."""
    built_in(method).check_design(*columns_seen(space, design)[1:])


def columns_seen(space: Space, design: Floats) -> tuple[Ints, Floats, Ints]:
    """The variables that a simulator takes, its points on their unit scale, and their levels."""
    taken = np.isfinite(design).all(axis=0)
    columns = np.flatnonzero(taken & (np.arange(len(space.variables)) != space.group))
    levels = np.array([len(space.variables[column].levels) for column in columns])
    return columns, to_unit(space.variables, design).take(columns, axis=1), levels


def by_simulator(space: Space, runs: Runs, output: int) -> Iterator[tuple[int | None, Runs]]:
    """The runs that gave an output, in an order that does not depend on the one they came in."""
    values = runs.responses[output].values
    order = np.lexsort([values[:, 0], *runs.points.T[::-1]])
    runs = runs.take(order[np.isfinite(values[order]).all(axis=1)])
    if space.group is None or np.isnan(runs.x[:, space.group]).all():
        yield None, runs
        return
    for group in np.unique(runs.x[:, space.group]):
        yield int(group), runs.take(runs.x[:, space.group] == group)


def _informative(method: Method, runs: Runs, output: int) -> Runs:
    """An exact repeat tells nothing, and would flatter a check, unless other repeats differ."""
    points, calibrator = np.nan_to_num(runs.points), built_in(method)
    rows = np.hstack([points, runs.responses[output].values])
    distinct = np.sort(np.unique(rows, axis=0, return_index=True)[1])
    repeats_differ = not calibrator.as_published and len(np.unique(points, axis=0)) < len(distinct)
    return runs if calibrator.counts_repeats or repeats_differ else runs.take(distinct)


def _log_sign(method: Method, space: Space, simulators: list[Runs], output: int) -> float:
    """That of a curve which spans decades, and may be emulated in its logarithm; else 0."""
    signs = {log_sign_of(each.responses[output].values) for each in simulators}
    may = (
        not built_in(method).as_published
        and space.outputs[output].name not in method.emulator.basis
    )
    return signs.pop() if may and len(signs) == 1 else 0.0


def _mean_log_error(part: Part) -> float:
    """It counts an error in a curve's tail as much as one at its peak."""
    varied = np.ptp(part.check.actual, axis=0) > 0
    errors = np.abs(part.check.mean - part.check.actual)[:, varied]
    return float(np.log(errors + 1e-300).sum() / max(errors.size, 1))


def _fit_part(
    method: Method,
    space: Space,
    output: int,
    rng: np.random.Generator,
    runtime: Runtime,
    group: int | None,
    runs: Runs,
    log_sign: float = 0.0,
) -> Part:
    name, response = space.outputs[output].name, runs.responses[output]
    if len(runs.x) < FEWEST_RUNS:
        raise BadInput(f"{len(runs.x)} runs gave {name}; an emulator needs at least {FEWEST_RUNS}")
    calibrator, (columns, points, levels) = built_in(method), columns_seen(space, runs.points)
    calibrator.check_design(points, levels)
    basis, weights = reduce(response.grid, response.values, name, method.emulator, log_sign)
    spans, stated, stochastic = np.zeros(len(columns)), None, None
    if not calibrator.as_published:
        of_priors = list(map(_log_span, space.variables))
        spans = np.maximum(of_priors, log_spans(space.variables, runs.points))[columns]
        if response.sd is not None:
            size = np.abs(response.values) + (response.values == 0) if log_sign else 1.0
            stated = basis.variances_of_weights(response.sd / size)
        stochastic = _shows_it_is_stochastic(points, weights[:, 0], stated) or runs.stochastic
    surfaces: list[Surface] = []
    inputs = int(np.sum(columns < len(space.inputs)))
    for k, (values, vector) in enumerate(zip(weights.T.copy(), basis.vectors.T, strict=True)):
        runtime.progress(f"fitting {name}", k / weights.shape[1])
        noise = 1 / float(vector @ vector), None if stated is None else stated[:, k], stochastic
        training = Training(points, levels, values, spans, *noise, inputs)
        surfaces.append(calibrator.fit_surface(training, rng, runtime))
        stochastic = bool(surfaces[0].noise(points[:1]).any())  # the largest component decides
    mean, variance = np.stack([surface.held_out() for surface in surfaces], axis=-1)
    check = Check(
        surfaces[0].scheme, response.values, basis.expand(mean), basis.spread(mean, variance)
    )
    if stochastic:  # what the basis misses is noise, in the share that its last component is
        signal = 1 - surfaces[-1].noise(points).mean() / weights[:, -1].var()
        basis = replace(basis, missed=basis.missed * np.sqrt(max(signal, 0.0)))
    if surfaces[0].noise_is_inferred:
        _warn_of_noise(space, output, basis.scale * np.sqrt(surfaces[0].noise(points).mean()))
    part = Part(output, group, columns, basis, tuple(surfaces), check)
    return replace(part, expected=expected_error(space, part, runs.points))


def _shows_it_is_stochastic(points: Floats, values: Floats, stated: Floats | None) -> bool:
    """Whether repeated runs differ, or the runs state their own noise."""
    from mmu_cli.gp.noise import Replicates

    runs = Replicates.of(points, values, None if stated is None else stated[:, 0])
    return runs.differ or runs.stated is not None


def expected_error(space: Space, part: Part, design: Floats) -> ExpectedError:
    """The error to expect at new runs that are spread over each variable as the design's are."""
    design = design[np.isfinite(design[:, part.columns]).all(axis=1)]
    shares = stream(0, "new runs").random((NEW_RUNS, len(space.variables)))
    new = np.zeros_like(shares)
    for column in part.columns:
        variable, run = space.variables[column], np.unique(design[:, column])
        if not variable.levels and len(run) > 1:  # one more step each way, as far as the range
            ends = np.clip(2 * run[[0, -1]] - run[[1, -2]], variable.low, variable.high)
            run = np.union1d(run, ends)
        between: Any = "inverted_cdf" if variable.levels else "linear"
        new[:, column] = np.quantile(run, shares[:, column], method=between)
    sd = part.predict(to_unit(space.variables, new), noisy=True)[1]
    return ExpectedError.of(part.check, part.degrees_of_freedom, sd)


def _log_span(variable: Variable) -> float:
    """log(high / low) under a log-uniform or log-normal prior, and else 0."""
    return math.log(variable.high / variable.low) if variable.prior.kind.startswith("log-") else 0.0


def _warn_of_noise(space: Space, output: int, sd: float) -> None:
    about = "" if space.outputs[output].index else f" with an sd of {sd:.2g}"
    warn(
        "noisy-runs",
        f"the runs of {space.outputs[output].name} scatter{about} about a smooth surface. That is "
        "taken for a stochastic simulator's noise, and is left out of reality. Set "
        "`simulator.stochastic` to true if it is, or to false if a run always repeats exactly",
    )
