"""What the benchmarks share: studies made from arrays, timed commands, and printed tables."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Cost:
    """Seconds of CPU time, with that of any workers; seconds on the clock; and peak memory."""

    cpu: float
    wall: float
    megabytes: float

    def __add__(self, other):
        peak = max(self.megabytes, other.megabytes)
        return Cost(self.cpu + other.cpu, self.wall + other.wall, peak)


def timed(command, folder, env=ONE_THREAD):
    started = time.monotonic()
    with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1e3)


class Study(tempfile.TemporaryDirectory):
    """A spec and its files, in a folder that lasts as long as a `with` block."""

    def __init__(self, **spec):
        super().__init__()
        self.folder = Path(self.name)
        self.results = self.folder / "runs" / "study"
        (self.folder / "study.yaml").write_text(json.dumps(spec | {"name": "study"}))

    def __enter__(self):
        return self

    def table(self, name, header, *columns):
        rows = np.column_stack(columns)
        np.savetxt(self.folder / name, rows, "%.17g", ",", header=",".join(header), comments="")

    def mmu(self, *commands, options=(), jobs=1, env=ONE_THREAD):
        """The cost of these commands together, each in a process of its own."""
        words = ["study.yaml", "--quiet", "--jobs", str(jobs), *options]
        program = [sys.executable, "-m", "mmu_cli"]
        costs = [timed([*program, each, *words], self.folder, env) for each in commands]
        return sum(costs[1:], costs[0])


def unit_variables(prefix, count):
    return {f"{prefix}{column:02}": {"range": [0, 1]} for column in range(count)}


def ask_peer(python, script, **problem):
    """The arrays that a script in peers/ saves, given those of a problem."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "problem.npz"), **problem)
        timed([python, ROOT / "benchmarks/peers" / script, "problem.npz", "answer.npz"], folder)
        with np.load(Path(folder, "answer.npz")) as answer:
            return dict(answer)


def parser_for(description, peer=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="*", help="measure just the rows whose names hold these")
    parser.add_argument("--seed", type=int, default=1)
    if peer:
        parser.add_argument("--peers", metavar="PYTHON", help=f"an interpreter that has {peer}")
    return parser


def chosen(rows, only):
    return {name: row for name, row in rows.items() if not only or any(w in name for w in only)}


def print_heading(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def figure(value):
    """To two digits, or to the unit if that is more."""
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"
