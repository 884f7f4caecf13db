"""How often the 90% intervals of values and chances hold the truth, in trials of six universes."""

import argparse
from contextlib import suppress
from pathlib import Path

from mmu_cli import Study
from mmu_cli.errors import NotConverged

ROOT = Path(__file__).parents[1]


def normal(mean, sd):
    return {"distribution": "normal", "mean": mean, "sd": sd}


def asking(value, at, chance, where, over=None):
    return {
        "questions": {
            "value": {"value": value, "at": at},
            "chance": {"chance": chance, "at": where, "over": over or {}},
        }
    }


# What makes specimens differ, the spec, and what is set in it.
UNIVERSES = {
    "an input": (
        "universes/enzyme",
        asking(
            "rate / substrate",
            {"substrate": [1, 5, 15], "inhibitor": [1, 4]},
            "rate < 50",
            {"substrate": [3, 3.5, 4]},
            {"inhibitor": {"range": [0, 5]}},
        ),
    ),
    "two inputs": (
        "universes/falling_ball",
        asking(
            "height / time",
            {"height": [10, 30], "radius": [0.015, 0.04]},
            "time > 3.6",
            {},
            {"height": normal(20, 3), "radius": normal(0.03, 0.003)},
        ),
    ),
    "unstated noise": (
        "universes/simple_machine",
        asking("work", {"effort": [1, 2, 3]}, "work > 1.23", {"effort": [2, 2.03, 2.06]})
        | {"experiments.noise": {"sd": 0.03, "stated": "unknown"}, "experiments.replicates": 3},
    ),
    "an input, along a curve": (
        "features/curves",
        asking(
            "integral(time)",
            {"radius": [0.025, 0.05], "height": [5, 10, 15, 20]},
            "max(time) > 2.65",
            {"height": [5, 10, 15, 20]},
            {"radius": normal(0.04, 0.005)},
        ),
    ),
    "a hidden variable": (
        "features/curves",
        asking(
            "max(time)",
            {"radius": [0.025, 0.05]},
            "max(time) > 3.05",
            {"radius": [0.04, 0.042, 0.044]},
        )
        | {
            "reality": {"python": "ball_drop.py:quadratic_drag"},
            "experiments.hidden": {"drag": normal(0.45, 0.04)},
            "experiments.replicates": 4,
        },
    ),
    "new groups": (
        "features/linked_disagreeing",
        asking(
            "stretch", {"mass": [2], "batch": ["A", "next"]}, "stretch > 95", {"mass": [1.9, 2]}
        ),
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("universes", nargs="*", help=f"some of: {', '.join(UNIVERSES)}")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--method", default="gp")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/answers")
    options = parser.parse_args()
    method = {"preset": options.method, "ess": 100}  # enough for a 90% interval, and quick
    print("| universe | specimens differ by | values | chances |\n|---|---|---|---|")
    for name in options.universes or UNIVERSES:
        spec, settings = UNIVERSES[name]
        path, settings = ROOT / f"configs/{spec}.yaml", settings | {"methods": [method]}
        study = Study(path, options.runs / name, settings=settings, jobs=options.jobs)
        with suppress(NotConverged):  # such trials are scored with the rest
            study.trials(options.trials)
        rows = study.table("trials").query("quantity == 'answer' and metric == 'coverage90'")
        cells = (f"{row.value:.2f} ± {row.standard_error:.2f}" for row in rows.itertuples())
        print(f"| `{path.stem}` | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
