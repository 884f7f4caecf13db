"""`mmu status`."""

from mmu_cli.cli.options import Common
from mmu_cli.cli.printing import print_aligned
from mmu_cli.cli.session import opened_to_read


def status(common: Common) -> None:
    """Show what is done, missing or stale, and why, and how any Slurm jobs fare.

    Example: mmu status slab.yaml
    """
    with opened_to_read(common) as workspace:
        from mmu_cli.stages.job_status import job_lines
        from mmu_cli.stages.status import further_states, states

        print_aligned(
            [
                (artifact.command.split()[0], artifact.name, state.word, state.reason)
                for artifact, state in (*states(workspace), *further_states(workspace))
            ]
        )
        for line in job_lines(workspace):
            print(line)
