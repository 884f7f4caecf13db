"""How often the way of computing each kind of result has changed since release 1.0.

Raise a number when a change would give other results from the same spec, beyond Monte Carlo error,
or store them in another form. What an earlier version stored is then *outdated*, with everything
that was made from it: it still exports, it says which version made it, and `mmu run` makes it
again. Saved runs are reused.
"""

from mmu_cli import __version__

REVISIONS = {
    "experiments": 0,
    "simulations": 0,
    # By calibrator: `modular` is that of the presets gp and bmars, `joint` of gpmsa and sepia.
    "modular emulator": 2,
    "joint emulator": 0,
    "filter emulator": 0,
    # A posterior's revision is its checkpoint's too.
    "modular posterior": 7,
    "joint posterior": 0,
    "filter posterior": 0,
    "own posterior": 0,
    # Cross-validation takes its revision from the posterior's and the predictions'.
    "modular predictions": 2,
    "joint predictions": 1,
    "filter predictions": 0,
    "own predictions": 0,
    # Trials need none, since those of different versions of mmu are never pooled.
    "sensitivity": 0,
    "assessment": 0,
}


def revision(*results: str) -> str:
    """The revision of what is computed from these kinds of result."""
    return str(sum(REVISIONS[result] for result in results))


def version_of_trials() -> str:
    """What the trials that are pooled must have in common."""
    return f"{__version__}+{revision(*REVISIONS)}"
