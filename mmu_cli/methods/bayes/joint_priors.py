"""The priors of GPM/SA, as the thesis's Table 1.1 and as SEPIA have them."""

from dataclasses import dataclass

from mmu_cli.methods.options import Method
from mmu_cli.sampling.priors import Prior, correlation, gamma, normal, uniform

VAGUE = gamma(1, 1e-3)


@dataclass(frozen=True)
class JointPriors:
    """The comments give the thesis's symbol and SEPIA's name."""

    theta: Prior
    beta: Prior  # β; betaU and betaV
    emulator_precision: Prior  # λη; lamUz
    discrepancy_precision: Prior  # λδ; lamVz
    run_nugget_precision: Prior  # λys; lamWOs
    shared_nugget_precision: Prior | None  # lamWs
    noise_precision: Prior = VAGUE  # λy; lamOs
    group_precision: Prior = VAGUE  # λθ; lam0
    heeds_stated_noise: bool = False  # whether the spec's sds are used, as SEPIA's Sigy
    scales_free_weights_by_noise: bool = False  # those of a curve that no measurement identifies


GPMSA = JointPriors(
    uniform(), correlation(1, 0.2), gamma(5, 5), gamma(1, 1e-5), gamma(5, 5e-3), None
)
SEPIA = JointPriors(
    normal(0.5, 10, 0, 1),
    correlation(1, 0.1, flat_above=0.999),
    gamma(5, 5, low=0.3),
    gamma(1, 1e-3),
    gamma(5, 5e-3, 60, 1e5),
    gamma(3, 3e-3, 60, 1e5),
    heeds_stated_noise=True,
    scales_free_weights_by_noise=True,
)


def priors_of(method: Method) -> JointPriors:
    """The default priors of a method's `variant`."""
    return {"gpmsa": GPMSA, "sepia": SEPIA}[method.variant]
