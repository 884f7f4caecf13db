"""A line whose offset is unknown, and a method for it whose coverage is known exactly.

With normal noise of a stated sd, the mean residual is normal about the offset. So `spread` 1 gives
intervals that are exactly right, and every test point hits or misses with all the others.
"""

from pathlib import Path

import numpy as np
from scipy.special import ndtri


def line(x, offset=0.5, bend=0.0):
    return x + offset + bend * max(x - 0.5, 0)


def counted_line(x, offset, calls):
    with Path(calls).open("a") as file:
        file.write("run\n")
    return line(x, offset)


def estimate(
    experiments, test, spread=1.0, measures=False, calls=None, fails_above=None, unless=None
):
    if calls:
        with Path(calls).open("a") as file:
            file.write("call\n")
    residuals, noise = experiments["y"] - experiments["x"], experiments["y_sd"][0]
    if fails_above is not None and residuals.mean() > fails_above and not Path(unless).exists():
        raise ValueError("too high for me")
    normal = ndtri((np.arange(200) + 0.5) / 200)
    offset = residuals.mean() + spread * noise / np.sqrt(len(residuals)) * normal
    draws = {"reality": offset[:, None] + test["x"], "parameters": {"offset": offset}}
    if measures:
        widened = offset.mean() + np.hypot(offset.std(), noise) * normal
        draws["measurement"] = widened[:, None] + test["x"]
    return draws


def method(name="exact", **options):
    return {"name": name, "python": f"{__file__}:estimate", "options": options}


def known_spec(*methods, **sections):
    return {
        "name": "known",
        "seed": 1,
        "inputs": {"x": {"range": [0, 1]}},
        "parameters": {"offset": {"range": [-1, 2], "truth": 0.5}},
        "outputs": ["y"],
        "reality": {"python": f"{__file__}:line"},
        "experiments": {
            "train": {"x": [0, 0.1, 0.2, 0.3]},
            "test": {"x": [0.25, 0.45, 0.9]},
            "noise": {"sd": 0.1},
        },
        "simulator": {"python": f"{__file__}:line", "design": {"grid": 3}},
        "methods": list(methods) or [method()],
        "trials": {"count": 4},
    } | sections


def lines_in(path):
    return len(Path(path).read_text().splitlines())


def figure(rows, method, metric, quantity="reality", column="value"):
    """One number of an exported `scores` or `trials` table."""
    wanted = {"method": method, "metric": metric, "quantity": quantity}
    [row] = [row for row in rows if wanted.items() <= row.items()]
    return float(row[column])
