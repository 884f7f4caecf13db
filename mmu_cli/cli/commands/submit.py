"""`mmu submit`."""

import json
from dataclasses import replace
from typing import Annotated

from typer import Option

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened_to_read


def submit(
    common: Common,
    trials: Annotated[bool, Option("--trials", help="Submit the trials, not the study.")] = False,
    shards: Annotated[int | None, Option(metavar="N", help="Tasks to share the work.")] = None,
    time: Annotated[str | None, Option(metavar="H:M:S", help="Each task's time limit.")] = None,
    memory: Annotated[str | None, Option(metavar="SIZE", help="Each task's, such as 4G.")] = None,
    partition: Annotated[str | None, Option(metavar="NAME", help="The queue.")] = None,
    account: Annotated[str | None, Option(metavar="NAME", help="The account to charge.")] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Submit nothing, and print the scripts.")
    ] = False,
) -> None:
    """Hand what is missing of the study, or of its trials, to Slurm.

    Options override the spec's `cluster` section, and --jobs sets each task's cores. `mmu status`
    shows how the jobs fare.

    Example: mmu submit machine.yaml --trials --shards 20 --time 1:00:00
    """
    resources = {
        "shards": shards,
        "cores": common.jobs,
        "time": time,
        "memory": memory,
        "partition": partition,
        "account": account,
    }
    given = [
        f"cluster.{key}={json.dumps(it, ensure_ascii=False)}"
        for key, it in resources.items()
        if it is not None
    ]
    with opened_to_read(replace(common, settings=[*(common.settings or ()), *given])) as workspace:
        from mmu_cli.stages import submit as stage

        options = [
            str(common.spec.absolute()),
            f"--run-dir={workspace.folder.absolute()}",
            *(f"--set={each}" for each in common.settings or ()),
            *(f"--method={each}" for each in common.method or ()),
        ]
        for line in stage.submit(workspace, trials, options, dry_run):
            print(line, flush=True)
