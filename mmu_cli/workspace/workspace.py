"""What a stage is given: the spec, its run directory, the options, and a way to speak."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.methods.options import Method
from mmu_cli.spec.faults import suggestion
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.store.hdf5 import Record, View
from mmu_cli.store.run_directory import Artifact, RunDirectory
from mmu_cli.workspace.artifacts import Artifacts
from mmu_cli.workspace.ownership import claim


@dataclass(frozen=True)
class Workspace:
    """`say` and `warn` take a line for the user; `--quiet` silences only the first.

    `progress` takes what is going on, and the share of it that is done.
    """

    spec: Spec
    folder: Path
    methods: tuple[AnyMethod, ...]
    jobs: int = 1
    force: bool = False
    say: Callable[[str], None] = lambda text: None
    warn: Callable[[str], None] = lambda text: None
    progress: Callable[[str, float], None] = lambda activity, share: None

    @cached_property
    def artifacts(self) -> Artifacts:
        return Artifacts(self.spec, self.methods)

    @property
    def built_in_methods(self) -> list[Method]:
        return [method for method in self.methods if isinstance(method, Method)]

    @property
    def left_out(self) -> set[str]:
        """The names of the methods that `--method` did not choose."""
        return {each.name for each in self.spec.methods} - {each.name for each in self.methods}

    @cached_property
    def directory(self) -> RunDirectory:
        return RunDirectory(self.folder)

    def is_current(self, artifact: Artifact) -> bool:
        return self.directory.state(artifact).word == "done"

    def is_due(self, artifact: Artifact) -> bool:
        """Whether to make the artifact now. Refuses, before any work is done, if it cannot be."""
        state = self.directory.state(artifact)
        if state.word == "unusable":
            raise BadInput(state.reason)
        if state.word == "done" and not self.force:
            self.say(f"{self.directory.path(artifact)} is up to date")
            return False
        for need in artifact.needs:
            self.directory.require(need)
        if state.word in ("stale", "damaged"):
            tell = self.warn if state.word == "damaged" else self.say
            tell(f"{self.directory.describe(artifact, state)}; making it again")
        return True

    def read(self, artifact: Artifact, kind: type[Record]) -> Record:
        return self.directory.read(artifact, kind)

    def write(
        self, artifact: Artifact, record: object, view: View | None = None, caveat: str = ""
    ) -> None:
        """`status` shows the caveat beside the artifact."""
        claim(self.folder, self.spec)
        self.directory.write(
            artifact, record, {"seed": str(self.spec.seed), "caveat": caveat}, view
        )
        self.say(f"wrote {self.directory.path(artifact)}")


def chosen_methods(spec: Spec, names: Sequence[str]) -> tuple[AnyMethod, ...]:
    """Those named by `--method`, or else all, in the spec's order."""
    known = [method.name for method in spec.methods]
    for name in names:
        if name not in known:
            raise BadInput(f"--method {name}: the spec has no such method{suggestion(name, known)}")
    return tuple(method for method in spec.methods if not names or method.name in names)
