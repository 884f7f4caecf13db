"""`Study`: every command of `mmu`, for Python. The command line is a thin layer over it.

Each method imports its stage when it is called, so that `import mmu_cli` and `--help` are quick.
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mmu_cli.errors import BadInput, ResultWarning

if TYPE_CHECKING:
    from pandas import DataFrame

    from mmu_cli.problem.warnings import StudyWarning
    from mmu_cli.report.content import Conclusion, Table
    from mmu_cli.spec.study import Spec
    from mmu_cli.workflow.tables.columns import Columns
    from mmu_cli.workspace.workspace import Workspace

# How a command uses the run directory. One that computes needs BLAS on one thread; one that writes
# also waits its turn, which shards take together.
Access = Literal["read", "compute", "write", "share"]


class Console:
    """What a study does with all that it has to say. The command line has its own kind.

    This one prints nothing. Notes go to the logger `mmu_cli`, doubts become Python warnings of the
    class `ResultWarning`, and tables are returned as DataFrames.
    """

    def say(self, note: str) -> None:
        """A note on what was done."""
        import logging

        logging.getLogger("mmu_cli").info(note)

    def warn(self, doubt: str) -> None:
        """A doubt about the data or a fit. With no registry, Python shows it on a rerun too."""
        warnings.warn_explicit(doubt, ResultWarning, "mmu", 0)

    def progress(self, activity: str, share: float) -> None:
        """What is going on, and the share of it that is done. Any thread may call it."""

    def show(self, *results: Conclusion | Table | str) -> None:
        """Results for a person to read. The method that shows them returns them too."""

    def table(
        self, chunks: Iterable[Columns], summary: Sequence[Table | str] | None = None
    ) -> DataFrame:
        """A table that comes in chunks. A person would rather read its summary, if it has one."""
        import pandas as pd

        frames = [pd.DataFrame(columns) for columns in chunks]
        return pd.concat(frames or [pd.DataFrame()], ignore_index=True).infer_objects()


class Study:
    """A study, and the run directory that holds its results.

    Each method does what the command of its name does, with the same numbers. Where the command
    would exit with a code, it raises the `UserError` that has that `exit_code`. The spec and its
    files are read afresh by each call, so work is redone exactly when something has changed.

    Args:
        spec: A YAML file, or a dict with the same keys. In a dict, `python` may be a function and
            `table` a DataFrame, and paths are relative to the current folder.
        run_dir: Where results are kept; by default `runs/NAME`.
        methods: The names of the methods to use; by default, all of the spec's.
        settings: Overrides by dotted key: a dict of values, or `KEY=VALUE` texts as for `--set`.
        jobs: The cores to use; by default, all that the process is given. It changes no result.
        force: Whether to redo work that is up to date.
        console: What to do with notes, warnings, progress and tables.
    """

    def __init__(
        self,
        spec: str | Path | Mapping[str, Any],
        run_dir: str | Path | None = None,
        *,
        methods: str | Iterable[str] = (),
        settings: Mapping[str, Any] | Iterable[str] = (),
        jobs: int | None = None,
        force: bool = False,
        console: Console | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise BadInput(f"jobs must be at least 1, not {jobs}")
        self._source = spec if isinstance(spec, Mapping) else Path(spec)
        self._run_dir = None if run_dir is None else Path(run_dir)
        self._methods = [methods] if isinstance(methods, str) else list(methods)
        texts = _as_texts(settings) if isinstance(settings, Mapping) else settings
        self._settings = [texts] if isinstance(texts, str) else list(texts)
        self._jobs, self._force, self._console = jobs, force, console or Console()
        self._load()  # so that a bad spec is refused at once

    @property
    def run_dir(self) -> Path:
        """The folder that holds the results, among them `report.html`."""
        return self._folder(self._load())

    def run(self, *, retry_failed: bool = False) -> Conclusion:
        """Run every stage that is missing or stale. Returns the report's conclusion.

        Args:
            retry_failed: Try again the simulator's runs whose failure `allow_failures` accepted.
        """
        with self._open("write") as workspace:
            from mmu_cli.stages.run import run_to_predictions

            run_to_predictions(workspace, retry_failed)
            return self._assess(workspace)

    def generate_experiments(self) -> None:
        """Measure the reality with error, or read real measurements, and set the truth aside."""
        with self._open("write") as workspace:
            from mmu_cli.stages.generate_experiments import generate_experiments

            generate_experiments(workspace)

    def run_simulator(
        self,
        *,
        shard: str | None = None,
        only: int | None = None,
        dry_run: bool = False,
        retry_failed: bool = False,
        choose_round: int | None = None,
    ) -> list[str]:
        """Run the simulator at its design's points, or read its table of runs.

        Args:
            shard: `"I/N"`, to make only the I-th of N shares of the runs.
            only: Make only this many of the missing runs, and return a line on each.
            dry_run: Run nothing, and return lines that describe the first run.
            retry_failed: Try again the runs whose failure `allow_failures` accepted.
            choose_round: Choose an adaptive design's rounds up to this one, for shards to make.
        """
        from mmu_cli.execution.shards import Shard

        if [shard is not None, only is not None, dry_run, choose_round is not None].count(True) > 1:
            raise BadInput("give only one of --shard, --only, --dry-run and --choose-round")
        if (only is not None and only < 1) or (choose_round is not None and choose_round < 2):
            raise BadInput("`only` must be at least 1, and `choose_round` at least 2")
        share = None if shard is None else Shard.parse(shard)
        with self._open("read" if dry_run else "share" if share else "write") as workspace:
            from mmu_cli.stages import run_simulator as stage

            if only:
                return self._lines(stage.run_first(workspace, only, retry_failed))
            if dry_run:
                return self._lines(stage.dry_run(workspace, retry_failed))
            if share:
                stage.run_shard(workspace, share, retry_failed)
            elif choose_round:
                stage.choose_round(workspace, choose_round)
            else:
                stage.run_simulator(workspace, retry_failed)
            return []

    def fit_gp(self) -> DataFrame:
        """Fit each Gaussian-process emulator to the runs. Returns its rows of `emulators`."""
        return self.fit("gp")

    def fit_bmars(self) -> DataFrame:
        """Fit each BMARS emulator to the runs. Returns its rows of `emulators`."""
        return self.fit("bmars")

    def fit(self, kind: str | None = None) -> DataFrame:
        """Fit the emulators of one kind or, by default, of every kind.

        Returns:
            Their rows of the table `emulators`: the error to expect of each at a new run.
        """
        with self._open("write") as workspace:
            from mmu_cli.stages import fit as stage
            from mmu_cli.workflow.emulator_errors import error_rows

            stage.fit(workspace, kind)
            found = stage.expected_errors_of(workspace, kind)
            return self._console.table(map(error_rows, found, found.values()), stage.summary(found))

    def emulate(
        self, at: Any, *, draws: int | None = None, quantiles: str | Iterable[float] = ()
    ) -> DataFrame:
        """Evaluate each fitted emulator. It needs no calibration, and stores nothing.

        Args:
            at: A column for each input and each parameter: a DataFrame, a dict or a table's path.
            draws: Return so many draws, joint across all the points, in place of their summary.
            quantiles: Further quantiles, such as `[0.01, 0.99]` for the columns `q01` and `q99`.

        Returns:
            The points, and each output's `mean`, `sd`, `q05`, `q50` and `q95`; or its `draws`.
        """
        with self._open("compute") as workspace:
            from mmu_cli.stages.emulate import emulate

            return self._console.table(emulate(workspace, at, draws, quantiles))

    def calibrate(self) -> None:
        """Calibrate each method. `NotConverged` is raised only once the posteriors are stored."""
        with self._open("write") as workspace:
            from mmu_cli.stages.calibrate import calibrate
            from mmu_cli.workspace.results import require_convergence

            calibrate(workspace)
            require_convergence(workspace)

    def predict(
        self, at: Any = None, *, draws: int | None = None, quantiles: str | Iterable[float] = ()
    ) -> DataFrame:
        """Predict at some points, and store nothing; or, with none, at the spec's test points.

        Args:
            at: A column for each input: a DataFrame, a dict of lists, or the path of a table.
            draws: Return so many draws, joint across all the points, in place of their summary.
            quantiles: Further quantiles, such as `[0.01, 0.99]` for the columns `q01` and `q99`.

        Returns:
            The columns of the table `predictions` and, with `at`, also `outside` and
            `unmeasured`; or those of `draws`.
        """
        if at is None and (draws is not None or list(quantiles)):
            raise BadInput("--draws and --quantiles go with --at; or export the table `draws`")
        with self._open("write" if at is None else "compute") as workspace:
            from mmu_cli.stages import predict as stage
            from mmu_cli.stages.export import export
            from mmu_cli.workspace.results import require_convergence

            if at is None:
                stage.predict(workspace)
                table = self._console.table(export(workspace, "predictions"), summary=[])
            else:
                table = self._console.table(stage.predict_at(workspace, at, draws, quantiles))
            require_convergence(workspace)
            return table

    def assess(self) -> Conclusion:
        """Score the predictions and write the report. Returns the conclusion that heads it."""
        with self._open("write") as workspace:
            return self._assess(workspace)

    def trials(
        self, count: int | None = None, *, shard: str | None = None, require_pass: bool = False
    ) -> Conclusion | None:
        """Repeat the study with fresh data. Returns the verdict on each method's intervals.

        With no `reality`, each trial draws one from the real measurements.

        Args:
            count: The number of trials. It replaces `trials.count` for this object from now on.
            shard: `"I/N"`, to run only that share of the trials, and return nothing.
            require_pass: Whether to raise `Overconfident` if a method is found to be.
        """
        from mmu_cli.execution.shards import Shard

        share = None if shard is None else Shard.parse(shard)
        if share and require_pass:
            raise BadInput("a shard gives no verdict; use --require-pass when gathering the shards")
        if count is not None:
            counted = _as_texts({"trials.count": count})
            self._load(counted)
            self._settings += counted
        with self._open("share" if share else "write") as workspace:
            from mmu_cli.report.trials_conclusion import trials_conclusion
            from mmu_cli.stages import trials as stage
            from mmu_cli.workspace.reports import TRIALS_REPORT

            if share:
                stage.run_shard(workspace, share)
                return None
            results = stage.trials(workspace)
            if results.resemblance and workspace.is_current(workspace.artifacts.assessment):
                from mmu_cli.stages.assess import assess

                assess(replace(workspace, force=False))  # the study's report gets the verdict
            conclusion = trials_conclusion(results)
            self._console.show(conclusion, f"The report is {workspace.folder / TRIALS_REPORT}")
            stage.require_success(results, require_pass)
            return conclusion

    def cross_validate(self) -> DataFrame:
        """Predict each experiment without it. Returns the table `cross-validation`."""
        with self._open("write") as workspace:
            from mmu_cli.report.study_tables import cross_validation_tables
            from mmu_cli.stages import cross_validate as stage
            from mmu_cli.stages.export import export

            results = stage.cross_validate(workspace)
            summary = list(cross_validation_tables(workspace.spec.space, results))
            table = self._console.table(export(workspace, "cross-validation"), summary)
            stage.require_converged_folds(results)
            return table

    def compare(self, *rivals: str | Path | Mapping[str, Any] | Study) -> DataFrame:
        """Rank this study and its rivals by how well they predict the measurements left out.

        Args:
            rivals: Studies of the same measurements. A spec gets this study's methods and settings.
        """
        from mmu_cli.stages import compare as stage
        from mmu_cli.stages.cross_validate import require_converged_folds

        studies, measured = self._with_rivals(rivals), {}
        results: dict[tuple[str, str], Any] = {}
        for name, study in studies.items():
            with study._open("write") as workspace:
                measured[name] = stage.measured(workspace)
        stage.require_same(measured)
        for name, study in studies.items():
            with study._open("write") as workspace:
                results |= {(name, method): it for method, it in stage.left_out(workspace).items()}
        table = self._console.table(*stage.ranking(measured[name], results))
        require_converged_folds({" with ".join(key): each for key, each in results.items()})
        return table

    def sensitivity(self) -> DataFrame:
        """Find the Sobol indices of each emulator. Returns the table `sensitivity`."""
        with self._open("write") as workspace:
            from mmu_cli.stages import sensitivity as stage
            from mmu_cli.stages.export import export

            summary = stage.summary(workspace.spec.space, stage.sensitivity(workspace))
            return self._console.table(export(workspace, "sensitivity"), [summary])

    def suggest(self, what: str, count: int = 4, among: Any = None) -> DataFrame:
        """The simulator runs or the experiments to make next, the best first.

        Args:
            what: `"runs"` or `"experiments"`.
            count: How many.
            among: The settings that can be measured: a DataFrame, a dict or the path of a table.

        Returns:
            For runs, the inputs and the parameters. For experiments, the inputs and `narrowing`:
            the share of their width that the intervals should lose, by a row and those above it.
        """
        with self._open("compute") as workspace:
            from mmu_cli.stages.suggest import suggest

            return self._console.table([suggest(workspace, what, count, among)])

    def table(self, name: str, *, parameters: bool = False, draws: int | None = None) -> DataFrame:
        """A stored result, such as `"answers"`, with the columns that `mmu export` prints.

        Args:
            name: The table's name.
            parameters: Of the posterior, only the method and the parameters, equally weighted.
            draws: Of the posterior, so many equally weighted rows for each method.
        """
        with self._open("read") as workspace:
            from mmu_cli.stages.export import export

            return self._console.table(export(workspace, name, parameters, draws))

    export = table

    def status(self) -> DataFrame:
        """Each artifact, the command that makes it, its state and the reason for that."""
        with self._open("read") as workspace:
            from mmu_cli.stages.status import status

            columns, summary = status(workspace)
            return self._console.table([columns], summary)

    def submit(self, *, trials: bool = False, dry_run: bool = False, **cluster: Any) -> list[str]:
        """Hand what is missing of the study, or of its trials, to Slurm.

        Args:
            trials: Whether to submit the trials, and not the study.
            dry_run: Submit nothing, and return the scripts.
            **cluster: Keys of the spec's `cluster` section, such as `shards` and `time`.

        Returns:
            A line on each job.
        """
        if isinstance(self._source, Mapping):
            raise BadInput("a cluster's jobs read the spec from a file; write this one as YAML")
        resources = {"cores": self._jobs} | cluster
        given = {f"cluster.{key}": value for key, value in resources.items() if value is not None}
        with self._open("read", _as_texts(given)) as workspace:
            from mmu_cli.stages.submit import submit

            options = [
                str(self._source.absolute()),
                f"--run-dir={workspace.folder.absolute()}",
                *(f"--set={each}" for each in self._settings),
                *(f"--method={each}" for each in self._methods),
            ]
            return self._lines(submit(workspace, trials, options, dry_run))

    def _assess(self, workspace: Workspace) -> Conclusion:
        from mmu_cli.report.study_conclusion import study_conclusion
        from mmu_cli.stages.assess import assess
        from mmu_cli.workspace.reports import STUDY_REPORT
        from mmu_cli.workspace.results import require_convergence

        conclusion = study_conclusion(assess(workspace))
        self._console.show(conclusion, f"The report is {workspace.folder / STUDY_REPORT}")
        require_convergence(workspace)
        return conclusion

    def _with_rivals(self, rivals: Sequence[Any]) -> dict[str, Study]:
        """This study and the others, each by its file or, if its spec is a dict, by its name."""
        options: dict[str, Any] = {"methods": self._methods, "settings": self._settings}
        options |= {"jobs": self._jobs, "force": self._force, "console": self._console}
        studies = [self, *(it if isinstance(it, Study) else Study(it, **options) for it in rivals)]
        names = [
            str(it._source if isinstance(it._source, Path) else it._load().name) for it in studies
        ]
        if len(set(names)) < max(len(studies), 2):
            raise BadInput("compare two or more specs, each with a file or a `name` of its own")
        return dict(zip(names, studies, strict=True))

    def _lines(self, lines: Iterable[str]) -> list[str]:
        """Each is shown as it comes, since a later one may never."""
        shown = []
        for line in lines:
            self._console.show(line)
            shown.append(line)
        return shown

    def _load(self, more_settings: Sequence[str] = ()) -> Spec:
        from mmu_cli.spec.loading import load_spec

        return load_spec(self._source, [*self._settings, *more_settings])

    def _folder(self, spec: Spec) -> Path:
        from mmu_cli.workspace.ownership import default_folder

        path = self._source if isinstance(self._source, Path) else Path(spec.source.name)
        return self._run_dir or default_folder(spec, path)

    @contextmanager
    def _open(self, access: Access, more_settings: Sequence[str] = ()) -> Iterator[Workspace]:
        """The workspace of one command, which shows each of its warnings once."""
        from mmu_cli.execution.cores import available_cores
        from mmu_cli.problem.warnings import collected
        from mmu_cli.store.files import locked
        from mmu_cli.workspace.ownership import claim_if_new
        from mmu_cli.workspace.workspace import Workspace, chosen_methods

        console, shown = self._console, set()

        def show_warning(warning: StudyWarning) -> None:
            if warning not in shown:
                shown.add(warning)
                is_named = warning.message.startswith(f"{warning.method} ") or not warning.method
                console.warn(("" if is_named else f"{warning.method}: ") + warning.message)

        with ExitStack() as stack:
            raised = stack.enter_context(collected())
            stack.callback(lambda: list(map(show_warning, raised)))
            spec = self._load(more_settings)
            folder, methods = self._folder(spec), chosen_methods(spec, self._methods)
            if access != "read":
                from mmu_cli.compiled.threads import single_threaded_blas

                stack.enter_context(single_threaded_blas())
            if access in ("write", "share"):
                waiting = f"waiting for another mmu command to finish with {folder}"
                stack.enter_context(locked(folder, access == "share", lambda: console.say(waiting)))
                claim_if_new(folder, spec)
            jobs = self._jobs or available_cores()
            yield Workspace(
                spec.tracked_in(folder),
                folder,
                methods,
                jobs,
                self._force,
                console.say,
                show_warning,
                console.progress,
            )


def _as_texts(values: Mapping[str, Any]) -> list[str]:
    """Overrides as `--set` takes them. Paths become text, and numpy's arrays and numbers plain."""

    def plain(value: Any) -> object:
        if isinstance(value, Path):
            return str(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise BadInput(f"a {type(value).__name__} cannot be a setting; put it in a spec's dict")

    return [
        f"{key}={json.dumps(value, ensure_ascii=False, default=plain)}"
        for key, value in values.items()
    ]
