"""What a stage is given: the spec, its run directory, the options, and a way to speak."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from mmu_cli.errors import BadInput
from mmu_cli.methods.options import Method
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.warnings import StudyWarning, collected
from mmu_cli.spec.faults import suggestion
from mmu_cli.spec.method_entries import AnyMethod, presets_among
from mmu_cli.spec.study import Spec
from mmu_cli.store.hdf5 import Record, View
from mmu_cli.store.run_directory import Artifact, RunDirectory
from mmu_cli.workflow.calibrators import with_emulators
from mmu_cli.workspace.artifacts import Artifacts
from mmu_cli.workspace.ownership import claim


class Write(Protocol):
    """Stores the artifact that is being made."""

    def __call__(self, record: object, view: View | None = None, caveat: str = "") -> None:
        """Store the record. `status` shows the caveat beside it."""


@dataclass(frozen=True)
class Workspace:
    """One command's spec, run directory, chosen methods and options.

    `say` takes a note for the user, and `progress` what is going on and the share that is done.
    `show_warning` may be given the same warning many times, and shows it once.
    """

    spec: Spec
    folder: Path
    methods: tuple[AnyMethod, ...]
    jobs: int = 1
    force: bool = False
    say: Callable[[str], None] = lambda text: None
    show_warning: Callable[[StudyWarning], None] = lambda warning: None
    progress: Callable[[str, float], None] = lambda activity, share: None
    reads_outdated: bool = False

    @cached_property
    def artifacts(self) -> Artifacts:
        """The study's artifacts, for the chosen methods."""
        return Artifacts(self.spec, self.methods)

    @cached_property
    def directory(self) -> RunDirectory:
        """The run directory, which knows the state of each artifact."""
        return RunDirectory(self.folder, ("done", "outdated") if self.reads_outdated else ("done",))

    @property
    def emulated_methods(self) -> list[Method]:
        """The chosen methods for which an emulator is fitted."""
        return with_emulators(self.methods)

    @property
    def left_out(self) -> set[str]:
        """The names of the methods that `--method` did not choose."""
        return {each.name for each in self.spec.methods} - {each.name for each in self.methods}

    def runtime(self, method: AnyMethod) -> Runtime:
        """The command's cores and progress, for one method's work, which is said to start."""
        from mmu_cli.compiled import cache as machine_code

        def progress(activity: str, share: float) -> None:
            self.progress(f"{method.name}: {activity}", share)

        if presets_among([method]) and machine_code.is_empty():
            self.say("compiling the samplers, which takes about half a minute the first time")
        progress("starting", 0.0)
        return Runtime(self.jobs, progress)

    def is_current(self, artifact: Artifact) -> bool:
        """Whether the artifact is there and up to date."""
        return self.directory.state(artifact).word == "done"

    def is_readable(self, artifact: Artifact) -> bool:
        """Whether the artifact is current or, for a command that reads those, outdated."""
        return self.directory.state(artifact).word in self.directory.readable

    def is_due(self, artifact: Artifact) -> bool:
        """Whether to make the artifact now. Refuses, before any work is done, if it cannot be."""
        state = self.directory.state(artifact)
        if state.word == "unusable":
            raise BadInput(state.reason)
        if state.word == "done" and not self.force:
            self.say(f"{self.directory.path(artifact)} is up to date")
            self._show_warnings(artifact)
            return False
        for need in artifact.needs:
            self.directory.require(need)
        again = f"{self.directory.describe(artifact, state)}; making it again"
        if state.word == "damaged":
            self.show_warning(StudyWarning("damaged", again, stored=False))
        elif state.word in ("stale", "outdated"):
            self.say(again)
        return True

    def due(self, artifact: Callable[[AnyMethod], Artifact]) -> list[AnyMethod]:
        """The methods whose artifact is due. All are checked before any work is done."""
        return [method for method in self.methods if self.is_due(artifact(method))]

    @contextmanager
    def making(self, artifact: Artifact) -> Iterator[Write]:
        """Gives the function that stores the artifact, with the warnings raised in the block."""

        def write(record: object, view: View | None = None, caveat: str = "") -> None:
            claim(self.folder, self.spec)
            attributes = {"seed": str(self.spec.seed), "caveat": caveat}
            stored = [each for each in warnings if each.stored]
            self.directory.write(artifact, record, attributes, view, stored)
            self.say(f"wrote {self.directory.path(artifact)}")

        with collected() as warnings:
            try:
                yield write
            finally:
                for each in warnings:
                    self.show_warning(replace(each, method=artifact.method if each.stored else ""))

    def read(self, artifact: Artifact, kind: type[Record]) -> Record:
        """The artifact's record, if it is current. Its warnings are shown."""
        record = self.directory.read(artifact, kind)
        self._show_warnings(artifact)
        return record

    def read_and_keep(self, artifact: Artifact, kind: type[Record]) -> Record:
        """As `read`, for a record that is slow to read and that several stages use. One is kept."""
        self.directory.require(artifact)
        if (version := self.directory.version(artifact)) not in self._kept:
            self._kept.clear()
            self._kept[version] = self.read(artifact, kind)
        return self._kept[version]

    @cached_property
    def _kept(self) -> dict[object, Any]:
        return {}

    def read_if_current(self, artifact: Artifact, kind: type[Record]) -> Record | None:
        """The artifact's record, or None if it is not current."""
        return self.read(artifact, kind) if self.is_current(artifact) else None

    def read_each(
        self,
        artifact: Callable[[Any], Artifact],
        kind: type[Record],
        methods: Sequence[AnyMethod] | None = None,
    ) -> Iterator[tuple[str, Record]]:
        """Each method's name and record. All are checked before the first is read."""
        artifacts = list(map(artifact, self.methods if methods is None else methods))
        for each in artifacts:
            self.directory.require(each)
        return ((each.method, self.read(each, kind)) for each in artifacts)

    def warnings_of(self, *artifacts: Artifact) -> list[StudyWarning]:
        """The warnings of readable artifacts and of all that they were made from, once each."""
        found = []
        for artifact in _with_their_needs(artifacts).values():
            found += self.directory.warnings(artifact)
            if self.reads_outdated and (version := self.directory.older_maker(artifact)):
                message = (
                    f"these results were made by mmu {version}, and this version computes them "
                    "differently; run the study again to bring them up to date"
                )
                found.append(StudyWarning("outdated", message, artifact.method))
        return list(dict.fromkeys(found))

    def _show_warnings(self, artifact: Artifact) -> None:
        for warning in self.warnings_of(artifact):
            self.show_warning(warning)


def _with_their_needs(artifacts: Sequence[Artifact]) -> dict[str, Artifact]:
    """By name, each after those that it was made from."""
    found: dict[str, Artifact] = {}
    for artifact in artifacts:
        found |= _with_their_needs(artifact.needs) | {artifact.name: artifact}
    return found


def chosen_methods(spec: Spec, names: Sequence[str]) -> tuple[AnyMethod, ...]:
    """Those named by `--method`, or else all, in the spec's order."""
    known = [method.name for method in spec.methods]
    for name in names:
        if name not in known:
            raise BadInput(f"--method {name}: the spec has no such method{suggestion(name, known)}")
    return tuple(method for method in spec.methods if not names or method.name in names)
