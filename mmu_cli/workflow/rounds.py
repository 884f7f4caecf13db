"""An adaptive design's next round, chosen by a quick calibration to the runs so far."""

from collections.abc import Sequence

from mmu_cli.methods import steps
from mmu_cli.methods.calibrators import Given, built_in
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Round, Runs
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import collected
from mmu_cli.spec.method_entries import guiding_method
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.suggestions import Adviser
from mmu_cli.workflow.tables.points import of_trial

# With this share of the variance, the emulator widens an interval by under 1%.
NEGLIGIBLE_SHARE = 0.015


def next_round(
    spec: Spec,
    evidence: Evidence,
    runs: Runs,
    earlier: Sequence[Round],
    trial: int | None,
    jobs: int,
) -> Round:
    """The round after the first and those chosen `earlier`. It has no runs if none are needed.

    An emulator of few runs can be too sure of itself, so it must have said so a round ago too.
    """
    count = spec.round_sizes[1 + len(earlier)]
    method, runtime = guiding_method(spec.methods), Runtime(jobs)
    rng = stream(spec.seed, *of_trial(trial, "round"), len(runs.x))
    with collected():  # doubts about an unfinished design are not the study's
        emulator = steps.fit(method, spec.space, runs, rng, runtime)
        given = Given(
            spec.space, evidence.observations, evidence.test, lambda: runs, lambda: emulator
        )
        posterior = built_in(method).calibrate(given, rng, runtime)
        found = Adviser(spec, method, given, posterior, runtime, rng).runs(count)
    is_enough = earlier and max(earlier[-1].emulator_share, found.emulator_share) < NEGLIGIBLE_SHARE
    return Round(found.points[: 0 if is_enough else count], found.emulator_share)
