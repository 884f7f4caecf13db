"""Test a calibration method's error bars in a universe whose truth is known.

`Study` does in Python all that the command `mmu` does.
"""

from mmu_cli.api import Study
from mmu_cli.errors import (
    BadInput,
    ModelFailed,
    NotConverged,
    NotReady,
    Overconfident,
    ResultWarning,
    UserError,
)

__version__ = "2.0.0"
__all__ = [
    "BadInput",
    "ModelFailed",
    "NotConverged",
    "NotReady",
    "Overconfident",
    "ResultWarning",
    "Study",
    "UserError",
]
