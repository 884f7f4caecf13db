"""The preset `sepia` against SEPIA: effective samples a CPU second, on the same posterior.

Our time is the whole of `mmu fit-gp` and `mmu calibrate`, with two start-ups and the warm-up.
SEPIA's is its tuning and sampling, in its Kronecker mode where that is faster.
"""

import runpy
from dataclasses import dataclass, field

import numpy as np
from harness import (
    ROOT,
    Study,
    ask_peer,
    chosen,
    figure,
    parser_for,
    print_heading,
    print_row,
    unit_variables,
)
from scipy.stats import qmc

from mmu_cli.problem.results import Posterior
from mmu_cli.sampling.diagnostics import diagnose
from mmu_cli.store import hdf5
from mmu_cli.universes.models.slab_diffusion import slab_diffusion
from mmu_cli.universes.models.slab_transport import slab_transport

ESS = (400, 4000)  # the default, and a long run
POINTS, DRAWS = 1000, 500  # of the prediction
PEER_DRAWS = 20  # SEPIA's time is in proportion to the draws, so it is given few
THEIR_NAMES = {
    "t": "theta",
    "emulator_beta": "betaU",
    "emulator_precision": "lamUz",
    "discrepancy_beta": "betaV",
    "discrepancy_precision": "lamVz",
    "shared_nugget_precision": "lamWs",
    "run_nugget_precision": "lamWOs",
}


@dataclass(frozen=True)
class Problem:
    """All on the unit scale. `runs` holds inputs and then parameters, sorted if `crossed`."""

    runs: np.ndarray
    outputs: np.ndarray  # (run, grid)
    x: np.ndarray
    y: np.ndarray  # (experiment, index)
    sd: float
    iterations: tuple[int, int]  # SEPIA's, to tune and to sample
    crossed: bool = False
    grid: np.ndarray = field(default_factory=lambda: np.zeros(1))
    index: np.ndarray = field(default_factory=lambda: np.zeros(1))
    components: int = 2

    @property
    def bumps(self):
        """The discrepancy's basis along a curve: (vector, grid)."""
        centres, spacing = np.linspace(self.grid[0], self.grid[-1], 6, retstep=True)
        return np.exp(-(((self.grid - centres[:, None]) / (spacing or 1)) ** 2) / 2)


def latin(count, columns, rng):
    return qmc.LatinHypercube(columns, rng=rng).random(count)


def crossing(left, right):
    pairs = np.hstack([np.repeat(left, len(right), axis=0), np.tile(right, (len(left), 1))])
    return np.unique(pairs, axis=0)


def diffusion(runs):
    """The reflected current at each (width, D, sigma_a), given on the unit scale."""
    scaled = [1, 0.133, 0.004] + runs * [31, 0.4, 0.012]
    return np.array([slab_diffusion(*row)["reflected"] for row in scaled])


def slab(runs, rng, iterations, crossed=False):
    """Six measurements of transport, with noise of 0.02, and runs of diffusion."""
    widths = 2.0 ** np.arange(6)[:, None]
    outputs = diffusion(runs)[:, None]
    reality = np.array([[slab_transport(width, c=0.99)["reflected"]] for (width,) in widths])
    measured = reality + rng.normal(0, 0.02, reality.shape)
    return Problem(runs, outputs, (widths - 1) / 31, measured, 0.02, iterations, crossed)


def thesis_design(rng):
    levels = np.linspace(0, 1, 5)[:, None]
    runs = crossing((2.0 ** np.arange(6)[:, None] - 1) / 31, crossing(levels, levels))
    return slab(runs, rng, (1000, 6000), crossed=True)


def large_crossed_design(rng):
    runs = crossing(np.linspace(0, 1, 37)[:, None], latin(100, 2, rng))
    return slab(runs, rng, (400, 1200), crossed=True)


def ball_drop(rng):
    balls = runpy.run_path(ROOT / "configs/features/ball_drop.py")
    runs, x, index = latin(25, 2, rng), np.array([[0.1], [0.4], [0.9]]), np.arange(5.0, 21, 5)
    curves = [balls["quadratic_drag"](*row) for row in [0.02, 0.2] + runs * [0.04, 0.7]]
    drops = [balls["with_viscosity"](radius) for (radius,) in 0.02 + 0.04 * x]
    y = [np.interp(index, each["height"], each["time"]) for each in drops]
    outputs, y = np.array([each["time"] for each in curves]), rng.normal(y, 0.01)
    return Problem(runs, outputs, x, y, 0.01, (1000, 6000), False, curves[0]["height"], index)


PROBLEMS = {
    "crossed, 150 runs": thesis_design,
    "Latin hypercube, 60 runs": lambda rng: slab(latin(60, 3, rng), rng, (1000, 6000)),
    "Latin hypercube, 150 runs": lambda rng: slab(latin(150, 3, rng), rng, (1000, 4000)),
    "Latin hypercube, 600 runs": lambda rng: slab(latin(600, 3, rng), rng, (300, 600)),
    "crossed, 37 × 100 runs": large_crossed_design,
    "curves, 25 runs": ball_drop,
}


def study_of(problem, seed, ess):
    inputs = unit_variables("x", problem.x.shape[1])
    parameters = unit_variables("t", problem.runs.shape[1] - len(inputs))
    method, output = {"preset": "sepia", "ess": ess, "draws": DRAWS}, {}
    if len(problem.grid) > 1:
        output = {"index": "at"}
        method["emulator"] = {"components": problem.components}
        method["discrepancy"] = {"basis": {"y": {"table": "bumps.csv"}}}
    study = Study(
        seed=seed,
        inputs=inputs,
        parameters=parameters,
        outputs={"y": output},
        experiments={"train": {"table": "measured.csv"}, "noise": {"sd": problem.sd}},
        simulator={"table": "runs.csv"},
        methods=[method],
    )
    runs = np.random.default_rng(seed).permutation(
        _long(problem.runs, problem.grid, problem.outputs)
    )
    study.table("runs.csv", [*inputs, *parameters, "at", "y"], runs)
    study.table("measured.csv", [*inputs, "at", "y"], _long(problem.x, problem.index, problem.y))
    study.table("bumps.csv", ["at", *"abcdef"], problem.grid, problem.bumps.T)
    return study


def _long(points, index, values):
    repeated = np.repeat(points, len(index), axis=0)
    return np.column_stack([repeated, np.tile(index, len(points)), values.ravel()])


@dataclass(frozen=True)
class Sampled:
    """Draws (chain, draw, unknown) in our order, the parameters first, and their CPU time."""

    draws: np.ndarray
    parameters: int
    seconds: float

    @property
    def rates(self):
        """The least effective samples a second: of any unknown, and of any parameter."""
        ess = diagnose(self.draws)[1]
        return np.array([ess.min(), ess[: self.parameters].min()]) / self.seconds

    def disagreement(self, other):
        """The largest difference of two posterior means, in standard errors."""
        means, variances = zip(self._log_means(), other._log_means(), strict=True)
        return np.abs(np.subtract(*means) / np.sqrt(sum(variances))).max()

    def _log_means(self):
        logs = np.log(self.draws + 0.01)  # a β's long tail would make its mean erratic
        return logs.mean(axis=(0, 1)), logs.var(axis=(0, 1)) / diagnose(logs)[1]


def ours(study):
    study.mmu("generate-experiments", "run-simulator")
    seconds = study.mmu("fit-gp", "calibrate").cpu
    posterior = hdf5.read(study.results / "sepia/posterior.h5", Posterior)
    kinds = [
        each.name.partition("[")[0] if each.parameter is None else "t"
        for each in posterior.unknowns
    ]
    order = np.argsort([list(THEIR_NAMES).index(kind) for kind in kinds], kind="stable")
    return Sampled(posterior.values[..., order], kinds.count("t"), seconds)


def theirs(problem, options, at):
    given = vars(problem) | {"bumps": problem.bumps, "seed": options.seed}
    answer = ask_peer(options.peers, "calibrate_sepia.py", **given, at=at, draws=PEER_DRAWS)
    draws = np.hstack([answer[name] for name in THEIR_NAMES.values()])[None]
    sampled = Sampled(draws, answer["theta"].shape[1], float(answer["seconds"]))
    return sampled, answer.get("predicting", np.nan) * DRAWS / PEER_DRAWS


def compare(name, problem, options, predicting=False):
    """Print the problem's rows. Returns the seconds that each took to predict, if asked to."""
    at = np.linspace(0, 1, POINTS * predicting)[:, None]
    peer, peer_seconds = theirs(problem, options, at) if options.peers else (None, np.nan)
    seconds = np.nan
    for ess in options.ess:
        with study_of(problem, options.seed, ess) as study:
            own = ours(study)
            if predicting:
                study.table("at.csv", ["x00"], at)
                seconds = study.mmu("predict", options=["--at", "at.csv"]).cpu
        against = [""] * 3
        if peer:
            ratios = " and ".join(f"{figure(ratio)}x" for ratio in own.rates / peer.rates)
            against = [_pair(peer.rates), ratios, f"{own.disagreement(peer):.1f}"]
        print_row(name, f"{ess:,}", figure(own.seconds), _pair(own.rates), *against)
    return seconds, peer_seconds


def _pair(rates):
    return " and ".join(map(figure, rates))


def main():
    parser = parser_for(__doc__, "SEPIA")
    parser.add_argument("--ess", type=int, nargs="+", default=ESS)
    options = parser.parse_args()
    if not options.peers:
        print("No --peers was given, so SEPIA is not measured.")
    small = thesis_design(np.random.default_rng(0))
    with study_of(small, 0, 50) as study:
        study.mmu("run")  # compiles, if that is still to do
    print("\nEach rate is of the worst-mixing unknown, and then of the worst-mixing parameter.")
    print_heading("design", "`ess`", "seconds", "mmu", "SEPIA", "speed-up", "disagreement")
    times = [
        compare(name, make(np.random.default_rng(options.seed)), options, make is thesis_design)
        for name, make in chosen(PROBLEMS, options.only).items()
    ]
    for own, peer in (each for each in times if np.isfinite(each[0])):
        print_heading("prediction", "mmu, seconds", "SEPIA, seconds", "speed-up")
        against = [figure(peer), f"{figure(peer / own)}x"] if options.peers else ["", ""]
        print_row(f"{DRAWS} draws at {POINTS:,} points", figure(own), *against)


if __name__ == "__main__":
    main()
