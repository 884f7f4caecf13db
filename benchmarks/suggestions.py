"""Measure the figures of docs/next-steps.md, in paired trials.

python benchmarks/suggestions.py runs|modes|experiments|questions|speed [--trials 20] [UNIVERSE ...]
"""

import argparse
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from itertools import product, starmap
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from suggestion_universes import HELD_OUT, UNIVERSES

from mmu_cli import NotConverged, ResultWarning, Study
from mmu_cli.compiled.threads import single_threaded_blas
from mmu_cli.designs.filling import maximin_lhs
from mmu_cli.methods import steps
from mmu_cli.methods.calibrators import Given, built_in
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.scoring.metrics import COVERAGE, CRPS, SCORED, score_sites
from mmu_cli.scoring.scorecard import PARAMETER_METRICS
from mmu_cli.scoring.trials import TrialResults
from mmu_cli.spec.loading import load_spec
from mmu_cli.store import hdf5
from mmu_cli.workflow.experiments import make_experiments
from mmu_cli.workflow.questions.answering import method_answers
from mmu_cli.workflow.questions.queries import queries_of
from mmu_cli.workflow.rounds import next_round
from mmu_cli.workflow.simulation import make_runs
from mmu_cli.workflow.suggestions import Adviser

RUNS_A_COLUMN, MEASURED_AN_INPUT, TEST_POINTS = 6, 8, 12
FIRST_MEASURED_AN_INPUT, ADDED, LOCAL_POINTS, LOCAL_REACH = 4, 4, 6, 0.1
ONE_OF_TWO_MODES = {"two tanks": "first > second", "rabi": "detuning > 0", "two modes": "a > 0"}


def spec_of(universe, design, experiments, manufactured=True):
    parameters = universe.parameters.items()
    return {
        "inputs": {name: {"range": ends} for name, ends in universe.inputs.items()},
        "parameters": {name: {"range": it[:2], "truth": it[2]} for name, it in parameters},
        "outputs": ["y"],
        "reality": {"python": universe.reality} if manufactured else None,
        "experiments": experiments | {"noise": {"sd": universe.sd}},
        "simulator": {"python": universe.simulator, "design": design},
        "methods": [{"preset": "gp", "ess": 100, "draws": 400}],
    }


def columns_of(universe):
    return len(universe.inputs) + len(universe.parameters)


def design_scores(universe, design, options):
    """In each trial of one design: reality's CRPS and coverage, and the parameters' coverage."""
    measured = {"lhs": MEASURED_AN_INPUT * len(universe.inputs)}
    spec = spec_of(universe, design, {"train": measured, "test": {"lhs": TEST_POINTS}})
    with tempfile.TemporaryDirectory() as folder:
        study = Study(spec, folder, jobs=options.jobs, settings={"seed": options.seed})
        try:
            study.trials(options.trials)
        except NotConverged as error:
            print(f"  ({error})")
        [combination] = hdf5.read(Path(folder, "trials.h5"), TrialResults).combinations
    [log] = combination.logs
    reality = log.predictions[:, SCORED.index("reality"), 0]
    covered = log.parameters[:, 0, :, PARAMETER_METRICS.index("coverage90")].mean(axis=1)
    return reality[:, CRPS], reality[:, COVERAGE], covered


def log_ratio(scores, others):
    """That of the means of paired trials' scores, and its variance."""
    apart = scores / scores.mean() - others / others.mean()
    return np.log(scores.mean() / others.mean()), apart.var(ddof=1) / len(apart)


def with_error(logarithm, variance):
    return f"{np.exp(logarithm):.2f} ± {np.exp(logarithm) * np.sqrt(variance):.2f}"


def runs(options):
    print("| universe | N | CRPS / that of N | CRPS / that of 3N | reality covered | parameters |")
    ratios, coverages = [], []
    for name in options.universes:
        count = RUNS_A_COLUMN * columns_of(UNIVERSES[name])
        (crps, *covered), (same, *_), (thrice, *_) = (
            design_scores(UNIVERSES[name], design, options)
            for design in ({"adaptive": count}, {"lhs": count}, {"lhs": 3 * count})
        )
        ratios.append([log_ratio(crps, same), log_ratio(crps, thrice)])
        coverages.append(np.mean(covered, axis=1))
        print(row(name, count, *starmap(with_error, ratios[-1]), *coverages[-1]), flush=True)
    overall = np.mean(ratios, axis=0) / [1, len(ratios)]
    print(row("all", "", *starmap(with_error, overall), *np.mean(coverages, axis=0)))


def lesser_share(name, design, seed):
    """The posterior's mass in the lesser of two modes that are truly equal."""
    experiments = {"train": {"lhs": MEASURED_AN_INPUT}, "test": {"lhs": TEST_POINTS}}
    with tempfile.TemporaryDirectory() as folder:
        study = Study(
            spec_of(UNIVERSES[name], design, experiments) | {"seed": seed}, folder, jobs=1
        )
        for stage in study.generate_experiments, study.run_simulator, study.fit, study.calibrate:
            with suppress(NotConverged):
                stage()
        share = study.table("posterior").eval(ONE_OF_TWO_MODES[name]).mean()
    return min(share, 1 - share)


def modes(options):
    print("| universe | design | the lesser mode's median share | its least | designs under 5% |")
    for name, kind in product(ONE_OF_TWO_MODES, ("adaptive", "lhs")):
        count = RUNS_A_COLUMN * columns_of(UNIVERSES[name])
        seeds = range(options.seed, options.seed + options.trials)
        shares = np.array([lesser_share(name, {kind: count}, seed) for seed in seeds])
        figures = np.median(shares), shares.min(), f"{np.sum(shares < 0.05)} of {len(shares)}"
        print(row(name, f"{kind}: {count}", *figures), flush=True)


class Laboratory:
    """Measures one universe, and calibrates to any of its measurements over one emulator.

    It aims at test points in one corner of the inputs' ranges.
    """

    def __init__(self, universe, seed):
        self.universe, self.rng = universe, np.random.default_rng(seed)
        self.names = sorted(universe.inputs)
        local = dict(zip(universe.inputs, universe.local, strict=True))
        self.corner = np.array([local[name] for name in self.names])
        around = self.rng.uniform(-LOCAL_REACH, LOCAL_REACH, (LOCAL_POINTS, len(self.names)))
        self.test = self.scaled(self.corner + around)
        spec = self.spec(self.measured(self.spread(ADDED)))
        self.runs = make_runs(spec, None, 1)
        self.emulator = steps.fit(spec.methods[0], spec.space, self.runs, self.rng, Runtime())

    def scaled(self, unit):
        low, high = np.array([self.universe.inputs[name] for name in self.names]).T
        return low + (high - low) * unit

    def spread(self, count):
        return self.scaled(maximin_lhs(count, len(self.names), self.rng))

    def reality(self, x):
        return self.universe.reality(**dict(zip(self.names, x.T, strict=True)))

    def measured(self, x):
        return np.column_stack([x, self.rng.normal(self.reality(x), self.universe.sd)])

    def spec(self, measured):
        train = dict(zip([*self.names, "y"], measured.T, strict=True))
        test = dict(zip(self.names, self.test.T, strict=True))
        experiments = {"train": {"table": train}, "test": {"table": test}}
        design = {"lhs": 3 * RUNS_A_COLUMN * columns_of(self.universe)}
        spec = spec_of(self.universe, design, experiments, manufactured=False)
        return load_spec(spec | {"questions": self.questions()})

    def questions(self):
        return {}

    def forecast(self, adviser):
        """Draws (draw, target), their weights, and the targets' true values."""
        given, calibrator = adviser.given, built_in(adviser.method)
        found = calibrator.predict(given, adviser.posterior, given.test, self.rng, Runtime())
        return found.of("reality"), found.weight, self.reality(given.test.x)

    def calibrated(self, measured):
        """The adviser, and the CRPS, coverage and sd of the targets."""
        spec = self.spec(measured)
        [method], evidence = spec.methods, make_experiments(spec)[0]
        simulations = (lambda: self.runs), (lambda: self.emulator)
        given = Given(spec.space, evidence.observations, evidence.test, *simulations)
        posterior = built_in(method).calibrate(given, self.rng, Runtime())
        adviser = Adviser(spec, method, given, posterior, Runtime(), self.rng)
        draws, weight, truth = self.forecast(adviser)
        scores = score_sites(draws, weight, truth[None]).metrics()
        return adviser, (scores[CRPS], scores[COVERAGE], draws.std(axis=0).mean())

    def trial(self):
        """CRPS with suggested and with space-filling experiments, and the two narrowings."""
        first = self.measured(self.spread(FIRST_MEASURED_AN_INPUT * len(self.names)))
        adviser, (_, _, before) = self.calibrated(first)
        found = adviser.experiments(ADDED)
        (crps, covered, after), (filled, *_) = (
            self.calibrated(np.vstack([first, self.measured(x)]))[1]
            for x in (found.settings, self.spread(ADDED))
        )
        return crps, filled, covered, found.narrowing[-1], 1 - after / before


class QuestionLaboratory(Laboratory):
    """It aims at a question instead: reality's mean, as the inputs vary over that corner."""

    def questions(self):
        ends = self.scaled(self.corner + np.array([[-LOCAL_REACH], [LOCAL_REACH]])).T.tolist()
        over = [{"distribution": "uniform", "range": each} for each in ends]
        return {"service": {"value": "y", "over": dict(zip(self.names, over, strict=True))}}

    def forecast(self, adviser):
        spec, given = adviser.spec, adviser.given
        queries = queries_of(spec, given.observations, self.runs)
        [found] = method_answers(
            spec, adviser.method, given, adviser.posterior, queries, Runtime(), trial=0
        )
        around = LOCAL_REACH * (2 * qmc.Sobol(len(self.names), rng=0).random(4096) - 1)
        truth = self.reality(self.scaled(self.corner + around)).mean(keepdims=True)
        return found.draws[:, None], found.weight[:, None], truth


def experiments(options, kind=Laboratory):
    print("| universe | CRPS / that of space-filling | reality covered | promised | real |")
    ratios, others = [], []
    for name in options.universes:
        laboratory = kind(UNIVERSES[name], options.seed)
        crps, filled, *rest = np.transpose([laboratory.trial() for _ in range(options.trials)])
        ratios.append(log_ratio(crps, filled))
        others.append(np.mean(rest, axis=1))
        print(row(name, with_error(*ratios[-1]), *others[-1]), flush=True)
    overall = np.mean(ratios, axis=0) / [1, len(ratios)]
    print(row("all", with_error(*overall), *np.mean(others, axis=0)))


def questions(options):
    experiments(options, QuestionLaboratory)


def speed(options):
    """CPU seconds with ten columns, on scattered runs and on those of an adaptive design."""
    experiments = {"train": {"lhs": 2 * MEASURED_AN_INPUT}, "test": {"lhs": TEST_POINTS}}
    adaptive = load_spec(spec_of(UNIVERSES["flow stress"], {"adaptive": 300}, experiments))
    for kind, count in product(("lhs", "adaptive"), (50, 200)):
        spec = spec_of(UNIVERSES["flow stress"], {kind: count}, experiments) | {"methods": ["gp"]}
        with tempfile.TemporaryDirectory() as folder:
            study = Study(spec, folder, jobs=1)
            study.run()
            made = hdf5.read(Path(folder, "simulations.h5"), Runs)
            works = {
                "a round": partial(
                    next_round, adaptive, make_experiments(adaptive)[0], made, [], None, 1
                ),
                "suggest runs": partial(study.suggest, "runs", 10),
                "suggest experiments": partial(study.suggest, "experiments", 10),
            }
            for name, work in works.items():
                start = time.process_time()
                work()
                seconds = time.process_time() - start
                print(f"{name}, at {len(made.x)} runs ({kind}): {seconds:.1f} s")


def row(*cells):
    return f"| {' | '.join(f'{it:.2f}' if isinstance(it, float) else str(it) for it in cells)} |"


def main():
    benchmarks = {each.__name__: each for each in (runs, modes, experiments, questions, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=benchmarks)
    parser.add_argument("universes", nargs="*", default=list(HELD_OUT))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", ResultWarning)
    with single_threaded_blas():
        benchmarks[options.what](options)


if __name__ == "__main__":
    main()
