"""The run directory's two reports: where each came from, and whether it is current."""

import platform
from collections.abc import Mapping, Sequence
from pathlib import Path

from mmu_cli import __version__
from mmu_cli.report.content import Provenance, figure_folder
from mmu_cli.spec.document import as_yaml
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import SIGNED_WITHIN, is_foreign, refuse_foreign
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact
from mmu_cli.workspace.workspace import Workspace

STUDY_REPORT, TRIALS_REPORT = "report.html", "trials.html"
LIBRARIES = ("numpy", "scipy", "numba")


def stamp(workspace: Workspace, shown: Sequence[Artifact]) -> str:
    """A hash of all that a report shows. The report carries it."""
    sources = [workspace.directory.sources(each) for each in shown]
    warnings = workspace.warnings_of(*(need for each in shown for need in each.needs))
    return fingerprint(__version__, workspace.spec.name, sources, warnings)


def is_truncated(report: Path) -> bool:
    """Whether a report of ours is there, but stops short of its end."""
    if not report.is_file() or is_foreign(report):
        return False
    with report.open("rb") as file:
        file.seek(max(0, report.stat().st_size - SIGNED_WITHIN))
        return not file.read().rstrip().endswith(b"</html>")


def report_is_current(workspace: Workspace, name: str, expected: str) -> bool:
    """Whether the report is whole, has its figures, and carries the `expected` stamp."""
    path = workspace.folder / name
    refuse_foreign(path)
    if (
        workspace.force
        or is_truncated(path)
        or not (path.exists() and figure_folder(path).exists())
    ):
        return False
    with path.open("rb") as file:
        return expected.encode() in file.read(SIGNED_WITHIN)


def provenance(
    workspace: Workspace, commands: Mapping[str, Sequence[str]], stamped: str
) -> Provenance:
    """`commands` are those that make the report, in order, each with the methods that it takes."""
    from importlib.metadata import version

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


def _command_line(spec: Spec, command: str, methods: Sequence[str]) -> list[str]:
    chosen = () if list(methods) == [each.name for each in spec.methods] else methods
    options = [word for name in chosen for word in ("--method", name)]
    return ["mmu", command, spec.source.name, *options]
