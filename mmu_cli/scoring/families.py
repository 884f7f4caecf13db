"""What the trials of a real problem rest on: the families of model error, and real evidence."""

from dataclasses import dataclass
from typing import Annotated

from mmu_cli.arrays import Floats
from mmu_cli.problem.space import Variable


@dataclass(frozen=True)
class FamilyFit:
    """How well one family explains the real measurements. `number` is how trials name it.

    `evidence` is its log Bayes factor against the best family, and `p_value` says how often a
    trial's residuals are as large or as patterned as the real ones. It is `kept` if it `resembles`
    the measurements by that test, and is not far less likely than the best.
    """

    number: int
    name: str
    words: str
    evidence: float
    p_value: float
    resembles: bool
    kept: bool


@dataclass(frozen=True)
class Overlay:
    """One output's measurements and some realities, each less the simulator at its best fit.

    They lie along `axis` or, with none, are numbered in rising order of the realities.
    """

    output: int
    axis: Variable | None
    measured_at: Annotated[Floats, "measurement"]
    measured: Annotated[Floats, "measurement"]
    at: Annotated[Floats, "site"]
    realities: Annotated[Floats, "family", "reality", "site"]


@dataclass(frozen=True)
class Resemblance:
    """Every family that was tried, and the number of measurements that were taken for blunders."""

    families: tuple[FamilyFit, ...]
    overlays: tuple[Overlay, ...]
    blunders: int

    @property
    def kept(self) -> list[FamilyFit]:
        """The families that trials draw realities from."""
        return [each for each in self.families if each.kept]


@dataclass(frozen=True)
class EdgeScore:
    """One method's predictions of the measurements left out: how many its 90% intervals held."""

    method: str
    held: int
    count: int
    crps: tuple[float, ...]  # of each output


@dataclass(frozen=True)
class EdgeTest:
    """Real measurements from `start` on, left out at the edge that predictions go furthest past."""

    axis: Variable
    upwards: bool
    start: float
    scores: tuple[EdgeScore, ...]
