"""One method's scores against the truth, in one study."""

from dataclasses import replace

import numpy as np

from mmu_cli.problem.experiments import Evidence, Truth
from mmu_cli.problem.results import Posterior
from mmu_cli.problem.space import Space
from mmu_cli.scoring.scorecard import Scorecard, empty_scorecard, parameter_scores, score
from mmu_cli.workflow.predictions import Predictions


def knows_test(truth: Truth) -> bool:
    """Whether there is anything at the test sites to score against."""
    return not (np.isnan(truth.test).all() and np.isnan(truth.measured).all())


def study_scores(
    space: Space, evidence: Evidence, truth: Truth, posterior: Posterior, predictions: Predictions
) -> Scorecard:
    """A method's scorecard: its parameters and its predictions, against the `truth`.

    Predictions are scored at the test sites or, if nothing is known there, at the measurements.
    """
    parameters = parameter_scores(space, posterior, truth.parameters)
    if knows_test(truth):
        targets = truth.test[None], truth.measured
        return score(space, evidence.test, predictions.test, targets, parameters)
    if predictions.training:
        targets = truth.train[None], evidence.observations.value[None]
        return score(space, evidence.observations, predictions.training, targets, parameters)
    return replace(empty_scorecard(space), parameters=parameters)
