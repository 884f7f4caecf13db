"""A study's results, made up without calibrating anything, for the report to show."""

from dataclasses import replace

import numpy as np

from mmu_cli.problem.data import Observations, Response, Runs
from mmu_cli.problem.experiments import Evidence, Origins, Truth
from mmu_cli.problem.results import QUANTITIES, LeftOut, Posterior, Unknown
from mmu_cli.problem.space import Output, Space, Variable
from mmu_cli.report.content import Provenance, colour_of
from mmu_cli.report.study_data import LeftOutScores, MethodResults, Predicted, StudyData
from mmu_cli.scoring.answers import Answer
from mmu_cli.scoring.assessment import Assessment, MethodScores
from mmu_cli.scoring.metrics import Z90
from mmu_cli.scoring.residuals import score_normal
from mmu_cli.scoring.summaries import Summary

SD = 0.1
PROVENANCE = Provenance("made-up", [["mmu", "run", "s.yaml"]], "", {}, ("gp", "rival"), "stamp")


def law(sites):
    return sites.x[:, 0] + sites.output + np.nan_to_num(np.sin(sites.index))


def sites_at(x, outputs, grid):
    """Every output at every setting, as measurements that are exactly right."""
    setting, output, step = np.indices((len(x), outputs, len(grid))).reshape(3, -1)
    sd, unstated = np.full(len(setting), SD), np.full(len(setting), np.nan)
    place = x[setting], output, grid[step], setting
    sites = Observations(*place, sd, unstated, 0 * sd, unstated, unstated)
    return replace(sites, value=law(sites))


def predicted(sites):
    mean = np.outer([1, 0, 1, 1], law(sites) - 0.2) + np.array([[0], [0.2], [0.2], [0.2]])
    sd = np.outer([0.5, 0.5, 0.5, 1], np.full(len(sites), SD))
    return Predicted(sites, Summary(QUANTITIES, mean, sd, mean - Z90 * sd, mean, mean + Z90 * sd))


def answer(mean=0.05, spread=0.3, **fields):
    """The chance of `y0 > 3`, with a log-normal posterior."""
    draws = mean * np.exp(spread * np.random.default_rng(0).standard_normal(1000) - spread**2 / 2)
    limit, (q05, q50, q95) = fields.get("limit"), np.quantile(draws, [0.05, 0.5, 0.95])
    usual = {
        "question": "too_hot", "expression": "y0 > 3", "is_chance": True, "unit": "",
        "at": {"x0": 0.5}, "over": {}, "along": {}, "draws": draws, "weight": np.full(1000, 1e-3),
        "mean": mean, "sd": draws.std(), "q05": q05, "q50": q50, "q95": q95,
        "limit": None, "within_limit": limit and float(np.mean(draws <= limit)),
        "resolution": 1e-4, "resolved": True,
        "shares": {"parameters": 0.2, "emulator": 0.7, "discrepancy": 0.1, "specimens": np.nan},
    }  # fmt: skip
    return Answer(**usual | fields)


def study(inputs=1, outputs=1, points=0, groups=0, error=SD, blunder=None, answers=(), tested=True):
    """Real measurements at 12 settings, off by `error`, whose method claims an error of `SD`."""
    rng, curve = np.random.default_rng(1), "t" * bool(points)
    variables = [Variable(f"x{at}", 0, 1, unit="m") for at in range(inputs)]
    batches = tuple(f"batch {at}" for at in range(groups))
    space = Space(
        (*variables, *[Variable("batch", 0, groups - 1, batches)] * bool(groups)),
        (Variable("k", 0, 1),),
        tuple(Output(f"y{at}", "K", index=curve) for at in range(outputs)),
        inputs if groups else None,
    )
    x = rng.uniform(0.1, 0.8, (12, len(space.inputs)))
    x[:, inputs:] = np.arange(12)[:, None] % max(groups, 1)
    grid = np.linspace(0, 6, points) if points else np.full(1, np.nan)
    measured = sites_at(x, outputs, grid)
    measured.value[:] += error * rng.standard_normal(len(measured))
    outlier = (np.arange(len(measured)) == blunder).astype(float)
    measured.value[:] += 30 * SD * outlier

    lines = np.tile(x[0], (inputs, 20, 1))
    lines[range(inputs), :, range(inputs)] = np.linspace(0, 1, 20)
    profiles = {
        at: predicted(sites_at(it, outputs, grid)) for at, it in enumerate(lines) if not points
    }
    unknowns = tuple(Unknown(f"k[{name}]", 0, at) for at, name in enumerate(batches))
    unknowns = unknowns or (Unknown("k", 0),)
    posterior = Posterior(
        unknowns, rng.beta(9, 9, (1, 200, len(unknowns))), np.full((1, 200), 1 / 200)
    )
    fit, sd = predicted(measured), np.full(len(measured), SD)
    left_out = (
        LeftOutScores.of(space, measured, LeftOut(law(measured), sd, outlier)) if tested else None
    )
    method = MethodResults(
        "gp", colour_of(0), posterior, fit, fit, profiles, True, left_out, None, tuple(answers)
    )

    card = score_normal(space, measured, law(measured), sd)
    rows = np.arange(len(measured))
    unknown = np.full(len(measured), np.nan)
    runs = Runs(
        x, rng.random((12, 1)), (Response(grid, x[:, :1] + np.nan_to_num(np.sin(grid))),) * outputs
    )
    return StudyData(
        Assessment(space, False, (MethodScores("gp", card, True),)),
        Evidence(measured, measured, False, Origins(("field.csv, line",), 0 * rows, rows + 2)),
        Truth(unknown, unknown, measured.value[None], np.full((max(groups, 1), 1), np.nan)),
        (method,),
        (),
        runs,
    )
