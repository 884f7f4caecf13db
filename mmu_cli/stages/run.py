"""`run`: every stage up to the predictions, each only if it is missing or stale."""

from mmu_cli.stages.calibrate import calibrate
from mmu_cli.stages.fit import fit
from mmu_cli.stages.generate_experiments import generate_experiments
from mmu_cli.stages.predict import predict
from mmu_cli.stages.run_simulator import run_simulator
from mmu_cli.stages.study import Study


def run_to_predictions(study: Study) -> None:
    generate_experiments(study)
    run_simulator(study)
    for kind in dict.fromkeys(method.emulator.kind for method in study.built_in_methods):
        fit(study, kind)
    calibrate(study)
    predict(study)
