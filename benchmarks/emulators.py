"""`gp`'s emulator on standard functions: do its error bars hold, and how does its CRPS compare?

Each emulator is fitted to the same runs, and scored at fresh points. "Claimed" is the CRPS that
the `emulators` table foretells, over the true one. A peer's column is our CRPS over the peer's.
Each figure is a mean over several designs, with that of the worst design in brackets.
"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np
from harness import ROOT, ask_peer, chosen, figure, parser_for, print_heading, print_row, timed
from peers.emulate_release import fitted
from scipy.stats import gmean, norm, qmc
from standard_functions import DEVELOPMENT, HELD_OUT

from mmu_cli.surface import unit_quantile

FRESH_POINTS = 1000
LEVELS = (np.arange(200) + 0.5) / 200  # the quantiles over which a CRPS is summed


def problem_of(name, case, seed):
    """The runs' points and values, and the fresh points and values."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
    if case.crossed:
        others = qmc.LatinHypercube(case.columns - 1, rng=rng).random(case.runs // case.crossed)
        steps = np.expm1(np.linspace(0, 2, case.crossed)) / np.expm1(2)
        points = np.array([[step, *row] for step in steps for row in others])
    else:
        points = qmc.LatinHypercube(case.columns, rng=rng).random(case.runs)
    fresh = rng.random((FRESH_POINTS, case.columns))
    return points, case.function(points.T), fresh, case.function(fresh.T)


def crps(quantiles, truth):
    """Twice the mean pinball loss of quantiles (level, point) at `LEVELS`."""
    return 2 * np.mean((quantiles - truth) * ((quantiles > truth) - LEVELS[:, None]))


def normal_crps(mean, sd, truth):
    mean, sd = np.array([mean, sd], dtype=float)
    return crps(mean + np.nan_to_num(sd) * norm.ppf(LEVELS)[:, None], truth)


def by_release(python, problems):
    arrays = {
        f"{k}{i}": a
        for i, each in enumerate(problems)
        for k, a in zip("xyz", each[:3], strict=True)
    }
    answer = ask_peer(python, "emulate_release.py", **arrays)
    return zip(answer["mean"], answer["sd"], answer["seconds"], strict=True)


def by_r(rscript, package, problems):
    cases = [dict(zip("xyz", map(np.ndarray.tolist, each[:3]), strict=True)) for each in problems]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "problem.json").write_text(json.dumps(cases))
        script = ROOT / "benchmarks/peers/emulate.R"
        timed([rscript, script, package, "problem.json", "answer.json"], folder)
        answers = json.loads(Path(folder, "answer.json").read_text())
    return [(each["mean"], each["sd"], each["seconds"]) for each in answers]


def peers_scores(options, problems):
    """{peer: {problem: (CRPS, seconds)}}. What the cache holds is not worked out again."""
    scores = (
        json.loads(options.cache.read_text()) if options.cache and options.cache.exists() else {}
    )
    peers = {"1.0": lambda asked: by_release(options.release, asked)} if options.release else {}
    for package in ("RobustGaSP", "hetGP") if options.rscript else ():
        peers[package] = lambda asked, package=package: by_r(options.rscript, package, asked)
    for peer, emulate in peers.items():
        own = scores.setdefault(peer, {})
        if missing := {key: each for key, each in problems.items() if key not in own}:
            for key, (mean, sd, seconds) in zip(missing, emulate(missing.values()), strict=True):
                own[key] = normal_crps(mean, sd, missing[key][3]), float(seconds)
        if options.cache:
            options.cache.write_text(json.dumps(scores))
    return scores


def ours(points, values, fresh, truth):
    """Our CRPS, the claimed one, the shares inside the 90% and outside the 99.9% band, seconds."""
    part, seconds = fitted(points, values)
    mean, sd = (each[:, 0] for each in part.predict(fresh, noisy=True))
    quantiles = [mean + sd * unit_quantile(level, part.degrees_of_freedom) for level in LEVELS]
    inside, outside = (
        np.mean(np.abs(truth - mean) <= sd * unit_quantile(level, part.degrees_of_freedom))
        for level in (0.95, 0.9995)
    )
    return crps(np.array(quantiles), truth), part.expected.crps, inside, 1 - outside, seconds


def print_scores(name, sizes, rows):
    """A row has the shares inside and outside, then ratios: the claim's, the peers', seconds."""
    inside, outside, claimed, *against, seconds = np.transpose(rows)
    shares = (
        f"{inside.mean():.0%} ({inside.min():.0%})",
        f"{outside.mean():.1%} ({outside.max():.1%})",
    )
    ratios = (f"{figure(gmean(each))} ({figure(each.max())})" for each in against)
    print_row(name, *sizes, *shares, figure(gmean(claimed)), *ratios, figure(gmean(seconds)))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--held-out", action="store_true", help="use the held-out functions")
    parser.add_argument("--designs", type=int, default=5, help="how many for each function")
    parser.add_argument("--release", metavar="PYTHON", help="an interpreter that has mmu 1.0")
    parser.add_argument("--rscript", help="an Rscript that has RobustGaSP, hetGP and jsonlite")
    parser.add_argument("--cache", type=Path, help="a file that keeps the peers' scores")
    options = parser.parse_args()
    cases = chosen(HELD_OUT if options.held_out else DEVELOPMENT, options.only)
    seeds = range(options.seed, options.seed + options.designs)
    problems = {f"{it} / {seed}": problem_of(it, cases[it], seed) for it in cases for seed in seeds}
    peers = peers_scores(options, problems)
    peers = {peer: own for peer, own in peers.items() if own.keys() >= problems.keys()}
    if not peers:
        print("No peer is compared: name some with --release and --rscript.")
    ours(*problem_of("", DEVELOPMENT["curved jump"], 0))  # loads the compiled code
    print_heading(
        "function", "columns", "runs", "in 90%", "past 99.9%", "claimed", *peers, "seconds"
    )
    rows = []
    for name, case in cases.items():
        for key in (f"{name} / {seed}" for seed in seeds):
            score, claimed, inside, outside, seconds = ours(*problems[key])
            against = (score / own[key][0] for own in peers.values())
            rows.append([inside, outside, claimed / score, *against, seconds])
        print_scores(name, (str(case.columns), str(case.runs)), rows[-len(seeds) :])
    print_scores("**all**", ("", ""), rows)
    for peer, own in peers.items():
        seconds = np.exp(np.mean([np.log(own[key][1] + 1e-3) for key in problems]))
        print(f"\n{peer} fits in {figure(seconds)} seconds.", end="")
    print()


if __name__ == "__main__":
    main()
