"""The run directory's `trials/` folder, where finished work is kept under the hash of its sources.

Every file has a name of its own, so shards never write the same one, and need no lock.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mmu_cli.arrays import Floats
from mmu_cli.designs.coverage import require_coverage
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.experiments import Evidence
from mmu_cli.problem.streams import stream
from mmu_cli.problem.warnings import warn
from mmu_cli.scoring.trials import TrialLog, merged
from mmu_cli.spec.method_entries import presets_among
from mmu_cli.spec.study import Spec
from mmu_cli.store import hdf5
from mmu_cli.store.files import is_foreign
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.hdf5 import Record
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.calibrators import emulated_method, with_emulators
from mmu_cli.workflow.experiments import make_experiments
from mmu_cli.workflow.limits import check_plan
from mmu_cli.workflow.simulation import design_is_random, make_runs
from mmu_cli.workflow.trials import Case, Universe, WrittenUniverse
from mmu_cli.workspace.artifacts import Artifacts
from mmu_cli.workspace.results import runtime_of
from mmu_cli.workspace.revisions import version_of_trials
from mmu_cli.workspace.saved_rounds import adaptive_runs
from mmu_cli.workspace.saved_runs import all_runs
from mmu_cli.workspace.trial_plan import TrialPlan
from mmu_cli.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mmu_cli.methods.emulator import Emulator
    from mmu_cli.workflow.realities.plausible import PlausibleRealities

SECONDS_WORTH_KEEPING = 1.0  # what a single trial makes faster than this is not saved


@dataclass(frozen=True)
class TrialFolder:
    """The records that are saved under one key."""

    workspace: Workspace
    key: str

    @property
    def path(self) -> Path:
        """The folder itself."""
        return self.workspace.folder / "trials" / self.key

    def files(self) -> list[Path]:
        """The saved files, the oldest first."""
        return sorted(path for path in self.path.glob("*.h5") if not is_foreign(path))

    def read(self, kind: type[Record]) -> list[Record]:
        """The saved records. A damaged file is passed over, so that its work is done again."""
        records = []
        for path in self.files():
            try:
                records.append(hdf5.read(path, kind))
            except hdf5.Damaged as error:
                warn("damaged", f"{error}; its work counts as not done", stored=False)
        return records

    def add(self, record: object) -> None:
        """Save a record in a new file."""
        name = f"{time.time_ns()}-{secrets.token_hex(4)}.h5"
        hdf5.write(self.path / name, record, {"hash": self.key})


def scores_folder(workspace: Workspace, case: Case) -> TrialFolder:
    """Where this version of `mmu` keeps a case's scores. No other version's join them."""
    return TrialFolder(workspace, fingerprint(case.key, version_of_trials()))


def unfinished(
    workspace: Workspace, plan: TrialPlan, trials: Sequence[int]
) -> dict[int, list[Case]]:
    """The cases that each of these trials still needs. One that failed is tried again."""
    work = defaultdict(list)
    for case in plan.cases:
        logs = [] if workspace.force else scores_folder(workspace, case).read(TrialLog)
        done = {trial for log in logs for trial in log.trial[~log.failed].tolist()}
        for trial in trials:
            if trial not in done:
                work[trial].append(case)
    return dict(sorted(work.items()))


def gathered(workspace: Workspace, case: Case) -> TrialLog:
    """All of a case's saved trials. Its files become one, and go only once that is safe."""
    folder = scores_folder(workspace, case)
    files, log = folder.files(), merged(folder.read(TrialLog))
    if len(files) > 1:
        folder.add(log)
        for path in files:
            path.unlink(missing_ok=True)
    return log


def shares_runs(spec: Spec) -> bool:
    """Whether all trials have the study's own runs: those of a real problem always do."""
    return not (spec.reality and design_is_random(spec))


@dataclass(frozen=True)
class SavedSimulations:
    """Runs, emulators and drawn realities, each made once however many cases and trials share it.

    They are those of one trial or, with `trial` None, those of fixed designs, which all share.
    """

    workspace: Workspace
    trial: int | None = None
    made: dict[str, Any] = field(default_factory=dict)
    answers: dict[str, Floats] = field(default_factory=dict)

    def of_trial(self, trial: int) -> "SavedSimulations":
        """A store for one trial, which starts with all that trials share."""
        return SavedSimulations(
            replace(self.workspace, jobs=1), trial, dict(self.made), self.answers
        )

    def prepare(self, case: Case) -> None:
        """Make what no trial changes, before the workers start."""
        check_plan(case.spec, [case.method])
        if shares_runs(case.spec):
            self.runs(case)
            if emulated_method(case.method):
                self.emulator(case)
        if case.source:
            self.evidence(case)
            self.realities(case.source)

    def universe(self, case: Case) -> Universe:
        """This trial's reality: the spec's own, or one drawn from the measurements."""
        assert self.trial is not None
        if not case.source:
            return WrittenUniverse(case, self.trial, self.answers)
        return self.realities(case.source).universe(self.evidence(case), case.spec.seed, self.trial)

    def realities(self, source: Case) -> "PlausibleRealities":
        """The realities that could have given a case's real measurements."""
        from mmu_cli.workflow.realities.plausible import plausible_realities

        if (key := f"realities of {source.key}") not in self.made:
            [method], given = presets_among([source.method]), self.given(source)
            runtime = runtime_of(replace(self.workspace, spec=source.spec), method)
            self.made[key] = plausible_realities(source.spec, method, given, runtime)
        return self.made[key]

    def given(self, case: Case) -> Given:
        """A case's real measurements, with its runs and emulator."""
        evidence = self.evidence(case)
        self.prepare(replace(case, source=None))
        made = partial(self.runs, case), partial(self.emulator, case)
        return Given(case.spec.space, evidence.observations, evidence.test, *made)

    def evidence(self, case: Case) -> Evidence:
        """The experiments of a case's own study, and not of a trial."""
        if case.experiments_key not in self.made:
            self.made[case.experiments_key] = make_experiments(case.spec)[0]
        return self.made[case.experiments_key]

    def runs(self, case: Case, evidence: Evidence | None = None) -> Runs:
        """A case's runs. `evidence` guides an adaptive design.

        Those of a fixed or adaptive design, or of a program, are also saved as each ends.
        """
        silent = Workspace(case.spec, self.workspace.folder, ())

        def make() -> Runs:
            if case.spec.simulator.adaptive:
                return adaptive_runs(silent, evidence or self.evidence(case), self.trial)
            if self.trial is None:
                return all_runs(replace(self.workspace, spec=case.spec))
            if any(part.command for part in case.spec.simulator.parts.values()):
                return all_runs(silent, self.trial)
            return make_runs(case.spec, self.trial, self.workspace.jobs)

        return self._once(case.runs_key, Runs, make, lambda: Artifacts(case.spec, ()).simulations)

    def emulator(self, case: Case) -> "Emulator":
        """The emulator of a case's method, fitted to its runs."""
        from mmu_cli.methods import steps
        from mmu_cli.methods.emulator import Emulator

        [method] = with_emulators([case.method])

        def make() -> Emulator:
            require_coverage(case.spec.space, self.runs(case))
            rng = stream(case.spec.seed, "fit", *([] if self.trial is None else [self.trial]))
            runtime = Runtime(self.workspace.jobs)
            return steps.fit(method, case.spec.space, self.runs(case), rng, runtime)

        key = fingerprint(case.emulator_key, version_of_trials())
        return self._once(key, Emulator, make, partial(Artifacts(case.spec, ()).emulator, method))

    def _once(
        self,
        key: str,
        kind: type[Record],
        make: Callable[[], Record],
        artifact: Callable[[], Artifact],
    ) -> Record:
        """From memory, the study's own artifact or the `trials/` folder; or else made now."""
        if key not in self.made:
            if self.trial is None and self.workspace.is_current(artifact()):
                self.made[key] = self.workspace.read(artifact(), kind)
            else:
                self.made[key] = self._saved(key, kind, make)
        return self.made[key]

    def _saved(self, key: str, kind: type[Record], make: Callable[[], Record]) -> Record:
        folder = TrialFolder(self.workspace, key if self.trial is None else f"{key}/{self.trial}")
        if not self.workspace.force and (kept := folder.read(kind)):
            return kept[-1]
        start = time.monotonic()
        record = make()
        if self.trial is None or time.monotonic() - start > SECONDS_WORTH_KEEPING:
            folder.add(record)
        return record
