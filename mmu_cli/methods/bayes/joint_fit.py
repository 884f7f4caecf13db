"""GPM/SA's emulator at the mode of its posterior given the runs. Calibration samples from there."""

from typing import cast

import numpy as np

from mmu_cli.arrays import Floats
from mmu_cli.gp import likelihood
from mmu_cli.gp.crossing import find_crossing
from mmu_cli.gp.kernel import plain_kernel, with_betas
from mmu_cli.gp.process import GaussianProcess
from mmu_cli.gp.solver import factorise, new_solver
from mmu_cli.methods.bayes.joint import shared_nugget
from mmu_cli.methods.bayes.joint_priors import priors_of
from mmu_cli.methods.bayes.unknowns import Layout
from mmu_cli.methods.emulators.gp import GpOptions
from mmu_cli.methods.options import Method
from mmu_cli.sampling.priors import encode, log_densities, table_of, values_of
from mmu_cli.surface import Training

STEP = 1e-6


def fit_stationary(training: Training, method: Method) -> GaussianProcess:
    """The stationary process whose hyperparameters are likeliest, under the method's priors."""
    from scipy.optimize import minimize

    points, levels, values = training.points, training.levels, training.values
    crossing, count = find_crossing(points), len(levels)
    kernel = plain_kernel(range(count), levels, cast(GpOptions, method.emulator).power)
    defaults, layout = priors_of(method), Layout(method.priors)
    named = [("emulator_beta", defaults.beta)] * count
    named += [("emulator_precision", defaults.emulator_precision)]
    named += [("run_nugget_precision", defaults.run_nugget_precision)]
    if shared := shared_nugget(layout, defaults):
        named.append(("shared_nugget_precision", shared))
    priors = [layout.prior_of(*each) for each in named]
    table, weights = (
        table_of(priors),
        np.array([training.noise_share, 1.0])[: len(priors) - count - 1],
    )

    def process(x: Floats) -> GaussianProcess:
        betas, (precision, *nuggets) = np.split(values_of(table, x[None])[0], [count])
        variance, nugget = float(1 / precision), float((weights / nuggets).sum())
        chosen = with_betas(kernel, betas)
        return GaussianProcess.of(chosen, points, values, variance=variance, nugget=nugget)

    def loss(x: Floats) -> tuple[float, Floats]:
        at = process(x)
        solver = likelihood.differentiable(new_solver(at.kernel, crossing, values))
        density = factorise(solver, at.variance, at.nugget)
        if not np.isfinite(density):
            return 1e12, np.zeros_like(x)
        by, pair = likelihood.gradient(solver, at.variance, at.nugget), np.array([x, x + STEP])
        here, nudged = values_of(table, pair)
        by_nuggets = -by.log_nugget * weights / here[count + 1 :] / at.nugget
        by_log_rates = np.vecdot(by.features, solver.features)
        by_logs = [*by_log_rates / kernel.exponents, -by.log_variance, *by_nuggets]
        prior = np.array([log_densities(row, pair[:, i].copy()) for i, row in enumerate(table)])
        gradient = (by_logs * np.log(nudged / here) + prior[:, 1] - prior[:, 0]) / STEP
        return -density - prior[:, 0].sum(), -gradient

    bounds = [(prior.lower + 1e-3, prior.upper - 1e-3) for prior in priors]
    starts = [[beta] * count + [1.0] + [1000.0] * len(weights) for beta in (0.3, 3.0, 20.0)]
    results = [
        minimize(loss, list(map(encode, priors, start)), jac=True, bounds=bounds, tol=1e-6)
        for start in starts[: 3 if crossing.sizes.max() <= 300 else 1]
    ]
    return process(min(results, key=lambda result: result.fun).x)
