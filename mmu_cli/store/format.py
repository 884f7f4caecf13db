"""The file format's own names, and what has changed since earlier formats.

Files and hashes use the stored names of these tables, never those of the code. So to rename a class
or a field, change only its name here: the key of a row, or `new_attribute=stored` for a field.

A field or spec key that is not among a layout's `original` ones must have a default. An old file
is read with that default, and a hash leaves it out while it has it, so that nothing goes stale.
A class that has no row, such as a plug-in's, is stored under the names that it has in the code.
"""

import functools
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

FORMAT_VERSION = 2


class Layout(NamedTuple):
    """A record's stored name, and its fields: those of format 1, and those that were added."""

    stored: str
    original: str = ""
    added: str = ""


_SITES = "x output index experiment sd bias_sd correlation_length relative_sd"
_POSTERIOR = "unknowns values weight convergence notes"
_CHECKS = "left_out error_sizes"

RECORDS = {
    # The problem
    "Space": Layout("space", "inputs parameters outputs group constraints"),
    "Variable": Layout("variable", "name low high levels unit prior link"),
    "Prior": Layout("prior", "kind mean sd"),
    "Output": Layout("output", "name unit low high index index_unit"),
    # experiments.h5, truth.h5 and simulations.h5
    "Evidence": Layout("evidence", "observations test held_out", "origins"),
    "Origins": Layout("origins", added="tables table line"),
    "Sites": Layout("sites", _SITES),
    "Observations": Layout("observations", f"{_SITES} value", "correlation output_correlation"),
    "Truth": Layout("truth", "train test measured parameters table"),
    "TruthColumn": Layout("column", "name values levels"),
    "Runs": Layout("runs", "x theta responses", "stochastic failed"),
    "Round": Layout("round", added="points emulator_share"),
    "Response": Layout("response", "grid values", "sd"),
    # emulator.h5
    "Emulator": Layout("emulator", "parts design", "linear_parts"),
    "Part": Layout("part", "output group columns basis surfaces check", "expected"),
    "ExpectedError": Layout("expected_error", added="rmse crps coverage90"),
    "Basis": Layout("basis", "grid mean scale vectors missed", "log_sign zeros"),
    "Check": Layout("check", "scheme actual mean sd"),
    "GaussianProcess": Layout(
        "gaussian_process",
        "points values column family rate bends positions shear power variance nugget "
        "output_link roughness inflation thinning",
        "shares nugget_shares local",
    ),
    "Thinning": Layout("thinning", "kept weights"),
    "LocalVariance": Layout("local_variance", added="factors metric"),
    "Mixture": Layout(
        "mixture", added="members weights left_out noise_variances noise_is_inferred"
    ),
    "Jump": Layout("jump", added="first second boundary left_out"),
    "Boundary": Layout("boundary", added="log_spans terms coefficients covariance blur"),
    "Splines": Layout(
        "splines", "ensemble levels values held_out_mean held_out_variance", "log_spans stochastic"
    ),
    "Ensemble": Layout(
        "ensemble", "knots functions term_function term_draw coefficients noise_variance"
    ),
    # posterior.h5 and checkpoint.h5
    "Posterior": Layout("posterior", _POSTERIOR, _CHECKS),
    "LeftOut": Layout("left_out", added="mean sd outlier"),
    "ErrorSizes": Layout("error_sizes", added="instrument scatter"),
    "Unknown": Layout("unknown", "name parameter group"),
    "Convergence": Layout("convergence", "rhat ess iterations converged"),
    "BayesPosterior": Layout(
        "bayes_posterior",
        f"{_POSTERIOR} prior_draws best_fit",
        f"{_CHECKS} blunders curve_errors",
    ),
    "CurveErrors": Layout("curve_errors", added="length scatter_law"),
    "Shifts": Layout("shifts", added="draw measurement shift"),
    "OwnPosterior": Layout("own_posterior", _POSTERIOR, f"{_CHECKS} prediction"),
    "FilterPosterior": Layout(
        "filter_posterior",
        f"{_POSTERIOR} settings log_weight physical example discrepancies",
        _CHECKS,
    ),
    "Example": Layout("example", "output x measured draws bins"),
    "SplineDiscrepancy": Layout("spline_discrepancy", "residuals ensemble"),
    "Checkpoint": Layout(
        "checkpoint", "rounds iterations thin draws steps laplace screened", "modes collapsed"
    ),
    # predictions.h5
    "Predictions": Layout("predictions", "sites test training profiles", "summary"),
    "Prediction": Layout("prediction", "quantities draws weight", "scatter emulator_error"),
    "Scatter": Layout("scatter", added="loadings root own_sd"),
    "Profile": Layout("profile", "input sites summary"),
    "Summary": Layout("summary", "quantities mean sd q05 q50 q95"),
    # answers.h5
    "Answers": Layout("answers", added="answers"),
    "Answer": Layout(
        "answer",
        added="question expression is_chance unit at over along draws weight mean sd q05 q50 q95 "
        "limit within_limit resolution resolved shares unmeasured truth",
    ),
    # assessment.h5, cross_validation.h5, sensitivity.h5 and trials.h5
    "Assessment": Layout("assessment", "space held_out methods"),
    "MethodScores": Layout("scored", "method card converged"),
    "Scorecard": Layout(
        "scorecard", "predictions count parameters misses directions", "metrics questions answers"
    ),
    "CrossValidation": Layout("cross_validation", "scheme summary card converged refits", "crps"),
    "Refit": Layout("refit", "output group check"),
    "Sensitivity": Layout("sensitivity", "influences"),
    "Influence": Layout("influence", "output group main total pairs grids effects"),
    "TrialResults": Layout("trial_results", "combinations", "resemblance edge"),
    "Resemblance": Layout("resemblance", added="families overlays blunders"),
    "FamilyFit": Layout("family_fit", added="number name words evidence p_value resembles kept"),
    "Overlay": Layout("overlay", added="output axis measured_at measured at realities"),
    "EdgeTest": Layout("edge_test", added="axis upwards start scores"),
    "EdgeScore": Layout("edge_score", added="method held count crps"),
    "Combination": Layout("combination", "values space held_out methods logs"),
    "TrialLog": Layout(
        "trial_log",
        "trial data converged predictions count parameters misses directions failures seconds",
        "metrics questions answers family looks",
    ),
}

# The module that defines each kind of surface, which is imported when one is first read.
HOMES = {
    "GaussianProcess": "mmu_cli.gp.process",
    "Mixture": "mmu_cli.gp.mixture",
    "Jump": "mmu_cli.gp.jump",
    "Splines": "mmu_cli.bmars.splines",
}

_CURVE = "components variance basis"
_SPLINE = "chains iterations draws hinges degree max_functions priors"

# The keys that each hashed section of a spec had in format 1.
SECTIONS = {
    "Experiments": "train test replicates noise hidden hidden_samples group_constants",
    "Noise": "sd relative distribution degrees_of_freedom bias correlation_length stated",
    "Points": "table columns grid lhs sobol over cross join",
    "Distribution": "distribution range mean sd levels",
    "Varied": "distribution range mean sd levels per_group",
    "Method": "name preset emulator calibrator discrepancy filter priors ess max_iterations draws",
    "GpOptions": f"{_CURVE} kind power",
    "BmarsOptions": f"{_CURVE} {_SPLINE} kind",
    "SplineOptions": _SPLINE,
    "SplinePriors": "function_rate noise_precision coefficient_precision",
    "SplineGamma": "shape rate",
    "SplineNoiseGamma": "shape rate",
    "BasisTable": "grid vectors",
    "DiscrepancyOptions": "kind per_group basis",
    "FilterOptions": "samples combine bins physical hull top local through discrepancy",
    "GammaPrior": "min max distribution shape rate",
    "LogNormalPrior": "min max distribution median sd",
    "BetaPrior": "distribution a b",
    "NormalPrior": "distribution mean sd",
}

# Labels of `workspace/sources.py` that format 1 may not have recorded, and is not stale without.
LATER_SOURCES = (
    "min or max",
    "a measured or test index",
    "a prior in the logarithm",
    "a group's table",
    "gives",
    "a unit",
    "what a trial is given",
)
HAD_LATER_SOURCES = ("filter", "own")  # the calibrators whose results recorded "min or max"


def stored_name(kind: type) -> str:
    """The name under which a record of this class is stored."""
    return _layout(kind).stored


def is_named(class_name: str, stored: str) -> bool:
    """Whether a file's `record_type` means this class. Format 1 wrote the names in camel case."""
    own = RECORDS[class_name].stored if class_name in RECORDS else class_name
    return own.replace("_", "").lower() == stored.replace("_", "").lower()


@functools.cache
def stored_field(kind: type, attribute: str) -> str:
    """The name under which a record's field is stored."""
    layout = _layout(kind)
    return _fields(f"{layout.original} {layout.added}").get(attribute, attribute)


@functools.cache
def original_fields(kind: type) -> frozenset[str]:
    """The attributes of a record, or the keys of a spec's section, that a hash always holds."""
    return frozenset(_fields(SECTIONS.get(kind.__name__) or _layout(kind).original))


def _layout(kind: type) -> Layout:
    return RECORDS.get(kind.__name__) or Layout(kind.__name__)


def _fields(words: str) -> dict[str, str]:
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


def header_of_format_1(header: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """A file's attributes as format 2 has them. Format 1 kept its doubts in a posterior's notes."""
    warnings = [("filter", note) for note in json.loads(record.get("notes", "[]"))]
    if header.get("caveat") == "it did not converge":
        warnings.append(("convergence", "its chains did not converge; raise its max_iterations"))
    return {**header, "revision": "0", "warnings": json.dumps(warnings)}


Fields = dict[str, Any]

# For a record's stored name: its fields, by attribute, from those that a file of format 1 held.
MIGRATIONS: dict[str, Callable[[Fields], Fields]] = {
    "filter_posterior": lambda fields: fields | {"notes": ()},
}
