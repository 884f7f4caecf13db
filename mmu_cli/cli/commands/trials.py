"""`mmu trials`."""

from typing import Annotated

from typer import Option

from mmu_cli.cli.options import Common
from mmu_cli.cli.session import opened
from mmu_cli.errors import BadInput
from mmu_cli.execution.shards import Shard

Share = Option(metavar="I/N", help="Run only this share of the trials, and gather nothing.")
Pass = Option("--require-pass", help="Exit 6 if a method is found overconfident.")


def trials(
    common: Common,
    shard: Annotated[str | None, Share] = None,
    require_pass: Annotated[bool, Pass] = False,
) -> None:
    """Repeat the study with fresh data, and say whether each method's intervals can be trusted.

    It resumes, and a higher trials.count adds only the new trials. Exits 4 if a trial failed and
    5 if one did not converge, with the results written.

    Example: mmu trials machine.yaml --set trials.count=400 --require-pass
    """
    share = None if shard is None else Shard.parse(shard)
    if share and require_pass:
        raise BadInput("a shard gives no verdict; use --require-pass when gathering the shards")
    with opened(common, shared=bool(share)) as workspace:
        from mmu_cli.cli.answers import print_answer
        from mmu_cli.report.trials_answer import trials_answer
        from mmu_cli.stages.trials import stage

        if share:
            stage.run_shard(workspace, share)
            return
        results = stage.trials(workspace)
        print_answer(trials_answer(results))
        print(f"The report is {workspace.folder / stage.REPORT}")
        stage.require_success(results, require_pass)
