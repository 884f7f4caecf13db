"""From a command's options to the study that its stage works on."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from mmu_cli.cli.options import Common
from mmu_cli.cli.progress import Notes
from mmu_cli.compiled.threads import single_threaded_blas

if TYPE_CHECKING:
    from mmu_cli.workspace.workspace import Workspace


@contextmanager
def opened(common: Common, shared: bool = False) -> Iterator["Workspace"]:
    """For a command that writes: it waits its turn, which shards (`shared`) take together."""
    with opened_to_read(common) as workspace:
        from mmu_cli.store.lock import locked
        from mmu_cli.workspace.ownership import claim_if_new

        single_threaded_blas()
        waiting = f"waiting for another mmu command to finish with {workspace.folder}"
        with locked(workspace.folder, shared, on_wait=lambda: workspace.say(waiting)):
            claim_if_new(workspace.folder, workspace.spec)
            yield workspace


@contextmanager
def opened_to_read(common: Common) -> Iterator["Workspace"]:
    """For a command that changes nothing, and so works on a busy or read-only run directory."""
    single_threaded_blas("numpy")
    from mmu_cli.execution.cores import available_cores
    from mmu_cli.spec.loading import load_spec
    from mmu_cli.workspace.ownership import default_folder
    from mmu_cli.workspace.workspace import Workspace, chosen_methods

    spec = load_spec(common.spec, common.settings or ())
    folder = common.run_dir or default_folder(spec, common.spec)
    methods = chosen_methods(spec, common.method or ())
    jobs = common.jobs or available_cores()
    with closing(Notes(common.quiet)) as notes:
        yield Workspace(
            spec, folder, methods, jobs, common.force, notes.say, notes.warn, notes.progress
        )
    sys.stdout.flush()  # so that a full disk is this command's error
