"""The commands. Each is a method of `Study`, and its docstring is its `--help`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mmu_cli.api import Study
from mmu_cli.cli.terminal import print_aligned

RetryFailed = Annotated[
    bool, Option("--retry-failed", help="Try again the runs that allow_failures left out.")
]

Draws = Annotated[
    int | None, Option(metavar="N", min=1, help="Print N draws, joint across all the points.")
]
Quantiles = Annotated[
    str | None, Option(metavar="P,P", help="Add these quantiles, such as 0.01,0.99.")
]


def run(study: Study, retry_failed: RetryFailed = False) -> None:
    """Run every stage that is missing or stale, and print the scores.

    Example: mmu run slab.yaml --set experiments.noise.sd=0.05
    """
    study.run(retry_failed=retry_failed)


def generate_experiments(study: Study) -> None:
    """Measure the reality with error, or read real measurements, and set the truth aside.

    Example: mmu generate-experiments slab.yaml --set experiments.noise.sd=0.01
    """
    study.generate_experiments()


def run_simulator(
    study: Study,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Make only the I-th of N shares of the runs.")
    ] = None,
    only: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Make only the first N missing runs, and show them."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Run nothing; show the first run's command and files.")
    ] = False,
    retry_failed: RetryFailed = False,
    choose_round: Annotated[
        int | None,
        Option(metavar="N", min=2, help="Choose an adaptive design's N-th round, for shards."),
    ] = None,
) -> None:
    """Run the simulator at its design's points, or read its table of runs.

    Each run is saved as it ends, and a rerun makes only those that are missing.

    Example: mmu run-simulator machine.yaml --only 1
    """
    study.run_simulator(
        shard=shard,
        only=only,
        dry_run=dry_run,
        retry_failed=retry_failed,
        choose_round=choose_round,
    )


def fit_gp(study: Study) -> None:
    """Fit each Gaussian-process emulator to the simulator's runs.

    Example: mmu fit-gp slab.yaml
    """
    study.fit_gp()


def fit_bmars(study: Study) -> None:
    """Fit each BMARS emulator to the simulator's runs.

    Example: mmu fit-bmars slab.yaml --jobs 2
    """
    study.fit_bmars()


def emulate(
    study: Study,
    at: Annotated[Path, Option(metavar="POINTS.csv", help="Rows of inputs and parameters.")],
    draws: Draws = None,
    quantiles: Quantiles = None,
) -> None:
    """Print each fitted emulator's predictions at rows of inputs and parameters.

    It needs no calibration, and stores nothing.

    Example: mmu emulate slab.yaml --method gp --at points.csv > emulated.csv
    """
    study.emulate(at, draws=draws, quantiles=quantiles or ())


def calibrate(study: Study) -> None:
    """Calibrate each method's parameters to the experiments.

    An interrupted run resumes from its checkpoint. Exits 5 if a chain did not converge.

    Example: mmu calibrate slab.yaml --method gp
    """
    study.calibrate()


def predict(
    study: Study,
    at: Annotated[
        Path | None,
        Option(metavar="POINTS.csv", help="Print predictions at these points, and store nothing."),
    ] = None,
    draws: Draws = None,
    quantiles: Quantiles = None,
) -> None:
    """Predict at the test points and answer the questions, or predict at any other points.

    Example: mmu predict slab.yaml --method gp --at widths.csv > predictions.csv
    """
    study.predict(at, draws=draws, quantiles=quantiles or ())


def assess(study: Study) -> None:
    """Score the predictions against the truth, and write the report.

    Example: mmu assess slab.yaml
    """
    study.assess()


def trials(
    study: Study,
    shard: Annotated[
        str | None,
        Option(metavar="I/N", help="Run only this share of the trials, and gather nothing."),
    ] = None,
    require_pass: Annotated[
        bool, Option("--require-pass", help="Exit 6 if a method is found overconfident.")
    ] = False,
) -> None:
    """Repeat the study with fresh data, and say whether each method's intervals can be trusted.

    With no reality, each trial draws one from the real measurements.

    It resumes, and a higher trials.count adds only the new trials. Exits 4 if a trial failed and
    5 if one did not converge, with the results written.

    Example: mmu trials machine.yaml --set trials.count=400 --require-pass
    """
    study.trials(shard=shard, require_pass=require_pass)


def cross_validate(study: Study) -> None:
    """Predict each experiment without it, and each run with an emulator refitted without it.

    Replicates are left out together. `mmu assess` then adds the results to the report.

    Example: mmu cross-validate slab.yaml --method gp
    """
    study.cross_validate()


def compare(
    study: Study,
    rivals: Annotated[
        list[Path], Argument(metavar="RIVAL...", help="Other specs of the same measurements.")
    ],
) -> None:
    """Rank rival simulators by how well each predicts the measurements that are left out.

    It runs what each spec still needs for `cross-validate`. --run-dir is the first spec's.

    Example: mmu compare diffusion.yaml transport.yaml --method gp
    """
    study.compare(*rivals)


def sensitivity(study: Study) -> None:
    """Find which inputs and parameters each output depends on: Sobol indices of each emulator.

    `mmu assess` then adds them to the report, with pair interactions and main-effect curves.

    Example: mmu sensitivity slab.yaml --method gp
    """
    study.sensitivity()


def suggest(
    study: Study,
    what: Annotated[str, Argument(metavar="WHAT", help="runs or experiments.")],
    count: Annotated[int, Option(metavar="N", help="How many.")] = 4,
    among: Annotated[
        Path | None,
        Option(metavar="CANDIDATES.csv", help="The only settings that can be measured."),
    ] = None,
) -> None:
    """Print the simulator runs, or the experiments, to make next, the best first.

    It asks the calibration of the first method, or of the one that --method names.

    Example: mmu suggest slab.yaml runs --count 6 > next.csv
    """
    study.suggest(what, count, among)


def export(
    study: Study,
    table: Annotated[
        str,
        Argument(
            metavar="TABLE",
            help="experiments, truth, simulations, emulators, posterior, predictions, draws, "
            "answers, residuals, scores, trials, cross-validation, sensitivity or warnings.",
        ),
    ],
    parameters: Annotated[
        bool, Option("--parameters", help="Of the posterior, only the method and the parameters.")
    ] = False,
    draws: Annotated[
        int | None, Option(metavar="N", min=1, help="Of the posterior, N equally weighted rows.")
    ] = None,
) -> None:
    """Print a result as a CSV table.

    Example: mmu export slab.yaml predictions --method gp > predictions.csv
    """
    study.table(table, parameters=parameters, draws=draws)


def status(study: Study) -> None:
    """Show what is done, missing or stale, and why, and how any Slurm jobs fare.

    Example: mmu status slab.yaml
    """
    study.status()


def submit(
    study: Study,
    trials: Annotated[bool, Option("--trials", help="Submit the trials, not the study.")] = False,
    shards: Annotated[int | None, Option(metavar="N", help="Tasks to share the work.")] = None,
    time: Annotated[str | None, Option(metavar="H:M:S", help="Each task's time limit.")] = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="Each task's, such as 4G.")] = None,
    partition: Annotated[str | None, Option(metavar="NAME", help="The queue.")] = None,
    account: Annotated[str | None, Option(metavar="NAME", help="The account to charge.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Submit nothing, and print the scripts.")
    ] = False,
) -> None:
    """Hand what is missing of the study, or of its trials, to Slurm.

    Options override the spec's `cluster` section, and --jobs sets each task's cores. `mmu status`
    shows how the jobs fare.

    Example: mmu submit machine.yaml --trials --shards 20 --time 1:00:00
    """
    resources = {"time": time, "memory": memory, "partition": partition, "account": account}
    study.submit(trials=trials, dry_run=dry_run, shards=shards, **resources)


def init(
    example: Annotated[
        str | None,
        Argument(metavar="[EXAMPLE]", help="Its name. Leave it out to list the examples."),
    ] = None,
) -> None:
    """Copy an example spec, and its files, into this folder.

    No file is overwritten.

    Example: mmu init slab
    """
    from mmu_cli.stages import init as stage

    if example is None:
        print_aligned([(name, stage.description(path)) for name, path in stage.examples().items()])
    else:
        copies = stage.init(example, Path())
        print(f"wrote {', '.join(map(str, copies))}\nnext: mmu run {copies[0]}")


def schema() -> None:
    """Print the spec's JSON Schema, for an editor's completion.

    Example: mmu schema > mmu.schema.json
    """
    from mmu_cli.spec.schema import json_schema

    print(json.dumps(json_schema(), indent=2))


COMMANDS = (
    run,
    generate_experiments,
    run_simulator,
    fit_gp,
    fit_bmars,
    emulate,
    calibrate,
    predict,
    assess,
    trials,
    cross_validate,
    compare,
    sensitivity,
    suggest,
    export,
    status,
    submit,
    init,
    schema,
)
