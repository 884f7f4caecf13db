"""Try every preset on every universe with `mmu trials`, and write docs/leaderboard.md."""

import argparse
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

import mmu_cli
from mmu_cli.errors import ModelFailed, NotConverged
from mmu_cli.methods.presets import PRESETS
from mmu_cli.report.wording import number, percent, percent_with_error
from mmu_cli.scoring.metrics import COVERAGE, CRPS, SCORED
from mmu_cli.scoring.trials import TrialResults, estimate, verdict
from mmu_cli.store import hdf5
from mmu_cli.store.fingerprint import fingerprint

ROOT = Path(__file__).parents[1]
PUBLISHED = ("gpmsa", "sepia", "bmars-filter")  # the presets that their sources fix
WITH_RESULTS = (0, ModelFailed.exit_code, NotConverged.exit_code)
MATHS = ("methods", "gp", "bmars", "sampling", "scoring", "designs", "universes")


@dataclass(frozen=True)
class Result:
    """One preset's predictions of reality in one universe. CRPS is NaN if every trial failed."""

    coverage: float
    coverage_error: float
    crps: float
    verdict: str
    trials: int
    failed: int
    unconverged: int


Board = Mapping[str, Mapping[str, Result]]  # by universe, and then by preset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("universes", nargs="*", type=Path, help="specs; by default, the collection")
    parser.add_argument("--trials", type=int, help="in each universe; by default, as its spec says")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/leaderboard.md")
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/leaderboard")
    options = parser.parse_args()
    code = fingerprint([Path(mmu_cli.__file__).with_name(each) for each in MATHS])[:8]
    specs = options.universes or sorted(ROOT.glob("configs/universes/*.yaml"))
    board = {
        each.stem: tried(each, options.runs / code / each.stem, options.trials) for each in specs
    }
    options.output.write_text(page(board), encoding="utf-8")
    print(*(f"{name}: {value}" for name, value in headline(board)), sep="\n")
    print(f"wrote {options.output}")


def tried(spec: Path, folder: Path, trials: int | None) -> dict[str, Result]:
    """Trials already in the folder are kept, which is why its name holds a hash of the code."""
    print(spec.stem, file=sys.stderr, flush=True)
    command = [sys.executable, "-m", "mmu_cli", "trials", str(spec), "--run-dir", str(folder)]
    command += ["--set", f"methods=[{', '.join(PRESETS)}]"]
    command += ["--set", f"trials.count={trials}"] if trials else []
    code = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    if code not in WITH_RESULTS:
        sys.exit(f"mmu trials {spec} exited with code {code}")
    return results(hdf5.read(folder / "trials.h5", TrialResults))


def results(trials: TrialResults) -> dict[str, Result]:
    """Over several outputs, coverage is their mean and CRPS their geometric mean."""
    [combination] = trials.combinations
    found = {}
    for preset, log in combination.by_method.items():
        reality = log.predictions[:, SCORED.index("reality")]
        found[preset] = Result(
            *map(float, estimate(reality[..., COVERAGE].mean(axis=1))),
            crps=float(np.exp(np.log(estimate(reality[..., CRPS])[0]).mean())),
            verdict=verdict(combination.space, log).finding.value,
            trials=len(log.trial),
            failed=len(log.failures),
            unconverged=int((~log.converged).sum()),
        )
    return found


def against(universe: Mapping[str, Result], rivals: Iterable[str]) -> float:
    """gp's CRPS over that of the best of its rivals."""
    return universe["gp"].crps / float(np.nanmin([universe[name].crps for name in rivals]))


def headline(board: Board) -> list[tuple[str, str]]:
    coverage = {name: each["gp"].coverage for name, each in board.items()}
    published = [against(each, PUBLISHED) for each in board.values()]
    others = {name: against(each, each.keys() - {"gp"}) for name, each in board.items()}
    lowest, worst = min(coverage, key=coverage.__getitem__), max(others, key=others.__getitem__)
    losses = [f"{name} ({ratio:.2f})" for name, ratio in others.items() if ratio > 1]
    return [
        ("coverage of its 90% intervals, over all universes", percent(fmean(coverage.values()), 1)),
        ("its lowest coverage", f"{percent(coverage[lowest], 1)} ({lowest})"),
        (
            f"its CRPS over the best of {', '.join(PUBLISHED)}: geometric mean over universes",
            f"{geometric_mean(published):.2f}",
        ),
        ("its CRPS over the best other preset's, at worst", f"{others[worst]:.2f} ({worst})"),
        ("universes in which another preset has a lower CRPS", ", ".join(losses) or "none"),
    ]


def page(board: Board) -> str:
    counts = sorted({each["gp"].trials for each in board.values()})
    summary = [[name, *(_cell(each, preset) for preset in PRESETS)] for name, each in board.items()]
    details = [
        [
            *(name, f"`{preset}`", result.verdict),
            percent_with_error(result.coverage, result.coverage_error),
            *(number(result.crps), str(result.failed), str(result.unconverged)),
        ]
        for name, each in board.items()
        for preset, result in each.items()
    ]
    headings = "universe", "preset", "verdict", "coverage", "CRPS", "failed", "not converged"
    return f"""# Leaderboard

```console
make leaderboard TRIALS={max(counts)}
```

That command writes this page. It runs `mmu trials` with every preset on every
[universe](universes.md), {" or ".join(map(str, counts))} trials of each, with no option tuned.
Figures are for predictions of noise-free reality at the test points. [Trials](trials.md) defines
the scores and the verdicts. `gp` was developed on these universes, so expect it to do worse on
others: [the methods](methods.md#how-well-it-does) has a check on fresh ones.

{_table(["`gp`", ""], headline(board))}

## By universe

Each cell has the preset's CRPS as a multiple of the lowest in its row, and the coverage of its 90%
intervals. The lowest CRPS is in bold.

{_table(["universe", *(f"`{preset}`" for preset in PRESETS)], summary)}

## In full

Coverage is given ± its standard error over trials, and CRPS in the output's units. The verdict also
takes in fresh measurements. Trials that did not converge are scored; those that failed cannot be.

{_table(headings, details)}
"""


def _cell(universe: Mapping[str, Result], preset: str) -> str:
    ratio = universe[preset].crps / np.nanmin([each.crps for each in universe.values()])
    text = f"{number(ratio)}, {percent(universe[preset].coverage)}"
    return f"**{text}**" if ratio == 1 else text


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


if __name__ == "__main__":
    main()
