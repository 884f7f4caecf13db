"""`mmu run-simulator`."""

from typing import Annotated

from typer import Option

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened, opened_to_read
from mmu_cli.errors import BadInput
from mmu_cli.execution.shards import Shard


def run_simulator(
    common: Common,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Make only the I-th of N shares of the runs.")
    ] = None,
    only: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Make only the first N missing runs, and show them."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Run nothing; show the first run's command and files.")
    ] = False,
) -> None:
    """Run the simulator at its design's points, or read its table of runs.

    Each run is saved as it ends, and a rerun makes only those that are missing.

    Example: mmu run-simulator machine.yaml --only 1
    """
    if [shard is not None, only is not None, dry_run].count(True) > 1:
        raise BadInput("give only one of --shard, --only and --dry-run")
    share = None if shard is None else Shard.parse(shard)
    with opened_to_read(common) if dry_run else opened(common, shared=bool(share)) as workspace:
        from mmu_cli.stages import run_simulator as stage

        if share:
            stage.run_shard(workspace, share)
        elif dry_run or only:
            for line in stage.run_first(workspace, only) if only else stage.dry_run(workspace):
                print(line.encode(errors="replace").decode())
        else:
            stage.run_simulator(workspace)
