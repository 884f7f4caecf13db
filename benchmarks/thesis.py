"""Measure the figures of docs/thesis.md: each method's, in each study, over some seeds.

python benchmarks/thesis.py [--seeds 1 2 3] [--method gp] [STUDY ...]
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmu_cli.compiled.threads import single_threaded_blas
from mmu_cli.methods.calibrators import built_in
from mmu_cli.methods.filter.calibration import in_hull
from mmu_cli.methods.task import Task
from mmu_cli.problem.experiments import Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.scoring.summaries import moments, quantiles
from mmu_cli.spec.loading import load_spec
from mmu_cli.stages.run import run_to_predictions
from mmu_cli.universes.models.slab_diffusion import slab_diffusion
from mmu_cli.workflow.predictions import Predictions
from mmu_cli.workspace.results import given_to, read_posterior
from mmu_cli.workspace.workspace import Workspace, chosen_methods

CONFIGS = Path(__file__).parents[1] / "configs" / "thesis"
STUDIES = sorted(path.stem.removeprefix("thesis-") for path in CONFIGS.glob("*.yaml"))


@dataclass(frozen=True)
class Outcome:
    """What one method made of one study."""

    task: Task
    posterior: Posterior
    predictions: Predictions
    truth: Truth

    def figures(self):
        return self._at_tests() | self._at_measurements() | self._parameters() | self._emulator()

    def _at_tests(self):
        """Of the test widths. The true discrepancy is reality less diffusion at the true θ."""
        test, widths = self.predictions.test, self.predictions.sites.x[:, 0]
        mean, sd = moments(test.of("reality"), test.weight)
        low, high = quantiles(test.of("reality"), test.weight, (0.05, 0.95))
        errors = quantiles(test.of("measurement"), test.weight, (0.05, 0.95))
        discrepancy = moments(test.of("discrepancy"), test.weight)[0]
        physics = [slab_diffusion(each, *self.truth.parameters[0])["reflected"] for each in widths]
        figures = {
            "rmse": _rms(mean - self.truth.test),
            "coverage": _held(test, "reality", self.truth.test),
            "width": np.mean(high - low),
            "measurement width": np.ptp(errors, axis=0).mean(),
            "last width": high[-1] - low[-1],
            "discrepancy": np.abs(discrepancy).mean(),
            "true discrepancy": np.abs(self.truth.test - physics).mean(),
            "sd of emulator": moments(test.of("emulator"), test.weight)[1].mean(),
            "sd of discrepancy": moments(test.of("discrepancy"), test.weight)[1].mean(),
        }
        for at in np.flatnonzero(widths == 12):
            figures |= {"error at 12": abs(mean - self.truth.test)[at], "sd at 12": sd[at]}
        return figures

    def _at_measurements(self):
        fit, measured = self.predictions.training, self.task.observations.value
        low, high = quantiles(fit.of("reality"), fit.weight, (0.05, 0.95))
        mean = moments(fit.of("reality"), fit.weight)[0]
        bands = np.ptp(quantiles(fit.of("measurement"), fit.weight, (0.05, 0.95)), axis=0)
        return {
            "training rmse": _rms(mean - self.truth.train),
            "training misfit": _rms(mean - measured),
            "training width": np.mean(high - low),
            "training measurement width": bands.mean(),
            "the first of those": bands[0],
            "the last of those": bands[-1],
            "held by reality": _held(fit, "reality", measured),
            "held by measurement": _held(fit, "measurement", measured),
        }

    def _parameters(self):
        names = [each.name for each in self.posterior.unknowns]
        values = self.posterior.values.reshape(-1, len(names))
        weight = self.posterior.weight.ravel()
        draws = dict(zip(names, values.T, strict=True))
        draws["D sigma_a"] = draws["D"] * draws["sigma_a"]
        figures = {}
        for name in ("D", "sigma_a", "D sigma_a"):
            [mean], [sd] = moments(draws[name][:, None], weight[:, None])
            figures |= {name: mean, f"sd of {name}": sd}
        if "noise_precision" in draws:
            figures["noise precision"] = np.median(draws["noise_precision"])
        if self.task.method.calibrator != "filter":
            return figures | {"converged": self.posterior.convergence.converged}
        theta, runs = values[weight > 0], np.unique(self.task.emulator.design[:, 1:], axis=0)
        return figures | {
            "share weighted": np.mean(weight > 0),
            "weight outside the hull": weight[weight > 0] @ ~in_hull(runs, theta),
            "weight on negative currents": weight @ (draws["D sigma_a"] > 0.25),
        }

    def _emulator(self):
        part, space = self.task.emulator.parts[0], self.task.space
        low, high = np.array([(each.low, each.high) for each in space.variables]).T
        fitted, _ = part.predict((self.task.emulator.design - low) / (high - low))
        runs = [slab_diffusion(*each)["reflected"] for each in self.task.emulator.design]
        return {
            "emulator's fit": _rms(fitted[:, 0] - runs),
            "emulator's held-out error": _rms(part.check.mean - part.check.actual),
        }


def _rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def _held(prediction, quantity, targets):
    low, high = quantiles(prediction.of(quantity), prediction.weight, (0.05, 0.95))
    return np.mean((low <= targets) & (targets <= high))


def measure(study, seed, *names):
    """Each method's figures, as `mmu run` would find them: those named, or else all."""
    spec = load_spec(CONFIGS / f"thesis-{study}.yaml", [f"seed={seed}"])
    with tempfile.TemporaryDirectory() as folder:
        run = Workspace(spec, Path(folder), chosen_methods(spec, names))
        run_to_predictions(run)
        truth = run.read(run.artifacts.truth, Truth)
        return {
            method.name: Outcome(
                built_in(method).task(given_to(run, method)),
                read_posterior(run, method),
                run.read(run.artifacts.predictions(method), Predictions),
                truth,
            ).figures()
            for method in run.methods
        }


def main():
    single_threaded_blas()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    parser.add_argument("--method", action="append", default=[])
    options = parser.parse_args()
    for study in options.studies:
        results = [measure(study, seed, *options.method) for seed in options.seeds]
        for method, figures in results[0].items():
            print(f"{study}, {method}")
            for name in figures:
                print(f"  {name:28}", *(f"{each[method][name]:<10.3g}" for each in results))


if __name__ == "__main__":
    main()
