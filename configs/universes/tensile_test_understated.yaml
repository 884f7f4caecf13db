# The universe `tensile_test`, in which the stated error is a third of the true one.
name: tensile-test-understated
seed: 1

inputs:
  strain: {range: [0.05, 2], unit: "%"}
parameters:
  modulus: {range: [55, 85], unit: GPa, truth: 70}
  yield_stress: {range: [220, 340], unit: MPa, truth: 270}
  hardening: {range: [0.5, 6], unit: GPa}
outputs:
  stress: {unit: MPa}

reality:
  python: tensile_test.py:voce
  vectorised: true

experiments:
  train: {grid: 12}
  test: {sobol: 24}
  noise: {sd: 1.5, stated: 0.5}

simulator:
  python: tensile_test.py:bilinear
  vectorised: true
  design: {lhs: 120}

trials: {count: 40}
