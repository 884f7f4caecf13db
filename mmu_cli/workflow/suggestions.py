"""Which simulator runs to make next, which experiments, and which of the two would buy more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from mmu_cli.arrays import Flags, Floats, Ints
from mmu_cli.designs import filling, sets
from mmu_cli.designs.decades import log_spans
from mmu_cli.designs.failures import chance_of_success
from mmu_cli.errors import BadInput
from mmu_cli.grouping import end_to_end, rows_by_label
from mmu_cli.methods.calibrators import Given
from mmu_cli.methods.emulator import to_unit
from mmu_cli.methods.measurement_errors import draw_stated_errors
from mmu_cli.methods.next_runs import Focus, next_runs, same_points
from mmu_cli.methods.runtime import Runtime
from mmu_cli.problem.data import NextExperiments, Round, Runs, Sites
from mmu_cli.problem.results import Posterior, Prediction
from mmu_cli.scoring.narrowing import Narrowing, best_in_turn, principal_directions, readings
from mmu_cli.scoring.summaries import moments
from mmu_cli.spec.method_entries import AnyMethod
from mmu_cli.spec.study import Spec
from mmu_cli.workflow.calibrators import calibrator_of
from mmu_cli.workflow.questions.answering import joined_sites
from mmu_cli.workflow.questions.draws import answer_draws
from mmu_cli.workflow.questions.queries import Query, queries_of
from mmu_cli.workflow.tables.sites import is_simulated, stated_sites

# For runs, only the size of reality's variance is needed, at a sample of the places that matter.
FOCUS_SETTINGS, FOCUS_INDICES, FOCUS_DRAWS = 32, 16, 100
MEASURED_FOCUS = 0.5  # the weight of the measured settings, beside 1 for test points or questions
LEAST_NOISE = 1e-4  # the variance of an exact measurement, as a share of reality's
FLOOR = 0.25  # of the variance that matters at a site, as a share of its output's median
UNLIKELY = 0.5  # a candidate with less than this share of the best chance of success is not run
# For experiments, correlations are needed: one of 0.1 stands out from the noise of so many draws.
DRAWS = 1500
TARGET_SITES, CANDIDATE_SITES = 1024, 2048  # that are predicted together
FEWEST_CANDIDATES, MOST_CANDIDATES, MOST_INDICES = 24, 160, 64
EMULATOR_COMPONENTS = 40  # of the emulator's errors, that stand for all of them


@dataclass(frozen=True)
class Adviser:
    """One method's calibration, asked what to do next."""

    spec: Spec
    method: AnyMethod
    given: Given
    posterior: Posterior
    runtime: Runtime
    rng: np.random.Generator

    def runs(self, count: int) -> Round:
        """The runs that most cut the emulator's share, at the measurements and where it is asked.

        They are fewer than `count` only if no more are left that have not been made or tried.
        """
        made = self.given.runs()
        failed = made.points[:0] if made.failed is None else made.failed
        best = chance_of_success(made.points[:: 1 + len(made.x) // 100], made.points, failed).max()

        def worth(points: Floats) -> Floats:
            chance = chance_of_success(points, made.points, failed)
            chance[same_points(points, failed if made.stochastic else _tried(made))] = 0
            return np.where(chance < UNLIKELY * best, 0, chance)

        emulator, focus = self.given.emulator(), self._focus()
        return next_runs(self.spec.space, emulator, self.posterior, focus, count, worth, self.rng)

    def experiments(self, count: int, among: Sites | None = None) -> NextExperiments:
        """The experiments that most narrow the answers or, with no questions, the test points.

        `among` are the sites of those that can be made. One may be suggested more than once.
        """
        queries = self._sample_of_queries()
        targets = [each.sites for each in queries] or [self._target_sites()]
        candidates = self._candidates(joined_sites(targets), among)
        size = sum(map(len, candidates))
        repeats = min(count, max(CANDIDATE_SITES // size, 2, -(-count // len(candidates))))
        parts = [*targets, *(each for each in candidates for _ in range(repeats))]
        whole, ends = self._predict(joined_sites(parts), DRAWS), np.cumsum([0, *map(len, parts)])
        drawn = [whole.take(slice(*ends[at : at + 2])) for at in range(len(parts))]
        values, importance = self._targets(queries, targets[0], drawn)
        weight = whole.weight[:, : ends[len(targets)]].mean(axis=1)
        told = [
            self._readings(each, drawn[len(targets) + at * repeats :][:repeats])
            for at, each in enumerate(candidates)
        ]
        picks, narrowing = best_in_turn(Narrowing(values, importance, weight), told, count)
        return NextExperiments(
            np.array([candidates[at].x[0] for at in picks]),
            np.array(narrowing),
            self._by_runs(Narrowing(values, importance, weight), whole),
            "the answers" if queries else "the predictions",
        )

    def _predict(self, sites: Sites, draws: int) -> Prediction:
        calibrator = calibrator_of(self.spec, self.method.with_draws(draws))
        runtime = replace(self.runtime, for_questions=True)
        return calibrator.predict(self.given, self.posterior, sites, self.rng, runtime)

    def _queries(self) -> list[Query]:
        has_runs = calibrator_of(self.spec, self.method).has_emulator
        runs = self.given.runs() if has_runs else None
        return queries_of(self.spec, self.given.observations, runs)

    def _focus(self) -> Focus:
        """A sample of the measured settings, the test points and those of the questions."""
        space, asked = self.spec.space, [each.sites for each in self._queries()]
        places = [self.given.observations.sites, self.given.test]
        places += [joined_sites(asked)] if asked else []
        chosen = [self._some(self._distinct(each.x), FOCUS_SETTINGS) for each in places]
        settings, counts = np.vstack(chosen), np.array([len(each) for each in chosen])
        totals = np.array([MEASURED_FOCUS, 1, 1][: len(places)])
        weight = np.repeat(totals / totals.sum() / counts, counts)
        grids = _grids(len(space.outputs), joined_sites(places), FOCUS_INDICES)
        sites = _crossed(self.spec, settings, grids)
        simulated = is_simulated(self.spec, sites)
        prediction = self._predict(sites.take(simulated), FOCUS_DRAWS)
        fit, (variance, noise) = np.zeros(len(sites)), np.full((2, len(sites)), np.inf)
        fit[simulated] = moments(prediction.of("emulator"), prediction.weight)[0]
        variance[simulated] = _variance_that_matters(prediction, sites.output[simulated])
        errors = prediction.of("measurement") - prediction.of("reality")
        noise[simulated] = moments(errors, prediction.weight)[1] ** 2
        noise = np.fmax(noise, LEAST_NOISE * variance)

        def by_output(values: Floats) -> list[Floats]:
            shapes = [(len(settings), len(grid)) for grid in grids]
            return [values[sites.output == at].reshape(shape) for at, shape in enumerate(shapes)]

        at_sites = by_output(fit), by_output(variance), by_output(noise)
        counted = np.bincount(self.given.observations.output, minlength=len(space.outputs))
        return Focus(settings, weight, len(chosen[0]), grids, *at_sites, counted)

    def _distinct(self, x: Floats) -> Floats:
        """The distinct settings, with a new group taken for one that has a name."""
        x, space = x.copy(), self.spec.space
        if space.group is not None:
            x[:, space.group] %= len(space.groups)
        return np.unique(x, axis=0)

    def _some(self, rows: Floats, most: int) -> Floats:
        return rows[np.sort(self.rng.permutation(len(rows))[:most])]

    def _sample_of_queries(self) -> list[Query]:
        """As many as fit, taking a row of each question in turn."""
        queries = self._queries()
        by_question = [
            [each for each in queries if each.name == name] for name in self.spec.questions
        ]
        turns = np.concatenate([[], *(self.rng.permutation(len(each)) for each in by_question)])
        ordered = [queries[at] for at in np.argsort(turns, kind="stable")]
        fitting = np.cumsum([len(each.sites) for each in ordered]) <= TARGET_SITES
        return ordered[: max(fitting.sum(), min(len(by_question), 4))]

    def _target_sites(self) -> Sites:
        """The test points or, if the spec has none, points all over the inputs' ranges."""
        sites = self.given.test
        if self.spec.experiments.test is None:
            sites = self._measurable(self._spread(FEWEST_CANDIDATES * 2))
        return sites.take(np.sort(self.rng.permutation(len(sites))[:TARGET_SITES]))

    def _spread(self, count: int) -> Floats:
        inputs = self.spec.space.inputs
        if not inputs:
            return np.empty((1, 0))
        spread = sets.matrix(filling.lhs(inputs, count, self.rng), [each.name for each in inputs])
        for column in np.flatnonzero(self._in_decades):
            low, high = inputs[column].low, inputs[column].high
            spread[:, column] = low * (high / low) ** ((spread[:, column] - low) / (high - low))
        return spread

    @property
    def _in_decades(self) -> Flags:
        """Which inputs have been measured decade by decade."""
        return log_spans(self.spec.space.inputs, self.given.observations.x) > 0

    def _measurable(self, settings: Floats) -> Sites:
        """Each measured output at each setting, and each curve where it has been measured."""
        measured = self.given.observations
        grids = _grids(len(self.spec.space.outputs), measured, MOST_INDICES)
        sites = _crossed(self.spec, settings, grids)
        return sites.take(is_simulated(self.spec, sites) & np.isin(sites.output, measured.output))

    def _candidates(self, targets: Sites, among: Sites | None) -> list[Sites]:
        """Each one's sites. If there are too many, half are those nearest to the targets."""
        inputs, wanted = self.spec.space.inputs, self._distinct(targets.x)
        if among is None:
            low, high = np.array([(each.low, each.high) for each in inputs]).reshape(-1, 2).T
            spread = self._spread(MOST_CANDIDATES // 2)
            edges = spread[::4] + (spread[::4] - (low + high) / 2) * [
                not it.levels for it in inputs
            ]
            near = self._some(wanted, MOST_CANDIDATES // 4)
            again = self._some(self._distinct(self.given.observations.x), MOST_CANDIDATES // 8)
            new = _rounded(np.vstack([spread, edges, near]), low, high, self._in_decades)
            among = self._measurable(np.unique(np.vstack([new, again]), axis=0))
        if not len(among):
            raise BadInput("no candidate has an output that the simulator gives")
        rows = rows_by_label(np.unique(among.experiment, return_inverse=True)[1])
        most = CANDIDATE_SITES * len(rows) // (2 * len(among))
        most = int(np.clip(most, FEWEST_CANDIDATES, MOST_CANDIDATES))
        unit = to_unit(inputs, among.x[[each[0] for each in rows]])
        aims = to_unit(inputs, self._some(wanted, most // 2))
        gaps = np.array([np.linalg.norm(unit - each, axis=1) for each in aims])
        nearest = np.argsort(gaps.argsort(axis=1).argsort(axis=1).min(axis=0), kind="stable")
        kept = np.append(nearest[: most // 2], self.rng.permutation(nearest[most // 2 :]))[:most]
        return [among.take(rows[at][:: -(-len(rows[at]) // (4 * MOST_INDICES))]) for at in kept]

    def _targets(
        self, queries: Sequence[Query], sites: Sites, drawn: Sequence[Prediction]
    ) -> tuple[Floats, Floats]:
        """Draws (draw, target), and importances by which each question or output counts alike."""
        if queries:
            values = np.column_stack(list(map(self._answer, queries, drawn)))
            family = np.unique([each.name for each in queries], return_inverse=True)[1]
        else:
            values, family = drawn[0].of("reality"), sites.output
        widths = np.bincount(family, values.std(axis=0))[family]
        return values, np.divide(1, widths, out=np.zeros(len(widths)), where=widths > 0)

    def _answer(self, query: Query, prediction: Prediction) -> Floats:
        """A chance is taken on the probit scale, where measurements move it nearly linearly."""
        found = answer_draws(query, prediction.of("reality"), prediction.scatter, self.rng)
        draws = np.where(np.isfinite(found.draws), found.draws, np.nanmedian(found.draws))
        if not query.expression.is_condition:
            return draws
        least = max(found.resolution, 1e-4)
        return ndtri(draws.clip(least, 1 - least))

    def _readings(self, sites: Sites, repeats: Sequence[Prediction]) -> list[Floats]:
        reality = repeats[0].of("reality")
        errors = [
            each.of("measurement") - each.of("reality")
            if "measurement" in each.quantities
            else draw_stated_errors(sites, self.given.observations, reality, self.rng)
            for each in repeats
        ]
        return readings(reality, errors)

    def _by_runs(self, narrowing: Narrowing, prediction: Prediction) -> float:
        """The narrowing if the emulator's errors were known, at the targets and the candidates."""
        if prediction.emulator_error is None:
            return np.nan
        sd = prediction.of("reality").std(axis=0).clip(min=1e-150)
        columns = self.rng.permutation(len(sd))[: 10 * EMULATOR_COMPONENTS]
        columns = np.union1d(columns, np.arange(min(len(sd), EMULATOR_COMPONENTS)))
        errors = prediction.emulator_error[:, columns] / sd[columns]
        return narrowing.if_observed(
            errors @ principal_directions(errors, EMULATOR_COMPONENTS, 1e-4)
        )


def _variance_that_matters(prediction: Prediction, output: Ints) -> Floats:
    """Reality's, at each site. Where that is far below both the noise and the output's usual, as
    where every θ gives 0, the emulator need not be as exact."""
    reality, measurement = (
        moments(prediction.of(each), prediction.weight)[1] ** 2
        for each in ("reality", "measurement")
    )
    usual = {each: np.median(reality[output == each]) for each in np.unique(output)}
    floor = FLOOR * np.minimum([usual[each] for each in output], measurement)
    return np.maximum(reality, floor).clip(min=1e-300)


def _tried(runs: Runs) -> Floats:
    return runs.points if runs.failed is None else np.vstack([runs.points, runs.failed])


def _grids(outputs: int, sites: Sites, most: int) -> list[Floats]:
    """For each output, some of the index values of its sites; NaN for a scalar."""
    grids = [np.unique(sites.index[sites.output == output]) for output in range(outputs)]
    return [each[end_to_end(len(each), most)] for each in grids]


def _crossed(spec: Spec, settings: Floats, grids: Sequence[Floats]) -> Sites:
    """Every output on its grid at every setting, each of which is an experiment."""
    outputs = np.repeat(np.arange(len(grids)), [len(each) for each in grids])
    setting, column = np.indices((len(settings), len(outputs))).reshape(2, -1)
    index = np.concatenate(grids)[column]
    return stated_sites(spec, settings[setting], outputs[column], index, setting)


def _rounded(settings: Floats, low: Floats, high: Floats, in_decades: Flags) -> Floats:
    """Within the ranges, and as a laboratory would set them: to about a hundredth of each range or,
    `in_decades`, of each value."""
    settings = settings.clip(low, high)
    digits = 2 - np.floor(np.log10(np.where(in_decades, settings, high - low))).astype(int)
    rounded = map(round, settings.ravel().tolist(), digits.ravel().tolist())
    return np.reshape(list(rounded), settings.shape).clip(low, high)
