"""What the stages that write a report share: where it came from, and whether it is current."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from mmu_cli import __version__
from mmu_cli.report.provenance import Provenance, figure_folder
from mmu_cli.spec.document import as_yaml
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import SIGNED_WITHIN, refuse_foreign
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workspace.workspace import Workspace

LIBRARIES = ("numpy", "scipy", "numba")


def stamp(workspace: Workspace, shown: Sequence[Artifact]) -> str:
    """A hash of all that a report shows. The report carries it."""
    return fingerprint(workspace.spec.name, [workspace.directory.sources(each) for each in shown])


def report_is_current(workspace: Workspace, name: str, expected: str) -> bool:
    path = workspace.folder / name
    refuse_foreign(path)
    if workspace.force or not (path.exists() and figure_folder(path).exists()):
        return False
    with path.open("rb") as file:
        return expected.encode() in file.read(SIGNED_WITHIN)


def provenance(
    workspace: Workspace, commands: Mapping[str, Sequence[AnyMethod]], stamped: str
) -> Provenance:
    """`commands` are those that make the report, in order, each with the methods that it takes."""
    spec = workspace.spec
    versions = {"mmu": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    written = {key: value for key, value in spec.document.data.items() if key != "source"}
    return Provenance(
        spec.name,
        [_command_line(spec, *each) for each in commands.items()],
        as_yaml(written),
        versions,
        tuple(method.name for method in spec.methods),
        stamped,
    )


def _command_line(spec: Spec, command: str, methods: Sequence[AnyMethod]) -> list[str]:
    chosen = () if tuple(methods) == spec.methods else methods
    options = [word for each in chosen for word in ("--method", each.name)]
    return ["mmu", command, spec.source.name, *options]
