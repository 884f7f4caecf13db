"""The runs and emulators that trials use, each made once however many cases and trials share it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mmu_cli.methods import steps
from mmu_cli.methods.emulator import Emulator
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Runs
from mmu_cli.problem.streams import stream
from mmu_cli.stages.run_simulator import all_runs
from mmu_cli.stages.trials.plan import Case
from mmu_cli.stages.trials.shelf import Shelf
from mmu_cli.store.hdf5 import Record
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workflow.simulation import design_is_random, make_runs
from mmu_cli.workspace.artifacts import Artifacts
from mmu_cli.workspace.workspace import Workspace

SECONDS_WORTH_KEEPING = 1.0  # what a single trial makes faster than this is not saved


@dataclass(frozen=True)
class Materials:
    """Those of one trial or, with `trial` None, those of fixed designs, which all trials share."""

    workspace: Workspace
    trial: int | None = None
    made: dict[str, Any] = field(default_factory=dict)

    def of_trial(self, trial: int) -> "Materials":
        return Materials(replace(self.workspace, jobs=1), trial, dict(self.made))

    def prepare(self, case: Case) -> None:
        """Make what no trial changes, before the workers start."""
        if not design_is_random(case.spec):
            self.runs(case)
            if isinstance(case.method, Method):
                self.emulator(case, case.method)

    def runs(self, case: Case) -> Runs:
        """Those of a fixed design, or of a program, are also saved one by one as they end."""
        workspace = replace(self.workspace, spec=case.spec)
        make = partial(make_runs, case.spec, self.trial, workspace.jobs)
        if self.trial is None:
            make = partial(all_runs, workspace)
        elif any(part.command for part in case.spec.simulator.parts.values()):
            make = partial(
                all_runs, Workspace(case.spec, workspace.folder, ()), self.trial
            )  # in silence
        return self._once(case.runs_key, Runs, make, lambda: Artifacts(case.spec, ()).simulations)

    def emulator(self, case: Case, method: Method) -> Emulator:
        def make() -> Emulator:
            rng = stream(case.spec.seed, "fit", *([] if self.trial is None else [self.trial]))
            runtime = Runtime(self.workspace.jobs)
            return steps.fit(method, case.spec.space, self.runs(case), rng, runtime)

        artifact = partial(Artifacts(case.spec, ()).emulator, method)
        return self._once(case.emulator_key, Emulator, make, artifact)

    def _once(
        self,
        key: str,
        kind: type[Record],
        make: Callable[[], Record],
        artifact: Callable[[], Artifact],
    ) -> Record:
        """From memory, the study's own artifact or the shelf; or else made now."""
        if key not in self.made:
            if self.trial is None and self.workspace.is_current(artifact()):
                self.made[key] = self.workspace.read(artifact(), kind)
            else:
                self.made[key] = self._from_shelf(key, kind, make)
        return self.made[key]

    def _from_shelf(self, key: str, kind: type[Record], make: Callable[[], Record]) -> Record:
        shelf, place = Shelf(self.workspace), key if self.trial is None else f"{key}/{self.trial}"
        if not self.workspace.force and (kept := shelf.read(place, kind)):
            return kept[-1]
        start = time.monotonic()
        record = make()
        if self.trial is None or time.monotonic() - start > SECONDS_WORTH_KEEPING:
            shelf.add(place, record)
        return record
