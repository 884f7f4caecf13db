"""Score methods on every universe and on real data, and write docs/leaderboard.md.

Each score is kept in a file of its own, and the page shows all that are kept. So after a change to
one method, `--methods gp` renews its column and leaves the others.
"""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

from mmu_cli import Study
from mmu_cli.errors import ModelFailed, NotConverged
from mmu_cli.methods.presets import PRESETS
from mmu_cli.report.wording import number, percent
from mmu_cli.scoring.assessment import CrossValidation
from mmu_cli.scoring.metrics import COVERAGE, CRPS, SCORED
from mmu_cli.scoring.trials import TrialResults, verdict
from mmu_cli.store import hdf5

ROOT = Path(__file__).parents[1]
COLLECTION = ROOT / "configs/universes", ROOT / "benchmarks/development"
HELD_OUT = ROOT / "benchmarks/held_out"
ROBUST_CALIBRATION = "RobustCalibration"
RIVALS = ("sepia", ROBUST_CALIBRATION)
# A rough universe's name ends with its kind. The first two are an ordinary one with spoilt data.
SPOILT = ("blunders", "understated")
ROUGH = (*SPOILT, "beyond", "bounded", "curves")


@dataclass(frozen=True)
class Result:
    """One method's scores on one problem, for each trial; NaN where a trial failed.

    Over several outputs, coverage is their mean and CRPS their geometric mean.
    """

    coverage: list[float]
    crps: list[float]
    verdict: str
    unconverged: int

    def relative_to(self, other: "Result") -> float:
        """The ratio of mean CRPS, over the trials that both have, and so on the same data."""
        pairs = np.array(list(zip(self.crps, other.crps, strict=False)))
        ours, theirs = pairs[~np.isnan(pairs).any(axis=1)].sum(axis=0)
        return float(ours / theirs) if theirs else np.nan


Board = Mapping[str, Mapping[str, Result]]  # by problem, and then by method


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="score just the problems whose names hold these")
    parser.add_argument("--methods", nargs="*", default=[*PRESETS, ROBUST_CALIBRATION])
    parser.add_argument("--trials", type=int, default=40, help="in each universe")
    parser.add_argument("--real", type=Path, help="a folder of specs of real measurements")
    parser.add_argument("--rscript", default="Rscript", help="of an R that has RobustCalibration")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--scores", type=Path, default=ROOT / "runs/leaderboard")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/leaderboard.md")
    options = parser.parse_args()
    folders = {"collection": COLLECTION, "held_out": [HELD_OUT], "real": [options.real]}
    if not options.real:
        print("No real data: name a folder of specs with --real.", file=sys.stderr)
    methods = method_entries(options.methods, options.rscript)
    for group, own in folders.items():
        for spec in sorted(spec for folder in own if folder for spec in folder.glob("*.yaml")):
            if not options.only or any(word in f"{group}/{spec.stem}" for word in options.only):
                trials = None if group == "real" else options.trials
                for name, result in scored(spec, methods, trials, options.jobs).items():
                    save(result, options.scores / group / spec.stem / f"{name}.json")
    text = page(*(load(options.scores / group) for group in folders))
    options.output.write_text(text, encoding="utf-8")
    print(f"wrote {options.output}")


def method_entries(names: Sequence[str], rscript: str) -> dict[str, object]:
    """Each method as a spec would give it. RobustCalibration is left out unless it is installed."""
    entries: dict[str, object] = {name: name for name in names if name in PRESETS}
    if ROBUST_CALIBRATION not in names:
        return entries
    probe = [rscript, "-e", "library(RobustCalibration); library(jsonlite)"]
    if not shutil.which(rscript) or subprocess.run(probe, capture_output=True).returncode:
        print(f"No RobustCalibration: {rscript} lacks it; see --rscript.", file=sys.stderr)
        return entries
    program = shlex.join([rscript, str(ROOT / "configs/own/robust_calibration.R")])
    return entries | {
        ROBUST_CALIBRATION: {
            "name": ROBUST_CALIBRATION,
            "command": program + " {experiments} {simulations} {test} {params} {results}",
            "options": {"steps": 5000, "nugget": False},
        }
    }


def scored(
    spec: Path, methods: Mapping[str, object], trials: int | None, jobs: int = 1
) -> dict[str, Result]:
    """By trials against reality or, with `trials` None, by leaving out measurements."""
    names = [n for n in methods if n != ROBUST_CALIBRATION or kind_of(spec.stem) != "curves"]
    if not names:
        return {}
    print(spec.stem, file=sys.stderr, flush=True)
    settings: dict[str, object] = {"methods": [methods[name] for name in names]}
    settings |= {"trials.count": trials} if trials else {}
    with tempfile.TemporaryDirectory() as folder:
        study = Study(spec, folder, settings=settings, jobs=jobs)
        # The scores are stored all the same, with what failed or did not converge counted in them.
        for step in [study.trials] if trials else [study.run, study.cross_validate]:
            with suppress(ModelFailed, NotConverged):
                step()
        if trials:
            return _of_trials(hdf5.read(Path(folder, "trials.h5"), TrialResults))
        paths = {name: Path(folder, name, "cross_validation.h5") for name in names}
        return {name: _left_out(hdf5.read(paths[name], CrossValidation)) for name in names}


def _of_trials(trials: TrialResults) -> dict[str, Result]:
    [combination] = trials.combinations
    return {
        name: _result(
            log.predictions[:, SCORED.index("reality")],
            verdict(combination.space, log).finding.value,
            int((~log.converged).sum()),
        )
        for name, log in combination.by_method.items()
    }


def _left_out(validation: CrossValidation) -> Result:
    scores = validation.card.predictions[None, SCORED.index("measurement")]
    return _result(scores, "", int(not validation.converged))


def _result(scores: np.ndarray, finding: str, unconverged: int) -> Result:
    """From scores (trial, output, metric)."""
    coverage, crps = scores[..., COVERAGE].mean(axis=1), np.log(scores[..., CRPS]).mean(axis=1)
    return Result(coverage.tolist(), np.exp(crps).tolist(), finding, unconverged)


def save(result: Result, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(asdict(result)))


def load(folder: Path) -> Board:
    """The problems on which `gp` has been scored."""
    return {
        path.parent.name: {
            each.stem: Result(**json.loads(each.read_text())) for each in path.parent.glob("*.json")
        }
        for path in sorted(folder.glob("*/gp.json"))
    }


def kind_of(universe: str) -> str:
    ending = universe.rpartition("_")[2]
    return ending if ending in ROUGH else "ordinary"


def against_rivals(results: Mapping[str, Result]) -> float:
    """gp's CRPS over that of the better of `RIVALS`; NaN if neither was scored."""
    ratios = [results["gp"].relative_to(results[name]) for name in RIVALS if name in results]
    return float(np.fmax.reduce([np.nan, *ratios]))


def headline(board: Board) -> dict[str, str]:
    """The figures that sum up `gp` on a set of universes."""
    coverage = {name: np.nanmean(each["gp"].coverage) for name, each in board.items()}
    ratios = {name: against_rivals(each) for name, each in board.items()}
    ratios = {name: ratio for name, ratio in ratios.items() if np.isfinite(ratio)}

    def extreme(choose: Callable, values: Mapping[str, float], written: Callable) -> str:
        name = choose(values, key=values.get, default=None)
        return f"{written(values[name])} ({name})" if name else "–"

    def mean_ratio(values: Sequence[float]) -> str:
        return f"{geometric_mean(values):.2f}" if values else "–"

    def over_rivals(*kinds: str) -> str:
        return mean_ratio([ratio for name, ratio in ratios.items() if kind_of(name) in kinds])

    def cost_of(kind: str) -> str:
        pairs = [(name, name.removesuffix(f"_{kind}")) for name in board if kind_of(name) == kind]
        costs = {a: board[a]["gp"].relative_to(board[b]["gp"]) for a, b in pairs if b in board}
        worst = f"; at worst {extreme(max, costs, '{:.2f}'.format)}" * bool(costs)
        return mean_ratio(list(costs.values())) + worst

    return {
        "coverage of its 90% intervals": percent(fmean(coverage.values() or [np.nan])),
        "its lowest coverage": extreme(min, coverage, percent),
        "CRPS over the better rival's, on ordinary universes": over_rivals("ordinary"),
        "the same on rough universes": over_rivals(*ROUGH),
        "the same at worst": extreme(max, ratios, "{:.2f}".format),
        "CRPS with blunders, over that without": cost_of("blunders"),
        "CRPS with an understated sd, over that with the true one": cost_of("understated"),
    }


def page(collection: Board, held_out: Board, real: Board) -> str:
    boards = {"held out": held_out, "the collection": collection}
    figures = {title: headline(board) for title, board in boards.items() if board}
    summary = [[name, *(each[name] for each in figures.values())] for name in headline({})]
    return f"""# Leaderboard

```console
make leaderboard TRIALS=80 ONLY="held_out real" METHODS=gp REAL=folder-of-specs
```

That command scores `gp`, keeps the columns that earlier commands scored, and writes this page.
Without `ONLY` and `METHODS` it runs `mmu trials` with every method on every
[universe](universes.md), which takes hours. No option is tuned. [Trials](trials.md) defines the
scores. The rivals are `sepia` and the S-GaSP of R's [RobustCalibration](own-methods.md), which is
left out on curves, and if the R named by `RSCRIPT` lacks it. Ratios are geometric means over
universes.

{_table(["`gp`", *figures], summary)}

In the tables below, a cell has a method's CRPS as a multiple of `gp`'s on the same trials; the
coverage of its 90% intervals; and in brackets, the number of trials. Scores are of noise-free
reality at the test points. A verdict also judges new measurements, so it can differ from what that
coverage suggests. From a dozen trials or fewer, few verdicts are decided.

## Held-out universes

No method was tuned on these.

{_scores(held_out)}

## The collection

`gp` was developed on these. They include those of `benchmarks/development/`, where
`fish_twin_beyond` was [built to beat it](methods.md#twin-universes).

{_scores(collection)}

## Real data

Each measured setting is left out in turn by `mmu cross-validate`, and its measurements are scored.
Other people's data are not shipped: `REAL` names a folder of specs, with their tables.

{_scores(real)}
"""


def _scores(board: Board) -> str:
    if not board:
        return "These were not scored when the page was written."
    methods = [
        m for m in (*PRESETS, ROBUST_CALIBRATION) if any(m in each for each in board.values())
    ]
    rows = [
        [name, number(np.nanmean(each["gp"].crps)), *(_cell(each, method) for method in methods)]
        for name, each in board.items()
    ]
    return _table(["", "`gp`'s CRPS", *(f"`{method}`" for method in methods)], rows)


def _cell(results: Mapping[str, Result], method: str) -> str:
    if not (result := results.get(method)):
        return "–"
    trials = len(result.crps) if result.verdict else 0  # real data have neither
    counts = {"failed": np.isnan(result.crps).sum(), "not converged": result.unconverged}
    notes = [f"{count} {what}" for what, count in counts.items() if count]
    notes += [result.verdict] * (result.verdict not in ("", "undecided"))
    text = f"{number(result.relative_to(results['gp']))}, {percent(np.nanmean(result.coverage))}"
    return ", ".join([text + f" ({trials})" * bool(trials), *notes])


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


if __name__ == "__main__":
    main()
