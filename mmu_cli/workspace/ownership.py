"""Which run directory is a spec's, and the record of the spec that is kept there."""

import os
from pathlib import Path

from mmu_cli.errors import BadInput
from mmu_cli.spec.document import as_yaml
from mmu_cli.spec.loading import load_spec
from mmu_cli.spec.study import Spec
from mmu_cli.store.files import SIGNATURE, is_foreign, refuse_foreign, safe_name, write_file
from mmu_cli.store.fingerprint import fingerprint

RESOLVED, OWNER = "spec.yaml", ".owner"
HEADER = f"# {SIGNATURE}: the spec as it last wrote here, with any --set applied.\n"


def default_folder(spec: Spec, path: Path) -> Path:
    """The run directory of the spec at `path`: `runs/NAME`, or the one that it is the copy in.

    It is refused if another spec's results are there.
    """
    if path.name == RESOLVED and not is_foreign(path):
        return path.parent
    folder = Path("runs") / safe_name(spec.name)
    owner = _owner(folder)
    if owner and owner != spec.source.resolve() and _rivals(owner, spec):
        raise BadInput(
            f"{folder} holds the results of {os.path.relpath(owner)}, which has the same name; "
            f"give {path} another `name`, or choose a --run-dir"
        )
    return folder


def claim_if_new(folder: Path, spec: Spec) -> None:
    """Record the spec in its run directory, unless one is recorded there already.

    So a command that is refused, or has nothing to do, leaves the last one's record as it is.
    """
    refuse_foreign(folder / RESOLVED)
    if not (folder / RESOLVED).exists():
        claim(folder, spec)


def claim(folder: Path, spec: Spec) -> None:
    """Record the spec in its run directory. A file that would not change is not touched."""
    way_back = os.path.relpath(spec.source.resolve(), folder.resolve())
    texts = {RESOLVED: HEADER + as_yaml(spec.document.data), OWNER: f"{SIGNATURE}\n{way_back}"}
    for name, text in texts.items():
        path, content = folder / name, os.fsencode(text)
        if not path.is_file() or path.read_bytes() != content:
            write_file(path, content)


def _owner(folder: Path) -> Path | None:
    """The spec that last wrote to the folder, if it is still where it was."""
    if not (folder / OWNER).is_file():
        return None
    owner = folder / os.fsdecode((folder / OWNER).read_bytes()).partition("\n")[2]
    return owner.resolve() if owner.is_file() else None


def _rivals(owner: Path, spec: Spec) -> bool:
    """Whether the owner still goes by this name, and is not simply a copy of the same spec."""
    try:
        theirs = load_spec(owner)
    except BadInput:
        return True
    same_keys = len({fingerprint(dict(each) | {"source": None}) for each in (theirs, spec)}) == 1
    is_a_copy = same_keys and theirs.folder.samefile(spec.folder)
    return theirs.name == spec.name and not is_a_copy
