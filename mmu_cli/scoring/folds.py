"""Folds for cross-validation, and the joining of their predictions."""

from collections.abc import Sequence

import numpy as np

from mmu_cli.arrays import Floats, Ints
from mmu_cli.problem.data import Observations
from mmu_cli.problem.results import Prediction

MOST_FOLDS = 100  # each is a whole calibration


def experiment_folds(observations: Observations) -> tuple[str, Ints]:
    """What is left out at a time, in words, and each measurement's fold.

    Replicates go together: one left in would give the others away. With a single setting, though,
    another measurement there is all that can be predicted.
    """
    what, fold_of = "each experiment with its replicates", _distinct(observations.x)
    if not fold_of.any():
        what = "each measurement of the one setting"
        fold_of = _distinct(observations.experiment[:, None])
    if fold_of.max() >= MOST_FOLDS:
        return f"{what}, in {MOST_FOLDS} batches", fold_of % MOST_FOLDS
    return what, fold_of


def run_folds(points: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Each run's fold, dealt at random. Repeats of a run share theirs."""
    distinct = _distinct(np.nan_to_num(points))
    return rng.permutation(distinct.max() + 1)[distinct] % count


def combine_folds(predictions: Sequence[Prediction], fold_of: Ints) -> Prediction:
    """The folds' predictions as one, in the sites' order. Draws that a fold lacks weigh nothing."""
    first, *others = predictions
    shared = tuple(each for each in first.quantities if all(each in it.quantities for it in others))
    weight = np.zeros((max(len(each.weight) for each in predictions), len(fold_of)))
    draws = np.zeros((len(shared), *weight.shape))
    for fold, each in enumerate(predictions):
        weight[: len(each.weight), fold_of == fold] = each.weight
        draws[:, : len(each.weight), fold_of == fold] = [each.of(name) for name in shared]
    return Prediction(shared, draws, weight)


def _distinct(rows: np.ndarray) -> Ints:
    """A number for each row, which equal rows share."""
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()
