# The universe `pipe_friction`, in which the stated error is a third of the true one.
name: pipe-friction-understated
seed: 1

inputs:
  speed: {range: [0.5, 4], unit: m/s}
  diameter: {range: [20, 80], unit: mm}
parameters:
  coefficient: {range: [0.015, 0.03]}
  exponent: {range: [0, 0.3]}
outputs:
  gradient: {unit: kPa/m}

reality:
  python: models.py:rough_pipe
  vectorised: true

experiments:
  train: {lhs: 14}
  test: {sobol: 24}
  noise: {relative: 0.015, stated: 0.005}

simulator:
  python: models.py:power_law_pipe
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
