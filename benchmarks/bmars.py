"""BMARS against pyBASS: CPU time an iteration, and the error on points that neither has seen.

    python benchmarks/bmars.py --peers PYTHON

Ours is the whole of `mmu fit-bmars`, with its start-up and its held-out check, divided by the
iterations of the pooled chains alone. pyBASS's is its fit, with its defaults, after its imports.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from mmu_cli.methods.emulator import Emulator
from mmu_cli.store import hdf5
from mmu_cli.universes.models.slab_diffusion import slab_diffusion

ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
FRESH_POINTS = 2000


def friedman(x):
    wave = 10 * np.sin(np.pi * x[:, 0] * x[:, 1])
    return wave + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]


def slab(x):
    scaled = [1, 0.133, 0.004] + x * [31, 0.4, 0.012]
    return np.array([slab_diffusion(*row)["reflected"] for row in scaled])


PROBLEMS = [  # the function, its variables, the rows and their noise
    (slab, 3, 150, 0.0),
    (friedman, 10, 150, 1.0),
    (friedman, 10, 500, 1.0),
    (friedman, 10, 500, 0.0),
    (friedman, 10, 5000, 1.0),
]


def write_study(folder, points, values, emulator):
    names = [f"v{column:02}" for column in range(points.shape[1])]
    table = np.column_stack([points, values])
    np.savetxt(
        folder / "runs.csv", table, delimiter=",", header=",".join([*names, "y"]), comments=""
    )
    (folder / "measured.csv").write_text(f"y\n{values[0]}\n")
    spec = {
        "parameters": {name: {"range": [0, 1]} for name in names},
        "outputs": ["y"],
        "experiments": {"train": {"table": "measured.csv"}},
        "simulator": {"table": "runs.csv"},
        "methods": [{"preset": "bmars-filter", "emulator": emulator}],
    }
    (folder / "study.yaml").write_text(json.dumps(spec))


def cpu_seconds(folder, *arguments):
    """Of one `mmu` command."""
    command = [sys.executable, "-m", "mmu_cli", *arguments, "study.yaml", "--quiet", "--jobs", "1"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, cwd=folder, env=ONE_THREAD, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def ours(folder, points, values, fresh, chains, iterations):
    """Seconds an iteration, and the predictions."""
    write_study(folder, points, values, {"chains": chains, "iterations": iterations})
    cpu_seconds(folder, "run-simulator")
    seconds = cpu_seconds(folder, "fit-bmars")
    emulator = hdf5.read(folder / "runs/study/bmars-filter/emulator.h5", Emulator)
    return seconds / (chains * iterations), emulator.parts[0].predict(fresh)[0][:, 0]


def theirs(folder, points, values, fresh, python):
    np.savez(folder / "problem.npz", points=points, values=values, fresh=fresh)
    script = Path(__file__).with_name("bmars_peer.py")
    files = [folder / "problem.npz", folder / "answer.npz"]
    subprocess.run([python, script, *files], env=ONE_THREAD, check=True, stdout=subprocess.DEVNULL)
    with np.load(files[1]) as answer:
        return float(answer["seconds"]), answer["mean"]


def compare(folder, problem, options):
    """A row of the table for each length of our chains."""
    function, variables, rows, noise = problem
    rng = np.random.default_rng(options.seed)
    points, fresh = rng.random((rows, variables)), rng.random((FRESH_POINTS, variables))
    data = points, function(points) + noise * rng.standard_normal(rows), fresh
    peer = theirs(folder, *data, options.peers) if options.peers else None

    def figures(seconds, mean):
        return [f"{1e6 * seconds:.3g}", f"{np.sqrt(np.mean((mean - function(fresh)) ** 2)):.2g}"]

    for iterations in options.iterations:
        own = ours(folder, *data, options.chains, iterations)
        against = [*figures(*peer), f"{peer[0] / own[0]:.0f}x"] if peer else [""] * 3
        name = f"{function.__name__}, noise {noise:g}"
        yield [name, f"{rows:,}", f"{options.chains} × {iterations:,}", *figures(*own), *against]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that imports pyBASS")
    parser.add_argument("--chains", type=int, default=20)
    parser.add_argument("--iterations", type=int, nargs="+", default=[20_000, 100_000])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if not options.peers:
        print("No --peers was given, so pyBASS is not measured.\n")
    print("| problem | rows | chains | mmu, µs | its RMSE | pyBASS, µs | its RMSE | speed-up |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, some = Path(name), np.random.default_rng(0).random((20, 5))
        ours(folder, some, friedman(some), some, 1, 100)  # compiles, if that is still to do
        for problem in PROBLEMS:
            for cells in compare(folder, problem, options):
                print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
