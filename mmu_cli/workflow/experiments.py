"""A study's experiments: measurements of its manufactured reality, or real ones from its tables."""

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.spec.study import Spec


def make_experiments(spec: Spec, trial: int | None = None, jobs: int = 1) -> tuple[Evidence, Truth]:
    """What methods see, and what they are scored against.

    With no trial, the study's own experiments, in which no constant is varied.
    """
    from mmu_cli.execution.models import ModelSetup
    from mmu_cli.workflow.manufacture.from_spec import manufactured_experiments
    from mmu_cli.workflow.tables.measured import measured_experiments

    if spec.reality is None:
        return measured_experiments(spec, trial)
    with ModelSetup(spec, spec.reality).started(jobs) as reality:
        return manufactured_experiments(spec, reality, trial)
