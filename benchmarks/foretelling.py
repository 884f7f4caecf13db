"""How well the trials of a real problem foretell a method's true coverage. Writes a table of docs.

Each universe is measured once. Those measurements and its runs, as tables alone, are the real
problem, whose trials foretell each method's coverage. The universe's own trials, with the same
runs, give the true coverage.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mmu_cli import Study
from mmu_cli.errors import ModelFailed, NotConverged
from mmu_cli.report.wording import number, percent
from mmu_cli.scoring.metrics import CRPS
from mmu_cli.scoring.trials import TrialResults, pooled_coverage, recommended
from mmu_cli.spec.loading import load_spec
from mmu_cli.store import hdf5

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/verdict.md"
MARK = "<!-- From here on, `make foretelling` writes this page. -->\n"
UNIVERSES = ("configs/universes/*.yaml", "benchmarks/*/*.yaml")
QUICK = {"ess": 50, "draws": 200}  # short chains, which are enough for a mean coverage
METHODS = [
    {"name": "gp", "preset": "gp", **QUICK},
    {"name": "no-discrepancy", "preset": "gp", "discrepancy": "none", **QUICK},
    {"name": "sepia", "preset": "sepia", **QUICK},
    {"name": "bmars-filter", "preset": "bmars-filter", "draws": QUICK["draws"]},
]
FAILS, HOLDS, ALARM, NEAR_BEST = 0.70, 0.88, 0.80, 1.15


@dataclass(frozen=True)
class Result:
    """Of one universe, by method. `foretold` is empty if there was no verdict."""

    true: dict[str, float]
    crps: dict[str, float]
    foretold: dict[str, float]
    recommended: str | None
    families: list[str]
    trials: list[int]  # of the universe, and of the real problem

    @property
    def regret(self) -> float:
        """The true CRPS of the recommended method, over that of the best."""
        return self.crps.get(self.recommended or "", np.inf) / np.nanmin(list(self.crps.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("universes", nargs="*", type=Path, help="specs; by default, all")
    parser.add_argument("--trials", type=int, default=56, help="of each real problem")
    parser.add_argument("--true-trials", type=int, default=40, help="of each universe")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/foretelling")
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # the studies' doubts are in their reports
    specs = options.universes or [
        each for pattern in UNIVERSES for each in sorted(ROOT.glob(pattern))
    ]
    results = {}
    for spec in specs:
        results[spec.stem] = tried(spec, options.runs / spec.stem, options)
        print(spec.stem, json.dumps(asdict(results[spec.stem])), file=sys.stderr, flush=True)
    table = "\n".join(section(results))
    kept = options.page.read_text("utf-8").partition(MARK)[0] if options.page.exists() else ""
    options.page.write_text(f"{kept}{MARK}\n{table}\n", "utf-8")
    print(table)


def tried(path: Path, folder: Path, options: argparse.Namespace) -> Result:
    """Trials that are already in the folder are kept."""
    written = dict(load_spec(path).document.data)
    study = Study(written, run_dir=folder / "tables", jobs=options.jobs)
    study.generate_experiments()
    study.run_simulator()
    measured, runs = study.table("experiments"), study.table("simulations")
    written |= {"simulator": {"table": runs}, "methods": METHODS}
    universe = written | {"trials": written.get("trials", {}) | {"count": options.true_trials}}
    true = trials_of(universe, folder / "universe", options.jobs).combinations[0]
    real = as_real(written, measured, test_points(study, written))
    foretold = trials_of(
        real | {"trials": {"count": options.trials}}, folder / "real", options.jobs
    )
    drawn = foretold.combinations[0]
    logs = true.by_method.items()
    return Result(
        {name: float(np.nanmean(pooled_coverage(log))) for name, log in logs},
        {name: geometric_mean(np.nanmean(log.predictions[:, 0, :, CRPS], 0)) for name, log in logs},
        {name: float(np.nanmean(pooled_coverage(log))) for name, log in drawn.by_method.items()},
        recommended(drawn),
        [each.name for each in foretold.resemblance.kept],
        [options.true_trials, options.trials],
    )


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.log(values).mean()))


def test_points(study: Study, written: Mapping[str, Any]) -> Any:
    """The test settings, without the truth that they are listed with."""
    truth = study.table("truth")
    points = truth[truth["set"] == "test"].drop(columns=["set", *written["outputs"]])
    return points.drop(columns=list(written["experiments"].get("hidden", ()))).drop_duplicates()


def as_real(written: Mapping[str, Any], measured: Any, test: Any) -> dict[str, Any]:
    """The spec that the owner of these tables would write. They hold every stated sd."""
    parameters = {
        name: {key: value for key, value in each.items() if key != "truth"}
        for name, each in written["parameters"].items()
    }
    experiments = {"train": {"table": measured}, "test": {"table": test}}
    return {**written, "reality": None, "parameters": parameters, "experiments": experiments}


def trials_of(spec: Mapping[str, Any], folder: Path, jobs: int | None) -> TrialResults:
    with suppress(ModelFailed, NotConverged):
        Study(spec, run_dir=folder, jobs=jobs).trials()
    return hdf5.read(folder / "trials.h5", TrialResults)


def section(results: Mapping[str, Result]) -> Iterator[str]:
    """The table and its summary. A problem with no verdict counts as foretold wrongly."""
    true, foretold = np.array(
        [
            (each.true[name], each.foretold.get(name, np.nan))
            for each in results.values()
            for name in each.true
        ]
    ).T
    failing, holding = foretold[true < FAILS], foretold[true >= HOLDS]
    error = np.median(np.nan_to_num(np.abs(true - foretold), nan=1.0))
    regrets = np.array([each.regret for each in results.values()])
    counts = next(iter(results.values())).trials
    yield f"{len(results)} universes: {counts[0]} trials of each, {counts[1]} of its tables.\n"
    yield "| | found |\n|---|---|"
    yield (
        f"| pairs that truly cover under {FAILS:.0%}, and are foretold below {ALARM:.0%} "
        f"| {(failing < ALARM).sum()} of {len(failing)} |"
    )
    yield (
        f"| pairs that truly cover {HOLDS:.0%} or more, and are foretold below {ALARM:.0%} "
        f"| {(~(holding >= ALARM)).sum()} of {len(holding)} |"
    )
    yield f"| the median error in coverage | {error:.3f} |"
    yield (
        f"| universes whose recommended method has a CRPS within {NEAR_BEST - 1:.0%} of the best "
        f"| {(regrets <= NEAR_BEST).sum()} of {len(regrets)} |"
    )
    names = [each["name"] for each in METHODS]
    yield "\nEach cell has the true coverage, and then the one foretold.\n"
    headings = ["universe", *(f"`{name}`" for name in names), "recommended", "its CRPS / the best"]
    yield f"| {' | '.join(headings)} |"
    yield "|---" * (len(names) + 3) + "|"
    for universe, each in results.items():
        pairs = ((each.true[name], each.foretold.get(name, np.nan)) for name in names)
        cells = [universe, *(", ".join(map(percent, pair)) for pair in pairs)]
        cells += [each.recommended or "no verdict", number(each.regret)]
        yield f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
