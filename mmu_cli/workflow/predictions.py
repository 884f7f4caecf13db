"""What is predicted of a study: draws at its test and training sites, and bands for its figures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from mmu_cli.errors import BadInput
from mmu_cli.methods.calibrators import Given, Marginals
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import Sites, concatenated
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.problem.streams import stream
from mmu_cli.scoring.summaries import (
    STATISTICS,
    Summary,
    named_quantiles,
    summarise,
    summary_and_quantiles,
)
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.calibrators import calibrator_of
from mmu_cli.workflow.profiles import profile_sites

# Draws are counted for one quantity, over all the sites. A million take 40 MB.
MOST_TEST_DRAWS, MOST_DRAWS = 100_000_000, 25_000_000  # in chunks; and joint, in one table
KEPT_OF_TEST, KEPT_OF_TRAINING = 1_000_000, 100_000  # more are stored as quantiles
TEST_QUANTILES = 100  # these leave the CRPS and every interval's width within 1%
TRAINING_DRAWS, TRAINING_QUANTILES = 200, 30  # enough for a 90% band; its ends are among them
# For figures' bands: so many draws at each site, or if panels are many and small, so many in all.
PROFILE_DRAWS, PROFILE_DRAWS_IN_ALL = 400, 500_000
DRAWS_PAST_A_QUANTILE, MOST_DRAWS_OF_A_SITE = 2, 20_000  # for `--quantiles`


@dataclass(frozen=True)
class Predictor:
    """A method with its posterior.

    Every prediction starts the same random stream, so none depends on those before it.
    """

    spec: Spec
    method: AnyMethod
    given: Given
    posterior: Posterior
    runtime: Runtime

    def with_draws(self, count: int) -> "Predictor":
        """The same predictor, which makes `count` draws of each prediction."""
        return replace(self, method=self.method.with_draws(count))

    def joint(self, sites: Sites) -> Prediction:
        """Draws that are joint across the sites."""
        calibrator, rng = calibrator_of(self.spec, self.method), stream(self.spec.seed, "predict")
        return calibrator.predict(self.given, self.posterior, sites, rng, self.runtime)

    def marginals(self, sites: Sites) -> Marginals:
        """Draws that serve for each site's summary, in chunks of bounded memory."""
        calibrator, rng = calibrator_of(self.spec, self.method), stream(self.spec.seed, "predict")
        done = 0.0

        def progress(activity: str, share: float) -> None:
            """A chunk's own share of the predicting would send the bar back."""
            self.runtime.progress(activity, done if activity == "predicting" else share)

        runtime = replace(self.runtime, progress=progress)
        for rows, found in calibrator.marginals(self.given, self.posterior, sites, rng, runtime):
            yield rows, found
            self.runtime.progress("predicting", done := rows.stop / len(sites))


@dataclass(frozen=True)
class Profile:
    """Every scalar output along one input, for plotting, with the other inputs held still."""

    input: int
    sites: Sites
    summary: Summary


@dataclass(frozen=True)
class Predictions:
    """Draws at the test `sites`, and at the training measurements' own.

    Where draws would take much room, each site has evenly spaced quantiles in their place, which
    serve for scores and figures but are not joint. If the test's are such, `summary` is that of the
    draws. A user's own method is asked only about the test sites.
    """

    sites: Sites
    test: Prediction
    training: Prediction | None = None
    profiles: tuple[Profile, ...] = ()
    summary: Summary | None = None

    @property
    def has_draws(self) -> bool:
        """Whether `test` holds draws, and not quantiles in their place."""
        return self.summary is None

    @cached_property
    def test_summary(self) -> Summary:
        """The mean, sd and quantiles of the draws at the test sites."""
        return self.summary or summarise(self.test)


def study_predictions(predictor: Predictor) -> Predictions:
    """What `predictions.h5` holds: draws at the test and training sites, and figures' bands."""
    spec, method, test = predictor.spec, predictor.method, predictor.given.test
    check_stored_draws(method, test)
    draws, measured = method.draws, predictor.given.observations
    if not calibrator_of(spec, method).predicts_anywhere:
        return Predictions(test, predictor.joint(test))
    profiles = tuple(_profiles(predictor))
    if draws * len(measured) <= KEPT_OF_TRAINING:
        training = predictor.joint(measured)
    else:
        fewer = predictor.with_draws(min(draws, TRAINING_DRAWS))
        training = _as_quantiles(fewer, measured.sites, TRAINING_QUANTILES)[0]
    if draws * len(test) <= KEPT_OF_TEST:
        return Predictions(test, predictor.joint(test), training, profiles)
    as_quantiles, summary = _as_quantiles(predictor, test, TEST_QUANTILES)
    return Predictions(test, as_quantiles, training, profiles, summary)


def _as_quantiles(predictor: Predictor, sites: Sites, count: int) -> tuple[Prediction, Summary]:
    """So many quantiles at each site, as if they were draws; and the summary of the draws."""
    shares, pieces, summaries = (np.arange(count) + 0.5) / count, [], []
    for _, prediction in predictor.marginals(sites):
        summary, found = summary_and_quantiles(prediction, shares)
        summaries.append(summary)
        pieces.append(found)
    summary, weight = _joined(summaries), np.full((count, len(sites)), 1 / count)
    return Prediction(summary.quantities, np.concatenate(pieces, axis=-1), weight), summary


def _joined(summaries: Sequence[Summary]) -> Summary:
    figures = (np.hstack([getattr(each, name) for each in summaries]) for name in STATISTICS)
    return Summary(summaries[0].quantities, *figures)


def joined_sites(parts: Sequence[Sites]) -> Sites:
    """Several sets of sites as one, in which no two of them share an experiment."""
    starts = np.cumsum([0, *(part.experiment.max(initial=-1) + 1 for part in parts)])
    apart = [
        replace(it, experiment=it.experiment + at)
        for it, at in zip(parts, starts[:-1], strict=True)
    ]
    return concatenated(apart)


def check_stored_draws(method: AnyMethod, test: Sites) -> None:
    """Refuse more draws at the test sites than a study may make."""
    if (draws := method.draws) * len(test) > MOST_TEST_DRAWS:
        raise BadInput(
            f"{method.name}: {draws:,} draws at {len(test):,} test sites are past the limit of "
            f"{MOST_TEST_DRAWS:,} in all; lower its `draws`, or use `mmu predict --at`"
        )


def further_quantiles(quantiles: str | Iterable[float], draws: int | None) -> dict[str, float]:
    """The probabilities of `--quantiles`, by their columns. They cannot go with `--draws`."""
    if (further := named_quantiles(quantiles)) and draws is not None:
        raise BadInput("give --draws or --quantiles; a table of draws has no quantiles")
    return further


def draws_to_reach(probabilities: Iterable[float]) -> int:
    """The draws that quantiles need. With fewer, a far one would be only the most extreme draw."""
    tail = min((min(each, 1 - each) for each in probabilities), default=0.5)
    if (count := round(DRAWS_PAST_A_QUANTILE / tail)) > MOST_DRAWS_OF_A_SITE:
        raise BadInput(
            f"a quantile must be at least {DRAWS_PAST_A_QUANTILE / MOST_DRAWS_OF_A_SITE:g} from 0 "
            "and from 1, since it is read from draws; ask a `chance` question for a rarer event"
        )
    return count


def check_draws(count: int | None, sites: int = 1) -> None:
    """Refuse a `--draws` that is not a count, or whose table could not be held."""
    if count is not None and not (isinstance(count, Integral) and count > 0):
        raise BadInput(f"draws must be a whole number from 1, not {count!r}")
    if count and count * sites > MOST_DRAWS:
        raise BadInput(
            f"{count:,} draws of {sites:,} values are past the limit of {MOST_DRAWS:,} in all; "
            "ask for fewer draws, or fewer points"
        )


def _profiles(predictor: Predictor) -> Iterator[Profile]:
    spec, measured = predictor.spec, predictor.given.observations
    lines = [profile_sites(column, spec, measured) for column in range(len(spec.inputs))]
    if not any(lines):
        return
    joined = joined_sites(lines)
    draws = min(max(PROFILE_DRAWS_IN_ALL // len(joined), TRAINING_DRAWS), PROFILE_DRAWS)
    fewer = predictor.with_draws(min(draws, predictor.method.draws))
    summary = _joined([summarise(each) for _, each in fewer.marginals(joined)])
    ends = np.cumsum([0, *map(len, lines)])
    for column, sites in enumerate(lines):
        if sites:
            yield Profile(column, sites, summary.take(np.arange(*ends[column : column + 2])))
