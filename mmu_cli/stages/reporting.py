"""What the stages that write a report share: where it came from, and whether it is current."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

from mmu_cli import __version__
from mmu_cli.report.provenance import Provenance, figure_folder
from mmu_cli.spec.document import as_yaml
from mmu_cli.stages.study import Study
from mmu_cli.store.files import SIGNED_WITHIN, refuse_foreign
from mmu_cli.store.fingerprint import fingerprint
from mmu_cli.store.run_directory import Artifact

LIBRARIES = ("numpy", "scipy", "numba")


def stamp(study: Study, shown: Sequence[Artifact]) -> str:
    """A hash of all that a report shows. The report carries it."""
    return fingerprint(study.spec.name, [study.directory.sources(each) for each in shown])


def report_is_current(study: Study, name: str, expected: str) -> bool:
    path = study.folder / name
    refuse_foreign(path)
    if study.force or not (path.exists() and figure_folder(path).exists()):
        return False
    with path.open("rb") as file:
        return expected.encode() in file.read(SIGNED_WITHIN)


def provenance(study: Study, command: str, stamped: str) -> Provenance:
    spec = study.spec
    versions = {"mmu": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    written = {key: value for key, value in spec.document.data.items() if key != "source"}
    chosen = [] if study.methods == spec.methods else [each.name for each in study.methods]
    options = [word for name in chosen for word in ("--method", name)]
    return Provenance(
        spec.name,
        ["mmu", command, spec.source.name, *options],
        as_yaml(written),
        versions,
        tuple(method.name for method in spec.methods),
        stamped,
    )
