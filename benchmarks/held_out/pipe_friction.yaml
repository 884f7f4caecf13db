# The fall of pressure along a rough pipe. The simulator has a power law for its friction.
name: pipe-friction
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
  noise: {relative: 0.015}

simulator:
  python: models.py:power_law_pipe
  vectorised: true
  design: {lhs: 80}

trials: {count: 40}
